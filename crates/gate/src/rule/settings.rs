//! What a file's front matter comes to, given the tool that the file was written for.

use super::action::{Action, is_meant_as_action, stops_calls};
use super::dialect::{Dialect, Unscoped};
use super::front_matter::Entry;
use super::keys::Key;
use super::scope_keys;
use super::tests_key::{self, RuleTest};
use super::values::{self, Trigger};
use crate::problem::{Problem, Severity};
use crate::scope::{GlobStyle, Item, PathGlob, Scope};

#[derive(Debug, Default)]
pub(super) struct Settings {
    pub(super) description: String,
    pub(super) title: String,
    pub(super) always: bool,
    pub(super) manual: bool,
    pub(super) priority: u8,
    pub(super) keywords: Vec<String>,
    pub(super) has_triggers: bool,
    pub(super) scope: Scope,
    pub(super) action: Action,
    pub(super) is_observed: bool,
    /// A mistake in them takes nothing from the rule, so only `check` reports it.
    pub(super) tests: Option<Result<Vec<RuleTest>, Problem>>,
    pub(super) groups: Vec<String>,
    /// The line of the key that says when the rule applies, if one does.
    pub(super) trigger_line: Option<usize>,
    trigger: Option<Trigger>,
}

impl Settings {
    pub(super) fn read(
        entries: &[Entry],
        dialect: Dialect,
        folder: &str,
        problems: &mut Vec<Problem>,
    ) -> Self {
        let mut settings = Self { priority: 5, ..Self::default() };
        let base = dialect.subproject(folder);
        let actions = entries.iter().filter(|entry| is_an_action(entry, entries, dialect));
        let is_stop = actions.clone().any(|entry| stops_calls(&entry.value));
        let is_ours = dialect.is_ours() || actions.clone().any(|it| is_meant_as_action(&it.text()));
        let mut earlier: Vec<(&str, &Entry)> = Vec::new();
        for entry in entries {
            let Some((name, key)) = Key::named(&entry.key) else {
                problems.extend(unknown_key(entry, is_ours, is_stop));
                continue;
            };
            if !is_ours && is_another_tools(key, entry) {
                continue;
            }
            match earlier.iter().find(|(other, _)| *other == name) {
                Some((_, first)) if first.value.trim() == entry.value.trim() => continue,
                Some((_, first)) => {
                    let message = format!("`{name}` is already set on line {}", first.line);
                    problems.push(Problem::error(entry.line, message, "keep one of the two"));
                }
                None => earlier.push((name, entry)),
            }
            if matches!(key, Key::Always | Key::AlwaysApply | Key::Trigger) {
                settings.trigger_line = Some(entry.line);
            }
            let problem = settings.set(key, entry, dialect, base).err();
            // Documents use these words too, as in `since: 2.1`. Such a rule is worth more than its key.
            let is_harmless = !is_stop && is_a_common_word(key, entry);
            problems.extend(problem.map(|it| {
                if is_harmless { Problem { severity: Severity::Warning, ..it } } else { it }
            }));
        }
        match earlier.iter().find(|(name, _)| *name == "action") {
            // What stops a call goes by the scope as it is written, whatever the file's dialect.
            Some((_, entry)) if settings.action != Action::Brief => {
                let is_clean = problems.iter().all(|problem| problem.severity == Severity::Warning);
                let scope = &settings.scope;
                let says_when = scope.describes_a_call() || !scope.is_judged_before_a_call();
                problems.extend((is_clean && !says_when).then(|| unscoped(entry)));
                settings.scope.sees_defaults = true;
            }
            _ => settings.apply_trigger(dialect, base),
        }
        settings
    }

    /// What is wrong with one entry by itself.
    pub(super) fn problem_with(entry: &Entry) -> Option<Problem> {
        Self::default().set(Key::named(&entry.key)?.1, entry, Dialect::of(""), "").err()
    }

    /// Whether a file's own key still counts once the config has given the file a scope.
    pub(super) fn outlasts_a_new_scope(key: Key, entry: &Entry, dialect: Dialect) -> bool {
        !matches!(key, Key::AlwaysApply | Key::Trigger | Key::OnlyByName | Key::Tests)
            && (dialect.is_ours() || !is_another_tools(key, entry))
    }

    fn set(
        &mut self,
        key: Key,
        entry: &Entry,
        dialect: Dialect,
        base: &str,
    ) -> Result<(), Problem> {
        match key {
            Key::Description => self.description = entry.text(),
            Key::Title => self.title = entry.text(),
            Key::Keywords | Key::Triggers => {
                self.keywords.extend(entry.list()?.into_iter().map(|item| item.text));
                self.has_triggers |= key == Key::Triggers;
            }
            Key::OnlyByName => self.manual = values::flag(entry)?,
            Key::Always => {
                self.always = values::flag(entry)?;
                self.trigger.get_or_insert(Trigger::ByPaths);
            }
            Key::AlwaysApply if values::flag(entry)? => self.trigger = Some(Trigger::Always),
            Key::AlwaysApply => _ = self.trigger.get_or_insert(Trigger::ByPaths),
            Key::Trigger => self.trigger = Some(values::trigger(entry)?),
            Key::Priority => self.priority = values::priority(entry)?,
            Key::Action => self.action = self.action.max(values::action(entry)?),
            Key::Groups => self.groups = values::groups(entry)?,
            Key::Observe => self.is_observed = values::flag(entry)?,
            Key::Tests => self.tests = Some(tests_key::read(entry)),
            _ => scope_keys::set(&mut self.scope, key, entry, (dialect.globs, base))?,
        }
        Ok(())
    }

