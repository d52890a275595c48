//! Views into JSON that has been checked. A view is a span, so reading allocates nothing unless a
//! string holds escapes.

use std::borrow::Cow;
use std::ops::Range;

use crate::syntax::{self, SyntaxError, plain_run, skip_space};
use crate::text::unescape;

/// One value inside a checked document.
#[derive(Clone, Copy)]
pub struct Json<'a> {
    /// The whole document, so that spans from any depth can go into one list of edits.
    source: &'a [u8],
    /// Long values in the document whose ends are known, in order.
    long: &'a [Range<usize>],
    start: usize,
    end: usize,
}

/// A checked document that owns its bytes.
#[derive(Clone, PartialEq, Eq)]
pub struct JsonBuf(Vec<u8>);

/// One step of a walk through a value, in document order.
#[derive(Debug, Clone, Copy)]
pub enum Token<'a> {
    /// An object or array begins.
    Open,
    Close,
    Key(Json<'a>),
    Scalar(Json<'a>),
}

impl<'a> Json<'a> {
    pub fn parse(source: &'a [u8], max_depth: usize) -> Result<Self, SyntaxError> {
        syntax::check(source, max_depth, &mut |_, _, _| ())
            .map(|checked| Self::checked(source, checked.whole))
    }

    /// `span` must be a whole value that [`syntax::check`] has accepted.
    pub(crate) fn checked(source: &'a [u8], span: Range<usize>) -> Self {
        Self { source, long: &[], start: span.start, end: span.end }
    }

    pub(crate) fn knowing(self, long: &'a [Range<usize>]) -> Self {
        Self { long, ..self }
    }

    /// The value exactly as it was written.
    pub fn bytes(self) -> &'a [u8] {
        &self.source[self.span()]
    }

    /// The value as it was written, as text.
    pub fn raw(self) -> Cow<'a, str> {
        String::from_utf8_lossy(self.bytes())
    }

    pub(crate) fn span(self) -> Range<usize> {
        self.start..self.end
    }

    pub fn to_buf(self) -> JsonBuf {
        JsonBuf(self.bytes().to_vec())
    }

    pub fn is_object(self) -> bool {
        self.source[self.start] == b'{'
    }

    pub fn is_array(self) -> bool {
        self.source[self.start] == b'['
    }

    pub fn is_string(self) -> bool {
        self.source[self.start] == b'"'
    }

    pub fn is_number(self) -> bool {
        matches!(self.source[self.start], b'-' | b'0'..=b'9')
    }

    pub fn is_null(self) -> bool {
        self.bytes() == b"null"
    }

    pub fn is_true(self) -> bool {
        self.bytes() == b"true"
    }

    /// A string's text, with its escapes decoded.
    pub fn as_str(self) -> Option<Cow<'a, str>> {
        self.is_string().then(|| unescape(&self.source[self.start + 1..self.end - 1]))
    }

    /// The same, for comparing with ASCII. This does not check that the rest is UTF-8.
    pub fn decoded(self) -> Option<Cow<'a, [u8]>> {
        let [b'"', raw @ .., b'"'] = self.bytes() else { return None };
        let is_plain = plain_run(raw) == raw.len();
        Some(if is_plain { raw.into() } else { unescape(raw).into_owned().into_bytes().into() })
    }

    pub fn as_u64(self) -> Option<u64> {
        str::from_utf8(self.bytes()).ok()?.parse().ok()
    }

    /// Whether this is a string with this text, however it is escaped.
    pub fn is_text(self, text: &str) -> bool {
        // An escape is longer than what it stands for.
        self.span().len() >= text.len() + 2
            && self.decoded().is_some_and(|decoded| decoded == text.as_bytes())
    }

    /// Whether two ids or tokens name the same thing. `1` and `"1"` do not.
    pub fn same_handle(self, other: Json<'_>) -> bool {
        self.bytes() == other.bytes() || self.as_str().is_some_and(|text| other.is_text(&text))
    }

    /// An object's member. Of two with one key the last counts, as in JavaScript and Python.
    pub fn get(self, key: &str) -> Option<Json<'a>> {
        self.members().filter(|(name, _)| name.is_text(key)).last().map(|(_, value)| value)
    }

    /// A string's text, or any other value as it was written.
    pub fn as_text(self) -> Cow<'a, str> {
        self.as_str().unwrap_or_else(|| self.raw())
    }

    /// The elements of an object's member, if it is an array.
    pub fn items(self, key: &str) -> impl Iterator<Item = Json<'a>> + use<'a> {
        self.get(key).into_iter().flat_map(Json::elements)
    }

    /// The text of an object's member, if it is a string.
    pub fn text(self, key: &str) -> Option<Cow<'a, str>> {
        self.get(key)?.as_str()
    }

    /// Whether an object has this member, and it is `true`.
    pub fn flag(self, key: &str) -> bool {
        self.get(key).is_some_and(Self::is_true)
    }

    /// An object's keys and values. Any other value has none.
    pub fn members(self) -> impl Iterator<Item = (Json<'a>, Json<'a>)> {
        let mut children = self.children(self.is_object());
        std::iter::from_fn(move || Some((children.next()?, children.next()?)))
    }

    /// An array's elements. Any other value has none.
    pub fn elements(self) -> impl Iterator<Item = Json<'a>> {
        self.children(self.is_array())
    }

    /// Walks every level in one pass, where nested calls of [`Self::members`] would pass over deep
    /// values once for each level.
    pub fn tokens(self) -> impl Iterator<Item = Token<'a>> {
        let mut at = self.start;
        std::iter::from_fn(move || {
            let start = skip_separators(self.source, at);
            at = start + 1;
            Some(match self.source[..self.end].get(start)? {
                b'{' | b'[' => Token::Open,
                b'}' | b']' => Token::Close,
                _ => {
                    let scalar = self.value_at(start);
                    at = scalar.end;
                    match self.source[..self.end].get(skip_space(self.source, at)) {
                        Some(b':') => Token::Key(scalar),
                        _ => Token::Scalar(scalar),
                    }
                }
            })
        })
    }

    fn children(self, any: bool) -> impl Iterator<Item = Json<'a>> {
        let mut at = if any { self.start + 1 } else { self.end };
        std::iter::from_fn(move || {
            let start = skip_separators(self.source, at);
            (start + 1 < self.end).then(|| {
                let child = self.value_at(start);
                at = child.end;
                child
            })
        })
    }

    fn value_at(self, start: usize) -> Self {
        let known = self.long.binary_search_by_key(&start, |span| span.start);
        let end = known.map_or_else(|_| value_end(self.source, start), |at| self.long[at].end);
        Self { start, end, ..self }
    }
}

