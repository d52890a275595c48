//! Making tokens safe for brush-parser's grammar. This pass refuses deep nesting, pays for
//! backtracking in advance, and respells the constructs that the grammar lacks or cannot bound as
//! others that run the same commands.

use std::collections::VecDeque;

use brush_parser::{SourceSpan, Token};

use super::tokens::tokens_of_here_document;
use crate::limits::{Budget, DEEPEST_NESTING, Limit};

/// The reserved words that open a construct, each with the one that closes it.
const CONSTRUCTS: &[(&str, &str)] = &[
    ("if", "fi"),
    ("while", "done"),
    ("until", "done"),
    ("for", "done"),
    ("select", "done"),
    ("case", "esac"),
    ("{", "}"),
];

/// The words after which another reserved word can follow.
const BEFORE_RESERVED: &[&str] =
    &["if", "then", "elif", "else", "fi", "while", "until", "do", "done", "esac", "{", "}", "!"];

/// Stands among the open constructs for the `(` of `name=(…)`, in which no word is reserved.
const ARRAY: &str = "=)";
/// Stands there for the `(` of `<(…)`, after which a command's arguments go on.
const PROCESS: &str = "<)";

#[derive(Default)]
pub(super) struct Prepared {
    pub(super) tokens: Vec<Token>,
    /// The position just after the first `)` that closes nothing.
    pub(super) first_unmatched_parenthesis: Option<usize>,
    /// Whether the tokenizer has lost a test's `]]`, so that later commands would pass for its words.
    pub(super) is_misread: bool,
}

#[derive(Default)]
struct Pass {
    ahead: VecDeque<Token>,
    done: Prepared,
    /// What would close each open construct, innermost last.
    open: Vec<&'static str>,
    /// Whether a word would be an argument here, and so could not be a reserved word.
    is_in_arguments: bool,
    /// Whether the last token was the reserved word that begins a function or a loop over words.
    expects_a_name: bool,
}

pub(super) fn prepare(tokens: Vec<Token>, budget: &Budget) -> Result<Prepared, Limit> {
    let mut pass = Pass { ahead: tokens.into(), ..Pass::default() };
    while let Some(token) = pass.ahead.pop_front() {
        let here_document = tokens_of_here_document(&token).min(pass.ahead.len());
        match token {
            Token::Operator(text, span) => pass.operator(text, span),
            Token::Word(text, span) => pass.word(text, span),
        }
        pass.done.tokens.extend(pass.ahead.drain(..here_document));
        if pass.open.len() > DEEPEST_NESTING {
            return Err(Limit::Nesting);
        }
        // The grammar may read the last item of each `case` twice.
        let cases = pass.open.iter().filter(|closer| **closer == "esac").count();
        budget.spend(2_usize.saturating_pow(cases as u32) - 1)?;
    }
    Ok(pass.done)
}

impl Pass {
    fn operator(&mut self, text: String, span: SourceSpan) {
        self.expects_a_name = false;
        let previous = self.done.tokens.last().map_or("", Token::to_str);
        let innermost = self.open.last().copied();
        match (text.as_str(), innermost) {
            ("(", _) if matches!(previous, "<" | ">") => self.open.push(PROCESS),
            ("(", _) if previous.ends_with('=') => self.open.push(ARRAY),
            ("(", _) => {
                let (is_after_for, is_second) = (previous == "for", previous == "(");
                if let Some(length) = self.length_of_arithmetic(&span) {
                    let start: &[&str] = if is_after_for { &["_", "in"] } else { &["let"] };
                    self.flatten(start, length, &span);
                    if is_after_for && self.next() != ";" {
                        self.push_operator(";", &span);
                    }
                    return;
                }
                // The grammar would take `( (a) )` for arithmetic.
                if is_second {
                    self.push_operator("\n", &span);
                }
                self.open.push(")");
            }
            (")", Some(")" | ARRAY | PROCESS)) => _ = self.open.pop(),
            (")", None) => _ = self.done.first_unmatched_parenthesis.get_or_insert(span.end.index),
            _ => {}
        }
        self.is_in_arguments =
            text.contains(['<', '>']) || text == ")" && matches!(innermost, Some(ARRAY | PROCESS));
        self.done.tokens.push(Token::Operator(text, span));
    }

