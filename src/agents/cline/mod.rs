//! Cline.

use super::agent::Agent;
use super::rule_files::Loads;

pub(super) const AGENT: Agent = Agent {
    mcp_name: "cline",
    loads: Loads { rules: &[".clinerules"], ..Loads::NOTHING },
    ..Agent::UNKNOWN
};
