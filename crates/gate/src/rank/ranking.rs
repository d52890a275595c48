//! Scoring every section for one query, and finding the best rules.
//!
//! A rule scores as its best section does, so a long rule is neither favoured nor diluted.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::evidence::{self, Strength};
use super::index::Index;
use super::keywords::Keywords;
use super::meaning::RecentMeanings;
use super::query::Query;
use crate::rule::Rule;

/// How many of the ranked rules are considered at all.
const MOST_RANKED: usize = 12;
/// The share by which such a rule's score grows if the query has all the words of its topic.
const WEIGHT_OF_TOPIC_COVERAGE: f32 = 0.5;
const MOST_SHARED_WORDS: usize = 8;

/// Ranks one set of rules.
#[derive(Debug, Serialize, Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
pub(crate) struct Ranker {
    index: Arc<Index>,
    #[serde(skip)]
    recent: RecentMeanings,
}

/// How well each rule's text matches one call or task.
#[derive(Debug)]
pub(crate) struct Ranking {
    /// The rules with the highest scores above zero, in no order.
    pub(crate) best: Vec<usize>,
    index: Arc<Index>,
    query: Query,
    /// The score of every section of every rule. None is negative.
    scores: Vec<f32>,
    /// The rules whose `keywords` the query has, each with that keyword's place in the rule's list.
    keyword_hits: Vec<(usize, usize)>,
}

impl Ranker {
    pub(crate) fn new(rules: &[Arc<Rule>]) -> Self {
        Self { index: Index::build(rules).into(), recent: RecentMeanings::default() }
    }

    /// The rules whose `keywords` are among these words, each with that keyword's place in its list.
    pub(crate) fn keyword_hits(&self, words: impl FnOnce() -> Keywords) -> Vec<(usize, usize)> {
        if self.index.keywords.is_empty() {
            return Vec::new();
        }
        Query::new(&self.index, &self.recent, &words(), std::iter::empty())
            .keyword_hits(&self.index)
    }

    pub(crate) fn rank<'a>(
        &self,
        keywords: &Keywords,
        argument_names: impl Iterator<Item = &'a str>,
    ) -> Ranking {
        let index = Arc::clone(&self.index);
        let query = Query::new(&index, &self.recent, keywords, argument_names);
        let mut scores = vec![0.0; index.section_count()];
        for (&id, term) in &query.terms {
            for posting in index.postings.get(id) {
                scores[posting.section as usize] += term.weight * posting.weight;
            }
        }
        let best = best_rules(&index, &scores);
        // Of two rules with the query's words, the one that is about nothing else comes first.
        for &rule in &best {
            let coverage = evidence::coverage(&index, &query, index.topics.get(rule as u32));
            let factor = 1.0 + WEIGHT_OF_TOPIC_COVERAGE * coverage;
            scores[index.sections_of(rule)].iter_mut().for_each(|score| *score *= factor);
        }
        Ranking { keyword_hits: query.keyword_hits(&index), best, index, query, scores }
    }
}

impl Ranking {
    pub(crate) fn section_scores(&self, rule: usize) -> &[f32] {
        &self.scores[self.index.sections_of(rule)]
    }

    pub(crate) fn score(&self, rule: usize) -> f32 {
        highest(self.section_scores(rule))
    }

    /// The strength of the rule's best section. It costs much more to work out than a score does.
    pub(crate) fn strength(&self, rule: usize) -> Strength {
        self.best_section(rule).map_or(Strength::Faint, |place| self.section_strength(rule, place))
    }

    pub(crate) fn section_strength(&self, rule: usize, place: usize) -> Strength {
        let section = self.index.sections_of(rule).start + place;
        evidence::strength(&self.index, &self.query, rule, section as u32)
    }

    pub(crate) fn add_keyword_hits(&mut self, hits: impl Iterator<Item = (usize, usize)>) {
        self.keyword_hits.extend(hits);
        self.keyword_hits.sort_unstable();
        self.keyword_hits.dedup();
    }

    /// The place of the rule's best section.
    pub(crate) fn best_section(&self, rule: usize) -> Option<usize> {
        let best = self.score(rule);
        self.section_scores(rule).iter().position(|&score| score == best && best > 0.0)
    }

    /// The rules that one of their `keywords` brings, each once.
    pub(crate) fn by_keyword(&self) -> impl Iterator<Item = usize> {
        self.keyword_hits.chunk_by(|a, b| a.0 == b.0).map(|hits| hits[0].0)
    }

    /// The places, in the rule's list, of those of its `keywords` that the query has.
    pub(crate) fn keywords_of(&self, rule: usize) -> impl Iterator<Item = usize> {
        self.keyword_hits.iter().filter(move |hit| hit.0 == rule).map(|hit| hit.1)
    }

    /// The words of the query that a rule has, the most telling first.
    ///
    /// These go into the journal, which must not store arguments. So where a word of the query only
    /// resembles one of the rule's, the rule's stem is given in its place.
    pub(crate) fn shared_words(&self, rule: usize) -> Vec<String> {
        let sections = self.index.sections_of(rule);
        let is_in_rule = |id| {
            let mut postings = self.index.postings.get(id);
            postings.any(|posting| sections.contains(&(posting.section as usize)))
        };
        let mut shared = Vec::from_iter(self.query.terms.iter().filter(|(id, _)| is_in_rule(**id)));
        shared.sort_by(|a, b| b.1.weight.total_cmp(&a.1.weight).then(a.0.cmp(b.0)));
        let mut words: Vec<String> = Vec::new();
        for (&id, term) in shared {
            let word = match term.likeness < 1.0 {
                true => format!("~{}", self.index.vocabulary.stem(id)),
                false => term.word.to_string(),
            };
            if words.len() < MOST_SHARED_WORDS && !words.contains(&word) {
                words.push(word);
            }
        }
        words
    }
}

/// The rules with the highest scores above zero. Of two with the same score, the earlier wins.
fn best_rules(index: &Index, scores: &[f32]) -> Vec<usize> {
    let mut best: Vec<(usize, f32)> = Vec::with_capacity(MOST_RANKED + 1);
    let mut score_to_beat = 0.0;
    for (section, &score) in scores.iter().enumerate() {
        if score <= score_to_beat {
            continue;
        }
        let rule = index.rule_of(section);
        if best.iter().all(|&(other, _)| other != rule) {
            let score = highest(&scores[index.sections_of(rule)]);
            best.insert(best.partition_point(|&(_, other)| other >= score), (rule, score));
            best.truncate(MOST_RANKED);
            score_to_beat = best.get(MOST_RANKED - 1).map_or(0.0, |&(_, lowest)| lowest);
        }
    }
    best.into_iter().map(|(rule, _)| rule).collect()
}

fn highest(scores: &[f32]) -> f32 {
    scores.iter().copied().fold(0.0, f32::max)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::rule::RuleFile;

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
