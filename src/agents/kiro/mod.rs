//! Kiro.

use super::agent::Agent;
use super::rule_files::Loads;

pub(super) const AGENT: Agent = Agent {
    mcp_name: "kiro",
    loads: Loads { rules: &[".kiro/steering"], ..Loads::NOTHING },
    ..Agent::UNKNOWN
};
