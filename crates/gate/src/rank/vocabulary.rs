//! From words to terms: the forms in which a query and a rule can meet.
//!
//! A word becomes its stem. Chinese, Japanese and Korean are not divided by spaces in a way that we
//! can use, so there every two neighbouring characters make a term.

use std::borrow::Cow;

use rust_stemmers::{Algorithm, Stemmer};
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use super::common::{self, Commonness};
use crate::flat::Flat;
use crate::packed::Words;

pub(super) type TermId = u32;

/// In characters. Shorter beginnings and halves are shared by words that have nothing in common.
const SHORTEST_BEGINNING: usize = 4;
const SHORTEST_HALF: usize = 3;
/// A beginning that many words share says little, and would be slow to rank.
const MOST_LONGER_RELATIVES: usize = 8;

/// A rule's language decides how its words in Latin letters are stemmed. A call is too short to
/// tell its language, so its words are looked up in each language that some rule has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Language {
    English,
    German,
}

pub(super) const LANGUAGES: [Language; 2] = [Language::English, Language::German];

/// The terms that one piece of a word may be, in each language.
pub(super) type Alternatives = [Option<TermId>; LANGUAGES.len()];

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
pub(super) struct Vocabulary {
    /// A term is the number of its stem.
    stems: Words,
    /// The telling terms, in order of their stems.
    alphabetical: Flat<TermId>,
    /// For each language.
    written: [Written; LANGUAGES.len()],
    /// For each term, the number of its [`Commonness`].
    commonness: Flat<u8>,
}

/// The words as the rules write them, so that each is stemmed only once, and the term of each.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
struct Written {
    words: Words,
    terms: Flat<TermId>,
}

impl Written {
    fn find(&self, word: &str) -> Option<TermId> {
        self.words.find(word).map(|number| self.terms[number as usize])
    }
}

impl Language {
    pub(super) fn of(text: &str) -> Self {
        let mut lead = 0;
        let words = text.as_bytes().split(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric());
        for word in words.filter(|word| !word.is_empty()).take(200) {
            let mut room = [0; 6];
            let Some(lower) = room.get_mut(..word.len()) else { continue };
            lower.copy_from_slice(word);
            lower.make_ascii_lowercase();
            lead += match &*lower {
                b"der" | b"die" | b"das" | b"und" | b"nicht" | b"ist" | b"mit" | b"von"
                | b"vor" | b"ein" | b"eine" | b"den" | b"dem" | b"nie" | b"immer" | b"werden"
                | b"wird" | b"bei" | b"zu" => 1,
                b"the" | b"and" | b"to" | b"of" | b"is" | b"for" | b"with" | b"a" | b"not"
                | b"be" => -1,
                other => i32::from(other == "für".as_bytes()),
            };
        }
        if lead > 0 { Self::German } else { Self::English }
    }
}

impl Vocabulary {
    pub(super) fn len(&self) -> usize {
        self.stems.len()
    }

    /// The term for one of [`units`], which is added if it is new.
    pub(super) fn add(&mut self, unit: &str, language: Language) -> TermId {
        let written = &mut self.written[language as usize];
        if let Some(&term) = written.terms.get(written.words.add(unit) as usize) {
            return term;
        }
        let stem = stem(unit, language);
        let term = self.stems.add(&stem);
        if term as usize == self.commonness.len() {
            self.commonness.to_mut().push(common::of_stem(&stem) as u8);
        }
        written.terms.to_mut().push(term);
        term
    }

    /// To be called when all words are added, for the sake of [`Self::relatives`].
    pub(super) fn sort(&mut self) {
        let mut terms: Vec<TermId> =
            (0..self.len() as TermId).filter(|&t| self.is_telling(t)).collect();
        terms.sort_unstable_by_key(|&term| self.stem(term));
        self.alphabetical = terms.into();
    }

    /// The terms for one of [`units`], in each language, and its stem.
    pub(super) fn find<'a>(&'a self, unit: &'a str) -> (Alternatives, Cow<'a, str>) {
        let mut english = None;
        let terms = LANGUAGES.map(|language| {
            let written =
                Some(&self.written[language as usize]).filter(|own| !own.terms.is_empty())?;
            written.find(unit).or_else(|| match language {
                Language::English => self.stems.find(english.insert(stem(unit, language))),
                Language::German => self.stems.find(&stem(unit, language)),
            })
        });
        let known = terms.iter().flatten().next().map(|&term| self.stem(term).into());
        (terms, known.or(english).unwrap_or_else(|| stem(unit, Language::English)))
    }

    /// The term for a word that some rule has in exactly this form.
    pub(super) fn find_written(&self, word: &str) -> Option<TermId> {
        self.written.iter().find_map(|written| written.find(word))
    }

    /// The terms that begin with this stem, or that it begins with. Calls abbreviate what prose
    /// writes out (`config`, `configuration`), and a stemmer misses some forms of a word.
    pub(super) fn relatives<'a>(&'a self, stem: &'a str) -> impl Iterator<Item = TermId> {
        let ends = stem.char_indices().skip(SHORTEST_BEGINNING).map(|(at, _)| at);
        let shorter = ends.filter_map(|end| self.stems.find(&stem[..end]));
        let after = match stem.chars().nth(SHORTEST_BEGINNING - 1) {
            Some(_) => self.alphabetical.partition_point(|&term| self.stem(term) <= stem),
            None => self.alphabetical.len(),
        };
        let longer = (self.alphabetical[after..].iter().copied())
            .take_while(move |&term| self.stem(term).starts_with(stem))
            .take(MOST_LONGER_RELATIVES);
        shorter.filter(|&term| self.is_telling(term)).chain(longer)
    }

    /// The two words of the rules that this one is run together from: `apiserver`, `filesystem`.
    pub(super) fn halves(&self, word: &str) -> Option<[TermId; 2]> {
        let find = |half: &str| {
            half.chars().nth(SHORTEST_HALF - 1)?;
            self.find_written(half).filter(|&term| self.commonness(term) != Commonness::Empty)
        };
        word.char_indices().rev().find_map(|(at, _)| Some([find(&word[..at])?, find(&word[at..])?]))
    }

    pub(super) fn stem(&self, term: TermId) -> &str {
        self.stems.get(term)
    }

    pub(super) fn commonness(&self, term: TermId) -> Commonness {
        Commonness::ALL[usize::from(self.commonness[term as usize])]
    }

    pub(super) fn is_telling(&self, term: TermId) -> bool {
        self.commonness(term) == Commonness::Telling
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

/// The pieces of a word that become terms: the word itself, or its pairs of characters.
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
