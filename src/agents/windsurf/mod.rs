//! Windsurf.

use super::agent::Agent;
use super::dialect::Dialect;
use super::rule_files::Loads;
use super::setup::{Forwarding, Setup};

pub(super) const AGENT: Agent = Agent {
    mcp_name: "windsurf",
    loads: Loads {
        rules: &[".windsurf/rules", ".devin/rules", ".windsurfrules"],
        ..Loads::NOTHING
    },
    setup: Some(&SETUP),
    ..Agent::UNKNOWN
};

const DIALECT: Dialect = Dialect {
    client: "Windsurf",
    user_files: &[".codeium/windsurf/mcp_config.json"],
    telltale_name: Some("mcp_config.json"),
    ..Dialect::USUAL
};

const SETUP: Setup =
    Setup { dialect: &DIALECT, forwarding: Forwarding::Set("${env:", "}"), ..Setup::USUAL };