    fn word(&mut self, text: String, span: SourceSpan) {
        let innermost = self.open.last().copied();
        let is_reserved_here = !self.is_in_arguments && innermost != Some(ARRAY);
        let is_case_pattern = matches!(self.next(), ")" | "|");
        let is_a_name = std::mem::take(&mut self.expects_a_name);
        self.is_in_arguments =
            !(is_reserved_here && (BEFORE_RESERVED.contains(&&*text) || is_a_name));
        match text.as_str() {
            name if is_a_name => self.push_word(name, &span),
            "[[" if is_reserved_here => {
                let end = self.ahead.iter().position(|it| matches!(it.to_str(), "]]" | "[["));
                self.done.is_misread |= end.is_none_or(|at| self.ahead[at].to_str() == "[[");
                self.flatten(&["test"], end.map_or(self.ahead.len(), |at| at + 1), &span);
            }
            "time" | "coproc" if is_reserved_here && self.skip_to_compound_command(&text) => {
                self.is_in_arguments = false;
            }
            closer if is_reserved_here && innermost == Some(closer) => {
                self.open.pop();
                self.push_word(closer, &span);
                // The grammar would take `esac)` for a pattern. It cannot with `>&1` between them.
                if closer == "esac" && is_case_pattern {
                    self.push_operator(">&", &span);
                    self.push_word("1", &span);
                }
            }
            word if is_reserved_here && !is_case_pattern => {
                let construct = CONSTRUCTS.iter().find(|(opener, _)| *opener == word);
                self.open.extend(construct.map(|(_, closer)| closer));
                self.expects_a_name = matches!(word, "function" | "for" | "select");
                self.is_in_arguments &= !self.expects_a_name;
                self.push_word(if word == "select" { "for" } else { word }, &span);
            }
            word => self.push_word(word, &span),
        }
    }

    /// Before a simple command, `time` and `coproc` are wrappers like any other. Before a compound
    /// one they are dropped, with an option or a name that they have.
    fn skip_to_compound_command(&mut self, keyword: &str) -> bool {
        let starts_compound = |token: &Token| {
            let text = token.to_str();
            matches!(text, "(" | "[[" | "!" | "time")
                || CONSTRUCTS.iter().any(|(opener, _)| *opener == text)
        };
        let may_have_word = keyword == "coproc" || self.next() == "-p";
        let skipped =
            self.ahead.iter().take(1 + usize::from(may_have_word)).position(starts_compound);
        self.ahead.drain(..skipped.unwrap_or(0));
        skipped.is_some()
    }

    /// How many more tokens belong to a `((…))` that starts with the `(` at `first`, if one does.
    fn length_of_arithmetic(&self, first: &SourceSpan) -> Option<usize> {
        let touches = |before: &SourceSpan, index: usize, text: &str| {
            let is_next = |token: &Token| token.location().end.index == before.end.index + 1;
            self.ahead.get(index).is_some_and(|token| token.to_str() == text && is_next(token))
        };
        if !touches(first, 0, "(") {
            return None;
        }
        let mut open = 0;
        let inner_end = self.ahead.iter().position(|token| {
            open += isize::from(token.to_str() == "(") - isize::from(token.to_str() == ")");
            open == 0
        })?;
        touches(self.ahead[inner_end].location(), inner_end + 1, ")").then_some(inner_end + 2)
    }

    /// Replaces a test or a calculation by a simple command with its words, since only the
    /// substitutions in those can run anything.
    fn flatten(&mut self, start: &[&str], length: usize, span: &SourceSpan) {
        start.iter().for_each(|word| self.push_word(word, span));
        for token in self.ahead.drain(..length).collect::<Vec<_>>() {
            if let Token::Word(word, span) = token {
                self.push_word(&word, &span);
            }
        }
        self.is_in_arguments = false;
        if BEFORE_RESERVED.contains(&self.next()) {
            self.push_operator(";", span);
        }
    }

    /// Empty quotes change nothing in a word, and keep the grammar from reading it as an array's
    /// subscript (in exponential time), as a file descriptor (with a panic if it is large), or as a
    /// reserved word that should have been respelt.
    fn push_word(&mut self, word: &str, span: &SourceSpan) {
        let after_name = word.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        let is_large_number = word.len() > 9 && word.bytes().all(|byte| byte.is_ascii_digit());
        let is_misread = after_name.starts_with('[') || is_large_number || word == "coproc";
        let word = if is_misread { format!("''{word}") } else { word.to_owned() };
        self.done.tokens.push(Token::Word(word, span.clone()));
    }

    fn push_operator(&mut self, operator: &str, span: &SourceSpan) {
        self.done.tokens.push(Token::Operator(operator.to_owned(), span.clone()));
    }

    fn next(&self) -> &str {
        self.ahead.front().map_or("", Token::to_str)
    }
}
