//! What commands print, and how they end.

use std::io::Write;
use std::process::ExitCode;

use crate::report::{printable, printable_json};

/// Prints a text to stdout. A reader that has left, such as `head`, is no error.
pub(super) fn say(text: &str) {
    _ = writeln!(std::io::stdout(), "{}", printable(text));
}

pub(super) fn say_json(json: impl std::fmt::Display) {
    _ = writeln!(std::io::stdout(), "{}", printable_json(&format!("{json:#}")));
}

pub(super) fn complain(text: &str) {
    _ = writeln!(std::io::stderr(), "{}", printable(text));
}

pub(super) fn exit_code(is_success: bool) -> ExitCode {
    if is_success { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
