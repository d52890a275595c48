//! Running brush-parser's tokenizer within bounds, and correcting what it is known to get wrong.

use std::io::{self, BufRead, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};

use brush_parser::{Parser, ParserOptions, SourceSpan, Token, TokenizerOptions};

use super::mend::mend;
use crate::limits::{Budget, DEEPEST_NESTING, Limit};

/// The tokenizer calls itself for each of these.
const EXPANSIONS: [&str; 3] = ["$(", "${", "$["];

/// Enough for `DEEPEST_NESTING` levels in a debug build, and well within any thread's stack.
const MOST_STACK_BYTES: usize = 768 << 10;

/// The tokenizer takes quadratic time in what follows a here-document's `<<` on the same line.
const MOST_BYTES_AFTER_HERE_OPERATOR: usize = 8 << 10;

/// A text to parse. The parser counts positions in characters, and this turns them into text.
pub(crate) struct Source {
    text: String,
    /// The byte offset of each character. It is empty for ASCII, where the two are the same.
    offsets: Vec<usize>,
}

impl Source {
    pub(crate) fn new(text: &str) -> Self {
        // Without two final line breaks, the tokenizer never returns from `cat <<'' \`.
        let text = format!("{text}\n\n");
        let offsets = || text.char_indices().map(|(at, _)| at).collect();
        Self { offsets: if text.is_ascii() { Vec::new() } else { offsets() }, text }
    }

    /// The text between two positions. A token's start may lie in the blanks before it.
    pub(crate) fn between(&self, start: usize, end: usize) -> &str {
        let offset = |position: usize| match self.offsets.as_slice() {
            [] => position,
            offsets => offsets.get(position).copied().unwrap_or(self.text.len()),
        };
        self.text.get(offset(start)..offset(end)).unwrap_or_default()
    }

    /// The words between two positions, without the blanks and joined lines before the first.
    pub(crate) fn words_between(&self, start: usize, end: usize) -> &str {
        let mut text = self.between(start, end);
        while let Some(rest) = text.strip_prefix([' ', '\t', '\n']).or(text.strip_prefix("\\\n")) {
            text = rest;
        }
        text
    }

    /// Gives `None` if the text ends inside a quote, an expansion or a here-document.
    pub(super) fn tokens(&self, budget: &Budget) -> Result<Option<Vec<Token>>, Limit> {
        budget.spend_on_text(self.text.len())?;
        let mended = mend(&self.text);
        let text = mended.as_deref().unwrap_or(&self.text);
        check_here_operators(text, budget)?;
        let tokens = tokenize(text, budget)?;
        Ok(tokens.map(|tokens| self.with_words_as_written(tokens, mended.is_some())))
    }

    /// The tokenizer rebuilds a word with an expansion from the tokens inside it, and not always
    /// exactly. After a `<<` it even moves those tokens out in front of the word.
    fn with_words_as_written(&self, tokens: Vec<Token>, is_text_changed: bool) -> Vec<Token> {
        let mut corrected: Vec<Token> = Vec::with_capacity(tokens.len());
        let mut tokens = tokens.into_iter();
        while let Some(token) = tokens.next() {
            match token {
                Token::Word(word, span)
                    if is_text_changed || EXPANSIONS.iter().any(|start| word.contains(start)) =>
                {
                    while corrected.pop_if(|last| is_within(last.location(), &span)).is_some() {}
                    let written = self.words_between(span.start.index, span.end.index);
                    corrected.push(Token::Word(written.to_owned(), span));
                }
                token if tokens_of_here_document(&token) > 0 => {
                    let strips_tabs = token.to_str() == "<<-";
                    let (tag, mut body, end) = (tokens.next(), tokens.next(), tokens.next());
                    if is_text_changed && let Some(Token::Word(text, span)) = &mut body {
                        *text = self.here_document(span, strips_tabs);
                    }
                    corrected.extend([Some(token), tag, body, end].into_iter().flatten());
                }
                token => corrected.push(token),
            }
        }
        corrected
    }

    /// A body's span takes in the line with its closing tag.
    fn here_document(&self, span: &SourceSpan, strips_tabs: bool) -> String {
        let mut lines = self.between(span.start.index, span.end.index).split_inclusive('\n');
        lines.next_back();
        lines.map(|line| if strips_tabs { line.trim_start_matches('\t') } else { line }).collect()
    }
}

/// After `<<` come a here-document's tag, its body and its closing tag.
pub(super) fn tokens_of_here_document(token: &Token) -> usize {
    if matches!(token, Token::Operator(text, _) if text == "<<" || text == "<<-") { 3 } else { 0 }
}

fn is_within(inner: &SourceSpan, outer: &SourceSpan) -> bool {
    inner.start.index > outer.start.index && inner.end.index <= outer.end.index
}

fn tokenize(text: &str, budget: &Budget) -> Result<Option<Vec<Token>>, Limit> {
    let expansions: usize = EXPANSIONS.iter().map(|start| text.matches(start).count()).sum();
    if expansions > DEEPEST_NESTING && StackGauge::would_overflow(text) {
        return Err(Limit::Nesting);
    }
    let tokenize = || brush_parser::uncached_tokenize_str(text, &TokenizerOptions::default()).ok();
    let tokens = catch_unwind(tokenize).ok().flatten();
    // The tokens inside an expansion, or before a failure, took time too and are not in the list.
    budget.spend(tokens.as_ref().map_or(0, Vec::len).max(text.len() / 4))?;
    Ok(tokens)
}

fn check_here_operators(text: &str, budget: &Budget) -> Result<(), Limit> {
    let mut start = 0;
    while let Some(at) = text[start..].find("<<").map(|found| start + found) {
        let mut line_ends = text[at..].match_indices('\n').map(|(length, _)| at + length);
        start = line_ends.find(|&end| !text[..end].ends_with('\\')).unwrap_or(text.len());
        // If the text before it is incomplete, then this `<<` is quoted or in a here-document.
        if start - at > MOST_BYTES_AFTER_HERE_OPERATOR
            && !text[at..].starts_with("<<<")
            && tokenize(&format!("{}\n\n", &text[..at]), budget)?.is_some()
        {
            return Err(Limit::Expansion);
        }
    }
    Ok(())
}

/// Measures how deep the tokenizer recurses. It asks its reader for each character from the depth
/// that it has reached, so the reader can see that depth, and fail before the stack overflows.
struct StackGauge<'a> {
    unread: &'a [u8],
    first_address: usize,
    is_too_deep: bool,
}

impl StackGauge<'_> {
    fn would_overflow(text: &str) -> bool {
        let first_address = stack_address();
        let mut gauge = StackGauge { unread: text.as_bytes(), first_address, is_too_deep: false };
        let read = || Parser::new(&mut gauge, &ParserOptions::default()).parse_program().is_ok();
        _ = catch_unwind(AssertUnwindSafe(read));
        gauge.is_too_deep
    }
}

fn stack_address() -> usize {
    let local = 0_u8;
    std::ptr::from_ref(std::hint::black_box(&local)).addr()
}

impl BufRead for StackGauge<'_> {
    /// The end of the text is an error too, so that the grammar never runs on unprepared tokens.
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.is_too_deep |= self.first_address.abs_diff(stack_address()) > MOST_STACK_BYTES;
        if self.is_too_deep || self.unread.is_empty() {
            return Err(io::ErrorKind::Other.into());
        }
        Ok(self.unread)
    }

    fn consume(&mut self, bytes: usize) {
        self.unread.consume(bytes);
    }
}

impl Read for StackGauge<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?;
        self.unread.read(buffer)
    }
}
