//! Claude Desktop.

use super::agent::Agent;
use super::dialect::{Dialect, Inheritance};
use super::setup::Setup;

pub(super) const AGENT: Agent = Agent { setup: Some(&SETUP), ..Agent::UNKNOWN };

const DIALECT: Dialect = Dialect {
    client: "Claude Desktop",
    inheritance: Inheritance::General,
    user_files: &[
        "Library/Application Support/Claude/claude_desktop_config.json",
        "AppData/Roaming/Claude/claude_desktop_config.json",
        ".config/Claude/claude_desktop_config.json",
    ],
    telltale_name: Some("claude_desktop_config.json"),
    ..Dialect::USUAL
};

const SETUP: Setup = Setup { dialect: &DIALECT, ..Setup::USUAL };
