//! What the keys of the front matter mean: ours, and other tools' spellings of the same things.

use super::action::{Action, stops_calls};
use super::dialect::{Dialect, Unscoped};
use super::front_matter::Entry;
use crate::problem::{Problem, Severity, nearest};
use crate::scope::{Condition, PathGlob, Pattern, Scope, ToolGlob};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Key {
    Description,
    Title,
    Tools,
    When,
    Unless,
    Paths,
    Keywords,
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
    ("keywords", Key::Keywords),
    ("always", Key::Always),
    ("priority", Key::Priority),
    ("action", Key::Action),
    ("groups", Key::Groups),
    ("title", Key::Title),
    ("name", Key::Title),              // skills, Continue
    ("triggers", Key::Keywords),       // skills
    ("globs", Key::Paths),             // Cursor, Windsurf, Continue
    ("applyTo", Key::Paths),           // Copilot
    ("fileMatchPattern", Key::Paths),  // Kiro
    ("alwaysApply", Key::AlwaysApply), // Cursor, Continue
    ("trigger", Key::Trigger),         // Windsurf
    ("inclusion", Key::Trigger),       // Kiro
];

/// Other tools' ways to say when a rule applies.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Trigger {
    /// Whatever its globs say.
    Always,
    ByPaths,
    ByText,
    Manual,
}

const TRIGGERS: &[(&str, Trigger)] = &[
    ("always", Trigger::Always),
    ("always_on", Trigger::Always),
    ("glob", Trigger::ByPaths),
    ("fileMatch", Trigger::ByPaths),
    ("model_decision", Trigger::ByText),
    ("auto", Trigger::ByText),
    ("manual", Trigger::Manual),
];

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
        let mut earlier: Vec<(&str, &Entry)> = Vec::new();
        for entry in entries {
            let Some(&(name, key)) = KEYS.iter().find(|(name, _)| same_word(name, &entry.key))
            else {
                problems.extend(unknown_key(entry));
                continue;
            };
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
            }
            _ => settings.apply_trigger(dialect, folder),
        }
        settings
    }

    fn set(&mut self, key: Key, entry: &Entry, dialect: Dialect) -> Result<(), Problem> {
        match key {
            Key::Description => self.description = entry.text(),
            Key::Title => self.title = entry.text(),
            Key::Tools => self.scope.tools = globs(entry, ToolGlob::parse)?,
            Key::When => self.scope.when = conditions(entry)?,
            Key::Unless => self.scope.unless = conditions(entry)?,
            Key::Paths => {
                self.scope.paths.extend(globs(entry, |glob, line| {
                    PathGlob::parse(glob, line, dialect.any_depth)
                })?);
            }
            Key::Keywords => self.keywords.extend(entry.list()?.into_iter().map(|item| item.text)),
            Key::Always => {
                self.always = flag(entry)?;
                self.trigger.get_or_insert(Trigger::ByPaths);
            }
            Key::AlwaysApply if flag(entry)? => self.trigger = Some(Trigger::Always),
            Key::AlwaysApply => _ = self.trigger.get_or_insert(Trigger::ByPaths),
            Key::Trigger => self.trigger = Some(trigger(entry)?),
            Key::Priority => self.priority = priority(entry)?,
            Key::Action => self.action = self.action.max(action(entry)?),
            Key::Groups => self.groups = groups(entry)?,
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
                let glob = format!("{}/**", globset::escape(&folder));
                self.scope.paths.extend(PathGlob::parse(&glob, 1, false));
            }
            (None, _) => self.always = true,
        }
    }
}

/// `alwaysApply`, `always_apply` and `Always Apply` are one word.
fn same_word(a: &str, b: &str) -> bool {
    let letters = |c: char| (!"_- ".contains(c)).then(|| c.to_ascii_lowercase());
    a.chars().filter_map(letters).eq(b.chars().filter_map(letters))
}

/// Other tools have many keys that mean nothing to us, so only a likely misspelling is reported.
fn unknown_key(entry: &Entry) -> Option<Problem> {
    let meant = nearest(&entry.key, KEYS.iter().map(|(name, _)| *name))?;
    let severity = match meant {
        "action" if stops_calls(&entry.value) => Severity::Fatal,
        "name" | "title" => return None,
        _ => Severity::Warning,
    };
    let message = format!("unknown key `{}`", entry.key);
    Some(Problem::new(severity, entry.line, message, format!("did you mean `{meant}`?")))
}

