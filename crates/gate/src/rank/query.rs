//! Keywords as weighted terms of one index.

use std::ops::Range;

use indexmap::IndexMap;

use super::common::Commonness;
use super::index::Index;
use super::meaning::{Dictionary, Sense};
use super::vocabulary::{Alternatives, LANGUAGES, TermId, units};
use crate::keywords::Keywords;
use crate::packed::Span;
use crate::words::words;

/// What the name of an argument counts for, against its value.
const NAME_WEIGHT: f32 = 0.5;
const MOST_NAME_WORDS: usize = 64;

#[derive(Debug)]
pub(super) struct Query {
    /// Each is in some rule.
    pub(super) terms: IndexMap<TermId, Term, foldhash::fast::RandomState>,
    /// The words that the terms came from, run together.
    words: String,
    /// The weight of all its words, those that no rule has included.
    pub(super) length: f32,
    /// The keywords in their order, for finding the rules' own and the phrases that they share.
    pub(super) sequence: Vec<Piece>,
}

#[derive(Debug, Clone)]
pub(super) struct Term {
    /// Its part of [`Query::length`].
    pub(super) share: f32,
    /// Its share, times its rarity among the rules.
    pub(super) weight: f32,
    /// 1 for a word of the query, and less for a term that only resembles one.
    pub(super) likeness: f32,
    pub(super) postings: Span,
    /// In [`Query::words`].
    word: Range<u32>,
}

/// A word, or one pair of characters in a script that has no spaces.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Piece {
    pub(super) terms: Alternatives,
    is_grammar: bool,
}

impl Query {
    /// `names` are the names of the call's arguments.
    pub(super) fn new<'a>(
        index: &Index,
        keywords: &Keywords,
        names: impl Iterator<Item = &'a str>,
    ) -> Self {
        let count = keywords.words.len();
        let mut query = Self {
            terms: IndexMap::with_capacity_and_hasher(4 * count, Default::default()),
            words: String::with_capacity(16 * count),
            length: 0.0,
            sequence: Vec::with_capacity(keywords.sequence.len() + 4),
        };
        let mut dictionary = index.dictionary();
        query.add_keywords(&mut dictionary, keywords);
        query.add_compounds(index, keywords);

        let mut seen = Vec::new();
        for word in names.take(1024).flat_map(words) {
            if seen.len() < MOST_NAME_WORDS && !seen.contains(&word) {
                units(&word, &mut |unit| _ = query.add_unit(&mut dictionary, unit, NAME_WEIGHT));
                seen.push(word);
            }
        }
        query
    }

    /// The word that a term came from.
    pub(super) fn word(&self, term: &Term) -> &str {
        &self.words[term.word.start as usize..term.word.end as usize]
    }

    /// Terms that follow each other, with at most grammar between them.
    pub(super) fn pairs(&self) -> impl Iterator<Item = (TermId, TermId)> {
        let telling = || self.sequence.iter().filter(|own| !own.is_grammar).map(|own| own.terms);
        let neighbours = telling().zip(telling().skip(1));
        let in_one_language = neighbours.flat_map(|(first, second)| first.into_iter().zip(second));
        in_one_language.filter_map(|(first, second)| first.zip(second))
    }

    fn add_keywords(&mut self, dictionary: &mut Dictionary<'_>, keywords: &Keywords) {
        // For each word: how often it comes, and where its pieces are once it has come.
        let mut tally = vec![(0.0_f32, None::<Range<usize>>); keywords.words.len()];
        keywords.sequence.iter().flatten().for_each(|&word| tally[word as usize].0 += 1.0);
        for word in &keywords.sequence {
            match word.map(|word| (word, &mut tally[word as usize])) {
                None => self.sequence.push(Piece::default()),
                Some((_, (_, Some(pieces)))) => self.sequence.extend_from_within(pieces.clone()),
                Some((word, (count, pieces))) => {
                    let start = self.sequence.len();
                    let weight = if *count > 1.0 { 1.0 + count.ln() } else { 1.0 };
                    units(keywords.words.get(word), &mut |unit| {
                        let piece = self.add_unit(dictionary, unit, weight);
                        self.sequence.push(piece);
                    });
                    *pieces = Some(start..self.sequence.len());
                }
            }
        }
    }

    fn add_unit(&mut self, dictionary: &mut Dictionary<'_>, unit: &str, weight: f32) -> Piece {
        let (meaning, senses) = dictionary.look_up(unit);
        let share = weight * meaning.commonness.weight();
        self.length += share * meaning.length;
        self.add_senses(unit, senses, share);
        Piece { terms: meaning.terms, is_grammar: meaning.commonness == Commonness::Empty }
    }

    /// Two keywords in a row that a rule writes as one word: `git hub`, `roll back`.
    fn add_compounds(&mut self, index: &Index, keywords: &Keywords) {
        let (mut joined, first) = (String::with_capacity(32), self.sequence.len());
        for pair in keywords.sequence.windows(2) {
            let [Some(a), Some(b)] = *pair else { continue };
            joined.clear();
            joined.extend([keywords.words.get(a), keywords.words.get(b)]);
            if let Some(id) = index.vocabulary.find_written(&joined)
                && !self.sequence[first..].iter().any(|earlier| earlier.terms[0] == Some(id))
            {
                let share = index.vocabulary.commonness(id).weight();
                self.add_senses(&joined, &[index.sense(id, 1.0)], share);
                let piece = Piece { terms: [Some(id); LANGUAGES.len()], is_grammar: false };
                self.sequence.extend([Piece::default(), piece]);
            }
        }
    }

    fn add_senses(&mut self, word: &str, senses: &[Sense], share: f32) {
        let start = self.words.len() as u32;
        self.words.push_str(word);
        for &Sense { term, likeness, rarity, postings } in senses {
            let (share, word) = (share * likeness, start..self.words.len() as u32);
            let new = Term { share, weight: share * rarity, likeness, postings, word };
            self.terms.entry(term).and_modify(|old| old.merge(&new)).or_insert(new);
        }
    }
}

impl Term {
    /// Two forms of one word add up. A guess gives way to the word itself, or to a better guess.
    fn merge(&mut self, other: &Self) {
        let sums = (self.share + other.share, self.weight + other.weight);
        let are_forms = self.likeness == 1.0 && other.likeness == 1.0;
        if (other.likeness, other.weight) > (self.likeness, self.weight) {
            self.clone_from(other);
        }
        if are_forms {
            (self.share, self.weight) = sums;
        }
    }
}
