//! One simple command: its assignments, and the expansion of its words.

use std::rc::Rc;
use std::sync::Arc;

use brush_parser::ast::{self, CommandPrefixOrSuffixItem as Item, SourceLocation as _};

use super::redirect::Streams;
use super::state::{Choice, Walk, Walked};
use crate::effects::{Access, UNKNOWN};
use crate::limits::Limit;
use crate::place::{Outcome, Place};
use crate::recorder::Mention;
use crate::system::UNKNOWN_HOME;
use crate::variables::{Value, unknown_value};
use crate::word::{Expander, Shell};

/// The commands whose `name=value` arguments are assignments.
const DECLARERS: &[&str] = &["export", "declare", "typeset", "local", "readonly"];

/// A walk, as a word that is expanded at one place sees it.
struct ShellAt<'s, 'w, 'a> {
    walk: &'s mut Walk<'w, 'a>,
    place: &'s Place,
}

impl Walk<'_, '_> {
    pub(super) fn simple(&mut self, command: &ast::SimpleCommand, places: &[Place]) -> Walked {
        let source = self.source_of(command)?;
        let outer_choice = self.choice;
        let mut outcome = Outcome::default();
        let (before, start) = (self.status, self.recorder.commands.len());
        let mut first = start..start;
        for (index, place) in places.iter().enumerate() {
            for round in 0.. {
                self.choice = Some(Choice { round, rounds_needed: 1 });
                outcome = outcome.or(if index + round == 0 {
                    let outcome = self.expand_and_run(command, &source, place)?;
                    first.end = self.recorder.commands.len();
                    outcome
                } else {
                    // It runs only once, so what it prints or sets here is another possibility.
                    self.variables.begin_branch();
                    let status = std::mem::replace(&mut self.status, before);
                    let copy = self.recorder.commands.len();
                    let input = Rc::clone(&self.input);
                    let walked = self
                        .with_streams(input, |walk| walk.expand_and_run(command, &source, place))?;
                    self.variables.end_branch();
                    self.merge_copy(first.clone(), status, copy);
                    walked.0
                });
                if self.choice.is_none_or(|choice| round + 1 >= choice.rounds_needed) {
                    break;
                }
            }
        }
        self.choice = outer_choice;
        Ok(outcome)
    }

    pub(super) fn expanding<T>(
        &mut self,
        place: Place,
        expand: impl FnOnce(&mut Expander<'_>) -> T,
    ) -> T {
        let (system, budget) = (self.recorder.system, self.budget);
        let shell = &mut ShellAt { walk: self, place: &place };
        expand(&mut Expander { shell, system, budget, folder: &place.folder })
    }

    fn expand_and_run(
        &mut self,
        command: &ast::SimpleCommand,
        source: &Arc<str>,
        place: &Place,
    ) -> Walked {
        let name = command.word_or_name.as_ref().map(|word| word.value.as_str());
        // Without `extglob`, as shells start, `!(a)` is a negated subshell.
        if let Some(subshell) =
            name.and_then(|name| name.strip_prefix('!')).filter(|rest| rest.starts_with('('))
        {
            self.aside(|walk| walk.script(subshell, std::slice::from_ref(place)))?;
        }
        let mut streams = Streams::default();
        self.substituted = None;
        let mut words =
            self.expanding(place.clone(), |expander| expander.words(name.unwrap_or_default()))?;
        words.truncate(if name.is_some() { usize::MAX } else { 0 });
        for item in command.suffix.iter().flat_map(|suffix| &suffix.0) {
            match item {
                Item::AssignmentWord(assignment, _)
                    if name.is_some_and(|name| DECLARERS.contains(&name)) =>
                {
                    words.push(self.assign(assignment, place, &mut streams)?);
                }
                Item::Word(word) | Item::AssignmentWord(_, word) => {
                    words.extend(
                        self.expanding(place.clone(), |expander| expander.words(&word.value))?,
                    );
                }
                Item::ProcessSubstitution(kind, subshell) => {
                    words.push(self.process_substitution(kind, subshell, place, &mut streams)?);
                }
                Item::IoRedirect(redirect) => self.redirect(redirect, place, &mut streams)?,
            }
        }
        // Assignments before a program are for that program alone.
        let mut restored = Vec::new();
        for item in command.prefix.iter().flat_map(|prefix| &prefix.0) {
            match item {
                Item::AssignmentWord(assignment, _) => {
                    let variable = assignment.name.to_string();
                    let before = self.variables.possible(&variable).into_iter().next();
                    restored.extend(name.map(|_| (variable, before)));
                    self.assign(assignment, place, &mut streams)?;
                }
                Item::IoRedirect(redirect) => self.redirect(redirect, place, &mut streams)?,
                Item::Word(_) | Item::ProcessSubstitution(..) => {}
            }
        }
        // An assignment has the status of its last substitution. One in `${…}` may not have run.
        let substituted = self.substituted.filter(|_| name.is_none() && !source.contains("${"));
        let outcome = self
            .with_redirections(streams, source, place, |walk| walk.invoke(words, source, place))?;
        self.status = substituted.unwrap_or(self.status);
        for (variable, before) in restored.into_iter().rev() {
            self.variables.set(&variable, before.unwrap_or_else(unknown_value));
        }
        Ok(outcome)
    }

    /// Gives the assignment as one word. Its value is named as a path, as in `KUBECONFIG=prod.yaml`.
    fn assign<'c>(
        &mut self,
        assignment: &ast::Assignment,
        place: &Place,
        streams: &mut Streams<'c>,
    ) -> Result<String, Limit> {
        let name = assignment.name.to_string();
        let before =
            assignment.append.then(|| self.value_of(&name, place).unwrap_or_else(unknown_value));
        let mut elements = before.map(|value| value.to_vec()).unwrap_or_default();
        match &assignment.value {
            ast::AssignmentValue::Scalar(word) => {
                let text = self.expanding(place.clone(), |expander| expander.text(&word.value))?;
                streams
                    .mentions
                    .extend((!text.contains(' ')).then(|| Mention::new(&text, Access::Name)));
                elements = vec![elements.concat() + &text];
            }
            ast::AssignmentValue::Array(words) => {
                for (_, word) in words {
                    elements.extend(
                        self.expanding(place.clone(), |expander| expander.words(&word.value))?,
                    );
                }
            }
        }
        let word = format!("{name}={}", elements.join(" "));
        self.budget.spend_on_text(word.len() + elements.len() * 4)?;
        self.variables.set(&name, elements.into());
        Ok(word)
    }

