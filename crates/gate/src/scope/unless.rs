//! `unless` excuses only the part of a call that it matches: one command of a line, or one element
//! of a list. A call is excused when every part that brought the rule is.

use briefgate_shell::Command;

use super::condition::Condition;
use crate::call::{Actions, Arguments, Form, Value};

/// A call that the other keys of a scope have matched.
pub(super) struct Accused<'a> {
    pub(super) arguments: &'a Arguments<'a>,
    /// Those of its values that the rule sees.
    pub(super) values: &'a [Value<'a>],
    pub(super) actions: &'a Actions,
    pub(super) when: &'a [Condition],
    /// For each command, whether it is one that brought the rule.
    pub(super) commands: &'a [bool],
}

pub(super) fn is_excused(command: &Command, unless: &[Condition]) -> bool {
    !unless.is_empty() && unless.iter().all(|unless| excuses(unless, command))
}

impl Accused<'_> {
    pub(super) fn is_excused_by(&self, unless: &Condition) -> bool {
        let keys = self.arguments.keys();
        // For each key: whether what is under it brought the rule, and whether that is excused.
        let (mut is_accused, mut is_excused) = (vec![false; keys.len()], vec![None; keys.len()]);
        let mut is_call_excused = false;
        for (index, value) in self.values.iter().enumerate() {
            let is_about = unless.is_about(value, self.arguments);
            let is_match = is_about && self.is_value_excused(index, unless);
            let is_exact = is_about && unless.is_exactly_about(value, self.arguments);
            // A server may read this spelling of the name in place of the one that is excused.
            if is_about && !is_exact && !is_match {
                return false;
            }
            match value.key {
                Some(key) => {
                    is_accused[key.0] = self.is_value_accused(index);
                    is_excused[key.0] = Some(is_match && is_exact);
                }
                None => is_call_excused |= is_match,
            }
        }
        for (index, key) in keys.iter().enumerate().rev() {
            if let Some(parent) = key.parent {
                is_accused[parent.0] |= is_accused[index];
            }
        }
        // An object is excused by any member, and a list by all the elements that matter.
        for (index, key) in keys.iter().enumerate().rev() {
            let is_this = is_excused[index].unwrap_or(false);
            match key.parent {
                None => is_call_excused |= is_this,
                Some(parent) if key.name.is_some() => {
                    *is_excused[parent.0].get_or_insert(false) |= is_this;
                }
                Some(parent) if is_accused[index] || !is_accused[parent.0] => {
                    *is_excused[parent.0].get_or_insert(true) &= is_this;
                }
                Some(_) => {}
            }
        }
        is_call_excused
    }

    fn is_value_accused(&self, index: usize) -> bool {
        let commands = self.actions.origins[index].1.clone();
        self.commands[commands].contains(&true) || self.when_matching(index).next().is_some()
    }

    fn is_value_excused(&self, index: usize, unless: &Condition) -> bool {
        let (form, range) = &self.actions.origins[index];
        let commands = &self.actions.effects.commands[range.clone()];
        let spans_commands =
            |when: &Condition| !commands.iter().any(|command| when.matches(&command.source));
        if *form != Form::ShellLine
            || commands.is_empty()
            || self.when_matching(index).any(spans_commands)
        {
            return unless.matches(&self.values[index].text);
        }
        let accused = &self.commands[range.clone()];
        let counts_all = !accused.contains(&true);
        let mut counted = commands.iter().zip(accused).filter(|(_, is_it)| **is_it || counts_all);
        counted.all(|(command, _)| excuses(unless, command))
    }

    fn when_matching(&self, index: usize) -> impl Iterator<Item = &Condition> {
        let value = &self.values[index];
        self.when
            .iter()
            .filter(|when| when.is_about(value, self.arguments) && when.matches(&value.text))
    }
}

/// A command goes by its text, and by its words once its variables are resolved. Not so with a
/// wildcard, since one of the files that it stands for would then excuse the others.
fn excuses(unless: &Condition, command: &Command) -> bool {
    let has_variables =
        || command.source.contains('$') && !command.source.contains(['*', '?', '[']);
    unless.matches(&command.source) || has_variables() && unless.matches(&command.words.join(" "))
}
