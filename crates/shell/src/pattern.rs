//! Patterns on a command, such as `git push --force|-f !--dry-run`.

use serde::{Deserialize, Serialize};

use crate::effects::Command;
use crate::programs::{Arguments, Flag, Flags, Kind, Role, Value, name_of, names_of};
use crate::wildcard;

/// Matching tries each of a pattern's words on each of a command's.
const LONGEST: usize = 1024;

#[derive(Debug, Serialize, Deserialize)]
pub struct CommandPattern {
    /// Wildcard patterns for the program's name.
    programs: Vec<String>,
    required: Vec<Term>,
    /// Wildcard patterns for whole words.
    forbidden: Vec<String>,
}

/// One word of a pattern, of whose alternatives any will do.
#[derive(Debug, Serialize, Deserialize)]
struct Term {
    /// As written, with their dashes and any `=value`.
    flags: Vec<String>,
    /// Wildcard patterns.
    operands: Vec<String>,
}

/// A command's arguments, with what a pattern needs to know beside them.
struct Subject<'a> {
    arguments: Arguments<'a>,
    home: Option<&'a str>,
    is_parsed: bool,
}

impl CommandPattern {
    /// The error says what is wrong, in a clause.
    pub fn parse(written: &str) -> Result<Self, String> {
        if written.len() > LONGEST {
            return Err(format!("it is longer than {LONGEST} bytes"));
        }
        let mut words = written.split_whitespace();
        let first = words.next().ok_or("it is empty")?;
        if first.starts_with(['-', '!']) {
            return Err("it must start with a program, or with `*` for any".to_owned());
        }
        let programs = alternatives(first)?.map(|name| as_wildcard(&name_of(name))).collect();
        let mut pattern = Self { programs, required: Vec::new(), forbidden: Vec::new() };
        for word in words {
            if let Some(word) = word.strip_prefix('!') {
                let words = alternatives(word)?.map(|word| word.trim_start_matches('!'));
                pattern.forbidden.extend(words.map(as_wildcard));
            } else {
                let (flags, operands): (Vec<_>, _) =
                    alternatives(word)?.partition(|word| is_flag(word));
                let operands = operands.into_iter().map(as_wildcard).collect();
                pattern
                    .required
                    .push(Term { flags: flags.into_iter().map(str::to_owned).collect(), operands });
            }
        }
        Ok(pattern)
    }

    /// `home` is what a `~` in the pattern stands for.
    pub fn matches(&self, command: &Command, home: Option<&str>) -> bool {
        let is_program = |word: &String| {
            let name = name_of(word);
            names_of(&name).any(|name| self.programs.iter().any(|it| wildcard::matches(it, name)))
        };
        let candidates = if command.is_parsed { 1 } else { command.words.len() };
        let Some(start) = command.words.iter().take(candidates).position(is_program) else {
            return false;
        };
        let arguments = Arguments::new(&command.words[start..]);
        let subject = Subject { arguments, home, is_parsed: command.is_parsed };
        // In a line that did not parse, an excusing word may belong to a comment or a quote.
        let is_excused =
            command.is_parsed && self.forbidden.iter().any(|word| subject.has_word(word));
        !is_excused
            && self.operands_left(&subject).is_some_and(|terms| subject.has_operands(&terms))
    }

    /// What a command has of the pattern's words, if it matches. A flag is spelt as the pattern has
    /// it, and so has no value that the pattern does not name. A bare `*` names nothing.
    pub fn words_in(&self, command: &Command, home: Option<&str>) -> Vec<String> {
        let subject = Subject { arguments: Arguments::new(&command.words), home, is_parsed: true };
        let word_for = |term: &Term| {
            let flag = term.flags.iter().find(|flag| subject.has_flag(flag)).map(String::as_str);
            let mut values = subject.arguments.values.iter().filter(|it| it.role != Role::Text);
            let is_named = !term.operands.iter().any(|operand| operand == "*");
            let operand = values.find(|it| is_named && subject.is_among(it.text, &term.operands));
            flag.or(operand.map(|value| value.text)).map(str::to_owned)
        };
        let terms = if self.matches(command, home) { &self.required[..] } else { &[] };
        terms.iter().filter_map(word_for).collect()
    }

