//! Logging in to a remote server with OAuth.
//!
//! `login` runs once, with a person at a browser, and leaves tokens in the `store`. Any number of
//! gateways then read them through [`Credentials`], and refresh them. The two meet only in that
//! file. This module knows nothing of transports, and a gateway never opens a browser.

mod address;
mod callback;
mod challenge;
mod client;
mod credentials;
mod discovery;
mod fetch;
mod login;
mod refresh;
mod scopes;
mod store;
mod token;

pub(crate) use credentials::Credentials;
pub(crate) use login::{login, logout};
pub(crate) use refresh::{REFRESH_COMMAND, finish_refreshes, refresh_as_ordered};

use crate::report::shell_word;

/// `briefgate VERB SERVER` for a message, in a form that can be pasted into a shell.
fn command(verb: &str, server: &str) -> String {
    format!("`briefgate {verb} {}`", shell_word(server))
}
