//! What an argument is to its tool, as far as its name tells. Tools of all clients and servers name
//! their arguments in much the same way.

use std::borrow::Cow;

use briefgate_shell::{System, UNKNOWN_HOME};
use percent_encoding::percent_decode_str;

use crate::words::words;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Meaning {
    /// A shell line, or a word of one.
    Command,
    /// The words that follow a command.
    CommandArguments,
    /// Where a command runs.
    WorkingFolder,
    Path,
    /// The path that a copy or move leads to.
    Destination,
    /// Narrows a search to some files.
    Glob,
    /// Text that is written to a file.
    NewText,
    /// Text that is taken out of one.
    OldText,
    /// Other text that is never a path.
    Prose,
    /// It may be a path.
    Unknown,
}

/// A name's last word decides, unless the whole name is here.
#[rustfmt::skip]
const NAMES: &[(Meaning, &[&str])] = &[
    (Meaning::Command, &["command", "commands", "cmd", "script", "shell", "argv", "command_line", "commandLine", "cmdline"]),
    (Meaning::CommandArguments, &["args", "arguments"]),
    (Meaning::WorkingFolder, &["cwd", "workdir", "working_directory", "workingDirectory", "dir_path", "directory", "repo_path", "repoPath"]),
    (Meaning::Destination, &["destination", "dest", "dst", "new_path", "newPath", "destination_path", "target_path"]),
    (Meaning::Path, &["path", "paths", "file", "files", "filename", "filepath", "dir", "folder"]),
    (Meaning::Glob, &["glob", "globs", "include", "includes", "include_pattern", "includePattern"]),
    (Meaning::NewText, &["content", "contents", "text", "string", "str", "code", "new_source", "repl", "replacement"]),
    (Meaning::Prose, &[
        "body", "message", "description", "title", "comment", "prompt", "query", "sql", "summary", "note",
        "instruction", "pattern", "regex", "exclude", "excludes", "patterns", "ignore", "name_path",
    ]),
];

impl Meaning {
    pub(crate) fn of(name: &str) -> Self {
        let named = |word: &str| NAMES.iter().find(|(_, names)| names.contains(&word));
        let row = named(name).or_else(|| named(&words(name).last()?));
        match row.map_or(Self::Unknown, |&(meaning, _)| meaning) {
            Self::NewText if name.starts_with("old") => Self::OldText,
            meaning => meaning,
        }
    }

    /// Whether its name says that it is a path.
    pub(crate) fn is_path(self) -> bool {
        matches!(self, Self::Path | Self::Destination | Self::WorkingFolder)
    }
}

/// The path that a value spells, plainly or as a `file:` URI. Another address spells none.
pub(crate) fn as_path<'t>(text: &'t str, system: &dyn System) -> Option<Cow<'t, str>> {
    if is_file_uri(text) {
        let path = text[5..].split(['?', '#']).next().unwrap_or_default();
        let after_host = path.strip_prefix("//").map(|rest| match rest.split_once('/') {
            Some((host, _)) if host.eq_ignore_ascii_case("localhost") => &rest[host.len()..],
            _ => rest,
        });
        return Some(percent_decode_str(after_host.unwrap_or(path)).decode_utf8_lossy());
    }
    let home = system.home().unwrap_or(UNKNOWN_HOME);
    for (start, folder) in [("~", home), ("$HOME", home), ("${HOME}", home), ("$PWD", ".")] {
        if let Some(rest) = text.strip_prefix(start).filter(|r| r.is_empty() || r.starts_with('/'))
        {
            return Some(format!("{folder}{rest}").into());
        }
    }
    // A later `..` takes a scheme or a line break out of the path again.
    let is_address = text.split_once("://").is_some_and(|(start, _)| !start.contains(['/', '\\']));
    let is_no_path = (is_address || text.contains('\n')) && !text.contains("/..");
    (!text.is_empty() && !is_no_path).then_some(text.into())
}

pub(crate) fn is_file_uri(text: &str) -> bool {
    text.get(..6).is_some_and(|start| start.eq_ignore_ascii_case("file:/"))
}
