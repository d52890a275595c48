//! What can be learnt of the rules in a few milliseconds, while a client waits for its handshake.

use std::path::{Path, PathBuf};

use briefgate_gate::Template;
use walkdir::WalkDir;

use super::find::{CLINE_EXTENSION, EXTENSIONS, is_rule, is_skipped};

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

/// The files that replace the server's instructions. Only one directly in `top` can have that name.
/// Every spelling is tried, which is quicker than listing 10,000 files.
pub(super) fn instructions(top: &Path) -> Vec<PathBuf> {
    let name = Template::NAME_OF_INSTRUCTIONS;
    if !top.is_dir() {
        return Vec::from_iter((top.file_stem() == Some(name.as_ref())).then(|| top.to_owned()));
    }
    let Ok(real_top) = top.canonicalize() else { return Vec::new() };
    let stays_inside =
        |path: &Path| path.canonicalize().is_ok_and(|own| own.starts_with(&real_top));
    let endings = EXTENSIONS.iter().chain([&CLINE_EXTENSION]).flat_map(|own| in_every_case(own));
    let paths = endings.map(|ending| top.join(format!("{name}.{ending}")));
    paths.filter(|path| path.is_file() && is_rule(path) && stays_inside(path)).collect()
}

fn in_every_case(word: &str) -> Vec<String> {
    word.chars().fold(vec![String::new()], |starts, letter| {
        let cases = [letter, letter.to_ascii_uppercase()];
        starts.iter().flat_map(|start| cases.map(|own| format!("{start}{own}"))).collect()
    })
}
