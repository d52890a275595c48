//! The user's own hooks, which pick tools by name and so may stop firing when a server moves.
//!
//! Nothing here is rewritten, since a hook's script may read the name too. A server stays until
//! every hook that concerns it also covers its new names.

use std::collections::BTreeMap;
use std::path::Path;

use super::NAME;
use super::draft::Draft;
use super::front_matter::front_matter;
use super::matcher::{Effect, Matcher};
use crate::config::client::Node;

/// Signs that a script takes a tool's name apart, or reads its server's.
const READS_NAMES: &[&str] = &["\"__\"", "'__'", "/__/", "mcp_context", "server_name"];
/// A longer stretch of a script is no pattern for a tool's name.
const LONGEST_PATTERN: usize = 400;

#[derive(Default)]
pub(super) struct Guards {
    all: Vec<Guard>,
    /// The servers whose tools hooks call, each with the hook's place.
    called: BTreeMap<String, String>,
}

/// One command on one event, however many times it is listed.
struct Guard {
    place: String,
    /// `None` if it cannot be read.
    matcher: Option<Matcher>,
    /// Further tests of the name: the hook's `if`, and the patterns in its script.
    filters: Vec<Option<Matcher>>,
}

/// What the listings of one command have, as regexes.
#[derive(Default)]
struct Listings {
    line: usize,
    matchers: Vec<String>,
    conditions: Vec<String>,
}

impl Guards {
    /// Adds the hooks of a settings file. `before` begins the client's name for any server's tool.
    pub(super) fn add_settings(&mut self, path: &Path, tree: &Node, before: &str, draft: &Draft) {
        let (file, mut commands) = (draft.name(path), BTreeMap::<_, Listings>::new());
        let events = tree.get("hooks").into_iter().flat_map(Node::members);
        for event in
            events.filter(|event| event.key.contains("Tool") || event.key.starts_with("Permission"))
        {
            for group in event.elements() {
                let hooks = group.get("hooks").map_or(std::slice::from_ref(group), Node::elements);
                for hook in hooks {
                    let listings = commands.entry((&event.key, command_of(hook))).or_default();
                    listings.line = group.get("matcher").unwrap_or(hook).line;
                    listings.matchers.push(matcher_regex(text_of(group, "matcher"), before));
                    listings.conditions.push(condition_regex(text_of(hook, "if")));
                }
            }
        }
        let events = tree.get("hooks").into_iter().flat_map(Node::members);
        let groups = events.flat_map(Node::elements).filter_map(|group| group.get("hooks"));
        for server in groups.flat_map(Node::elements).filter_map(|hook| hook.get("server")) {
            let place = format!("{file}:{}", server.line);
            self.called.insert(server.text().unwrap_or_default().to_owned(), place);
        }
        for ((_, command), Listings { line, matchers, conditions }) in commands {
            let scripts = script_filter(&with_scripts(&command, path, draft), before);
            let filters = [Matcher::new(&conditions)].into_iter().chain(scripts).collect();
            let (place, matcher) = (format!("{file}:{line}"), Matcher::new(&matchers));
            self.all.push(Guard { place, matcher, filters });
        }
    }

    /// Adds the hooks that a subagent or skill has in its front matter.
    pub(super) fn add_front_matter(
        &mut self,
        path: &Path,
        text: &str,
        before: &str,
        draft: &Draft,
    ) {
        let values = |key: &str| -> Vec<&str> {
            let lines = front_matter(text).lines().map(|line| line.trim_start_matches([' ', '-']));
            let values = lines.filter_map(|line| line.strip_prefix(key)?.strip_prefix(':'));
            values.map(|value| value.trim().trim_matches(['"', '\''])).collect()
        };
        let matchers = values("matcher").into_iter().map(|matcher| matcher_regex(matcher, before));
        let conditions = values("if").into_iter().map(condition_regex);
        let lists = [Vec::from_iter(matchers), Vec::from_iter(conditions)];
        let scripts =
            script_filter(&with_scripts(&values("command").join(" "), path, draft), before);
        let filters = lists.iter().filter(|list| !list.is_empty()).map(|list| Matcher::new(list));
        let filters: Vec<_> = filters.chain(scripts).collect();
        if !filters.is_empty() {
            let (place, matcher) = (draft.name(path), Matcher::new(&[String::new()]));
            self.all.push(Guard { place, matcher, filters });
        }
    }

