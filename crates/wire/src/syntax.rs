//! The one pass that checks bytes against the JSON grammar. Everything else in this crate relies
//! on it, and skips over values without checking them again.
//!
//! Strings are not checked for valid UTF-8 or paired surrogates: that is between the two ends.

use std::ops::Range;

/// A value of this many bytes is noted, down to the depth of the text in a result's block and a
/// little further. Passing over it again would be most of the work on a large message.
const LONG: usize = 1024;
const DEEPEST_NOTED: usize = 6;

/// What is known of bytes that hold exactly one value.
#[derive(Clone)]
pub(crate) struct Checked {
    pub(crate) whole: Range<usize>,
    /// The long values in it, in order of their starts.
    pub(crate) long: Vec<Range<usize>>,
}

/// Why some bytes are not JSON that we accept.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum SyntaxError {
    #[error("invalid JSON at byte {at}: expected {expected}")]
    Unexpected { at: usize, expected: &'static str },
    #[error("JSON is nested more than {limit} levels deep (limits.json_depth)")]
    TooDeep { limit: usize },
}

/// If the value is an object, `member` gets the depth, key and value of each member at depth 0, after
/// those at depth 1 inside it.
pub(crate) fn check(
    bytes: &[u8],
    max_depth: usize,
    member: &mut dyn FnMut(usize, Range<usize>, Range<usize>),
) -> Result<Checked, SyntaxError> {
    let mut checker =
        Checker { bytes, at: skip_space(bytes, 0), max_depth, member, long: Vec::new() };
    let start = checker.at;
    checker.value(0)?;
    let end = checker.at;
    checker.long.sort_unstable_by_key(|span| span.start);
    match checker.peek() {
        None => Ok(Checked { whole: start..end, long: checker.long }),
        Some(_) => Err(checker.expected("the end of the text")),
    }
}

pub(crate) fn skip_space(bytes: &[u8], mut at: usize) -> usize {
    while matches!(bytes.get(at), Some(b' ' | b'\t' | b'\r' | b'\n')) {
        at += 1;
    }
    at
}

struct Checker<'a> {
    bytes: &'a [u8],
    at: usize,
    max_depth: usize,
    member: &'a mut dyn FnMut(usize, Range<usize>, Range<usize>),
    long: Vec<Range<usize>>,
}

impl Checker<'_> {
    fn value(&mut self, depth: usize) -> Result<(), SyntaxError> {
        let (first, start) = (self.peek(), self.at);
        match first {
            Some(b'{' | b'[') if depth >= self.max_depth => {
                Err(SyntaxError::TooDeep { limit: self.max_depth })
            }
            Some(b'{') => self.list(b'}', "`,` or `}`", |this| this.pair(depth)),
            Some(b'[') => self.list(b']', "`,` or `]`", |this| this.value(depth + 1)),
            Some(b'"') => self.string(),
            Some(b'-' | b'0'..=b'9') => self.number(),
            _ => self.literal(),
        }?;
        if self.at - start >= LONG && depth <= DEEPEST_NOTED {
            self.long.push(start..self.at);
        }
        Ok(())
    }

    fn list(
        &mut self,
        close: u8,
        separator: &'static str,
        item: impl Fn(&mut Self) -> Result<(), SyntaxError>,
    ) -> Result<(), SyntaxError> {
        self.at += 1;
        if self.peek() != Some(close) {
            item(self)?;
            while self.peek() == Some(b',') {
                self.at += 1;
                item(self)?;
            }
        }
        if self.peek() != Some(close) {
            return Err(self.expected(separator));
        }
        self.at += 1;
        Ok(())
    }

    fn pair(&mut self, depth: usize) -> Result<(), SyntaxError> {
        if self.peek() != Some(b'"') {
            return Err(self.expected("a key in double quotes"));
        }
        let key_start = self.at;
        self.string()?;
        let key = key_start..self.at;
        if self.peek() != Some(b':') {
            return Err(self.expected("`:`"));
        }
        self.at = skip_space(self.bytes, self.at + 1);
        let value_start = self.at;
        self.value(depth + 1)?;
        if depth <= 1 {
            (self.member)(depth, key, value_start..self.at);
        }
        Ok(())
    }

    fn string(&mut self) -> Result<(), SyntaxError> {
        self.at += 1;
        loop {
            self.at += plain_run(&self.bytes[self.at..]);
            self.at += match &self.bytes[self.at..] {
                [b'"', ..] => break,
                [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
                [b'\\', b'u', a, b, c, d, ..]
                    if [a, b, c, d].into_iter().all(u8::is_ascii_hexdigit) =>
                {
                    6
                }
                [b'\\', ..] => return Err(self.expected("a valid escape")),
                _ => return Err(self.expected("a closing `\"`")),
            };
        }
        self.at += 1;
        Ok(())
    }

    fn number(&mut self) -> Result<(), SyntaxError> {
        self.eat(b"-");
        if !self.eat(b"0") {
            self.digits()?;
        }
        if self.eat(b".") {
            self.digits()?;
        }
        if self.eat(b"eE") {
            self.eat(b"+-");
            self.digits()?;
        }
        Ok(())
    }

    fn digits(&mut self) -> Result<(), SyntaxError> {
        let count = self.bytes[self.at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.at += count;
        if count == 0 { Err(self.expected("a digit")) } else { Ok(()) }
    }

    fn literal(&mut self) -> Result<(), SyntaxError> {
        let rest = &self.bytes[self.at..];
        let word = ["true", "false", "null"].into_iter().find(|w| rest.starts_with(w.as_bytes()));
        self.at += word.ok_or_else(|| self.expected("a value"))?.len();
        Ok(())
    }

    /// Moves to the next byte that is not white space, and returns it.
    fn peek(&mut self) -> Option<u8> {
        self.at = skip_space(self.bytes, self.at);
        self.bytes.get(self.at).copied()
    }

    fn eat(&mut self, any_of: &[u8]) -> bool {
        let found = self.bytes.get(self.at).is_some_and(|byte| any_of.contains(byte));
        self.at += usize::from(found);
        found
    }

    fn expected(&self, expected: &'static str) -> SyntaxError {
        SyntaxError::Unexpected { at: self.at, expected }
    }
}

/// The number of bytes before the first quote, backslash or control character.
///
/// Nearly all of a large message is string content, so this tests eight bytes at a time.
/// Subtracting `n` from a byte below `n` sets its high bit; borrows only spoil later bytes.
pub(crate) fn plain_run(bytes: &[u8]) -> usize {
    const EACH: u64 = u64::from_le_bytes([1; 8]);
    let below = |word: u64, n: u8| word.wrapping_sub(EACH * u64::from(n)) & !word & (EACH << 7);
    let equal = |word: u64, byte: u8| below(word ^ (EACH * u64::from(byte)), 1);

    let (words, tail) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let special = below(word, b' ') | equal(word, b'"') | equal(word, b'\\');
        if special != 0 {
            return index * 8 + special.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8 + tail.iter().take_while(|&&b| b >= b' ' && b != b'"' && b != b'\\').count()
}
