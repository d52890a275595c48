//! What one word of a query stands for among the rules: its own terms, and those that resemble it.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::common::{self, Commonness};
use super::index::Index;
use super::vocabulary::{Alternatives, TermId, is_pair};
use crate::packed::{Span, Words};

/// What a guess counts for: half of a word that no rule has, and a word with the same beginning.
const LIKENESS_OF_HALF: f32 = 0.7;
const LIKENESS_OF_RELATIVE: f32 = 0.6;
/// What an unknown pair of Chinese or Japanese characters adds to a query's length. Most are no word.
const UNKNOWN_PAIR_WEIGHT: f32 = 0.3;
const MOST_REMEMBERED: usize = 2048;

#[derive(Debug, Clone, Copy)]
pub(super) struct Meaning {
    pub(super) terms: Alternatives,
    pub(super) commonness: Commonness,
    /// How much of its weight it adds to the length of a query.
    pub(super) length: f32,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Sense {
    pub(super) term: TermId,
    /// 1 for the word itself, and less for a term that only resembles it.
    pub(super) likeness: f32,
    pub(super) rarity: f32,
    pub(super) postings: Span,
}

/// The meanings of recent words. Stemming and searching cost more than all the rest of a selection,
/// and most words of a call were in an earlier one: the tool's, the arguments', the folders'.
#[derive(Debug, Default)]
pub(super) struct Remembered(Mutex<Recent>);

#[derive(Debug, Default)]
struct Recent {
    words: Words,
    /// For each word, with where its part of `senses` starts and ends.
    meanings: Vec<(Meaning, u32, u32)>,
    senses: Vec<Sense>,
}

/// Looks up words. An index lends out one at a time.
pub(super) struct Dictionary<'a> {
    index: &'a Index,
    recent: MutexGuard<'a, Recent>,
}

impl Dictionary<'_> {
    /// Of one of a word's `units`. Grammar has no senses.
    pub(super) fn look_up(&mut self, unit: &str) -> (Meaning, &[Sense]) {
        let recent = &mut *self.recent;
        if recent.meanings.len() >= MOST_REMEMBERED {
            *recent = Recent::default();
        }
        let number = recent.words.add(unit) as usize;
        if number == recent.meanings.len() {
            let start = recent.senses.len() as u32;
            let meaning = self.index.meaning(unit, &mut recent.senses);
            recent.meanings.push((meaning, start, recent.senses.len() as u32));
        }
        let (meaning, start, end) = recent.meanings[number];
        (meaning, &recent.senses[start as usize..end as usize])
    }
}

impl Index {
    pub(super) fn dictionary(&self) -> Dictionary<'_> {
        let mut recent = self.remembered.0.lock().unwrap_or_else(PoisonError::into_inner);
        // A panic has come between a word and its meaning.
        if recent.words.len() != recent.meanings.len() {
            *recent = Recent::default();
        }
        Dictionary { index: self, recent }
    }

    pub(super) fn sense(&self, term: TermId, likeness: f32) -> Sense {
        Sense {
            term,
            likeness,
            rarity: self.rarity(Some(term)),
            postings: self.postings.span(term),
        }
    }

    /// Adds its senses to `senses`.
    #[cold]
    fn meaning(&self, unit: &str, senses: &mut Vec<Sense>) -> Meaning {
        let (vocabulary, first) = (&self.vocabulary, senses.len());
        let (terms, stem) = vocabulary.find(unit);
        let known = terms.iter().flatten().next().copied();
        let commonness = known.map_or_else(|| common::of_stem(&stem), |t| vocabulary.commonness(t));

        for &term in terms.iter().flatten().filter(|_| commonness != Commonness::Empty) {
            if !senses[first..].iter().any(|earlier| earlier.term == term) {
                senses.push(self.sense(term, 1.0));
            }
        }
        if commonness == Commonness::Telling {
            let halves = known.is_none().then(|| vocabulary.halves(unit)).flatten();
            for half in halves.into_iter().flatten() {
                let likeness = LIKENESS_OF_HALF * vocabulary.commonness(half).weight();
                senses.push(self.sense(half, likeness));
            }
            // A guess never counts for more than the word itself would, however rare it is.
            let own_rarity = self.rarity(known);
            for term in vocabulary.relatives(&stem) {
                let guess = self.sense(term, LIKENESS_OF_RELATIVE);
                senses.push(Sense { rarity: guess.rarity.min(own_rarity), ..guess });
            }
        }
        let length = if known.is_none() && is_pair(unit) { UNKNOWN_PAIR_WEIGHT } else { 1.0 };
        Meaning { terms, commonness, length }
    }
}
