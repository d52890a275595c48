//! How a call was understood, for `explain` and the page.

use briefgate_gate::{Call, Root};
use briefgate_shell::{Access, readable};
use serde_json::Value;

/// Of each list, this many are shown in words. JSON has them all.
const MOST_SHOWN: usize = 20;

/// Each list, after its key and its title.
pub(super) struct Understood([(&'static str, &'static str, Vec<String>); 7]);

impl Understood {
    pub(super) fn of(call: &Call<'_>, root: &Root) -> Self {
        let effects = call.effects(root);
        let paths = |access| effects.paths(access).into_iter().map(|path| root.shown(path));
        let quoted = |word: &String| match word.is_empty() || word.contains(char::is_whitespace) {
            true => format!("'{}'", readable(word)),
            false => readable(word),
        };
        let commands = effects.commands.iter().filter(|command| !command.words.is_empty());
        let mut commands = Vec::from_iter(
            commands.map(|it| Vec::from_iter(it.words.iter().map(quoted)).join(" ")),
        );
        commands.dedup();
        let added = effects.added_lines().into_iter();
        let added = added.map(|(path, line)| format!("{}: {}", root.shown(path), readable(line)));
        let branches = effects.commands.iter().filter_map(|command| command.branch(call.system));
        let mut branches = Vec::from_iter(branches.map(|branch| readable(&branch)));
        branches.dedup();
        let is_parsed = effects.commands.iter().all(|command| command.is_parsed);
        let notes =
            (!is_parsed).then(|| "the line is not parsed, and is judged by its words".into());
        let notes =
            notes.into_iter().chain(effects.passed_limit.map(|it| format!("it is past {it}")));
        Self([
            ("commands", "Commands", commands),
            ("reads", "Reads", paths(Access::Read).collect()),
            ("writes", "Writes", paths(Access::Write).chain(paths(Access::Delete)).collect()),
            ("deletes", "Deletes", paths(Access::Delete).collect()),
            ("adds", "Adds", added.collect()),
            ("branches", "Branch", branches),
            ("notes", "Note", notes.collect()),
        ])
    }

    pub(super) fn in_words(&self) -> String {
        let mut text = String::new();
        for (_, title, items) in self.0.iter().filter(|(.., items)| !items.is_empty()) {
            let more = items.len().checked_sub(MOST_SHOWN).filter(|&more| more > 0);
            let shown = items.iter().take(MOST_SHOWN).map(|item| format!("{item:.300}"));
            let lines = shown.chain(more.map(|more| format!("and {more} more")));
            let lines = Vec::from_iter(lines.map(|line| line.replace('\n', "\\n")));
            text += &format!("{:10}{}\n", format!("{title}:"), lines.join("\n          "));
        }
        text
    }

    pub(super) fn add_to(self, json: &mut Value) {
        self.0.into_iter().for_each(|(key, _, items)| json[key] = items.into());
    }
}
