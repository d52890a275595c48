//! Cline.

use super::agent::Agent;
use super::rule_files::LoadedBy;

pub(super) const AGENT: Agent = Agent {
    mcp_name: "cline",
    loads: LoadedBy(&[".clinerules", ".clinerules/"]),
    ..Agent::UNKNOWN
};
