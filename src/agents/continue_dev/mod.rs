//! Continue.

use super::agent::Agent;
use super::rule_files::LoadedBy;

pub(super) const AGENT: Agent =
    Agent { mcp_name: "continue", loads: LoadedBy(&[".continue/rules/"]), ..Agent::UNKNOWN };
