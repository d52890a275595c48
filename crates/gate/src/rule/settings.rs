//! What a file's front matter comes to, given the tool that the file was written for.

use super::action::{Action, is_meant_as_action, stops_calls};
use super::dialect::{Dialect, Unscoped};
use super::front_matter::Entry;
use super::keys::Key;
use super::values::{self, Trigger};
use crate::problem::{Problem, Severity};
use crate::scope::{Glob, Item, PathGlob, Scope, ToolGlob};

#[derive(Debug, Default)]
pub(super) struct Settings {
    pub(super) description: String,
    pub(super) title: String,
    pub(super) always: bool,
    pub(super) manual: bool,
    pub(super) priority: u8,
    pub(super) keywords: Vec<String>,
    pub(super) scope: Scope,
    pub(super) action: Action,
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
        let actions = entries.iter().filter(|entry| {
            Key::meant_by(&entry.key, false).is_some_and(|(_, key)| key == Key::Action)
        });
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
            problems.extend(settings.set(key, entry, dialect).err());
        }
        match earlier.iter().find(|(name, _)| *name == "action") {
            // What stops a call goes by the scope as it is written, whatever the file's dialect.
            Some((_, entry)) if settings.action != Action::Brief => {
                let is_clean = problems.iter().all(|problem| problem.severity == Severity::Warning);
                problems.extend((is_clean && settings.scope.is_empty()).then(|| unscoped(entry)));
                settings.scope.sees_defaults = true;
            }
            _ => settings.apply_trigger(dialect, folder),
        }
        settings
    }

    fn set(&mut self, key: Key, entry: &Entry, dialect: Dialect) -> Result<(), Problem> {
        let paths = || values::globs(entry, |glob| PathGlob::parse(glob, dialect.any_depth));
        match key {
            Key::Description => self.description = entry.text(),
            Key::Title => self.title = entry.text(),
            Key::Tools => self.scope.tools = values::globs(entry, ToolGlob::parse)?,
            Key::When => self.scope.when = values::conditions(entry)?,
            Key::Unless => self.scope.unless = values::conditions(entry)?,
            Key::Paths => self.scope.paths.extend(paths()?),
            Key::Commands => self.scope.commands = values::commands(entry)?,
            Key::Reads => self.scope.reads = paths()?,
            Key::Writes => self.scope.writes = paths()?,
            Key::Deletes => self.scope.deletes = paths()?,
            Key::Adds => self.scope.adds = values::regexes(entry)?,
            Key::Branch => self.scope.branch = values::globs(entry, Glob::for_names)?,
            Key::Keywords => self.keywords.extend(entry.list()?.into_iter().map(|item| item.text)),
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
        }
        Ok(())
    }

    fn apply_trigger(&mut self, dialect: Dialect, folder: &str) {
        // A file in `.claude` or `.github` speaks for the folder that holds that one.
        let folder: Vec<&str> =
            folder.split('/').take_while(|part| !part.starts_with('.')).collect();
        let folder = folder.join("/");
        match (self.trigger, dialect.unscoped) {
            (Some(Trigger::ByPaths), _) | (None, Unscoped::ByText) => {}
            (Some(trigger), _) => {
                self.scope.paths.clear();
                self.always |= trigger == Trigger::Always;
                self.manual = trigger == Trigger::Manual;
            }
            (None, _) if !self.scope.is_empty() || !self.scope.paths.is_empty() => {}
            (None, Unscoped::InItsFolder) if !folder.is_empty() => {
                let written = format!("{}/**", globset::escape(&folder));
                let glob = PathGlob::parse(&written, false).ok();
                let item = |pattern| Item { written, line: 1, is_negated: false, pattern };
                self.scope.paths.extend(glob.map(item));
            }
            (None, _) => self.always = true,
        }
    }
}

/// In another tool's file: whether a key has one of our names, and a value that is not ours.
fn is_another_tools(key: Key, entry: &Entry) -> bool {
    match key {
        Key::Action => true,
        Key::Tools | Key::Keywords => entry.list().is_err(),
        Key::When | Key::Unless => entry.map().is_err(),
        Key::Always => values::flag(entry).is_err(),
        Key::Priority => values::priority(entry).is_err(),
        _ => key.needs_an_action(),
    }
}

/// Other tools have many keys that mean nothing to us, so only a likely slip is reported. In a stop
/// that is an error, since the scope is then not what its author meant.
fn unknown_key(entry: &Entry, is_ours: bool, is_stop: bool) -> Option<Problem> {
    let (meant, key) = Key::meant_by(&entry.key, is_stop)?;
    let severity = match key {
        Key::Action if stops_calls(&entry.value) => Severity::Fatal,
        Key::Title => return None,
        _ if key.needs_an_action() && !is_ours => return None,
        _ if key.is_of_the_scope() && is_stop => Severity::Error,
        _ => Severity::Warning,
    };
    let message = format!("unknown key `{}`", entry.key);
    Some(Problem::new(severity, entry.line, message, format!("did you mean `{meant}`?")))
}

fn unscoped(action: &Entry) -> Problem {
    let message = format!("`action: {}` needs a scope", action.text());
    let help = r#"add `commands`, `writes`, `tools` or the like (`paths` with a catch-all is none); `tools: ["*"]` is every call"#;
    Problem::error(action.line, message, help)
}
