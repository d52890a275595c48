//! The BM25 score of every section for one query, and the rules that score best.

use super::index::Index;
use super::query::Query;
use super::vocabulary::TermId;

/// How many of the ranked rules are considered at all.
const MOST_RANKED: usize = 12;
/// So many scores are compared at once. Nearly all such groups hold none that is high enough.
const SCORES_AT_ONCE: usize = 16;

/// No score is negative. Only the terms for which `counts` holds add to them.
pub(super) fn of_sections(
    index: &Index,
    query: &Query,
    counts: impl Fn(TermId) -> bool,
) -> Vec<f32> {
    let mut scores = vec![0.0; index.section_count()];
    // For each section, the last word with several senses that it has, and what that word has added.
    let mut counted: Vec<(u32, f32)> = Vec::new();
    for (senses, word) in query.words().zip(1..) {
        for sense in senses.iter().filter(|sense| counts(sense.id)) {
            let postings = index.postings.get(sense.id);
            let gains = postings.map(|it| (it.section as usize, sense.weight * it.weight));
            if senses.len() == 1 {
                gains.for_each(|(section, gain)| scores[section] += gain);
                continue;
            }
            // A word counts once, by its best sense: `config` is not found again in `configuration`.
            counted.resize(scores.len(), (0, 0.0));
            for (section, gain) in gains {
                let (last_word, added) = counted[section];
                let added = if last_word == word { added } else { 0.0 };
                scores[section] += (gain - added).max(0.0);
                counted[section] = (word, gain.max(added));
            }
        }
    }
    scores
}

/// The rules with the highest scores above zero. Of two with the same score, the earlier wins.
pub(super) fn best_rules(index: &Index, scores: &[f32]) -> Vec<usize> {
    let mut best: Vec<(usize, f32)> = Vec::with_capacity(MOST_RANKED + 1);
    let mut score_to_beat = floor(index, scores);
    for (group, first) in scores.chunks(SCORES_AT_ONCE).zip((0..).step_by(SCORES_AT_ONCE)) {
        // Unlike `any`, this has no branch for each score, so it becomes vector instructions.
        if !group.iter().fold(false, |found, &score| found | (score > score_to_beat)) {
            continue;
        }
        for (&score, section) in group.iter().zip(first..) {
            let rule = index.rule_of(section);
            if score > score_to_beat && best.iter().all(|&(other, _)| other != rule) {
                let score = highest(&scores[index.sections_of(rule)]);
                best.insert(best.partition_point(|&(_, other)| other >= score), (rule, score));
                best.truncate(MOST_RANKED);
                score_to_beat =
                    best.get(MOST_RANKED - 1).map_or(score_to_beat, |&(_, lowest)| lowest);
            }
        }
    }
    best.into_iter().map(|(rule, _)| rule).collect()
}

/// A score that all the best rules beat: deal the rules into as many piles as are wanted, and each
/// pile has one that does. Starting from it keeps most rules from ever entering the list.
fn floor(index: &Index, scores: &[f32]) -> f32 {
    let start = |pile: usize| index.first_section_of(pile * index.rule_count() / MOST_RANKED);
    let tops = (0..MOST_RANKED).map(|pile| highest(&scores[start(pile)..start(pile + 1)]));
    tops.fold(f32::MAX, f32::min).next_down().max(0.0)
}

/// Floats that are not negative have the order of their bits, which are quicker to compare.
pub(super) fn highest(scores: &[f32]) -> f32 {
    f32::from_bits(scores.iter().fold(0, |most, score| most.max(score.to_bits())))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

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
            let scores: Vec<f32> = values.map(|&value| value.into()).collect();
            let score = |rule: usize| highest(&scores[index.sections_of(rule)]);

            let mut all: Vec<usize> = (0..lengths.len()).filter(|&rule| score(rule) > 0.0).collect();
            all.sort_by(|&a, &b| score(b).total_cmp(&score(a)));
            all.truncate(MOST_RANKED);
            prop_assert_eq!(best_rules(&index, &scores), all);
        }
    }
}
