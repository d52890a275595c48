//! Finding the rule files that a project has for other tools.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use walkdir::{DirEntry, WalkDir};

use crate::agents;

/// Folders of other people's code.
const FOREIGN: &[&str] =
    &["node_modules", "vendor", "third_party", "target", "venv", "site-packages"];
const DEEPEST: usize = 8;

/// Paths from `root`. A config that lists a path which a fresh clone lacks does not load, so empty
/// folders and ignored files are left out.
pub(super) fn find(root: &Path) -> Vec<String> {
    let is_inside = |path: &Path| path.canonicalize().is_ok_and(|real| real.starts_with(root));
    let is_file = |e: DirEntry| e.path().is_file() || (e.depth() > 0 && e.path_is_symlink());
    let has_files = |path: &&&str| {
        let path = root.join(path);
        is_inside(&path) && WalkDir::new(&path).into_iter().flatten().any(is_file)
    };
    let is_ours = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_other_repository = entry.file_type().is_dir() && entry.path().join(".git").exists();
        entry.depth() == 0
            || !(name.starts_with('.') || FOREIGN.contains(&&*name) || is_other_repository)
    };
    let walk = WalkDir::new(root)
        .max_depth(DEEPEST)
        .sort_by_key(|e| (e.file_type().is_dir(), e.file_name().to_owned()));
    let nested = walk.into_iter().filter_entry(is_ours).flatten().filter_map(|entry| {
        let is_rule =
            agents::instruction_files().any(|name| entry.file_name().eq_ignore_ascii_case(name));
        let path = entry.path().strip_prefix(root).ok()?.to_str()?;
        (is_rule && is_inside(entry.path())).then(|| path.to_owned())
    });
    let mut paths: Vec<String> =
        agents::rule_places_at_root().iter().filter(has_files).map(|&path| path.into()).collect();
    paths.extend(nested);
    let ignored = ignored(root, &paths).unwrap_or_default();
    paths.retain(|path| !ignored.split('\0').any(|other| other == path));
    paths
}

/// Those of `paths` that git ignores, each followed by a zero.
fn ignored(root: &Path, paths: &[String]) -> Option<String> {
    let mut git = Command::new("git");
    git.args(["-c", "core.fsmonitor=", "check-ignore", "--stdin", "-z"]).current_dir(root);
    let mut git =
        git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
    let (mut stdin, question) = (git.stdin.take()?, paths.join("\0"));
    std::thread::spawn(move || stdin.write_all(question.as_bytes()));
    String::from_utf8(git.wait_with_output().ok()?.stdout).ok()
}
