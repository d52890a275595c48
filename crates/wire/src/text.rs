//! JSON strings to text and back.

use std::borrow::Cow;

use std::string::FromUtf8Error;

use crate::syntax::plain_run;

/// `text` as a JSON string, with its quotes.
pub fn quote(text: &str) -> String {
    serde_json::to_string(text).unwrap_or_default()
}

/// Decodes what stands between the quotes of a checked string. A lone surrogate or invalid UTF-8
/// becomes U+FFFD: we only read this text, and the original bytes are what gets forwarded.
pub(crate) fn unescape(mut raw: &[u8]) -> Cow<'_, str> {
    // In a checked string, only a backslash ends a plain run.
    if plain_run(raw) == raw.len() {
        return lossy(raw);
    }
    let mut text = Vec::with_capacity(raw.len());
    loop {
        let (plain, rest) = raw.split_at(plain_run(raw));
        text.extend_from_slice(plain);
        if rest.is_empty() {
            let repair = |error: FromUtf8Error| lossy(error.as_bytes()).into_owned();
            return String::from_utf8(text).unwrap_or_else(repair).into();
        }
        let (character, length) = escape(rest);
        text.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
        raw = rest.get(length..).unwrap_or_default();
    }
}

/// The same as `String::from_utf8_lossy`, which is several times slower on valid text.
fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

/// The character that the escape at the start of `raw` stands for, and the escape's length.
fn escape(raw: &[u8]) -> (char, usize) {
    let unit = |at: usize| {
        let digits = raw.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    match raw.get(1) {
        Some(b'b') => ('\x08', 2),
        Some(b'f') => ('\x0c', 2),
        Some(b'n') => ('\n', 2),
        Some(b'r') => ('\r', 2),
        Some(b't') => ('\t', 2),
        Some(b'u') => match char::decode_utf16(unit(0).into_iter().chain(unit(6))).next() {
            Some(Ok(character)) => (character, 6 * character.len_utf16()),
            _ => (char::REPLACEMENT_CHARACTER, 6),
        },
        other => (other.map_or('\\', |&byte| char::from(byte)), 2),
    }
}
