//! What one word of a query stands for among the rules: its own terms, and those that resemble it.

use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;

use super::common::{self, Commonness};
use super::index::Index;
use super::vocabulary::{Alternatives, TermId, is_pair};

/// What a guess counts for: half of a word that no rule has, and a word with the same beginning.
const LIKENESS_OF_HALF: f32 = 0.7;
const LIKENESS_OF_RELATIVE: f32 = 0.6;
/// What an unknown pair of Chinese or Japanese characters adds to a query's length. Most are no word.
const UNKNOWN_PAIR_WEIGHT: f32 = 0.3;
const MOST_REMEMBERED: usize = 2048;

#[derive(Debug)]
pub(super) struct Meaning {
    pub(super) word: Arc<str>,
    pub(super) terms: Alternatives,
    pub(super) commonness: Commonness,
    /// How much of its weight it adds to the length of a query.
    pub(super) length: f32,
    /// None for grammar.
    pub(super) senses: Vec<Sense>,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Sense {
    pub(super) term: TermId,
    /// 1 for the word itself, and less for a term that only resembles it.
    pub(super) likeness: f32,
    pub(super) rarity: f32,
}

/// The meanings of recent words. Stemming and searching cost more than all the rest of a selection,
/// and most words of a call were in an earlier one: the tool's, the arguments', the folders'.
#[derive(Debug, Default)]
pub(super) struct Remembered(Mutex<HashMap<Arc<str>, Arc<Meaning>>>);

impl Index {
    /// Of one of a word's `units`.
    pub(super) fn meaning(&self, unit: &str) -> Arc<Meaning> {
        let mut known = self.remembered.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(meaning) = known.get(unit) {
            return Arc::clone(meaning);
        }
        if known.len() >= MOST_REMEMBERED {
            known.clear();
        }
        let meaning = Arc::new(self.look_up(unit));
        known.insert(Arc::clone(&meaning.word), Arc::clone(&meaning));
        meaning
    }

    fn look_up(&self, unit: &str) -> Meaning {
        let vocabulary = &self.vocabulary;
        let (terms, stem) = vocabulary.find(unit);
        let known = terms.iter().flatten().next().copied();
        let commonness = known.map_or_else(|| common::of_stem(&stem), |t| vocabulary.commonness(t));

        let sense = |term, likeness| Sense { term, likeness, rarity: self.rarity(Some(term)) };
        let mut senses: Vec<Sense> = Vec::new();
        for &term in terms.iter().flatten().filter(|_| commonness != Commonness::Empty) {
            if !senses.iter().any(|earlier| earlier.term == term) {
                senses.push(sense(term, 1.0));
            }
        }
        if commonness == Commonness::Telling {
            let halves = known.is_none().then(|| vocabulary.halves(unit)).flatten();
            for half in halves.into_iter().flatten() {
                senses.push(sense(half, LIKENESS_OF_HALF * vocabulary.commonness(half).weight()));
            }
            // A guess never counts for more than the word itself would, however rare it is.
            let own_rarity = self.rarity(known);
            for term in vocabulary.relatives(&stem) {
                let guess = sense(term, LIKENESS_OF_RELATIVE);
                senses.push(Sense { rarity: guess.rarity.min(own_rarity), ..guess });
            }
        }
        let length = if known.is_none() && is_pair(unit) { UNKNOWN_PAIR_WEIGHT } else { 1.0 };
        Meaning { word: unit.into(), terms, commonness, length, senses }
    }
}
