//! Typed reading of a TOML table, where every error has its line and says what to write.
//!
//! Derived deserializers would do the typing, but they stop at names, suggest no spelling, and
//! repeat the offending value, which may be a secret.

use std::ops::RangeInclusive;
use std::time::Duration;

use briefgate_gate::{Problem, nearest};
use globset::{Glob, GlobSet};

use super::tree::{Node, Value};

/// A value with the line that it was on.
#[derive(Debug, Clone)]
pub(super) struct Located<T> {
    pub(super) value: T,
    pub(super) line: usize,
}

/// A table with fixed keys, which are those that its reader asks for. So a reader asks for all of
/// them, and goes on after a mistake. The default is an empty table.
#[derive(Default)]
pub(super) struct Table<'a> {
    pub(super) line: usize,
    members: &'a [Node],
    known: Vec<&'static str>,
    first_mistake: Option<Problem>,
}

impl<'a> Table<'a> {
    /// An unknown key is reported before any other mistake, of which it is often the cause.
    pub(super) fn read<T>(node: &'a Node, read: impl FnOnce(&mut Self) -> T) -> Result<T, Problem> {
        let mut table = Self { line: node.line, members: members(node)?, ..Self::default() };
        let value = read(&mut table);
        let Self { members, known, first_mistake, .. } = table;
        let Some(unknown) = members.iter().find(|member| !known.contains(&&*member.key)) else {
            return first_mistake.map_or(Ok(value), Err);
        };
        let key = unknown.key.to_lowercase();
        let within = || known.iter().copied().find(|known| key.contains(known));
        let help = match nearest(&key, known.iter().copied()).or_else(within) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => format!("the keys here are {}", known.join(", ")),
        };
        Err(Problem::error(unknown.line, format!("unknown key `{}`", unknown.key), help))
    }

    /// The value under `key` as `read` understands it, if there is one and it is right.
    pub(super) fn get<T>(
        &mut self,
        key: &'static str,
        read: impl FnOnce(&'a Node) -> Result<T, Problem>,
    ) -> Option<T> {
        self.known.push(key);
        let member = self.members.iter().find(|member| member.key == key)?;
        read(member).map_err(|mistake| self.refuse(mistake)).ok()
    }

    /// The table under `key`, or else an empty one.
    pub(super) fn table<T>(&mut self, key: &'static str, read: impl Fn(&mut Self) -> T) -> T {
        self.get(key, |node| Self::read(node, &read)).unwrap_or_else(|| read(&mut Self::default()))
    }

    pub(super) fn refuse(&mut self, mistake: Problem) {
        self.first_mistake.get_or_insert(mistake);
    }
}

/// Reads each value of a table whose keys are the user's to choose.
pub(super) fn each<T>(
    read: impl Fn(&Node) -> Result<T, Problem>,
) -> impl Fn(&Node) -> Result<Vec<T>, Problem> {
    move |node| members(node)?.iter().map(&read).collect()
}

fn members(node: &Node) -> Result<&[Node], Problem> {
    match &node.value {
        Value::Table(members) => Ok(members),
        _ => Err(must_be(node, "a table", "{ NAME = … }")),
    }
}

pub(super) fn string(node: &Node) -> Result<Located<String>, Problem> {
    node.text().map_or_else(|| Err(must_be(node, "a string", "\"…\"")), |_| scalar(node))
}

/// A string, or a number or boolean as it is written: `PORT = 8080` means the text.
pub(super) fn scalar(node: &Node) -> Result<Located<String>, Problem> {
    let text = node.scalar().ok_or_else(|| must_be(node, "a string", "\"…\""))?;
    Ok(Located { value: text.to_owned(), line: node.line })
}

/// A variable or a header.
pub(super) fn name_and_value(node: &Node) -> Result<(String, Located<String>), Problem> {
    Ok((node.key.clone(), scalar(node)?))
}

pub(super) fn strings(node: &Node) -> Result<Vec<Located<String>>, Problem> {
    let wrong = || must_be(node, "a list of strings", "[\"…\", \"…\"]");
    let Value::List(elements) = &node.value else { return Err(wrong()) };
    elements.iter().map(|element| scalar(element).map_err(|_| wrong())).collect()
}

/// The same without their lines.
pub(super) fn names(node: &Node) -> Result<Vec<String>, Problem> {
    Ok(strings(node)?.into_iter().map(|name| name.value).collect())
}

pub(super) fn flag(node: &Node) -> Result<bool, Problem> {
    match node.value {
        Value::Flag(flag) => Ok(flag),
        _ => Err(must_be(node, "true or false, without quotes", "true")),
    }
}

pub(super) fn number(node: &Node, range: RangeInclusive<usize>) -> Result<usize, Problem> {
    let written = if let Value::Number(text) = &node.value { text.parse().ok() } else { None };
    let number = written.and_then(|value: toml::Value| value.as_integer()?.try_into().ok());
    number.filter(|number| range.contains(number)).ok_or_else(|| {
        let what = match (range.start(), *range.end()) {
            (least, usize::MAX) => format!("a whole number, at least {least}"),
            (least, most) => format!("a whole number from {least} to {most}"),
        };
        must_be(node, &what, &range.start().to_string())
    })
}

pub(super) fn duration(node: &Node) -> Result<Duration, Problem> {
    let duration = node.scalar().and_then(parse_duration);
    duration.ok_or_else(|| must_be(node, "a length of time", "\"30s\""))
}

/// `90s`, `30m`, or a number of seconds.
pub(crate) fn parse_duration(text: &str) -> Option<Duration> {
    const A_CENTURY: Duration = Duration::from_secs(100 * 365 * 24 * 3600);
    let duration = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        // It panics on a sum that overflows.
        Err(_) => std::panic::catch_unwind(|| humantime::parse_duration(text)).ok()?.ok(),
    };
    duration.filter(|duration| !duration.is_zero()).map(|duration| duration.min(A_CENTURY))
}

pub(super) fn glob_set(
    key: &str,
    texts: impl Iterator<Item = Located<String>>,
) -> Result<GlobSet, Problem> {
    let bad = |line, error: globset::Error| {
        let message = format!("bad glob in `{key}`: {}", error.kind());
        Problem::error(line, message, "a glob may use `*`, `?`, `[ab]` and `{a,b}`")
    };
    let (mut globs, mut last_line) = (Vec::new(), 1);
    for text in texts {
        globs.push(Glob::new(&text.value).map_err(|error| bad(text.line, error))?);
        last_line = text.line;
    }
    GlobSet::new(globs).map_err(|error| bad(last_line, error))
}

fn must_be(Node { key, line, .. }: &Node, what: &str, example: &str) -> Problem {
    Problem::error(
        *line,
        format!("`{key}` must be {what}"),
        format!("for example, `{key} = {example}`"),
    )
}
