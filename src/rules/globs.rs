//! The files and folders that the globs in `[rules] paths` stand for.
//!
//! Walking a large repository takes far longer than a call may. So the hook walks when a session
//! starts and at each prompt, and stores what it finds. Between those it looks only in the folders
//! above a call's paths.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use globset::{GlobSet, GlobSetBuilder};
use walkdir::WalkDir;

use super::ignored::Ignored;
use super::kinds::{is_rule, is_skipped, with_slashes};
use super::last_good;
use crate::config::{is_glob, path_glob};
use crate::disk;

/// Of the folders above one call's paths, this many are looked in.
const MOST_FOLDERS: usize = 256;

pub(super) struct Glob {
    /// As a whole. Its stops are stored under this.
    pub(super) path: PathBuf,
    /// The folder in which it starts.
    pub(super) base: PathBuf,
    pattern: String,
}

/// The matches of each glob, in the globs' order.
pub(super) type Matches = Vec<BTreeSet<PathBuf>>;

/// Several globs, to be tried in one walk.
pub(super) struct Globs<'a> {
    pub(super) root: &'a Path,
    pub(super) all: Vec<&'a Glob>,
}

/// Those of these globs that match something in a project.
pub(crate) fn globs_with_matches(root: &Path, patterns: Vec<String>) -> Vec<String> {
    let glob = |pattern: String| Glob { path: root.join(&pattern), base: root.into(), pattern };
    let globs = Vec::from_iter(patterns.into_iter().map(glob));
    let matches = Globs { root, all: globs.iter().collect() }.expand();
    let matching = globs.into_iter().zip(matches).filter(|(_, matches)| !matches.is_empty());
    matching.map(|(glob, _)| glob.pattern).collect()
}

impl Glob {
    /// `None` for a plain path. A part that is on the disk is a name, whatever characters it has.
    pub(super) fn of(path: &Path) -> Option<Self> {
        let may_be_one = is_glob(&path.to_string_lossy());
        let base = path.ancestors().filter(|_| may_be_one).find(|above| above.exists())?;
        let pattern = with_slashes(path.strip_prefix(base).ok()?);
        is_glob(&pattern).then(|| Self { path: path.to_owned(), base: base.to_owned(), pattern })
    }

    /// What in this folder might match, told by the glob's ending alone. Compiling a glob would
    /// take a tenth of a hook's time.
    fn candidates_in(&self, folder: &Path) -> Vec<PathBuf> {
        let ending = self.pattern.rsplit(['*', '?', ']', '}']).next().unwrap_or_default();
        if let Some((_, whole_parts)) = ending.split_once('/') {
            return Vec::from_iter(Some(folder.join(whole_parts)).filter(|path| path.exists()));
        }
        let paths = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        paths.filter(|path| is_rule(path) && path.to_string_lossy().ends_with(ending)).collect()
    }
}

impl Globs<'_> {
    pub(super) fn expand(&self) -> Matches {
        let mut matches = vec![BTreeSet::new(); self.all.len()];
        for base in BTreeSet::from_iter(self.all.iter().map(|glob| &glob.base)) {
            let (numbers, set) = self.starting_in(base);
            let depth = |&number: &usize| match &self.all[number].pattern {
                pattern if pattern.contains("**") => usize::MAX,
                pattern => pattern.split('/').count(),
            };
            let (deepest, mut ignored) = (numbers.iter().map(depth).max(), Ignored::new(self.root));
            let walk = WalkDir::new(base).min_depth(1).max_depth(deepest.unwrap_or(0));
            let mut walk = walk.into_iter();
            while let Some(entry) = walk.next() {
                let Ok(entry) = entry else { continue };
                let (path, is_folder) = (entry.path(), entry.file_type().is_dir());
                if is_folder && !is_entered(path, &mut ignored) {
                    walk.skip_current_dir();
                } else if is_folder || is_rule(path) || entry.path_is_symlink() {
                    let found = set.matches(path.strip_prefix(base).unwrap_or(path));
                    for place in found.into_iter().filter(|_| !ignored.has(path, is_folder)) {
                        matches[numbers[place]].insert(path.to_owned());
                    }
                }
            }
        }
        matches
    }

    /// Walks, and stores the matches for [`Self::recall`].
    pub(super) fn expand_and_store(&self) -> Matches {
        let matches = self.expand();
        if self.stored().as_ref() != Some(&matches) {
            disk::remember(&self.name_in_cache(), &matches);
        }
        matches
    }

    /// The stored matches, with any new ones in the folders above these paths.
    pub(super) fn recall<'p>(&self, paths: impl Iterator<Item = &'p Path>) -> Matches {
        let Some(mut matches) = self.stored() else { return self.expand_and_store() };
        let (mut folders, mut has_grown) = (BTreeSet::new(), false);
        for path in paths {
            let room = MOST_FOLDERS.saturating_sub(folders.len());
            folders.extend(path.ancestors().take(room));
        }
        for (glob, known) in self.all.iter().zip(&mut matches) {
            let inside = folders.iter().filter(|folder| folder.starts_with(&glob.base));
            for path in inside.flat_map(|folder| glob.candidates_in(folder)) {
                has_grown |=
                    !known.contains(&path) && self.finds(glob, &path) && known.insert(path);
            }
        }
        if has_grown {
            disk::remember(&self.name_in_cache(), &matches);
        }
        matches
    }

    /// Whether a walk would find this path.
    fn finds(&self, glob: &Glob, path: &Path) -> bool {
        let mut ignored = Ignored::new(self.root);
        let mut above = path.ancestors().skip(1).take_while(|folder| *folder != glob.base);
        above.all(|folder| !folder.is_symlink() && is_entered(folder, &mut ignored))
            && !ignored.has(path, path.is_dir())
            && path_glob(&glob.pattern).is_ok_and(|pattern| {
                pattern.compile_matcher().is_match(path.strip_prefix(&glob.base).unwrap_or(path))
            })
    }

    /// The numbers of the globs that start in a folder, and those globs as a set.
    fn starting_in(&self, base: &Path) -> (Vec<usize>, GlobSet) {
        let (mut numbers, mut set) = (Vec::new(), GlobSetBuilder::new());
        for (number, glob) in self.all.iter().enumerate().filter(|(_, glob)| glob.base == base) {
            if let Ok(pattern) = path_glob(&glob.pattern) {
                numbers.push(number);
                set.add(pattern);
            }
        }
        (numbers, set.build().unwrap_or_default())
    }

    fn stored(&self) -> Option<Matches> {
        disk::recall(&self.name_in_cache())
            .filter(|stored: &Matches| stored.len() == self.all.len())
    }

    fn name_in_cache(&self) -> String {
        let globs = Vec::from_iter(self.all.iter().map(|glob| glob.path.to_string_lossy()));
        format!("globs-{}", last_good::key(globs.join("\n").as_ref()))
    }
}

/// Another repository inside this one, such as a linked worktree, has rules of its own.
fn is_entered(folder: &Path, ignored: &mut Ignored<'_>) -> bool {
    !folder.file_name().is_some_and(is_skipped)
        && !ignored.has(folder, true)
        && folder.join(".git").symlink_metadata().is_err()
}
