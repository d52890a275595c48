//! Blanking secrets out of another program's words, before we repeat them.

use std::collections::VecDeque;
use std::ops::Range;

use parking_lot::Mutex;

const BLANK: &str = "[secret]";
/// A shorter secret would turn up inside ordinary words, so it counts only as a whole word.
const SHORTEST_IN_A_WORD: usize = 6;
/// Less than this of a secret at the edge of a line is taken for chance.
const SHORTEST_REMNANT: usize = 4;
/// Two `\uXXXX`, or four `%XX`.
const LONGEST_ESCAPE: usize = 12;
const MOST_TOKENS: usize = 8;
const LONGEST_EXCERPT: usize = 2048;

/// What one server must not be quoted as saying.
#[derive(Default)]
pub(crate) struct Secrets {
    configured: Vec<String>,
    /// The latest access tokens that it was sent.
    tokens: Mutex<VecDeque<String>>,
}

impl Secrets {
    /// A secret of several lines is logged a line at a time, so each line is a secret too.
    pub(crate) fn new(values: &[impl AsRef<str>]) -> Self {
        let values = values.iter().map(AsRef::as_ref);
        let lines = values.clone().flat_map(str::lines).map(str::trim);
        let lines = lines.filter(|line| line.contains(char::is_alphanumeric));
        let whole = values.map(str::trim).filter(|value| !value.is_empty());
        let mut configured: Vec<String> = whole.chain(lines).map(str::to_owned).collect();
        configured.sort_unstable();
        configured.dedup();
        Self { configured, tokens: Mutex::default() }
    }

    pub(crate) fn add_token(&self, token: &str) {
        let mut tokens = self.tokens.lock();
        if !token.is_empty() && !tokens.iter().any(|known| known == token) {
            tokens.push_front(token.to_owned());
            tokens.truncate(MOST_TOKENS);
        }
    }

    /// The text without the secrets, whether plain, percent-encoded or JSON-escaped. Shorten a text
    /// only after this.
    pub(crate) fn blank(&self, text: &str) -> String {
        self.replace(text, |secret| occurrences(text, secret).collect())
    }

    /// The same for a text of any length, of which only the beginning is wanted.
    pub(crate) fn excerpt(&self, text: &str) -> String {
        match text.len() > LONGEST_EXCERPT {
            true => self.blank_output(&text[..text.floor_char_boundary(LONGEST_EXCERPT)]),
            false => self.blank(text),
        }
    }

    /// The same for a program's output, where a line may begin or end in the middle of a secret.
    pub(crate) fn blank_output(&self, text: &str) -> String {
        let text = &text.replace('\r', "");
        let blanked = self.replace(text, |secret| {
            let remnants = lines(text).flat_map(|line| remnants(text, line, secret));
            occurrences(text, secret).chain(remnants).collect()
        });
        super::printable(blanked.trim())
    }

    /// All secrets are found before any is replaced, so that those that overlap go as one.
    fn replace(&self, text: &str, find: impl Fn(&str) -> Vec<Range<usize>>) -> String {
        let tokens = self.tokens.lock();
        let secrets = self.configured.iter().chain(tokens.iter());
        let mut spans: Vec<_> = secrets.flat_map(|secret| find(secret)).collect();
        spans.sort_unstable_by_key(|span| span.start);
        let (mut blanked, mut done) = (String::new(), 0);
        for span in spans {
            if span.start >= done {
                blanked.extend([&text[done..span.start], BLANK]);
            }
            done = done.max(span.end);
        }
        blanked + &text[done..]
    }
}

fn occurrences(text: &str, secret: &str) -> impl Iterator<Item = Range<usize>> {
    let spans = possible_starts(text, secret).filter_map(move |start| {
        let rest = &text[start..];
        let (matched, length) = common_start(rest, secret);
        // A secret that looks escaped itself can mislead the search for escapes.
        let plain = || rest.starts_with(secret).then_some(secret.len());
        Some(start..start + (matched == secret.len()).then_some(length).or_else(plain)?)
    });
    spans.filter(move |span| secret.len() >= SHORTEST_IN_A_WORD || is_whole_word(text, span))
}

/// Where the text has the secret's first byte, or one that may begin an escape.
fn possible_starts(text: &str, secret: &str) -> impl Iterator<Item = usize> {
    let first = secret.bytes().next().unwrap_or_default();
    let may_begin = move |byte: u8| byte.eq_ignore_ascii_case(&first) || b"%\\".contains(&byte);
    text.bytes().enumerate().filter(move |&(_, byte)| may_begin(byte)).map(|(start, _)| start)
}

