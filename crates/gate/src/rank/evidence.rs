//! How much a section's match says, on a scale that is the same for every call and every set of
//! rules. This decides when to stay silent.
//!
//! A BM25 score cannot tell. It grows with the length of the query, and its rarities mislead: among
//! rules on banking, a stray `git` is the rarest word of all. So rarity is left out here, and the
//! result is divided by what chance alone would give.

use foldhash::HashSet;

use super::index::Index;
use super::query::Query;
use super::vocabulary::TermId;

/// The least evidence for each [`Strength`].
const STRONG: f32 = 0.18;
const FAIR: f32 = 0.11;
const WEAK: f32 = 0.03;
/// The multiple by which the evidence grows if the query has all the words of the rule's topic.
const WEIGHT_OF_COVERAGE: f32 = 3.0;
/// These are added to the rules' words, so that no match looks sure among only a handful of them.
const IMAGINED_WORDS: f32 = 20.0;
/// Rules with this many words have all the common ones. The rest are names that no call has by chance.
const MOST_WORDS: f32 = 5000.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Strength {
    /// No more than chance, and not worth a mention.
    Faint,
    /// Worth a line in the index.
    Weak,
    /// Worth sending in a conversation's first briefing.
    Fair,
    /// Worth interrupting a later call for.
    Strong,
}

pub(super) fn strength(index: &Index, query: &Query, rule: usize, section: u32) -> Strength {
    let (mut shared, mut is_telling) = (0.0, false);
    for (&id, term) in &query.terms {
        if let Some(weight) = index.weight_in(id, section) {
            shared += term.share * weight;
            is_telling |= index.vocabulary.is_telling(id);
        }
    }
    if !is_telling {
        return Strength::Faint;
    }
    // A longer query, and rules with more words, have more in common by chance.
    let words = (index.word_count as f32 + IMAGINED_WORDS).min(MOST_WORDS);
    let chance = query.length.sqrt() * words.cbrt();
    let [topic, opening] = [&index.topics, &index.openings].map(|lists| lists.get(rule as u32));
    let coverage = coverage(index, query, topic).max(coverage(index, query, opening));
    let in_order = (1.0 + shared_pairs(query, index.texts.get(section)) as f32).sqrt();
    match shared / chance * (1.0 + WEIGHT_OF_COVERAGE * coverage) * in_order {
        STRONG.. => Strength::Strong,
        FAIR.. => Strength::Fair,
        WEAK.. => Strength::Weak,
        _ => Strength::Faint,
    }
}

/// The share of these terms that the query has, from 0 to 1. Everyday words count for less.
pub(super) fn coverage(index: &Index, query: &Query, terms: impl Iterator<Item = TermId>) -> f32 {
    let (mut found, mut all) = (0.0, 0.0);
    for id in terms {
        let weight = index.vocabulary.commonness(id).weight();
        found += query.terms.get(&id).map_or(0.0, |term| weight * term.likeness);
        all += weight;
    }
    if found > 0.0 { found / all } else { 0.0 }
}

/// How many pairs of words follow each other both in the query and in the text.
fn shared_pairs(query: &Query, text: impl Iterator<Item = TermId> + Clone) -> usize {
    let mut unmet: HashSet<_> = query.pairs().collect();
    text.clone().zip(text.skip(1)).filter(|pair| unmet.remove(pair)).count()
}
