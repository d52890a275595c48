//! The servers that a client has in its own configs.

use std::path::Path;

use briefgate_gate::decode;

use super::Entry;
use crate::agents::Dialect;

/// The entries of the file at `path`. There are none if it cannot be read.
pub(crate) fn entries_at(dialect: &'static Dialect, path: &Path, root: &Path) -> Vec<Entry> {
    let read = || {
        let text = decode(&std::fs::read(path).ok()?)?.text;
        dialect.entries(&dialect.format.parse(&text).ok()?, root).ok()
    };
    read().unwrap_or_default()
}
