//! The user's own hooks, which pick tools by name and so may stop firing when a server moves.
//!
//! Nothing here is rewritten, since a hook's script may read the name too. A server stays until
//! every hook that concerns it also covers its new names. No reading of a script can show that it
//! has no use for the old ones, so a hook that sees a moved server's tools always gets a note.

use std::collections::BTreeMap;
use std::path::Path;

use super::NAME;
use super::draft::Draft;
use super::front_matter::front_matter;
use super::matcher::{Effect, Matcher};
use super::scripts::{self, Script};
use crate::agents::Setup;
use crate::config::client::{Node, mended};
use crate::report::shell_word;

/// Signs that a script takes a tool's name apart, or reads its server's.
const READS_NAMES: &[&str] = &["\"__\"", "'__'", "/__/", "mcp_context", "server_name"];
/// What follows the beginning of a name that a script puts together, as in `f"mcp__{server}__"`.
const BUILDS_NAMES: [char; 5] = ['{', '$', '%', '#', '+'];
/// A longer stretch of a script is no pattern for a tool's name.
const LONGEST_PATTERN: usize = 400;

pub(super) struct Guards<'a> {
    client: &'a Setup,
    /// The name of our entry.
    gateway: &'a str,
    all: Vec<Guard>,
    /// The servers whose tools hooks call, each with the hook's place.
    called: BTreeMap<String, String>,
}

/// One command on one event, however many times it is listed.
struct Guard {
    place: String,
    /// `None` if it cannot be read.
    matcher: Option<Matcher>,
    /// Further tests of the name, such as the hook's `if`, each with the script that has it.
    filters: Vec<(Option<String>, Option<Matcher>)>,
    /// The files that were read for them.
    files: Vec<String>,
    is_ours: bool,
}

/// What the listings of one command have, as regexes.
#[derive(Default)]
struct Listings {
    line: usize,
    matchers: Vec<String>,
    conditions: Vec<String>,
}

impl<'a> Guards<'a> {
    pub(super) fn new(client: &'a Setup, gateway: &'a str) -> Self {
        Self { client, gateway, all: Vec::new(), called: BTreeMap::new() }
    }

    /// Adds the hooks of a settings file.
    pub(super) fn add_settings(&mut self, path: &Path, tree: &Node, draft: &Draft) {
        let (file, mut commands) = (draft.name(path), BTreeMap::<_, Listings>::new());
        for event in tree.get("hooks").into_iter().flat_map(Node::members) {
            for group in event.elements() {
                for hook in group.get("hooks").map_or(std::slice::from_ref(group), Node::elements) {
                    if let Some(server) = hook.get("server") {
                        let place = format!("{file}:{}", server.line);
                        self.called.insert(text_of(hook, "server").to_owned(), place);
                    }
                    if event.key.contains("Tool") || event.key.starts_with("Permission") {
                        let listings = commands.entry((&event.key, command_of(hook))).or_default();
                        listings.line = group.get("matcher").unwrap_or(hook).line;
                        listings.matchers.push(self.matcher_regex(text_of(group, "matcher")));
                        listings.conditions.push(condition_regex(text_of(hook, "if")));
                    }
                }
            }
        }
        for ((_, command), Listings { line, matchers, conditions }) in commands {
            let scripts = scripts::find(&command, path, self.client, draft);
            self.add(format!("{file}:{line}"), &matchers, &[&conditions], scripts);
        }
    }

