//! What a word is. Calls and rules are split by the same code, so that their words compare equal.

use std::borrow::Cow;

use unicode_normalization::char::is_combining_mark;
use unicode_normalization::{UnicodeNormalization, is_nfc};

const LONGEST_WORD: usize = 50;

/// The words of a text, in lower case.
pub(crate) fn words(text: &str) -> impl Iterator<Item = Cow<'_, str>> {
    runs(text).flat_map(camel_parts).map(normalize)
}

/// The stretches of letters and digits in a text. Accents and vowel signs belong to their letter.
pub(crate) fn runs(text: &str) -> impl Iterator<Item = &str> {
    let is_gap = |c: char| !c.is_alphanumeric() && (c.is_ascii() || !is_combining_mark(c));
    let runs = text.split(is_gap).map(|run| run.trim_start_matches(|c: char| !c.is_alphanumeric()));
    runs.filter(|run| !run.is_empty())
}

/// `getHTTPResponse` gives `get`, `HTTP` and `Response`.
pub(crate) fn camel_parts(mut run: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (part, rest) = run.split_at(first_hump(run).unwrap_or(run.len()));
        run = rest;
        (!part.is_empty()).then_some(part)
    })
}

fn first_hump(run: &str) -> Option<usize> {
    let mut characters = run.char_indices();
    let (_, mut previous) = characters.next()?;
    for (at, current) in characters {
        if current.is_uppercase() {
            let mut following = run[at..].chars().skip(1).take_while(|c| c.is_lowercase());
            // The `s` of `URLs` is a plural, and does not make a word of the `L`.
            let starts_word =
                following.next().is_some_and(|c| c != 's' || following.next().is_some());
            if previous.is_lowercase() || starts_word {
                return Some(at);
            }
        }
        if current.is_alphanumeric() {
            previous = current;
        }
    }
    None
}

/// Lower case, composed, and no longer than [`LONGEST_WORD`] characters.
pub(crate) fn normalize(word: &str) -> Cow<'_, str> {
    if word.is_ascii() {
        let word = &word[..word.len().min(LONGEST_WORD)];
        let has_upper = word.bytes().any(|byte| byte.is_ascii_uppercase());
        return if has_upper { word.to_ascii_lowercase().into() } else { word.into() };
    }
    // Composing can join several characters into one, so the cut comes after it.
    let lower = word[..word.floor_char_boundary(LONGEST_WORD * 16)].to_lowercase();
    if is_nfc(&lower) {
        lower.chars().take(LONGEST_WORD).collect()
    } else {
        lower.nfc().take(LONGEST_WORD).collect()
    }
}
