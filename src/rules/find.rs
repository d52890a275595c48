//! Finding the files that are rules.

use std::ffi::OsStr;
use std::io::Read;
use std::path::{Path, PathBuf};

use briefgate_gate::{Problem, Rule, RuleFile};
use foldhash::{HashMap, HashSet};
use walkdir::{DirEntry, WalkDir};

use super::ignored::Ignored;
use super::kinds::{SKILL, is_rule, is_skill, is_skipped, source, with_slashes};

/// Follows the config's path in that of the place under which the stops of its overrides and
/// packs are stored.
pub(super) const OF_OVERRIDES: &str = "#overrides";
/// This many files past `limits.rules` are looked at, since a stop among them must be in force.
const MOST_PAST_THE_LIMIT: usize = 100_000;
/// Enough of a file to have its front matter.
const BEGINNING: u64 = 64 << 10;

/// A place in which rules are looked for.
#[derive(Default)]
pub(super) struct SearchPath {
    pub(super) path: PathBuf,
    /// It is our copy of a repository, so where it lies says nothing about its rules.
    pub(super) is_copy: bool,
    /// What it stands for, if it is not a folder or file itself.
    pub(super) matches: Option<Matched>,
}

/// The folders and files that a glob matches, or that the config's overrides name.
pub(super) struct Matched {
    pub(super) base: PathBuf,
    pub(super) paths: Vec<PathBuf>,
}

struct Search<'a> {
    root: &'a Path,
    /// The rule paths with links resolved. A link is followed only if it stays inside one of them.
    real_paths: HashSet<PathBuf>,
    ignored: Ignored<'a>,
    problems: &'a mut Vec<Problem>,
}

/// A folder or file at which a search begins.
struct Top<'a> {
    search_path: &'a SearchPath,
    path: &'a Path,
    real: PathBuf,
    is_file: bool,
}

impl SearchPath {
    /// Its folders and files.
    pub(super) fn tops(&self) -> &[PathBuf] {
        self.matches.as_ref().map_or(std::slice::from_ref(&self.path), |matches| &matches.paths)
    }

    pub(super) fn is_of_overrides(&self) -> bool {
        self.path.as_os_str().as_encoded_bytes().ends_with(OF_OVERRIDES.as_bytes())
    }
}

/// Each rule file once, with the search path that it is under.
pub(super) fn paths<'a>(
    search_paths: &'a [SearchPath],
    root: &Path,
    most: usize,
    problems: &mut Vec<Problem>,
) -> Vec<(PathBuf, &'a SearchPath)> {
    let tops = tops(search_paths);
    let real_paths = tops.iter().map(|top| top.real.clone()).collect();
    let mut search = Search { root, real_paths, ignored: Ignored::new(root), problems };
    let (mut all, mut real_files) = (Vec::new(), HashSet::default());
    for Top { search_path, path, real, is_file } in tops {
        let room = most.saturating_add(MOST_PAST_THE_LIMIT).saturating_sub(real_files.len());
        let files = if is_file { vec![(path.to_owned(), real)] } else { search.files(path, room) };
        for (path, real) in files {
            if !real_files.insert(real.into_os_string()) {
                continue;
            }
            if real_files.len() - 1 == most {
                let message = format!(
                    "there are more than {most} rules, so this one and those after it are left out, \
                     unless they stop calls"
                );
                search.report(Problem::error(1, message, "raise `limits.rules`"), &path);
            }
            if real_files.len() <= most || is_meant_to_stop(&path) {
                all.push((path, search_path));
            }
        }
    }
    all
}

/// Those that exist. The user has not seen what a glob matches, so a link there must lead to
/// another rule inside the glob's folder.
fn tops(search_paths: &[SearchPath]) -> Vec<Top<'_>> {
    let (mut tops, mut real_folders) = (Vec::new(), HashMap::default());
    for search_path in search_paths {
        for path in search_path.tops() {
            let Ok(kind) = path.symlink_metadata().map(|file| file.file_type()) else { continue };
            let real = match path.parent().zip(path.file_name()).filter(|_| kind.is_file()) {
                Some((folder, name)) => {
                    real_folder(folder, &mut real_folders).map(|it| it.join(name))
                }
                None => path.canonicalize().ok(),
            };
            let is_allowed = |real: &PathBuf| {
                search_path.matches.as_ref().is_none_or(|Matched { base, .. }| {
                    real_folder(base, &mut real_folders).is_some_and(|base| real.starts_with(base))
                        && (!kind.is_symlink() || is_rule(real))
                })
            };
            let top = |real| Top { search_path, path, real, is_file: kind.is_file() };
            tops.extend(real.filter(is_allowed).map(top));
        }
    }
    tops
}

