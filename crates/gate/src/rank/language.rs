//! What differs between languages: how a word is stemmed, and what counts as a word at all.
//!
//! Chinese, Japanese and Korean are not divided by spaces in a way that we can use, so there every
//! two neighbouring characters are treated as a word.

use std::borrow::Cow;

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;

/// A rule's language decides how its words in Latin letters are stemmed. A call is too short to
/// tell its language, so its words are looked up in each language that some rule has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Language {
    English,
    German,
}

pub(super) const LANGUAGES: [Language; 2] = [Language::English, Language::German];

/// Frequent words by which a text's language is told.
const GERMAN_SIGNS: &[&str] = &[
    "der", "die", "das", "und", "nicht", "ist", "mit", "von", "vor", "ein", "eine", "den", "dem",
    "nie", "immer", "werden", "wird", "bei", "zu", "für",
];
const ENGLISH_SIGNS: &[&str] = &["the", "and", "to", "of", "is", "for", "with", "a", "not", "be"];
const WORDS_SAMPLED: usize = 200;

impl Language {
    pub(super) fn of(text: &str) -> Self {
        let words = text.split(|c: char| c.is_ascii() && !c.is_ascii_alphanumeric());
        let sample = Vec::from_iter(words.filter(|word| !word.is_empty()).take(WORDS_SAMPLED));
        let count = |signs: &[&str]| {
            sample.iter().filter(|word| signs.iter().any(|s| word.eq_ignore_ascii_case(s))).count()
        };
        if count(GERMAN_SIGNS) > count(ENGLISH_SIGNS) { Self::German } else { Self::English }
    }
}

pub(super) fn stem(word: &str, language: Language) -> Cow<'_, str> {
    let algorithm = match language {
        _ if word.starts_with(|c| matches!(c, 'а'..='я' | 'ё')) => Algorithm::Russian,
        Language::English => Algorithm::English,
        Language::German => Algorithm::German,
    };
    let stemmer = Stemmer::create(algorithm);
    if word.is_ascii() {
        return stemmer.stem(word);
    }
    // Full-width letters and ligatures are the plain ones, and Russian writes `ё` as `е` at will.
    let plain: String = word.nfkc().map(|c| if c == 'ё' { 'е' } else { c }).collect();
    stemmer.stem(&plain).into_owned().into()
}

#[derive(PartialEq, Clone, Copy)]
enum Script {
    Spaced,
    Han,
    Katakana,
    /// Mostly grammar: particles and endings.
    Hiragana,
    Hangul,
}

fn script(character: char) -> Script {
    match character {
        '\u{3040}'..='\u{309f}' => Script::Hiragana,
        '\u{30a0}'..='\u{30ff}' | '\u{ff66}'..='\u{ff9f}' => Script::Katakana,
        '々' | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}' => {
            Script::Han
        }
        '\u{ac00}'..='\u{d7af}' => Script::Hangul,
        _ => Script::Spaced,
    }
}

/// Whether a unit is a pair of characters that may or may not be a word.
pub(super) fn is_pair(unit: &str) -> bool {
    unit.starts_with(|c| matches!(script(c), Script::Han | Script::Hangul | Script::Katakana))
}

/// Gives the pieces of a word that become terms: the word itself, or its pairs of characters.
pub(super) fn units<'a>(word: &'a str, found: &mut impl FnMut(&'a str)) {
    if word.is_ascii() {
        return found(word);
    }
    let mut rest = word;
    while let Some(kind) = rest.chars().next().map(script) {
        let (run, after) = rest.split_at(rest.find(|c| script(c) != kind).unwrap_or(rest.len()));
        rest = after;
        let starts: Vec<usize> = run.char_indices().map(|(at, _)| at).chain([run.len()]).collect();
        match kind {
            Script::Hiragana if run.len() < word.len() => {}
            _ if kind == Script::Spaced || starts.len() < 3 => found(run),
            _ => starts.windows(3).for_each(|three| found(&run[three[0]..three[2]])),
        }
    }
}
