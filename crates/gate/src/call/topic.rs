//! What a call does, in words, apart from the data in it. Rules are ranked by this.

use std::borrow::Cow;
use std::ops::Range;

use briefgate_shell::{Access, path};

use super::actions::Form;
use super::arguments::Value;
use super::meaning::Meaning;
use super::root::Root;
use super::tool_call::Call;
use crate::native::ToolKind;
use crate::secrets::{is_blob, is_secret_name};
use crate::words::words;

/// A line with more commands and files than this is about the first of them.
const MOST_PARTS: usize = 256;
/// A server's tool only looks if its name has one of these words.
const LOOKING: &[&str] = &[
    "get", "list", "read", "search", "describe", "show", "view", "find", "fetch", "logs", "log",
    "top", "query", "analyze", "explain", "status",
];

/// The texts of a call. Secrets and encoded data are in none of them.
#[derive(Default)]
pub(crate) struct Texts<'c> {
    /// A built-in tool's programs, subcommands and paths; a server's tool's name and arguments.
    pub(crate) topic: Vec<Cow<'c, str>>,
    /// The rest, such as a file's content or a commit message. Only a rule's `keywords` see it.
    pub(crate) data: Vec<Cow<'c, str>>,
    /// The commands in the topic, such as `git commit`, and what the well-known ones are about.
    pub(crate) commands: Vec<String>,
    /// The last part of each path in the topic.
    pub(crate) file_names: Vec<String>,
}

impl Call<'_> {
    pub(crate) fn texts<'c>(&'c self, root: &Root) -> Texts<'c> {
        let (arguments, mut texts) = (&self.arguments, Texts::default());
        texts.topic.push(if self.is_native() { "" } else { self.tool }.into());
        texts.data.push(self.server.filter(|_| !self.is_native()).unwrap_or(self.tool).into());
        let meaning =
            |value: &Value<'_>| Meaning::of(arguments.keys_of(value).next().unwrap_or(""));
        let has_a_path = || arguments.strings().take(MOST_PARTS).any(|it| meaning(it).is_path());
        for (index, value) in arguments.given_values().iter().enumerate() {
            if !value.is_string
                || is_blob(&value.text)
                || arguments.keys_of(value).any(is_secret_name)
            {
                continue;
            }
            let is_data = match meaning(value) {
                Meaning::Command => {
                    let (_, commands) = self.actions(root).origins[index].clone();
                    self.add_commands(commands, root, &mut texts);
                    true
                }
                Meaning::NewText | Meaning::OldText if has_a_path() => true,
                meaning if self.is_native() => {
                    let (form, commands) = self.actions(root).origins[index].clone();
                    if meaning.is_path() || form == Form::Patch {
                        self.add_commands(commands, root, &mut texts);
                    }
                    true
                }
                _ => false,
            };
            if is_data { &mut texts.data } else { &mut texts.topic }
                .push(root.left_out_of(&value.text));
        }
        texts
    }

    /// Whether it may change something, as far as can be told.
    pub fn may_change(&self, root: &Root) -> bool {
        let changes = || {
            let effects = self.effects(root);
            effects.files().any(|file| file.access >= Access::Write)
                || effects.commands.iter().any(|command| !command.outline().is_empty())
        };
        match self.kind {
            Some(ToolKind::Edit) => true,
            _ if self.is_native() => changes(),
            _ => !self.is_read_only && !words(self.tool).any(|word| LOOKING.contains(&&*word)),
        }
    }

    fn add_commands(&self, commands: Range<usize>, root: &Root, texts: &mut Texts<'_>) {
        let actions = self.actions(root);
        let roots = || actions.roots(root, self.system).iter();
        let commands = &actions.effects.commands[commands];
        for (place, command) in commands.iter().enumerate().take(MOST_PARTS) {
            // What it runs comes next, with the same files.
            if commands.get(place + 1).is_some_and(|next| command.only_launches(next)) {
                continue;
            }
            let subjects = command.subjects();
            texts.topic.extend(subjects.iter().cloned().map(Cow::from));
            texts.commands.extend(subjects);
            let opened = command.files.iter().filter(|file| file.access != Access::Name);
            for file in opened.take(MOST_PARTS.saturating_sub(texts.topic.len())) {
                // The folders above the project say nothing about a call.
                let above =
                    std::iter::successors(Some(root.path()), |it| Some(it.rsplit_once('/')?.0));
                let mut starts = roots().map(String::as_str).chain(above);
                let rest = starts.find_map(|start| path::below(&file.path, start));
                let rest = rest.unwrap_or_default();
                texts.file_names.extend(rest.rsplit('/').next().map(str::to_owned));
                texts.topic.push(rest.to_owned().into());
            }
        }
    }
}