    /// The terms that must be among the operands, or `None` if a flag is missing. A term that is
    /// the value of the flag before it, as `prod` in `-n prod`, can be anywhere with that flag.
    fn operands_left(&self, subject: &Subject<'_>) -> Option<Vec<&Term>> {
        let mut left = Vec::new();
        let mut previous_flags: &[String] = &[];
        for term in &self.required {
            let is_value = |flag: &Flag<'_>| {
                previous_flags.iter().any(|spelling| flag.is(spelling))
                    && flag.value.is_some_and(|value| subject.is_among(value, &term.operands))
            };
            let is_met = term.flags.iter().any(|flag| subject.has_flag(flag));
            if !is_met && term.operands.is_empty() {
                return None;
            }
            // Where a subcommand is due, it must not be taken for the value of a flag.
            let is_subcommand = |value: &Value<'_>| {
                value.kind == Kind::Subcommand && subject.is_among(value.text, &term.operands)
            };
            let is_value = subject.arguments.flags.iter().any(is_value)
                && !subject.arguments.values.iter().any(is_subcommand);
            left.extend((!is_met && !is_value).then_some(term));
            previous_flags = &term.flags;
        }
        Some(left)
    }
}

impl Term {
    /// No subcommand is spelt like a path or an address, or begins with a wildcard.
    fn may_be_a_subcommand(&self) -> bool {
        let is_name = |word: &String| {
            word.starts_with(char::is_alphabetic) && !word.contains(['/', '.', '=', '@'])
        };
        self.operands.iter().all(is_name)
    }
}

