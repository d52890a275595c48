//! The result: what a call does, as plain data.

use std::sync::Arc;

use crate::limits::Limit;
use crate::success::{Doubt, Proofs, Standing};
use crate::system::System;

/// Stands in a word or a path for text that only running the call would reveal. No real word or
/// path can contain this character, so nothing but a wildcard matches it.
pub const UNKNOWN: &str = "\0";

/// A word or a path as it is shown to people, with `…` for what is unknown.
pub fn readable(text: &str) -> String {
    text.replace(UNKNOWN, "…")
}

#[derive(Debug, Default)]
pub struct Effects {
    /// In the order in which they would start. A wrapper such as `sudo` comes before the command
    /// that it runs. A command that could run in several folders, or with several values of a
    /// variable, is here once for each.
    pub commands: Vec<Command>,
    /// If this is set, the call may do more than `commands` says.
    pub passed_limit: Option<Limit>,
    pub(crate) proofs: Proofs,
}

/// One simple command of a shell line, or one thing that a file tool does.
#[derive(Debug, Clone)]
pub struct Command {
    /// The program and its arguments, after expansion. A file tool has none.
    pub words: Vec<String>,
    /// The command as it was written, with its here-documents.
    pub source: Arc<str>,
    pub folder: Arc<str>,
    /// `None` for a file tool too, whose branch is looked up only if it is asked for.
    pub(crate) branch: Option<Arc<str>>,
    pub files: Vec<File>,
    /// False for a piece of a line that did not parse. Any of its words may be the program.
    pub is_parsed: bool,
    pub(crate) standing: Standing,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct File {
    /// Absolute and normalised.
    pub path: String,
    /// Where the path leads, if a symbolic link makes that another place.
    pub target: Option<String>,
    pub access: Access,
    pub extent: Extent,
    /// Whether it stands for the files of its name in all the folders below its own, as from `find`.
    pub is_at_any_depth: bool,
    /// Whether it is a word that only looks like a path, and may be any other value.
    pub is_guessed: bool,
    /// The lines that a write adds, as far as they are known.
    pub added: Option<Arc<str>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// The path is named, and its content is neither seen nor changed, as by `ls`.
    Name,
    Read,
    /// The file is created or changed.
    Write,
    /// The file is deleted or moved away.
    Delete,
}

/// How much of a folder an access reaches.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// Only the path itself.
    Itself,
    /// Some of the files below it, as when it is searched.
    Part,
    /// Everything below it, as when it is removed or moved.
    Whole,
}

impl Effects {
    /// `None` if the line's success implies that the command with this index ran and succeeded, and
    /// for a file tool.
    pub fn doubt_about(&self, command: usize) -> Option<Doubt> {
        self.commands.get(command).map_or(Some(Doubt::NotNeeded), |it| it.standing.doubt)
    }

    /// Whether the command `later` can start only after `earlier` has run and succeeded.
    pub fn has_succeeded_before(&self, earlier: usize, later: usize) -> bool {
        let both = self.commands.get(earlier).zip(self.commands.get(later));
        both.is_some_and(|(one, other)| self.proofs.shows(other.standing.at_start, one.standing))
    }

    /// The distinct paths with this access, in order.
    pub fn paths(&self, access: Access) -> Vec<&str> {
        let mut listed = foldhash::HashSet::default();
        let files = self.files().filter(|file| file.access == access);
        files.map(|file| file.path.as_str()).filter(|path| listed.insert(*path)).collect()
    }

    /// Each distinct added line with its file, in order.
    pub fn added_lines(&self) -> Vec<(&str, &str)> {
        let mut listed = foldhash::HashSet::default();
        let lines =
            self.files().flat_map(|file| file.added_lines().map(|line| (&*file.path, line)));
        lines.filter(|line| listed.insert(*line)).collect()
    }

    pub fn files(&self) -> impl Iterator<Item = &File> {
        self.commands.iter().flat_map(|command| &command.files)
    }
}

impl Command {
    /// The git branch where it runs, after any switch earlier in the line.
    pub fn branch(&self, system: &dyn System) -> Option<Arc<str>> {
        let on_disk = || Some(system.checkout(&self.folder)?.branch?.into());
        self.branch.clone().or_else(|| self.words.is_empty().then(on_disk)?)
    }
}

impl File {
    /// The path without and with its symbolic links resolved.
    pub fn spellings(&self) -> impl Iterator<Item = &str> {
        [self.path.as_str()].into_iter().chain(self.target.as_deref())
    }

    pub fn added_lines(&self) -> impl Iterator<Item = &str> {
        self.added.iter().flat_map(|text| text.lines()).filter(|line| *line != UNKNOWN)
    }
}
