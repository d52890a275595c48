//! The first stage of expanding a word: quotes are removed, and each `$` and backquote is replaced
//! by what it stands for.

use std::rc::Rc;

use super::letter::{Letter, text_of};
use super::parameter::{self, Parameter};
use crate::effects::UNKNOWN;
use crate::limits::{Budget, Limit};
use crate::{escapes, syntax};

/// What a word needs from the shell that it is expanded in.
pub(crate) trait Shell {
    /// A variable's elements, of which only an array has several. `None` if it is not known.
    fn variable(&mut self, name: &str) -> Option<Rc<[String]>>;

    fn assign(&mut self, name: &str, value: String);

    /// Records the commands of a substitution, and gives what they would print.
    fn output_of(&mut self, script: &str) -> Result<String, Limit>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Quoting {
    None,
    Double,
    HereDocument,
}

pub(super) struct Reader<'a> {
    pub(super) rest: &'a str,
    pub(super) shell: &'a mut dyn Shell,
    pub(super) budget: &'a Budget,
}

impl<'a> Reader<'a> {
    /// Reads through the character `end`, or else to the end of the text.
    pub(super) fn read(
        &mut self,
        quoting: Quoting,
        end: Option<char>,
    ) -> Result<Vec<Letter>, Limit> {
        let mut letters = Vec::new();
        while let Some(character) = self.next().filter(|character| Some(*character) != end) {
            match (character, quoting) {
                ('\\', _) => letters.extend(self.escaped(quoting).map(Letter::Quoted)),
                ('\'', Quoting::None) => {
                    let (quoted, rest) = self.rest.split_once('\'').unwrap_or((self.rest, ""));
                    self.rest = rest;
                    letters.extend(quoted.chars().map(Letter::Quoted).chain([Letter::Quotes]));
                }
                ('"', Quoting::None | Quoting::Double) => {
                    // Quotes around a list with no elements leave no word behind.
                    let is_list = self.rest.starts_with("$@\"") || self.rest.starts_with("${@}\"");
                    letters.extend(self.read(Quoting::Double, Some('"'))?);
                    letters.extend((!is_list).then_some(Letter::Quotes));
                }
                ('$', Quoting::None) if self.skip("'") => {
                    let quoted = escapes::decode(escapes::take_until(&mut self.rest, '\''));
                    letters.extend(quoted.chars().map(Letter::Quoted).chain([Letter::Quotes]));
                }
                ('$', Quoting::None) if self.rest.starts_with('"') => {}
                ('$', _) => letters.extend(self.after_dollar(quoting)?),
                ('`', _) => {
                    let script =
                        unescape_backquoted(escapes::take_until(&mut self.rest, '`'), quoting);
                    letters.extend(self.substitute(&script, quoting)?);
                }
                (_, Quoting::None) => letters.push(Letter::Bare(character)),
                _ => letters.push(Letter::Quoted(character)),
            }
        }
        Ok(letters)
    }

    /// What a backslash and the character after it stand for.
    fn escaped(&mut self, quoting: Quoting) -> Option<char> {
        match quoting {
            _ if self.skip("\n") => None,
            Quoting::None => self.next(),
            Quoting::Double if self.rest.starts_with('"') => self.next(),
            _ if self.rest.starts_with(['$', '`', '\\']) => self.next(),
            _ => Some('\\'),
        }
    }

    fn after_dollar(&mut self, quoting: Quoting) -> Result<Vec<Letter>, Limit> {
        if let Some(expression) = self.arithmetic()? {
            let _level = self.budget.descend()?;
            let mut inner = Reader { rest: expression, shell: self.shell, budget: self.budget };
            inner.read(Quoting::HereDocument, None)?;
            self.letters(&[UNKNOWN], quoting)
        } else if self.skip("(") {
            let end = syntax::end_of_substitution(self.rest, self.budget)?;
            let (script, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
            self.rest = rest.get(1..).unwrap_or_default();
            self.substitute(script, quoting)
        } else if self.skip("{") {
            self.braced_parameter(quoting)
        } else if let Some(name) = parameter::take_name(&mut self.rest, false) {
            let value = Parameter::named(name).select(self.shell.variable(name));
            self.value_letters(value.as_deref(), quoting)
        } else {
            Ok(vec![Letter::Quoted('$')])
        }
    }

    /// Takes the expression of a `$((…))`. That is not one if its parentheses close apart.
    fn arithmetic(&mut self) -> Result<Option<&'a str>, Limit> {
        let Some(inside) = self.rest.strip_prefix("((") else { return Ok(None) };
        let end = syntax::closing_parenthesis(inside, self.budget)?;
        Ok(end.and_then(|end| {
            self.rest = inside[end..].strip_prefix("))")?;
            Some(&inside[..end])
        }))
    }

