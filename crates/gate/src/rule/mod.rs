//! One rule, and how a file becomes one: decode, read the front matter, cut into sections.

mod action;
mod broken;
mod dialect;
mod encoding;
mod front_matter;
mod keys;
mod sections;
mod settings;
mod values;
mod yaml;

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

pub use action::Action;
pub use broken::BrokenStop;
pub(crate) use broken::is_repair;
pub use encoding::{Decoded, decode};
pub use front_matter::is_unfinished;
pub(crate) use sections::Section;

use crate::problem::{Problem, Severity};
use crate::scope::Scope;
use crate::template::Template;
use dialect::Dialect;
use settings::Settings;

const LONGEST_SUMMARY: usize = 160;

/// A file that may be a rule, and where it was found.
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
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Rule {
    pub name: String,
    pub source: String,
    /// From the front matter; empty if it gives none.
    pub description: String,
    pub always: bool,
    /// It is sent only when it is asked for by name.
    pub manual: bool,
    pub priority: u8,
    pub keywords: Vec<String>,
    pub scope: Scope,
    pub action: Action,
    /// Of signed-in callers, only those in one of these see it. Empty for everyone.
    pub groups: Vec<String>,
    /// The text after the front matter, with `\n` for every line ending.
    #[serde(borrow)]
    pub body: Cow<'static, str>,
    /// A `title` or `name` from the front matter, for the ranker.
    pub(crate) title: String,
    /// They cover the whole body, in order.
    pub(crate) sections: Vec<Section>,
    /// Stays the same while the rule keeps its name.
    pub(crate) id: u64,
    /// Changes whenever the body does.
    pub(crate) version: u64,
    /// Changes whenever the body or the front matter does.
    pub edition: u64,
    pub(crate) lines: Lines,
    /// Why it still stops calls, if its file or its line in the config is gone.
    pub kept_because: Option<String>,
}

/// Places in the rule's file, for lints to point at.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Lines {
    pub(crate) body: usize,
    /// What makes the rule `always`, if it is that.
    pub(crate) always: usize,
}

impl<'a> RuleFile<'a> {
    /// A file that has no name as a rule.
    pub fn at(location: &'a str, bytes: &'a [u8]) -> Self {
        Self { location, bytes, ..Self::default() }
    }
}

impl Rule {
    /// The rule, unless the file has an error, and all that is wrong with the file.
    pub fn parse(file: RuleFile<'_>) -> (Option<Self>, Vec<Problem>) {
        let mut problems = Vec::new();
        let Decoded { text, warning } = decode(file.bytes).unwrap_or_else(|| {
            problems.push(Problem::error(1, "this is not a text file", "save it as UTF-8"));
            Decoded::default()
        });
        let document = front_matter::split(&text, &mut problems);
        let dialect = Dialect::of(file.location);
        let settings = Settings::read(&document.entries, dialect, file.folder, &mut problems);
        let rule = Self::new(file, settings, &text, document.body);

        if let Some(warning) = warning {
            // A lost character in the scope of a stop could let a call through.
            let severity =
                if rule.action == Action::Brief { Severity::Warning } else { Severity::Error };
            problems.push(Problem { severity, ..warning });
        }

        let has_errors = problems.iter().any(|problem| problem.severity >= Severity::Error);
        let is_empty = rule.body.is_empty() && Template::named(file.name).is_none();
        if is_empty && !has_errors {
            problems.push(Problem::warning(
                1,
                "this rule is empty",
                "write it, or delete the file",
            ));
        }
        // Leaving out such a rule would let the calls run that it is there to stop.
        if rule.action != Action::Brief {
            let is_grave = |problem: &&mut Problem| is_empty || problem.severity == Severity::Error;
            problems
                .iter_mut()
                .filter(is_grave)
                .for_each(|problem| problem.severity = Severity::Fatal);
        }
        let problems = problems.into_iter().map(|problem| problem.in_file(file.source, &text));
        ((!has_errors && !is_empty).then_some(rule), problems.collect())
    }

    /// Whether a file holds, asks or denies, or would if it had no mistake.
    pub fn is_meant_to_stop(file: RuleFile<'_>) -> bool {
        let (rule, problems) = Self::parse(file);
        rule.is_some_and(|rule| rule.action != Action::Brief)
            || problems.iter().any(|problem| problem.severity == Severity::Fatal)
    }

    /// `body` is the end of `text`.
    fn new(file: RuleFile<'_>, settings: Settings, text: &str, body: &str) -> Self {
        let body = body.trim_start_matches('\n');
        let body_line = text[..text.len() - body.len()].lines().count() + 1;
        let body = body.trim_end();
        let body = if body.is_empty() { settings.description.clone() } else { body.to_owned() };
        Self {
            name: file.name.to_owned(),
            source: file.source.to_owned(),
            description: settings.description,
            title: settings.title,
            always: settings.always,
            manual: settings.manual,
            priority: settings.priority,
            keywords: settings.keywords,
            scope: settings.scope,
            action: settings.action,
            groups: settings.groups,
            edition: xxh3_64(text.trim().as_bytes()),
            sections: sections::cut(&body),
            id: xxh3_64(file.name.as_bytes()),
            version: xxh3_64(body.as_bytes()),
            lines: Lines { body: body_line, always: settings.trigger_line.unwrap_or(1) },
            body: body.into(),
            kept_because: None,
        }
    }

    /// One short line on what the rule is about: its description, or else its title. It may be empty.
    pub fn summary(&self) -> String {
        let text = [&self.description, &self.title].into_iter().find(|text| !text.is_empty());
        let text = text.map_or(self.first_heading(), String::as_str);
        if text.len() <= LONGEST_SUMMARY {
            return text.to_owned();
        }
        let cut = &text[..text.floor_char_boundary(LONGEST_SUMMARY)];
        format!("{}…", cut.rsplit_once(' ').map_or(cut, |(whole_words, _)| whole_words))
    }

    /// The heading that the body begins with, if it does.
    pub(crate) fn first_heading(&self) -> &str {
        let line = self.body.lines().next().filter(|line| line.starts_with('#'));
        line.unwrap_or_default().trim_start_matches(['#', ' '])
    }

    /// The first sentence after the heading that the body begins with, if it does.
    pub(crate) fn first_sentence(&self) -> &str {
        let after_heading = self.body.split_once('\n').filter(|_| self.body.starts_with('#'));
        let text = after_heading.map_or(&*self.body, |(_, rest)| rest.trim_start());
        let start = &text[..text.floor_char_boundary(LONGEST_SUMMARY)];
        let ends = [". ", ".\n", "\n\n", "。"].into_iter().filter_map(|mark| start.find(mark));
        if start.starts_with('#') { "" } else { &start[..ends.min().unwrap_or(start.len())] }
    }

    pub(crate) fn text_of(&self, section: &Section) -> &str {
        &self.body[section.range.clone()]
    }
}
