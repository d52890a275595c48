//! Telling words from secrets and encoded data, which must not become keywords: keywords are shown
//! by `explain`, and noise would crowd out the words that matter.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use crate::words::words;

const SECRET_WORDS: &[&str] = &[
    "password",
    "passwords",
    "passwd",
    "pwd",
    "passphrase",
    "passcode",
    "secret",
    "secrets",
    "token",
    "apikey",
    "authorization",
    "bearer",
    "credential",
    "credentials",
    "cookie",
    "cookies",
    "jwt",
    "otp",
    "cvv",
    "pgpassword",
];

/// `key` alone is no secret: Redis and issue trackers use it for names.
const SECRET_KINDS_OF_KEY: &[&str] =
    &["api", "access", "private", "signing", "encryption", "auth", "ssh", "license"];

/// Every token that [`MARKED`] recognises by its prefix is longer than this.
const LONGEST_PLAIN: usize = 16;

/// Credentials with a well-known prefix, and data that is marked as base64.
static MARKED: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(
        r"(?x)
          -----BEGIN[A-Z\ ]*-----(?s:.*?)(?:-----END[A-Z\ ]*-----|\z)
        | ;base64,[A-Za-z0-9+/=]*
        | (?-u:\b)(?:[srp]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|npm_|pypi-|hf_|AKIA|ASIA|AIza|eyJ)
          [A-Za-z0-9_.-]{16,}",
    )
    .ok()
});

/// Whether the value of an argument, variable or flag with this name is likely a secret.
pub fn is_secret_name(name: &str) -> bool {
    let mut previous = Cow::Borrowed("");
    words(name).any(|word| {
        let is_key = word == "key" && SECRET_KINDS_OF_KEY.contains(&&*previous);
        let is_secret = is_key || SECRET_WORDS.contains(&&*word);
        previous = word;
        is_secret
    }) || name.eq_ignore_ascii_case("pass")
        || name.eq_ignore_ascii_case("pin")
}

/// Gives the stretches of a text that are left when secrets and encoded data are taken out.
pub(crate) fn for_each_readable(text: &str, found: &mut dyn FnMut(&str)) {
    let marked = may_be_marked(text).then(|| MARKED.as_ref()).flatten();
    let unmarked = marked.into_iter().flat_map(|marked| marked.split(text));
    for stretch in unmarked.chain(marked.is_none().then_some(text)) {
        let mut follows_secret_name = false;
        for chunk in stretch.split_whitespace() {
            if !follows_secret_name {
                find_readable(chunk, found);
            }
            follows_secret_name = announces_secret(chunk) || (follows_secret_name && chunk == "=");
        }
    }
}

/// A cheap test that few texts pass, so that most hook calls never have to compile [`MARKED`].
fn may_be_marked(text: &str) -> bool {
    let is_of_token =
        |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-');
    text.as_bytes().split(|byte| !is_of_token(byte)).any(|run| run.len() > LONGEST_PLAIN)
        || text.contains("-----BEGIN")
        || text.contains(";base64,")
}

/// `--password`, `token:` or `Bearer`: what comes next is a secret.
fn announces_secret(chunk: &str) -> bool {
    let is_label = chunk.starts_with("--") && !chunk.contains('=') || chunk.ends_with([':', '=']);
    (is_label && is_secret_name(chunk)) || matches!(chunk, "Bearer" | "Basic")
}

fn find_readable(chunk: &str, found: &mut dyn FnMut(&str)) {
    if !chunk.contains([':', '=']) && !may_look_random(chunk) {
        return found(chunk);
    }
    // A URL's user and password are left out.
    if let Some((scheme, rest)) = chunk.split_once("://")
        && let Some(at) = rest.split('/').next().and_then(|authority| authority.rfind('@'))
    {
        found(scheme);
        return find_in_fields(&rest[at..], found);
    }
    find_in_fields(chunk, found);
}

/// Leaves out the value of `password=…`, and whatever looks random.
fn find_in_fields(chunk: &str, found: &mut dyn FnMut(&str)) {
    for field in chunk.split(['&', ';', ',']) {
        let mut separators = field.match_indices(['=', ':']).take(8);
        let secret_from = separators.find(|&(at, _)| is_secret_name(&field[..at]));
        let field = &field[..secret_from.map_or(field.len(), |(at, _)| at)];
        if field.len() < 16 {
            found(field);
            continue;
        }
        for span in field.split(|c: char| c.is_ascii_punctuation() && !"+/=_-".contains(c)) {
            if span.len() >= 32 && looks_random(span, 0.33) && !is_hexadecimal_path(span) {
                continue;
            }
            let pieces = span.split('/');
            pieces
                .filter(|piece| piece.len() < 16 || !looks_random(piece, 0.3))
                .for_each(&mut *found);
        }
    }
}

/// A path through folders that are named by hashes, where the other folders are still words.
fn is_hexadecimal_path(span: &str) -> bool {
    span.contains('/') && !span.bytes().any(|byte| byte.is_ascii_uppercase())
}

fn may_look_random(text: &str) -> bool {
    text.len() >= 16 && text.bytes().any(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase())
}

/// Random text switches between lower case, capitals and digits at nearly every second character.
/// Words, even in camel case, switch at about every fifth.
fn looks_random(text: &str, least_switches: f32) -> bool {
    let switches = text.as_bytes().windows(2).filter(|pair| {
        let (a, b) = (pair[0], pair[1]);
        a.is_ascii_alphanumeric()
            && b.is_ascii_alphanumeric()
            && (a.is_ascii_digit() != b.is_ascii_digit()
                || (a.is_ascii_lowercase() && b.is_ascii_uppercase()))
    });
    switches.count() as f32 >= least_switches * text.len() as f32
}

/// Whether a whole value is base64 or hexadecimal data, perhaps wrapped into lines.
pub(crate) fn is_blob(text: &str) -> bool {
    let sample = &text.as_bytes()[..text.len().min(1024)];
    let count = |wanted: fn(&u8) -> bool| sample.iter().filter(|byte| wanted(byte)).count();
    let is_encoded = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=_-\r\n".contains(byte);
    sample.len() >= 256
        && sample.iter().all(is_encoded)
        && count(|byte| !byte.is_ascii_alphanumeric()) < sample.len() / 12
        && count(u8::is_ascii_lowercase) < sample.len() * 3 / 4
}
