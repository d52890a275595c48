//! Files among the rules that were meant to stop calls, and are not read as rules at all. Finding
//! them means opening other files, so only `check` and `doctor` do.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use briefgate_gate::{Problem, Severity};
use foldhash::HashSet;
use walkdir::WalkDir;

use super::find::{self, SearchPath};
use super::ignored::Ignored;
use super::kinds;

/// A link may lead to a whole disk.
const MOST_ENTRIES: usize = 100_000;
/// The endings that editors and people give a rule by mistake. Others, such as `.bak`, are meant.
const MISTAKEN: &[&str] = &["", "txt", "text", "rtf", "mdx", "mkd", "dm", "yaml", "yml"];

pub(super) fn report(
    search_paths: &[SearchPath],
    root: &Path,
    found: impl Iterator<Item = PathBuf>,
    problems: &mut Vec<Problem>,
) {
    let errors = problems.iter().filter(|it| it.severity > Severity::Warning);
    let known = found.chain(errors.map(|it| root.join(&it.source)));
    let mut seen: HashSet<PathBuf> = known.flat_map(|path| path.canonicalize()).collect();
    let names: HashSet<OsString> =
        seen.iter().flat_map(|it| it.file_name()).map(Into::into).collect();
    let walk = |top: &PathBuf| {
        let entries = WalkDir::new(top).follow_links(true).sort_by_file_name().into_iter();
        entries.filter_entry(|entry| entry.depth() == 0 || !kinds::is_skipped(entry.file_name()))
    };
    let mut ignored = Ignored::new(root);
    for entry in
        search_paths.iter().flat_map(SearchPath::tops).flat_map(walk).take(MOST_ENTRIES).flatten()
    {
        let path = entry.path();
        let ending = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let is_rule = kinds::is_rule(path);
        // A build or a worktree may have copies of the rules.
        let mut is_a_copy = || {
            names.contains(entry.file_name())
                && path.ancestors().skip(1).any(|folder| ignored.has(folder, true))
        };
        let is_overlooked = (is_rule || MISTAKEN.contains(&&*ending))
            && !is_a_copy()
            && path.canonicalize().is_ok_and(|real| seen.insert(real))
            && find::is_meant_to_stop(path);
        if is_overlooked {
            let help = match path.canonicalize() {
                Ok(real) if is_rule => format!("add {} to `[rules] paths`", real.display()),
                _ => "rename it so that it ends with `.md`".to_owned(),
            };
            let source = kinds::source(path, root);
            problems.retain(|earlier| earlier.source != source);
            let message = "this file is meant to stop calls, and is not read as a rule";
            problems.push(Problem::error(1, message, help).in_file(&source, ""));
        }
    }
}