    fn braced_parameter(&mut self, quoting: Quoting) -> Result<Vec<Letter>, Limit> {
        let _level = self.budget.descend()?;
        let parameter = Parameter::take(&mut self.rest);
        let operator = parameter::take_operator(&mut self.rest);
        let is_pattern = operator.starts_with(['#', '%', '/']) && quoting != Quoting::HereDocument;
        let operand = self.read(if is_pattern { Quoting::None } else { quoting }, Some('}'))?;
        let value = parameter.select(self.shell.variable(parameter.name));
        let is_set = value.as_ref().is_some_and(|elements| {
            elements.iter().any(|element| !element.is_empty() || !operator.starts_with(':'))
        });
        // A variable from outside the line may be set or not. The operand is what can be judged.
        let takes_operand = match operator.trim_start_matches(':') {
            "-" | "=" => !is_set,
            "+" if value.is_some() && !is_set => return Ok(Vec::new()),
            "+" => true,
            _ => false,
        };
        if !takes_operand {
            let change =
                |value: Rc<[_]>| parameter::change(&value, operator, &operand, self.budget);
            let changed = value.map(change).transpose()?.flatten();
            return self.value_letters(changed.as_deref(), quoting);
        }
        if operator.ends_with('=') {
            self.shell.assign(parameter.name, text_of(&operand));
        }
        let as_expanded = |letter| match letter {
            Letter::Bare(blank @ (' ' | '\t' | '\n' | '{' | ',' | '}')) => Letter::Expanded(blank),
            other => other,
        };
        Ok(operand.into_iter().map(as_expanded).collect())
    }

    fn substitute(&mut self, script: &str, quoting: Quoting) -> Result<Vec<Letter>, Limit> {
        let output = self.shell.output_of(script)?;
        self.letters(&[output.trim_end_matches('\n')], quoting)
    }

    fn value_letters(
        &self,
        value: Option<&[String]>,
        quoting: Quoting,
    ) -> Result<Vec<Letter>, Limit> {
        value
            .map_or_else(|| self.letters(&[UNKNOWN], quoting), |known| self.letters(known, quoting))
    }

    fn letters(
        &self,
        elements: &[impl AsRef<str>],
        quoting: Quoting,
    ) -> Result<Vec<Letter>, Limit> {
        let letter = if quoting == Quoting::None { Letter::Expanded } else { Letter::Quoted };
        let mut letters = Vec::new();
        for (index, element) in elements.iter().enumerate() {
            self.budget.spend_on_text(element.as_ref().len() * 2)?;
            letters.extend((index > 0).then_some(Letter::Break));
            letters.extend(element.as_ref().chars().map(letter));
        }
        Ok(letters)
    }

    fn next(&mut self) -> Option<char> {
        escapes::take_character(&mut self.rest)
    }

    fn skip(&mut self, start: &str) -> bool {
        self.rest.strip_prefix(start).map(|rest| self.rest = rest).is_some()
    }
}

fn unescape_backquoted(script: &str, quoting: Quoting) -> String {
    let is_escapable = |c: &char| "$`\\".contains(*c) || *c == '"' && quoting == Quoting::Double;
    let mut characters = script.chars().peekable();
    let next = || match characters.next()? {
        '\\' => characters.next_if(is_escapable).or(Some('\\')),
        plain => Some(plain),
    };
    std::iter::from_fn(next).collect()
}
