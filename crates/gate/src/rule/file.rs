//! A file that may be a rule, with the settings that the config gives it.

use serde::{Deserialize, Serialize};

use super::dialect::Dialect;
use super::front_matter::{self, Entry};
use super::keys::Key;
use super::sections;
use super::settings::Settings;
use crate::problem::{Problem, Severity};

#[derive(Debug, Clone, Copy, Default)]
pub struct RuleFile<'a> {
    pub name: &'a str,
    /// The path as people are shown it.
    pub source: &'a str,
    /// The whole path, with forward slashes. It tells which tool's format the file is in.
    pub location: &'a str,
    /// The file's folder inside the project; empty at the root.
    pub folder: &'a str,
    pub bytes: &'a [u8],
    pub overrides: Option<&'a Overrides>,
    /// Whether it is a rule only if it has one of our keys, as a folder's `README.md` is.
    pub needs_a_key: bool,
}

/// What the config says of one file.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Overrides {
    /// Keys of the front matter, each with its value as JSON. Later ones replace earlier ones.
    pub keys: Vec<(String, String)>,
    /// The anchor of the one section that is the rule.
    pub section: Option<String>,
    /// The anchors of sections that are rules of their own, or are left out.
    pub without: Vec<String>,
}

/// A file taken apart, after the config has had its say.
pub(super) struct Parts {
    pub(super) entries: Vec<Entry>,
    pub(super) dialect: Dialect,
    pub(super) body: String,
    pub(super) body_line: usize,
    /// Whether the tool that the file was written for always loads it. That tool knows none of our keys.
    pub(super) is_always_in_its_tool: bool,
}

impl<'a> RuleFile<'a> {
    /// A file that has no name as a rule.
    pub fn at(location: &'a str, bytes: &'a [u8]) -> Self {
        Self { location, bytes, ..Self::default() }
    }

    pub(super) fn take_apart(self, text: &str, problems: &mut Vec<Problem>) -> Parts {
        let document = front_matter::split(text, problems);
        let body = document.body.trim_start_matches('\n');
        let body_line = text[..text.len() - body.len()].lines().count() + 1;
        let (entries, dialect) = (document.entries, Dialect::of(self.location));
        let is_theirs = |entry: &&Entry| {
            let key = Key::named(&entry.key).map(|(_, key)| key);
            matches!(key, Some(Key::Paths | Key::AlwaysApply | Key::Trigger))
        };
        let theirs = Vec::from_iter(entries.iter().filter(is_theirs).cloned());
        let is_always_in_its_tool =
            !dialect.is_ours() && Settings::read(&theirs, dialect, "", &mut Vec::new()).always;
        let mut parts =
            Parts { entries, dialect, body: body.to_owned(), body_line, is_always_in_its_tool };
        if let Some(overrides) = self.overrides {
            overrides.apply(&mut parts, problems);
        }
        parts.body.truncate(parts.body.trim_end().len());
        parts
    }
}

impl Overrides {
    /// What is wrong with one key in the config, on the line that it has there.
    pub fn check(key: &str, value: String, line: usize) -> Option<Problem> {
        if Key::named(key).is_none() {
            let help = Key::meant_by(key, true).map_or_else(
                || {
                    "the keys here are `files`, `enabled`, and those of a rule's front matter"
                        .to_owned()
                },
                |(meant, _)| format!("did you mean `{meant}`?"),
            );
            return Some(Problem::error(line, format!("unknown key `{key}`"), help));
        }
        let problem = Settings::problem_with(&Entry { key: key.to_owned(), line, value })?;
        Some(Problem { severity: Severity::Error, ..problem })
    }

    fn apply(&self, parts: &mut Parts, problems: &mut Vec<Problem>) {
        if let Some(anchor) = &self.section {
            parts.entries.clear();
            match sections::under_anchor(&parts.body, anchor) {
                Ok(range) => parts.body = parts.body[range].to_owned(),
                Err(help) => {
                    let message =
                        format!("the config names the section `#{anchor}`, and there is none");
                    problems.push(Problem::error(1, message, help));
                }
            }
        }
        for anchor in &self.without {
            if let Ok(range) = sections::under_anchor(&parts.body, anchor) {
                parts.body.replace_range(range, "");
            }
        }
        let key_of = |name: &str| Key::named(name).map(|(_, key)| key);
        // A scope in the config says when the rule applies, whatever the file says or is.
        let is_scoped = self.keys.iter().any(|(name, _)| key_of(name).is_some_and(Key::says_when));
        if is_scoped || self.section.is_some() {
            parts.entries.retain(|entry| {
                key_of(&entry.key)
                    .is_some_and(|key| Settings::outlasts_a_new_scope(key, entry, parts.dialect))
            });
            parts.dialect = parts.dialect.as_ours();
        }
        for (name, value) in &self.keys {
            parts.entries.retain(|entry| key_of(&entry.key) != key_of(name));
            parts.entries.push(Entry { key: name.clone(), line: 1, value: value.clone() });
        }
    }
}
