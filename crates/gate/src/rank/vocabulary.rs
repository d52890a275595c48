//! The terms of the rules. A term is a word's stem, known by its number.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::common::{self, Commonness};
use super::language::{LANGUAGES, Language, stem};
use super::packed::{Array, Words};

pub(super) type TermId = u32;

/// Both are in characters. Shorter beginnings and halves are shared by words that have nothing in common.
const SHORTEST_BEGINNING: usize = 4;
const SHORTEST_HALF: usize = 3;
/// A beginning that many words share says little, and would be slow to rank.
const MOST_LONGER_RELATIVES: usize = 8;

/// The term that one piece of a word is in each language, if some rule has it.
pub(super) type TermByLanguage = [Option<TermId>; LANGUAGES.len()];

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
pub(super) struct Vocabulary {
    /// A term is the number of its stem.
    stems: Words,
    /// The telling terms, in order of their stems.
    alphabetical: Vec<TermId>,
    /// For each language.
    written: [Written; LANGUAGES.len()],
    /// For each term.
    commonness: Vec<Commonness>,
}

/// The words as the rules write them, so that each is stemmed only once, and the term of each.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
struct Written {
    words: Words,
    terms: Array<TermId>,
}

impl Written {
    fn find(&self, word: &str) -> Option<TermId> {
        self.words.find(word).map(|number| self.terms.get(number as usize))
    }
}

impl Vocabulary {
    pub(super) fn len(&self) -> usize {
        self.stems.len()
    }

    /// The term for one of a word's `units`, which is added if it is new.
    pub(super) fn add(&mut self, unit: &str, language: Language) -> TermId {
        let written = &mut self.written[language as usize];
        let number = written.words.add(unit) as usize;
        if number < written.terms.len() {
            return written.terms.get(number);
        }
        let stem = stem(unit, language);
        let term = self.stems.add(&stem);
        if term as usize == self.commonness.len() {
            self.commonness.push(common::of_stem(&stem));
        }
        written.terms.push(term);
        term
    }

    /// Call this once all words are added, because [`Self::relatives`] needs the order.
    pub(super) fn sort(&mut self) {
        let mut terms: Vec<TermId> =
            (0..self.len() as TermId).filter(|&t| self.is_telling(t)).collect();
        terms.sort_unstable_by_key(|&term| self.stem(term));
        self.alphabetical = terms;
    }

    /// The terms for one of a word's `units`, in each language, and its stem.
    pub(super) fn find<'a>(&'a self, unit: &'a str) -> (TermByLanguage, Cow<'a, str>) {
        let terms = LANGUAGES.map(|language| {
            let written = &self.written[language as usize];
            let by_stem = || self.stems.find(&stem(unit, language));
            if written.terms.len() == 0 { None } else { written.find(unit).or_else(by_stem) }
        });
        let known = terms.iter().flatten().next().map(|&term| self.stem(term).into());
        (terms, known.unwrap_or_else(|| stem(unit, Language::English)))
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
            self.find_written(half).filter(|&term| self.commonness(term) != Commonness::Meaningless)
        };
        word.char_indices().rev().find_map(|(at, _)| Some([find(&word[..at])?, find(&word[at..])?]))
    }

    pub(super) fn stem(&self, term: TermId) -> &str {
        self.stems.get(term)
    }

    pub(super) fn commonness(&self, term: TermId) -> Commonness {
        self.commonness[term as usize]
    }

    pub(super) fn is_telling(&self, term: TermId) -> bool {
        self.commonness(term) == Commonness::Telling
    }
}