    fn apply_trigger(&mut self, dialect: Dialect, base: &str) {
        self.scope.needs_an_opened_file = !dialect.is_ours();
        let has_scope = !self.scope.is_empty() || !self.scope.paths.is_empty();
        let says_nothing = !has_scope && self.description.is_empty() && self.keywords.is_empty();
        let trigger = match (self.trigger, dialect.unscoped) {
            (Some(Trigger::ByPaths), _) if dialect.is_cursors() && says_nothing && !self.always => {
                Trigger::Manual
            }
            (Some(trigger), _) => trigger,
            (None, Unscoped::Always) if !has_scope => Trigger::Always,
            (None, Unscoped::ByName) if !has_scope => Trigger::Manual,
            (None, _) => Trigger::ByPaths,
        };
        if trigger != Trigger::ByPaths {
            self.scope.paths.clear();
        }
        self.manual |= trigger == Trigger::Manual;
        if trigger == Trigger::Always && base.is_empty() {
            self.always = true;
        } else if trigger == Trigger::Always {
            let written = format!("{}/**", globset::escape(base));
            let glob = PathGlob::parse(&written, GlobStyle::FromRoot, "").ok();
            let item = |pattern| Item { written, line: 1, is_negated: false, pattern };
            self.scope.paths.extend(glob.map(item));
        }
    }
}

/// Whether an entry is `action`, or a slip for it. Another tool's file may have a key that only
/// resembles ours, a list of its own actions, or an `action` with no scope that we could go by.
fn is_an_action(entry: &Entry, all: &[Entry], dialect: Dialect) -> bool {
    let key_of = |entry: &Entry| Key::meant_by(&entry.key, false).map(|(_, key)| key);
    let could_be_ours = || {
        entry.key.to_lowercase().starts_with('a')
            && !entry.value.starts_with(['\n', '['])
            && (Action::named(&entry.text()).is_none_or(|action| action == Action::Brief)
                || all
                    .iter()
                    .filter_map(|it| Key::meant_by(&it.key, true))
                    .any(|it| it.1.is_of_the_scope()))
    };
    key_of(entry) == Some(Key::Action) && (dialect.is_ours() || could_be_ours())
}

fn is_a_common_word(key: Key, entry: &Entry) -> bool {
    matches!(key, Key::Requires | Key::Since | Key::At | Key::Observe) && !entry.value.contains(':')
}

/// In another tool's file: whether a key has one of our names, and a value that is not ours.
fn is_another_tools(key: Key, entry: &Entry) -> bool {
    match key {
        Key::Action => true,
        Key::Tools | Key::Keywords | Key::Triggers => entry.list().is_err(),
        Key::Paths | Key::Groups => entry.value.contains(": ") && entry.map().is_ok(),
        Key::When | Key::Unless => entry.map().is_err(),
        Key::Always => values::flag(entry).is_err(),
        Key::Priority => values::priority(entry).is_err(),
        _ => key.needs_an_action(),
    }
}

/// Other tools have many keys that mean nothing to us, so only a likely slip is reported. In a stop
/// that is an error, since the scope is then not what its author meant.
fn unknown_key(entry: &Entry, is_ours: bool, is_stop: bool) -> Option<Problem> {
    let message = format!("unknown key `{}`", entry.key);
    let Some((meant, key)) = Key::meant_by(&entry.key, is_stop) else {
        let names_a_stop = stops_calls(&entry.value) || stops_calls(&entry.key);
        let help = match is_stop {
            true => "it has no effect, so the rule stops all that its other keys match",
            false => "to stop calls, write `action: deny`, `action: ask` or `action: hold`",
        };
        let is_doubtful = names_a_stop || is_stop && entry.value.contains(['*', '/', '{']);
        return (is_ours && is_doubtful).then(|| Problem::warning(entry.line, message, help));
    };
    let severity = match key {
        Key::Action if !is_ours => return None,
        Key::Action if stops_calls(&entry.value) => Severity::Fatal,
        Key::Title => return None,
        _ if key.needs_an_action() && !is_ours => return None,
        _ if key.is_of_the_scope() && is_stop => Severity::Error,
        _ => Severity::Warning,
    };
    Some(Problem::new(severity, entry.line, message, format!("did you mean `{meant}`?")))
}

fn unscoped(action: &Entry) -> Problem {
    let message = format!("`action: {}` needs a scope", action.text());
    let help = r#"add `commands`, `writes`, `tools` or the like (`paths` with a catch-all is none); `tools: ["*"]` is every call"#;
    Problem::error(action.line, message, help)
}
