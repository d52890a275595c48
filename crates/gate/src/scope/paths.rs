//! A glob in `paths`, `reads`, `writes` or `deletes`, and whether a call's file falls under it.
//!
//! A folder is never walked. It is compared with the glob's fixed beginning.

use briefgate_shell::path::below;
use briefgate_shell::{Access, Extent, File, System, UNKNOWN, wildcard};
use serde::{Deserialize, Serialize};

use super::glob::{Glob, Item, first_match};

/// Of the names in the folder at which a glob begins, this many are looked at.
const MOST_NAMES: usize = 256;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct PathGlob {
    start: Start,
    /// Without its start, and without a final `/**`.
    pub(super) glob: Glob,
    /// Whether all that is in a folder that matches, matches too.
    covers_folders: bool,
    /// How many of its bytes are whole parts with no wildcard: `db/migrations` in `db/migrations/*`.
    fixed: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
enum Start {
    Project,
    /// It begins with `**/`, and so matches outside the project too.
    Anywhere,
    /// It begins with `/`, which may mean the top of the disk or the project's root.
    Top,
    Home,
}

/// How a tool reads its globs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum GlobStyle {
    FromRoot,
    /// One that names no folder, such as `*.ts`, matches in every folder.
    AnyDepth,
    /// So does one such as `api/**`, and any that matches a folder covers the folder's files.
    Gitignore,
}

/// The folders at which globs start.
#[derive(Clone, Copy)]
pub(super) struct Starts<'a> {
    /// The innermost first, since a linked worktree may lie inside the project.
    pub(super) roots: &'a [String],
    pub(super) home: &'a str,
    pub(super) system: &'a dyn System,
}

/// The glob of these that a file falls under, with its links resolved or not.
pub(super) fn matching<'g>(
    globs: &'g [Item<PathGlob>],
    file: &File,
    starts: Starts<'_>,
) -> Option<&'g Item<PathGlob>> {
    file.spellings().find_map(|path| {
        // An exception for some of a folder's files does not except the folder.
        let extent = |item: &Item<_>| if item.is_negated { Extent::Itself } else { file.extent };
        let changes_namesakes = file.is_at_any_depth && file.access >= Access::Write;
        first_match(globs, |item| {
            item.pattern.matches(path, extent(item), starts)
                || changes_namesakes
                    && !item.is_negated
                    && item.pattern.has_namesake_of(path, starts)
        })
    })
}

impl PathGlob {
    /// `base` is the folder of the project in which it starts.
    pub(crate) fn parse(written: &str, style: GlobStyle, base: &str) -> Result<Self, String> {
        let mut glob =
            if matches!(written, "." | "./" | "*") { "**" } else { written }.replace('\\', "/");
        if style == GlobStyle::Gitignore {
            glob = glob.strip_suffix("/**").unwrap_or(&glob).trim_end_matches('/').to_owned();
        }
        let mut parts = Vec::from_iter(glob.trim_start_matches("./").split('/').map(respelt));
        let start = match &*parts[0] {
            "~" if parts.len() > 1 => Start::Home,
            "" => Start::Top,
            _ => Start::Project,
        };
        parts.drain(..usize::from(start != Start::Project));
        let is_bare = parts.len() == 1 && start == Start::Project && !glob.starts_with("./");
        if style != GlobStyle::FromRoot && is_bare && !parts[0].contains('/') {
            parts.insert(0, "**".to_owned());
        }
        // Some authors spell a subproject's globs from the root all the same.
        let is_wild = parts.iter().all(|part| is_wild(part));
        if !base.is_empty() && start == Start::Project && !is_wild && below(&glob, base).is_none() {
            parts.insert(0, globset::escape(base));
        }
        let glob = parts.join("/");
        let start = if start == Start::Project && glob.starts_with("**/") {
            Start::Anywhere
        } else {
            start
        };

        let folder = glob.strip_suffix("/**").or(glob.strip_suffix('/'));
        let covers_folders = folder.is_some()
            || style == GlobStyle::Gitignore
            || glob.ends_with('}')
            || !glob.rsplit('/').next().is_some_and(|last| last.contains('*'));
        let glob = folder.unwrap_or(&glob);
        let wildcard = glob.find(['*', '?', '[', '{']);
        let fixed = wildcard.map_or(glob.len(), |at| glob[..at].rfind('/').unwrap_or(0));
        Ok(Self { start, glob: Glob::for_paths(glob)?, covers_folders, fixed })
    }

