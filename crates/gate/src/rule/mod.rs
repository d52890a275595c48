//! One rule, and how a file becomes one: decode, read the front matter, cut into sections.

mod action;
mod broken;
mod dialect;
mod encoding;
mod file;
mod front_matter;
mod imports;
mod keys;
mod scope_keys;
mod sections;
mod settings;
mod summary;
mod tests_key;
mod tree;
mod values;
mod yaml;

use std::borrow::Cow;
use std::hash::Hash;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

pub use action::Action;
pub use broken::BrokenStop;
pub(crate) use broken::is_repair;
pub use dialect::is_instruction_file;
pub use encoding::{Decoded, decode};
pub use file::{Overrides, RuleFile};
pub use front_matter::is_unfinished;
pub use imports::imports;
pub(crate) use sections::{Section, anchor};
pub use tests_key::{RuleTest, TestCall};

use crate::problem::{Problem, Severity};
use crate::scope::Scope;
use crate::template::Template;
use file::Parts;
use keys::Key;
use settings::Settings;

const LONGEST_OPENING: usize = 160;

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
    /// Whether those are a skill's `triggers`, which the data in a call does not set off.
    pub(crate) has_triggers: bool,
    pub is_skill: bool,
    /// Whether the tool that its file was written for always loads it.
    pub is_always_in_its_tool: bool,
    /// Whether the config sets some of its keys.
    pub(crate) is_overridden: bool,
    pub scope: Scope,
    pub action: Action,
    /// The journal records what it would have done, and no agent is told of it.
    pub is_observed: bool,
    /// Only `check` runs them, so they are not in the hook's cache.
    #[serde(skip)]
    pub tests: Option<Result<Vec<RuleTest>, Problem>>,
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

impl Rule {
    /// The rule, unless the file has an error, and all that is wrong with the file. A file that is no
    /// rule gives neither.
    pub fn parse(file: RuleFile<'_>) -> (Option<Self>, Vec<Problem>) {
        let mut problems = Vec::new();
        let Decoded { text, warning } = decode(file.bytes).unwrap_or_else(|| {
            problems.push(Problem::error(1, "this is not a text file", "save it as UTF-8"));
            Decoded::default()
        });
        let parts = file.take_apart(&text, &mut problems);
        let has_a_key = parts
            .entries
            .iter()
            .any(|it| Key::meant_by(&it.key, false).is_some_and(|it| it.1 != Key::Title));
        let is_used_up =
            parts.body.is_empty() && file.overrides.is_some_and(|it| !it.without.is_empty());
        let is_no_rule = !has_a_key && (file.needs_a_key || imports::only_imports(&parts.body));
        if (is_no_rule || is_used_up) && problems.iter().all(|it| it.severity < Severity::Fatal) {
            return (None, Vec::new());
        }
        let settings = Settings::read(&parts.entries, parts.dialect, file.folder, &mut problems);
        let rule = Self::new(file, settings, &text, parts);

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
        if rule.is_observed {
            problems.iter_mut().for_each(|it| it.severity = it.severity.min(Severity::Error));
        } else if rule.stops() && rule.scope.is_judged_before_a_call() {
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
        rule.is_some_and(|rule| rule.stops())
            || problems.iter().any(|problem| problem.severity == Severity::Fatal)
    }

    fn new(file: RuleFile<'_>, settings: Settings, text: &str, parts: Parts) -> Self {
        let Parts { body, body_line, is_always_in_its_tool, .. } = parts;
        let body = if body.is_empty() { settings.description.clone() } else { body };
        let mut edition = Xxh3::new();
        edition.update(text.trim().as_bytes());
        file.overrides.into_iter().for_each(|overrides| overrides.hash(&mut edition));
        Self {
            name: file.name.to_owned(),
            source: file.source.to_owned(),
            description: settings.description,
            title: settings.title,
            always: settings.always,
            manual: settings.manual,
            priority: settings.priority,
            keywords: settings.keywords,
            has_triggers: settings.has_triggers,
            is_skill: dialect::Dialect::of(file.location).is_skill(),
            is_always_in_its_tool,
            is_overridden: file.overrides.is_some(),
            scope: settings.scope,
            action: settings.action,
            is_observed: settings.is_observed,
            tests: settings.tests,
            groups: settings.groups,
            edition: edition.digest(),
            sections: sections::cut(&body),
            id: Self::id_of(file.name),
            version: xxh3_64(body.as_bytes()),
            lines: Lines { body: body_line, always: settings.trigger_line.unwrap_or(1) },
            body: body.into(),
            kept_because: None,
        }
    }

    /// Whether it holds, asks or denies, and is not only observed.
    pub fn stops(&self) -> bool {
        self.action != Action::Brief && !self.is_observed
    }

    pub(crate) fn id_of(name: &str) -> u64 {
        xxh3_64(name.as_bytes())
    }

    /// One short line on what the rule is about. It may be empty.
    pub fn summary(&self) -> String {
        summary::of(&self.name, [&self.description, &self.title, self.first_heading()], &self.body)
    }

    /// The places of the sections that a link's anchor names. The error says what to do.
    pub fn sections_under(&self, anchor: &str) -> Result<Vec<usize>, String> {
        let range = sections::under_anchor(&self.body, anchor)?;
        let overlaps = |it: &Section| it.range.start < range.end && range.start < it.range.end;
        Ok((0..self.sections.len()).filter(|&place| overlaps(&self.sections[place])).collect())
    }

    /// The innermost heading that a section stands under, unless that is the rule's own title.
    pub(crate) fn heading_of<'r>(&'r self, section: &'r Section) -> Option<&'r str> {
        let leading =
            self.text_of(section).lines().take_while(|it| it.is_empty() || it.starts_with('#'));
        let own = leading.filter(|line| !line.is_empty()).last().map(sections::heading_text);
        own.or(section.trail.rsplit(" > ").next())
            .filter(|it| !["", self.first_heading()].contains(it))
    }

    /// The last two parts of the folder that it is kept in.
    pub(crate) fn folder(&self) -> &str {
        let folder = self.source.rsplitn(2 + usize::from(self.is_skill), '/').last();
        let folder =
            folder.filter(|_| self.source.matches('/').count() > usize::from(self.is_skill));
        let folder = folder.unwrap_or(".");
        &folder[folder.rmatch_indices('/').nth(1).map_or(0, |(slash, _)| slash + 1)..]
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
        let start = &text[..text.floor_char_boundary(LONGEST_OPENING)];
        let ends = [". ", ".\n", "\n\n", "。"].into_iter().filter_map(|mark| start.find(mark));
        if start.starts_with('#') { "" } else { &start[..ends.min().unwrap_or(start.len())] }
    }

    pub(crate) fn text_of(&self, section: &Section) -> &str {
        &self.body[section.range.clone()]
    }
}
