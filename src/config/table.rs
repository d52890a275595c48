//! Typed reading of a TOML table, where every error has its line and says what to write.
//!
//! Derived deserializers would do the typing, but they stop at names, suggest no spelling, and
//! repeat the offending value, which may be a secret.

use std::ops::RangeInclusive;
use std::time::Duration;

use briefgate_gate::{Problem, nearest};
use globset::{Glob, GlobSet};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

/// A value with the line that it was on.
#[derive(Debug, Clone)]
pub(super) struct Located<T> {
    pub(super) value: T,
    pub(super) line: usize,
}

/// A value, and the key that it is under.
#[derive(Clone, Copy)]
pub(super) struct Item<'a> {
    lines: &'a Lines,
    pub(super) key: &'a str,
    offset: usize,
    value: &'a DeValue<'a>,
}

/// The offset of each line's start.
pub(super) struct Lines(Vec<usize>);

/// A table whose keys are all known.
pub(super) struct Table<'a>(Vec<Item<'a>>);

pub(super) fn parse(text: &str) -> Result<DeValue<'_>, Problem> {
    DeTable::parse(text).map(|table| DeValue::Table(table.into_inner())).map_err(|error| {
        let line = Lines::of(text).at(error.span().map_or(0, |span| span.start));
        let source = text.lines().nth(line - 1).unwrap_or_default();
        let help = if let Some(help) = pasting_mistake(source) {
            help
        } else if source.contains('\\') {
            "put text that has backslashes in single quotes"
        } else if text.trim_start().starts_with('{') {
            "this looks like JSON; briefgate.toml has a `[servers.NAME]` table for each server"
        } else {
            "each line is a `[table]` or `key = value`, with text in quotes"
        };
        Problem::error(line, format!("invalid TOML: {}", error.message().trim_end()), help)
    })
}

/// What to do about a line that was copied from a web page or a chat.
pub(super) fn pasting_mistake(line: &str) -> Option<&'static str> {
    match line {
        _ if line.contains(['“', '”', '‘', '’']) => Some("write straight quotes"),
        _ if line.contains('\u{a0}') => Some("replace the no-break space with a plain one"),
        _ if line.trim_start().starts_with("```") => {
            Some("remove the Markdown fence around the text")
        }
        _ => None,
    }
}

/// `90s`, `30m`, or a number of seconds.
pub(crate) fn parse_duration(text: &str) -> Option<Duration> {
    const A_CENTURY: Duration = Duration::from_secs(100 * 365 * 24 * 3600);
    let duration = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(text).ok(),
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

impl Lines {
    pub(super) fn of(text: &str) -> Self {
        let ends = text.trim_end().match_indices('\n').map(|(at, _)| at + 1);
        Self([0].into_iter().chain(ends).collect())
    }

    /// The number of the line that has this offset.
    pub(super) fn at(&self, offset: usize) -> usize {
        self.0.partition_point(|&start| start <= offset)
    }
}

impl<'a> Table<'a> {
    /// The value under `key` as `read` understands it, if there is one.
    pub(super) fn get<T>(
        &self,
        key: &str,
        read: impl FnOnce(Item<'a>) -> Result<T, Problem>,
    ) -> Result<Option<T>, Problem> {
        self.0.iter().find(|item| item.key == key).copied().map(read).transpose()
    }
}

impl<'a> Item<'a> {
    pub(super) fn root(lines: &'a Lines, value: &'a DeValue<'a>) -> Self {
        Self { lines, key: "", offset: 0, value }
    }

    pub(super) fn line(self) -> usize {
        self.lines.at(self.offset)
    }

    /// The items of a table whose keys are the user's to choose.
    pub(super) fn entries(self) -> Result<Vec<Self>, Problem> {
        let table = self.value.as_table().ok_or_else(|| self.must_be("a table", "{ NAME = … }"))?;
        let entry =
            |(key, value): (&'a Spanned<std::borrow::Cow<'a, str>>, &'a Spanned<DeValue<'a>>)| {
                Self {
                    key: key.get_ref(),
                    offset: key.span().start,
                    value: value.get_ref(),
                    ..self
                }
            };
        Ok(table.iter().map(entry).collect())
    }

    pub(super) fn table(self, known: &[&str]) -> Result<Table<'a>, Problem> {
        let items = self.entries()?;
        let Some(unknown) = items.iter().find(|item| !known.contains(&item.key)) else {
            return Ok(Table(items));
        };
        let key = unknown.key.to_lowercase();
        let within = || known.iter().copied().find(|known| key.contains(known));
        let help = match nearest(&key, known.iter().copied()).or_else(within) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => format!("the keys here are {}", known.join(", ")),
        };
        Err(Problem::error(unknown.line(), format!("unknown key `{}`", unknown.key), help))
    }

    pub(super) fn string(self) -> Result<Located<String>, Problem> {
        let text = self.value.as_str().ok_or_else(|| self.must_be("a string", "\"…\""))?;
        Ok(Located { value: text.to_owned(), line: self.line() })
    }

    /// A string, or a number or boolean as it is written: `PORT = 8080` means the text.
    pub(super) fn scalar(self) -> Result<Located<String>, Problem> {
        let value = match self.value {
            DeValue::Integer(number) => number.to_string(),
            DeValue::Float(number) => number.to_string(),
            DeValue::Boolean(flag) => flag.to_string(),
            _ => return self.string(),
        };
        Ok(Located { value, line: self.line() })
    }

    pub(super) fn strings(self) -> Result<Vec<Located<String>>, Problem> {
        let wrong = || self.must_be("a list of strings", "[\"…\", \"…\"]");
        let element = |value: &'a Spanned<DeValue<'a>>| {
            Self { offset: value.span().start, value: value.get_ref(), ..self }
                .scalar()
                .map_err(|_| wrong())
        };
        self.value.as_array().ok_or_else(wrong)?.iter().map(element).collect()
    }

    pub(super) fn flag(self) -> Result<bool, Problem> {
        self.value.as_bool().ok_or_else(|| self.must_be("true or false, without quotes", "true"))
    }

    pub(super) fn number(self, range: RangeInclusive<usize>) -> Result<usize, Problem> {
        let number = self.value.as_integer().map(|n| usize::from_str_radix(n.as_str(), n.radix()));
        number.and_then(Result::ok).filter(|number| range.contains(number)).ok_or_else(|| {
            let what = match (range.start(), *range.end()) {
                (least, usize::MAX) => format!("a whole number, at least {least}"),
                (least, most) => format!("a whole number from {least} to {most}"),
            };
            self.must_be(&what, &range.start().to_string())
        })
    }

    pub(super) fn duration(self) -> Result<Duration, Problem> {
        let duration = self.scalar().ok().and_then(|text| parse_duration(&text.value));
        duration.ok_or_else(|| self.must_be("a length of time", "\"30s\""))
    }

    fn must_be(self, what: &str, example: &str) -> Problem {
        let message = format!("`{}` must be {what}", self.key);
        Problem::error(self.line(), message, format!("for example, `{} = {example}`", self.key))
    }
}
