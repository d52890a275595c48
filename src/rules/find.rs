//! Which files are rules, and what each is called.

use std::ffi::OsStr;
use std::io::Read;
use std::path::{Path, PathBuf};

use briefgate_gate::{Problem, Rule, RuleFile};
use foldhash::HashSet;
use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use super::ignored::Ignored;

const EXTENSIONS: &[&str] = &["md", "mdc", "markdown"];
/// A rule has this one only under `.clinerules`.
const CLINE_EXTENSION: &str = "txt";
const BARE_NAMES: &[&str] = &[".cursorrules", ".windsurfrules", ".clinerules"];
const SKILL: &str = "skill.md";
/// Clients know these by name, so several folders have one, and none can be renamed.
const FIXED_NAMES: &[&str] = &["AGENTS.md", "CLAUDE.md", "GEMINI.md"];
const SKIPPED_FOLDERS: &[&str] = &[".git", "node_modules", ".venv"];
/// This many files past `limits.rules` are looked at, since a stop among them must be in force.
const MOST_PAST_THE_LIMIT: usize = 100_000;
/// Enough of a file to have its front matter.
const BEGINNING: u64 = 64 << 10;

/// A folder or file in which rules are looked for.
#[derive(Hash)]
pub(super) struct SearchPath {
    pub(super) path: PathBuf,
    /// It is our copy of a repository, so where it lies says nothing about its rules.
    pub(super) is_copy: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct FoundFile {
    pub(super) path: PathBuf,
    pub(super) name: String,
    /// The path from the project's root, or the whole path for a file outside it.
    pub(super) source: String,
    /// The file's folder, from the project's root or else from the rules folder.
    pub(super) folder: String,
}

struct Search<'a> {
    root: &'a Path,
    /// The rule paths with links resolved. A link is followed only if it stays inside one of them.
    real_paths: Vec<PathBuf>,
    ignored: Ignored<'a>,
    problems: &'a mut Vec<Problem>,
}

/// Each rule file once, with the search path that it is under.
pub(super) fn paths<'a>(
    search_paths: &'a [SearchPath],
    root: &Path,
    most: usize,
    problems: &mut Vec<Problem>,
) -> Vec<(PathBuf, &'a SearchPath)> {
    let real_paths = search_paths
        .iter()
        .filter_map(|search_path| search_path.path.canonicalize().ok())
        .collect();
    let mut search = Search { root, real_paths, ignored: Ignored::new(root), problems };
    let (mut all, mut real_files) = (Vec::new(), HashSet::default());
    for search_path in search_paths.iter().filter(|search_path| search_path.path.exists()) {
        let room = most.saturating_add(MOST_PAST_THE_LIMIT).saturating_sub(real_files.len());
        for (path, real) in search.files(&search_path.path, room) {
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

pub(super) fn is_meant_to_stop(path: &Path) -> bool {
    let mut bytes = Vec::new();
    let file = path.is_file().then(|| std::fs::File::open(path).ok()).flatten();
    file.is_some_and(|file| file.take(BEGINNING).read_to_end(&mut bytes).is_ok())
        && Rule::is_meant_to_stop(RuleFile::at(&with_slashes(path), &bytes))
}

/// Gives each file a name that no other has. This does not look at the disk.
pub(super) fn named(
    files: Vec<(PathBuf, &SearchPath)>,
    root: &Path,
    problems: &mut Vec<Problem>,
) -> Vec<FoundFile> {
    let mut names = HashSet::default();
    let name = |(path, search_path)| {
        let mut found = FoundFile::new(path, search_path, root);
        if !names.insert(found.name.clone()) {
            let name = qualified_name(&found.source, &mut names);
            let message =
                format!("another rule is named `{}`, so this one is `{name}`", found.name);
            if !FIXED_NAMES.iter().any(|fixed| found.path.ends_with(fixed)) {
                let problem = Problem::warning(1, message, "rename one of the two files");
                problems.push(problem.in_file(&found.source, ""));
            }
            found.name = name;
        }
        found
    };
    files.into_iter().map(name).collect()
}

/// Takes the first name for this file that is not among `taken`.
fn qualified_name(source: &str, taken: &mut HashSet<String>) -> String {
    let numbered = (2..).map(|number| format!("{source} ({number})"));
    let mut names =
        [without_extension(Path::new(source)), source.to_owned()].into_iter().chain(numbered);
    names.find(|name| taken.insert(name.clone())).unwrap_or_default()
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
        if self.real_paths.iter().any(|allowed| real.starts_with(allowed)) {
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

impl FoundFile {
    fn new(path: PathBuf, search_path: &SearchPath, root: &Path) -> Self {
        let (base, search_path) =
            (if search_path.is_copy { &search_path.path } else { root }, &*search_path.path);
        let inside = |path: &Path| {
            let relative =
                path.strip_prefix(search_path).ok().filter(|rest| !rest.as_os_str().is_empty());
            relative
                .map_or_else(|| PathBuf::from(path.file_name().unwrap_or_default()), Path::to_owned)
        };
        let parent = path.parent().unwrap_or(search_path);
        let name = match is_skill(&path) {
            true => with_slashes(&inside(parent)),
            false => without_extension(&inside(&path)),
        };
        let folder = parent.strip_prefix(base).or_else(|_| parent.strip_prefix(search_path));
        let folder = folder.map(with_slashes).unwrap_or_default();
        Self { name, source: source(&path, root), folder, path }
    }
}

pub(super) fn is_skill(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(SKILL))
}

pub(super) fn is_rule(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let is_cline_text =
        extension == CLINE_EXTENSION && path.iter().any(|part| part == ".clinerules");
    let is_editor_litter = name.starts_with(".#") || name.starts_with("._");
    !is_editor_litter
        && (EXTENSIONS.iter().any(|known| extension == *known)
            || BARE_NAMES.contains(&&*name)
            || is_cline_text)
}

/// Kubernetes keeps a mounted folder's real files under names that begin with two dots.
pub(super) fn is_skipped(folder: &OsStr) -> bool {
    SKIPPED_FOLDERS.iter().any(|name| folder == *name)
        || folder.as_encoded_bytes().starts_with(b"..")
}

pub(super) fn source(path: &Path, root: &Path) -> String {
    with_slashes(path.strip_prefix(root).unwrap_or(path))
}

fn without_extension(path: &Path) -> String {
    with_slashes(&path.with_extension(""))
}

/// Names and sources are the same on every system.
pub(super) fn with_slashes(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}