    /// The error says which hook would lose sight of tools that begin with `old` and then `new`.
    pub(super) fn check(&self, server: &str, old: &str, new: &str) -> Result<(), String> {
        if let Some(place) = self.called.get(server) {
            return Err(format!("a hook at {place} calls it by name"));
        }
        let effect =
            |matcher: &Option<Matcher>| matcher.as_ref().map(|matcher| matcher.effect(old, new));
        for Guard { place, matcher, filters } in &self.all {
            if effect(matcher) == Some(Effect::MatchesNone) {
                continue;
            }
            let effects = Vec::from_iter([matcher].into_iter().chain(filters).map(effect));
            if effects.contains(&Some(Effect::LosesSome)) {
                return Err(format!(
                    "a hook at {place} picks its tools by name; make it take `{new}…` too"
                ));
            }
            if effects.contains(&None) {
                return Err(format!(
                    "a hook at {place} reads tools' names in a way that init cannot follow, and its tools would become `{new}…`"
                ));
            }
        }
        Ok(())
    }
}

fn text_of<'a>(node: &'a Node, key: &str) -> &'a str {
    node.get(key).and_then(Node::text).unwrap_or_default()
}

/// All that says what a hook does, whatever its type.
fn command_of(hook: &Node) -> String {
    let args = hook.get("args").into_iter().flat_map(Node::elements).filter_map(Node::text);
    let texts = ["command", "prompt", "url"].into_iter().map(|key| text_of(hook, key));
    Vec::from_iter(texts.chain(args)).join(" ")
}

/// Claude Code and Codex take a list of plain names for exact ones. Gemini CLI takes all for regexes.
fn matcher_regex(written: &str, before: &str) -> String {
    let is_plain = written.chars().all(|c| c.is_ascii_alphanumeric() || "_-|, ".contains(c));
    match written {
        "" | "*" => String::new(),
        _ if is_plain && before.ends_with("__") => {
            format!("^(?:{})$", written.replace(' ', "").replace(',', "|"))
        }
        _ => written.to_owned(),
    }
}

/// An `if` is a permission rule: a name or a glob, and perhaps arguments in brackets.
fn condition_regex(written: &str) -> String {
    let name = written.split('(').next().unwrap_or_default().trim();
    let parts = Vec::from_iter(name.split('*').map(regex_syntax::escape));
    let is_server =
        name.starts_with("mcp__") && name.matches("__").count() == 1 && parts.len() == 1;
    match name {
        "" => String::new(),
        _ if is_server => format!("^{}__", parts[0]),
        _ => format!("^{}$", parts.join(".*")),
    }
}

/// A command, and the text of each file that it names.
fn with_scripts(command: &str, settings: &Path, draft: &Draft) -> String {
    let words = command.split(|c: char| c.is_whitespace() || ";&|".contains(c));
    let words =
        words.map(|word| word.replace(['"', '\''], "")).filter(|word| word.contains(['/', '.']));
    let mut text = command.to_owned();
    for word in words {
        // Such a path begins with a variable for the project's folder, the user's or a plugin's.
        let rest = word.split_once('/').map_or("", |(_, rest)| rest);
        let beside = settings.ancestors().skip(1).take(2).map(|folder| folder.join(rest));
        let paths = [word.as_str(), rest, &format!("~/{rest}")].map(|path| draft.locate(path));
        text.extend(paths.into_iter().chain(beside).find_map(|path| Draft::small_text(&path)));
    }
    text
}

/// What a script looks for in tools' names, if it has anything that begins like one.
fn script_filter(script: &str, before: &str) -> Option<Option<Matcher>> {
    let takes_names_apart = READS_NAMES.iter().any(|sign| script.contains(sign));
    if takes_names_apart && script.contains("mcp") && !script.contains(NAME) {
        return Some(None);
    }
    let words = script.split(|c: char| c.is_whitespace() || "\"'`/".contains(c));
    let patterns = words.filter_map(|word| Some(&word[word.find(before)?..])).filter_map(|word| {
        // The script's own brackets may follow a pattern.
        let ends = (1..=word.len().min(LONGEST_PATTERN)).rev();
        ends.filter_map(|end| word.get(..end)).find(|pattern| Matcher::can_read(pattern))
    });
    let patterns = Vec::from_iter(
        patterns.map(|pattern| pattern.trim_end_matches([',', ';', '|']).to_owned()),
    );
    (!patterns.is_empty()).then(|| Matcher::new(&patterns))
}
