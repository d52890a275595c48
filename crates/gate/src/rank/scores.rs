//! Every section's score for one query: adding the scores up, and finding the best rules among them.
//! The loops here run over all sections, and are shaped so that the compiler does several at once.

use std::ops::Range;
use std::sync::Arc;

use super::index::Index;
use super::query::Query;

/// The rules are searched in this many groups of neighbours. No more than that can be asked for.
const GROUPS: usize = 32;

#[derive(Debug)]
pub(super) struct Scores {
    /// Never negative, so their bits are in the same order as they are.
    sections: Vec<f32>,
    /// Where each rule's sections begin, and then where the last one's end.
    first_sections: Arc<[u32]>,
}

impl Scores {
    pub(super) fn new(index: &Index, query: &Query) -> Self {
        let mut sections = vec![0.0; index.section_count()];
        for (&id, term) in &query.terms {
            if let Some(weights) = index.dense_weights(id, term) {
                sections.iter_mut().zip(weights).for_each(|(sum, own)| *sum += term.weight * own);
                continue;
            }
            for posting in index.postings.at(term.postings) {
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
        // The best `count` groups have a rule each with their peak, so no lower score has a chance.
        let rules = self.first_sections.len() - 1;
        let size = rules.div_ceil(GROUPS);
        let start = |group: usize| self.first_sections[rules.min(group * size)] as usize;
        let peaks: [u32; GROUPS] =
            std::array::from_fn(|own| peak(&self.sections[start(own)..start(own + 1)]).to_bits());
        let least = f32::from_bits((*peaks.clone().select_nth_unstable(GROUPS - count).1).max(1));

        // A score's bits above those of its rule, turned so that the best sorts first.
        let mut found: Vec<u64> = Vec::with_capacity(2 * count);
        for group in (0..GROUPS).filter(|&group| peaks[group] >= least.to_bits()) {
            let mut next = start(group);
            let sections = &self.sections[..start(group + 1)];
            while let Some(at) = first_reaching(&sections[next..], least) {
                let rule = index.rule_of(next + at);
                found.push(u64::from(!self.of_rule(rule).to_bits()) << 32 | rule as u64);
                next = self.range(rule).end;
            }
        }
        if found.len() > count {
            found.select_nth_unstable(count);
        }
        found.into_iter().take(count).map(|own| own as u32 as usize).collect()
    }

    fn range(&self, rule: usize) -> Range<usize> {
        self.first_sections[rule] as usize..self.first_sections[rule + 1] as usize
    }
}

fn first_reaching(scores: &[f32], least: f32) -> Option<usize> {
    let is_below = |row: &&[f32; 8]| row.iter().fold(true, |all, &own| all & (own < least));
    let passed = 8 * scores.as_chunks().0.iter().take_while(is_below).count();
    scores[passed..].iter().position(|&own| own >= least).map(|at| passed + at)
}

fn peak(scores: &[f32]) -> f32 {
    let (rows, rest) = scores.as_chunks::<4>();
    let columns = |a: [f32; 4], b: &[f32; 4]| std::array::from_fn(|at| higher(a[at], b[at]));
    let [a, b, c, d] = rows.iter().fold([0.0; 4], columns);
    rest.iter().copied().fold(higher(higher(a, c), higher(b, d)), higher)
}

/// `f32::max` is slower, for the sake of values that are not numbers.
fn higher(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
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
            let sections = values.map(|&value| value.into()).collect();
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
