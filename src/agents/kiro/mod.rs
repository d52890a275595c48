//! Kiro.

use super::agent::Agent;
use super::rule_files::LoadedBy;

pub(super) const AGENT: Agent =
    Agent { mcp_name: "kiro", loads: LoadedBy(&[".kiro/steering/"]), ..Agent::UNKNOWN };
