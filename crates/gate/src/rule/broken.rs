//! A hold, ask or deny that has a mistake, and no good version to stand in for it. It refuses the
//! calls that it might cover, apart from those that repair it.

use std::collections::BTreeSet;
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

/// A line that repairs a rule may have these programs.
const EDITING_PROGRAMS: &str =
    "cat head tail nl wc grep rg ls cd pwd echo printf sed tee patch apply_patch rm";
/// It may have these of git's subcommands too, if it gives them the rule's file.
const EDITING_GIT: &str = "diff log show add rm checkout restore";
/// A line that begins like one of these is a repair by itself.
const REPAIRS: &[&str] = &[
    "briefgate check",
    "git status",
    "git merge --abort",
    "git rebase --abort",
    "git cherry-pick --abort",
    "git revert --abort",
];
/// Where overrides are set.
const CONFIG: &str = "briefgate.toml";
/// A server's tool may repair a rule if it has one of these words in its name.
const EDITING_WORDS: &[&str] = &["read", "write", "edit", "replace", "patch"];

#[derive(Debug, Serialize, Deserialize)]
pub struct BrokenStop {
    pub problem: Problem,
    /// The keys that can be trusted. Each one less makes it wider.
    pub(crate) scope: Scope,
    is_overridden: bool,
}

impl BrokenStop {
    pub fn new(problem: Problem, file: RuleFile<'_>) -> Self {
        let (text, mut problems) = (decode(file.bytes).unwrap_or_default().text, Vec::new());
        let Parts { mut entries, dialect, .. } = file.take_apart(&text, &mut problems);
        // The config's keys are on the first line, where the file has none.
        problems
            .retain(|problem| problem.line > 1 || problem.message == front_matter::NEVER_CLOSED);
        // A misplaced `action` says nothing against the key above it.
        let line_of = |problem: &Problem| text.lines().nth(problem.line.saturating_sub(1));
        problems.retain(|it| !line_of(it).is_some_and(front_matter::sets_a_stop));
        entries.iter_mut().for_each(widen_bad_regexes);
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
        let is_overridden = file.overrides.is_some() || problem.source.contains('#');
        Self { problem, scope: Scope { sees_defaults: true, ..scope }, is_overridden }
    }

    /// The files in which the mistake may be. A source may end in `#section`.
    fn files(&self) -> impl Iterator<Item = &str> {
        let source = self.problem.source.as_str();
        let without_section = source.rsplit_once('#').map(|(file, _)| file);
        [Some(source), without_section, self.is_overridden.then_some(CONFIG)].into_iter().flatten()
    }

    pub(crate) fn covers(&self, call: &Call<'_>, root: &Root) -> bool {
        Trial { scope: &self.scope, call, root }.matches()
    }
}

/// Whether all that a call does is to read or change the files of these rules.
pub(crate) fn is_repair(broken: &[Arc<BrokenStop>], call: &Call<'_>, root: &Root) -> bool {
    let is_broken = |file: &File| {
        let is_at = |stop: &str| file.spellings().any(|it| it == path::join(root.path(), stop));
        broken.iter().flat_map(|stop| stop.files()).any(is_at)
    };
    let is_a_repair = |command: &Command| {
        let begins = |repair: &&str| {
            repair.split(' ').eq(command.words.iter().take(repair.split(' ').count()))
        };
        REPAIRS.iter().any(begins)
    };
    let is_among = |list: &str, word: &str| list.split(' ').any(|it| it == word);
    let edits = |command: &Command| {
        let is_editor = match &command.words[..] {
            [] => true,
            [git, verb, ..] if git == "git" => {
                is_among(EDITING_GIT, verb) && command.files.iter().any(is_broken)
            }
            // The script's own commands are judged too.
            [shell, flag, _] if is_among("sh bash zsh", shell) => is_among("-c -lc", flag),
            [program, ..] => is_among(EDITING_PROGRAMS, program),
        };
        let mut opened = command.files.iter().filter(|file| file.access != Access::Name);
        command.is_parsed && is_editor && opened.all(is_broken)
    };
    let effects = call.effects(root);
    (call.kind.is_some() || words(call.tool).any(|word| EDITING_WORDS.contains(&&*word)))
        && effects.passed_limit.is_none()
        && effects.commands.iter().all(|command| edits(command) || is_a_repair(command))
        && (effects.files().any(is_broken) || effects.commands.iter().any(is_a_repair))
}

/// A `when` with a bad regex still says which arguments a call must have.
fn widen_bad_regexes(entry: &mut Entry) {
    let is_when = Key::named(&entry.key).is_some_and(|(_, key)| key == Key::When);
    if is_when
        && Settings::problem_with(entry).is_some()
        && let Ok(conditions) = entry.map()
    {
        let names = BTreeSet::from_iter(conditions.into_iter().map(|it| it.path));
        let any = Vec::from_iter(names.iter().map(|name| format!("{name:?}: '.*'")));
        entry.value = format!("{{{}}}", any.join(", "));
    }
}