/// With links resolved. Thousands of listed files share the folders above them, so each is looked
/// at once.
fn real_folder<'a>(
    folder: &'a Path,
    known: &mut HashMap<&'a OsStr, Option<PathBuf>>,
) -> Option<PathBuf> {
    if let Some(real) = known.get(folder.as_os_str()) {
        return real.clone();
    }
    let real = match folder.parent().zip(folder.file_name()).filter(|_| !folder.is_symlink()) {
        Some((above, name)) => real_folder(above, known).map(|above| above.join(name)),
        None => folder.canonicalize().ok(),
    };
    known.insert(folder.as_os_str(), real.clone());
    real
}

pub(super) fn is_meant_to_stop(path: &Path) -> bool {
    let mut bytes = Vec::new();
    let file = path.is_file().then(|| std::fs::File::open(path).ok()).flatten();
    file.is_some_and(|file| file.take(BEGINNING).read_to_end(&mut bytes).is_ok())
        && Rule::is_meant_to_stop(RuleFile::at(&with_slashes(path), &bytes))
}

impl Search<'_> {
    /// Up to `most` rule files under `search_path`, in order of path, each with its real path.
    fn files(&mut self, search_path: &Path, most: usize) -> Vec<(PathBuf, PathBuf)> {
        // A skill's `SKILL.md` comes first, so that the files beside it are not taken for rules.
        // The paths in one folder differ only in their ends, and bytes compare quicker than parts.
        fn key(entry: &DirEntry) -> (bool, &[u8]) {
            let path = entry.path().as_os_str().as_encoded_bytes();
            let may_be_skill = path[path.len().saturating_sub(SKILL.len())..]
                .eq_ignore_ascii_case(SKILL.as_bytes());
            (!(may_be_skill && is_skill(entry.path())), path)
        }
        let mut walk = WalkDir::new(search_path)
            .follow_links(true)
            .sort_by(|a, b| key(a).cmp(&key(b)))
            .into_iter();
        // The real path of each folder that the walk is in.
        let mut folders: Vec<PathBuf> = Vec::new();
        let mut skill: Option<PathBuf> = None;
        let mut files = Vec::new();
        // People keep rules of their own, which git ignores, in folders such as `.cursor/rules`.
        let is_hidden = |part: &OsStr| part.as_encoded_bytes().starts_with(b".");
        let heeds_git =
            search_path.strip_prefix(self.root).is_ok_and(|it| !it.iter().any(is_hidden));
        while let Some(entry) = walk.next().filter(|_| files.len() < most) {
            let Ok(entry) = entry.map_err(|error| self.report_unreadable(&error)) else { continue };
            let (path, is_folder) = (entry.path(), entry.file_type().is_dir());
            folders.truncate(entry.depth());
            skill.take_if(|folder| !path.starts_with(folder));
            let is_wanted = match is_folder {
                _ if entry.depth() == 0 => true,
                true => {
                    !(is_skipped(entry.file_name()) || heeds_git && self.ignored.has(path, true))
                }
                false => {
                    entry.file_type().is_file()
                        && is_rule(path)
                        && (skill.is_none() || is_skill(path))
                        && !(search_path == self.root && self.ignored.has(path, false))
                }
            };
            match is_wanted.then(|| self.real_path(&entry, folders.last())).flatten() {
                Some(real) if is_folder => folders.push(real),
                Some(real) => {
                    skill = skill
                        .or_else(|| path.parent().filter(|_| is_skill(path)).map(Path::to_owned));
                    files.push((entry.into_path(), real));
                }
                None if is_folder => walk.skip_current_dir(),
                None => {}
            }
        }
        files
    }

    /// `None` for a link that leads out of the rules. Agents can read any rule, so a link in a
    /// cloned repository must not be able to turn a private file into one.
    fn real_path(&mut self, entry: &DirEntry, folder: Option<&PathBuf>) -> Option<PathBuf> {
        if let Some(folder) = folder.filter(|_| !entry.path_is_symlink()) {
            return Some(folder.join(entry.file_name()));
        }
        let real = entry.path().canonicalize().ok()?;
        if real.ancestors().any(|above| self.real_paths.contains(above)) {
            return Some(real);
        }
        let help = format!("to use it, add {} to `[rules] paths`", real.display());
        self.report(
            Problem::warning(1, "this link leads out of the rules, so it is not followed", help),
            entry.path(),
        );
        None
    }

    fn report_unreadable(&mut self, error: &walkdir::Error) {
        let path = error.path().unwrap_or(self.root);
        let problem = match error.io_error() {
            None => Problem::warning(
                1,
                "this link leads back to a folder that holds it",
                "remove the link",
            ),
            // Editors leave dangling links as lock files.
            Some(_) if path.is_symlink() && !is_rule(path) => return,
            Some(error) => Problem::error(
                1,
                format!("cannot read this: {error}"),
                "check that it exists and is readable",
            ),
        };
        self.report(problem, path);
    }

    fn report(&mut self, problem: Problem, path: &Path) {
        self.problems.push(problem.in_file(&source(path, self.root), ""));
    }
}