impl JsonBuf {
    pub fn number(number: u64) -> Self {
        Self(number.to_string().into())
    }

    /// A constant that needs no check.
    pub(crate) fn ours(json: &'static str) -> Self {
        Self(json.into())
    }

    pub fn json(&self) -> Json<'_> {
        Json::checked(&self.0, 0..self.0.len())
    }
}

impl std::fmt::Debug for Json<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.raw())
    }
}

fn skip_separators(bytes: &[u8], at: usize) -> usize {
    let at = skip_space(bytes, at);
    if matches!(bytes.get(at), Some(b',' | b':')) { skip_space(bytes, at + 1) } else { at }
}

fn value_end(bytes: &[u8], start: usize) -> usize {
    let mut depth = 0;
    let mut at = start;
    while let Some(byte) = bytes.get(at) {
        match byte {
            b'"' => at = closing_quote(bytes, at),
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth > 0 => depth -= 1,
            _ if depth > 0 => {}
            _ => {
                let in_scalar = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
                return at + bytes[at..].iter().take_while(in_scalar).count();
            }
        }
        at += 1;
        if depth == 0 {
            break;
        }
    }
    at
}

fn closing_quote(bytes: &[u8], open: usize) -> usize {
    let mut at = open + 1;
    loop {
        at += plain_run(bytes.get(at..).unwrap_or_default());
        match bytes.get(at) {
            Some(b'\\') => at += 2,
            _ => return at,
        }
    }
}
