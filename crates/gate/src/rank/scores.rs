//! Every section's score for one query: adding the scores up, and finding the best rules among them.
//! The loops here run over all sections, and are shaped so that the compiler does several at once.

use std::ops::Range;
use std::sync::Arc;

use super::index::Index;
use super::query::Query;

const BLOCK: usize = 16;

#[derive(Debug)]
pub(super) struct Scores {
    /// Never negative. Zeros fill the last block.
    sections: Vec<f32>,
    /// Where each rule's sections begin, and then where the last one's end.
    first_sections: Arc<[u32]>,
}

impl Scores {
    pub(super) fn new(index: &Index, query: &Query) -> Self {
        let mut sections = vec![0.0; index.section_count().next_multiple_of(BLOCK)];
        for term in &query.terms {
            if let Some(weights) = index.dense_weights(term.id) {
                sections.iter_mut().zip(weights).for_each(|(sum, own)| *sum += term.weight * own);
                continue;
            }
            for posting in index.postings(term.id) {
                sections[posting.section as usize] += term.weight * posting.weight;
            }
        }
        Self { sections, first_sections: Arc::clone(&index.first_sections) }
    }

    pub(super) fn of_sections(&self, rule: usize) -> &[f32] {
        &self.sections[self.range(rule)]
    }

    /// That of its best section.
    pub(super) fn of_rule(&self, rule: usize) -> f32 {
        self.of_sections(rule).iter().copied().fold(0.0, higher)
    }

    pub(super) fn multiply(&mut self, rule: usize, factor: f32) {
        let range = self.range(rule);
        self.sections[range].iter_mut().for_each(|score| *score *= factor);
    }

    /// The `count` rules with the highest scores above zero. Of equals, the earlier wins.
    pub(super) fn best(&self, index: &Index, count: usize) -> Vec<usize> {
        let (blocks, _) = self.sections.as_chunks::<BLOCK>();
        let peaks: Vec<f32> = blocks.iter().map(peak).collect();
        // The best blocks have the best rules, and enough of them unless long rules fill several.
        let mut searched = count;
        let mut rules = loop {
            let least = nth_highest(&peaks, searched).unwrap_or(0.0).max(f32::MIN_POSITIVE);
            let mut rules = Vec::with_capacity(2 * count);
            for (number, _) in peaks.iter().enumerate().filter(|(_, peak)| **peak >= least) {
                for (at, _) in blocks[number].iter().enumerate().filter(|(_, own)| **own >= least) {
                    rules.push(index.rule_of(number * BLOCK + at));
                }
            }
            rules.dedup();
            if rules.len() >= count || least == f32::MIN_POSITIVE {
                break rules;
            }
            searched *= 4;
        };
        if rules.len() > count {
            rules.sort_by_cached_key(|&rule| !self.of_rule(rule).to_bits());
            rules.truncate(count);
        }
        rules
    }

    fn range(&self, rule: usize) -> Range<usize> {
        self.first_sections[rule] as usize..self.first_sections[rule + 1] as usize
    }
}

fn peak(block: &[f32; BLOCK]) -> f32 {
    let (rows, _) = block.as_chunks::<4>();
    let columns = |a: [f32; 4], b: &[f32; 4]| std::array::from_fn(|at| higher(a[at], b[at]));
    rows.iter().fold([0.0; 4], columns).into_iter().fold(0.0, higher)
}

/// `f32::max` is slower, for the sake of values that are not numbers.
fn higher(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

/// The bits of numbers that are not negative are in the order of the numbers.
fn nth_highest(scores: &[f32], n: usize) -> Option<f32> {
    let mut bits: Vec<u32> = scores.iter().map(|score| score.to_bits()).collect();
    let place = bits.len().checked_sub(n)?;
    Some(f32::from_bits(*bits.select_nth_unstable(place).1))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::rule::{Rule, RuleFile};

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 64, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn the_best_rules_are_those_that_sorting_them_all_would_give(
            lengths in prop::collection::vec(prop_oneof![9 => 1..3_usize, 1 => 30..90_usize], 1..120),
            values in prop::collection::vec(prop_oneof![Just(0_u8), 0..40_u8], 1..600),
        ) {
            let rule = |&sections: &usize| {
                let text = format!("# Title\n\n{}\n\n", "word ".repeat(60)).repeat(sections);
                Rule::parse(RuleFile { bytes: text.as_bytes(), ..RuleFile::default() }).0.map(Arc::new)
            };
            let index = Index::build(&Vec::from_iter(lengths.iter().filter_map(rule)));
            let values = values.iter().cycle().take(index.section_count());
            let mut sections: Vec<f32> = values.map(|&value| value.into()).collect();
            sections.resize(sections.len().next_multiple_of(BLOCK), 0.0);
            let scores = Scores { sections, first_sections: Arc::clone(&index.first_sections) };

            let mut all: Vec<usize> = (0..lengths.len()).filter(|&own| scores.of_rule(own) > 0.0).collect();
            all.sort_by(|&a, &b| scores.of_rule(b).total_cmp(&scores.of_rule(a)));
            all.truncate(12);
            let mut best = scores.best(&index, 12);
            best.sort_unstable();
            all.sort_unstable();
            prop_assert_eq!(best, all);
        }
    }
}
