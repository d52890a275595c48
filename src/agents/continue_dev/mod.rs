//! Continue.

use super::agent::Agent;
use super::rule_files::Loads;

pub(super) const AGENT: Agent = Agent {
    mcp_name: "continue",
    loads: Loads { rules: &[".continue/rules"], ..Loads::NOTHING },
    ..Agent::UNKNOWN
};
