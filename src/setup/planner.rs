//! The state that all the steps of planning share.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::draft::Draft;
use super::tables::Tables;

#[derive(Default)]
pub(super) struct Planner {
    pub(super) draft: Draft,
    pub(super) our_config: PathBuf,
    /// The servers that it had to begin with.
    pub(super) earlier_servers: Vec<String>,
    pub(super) tables: Tables,
    /// Whether the project has rules that were written for other tools.
    pub(super) has_rule_files: bool,
    /// Remote servers that have moved, and that no header signs in.
    pub(super) may_need_login: BTreeSet<String>,
    /// How clients are to start briefgate.
    pub(super) program: String,
    pub(super) moves: Vec<String>,
    pub(super) notes: Vec<String>,
}
