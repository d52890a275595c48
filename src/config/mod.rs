//! The settings of one run. `file` parses `briefgate.toml` without touching the system, `client`
//! does the same for the clients' own configs, and `resolve` joins either with the command line, the
//! environment and the disk.

mod address;
mod auth;
pub(crate) mod client;
mod environment;
mod error;
mod file;
mod git_hosts;
mod http;
mod oauth;
mod overrides;
pub(crate) mod packs;
mod resolve;
mod rule_paths;
pub(crate) mod secrets;
mod server;
mod servers;
mod settings;
mod source;
mod table;
mod team;
mod tree;
mod url_variables;
mod variables;

pub(crate) use address::{is_loopback, is_secure};
pub(crate) use auth::{Access, Auth, Issuer, Member, SCOPE_GROUP, SignIn, TOKEN_SUBJECT};
pub(crate) use environment::{OUR_PREFIX, ROOT, WITHHOLD, is_inherited};
pub(crate) use error::Error;
pub(crate) use file::check_syntax;
pub(crate) use http::{Http, listen_address};
pub(crate) use oauth::OAuth;
pub(crate) use overrides::{Files, Override, is_glob, path_glob};
pub(crate) use resolve::{Config, Request};
pub(crate) use rule_paths::{DEFAULT_RULES, GitSource, Purpose, RulePath};
pub(crate) use server::{Launch, Reach, Remote, Server};
pub(crate) use settings::{Gate, Journal, Limits};
pub(crate) use source::FILE_NAME;
pub(crate) use table::parse_duration;
pub(crate) use team::{Collector, Team};
pub(crate) use variables::PASSED_PREFIX;
