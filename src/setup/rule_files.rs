//! Finding the rule files that a project has for other tools.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use walkdir::{DirEntry, WalkDir};

use crate::agents;
use crate::rules::globs_with_matches;

/// Paths from `root`, and globs for what may be in any folder. A config that lists a path which a
/// fresh clone lacks has an error, so empty folders and ignored files are left out.
pub(super) fn find(root: &Path) -> Vec<String> {
    let is_inside = |path: &Path| path.canonicalize().is_ok_and(|real| real.starts_with(root));
    let is_file = |e: DirEntry| e.path().is_file() || (e.depth() > 0 && e.path_is_symlink());
    let has_files = |path: &&str| {
        let path = root.join(path);
        is_inside(&path) && WalkDir::new(&path).into_iter().flatten().any(is_file)
    };
    let at_root = agents::rule_places().chain(agents::skill_folders()).filter(has_files);
    let mut paths = Vec::from_iter(at_root.map(str::to_owned));
    let ignored = ignored(root, &paths).unwrap_or_default();
    paths.retain(|path| !ignored.split('\0').any(|other| other == path));

    let instructions = agents::instruction_files().into_iter().map(|name| format!("**/{name}"));
    let of_subprojects = agents::rule_places().map(|place| format!("*/**/{place}"));
    paths.extend(globs_with_matches(root, instructions.chain(of_subprojects).collect()));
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
