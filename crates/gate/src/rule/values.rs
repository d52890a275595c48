//! Reading the value of each kind of key.

use briefgate_shell::CommandPattern;

use super::action::Action;
use super::front_matter::Entry;
use super::keys::same_word;
use super::yaml::Scalar;
use crate::problem::{Problem, Severity, nearest};
use crate::scope::{Condition, Item, Pattern};

/// Other tools' ways to say when a rule applies.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Trigger {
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

pub(super) fn action(entry: &Entry) -> Result<Action, Problem> {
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
pub(super) fn groups(entry: &Entry) -> Result<Vec<String>, Problem> {
    let groups: Vec<String> = entry.list()?.into_iter().map(|item| item.text).collect();
    let help = "name those who may see the rule, or remove the key to show it to all";
    let empty = || Problem::error(entry.line, "`groups` is empty", help);
    Some(groups).filter(|groups| !groups.is_empty()).ok_or_else(empty)
}

pub(super) fn flag(entry: &Entry) -> Result<bool, Problem> {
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
pub(super) fn priority(entry: &Entry) -> Result<u8, Problem> {
    let text = entry.text();
    text.trim_end_matches(".0").parse().ok().filter(|n| (1..=10).contains(n)).ok_or_else(|| {
        let message = format!("`priority` cannot be `{text}`, so it is 5");
        Problem::warning(entry.line, message, "write a whole number from 1 to 10; 10 comes first")
    })
}

pub(super) fn trigger(entry: &Entry) -> Result<Trigger, Problem> {
    let text = entry.text();
    TRIGGERS.iter().find(|(name, _)| same_word(name, &text)).map(|&(_, t)| t).ok_or_else(|| {
        let names: Vec<&str> = TRIGGERS.iter().map(|(name, _)| *name).collect();
        let message = format!("`{}: {text}` is not understood, and has no effect", entry.key);
        Problem::warning(entry.line, message, format!("write one of {}", names.join(", ")))
    })
}

pub(super) fn globs<T>(
    entry: &Entry,
    parse: impl Fn(&str) -> Result<T, String>,
) -> Result<Vec<Item<T>>, Problem> {
    let help = "a glob may use `*`, `**`, `?`, `[ab]` and `{a,b}`; write `[[]` for a plain `[`";
    let glob = |scalar: Scalar| {
        let is_negated = scalar.text.starts_with('!');
        let glob = item(scalar, ("glob", help), |text| parse(&text[usize::from(is_negated)..]))?;
        Ok(Item { is_negated, ..glob })
    };
    entry.list()?.into_iter().map(glob).collect()
}

pub(super) fn commands(entry: &Entry) -> Result<Vec<Item<CommandPattern>>, Problem> {
    let help = "a pattern is a program and words, as in `git push --force|-f !--dry-run`";
    // Commas part the items only where they are not in a list already.
    let is_list = entry.value.starts_with(['[', '\n']);
    let items = entry.exact_list().ok().filter(|_| is_list).map_or_else(|| entry.list(), Ok)?;
    items.into_iter().map(|it| item(it, ("pattern", help), CommandPattern::parse)).collect()
}

/// `flags` go before each.
pub(super) fn regexes(entry: &Entry, flags: &str) -> Result<Vec<Item<Pattern>>, Problem> {
    let item = |scalar: Scalar| {
        let pattern = regex(&scalar, &entry.key, flags)?;
        Ok(Item { written: scalar.text, line: scalar.line, is_negated: false, pattern })
    };
    entry.exact_list()?.into_iter().map(item).collect()
}

pub(super) fn conditions(entry: &Entry) -> Result<Vec<Condition>, Problem> {
    let mut conditions: Vec<Condition> = Vec::new();
    for scalar in entry.map()? {
        let pattern = regex(&scalar, &scalar.path, "")?;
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

fn regex(scalar: &Scalar, key: &str, flags: &str) -> Result<Pattern, Problem> {
    let bad = |reason: &str, help: &str| {
        Problem::error(scalar.line, format!("bad regex for `{key}`: {reason}"), help)
    };
    if scalar.text.is_empty() {
        return Err(bad("it is empty", "write `'.*'` to match any value"));
    }
    if scalar.text.contains('\x08') {
        return Err(bad(r"in double quotes, `\b` is a backspace", "use single quotes"));
    }
    let help = r"put `\` before a character that is meant literally; look-around is not supported";
    Pattern::parse(&[flags, &scalar.text].concat()).map_err(|reason| bad(&reason, help))
}

fn item<T>(
    Scalar { text, line, .. }: Scalar,
    (what, help): (&str, &str),
    parse: impl FnOnce(&str) -> Result<T, String>,
) -> Result<Item<T>, Problem> {
    let bad = |reason| Problem::error(line, format!("bad {what} `{text:.200}`: {reason}"), help);
    Ok(Item { pattern: parse(&text).map_err(bad)?, written: text, line, is_negated: false })
}
