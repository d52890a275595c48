//! What one word of a query stands for among the rules: its terms, and those that resemble it.

use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;

use super::common::{self, Commonness};
use super::index::Index;
use super::language::is_pair;
use super::vocabulary::{TermByLanguage, TermId};

/// What a guess counts for: half of a word that no rule has, and a word with the same beginning.
const LIKENESS_OF_HALF: f32 = 0.7;
const LIKENESS_OF_RELATIVE: f32 = 0.6;
/// What an unknown pair of Chinese or Japanese characters adds to a query's length. Most such pairs
/// are not words.
const UNKNOWN_PAIR_WEIGHT: f32 = 0.3;
const MOST_REMEMBERED: usize = 2048;

#[derive(Debug)]
pub(super) struct Meaning {
    pub(super) word: Arc<str>,
    pub(super) terms: TermByLanguage,
    pub(super) commonness: Commonness,
    /// How much of its weight it adds to the length of a query.
    pub(super) length: f32,
    /// The terms that it is ranked by. A meaningless word has none.
    pub(super) senses: Vec<Sense>,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Sense {
    pub(super) term: TermId,
    /// 1 for the word itself, and less for a term that only resembles it.
    pub(super) likeness: f32,
    pub(super) rarity: f32,
    /// Whether it is another reading of the sense before it, so that only the better one counts.
    pub(super) is_alternative: bool,
}

/// The meanings of recent words in one index. Most words of a call were in an earlier one: the
/// names of the tool, of its arguments and of folders. Without this, selecting among 1,000 rules
/// takes 20 µs a call in place of 13, which is much of a small call's lead over other proxies.
#[derive(Debug, Default)]
pub(super) struct RecentMeanings(Mutex<HashMap<Arc<str>, Arc<Meaning>>>);

impl RecentMeanings {
    /// `unit` is one of a word's `units`.
    pub(super) fn look_up(&self, index: &Index, unit: &str) -> Arc<Meaning> {
        let mut recent = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(meaning) = recent.get(unit) {
            return Arc::clone(meaning);
        }
        if recent.len() >= MOST_REMEMBERED {
            recent.clear();
        }
        let meaning = Arc::new(Meaning::of(index, unit));
        recent.insert(Arc::clone(&meaning.word), Arc::clone(&meaning));
        meaning
    }
}

impl Meaning {
    fn of(index: &Index, unit: &str) -> Self {
        let vocabulary = &index.vocabulary;
        let (terms, stem) = vocabulary.find(unit);
        let known = terms.iter().flatten().next().copied();
        let commonness = known.map_or_else(|| common::of_stem(&stem), |t| vocabulary.commonness(t));

        let mut senses: Vec<Sense> = Vec::new();
        if commonness != Commonness::Meaningless {
            senses.extend(terms.iter().flatten().map(|&term| Sense::new(index, term, 1.0)));
            senses.dedup_by_key(|sense| sense.term);
            senses.iter_mut().skip(1).for_each(|sense| sense.is_alternative = true);
        }
        if commonness == Commonness::Telling {
            let halves = known.is_none().then(|| vocabulary.halves(unit)).flatten();
            for half in halves.into_iter().flatten() {
                let likeness = LIKENESS_OF_HALF * vocabulary.commonness(half).weight();
                senses.push(Sense::new(index, half, likeness));
            }
            // A guess never counts for more than the word itself would, however rare it is.
            let rarity_of_word = index.rarity(known);
            for term in vocabulary.relatives(&stem) {
                let guess = Sense::new(index, term, LIKENESS_OF_RELATIVE);
                let rarity = guess.rarity.min(rarity_of_word);
                senses.push(Sense { rarity, is_alternative: !senses.is_empty(), ..guess });
            }
        }
        let length = if known.is_none() && is_pair(unit) { UNKNOWN_PAIR_WEIGHT } else { 1.0 };
        Self { word: unit.into(), terms, commonness, length, senses }
    }
}

impl Sense {
    pub(super) fn new(index: &Index, term: TermId, likeness: f32) -> Self {
        Self { term, likeness, rarity: index.rarity(Some(term)), is_alternative: false }
    }
}
