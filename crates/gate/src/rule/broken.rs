//! A hold, ask or deny that has a mistake, and no good version to stand in for it. It refuses the
//! calls that it might cover, apart from those that repair it.

use std::sync::Arc;

use briefgate_shell::{Access, Command, File, path};
use serde::{Deserialize, Serialize};

use super::encoding::decode;
use super::file::{Parts, RuleFile};
use super::front_matter::{self, Entry};
use super::keys::Key;
use super::settings::Settings;
use crate::call::{Call, Root};
use crate::problem::{Problem, Severity};
use crate::scope::{Scope, Trial};
use crate::words::words;

/// A line that repairs a rule may have these programs, and no others.
const EDITING_PROGRAMS: &[&str] = &[
    "cat",
    "head",
    "tail",
    "nl",
    "wc",
    "grep",
    "rg",
    "ls",
    "cd",
    "pwd",
    "echo",
    "printf",
    "sed",
    "tee",
    "patch",
    "apply_patch",
];
/// So may a server's tool with one of these words in its name.
const EDITING_WORDS: &[&str] = &["read", "write", "edit", "replace", "patch"];

#[derive(Debug, Serialize, Deserialize)]
pub struct BrokenStop {
    pub problem: Problem,
    /// The keys that can be trusted. Each one less makes it wider.
    pub(crate) scope: Scope,
}

impl BrokenStop {
    pub fn new(problem: Problem, file: RuleFile<'_>) -> Self {
        let (text, mut problems) = (decode(file.bytes).unwrap_or_default().text, Vec::new());
        let Parts { mut entries, dialect, .. } = file.take_apart(&text, &mut problems);
        // The config's keys are on the first line, where the file has none.
        problems
            .retain(|problem| problem.line > 1 || problem.message == front_matter::NEVER_CLOSED);
        Settings::read(&entries, dialect.as_ours(), "", &mut problems);

        // What follows a conflict may be one side's alone, and an open front matter takes in the text.
        let is_open = problems.iter().any(|problem| problem.message == front_matter::NEVER_CLOSED);
        entries.truncate(entries.len().saturating_sub(usize::from(is_open)));
        let end = front_matter::conflict_line(&text).unwrap_or(usize::MAX);
        let key_of = |entry: &Entry| Some(Key::named(&entry.key)?.1);
        let is_doubtful = |entry: &&Entry| {
            let lines = entry.line..entry.line + entry.value.lines().count().max(1);
            lines.end > end
                || entry.value.contains('\u{fffd}')
                || problems
                    .iter()
                    .any(|it| it.severity > Severity::Warning && lines.contains(&it.line))
        };
        let doubtful = Vec::from_iter(entries.iter().filter(is_doubtful).filter_map(key_of));
        entries.retain(|it| {
            key_of(it).is_some_and(|key| key.is_of_the_scope() && !doubtful.contains(&key))
        });
        let scope = Settings::read(&entries, dialect.as_ours(), "", &mut Vec::new()).scope;
        Self { problem, scope: Scope { sees_defaults: true, ..scope } }
    }

    pub(crate) fn covers(&self, call: &Call<'_>, root: &Root) -> bool {
        Trial { scope: &self.scope, call, root }.matches()
    }
}

/// Whether all that a call does is to read or change the files of these rules.
pub(crate) fn is_repair(broken: &[Arc<BrokenStop>], call: &Call<'_>, root: &Root) -> bool {
    let is_broken = |file: &File| {
        let is_at = |stop: &str| file.spellings().any(|it| it == path::join(root.path(), stop));
        broken.iter().any(|stop| is_at(&stop.problem.source))
    };
    let checks_the_rules =
        |command: &Command| command.words.starts_with(&["briefgate", "check"].map(String::from));
    let edits = |command: &Command| {
        let mut opened = command.files.iter().filter(|file| file.access != Access::Name);
        command.is_parsed
            && command.words.first().is_none_or(|program| EDITING_PROGRAMS.contains(&&**program))
            && opened.all(|file| is_broken(file) && file.access != Access::Delete)
    };
    let effects = call.effects(root);
    (call.kind.is_some() || words(call.tool).any(|word| EDITING_WORDS.contains(&&*word)))
        && effects.passed_limit.is_none()
        && effects.commands.iter().all(|command| edits(command) || checks_the_rules(command))
        && (effects.files().any(is_broken) || effects.commands.iter().any(checks_the_rules))
}