impl Subject<'_> {
    fn has_flag(&self, written: &str) -> bool {
        let (spelling, value) =
            written.split_once('=').map_or((written, None), |(s, v)| (s, Some(v)));
        let has_value = |flag: &Flag<'_>| {
            value.is_none_or(|value| {
                flag.value.is_some_and(|given| self.is_among(given, &[as_wildcard(value)]))
            })
        };
        let flags = || self.arguments.flags.iter();
        let has = |spelling: &str| flags().any(|flag| flag.is(spelling) && has_value(flag));
        let is_cluster =
            !spelling.starts_with("--") && self.arguments.program.flags != Flags::OneDash;
        let is_one_word = is_cluster
            && (spelling.len() > 2 && (value.is_some() || spelling[1..].parse::<u64>().is_ok())
                || !spelling[1..].chars().all(char::is_alphanumeric));
        if spelling.contains('*') || is_one_word {
            // The flags of one cluster share a word.
            let words = self.arguments.flags.chunk_by(|a, b| a.word == b.word);
            let patterns = [as_wildcard(written), as_wildcard(written) + "=*"];
            words
                .map(|flags| &self.arguments.words[flags[0].word])
                .any(|word| self.is_among(word, &patterns))
        } else if is_cluster {
            spelling[1..].chars().all(|letter| has(&format!("-{letter}")))
        } else {
            has(spelling)
        }
    }

    /// A word counts in its own right, not as a message or as the value of a flag that looks like it.
    fn has_word(&self, pattern: &str) -> bool {
        let Arguments { words, flags, values, .. } = &self.arguments;
        let patterns = [pattern.to_owned()];
        if is_flag(pattern) {
            flags.chunk_by(|a, b| a.word == b.word).any(|cluster| {
                let word = &words[cluster[0].word];
                let has_letter = cluster.len() > 1
                    && !word.contains('=')
                    && cluster.iter().any(|flag| flag.is(pattern));
                has_letter || self.is_among(word, &patterns)
            })
        } else {
            values
                .iter()
                .any(|value| self.is_operand(value) && self.is_among(value.text, &patterns))
        }
    }

    fn has_operands(&self, terms: &[&Term]) -> bool {
        let values = &self.arguments.values;
        // The row whose subcommand is due next, if one is.
        let mut row = Some(self.arguments.program).filter(|_| self.is_parsed);
        let mut next = 0;
        terms.iter().all(|term| {
            let is_match = |&index: &usize| {
                let value = &values[index];
                self.is_operand(value)
                    && !is_setting(value)
                    && self.is_among(value.text, &term.operands)
            };
            let parent = row.filter(|row| row.subcommands.is_some() && term.may_be_a_subcommand());
            let found = match parent {
                Some(_) => self.subcommands(next).find(is_match),
                None => (next..values.len()).find(is_match),
            };
            let Some(index) = found else { return false };
            (row, next) = (parent.and_then(|row| row.subcommand(values[index].text)), index + 1);
            true
        })
    }

    /// From `start` on, the indices of the values that may be a subcommand: the first operand, and
    /// those before it that could also be a flag's value. A toolchain such as `+nightly` is none.
    fn subcommands(&self, start: usize) -> impl Iterator<Item = usize> {
        let values = self.arguments.values.iter().enumerate().skip(start);
        let candidates = values.filter(|(_, value)| {
            !matches!(value.kind, Kind::OfFlag(_)) && !value.text.starts_with('+')
        });
        let mut is_over = false;
        let candidates = candidates.take_while(move |(_, value)| {
            !std::mem::replace(&mut is_over, value.kind != Kind::OperandOrValue)
        });
        candidates.map(|(index, _)| index)
    }

    /// A flag's value counts if it is a word of its own, as it would if the flag were not known.
    fn is_operand(&self, value: &Value<'_>) -> bool {
        match value.kind {
            Kind::OfFlag(flag) => {
                value.role != Role::Text && self.arguments.flags[flag].word != value.word
            }
            _ => true,
        }
    }

    /// A folder is the same with and without a final slash, and a path with and without `./`.
    fn is_among(&self, word: &str, patterns: &[String]) -> bool {
        let trimmed = Some(word.trim_end_matches('/'))
            .filter(|rest| !rest.is_empty())
            .unwrap_or(word.get(..1).unwrap_or(word));
        patterns.iter().any(|pattern| {
            let after_home =
                ["~", "$HOME", "${HOME}"].iter().find_map(|home| pattern.strip_prefix(home));
            let from_home = after_home.zip(self.home).map(|(rest, home)| as_wildcard(home) + rest);
            let spellings = [Some(pattern.as_str()), from_home.as_deref()].into_iter().flatten();
            spellings
                .flat_map(|pattern| {
                    [
                        pattern,
                        pattern
                            .strip_suffix('/')
                            .filter(|rest| !rest.is_empty())
                            .unwrap_or(pattern),
                    ]
                })
                .any(|pattern| {
                    wildcard::matches(pattern, word)
                        || trimmed != word && wildcard::matches(pattern, trimmed)
                        || trimmed
                            .strip_prefix("./")
                            .is_some_and(|rest| wildcard::matches(pattern, rest))
                })
        })
    }
}

/// Whether it is known to be the value of a flag, and is no file or command.
fn is_setting(value: &Value<'_>) -> bool {
    matches!((value.kind, value.role), (Kind::OfFlag(_), Role::Value | Role::Folder))
}

fn is_flag(word: &str) -> bool {
    word.len() > 1 && word.starts_with('-')
}

fn alternatives(word: &str) -> Result<impl Iterator<Item = &str>, String> {
    let is_operator = word.chars().all(|character| "|&;<>".contains(character));
    if word.is_empty() {
        Err("a `!` must touch the word that it rules out".to_owned())
    } else if is_operator {
        Err(format!(
            "it is about one command, so it cannot have `{word}`; use `when` for a whole line"
        ))
    } else if word.split('|').any(str::is_empty) {
        Err(format!("`{word}` has an empty alternative; write `a|b` with no spaces"))
    } else {
        Ok(word.split('|'))
    }
}

/// In a pattern, `*` is the only wildcard.
fn as_wildcard(word: &str) -> String {
    word.replace('\\', "\\\\").replace('?', "\\?").replace('[', "\\[")
}