fn unscoped(action: &Entry) -> Problem {
    let message = format!("`action: {}` needs a scope", action.text());
    let help = r#"add `tools`, `when` or `paths` (not a catch-all); `tools: ["*"]` is every call"#;
    Problem::error(action.line, message, help)
}

fn action(entry: &Entry) -> Result<Action, Problem> {
    let text = entry.text();
    Action::named(&text).ok_or_else(|| {
        let help = match nearest(&text, Action::ALL.map(Action::name)) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => "write `brief`, `hold`, `ask` or `deny`".to_owned(),
        };
        Problem::new(Severity::Fatal, entry.line, format!("unknown action `{text}`"), help)
    })
}

/// An empty list could mean everyone or no one.
fn groups(entry: &Entry) -> Result<Vec<String>, Problem> {
    let groups: Vec<String> = entry.list()?.into_iter().map(|item| item.text).collect();
    let help = "name those who may see the rule, or remove the key to show it to all";
    let empty = || Problem::error(entry.line, "`groups` is empty", help);
    Some(groups).filter(|groups| !groups.is_empty()).ok_or_else(empty)
}

fn flag(entry: &Entry) -> Result<bool, Problem> {
    match entry.text().to_lowercase().as_str() {
        "true" | "yes" | "on" | "y" | "1" => Ok(true),
        "false" | "no" | "off" | "n" | "0" | "" => Ok(false),
        other => {
            let message = format!("`{}` cannot be `{other}`", entry.key);
            Err(Problem::error(entry.line, message, "write `true` or `false`"))
        }
    }
}

/// A rule is worth more than its priority, so a bad one is only a warning.
fn priority(entry: &Entry) -> Result<u8, Problem> {
    let text = entry.text();
    text.trim_end_matches(".0").parse().ok().filter(|n| (1..=10).contains(n)).ok_or_else(|| {
        let message = format!("`priority` cannot be `{text}`, so it is 5");
        Problem::warning(entry.line, message, "write a whole number from 1 to 10; 10 comes first")
    })
}

fn trigger(entry: &Entry) -> Result<Trigger, Problem> {
    let text = entry.text();
    TRIGGERS.iter().find(|(name, _)| same_word(name, &text)).map(|&(_, t)| t).ok_or_else(|| {
        let names: Vec<&str> = TRIGGERS.iter().map(|(name, _)| *name).collect();
        let message = format!("`{}: {text}` is not understood, and has no effect", entry.key);
        Problem::warning(entry.line, message, format!("write one of {}", names.join(", ")))
    })
}

fn globs<T>(
    entry: &Entry,
    parse: impl Fn(&str, usize) -> Result<T, String>,
) -> Result<Vec<T>, Problem> {
    let parse = |item: super::yaml::Scalar| {
        parse(&item.text, item.line).map_err(|reason| {
            let help =
                "a glob may use `*`, `**`, `?`, `[ab]` and `{a,b}`; write `[[]` for a plain `[`";
            Problem::error(item.line, format!("bad glob `{:.200}`: {reason}", item.text), help)
        })
    };
    entry.list()?.into_iter().map(parse).collect()
}

fn conditions(entry: &Entry) -> Result<Vec<Condition>, Problem> {
    let mut conditions: Vec<Condition> = Vec::new();
    for scalar in entry.map()? {
        let bad = |reason: &str, help: &str| {
            Problem::error(scalar.line, format!("bad regex for `{}`: {reason}", scalar.path), help)
        };
        if scalar.text.is_empty() {
            return Err(bad("it is empty", "write `'.*'` to match any value"));
        }
        if scalar.text.contains('\x08') {
            return Err(bad(r"in double quotes, `\b` is a backspace", "use single quotes"));
        }
        let help =
            r"put `\` before a character that is meant literally; look-around is not supported";
        let pattern = Pattern::parse(&scalar.text).map_err(|reason| bad(&reason, help))?;
        match conditions.iter_mut().find(|condition| condition.argument == scalar.path) {
            Some(condition) => condition.any_of.push(pattern),
            None => conditions.push(Condition {
                argument: scalar.path,
                any_of: vec![pattern],
                line: scalar.line,
            }),
        }
    }
    Ok(conditions)
}