/// The end of a secret at the start of this line, and the start of one at its end.
fn remnants(text: &str, line: Range<usize>, secret: &str) -> impl Iterator<Item = Range<usize>> {
    let words = &text[line.clone()];
    let endings = secret.char_indices().map(|(at, _)| &secret[at..]);
    let first = endings.take_while(|ending| ending.len() >= SHORTEST_REMNANT).find_map(|ending| {
        let (matched, length) = common_start(words, ending);
        (matched == ending.len()).then_some(line.start..line.start + length)
    });
    let last = possible_starts(words, secret).find_map(|start| {
        let (matched, length) = common_start(&words[start..], secret);
        let rest = &words[start + length..];
        let is_cut =
            rest.is_empty() || rest.len() < LONGEST_ESCAPE && rest.starts_with(['%', '\\']);
        (is_cut && matched >= SHORTEST_REMNANT).then_some(line.start + start..line.end)
    });
    first.into_iter().chain(last).filter(|_| secret.len() >= SHORTEST_IN_A_WORD)
}

/// Each line, without the spaces or the broken character at its edges.
fn lines(text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_edge = |c: char| c.is_whitespace() || c == char::REPLACEMENT_CHARACTER;
    text.split_inclusive('\n').scan(0, move |end, line| {
        *end += line.len();
        let start = *end - line.trim_start_matches(is_edge).len();
        Some(start..start + line.trim_matches(is_edge).len())
    })
}

/// How many bytes of `secret` the text begins with, and how many it takes to spell them. Encoders
/// differ in what they escape, so each character may be spelt in any way. Case is ignored, since
/// host and header names are repeated in lower case.
fn common_start(text: &str, secret: &str) -> (usize, usize) {
    let mut length = 0;
    for (matched, wanted) in secret.char_indices() {
        let rest = &text[length..];
        let plain = rest.chars().next();
        let plain = plain.filter(|c| c.eq_ignore_ascii_case(&wanted) || (*c, wanted) == ('+', ' '));
        // A secret's own `%25` is no escape, unless it has been encoded once more.
        let is_own = secret[matched..].starts_with("%25") && !rest.starts_with("%2525");
        match escape_length(rest, wanted).filter(|_| !is_own).or(plain.map(char::len_utf8)) {
            Some(spelt) => length += spelt,
            None => return (matched, length),
        }
    }
    (secret.len(), length)
}

/// The length of the escape for `wanted` that the text begins with, if it does.
fn escape_length(text: &str, wanted: char) -> Option<usize> {
    let escape: String = match text.as_bytes() {
        [b'%', ..] => wanted.to_string().bytes().map(|byte| format!("%{byte:02x}")).collect(),
        [b'\\', b'u', ..] => {
            wanted.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect()
        }
        [b'\\', ..] if wanted.is_ascii_punctuation() => format!("\\{wanted}"),
        [b'\\', ..] if wanted.is_ascii_control() => wanted.escape_default().collect(),
        _ => return None,
    };
    text.get(..escape.len())?.eq_ignore_ascii_case(&escape).then_some(escape.len())
}

/// An escape before the word, such as `%3D` or `\n`, ends in a letter that is no part of the word.
fn is_whole_word(text: &str, span: &Range<usize>) -> bool {
    let (before, after) = (&text[..span.start], &text[span.end..]);
    let follows_escape = matches!(
        before.as_bytes(),
        [.., b'%', _, _] | [.., b'\\', _] | [.., b'\\', b'u', _, _, _, _]
    );
    (follows_escape || !before.ends_with(char::is_alphanumeric))
        && !after.starts_with(char::is_alphanumeric)
}

#[cfg(test)]
mod tests {
    use super::Secrets;

    fn secrets(values: &[&str]) -> Secrets {
        Secrets::new(&values.iter().map(|&value| value.to_owned()).collect::<Vec<_>>())
    }

    #[test]
    fn a_secret_is_blanked_in_every_spelling() {
        let secrets =
            secrets(&["a/b &\"é😀", "pw", "hunter2", "hunter2-more", "more-yet", r"x\\y%25z", ""]);
        for (text, blanked) in [
            ("is a/b &\"é😀.", "is [secret]."),
            ("?k=a%2Fb%20%26%22%c3%a9%F0%9F%98%80&", "?k=[secret]&"),
            ("?k=a/b+%26%22%C3%A9😀", "?k=[secret]"),
            (r#""a\/b \u0026\"\u00E9\ud83d\ude00""#, r#""[secret]""#),
            (r"x\\y%25z x\\\\y%25z", "[secret] [secret]"),
            ("hunter2-more-yet, xHUNTER2x", "[secret], x[secret]x"),
            (
                r"pw upward pwd -p=pw %3Dpw \npw",
                r"[secret] upward pwd -p=[secret] %3D[secret] \n[secret]",
            ),
            ("the hunt", "the hunt"),
        ] {
            assert_eq!(secrets.blank(text), blanked);
        }
    }

    #[test]
    fn what_a_line_break_or_a_cut_leaves_of_a_secret_is_blanked() {
        let secrets = secrets(&["correct/horse/battery", "first-line\nsecond-line"]);
        for (text, blanked) in [
            ("bad correct/ho\r\n  rse/battery here", "bad [secret]\n  [secret] here"),
            ("bad correct%2Fhorse%2", "bad [secret]"),
            ("2: second-line!", "2: [secret]!"),
            (r"(first-line\nsecond-line)", "([secret])"),
        ] {
            assert_eq!(secrets.blank_output(text), blanked);
        }
    }
}