    /// Adds the hooks that a subagent or skill has in its front matter.
    pub(super) fn add_front_matter(&mut self, path: &Path, text: &str, draft: &Draft) {
        let values = |key: &'static str| {
            let lines = front_matter(text).lines().map(|line| line.trim_start_matches([' ', '-']));
            let values = lines.filter_map(move |line| line.strip_prefix(key)?.strip_prefix(':'));
            values.map(|value| value.trim().trim_matches(['"', '\'']))
        };
        let matchers = Vec::from_iter(values("matcher").map(|text| self.matcher_regex(text)));
        let conditions = Vec::from_iter(values("if").map(condition_regex));
        // Each group has a `hooks` key below the outer one, and one with no matcher takes every tool.
        let takes_all = matchers.is_empty() || values("hooks").count() > matchers.len() + 1;
        let taken = if takes_all { &[String::new()] } else { &matchers[..] };
        let command = Vec::from_iter(values("command")).join("\n");
        let scripts = scripts::find(&command, path, self.client, draft);
        self.add(draft.name(path), taken, &[&matchers, &conditions], scripts);
    }

    fn add(
        &mut self,
        place: String,
        matchers: &[String],
        tests: &[&[String]],
        scripts: Vec<Script>,
    ) {
        let tests = tests.iter().filter(|regexes| !regexes.is_empty());
        let mut filters = Vec::from_iter(tests.map(|regexes| (None, Matcher::new(regexes))));
        let is_about_servers = scripts.iter().any(|script| script.text.contains("mcp"));
        for Script { file, text } in scripts.iter().filter(|_| is_about_servers) {
            let filter = script_filter(text, self.client.dialect.naming.before);
            filters.extend(filter.map(|filter| (file.clone(), filter)));
        }
        let is_ours = scripts[0].text.contains(NAME) && scripts[0].text.contains(" hook ");
        let files = scripts.into_iter().filter_map(|script| script.file).collect();
        self.all.push(Guard { place, matcher: Matcher::new(matchers), filters, files, is_ours });
    }

    /// The error says which hook would lose sight of the tools of `old`, once that is `new`.
    pub(super) fn check(&self, old: &str, new: &str) -> Result<(), String> {
        if let Some(place) = self.called.get(old) {
            return Err(format!("a hook at {place} calls it by name"));
        }
        for [old, new] in self.stems(old, new) {
            for guard in self.all.iter().filter(|guard| guard.sees(&old)) {
                let filters = guard.filters.iter().map(|(file, filter)| (file, filter));
                for (file, filter) in [(&None, &guard.matcher)].into_iter().chain(filters) {
                    let script = file.as_ref().map(|file| format!(", in {file},"));
                    let hook = format!("a hook at {}{}", guard.place, script.unwrap_or_default());
                    return Err(match filter.as_ref().map(|filter| filter.effect(&old, &new)) {
                        Some(Effect::LosesSome) => {
                            format!("{hook} picks its tools by name; make it take `{new}…` too")
                        }
                        None => format!(
                            "{hook} reads tools' names in a way that init cannot follow, and its tools would become `{new}…`"
                        ),
                        Some(_) => continue,
                    });
                }
            }
        }
        Ok(())
    }

    /// What is left for the user to check, now that these servers have moved.
    pub(super) fn notes(&self, moved: &[&str]) -> Vec<String> {
        let note = |guard: &Guard| {
            let is_seen = |name: &&str| self.stems(name, name).any(|[old, _]| guard.sees(&old));
            let seen = Vec::from_iter(moved.iter().copied().filter(is_seen));
            let read = match guard.files.is_empty() {
                true => "init found no script of it to read".to_owned(),
                false => format!("init read only {}", guard.files.join(", ")),
            };
            let (place, gateway) = (&guard.place, self.gateway);
            (!seen.is_empty()).then(|| format!(
                "a hook at {place} is given the tools of `{}`, which become `SERVER__TOOL` of `{gateway}`; {read}, so check that it does not look for their old names",
                seen.join("`, `")
            ))
        };
        self.all.iter().filter(|guard| !guard.is_ours).filter_map(note).collect()
    }

    /// What hooks' names for a server's tools begin with, before and after its move.
    fn stems(&self, old: &str, new: &str) -> impl Iterator<Item = [String; 2]> {
        let namings = [&self.client.dialect.naming].into_iter().chain(self.client.hook_naming);
        namings.map(move |naming| {
            [naming.stem(&mended(old)), naming.stem(self.gateway) + &mended(new) + "__"]
                .map(|stem| if self.client.has_dashes { stem } else { stem.replace('-', "_") })
        })
    }

    /// Claude Code and Codex take a list of plain names for exact ones. Gemini CLI takes all for regexes.
    fn matcher_regex(&self, written: &str) -> String {
        let is_plain = written.chars().all(|c| c.is_ascii_alphanumeric() || "_-|, ".contains(c));
        match written {
            "" | "*" => String::new(),
            _ if is_plain && self.client.dialect.naming.before.ends_with("__") => {
                format!("^(?:{})$", written.replace(' ', "").replace(',', "|"))
            }
            _ => written.to_owned(),
        }
    }
}

impl Guard {
    /// Whether it may run for a tool whose name begins so.
    fn sees(&self, stem: &str) -> bool {
        self.matcher.as_ref().is_none_or(|names| names.effect(stem, stem) != Effect::MatchesNone)
    }
}

fn text_of<'a>(node: &'a Node, key: &str) -> &'a str {
    node.get(key).and_then(Node::text).unwrap_or_default()
}

/// All that says what a hook does, whatever its type.
fn command_of(hook: &Node) -> String {
    let args = hook.get("args").into_iter().flat_map(Node::elements).filter_map(Node::text);
    let keys = ["command", "bash", "powershell", "linux", "osx", "windows", "cwd", "prompt", "url"];
    let texts = keys.into_iter().map(|key| text_of(hook, key)).map(Into::into);
    Vec::from_iter(texts.chain(args.map(shell_word))).join(" ")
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

/// What a script looks for in tools' names, if it has anything that begins like one.
fn script_filter(script: &str, before: &str) -> Option<Option<Matcher>> {
    let takes_names_apart = READS_NAMES.iter().any(|sign| script.contains(sign));
    let mut rests = script.split(before).skip(1);
    let builds_names = rests
        .any(|rest| rest.trim_start_matches(['_', '"', '\'', '`', ' ']).starts_with(BUILDS_NAMES));
    if (takes_names_apart || builds_names) && !script.contains(NAME) {
        return Some(None);
    }
    let words = script.split(|c: char| c.is_whitespace() || "\"'`/".contains(c));
    let patterns = words.filter_map(|word| Some(&word[word.find(before)?..])).filter_map(|word| {
        // The script's own brackets may follow a pattern.
        let ends = (1..=word.len().min(LONGEST_PATTERN)).rev();
        ends.filter_map(|end| word.get(..end)).find(|pattern| Matcher::can_read(pattern))
    });
    let patterns = patterns.map(|pattern| pattern.trim_end_matches([',', ';', '|']).to_owned());
    // A test for any server's tool often comes before those for one server's, and would hide them.
    let is_narrow = |pattern: &String| pattern.trim_end_matches(['_', '.', '*', '+']) != "mcp";
    let patterns = Vec::from_iter(patterns.filter(is_narrow));
    (!patterns.is_empty()).then(|| Matcher::new(&patterns))
}