    pub(super) fn value_of(&mut self, name: &str, place: &Place) -> Option<Value> {
        if let Ok(position @ 1..) = name.parse::<usize>() {
            let arguments = self.value_of("@", place)?;
            return Some(arguments.get(position - 1).cloned().into_iter().collect());
        }
        let possible = self.variables.possible(if name == "*" { "@" } else { name });
        let round = self.choice.as_mut().map_or(0, |choice| {
            choice.rounds_needed = choice.rounds_needed.max(possible.len());
            choice.round
        });
        let assigned =
            possible.get(round).or(possible.last()).filter(|value| ***value != [UNKNOWN]);
        let text = match name {
            "PWD" => &place.folder,
            "OLDPWD" => place.previous_folder.as_deref()?,
            _ if assigned.is_some() => return assigned.cloned(),
            "HOME" => self.recorder.system.home().unwrap_or(UNKNOWN_HOME),
            "SHELL" => "sh",
            "IFS" => " \t\n",
            _ => return None,
        };
        Some(Rc::new([text.to_owned()]))
    }

    fn source_of(&self, command: &ast::SimpleCommand) -> Result<Arc<str>, Limit> {
        let prefix = command.prefix.iter().flat_map(|prefix| &prefix.0);
        let items = prefix.chain(command.suffix.iter().flat_map(|suffix| &suffix.0));
        let mut spans =
            Vec::from_iter(command.word_or_name.as_ref().and_then(|word| word.location()));
        let mut here_documents = Vec::new();
        for item in items {
            spans.extend(match item {
                Item::Word(word) | Item::AssignmentWord(_, word) => word.location(),
                Item::ProcessSubstitution(_, subshell) => subshell.location(),
                Item::IoRedirect(redirect) => {
                    if let ast::IoRedirect::HereDocument(_, here) = redirect {
                        here_documents.push(here.doc.value.as_str());
                    }
                    super::redirect::word_of(redirect).and_then(|word| word.location())
                }
            });
        }
        let start = spans.iter().map(|span| span.start.index).min().unwrap_or(0);
        let end = spans.iter().map(|span| span.end.index).max().unwrap_or(0);
        let parts = [self.source.words_between(start, end)].into_iter().chain(here_documents);
        let source = parts.collect::<Vec<_>>().join("\n");
        self.budget.spend_on_text(source.len())?;
        Ok(source.into())
    }
}

impl Shell for ShellAt<'_, '_, '_> {
    fn variable(&mut self, name: &str) -> Option<Value> {
        self.walk.value_of(name, self.place)
    }

    fn assign(&mut self, name: &str, value: String) {
        self.walk.variables.set_text(name, &value);
    }

    fn output_of(&mut self, script: &str) -> Result<String, Limit> {
        let (places, input) = (std::slice::from_ref(self.place), Rc::clone(&self.walk.input));
        let follow = |walk: &mut Walk<'_, '_>| {
            walk.start_substitution();
            walk.script(script, places)
        };
        let before = self.walk.status;
        let (_, output) = self.walk.with_streams(input, |walk| walk.subshell(places, follow))?;
        self.walk.substituted = Some(std::mem::replace(&mut self.walk.status, before));
        // `$(<file)` prints the file, though it has no command.
        Ok(if script.trim_start().starts_with('<') { UNKNOWN.to_owned() } else { output })
    }
}
