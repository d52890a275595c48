//! Which clients have run our hook in a project. `doctor` asks, since a hook that is installed may
//! still be skipped without a word.

use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

use crate::agents::HookClient;
use crate::disk::home;
use crate::disk::replace;

pub(crate) fn note_run(client: HookClient, root: &Path) {
    if let Some(mark) = mark(client, root).filter(|mark| !mark.exists()) {
        // A home that cannot be written is reported where it matters, for the conversations.
        _ = replace(&mark, b"");
    }
}

pub(crate) fn has_run(client: HookClient, root: &Path) -> bool {
    mark(client, root).is_some_and(|mark| mark.exists())
}

/// An empty file.
fn mark(client: HookClient, root: &Path) -> Option<PathBuf> {
    let project = xxh3_64(root.canonicalize().ok()?.as_os_str().as_encoded_bytes());
    Some(home().ok()?.join("hooks").join(format!("{project:016x}-{}", client.protocol.name)))
}
