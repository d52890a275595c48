//! The keys of the front matter: ours, and other tools' spellings of the same things.

use crate::problem::nearest;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Key {
    Description,
    Title,
    Tools,
    When,
    Unless,
    Paths,
    Commands,
    Reads,
    Writes,
    Deletes,
    Adds,
    Branch,
    Requires,
    Since,
    At,
    Output,
    Observe,
    Tests,
    Keywords,
    Triggers,
    OnlyByName,
    Always,
    AlwaysApply,
    Trigger,
    Priority,
    Action,
    Groups,
}

const KEYS: &[(&str, Key)] = &[
    ("description", Key::Description),
    ("tools", Key::Tools),
    ("when", Key::When),
    ("unless", Key::Unless),
    ("paths", Key::Paths),
    ("commands", Key::Commands),
    ("reads", Key::Reads),
    ("writes", Key::Writes),
    ("deletes", Key::Deletes),
    ("adds", Key::Adds),
    ("branch", Key::Branch),
    ("requires", Key::Requires),
    ("since", Key::Since),
    ("at", Key::At),
    ("output", Key::Output),
    ("observe", Key::Observe),
    ("tests", Key::Tests),
    ("keywords", Key::Keywords),
    ("always", Key::Always),
    ("priority", Key::Priority),
    ("action", Key::Action),
    ("groups", Key::Groups),
    ("title", Key::Title),
    ("name", Key::Title),                          // skills, Continue
    ("triggers", Key::Triggers),                   // skills
    ("disable-model-invocation", Key::OnlyByName), // skills
    ("globs", Key::Paths),                         // Cursor, Windsurf, Continue
    ("applyTo", Key::Paths),                       // Copilot
    ("fileMatchPattern", Key::Paths),              // Kiro
    ("alwaysApply", Key::AlwaysApply),             // Cursor, Continue
    ("trigger", Key::Trigger),                     // Windsurf
    ("inclusion", Key::Trigger),                   // Kiro
];

/// Words that people write for a key of the scope, each with that key.
const GUESSES: &[(&[&str], &str)] = &[
    (
        &["files", "file", "folders", "folder", "dirs", "directories", "include", "includes"],
        "paths",
    ),
    (&["file_path", "file_paths", "file_patterns", "directory", "dir"], "paths"),
    (&["cmd", "cmds", "run", "shell", "bash"], "commands"),
    (&["edits", "edit", "modifies", "changes"], "writes"),
    (&["removes"], "deletes"),
    (&["content", "contains"], "adds"),
    (&["if", "match", "matches", "pattern", "patterns", "regex", "args", "arguments"], "when"),
    (&["condition", "conditions", "where"], "when"),
    (&["needs", "prerequisites"], "requires"),
    (&["after"], "since"),
    (&["except", "exclude", "excludes", "allow", "ignore"], "unless"),
    (&["matcher", "servers", "server"], "tools"),
];

impl Key {
    /// The key, and its usual spelling.
    pub(super) fn named(written: &str) -> Option<(&'static str, Self)> {
        KEYS.iter().copied().find(|(name, _)| same_word(name, written))
    }

    /// The key that was likely meant. In a stop, a word with the same sense counts too.
    pub(super) fn meant_by(written: &str, is_stop: bool) -> Option<(&'static str, Self)> {
        let guess = GUESSES.iter().find(|(words, _)| words.iter().any(|it| same_word(it, written)));
        let guess = guess.filter(|_| is_stop).map(|&(_, name)| name);
        // Any word of two letters is near `at`.
        let near_enough = KEYS.iter().map(|(name, _)| *name).filter(|name| name.len() > 2);
        Self::named(guess.or_else(|| nearest(written, near_enough))?)
    }

    /// Whether it describes a call, and so may stand under `requires` and `since` too.
    pub(super) fn is_about_a_call(self) -> bool {
        use Key::{Adds, Branch, Commands, Deletes, Paths, Reads, Tools, Unless, When, Writes};
        [Tools, When, Unless, Paths, Commands, Reads, Writes, Deletes, Adds, Branch].contains(&self)
    }

    pub(super) fn is_of_the_scope(self) -> bool {
        self.is_about_a_call()
            || matches!(self, Self::Requires | Self::Since | Self::At | Self::Output)
    }

    /// Whether it has a say in when a rule applies.
    pub(super) fn says_when(self) -> bool {
        self.is_of_the_scope() || matches!(self, Self::Always | Self::Keywords)
    }

    /// Other tools have keys of these names too, so their files use ours only beside our `action`.
    pub(super) fn needs_an_action(self) -> bool {
        let is_shared = matches!(self, Self::Tools | Self::When | Self::Unless | Self::Paths);
        self.is_of_the_scope() && !is_shared || matches!(self, Self::Observe | Self::Tests)
    }
}

/// `alwaysApply`, `always_apply` and `Always Apply` are one word.
pub(super) fn same_word(a: &str, b: &str) -> bool {
    let letters = |c: char| (!"_- ".contains(c)).then(|| c.to_ascii_lowercase());
    a.chars().filter_map(letters).eq(b.chars().filter_map(letters))
}
