//! Globs that are checked when a rule loads and compiled when first needed. Compiling takes a few
//! hundred microseconds, and most never meet a call that could match them.

use std::sync::OnceLock;

use globset::{GlobBuilder, GlobSet};
use serde::{Deserialize, Serialize};

/// Up to this length, compiling cannot fail.
const SURELY_SMALL: usize = 256;
const LONGEST: usize = 16 << 10;
/// The most `{}` groups in a glob. They may be nested, and building one recurses.
const MOST_GROUPS: usize = 64;
const TOO_LARGE: &str = "it is too large to compile";

/// One item of a list of globs or patterns, with its place in the rule's file.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Item<T> {
    pub(crate) written: String,
    pub(crate) line: usize,
    /// It began with `!`, and so takes matches away.
    pub(crate) is_negated: bool,
    pub(crate) pattern: T,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Glob {
    text: String,
    is_for_paths: bool,
    /// A run of plain characters that every match contains.
    literal: Box<str>,
    /// How many of its bytes every match begins with, and how many it ends with.
    ends: (usize, usize),
    #[serde(skip)]
    compiled: OnceLock<GlobSet>,
}

/// The first item that passes the test, unless a negated one passes it too.
pub(super) fn first_match<T>(
    items: &[Item<T>],
    test: impl Fn(&Item<T>) -> bool,
) -> Option<&Item<T>> {
    let found = items.iter().find(|item| !item.is_negated && test(item))?;
    (!items.iter().any(|item| item.is_negated && test(item))).then_some(found)
}

/// Mends what globset would take otherwise than a person means it: the blank in `{ts, tsx}`, and a
/// class such as `[äö]`, since it compares bytes.
fn as_meant(glob: &str) -> String {
    let mut meant = String::new();
    for piece in glob.split_inclusive(['}', ']']) {
        let (before, inside) = piece.split_at(piece.rfind(['{', '[']).unwrap_or(piece.len()));
        meant += before;
        match inside.strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
            Some(class) if !class.is_ascii() && class.chars().all(char::is_alphanumeric) => {
                meant +=
                    &format!("{{{}}}", Vec::from_iter(class.chars().map(String::from)).join(","));
            }
            None if inside.ends_with('}') => meant += &inside.replace(", ", ","),
            _ => meant += inside,
        }
    }
    meant
}

impl Glob {
    pub(crate) fn for_names(text: &str) -> Result<Self, String> {
        Self::parse(text, false)
    }

    /// `*` stays inside one folder, and `**` crosses folders.
    pub(crate) fn for_paths(text: &str) -> Result<Self, String> {
        Self::parse(&as_meant(text), true)
    }

    fn parse(text: &str, is_for_paths: bool) -> Result<Self, String> {
        if text.len() > LONGEST || text.matches('{').count() > MOST_GROUPS {
            return Err(TOO_LARGE.to_owned());
        }
        let literal = longest_literal(text).into();
        let first =
            text.split(['*', '?', '[', '{']).next().unwrap_or_default().trim_end_matches('/');
        let last =
            text.rsplit(['*', '?', ']', '}']).next().unwrap_or_default().trim_start_matches('/');
        let ends = (first.len(), last.len());
        let glob =
            Self { text: text.to_owned(), is_for_paths, literal, ends, compiled: OnceLock::new() };
        let built = glob.build().map_err(|error| error.kind().to_string())?;
        // One that fails later would match nothing, and nobody would be told.
        if text.len() > SURELY_SMALL {
            let compiled = GlobSet::new([built]).map_err(|_| TOO_LARGE)?;
            glob.compiled.get_or_init(|| compiled);
        }
        Ok(glob)
    }

    fn build(&self) -> Result<globset::Glob, globset::Error> {
        let mut builder = GlobBuilder::new(&self.text);
        builder
            .literal_separator(self.is_for_paths)
            .backslash_escape(false)
            .empty_alternates(true)
            .build()
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.text
    }

    /// What every match begins with.
    pub(super) fn beginning(&self) -> &str {
        &self.text[..self.ends.0]
    }

    pub(crate) fn matches(&self, text: &str) -> bool {
        let (glob, (first, last)) = (self.text.as_bytes(), self.ends);
        match self.as_str() {
            _ if !text.as_bytes().starts_with(&glob[..first]) => false,
            _ if !text.as_bytes().ends_with(&glob[glob.len() - last..]) => false,
            "*" => !(self.is_for_paths && text.contains('/')),
            plain if plain.len() == self.literal.len() => text == plain,
            _ => text.contains(&*self.literal) && self.compiled().is_match(text),
        }
    }

    fn compiled(&self) -> &GlobSet {
        let compile = || self.build().and_then(|glob| GlobSet::new([glob]));
        self.compiled.get_or_init(|| compile().unwrap_or_default())
    }
}

/// The longest plain run before the first group or class, or after the last.
fn longest_literal(glob: &str) -> &str {
    let before = glob.split(['{', '[']).next().unwrap_or_default();
    let after = glob.rsplit(['}', ']']).next().unwrap_or_default();
    let runs = before.split(['*', '?']).chain(after.split(['*', '?']));
    // `**/a` matches `a`, so a slash at either end of a run need not be there.
    runs.map(|run| run.trim_matches('/')).max_by_key(|run| run.len()).unwrap_or_default()
}
