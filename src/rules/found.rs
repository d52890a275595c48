//! A file that was found, and the name that its rule gets.

use std::path::{Path, PathBuf};

use briefgate_gate::{Overrides, Problem, RuleFile, is_instruction_file};
use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::find::SearchPath;
use super::kinds::{is_skill, source, with_slashes, without_extension};

/// A stop's is stored with its last good version.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct FoundFile {
    pub(super) path: PathBuf,
    pub(super) name: String,
    /// The path from the project's root, or the whole path for a file outside it.
    pub(super) source: String,
    /// The file's folder, from the project's root or else from the rules folder.
    pub(super) folder: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) overrides: Option<Overrides>,
    /// The file that imports it, whose dialect and folder it then has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) importer: Option<PathBuf>,
    /// It is a folder's `README.md`, which is a rule only if it has one of our keys.
    #[serde(skip)]
    pub(super) needs_a_key: bool,
    /// No rule path leads to it. Only an override names it.
    #[serde(skip)]
    pub(super) is_unlisted: bool,
}

/// Gives each file a name that no other has. This does not look at the disk.
pub(super) fn name_apart(files: &mut [FoundFile], problems: &mut Vec<Problem>) {
    let mut names = HashSet::default();
    for found in files {
        if names.insert(found.name.clone()) {
            continue;
        }
        let numbered = (2..).map(|number| format!("{} ({number})", found.source));
        let plain = [without_extension(Path::new(&found.source)), found.source.clone()];
        let mut candidates = plain.into_iter().chain(numbered);
        let name = candidates.find(|name| names.insert(name.clone())).unwrap_or_default();
        // Clients know an instruction file or a skill by its name, so it cannot be renamed.
        if !is_instruction_file(&found.location()) && !is_skill(&found.path) && !found.needs_a_key {
            let message =
                format!("another rule is named `{}`, so this one is `{name}`", found.name);
            let problem = Problem::warning(1, message, "rename one of the two files");
            problems.push(problem.in_file(&found.source, ""));
        }
        found.name = name;
    }
}

impl FoundFile {
    pub(super) fn new(path: PathBuf, search_path: &SearchPath, root: &Path) -> Self {
        let top = search_path.matches.as_ref().map_or(&search_path.path, |matches| &matches.base);
        let inside = |path: &Path| {
            let relative = path.strip_prefix(top).ok().filter(|rest| !rest.as_os_str().is_empty());
            relative
                .map_or_else(|| PathBuf::from(path.file_name().unwrap_or_default()), Path::to_owned)
        };
        let parent = path.parent().unwrap_or(top);
        let name = match is_skill(&path) {
            true => with_slashes(&inside(parent)),
            false => without_extension(&inside(&path)),
        };
        let base = if search_path.is_copy { top } else { root };
        let folder = parent.strip_prefix(base).or_else(|_| parent.strip_prefix(top));
        let is_readme = path.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case("readme"));
        let is_unlisted = search_path.is_of_overrides();
        Self {
            name,
            source: source(&path, root),
            folder: folder.map(with_slashes).unwrap_or_default(),
            needs_a_key: is_readme && search_path.path.file_name() != path.file_name(),
            is_unlisted,
            path,
            ..Self::default()
        }
    }

    /// It counts as overridden, since it too is there only for as long as the config says so.
    pub(super) fn of_pack((name, source): (String, String)) -> Self {
        let overrides = Some(Overrides::default());
        Self { path: source.clone().into(), name, source, overrides, ..Self::default() }
    }

    /// The path that tells which tool's format it is in.
    pub(super) fn location(&self) -> String {
        with_slashes(self.importer.as_ref().unwrap_or(&self.path))
    }

    /// `location` is [`Self::location`].
    pub(super) fn with_bytes<'a>(&'a self, location: &'a str, bytes: &'a [u8]) -> RuleFile<'a> {
        let Self { name, source, folder, overrides, needs_a_key, .. } = self;
        let (overrides, needs_a_key) = (overrides.as_ref(), *needs_a_key && overrides.is_none());
        RuleFile { name, source, location, folder, bytes, overrides, needs_a_key }
    }

    /// Tells it from the other rules that one file can give: as it is, overridden, or a section.
    pub(super) fn key(&self) -> (PathBuf, Option<Option<String>>) {
        (self.path.clone(), self.overrides.as_ref().map(|overrides| overrides.section.clone()))
    }
}
