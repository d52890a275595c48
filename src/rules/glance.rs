//! What can be learnt of the rules in a few milliseconds, while a client waits for its handshake.

use std::path::{Path, PathBuf};

use briefgate_gate::Template;
use walkdir::WalkDir;

use super::find::{EXTENSIONS, is_rule, is_skipped};

/// Up to here, rules load in about the time that a server takes to start.
const FEW_ENTRIES: usize = 400;
const FEW_BYTES: u64 = 1 << 20;

pub(super) fn are_few(paths: &[PathBuf]) -> bool {
    let walk = |top| {
        WalkDir::new(top).into_iter().filter_entry(|e| e.depth() == 0 || !is_skipped(e.file_name()))
    };
    let entries: Vec<_> = paths.iter().flat_map(walk).flatten().take(FEW_ENTRIES + 1).collect();
    let rules = entries.iter().map(|entry| entry.path()).filter(|path| is_rule(path));
    entries.len() <= FEW_ENTRIES
        && rules.flat_map(Path::metadata).map(|file| file.len()).sum::<u64>() <= FEW_BYTES
}

/// The files that replace a template. Only one directly in `top` can have a template's name. They are
/// tried by name, since listing 10,000 files takes half as long as the rest of the handshake.
pub(super) fn templates(top: &Path) -> Vec<PathBuf> {
    let names = Template::NAMES.map(|(name, _)| name);
    if !top.is_dir() {
        let is_template = names.iter().any(|name| top.file_stem() == Some(name.as_ref()));
        return Vec::from_iter(is_template.then(|| top.to_owned()));
    }
    let Ok(real_top) = top.canonicalize() else { return Vec::new() };
    let endings = EXTENSIONS.iter().flat_map(|own| [own.to_lowercase(), own.to_uppercase()]);
    let paths = endings.flat_map(|ending| names.map(|name| top.join(name).with_extension(&ending)));
    let stays_inside =
        |path: &Path| path.canonicalize().is_ok_and(|own| own.starts_with(&real_top));
    paths.filter(|path| path.is_file() && stays_inside(path)).collect()
}
