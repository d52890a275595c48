//! What a call is about, in a line that may be stored: a shell line's programs and subcommands, the
//! words that a rule matched, and the paths that the call names. No other value gets in.

use std::cell::OnceCell;

use briefgate_shell::{Access, Command, Extent, File, UNKNOWN, path, readable};

use crate::call::{Call, Form, Meaning, Root, Value, as_path};
use crate::masking::{MASK, masked};
use crate::rule::Rule;
use crate::scope::Trial;
use crate::secrets::is_secret_name;
use crate::shorten::shortened;

/// This runs for every call, so it looks at only this many values, commands, words and files.
const MOST_PARTS: usize = 32;
const LONGEST: usize = 400;

struct Subject<'a> {
    call: &'a Call<'a>,
    root: &'a Root,
    /// For each rule, the places of the commands that it matched, once they are needed.
    matched: Vec<(Trial<'a>, OnceCell<Vec<usize>>)>,
    text: String,
}

impl Call<'_> {
    /// As in `cargo test; git push --force`, or `src/main.rs`. `rules` are those whose scope takes
    /// the call in.
    pub fn subject<'r>(&self, root: &Root, rules: impl Iterator<Item = &'r Rule>) -> String {
        let trials = rules.map(|rule| Trial { scope: &rule.scope, call: self, root });
        let trials = trials.filter(|it| it.scope.needs_effects() || !it.scope.when.is_empty());
        let matched = trials.map(|trial| (trial, OnceCell::new())).collect();
        let mut subject = Subject { call: self, root, matched, text: String::new() };
        for (index, value) in self.arguments.given_values().iter().enumerate().take(MOST_PARTS) {
            subject.add_value(index, value);
        }
        shortened(subject.text, LONGEST)
    }
}

impl Subject<'_> {
    fn add_value(&mut self, index: usize, value: &Value<'_>) {
        let Self { call, root, .. } = *self;
        let name = call.arguments.keys_of(value).next().filter(|_| value.is_string);
        let Some(meaning) = name.map(Meaning::of) else { return };
        // Working out what a server's call does reads the disk, so that is left to rules and commands.
        let may_be_matched = meaning == Meaning::Unknown && !self.matched.is_empty();
        if meaning.is_path() {
            let folder = call.folder.filter(|_| call.is_native()).unwrap_or(root.path());
            let written = as_path(value.text.trim(), call.system);
            let written = written.filter(|written| written.len() <= LONGEST);
            written.inspect(|written| self.add("; ", &root.shown(&path::join(folder, written))));
        } else if meaning == Meaning::Command || call.is_native() || may_be_matched {
            let (form, places) = call.actions(root).origins[index].clone();
            for place in places.take(MOST_PARTS) {
                self.add_command(place, form);
            }
        }
    }

    fn add_command(&mut self, place: usize, form: Form) {
        let commands = &self.call.effects(self.root).commands;
        let command = &commands[place];
        let earlier = place.checked_sub(1).map(|earlier| &commands[earlier]);
        let wrapper = earlier.filter(|earlier| wraps(earlier, command));
        // In a line that did not parse, a later piece may be a line of some quoted text.
        let is_a_command = command.is_parsed || earlier.is_none();
        let mut words = if is_a_command { self.heading(command, wrapper) } else { Vec::new() };
        let mut add = |word: String| words.extend((!words.contains(&word)).then_some(word));

        // A wrapper has the files of the command that it runs, which are named with that.
        let is_wrapper = commands.get(place + 1).is_some_and(|later| wraps(command, later));
        for (trial, places) in &self.matched {
            if !places.get_or_init(|| trial.matching_commands()).contains(&place) {
                continue;
            }
            words_matched(*trial, command).into_iter().for_each(&mut add);
            let file = trial.file_in(command).filter(|_| !is_wrapper);
            file.inspect(|file| add(self.root.shown(&file.path)));
        }
        if form != Form::Other && !is_wrapper {
            let files = command.files.iter().take(MOST_PARTS);
            let files = files.filter(|file| self.is_surely_a_path(file, command));
            files.for_each(|file| add(self.root.shown(&file.path)));
        }
        let words = Vec::from_iter(words.iter().map(|word| readable(word)));
        self.add(if wrapper.is_some() { " " } else { "; " }, &words.join(" "));
    }

    /// The program, by its path if it is given by one, and its subcommands.
    fn heading(&self, command: &Command, wrapper: Option<&Command>) -> Vec<String> {
        let mut heading = command.heading();
        let Some((name, written)) = heading.first_mut().zip(command.words.first()) else {
            return heading;
        };
        // The value of a flag that the table lacks, as in `npx --token X`, passes for a program.
        let before = wrapper.and_then(|it| it.words.iter().rev().nth(command.words.len()));
        let is_a_value = before.is_some_and(|word| {
            let may_take_one = word.starts_with('-') && word != "--" && !word.contains('=');
            may_take_one && (is_secret_name(word) || !command.is_a_known_program())
        });
        if before.is_some_and(|word| word == UNKNOWN) {
            // In `$TOOL word`, the word is a program only if the variable is empty.
            return Vec::new();
        } else if written.contains('/') && !is_a_value {
            *name = self.root.shown(&path::join(&command.folder, written));
        } else if is_a_value || masked(written) != *written {
            return vec![MASK.to_owned()];
        }
        heading
    }

    /// A scope takes any word of an unknown program for a path, though it may be a password. So may
    /// a search's pattern pass for a folder, after a flag that the table lacks.
    fn is_surely_a_path(&self, file: &File, command: &Command) -> bool {
        let is_searched = file.access == Access::Read && file.extent == Extent::Part;
        let is_doubtful = file.is_guessed || file.access == Access::Name || !command.is_parsed;
        !(is_doubtful || is_searched) || self.call.system.entry(&file.path).is_some()
    }

    fn add(&mut self, separator: &str, part: &str) {
        if part.is_empty() || self.text.len() > LONGEST {
            return;
        }
        let mut part = masked(part);
        if part.contains(char::is_control) {
            part = part.replace(char::is_control, " ");
        }
        if self.text.is_empty() {
            self.text = part;
        } else if self.text.rsplit("; ").next() != Some(&part) {
            self.text.extend([separator, &part]);
        }
    }
}

/// As `sudo rm a` wraps `rm a`.
fn wraps(wrapper: &Command, command: &Command) -> bool {
    (1..wrapper.words.len()).contains(&command.words.len())
        && wrapper.words.ends_with(&command.words)
}

/// Those that a `commands` pattern asks for, and those that a `when` regex spells out.
fn words_matched(trial: Trial<'_>, command: &Command) -> Vec<String> {
    let home = trial.call.system.home();
    let patterns = trial.scope.commands.iter().filter(|item| !item.is_negated);
    let mut words = Vec::from_iter(patterns.flat_map(|item| item.pattern.words_in(command, home)));
    let regexes = || trial.scope.when.iter().flat_map(|condition| &condition.any_of);
    let is_spelt = |word: &&String| {
        word.len() > 1 && regexes().any(|regex| regex.as_str().contains(word.as_str()))
    };
    words.extend(command.words.iter().take(MOST_PARTS).filter(is_spelt).cloned());
    words
}
