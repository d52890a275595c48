//! When to stay silent: how much a section's match says, on a scale that is the same for every call
//! and every set of rules.
//!
//! A BM25 score cannot tell. It grows with the length of the query, and its rarities mislead: among
//! rules on banking, a stray `git` is the rarest word of all. So rarity is left out here, and what
//! chance alone would give is divided away.

use foldhash::HashSet;

use super::Ranking;
use super::index::{Index, Stated};
use super::query::Query;
use crate::select::Strength;

/// The least evidence for each [`Strength`].
const STRONG: f32 = 0.18;
const FAIR: f32 = 0.11;
const WEAK: f32 = 0.03;
/// What is added to the evidence, as a multiple, if the query has all the words of the rule's topic.
const WEIGHT_OF_COVERAGE: f32 = 3.0;
/// They keep any match from looking sure when the rules have only a handful of words.
const IMAGINED_WORDS: f32 = 20.0;
/// By this many, rules have all the common words. Further ones are names that no call has by chance.
const MOST_WORDS: f32 = 5000.0;

impl Index {
    /// That of the rule's best section.
    pub(crate) fn strength(&self, ranking: &Ranking, rule: usize) -> Strength {
        let best = ranking.score(rule);
        let place = ranking.section_scores(rule).iter().position(|&score| score == best);
        let place = place.filter(|_| best > 0.0);
        place.map_or(Strength::Faint, |place| self.section_strength(ranking, rule, place))
    }

    pub(crate) fn section_strength(
        &self,
        ranking: &Ranking,
        rule: usize,
        place: usize,
    ) -> Strength {
        let section = self.first_sections[rule] + place as u32;
        match self.evidence(&ranking.query, rule, section) {
            Some(STRONG..) => Strength::Strong,
            Some(FAIR..) => Strength::Fair,
            Some(WEAK..) => Strength::Weak,
            _ => Strength::Faint,
        }
    }

    /// `None` if the section has no word of the query, or only everyday ones.
    fn evidence(&self, query: &Query, rule: usize, section: u32) -> Option<f32> {
        let (mut shared, mut is_telling) = (0.0, false);
        for (&id, term) in &query.terms {
            if let Some(weight) = self.weight_in(id, term, section) {
                shared += term.share * weight;
                is_telling |= self.vocabulary.is_telling(id);
            }
        }
        is_telling.then(|| {
            // A longer query, and rules with more words, have more in common by chance.
            let words = (self.word_count() as f32 + IMAGINED_WORDS).min(MOST_WORDS);
            let chance = query.length.sqrt() * words.cbrt();
            let [head, opening] = [&self.heads, &self.openings].map(|own| own.get(rule as u32));
            let coverage = coverage(query, head).max(coverage(query, opening));
            let in_order = (1.0 + self.shared_pairs(query, section) as f32).sqrt();
            shared / chance * (1.0 + WEIGHT_OF_COVERAGE * coverage) * in_order
        })
    }

    /// How many pairs of words follow each other both in the query and in the section.
    fn shared_pairs(&self, query: &Query, section: u32) -> usize {
        let mut unmet: HashSet<_> = query.pairs().collect();
        self.text(section).windows(2).filter(|pair| unmet.remove(&(pair[0], pair[1]))).count()
    }
}

/// The share of a statement's terms that the query has, from 0 to 1.
pub(super) fn coverage(query: &Query, statement: &[Stated]) -> f32 {
    let (mut found, mut all) = (0.0, 0.0);
    for Stated { term, weight } in statement {
        found += query.terms.get(term).map_or(0.0, |own| weight * own.likeness);
        all += weight;
    }
    if found > 0.0 { found / all } else { 0.0 }
}
