//! Reading the keys of a scope: a rule's own, and those under `requires` and `since`.

use xxhash_rust::xxh3::xxh3_64;

use super::front_matter::Entry;
use super::keys::Key;
use super::tree::{Node, Value};
use super::values;
use crate::problem::Problem;
use crate::scope::{Glob, GlobStyle, PathGlob, Scope, Step, ToolGlob};

/// How a file's globs are read, and the folder in which they start.
pub(super) type Globs<'a> = (GlobStyle, &'a str);

/// A key that is not one of a scope changes nothing.
pub(super) fn set(
    scope: &mut Scope,
    key: Key,
    entry: &Entry,
    globs: Globs<'_>,
) -> Result<(), Problem> {
    let paths = || values::globs(entry, |glob| PathGlob::parse(glob, globs.0, globs.1));
    match key {
        Key::Tools => scope.tools = values::globs(entry, ToolGlob::parse)?,
        Key::When => scope.when = values::conditions(entry)?,
        Key::Unless => scope.unless = values::conditions(entry)?,
        Key::Paths => scope.paths.extend(paths()?),
        Key::Commands => scope.commands = values::commands(entry)?,
        Key::Reads => scope.reads = paths()?,
        Key::Writes => scope.writes = paths()?,
        Key::Deletes => scope.deletes = paths()?,
        Key::Adds => scope.adds = values::regexes(entry, "")?,
        Key::Branch => scope.branch = values::globs(entry, Glob::for_names)?,
        // A result has many lines, and `^` and `$` are meant for each.
        Key::Output => scope.output = values::regexes(entry, "(?mR)")?,
        Key::Requires => scope.order.get_or_insert_default().requires = steps(entry, globs)?,
        Key::Since => {
            let mut steps = steps(entry, globs)?;
            if let Some(second) = steps.get(1) {
                let help = "give several globs or patterns in one scope, or write a rule for each";
                return Err(Problem::error(second.line, "`since` is one scope, not a list", help));
            }
            scope.order.get_or_insert_default().since = steps.pop();
        }
        Key::At if entry.text().eq_ignore_ascii_case("finish") => {
            scope.finish_line = Some(entry.line)
        }
        Key::At => {
            let message = format!("`at` cannot be `{}`", entry.text());
            return Err(Problem::error(entry.line, message, "write `at: finish`, or remove it"));
        }
        _ => {}
    }
    Ok(())
}

/// A scope, or a list of them.
fn steps(entry: &Entry, globs: Globs<'_>) -> Result<Vec<Step>, Problem> {
    let example = format!("{}: {{ commands: ['cargo test'] }}", entry.key);
    let no_scope = |line| {
        Problem::error(
            line,
            format!("`{}` must be a scope", entry.key),
            format!("write it as `{example}`"),
        )
    };
    let step = |node: &Node| {
        let (Value::Map(members), mut scope) = (&node.value, Scope::default()) else {
            return Err(no_scope(node.line));
        };
        for (name, line, value) in members {
            let inner =
                Entry { key: name.clone(), line: *line, value: value.to_json().to_string() };
            set(&mut scope, key_of_a_step(&inner, &entry.key)?, &inner, globs)?;
        }
        let id = xxh3_64(node.to_json().to_string().as_bytes());
        (!scope.is_empty())
            .then_some(Step { scope, id, line: node.line })
            .ok_or_else(|| no_scope(node.line))
    };
    let steps: Vec<Step> =
        entry.tree(&example)?.items().iter().map(step).collect::<Result<_, _>>()?;
    if steps.is_empty() { Err(no_scope(entry.line)) } else { Ok(steps) }
}

fn key_of_a_step(entry: &Entry, under: &str) -> Result<Key, Problem> {
    let is_allowed = |(_, key): &(&str, Key)| key.is_about_a_call();
    Key::named(&entry.key).filter(is_allowed).map(|(_, key)| key).ok_or_else(|| {
        let help = match Key::meant_by(&entry.key, true).filter(is_allowed) {
            Some((meant, _)) => format!("did you mean `{meant}`?"),
            None => "use `commands`, `writes`, `tools` or another key that describes a call".into(),
        };
        Problem::error(entry.line, format!("unknown key `{}` in `{under}`", entry.key), help)
    })
}
