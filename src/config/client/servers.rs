//! The servers that a client has in its own configs.

use std::collections::BTreeSet;
use std::path::Path;

use briefgate_gate::decode;

use super::{Definition, Entry};
use crate::agents::{self, Dialect};

/// The entries in a client's files for this project and this user. A file that cannot be read has none.
pub(crate) fn entries_of(dialect: &'static Dialect, root: &Path) -> Vec<Entry> {
    let home = std::env::home_dir().unwrap_or_default();
    let projects = dialect.project_files.iter().map(|file| root.join(file));
    let files = projects.chain(dialect.user_files.iter().map(|file| home.join(file)));
    let read = |path| {
        let text = decode(&std::fs::read(path).ok()?)?.text;
        dialect.entries(&dialect.format.parse(&text).ok()?, root).ok()
    };
    files.filter_map(read).flatten().collect()
}

/// The names of the servers that any client reaches by itself. Only the hook sees their calls.
pub(crate) fn servers_of_clients(root: &Path) -> Vec<String> {
    let entries = agents::dialects().flat_map(|dialect| entries_of(dialect, root));
    let direct =
        entries.filter(|entry| !entry.definition.as_ref().is_ok_and(Definition::is_briefgate));
    Vec::from_iter(BTreeSet::from_iter(direct.map(|entry| entry.name)))
}
