//! What tells one file, or one state of a file, from another.

use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Differs whenever a file has been changed or replaced, unless that was within one tick of the clock.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Stamp {
    pub(super) identity: u64,
    pub(super) size: u64,
    /// Since 1970.
    pub(crate) changed: Duration,
}

/// Tells a file or folder from another that later takes its name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FileId {
    pub(crate) disk: u64,
    pub(super) number: u64,
}

/// What a plain file holds, if that is text of up to `most` bytes. Opening a pipe would wait for ever.
pub(crate) fn small_text(path: &Path, most: usize) -> Option<String> {
    let file = path.metadata().ok()?;
    (file.is_file() && file.len() <= most as u64).then(|| std::fs::read_to_string(path).ok())?
}

/// The crates spell `C:\work` as `/C:/work`.
pub(crate) fn on_disk(path: &str) -> &Path {
    Path::new(if cfg!(windows) { path.trim_start_matches('/') } else { path })
}
