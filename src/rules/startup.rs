//! What can be learnt of the rules in a few milliseconds, while a client waits for its handshake.

use std::path::{Path, PathBuf};

use briefgate_gate::Template;
use walkdir::WalkDir;

use super::kinds::{is_rule, is_skipped};

/// Up to here, rules load in about the time that a server takes to start.
const FEW_ENTRIES: usize = 400;
const FEW_BYTES: u64 = 1 << 20;

/// Whether the rules are few enough to load before the handshake is answered.
pub(super) fn are_few(paths: &[PathBuf]) -> bool {
    let walk = |search_path| {
        WalkDir::new(search_path)
            .into_iter()
            .filter_entry(|e| e.depth() == 0 || !is_skipped(e.file_name()))
    };
    let entries: Vec<_> = paths.iter().flat_map(walk).flatten().take(FEW_ENTRIES + 1).collect();
    let rules = entries.iter().map(|entry| entry.path()).filter(|path| is_rule(path));
    entries.len() <= FEW_ENTRIES
        && rules.flat_map(Path::metadata).map(|file| file.len()).sum::<u64>() <= FEW_BYTES
}

/// The files that replace the server's instructions. Only one directly in `search_path` can have that name.
pub(super) fn instructions(search_path: &Path) -> Vec<PathBuf> {
    let has_name = |path: &Path| path.file_stem() == Some(Template::NAME_OF_INSTRUCTIONS.as_ref());
    if !search_path.is_dir() {
        return Vec::from_iter(has_name(search_path).then(|| search_path.to_owned()));
    }
    let Ok(real_top) = search_path.canonicalize() else { return Vec::new() };
    let stays_inside =
        |path: &Path| path.canonicalize().is_ok_and(|real| real.starts_with(&real_top));
    let paths = search_path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut paths =
        Vec::from_iter(paths.filter(|path| {
            has_name(path) && path.is_file() && is_rule(path) && stays_inside(path)
        }));
    paths.sort();
    paths
}