    /// Whether it is one such as `**/*`, which says nothing about a call.
    pub(crate) fn is_catch_all(&self) -> bool {
        matches!(self.start, Start::Project | Start::Anywhere)
            && self.glob.as_str().split('/').all(is_wild)
    }

    /// Its fixed beginning, if it has one that starts at the project's root.
    pub(super) fn folder_in_project(&self) -> Option<&str> {
        (self.start == Start::Project && self.fixed > 0).then(|| &self.glob.as_str()[..self.fixed])
    }

    fn matches(&self, path: &str, extent: Extent, Starts { roots, home, .. }: Starts<'_>) -> bool {
        let inside = roots.iter().find_map(|root| below(path, root));
        let rests = match self.start {
            Start::Project => [inside, None],
            Start::Anywhere => [inside.or(below(path, "/")), None],
            Start::Top => [inside, below(path, "/")],
            Start::Home => [below(path, home), None],
        };
        let holds_the_start = || match self.start {
            Start::Home => below(home, path).is_some(),
            Start::Project => roots.iter().any(|root| below(root, path).is_some()),
            Start::Anywhere | Start::Top => false,
        };
        rests.into_iter().flatten().any(|rest| self.matches_from_start(rest, extent))
            || extent == Extent::Whole && self.fixed > 0 && holds_the_start()
    }

    fn matches_from_start(&self, path: &str, extent: Extent) -> bool {
        let beginning = &self.glob.as_str()[..self.fixed];
        let reaches_in = !beginning.is_empty()
            && (extent != Extent::Itself
                && below(path, beginning).is_some()
                && self.may_match_below(path)
                || extent == Extent::Whole
                    && (path.is_empty() || below(beginning, path).is_some()));
        let mut folders = path.match_indices('/').map(|(slash, _)| &path[..slash]);
        // `~/` alone is all of the home folder.
        reaches_in
            || self.glob.as_str().is_empty()
            || self.glob.matches(path)
            || self.covers_folders && folders.any(|folder| self.glob.matches(folder))
    }

    /// Whether each part of a folder's path fits the glob's part at that depth, with some to spare.
    fn may_match_below(&self, folder: &str) -> bool {
        let mut parts = self.glob.as_str().split('/');
        for name in folder.split('/') {
            match parts.next() {
                // A group may have slashes in it, and unknown text may too.
                Some(part) if part == "**" || part.contains('{') || name == UNKNOWN => return true,
                Some(part) if wildcard::matches(part, name) => {}
                _ => return false,
            }
        }
        parts.next().is_some()
    }

    /// Whether a search from the path's folder would find a file of that name where the glob begins.
    /// So `find . -name '*.sql'` reaches into `db/migrations`, and `-name '*.pyc'` does not.
    fn has_namesake_of(&self, path: &str, starts: Starts<'_>) -> bool {
        let Some((folder, name)) = path.rsplit_once('/').filter(|_| self.fixed > 0) else {
            return false;
        };
        let root = starts.roots.iter().find(|root| below(folder, root).is_some());
        let Some(root) = root.filter(|_| self.start == Start::Project) else { return false };
        let beginning = format!("{root}/{}", &self.glob.as_str()[..self.fixed]);
        let pattern = name.replace(UNKNOWN, "*");
        let is_namesake = |path: &String| {
            path.rsplit('/').next().is_some_and(|name| wildcard::matches(&pattern, name))
                && self.matches(path, Extent::Itself, starts)
        };
        below(&beginning, folder).is_some() && {
            let names = starts.system.names_in(&beginning, MOST_NAMES);
            let paths = names.iter().map(|name| format!("{beginning}/{name}"));
            paths.chain([beginning.clone()]).any(|path| is_namesake(&path))
        }
    }
}

fn is_wild(part: &str) -> bool {
    matches!(part, "**" | "*" | "*.*")
}

/// One part of a glob, as its author meant it.
fn respelt(part: &str) -> String {
    // Web frameworks name folders and files like `[id]` and `[...slug].ts`.
    let name = part.trim_start_matches('[').trim_start_matches("...");
    let is_route = part.starts_with('[')
        && !part.starts_with("[[]")
        && name.chars().take(2).all(char::is_alphabetic)
        && name.rsplit_once(']').is_some_and(|(_, end)| end.is_empty() || end.starts_with('.'));
    match part.strip_prefix("**") {
        // `**.go` is meant to cross folders, which a `**` does only as a whole part.
        Some(rest) if rest.starts_with(|c| c != '*') => format!("**/*{rest}"),
        _ if is_route => part.replace('[', "[[]"),
        _ => part.to_owned(),
    }
}
