//! Ranking rules by their text: BM25F over sections.
//!
//! A rule scores as its best section does, so a long rule is neither favoured nor diluted. Whether
//! a score is good enough to send is a separate question, which `evidence` answers.

mod common;
mod evidence;
mod index;
mod meaning;
mod query;
mod scores;
mod vocabulary;

pub(crate) use index::Index;

use crate::keywords::Keywords;
use evidence::coverage;
use query::Query;
use scores::Scores;

/// How many of the ranked rules are considered at all.
const MOST_RANKED: usize = 12;
/// What is added to the score of one of those, as a share, if the query has all the words of its head.
const WEIGHT_OF_HEAD_COVERAGE: f32 = 0.5;

#[derive(Debug)]
pub(crate) struct Ranking {
    /// The rules with the highest scores above zero, in no order.
    pub(crate) best: Vec<usize>,
    query: Query,
    scores: Scores,
    /// The rules whose `keywords` the query has, each with that keyword's place in its list.
    keyword_hits: Vec<(usize, usize)>,
}

impl Index {
    pub(crate) fn rank<'a>(
        &self,
        keywords: &Keywords,
        names: impl Iterator<Item = &'a str>,
    ) -> Ranking {
        let query = Query::new(self, keywords, names);
        let mut scores = Scores::new(self, &query);
        let best = scores.best(self, MOST_RANKED);
        // Of two rules with the query's words, the one that is about nothing else comes first.
        for &rule in &best {
            let coverage = coverage(&query, self.heads.get(rule as u32));
            scores.multiply(rule, 1.0 + WEIGHT_OF_HEAD_COVERAGE * coverage);
        }
        Ranking { keyword_hits: self.keyword_hits(&query), best, query, scores }
    }

    /// The words of the query that a rule has, the most telling first. These go into the journal,
    /// so of a word that only resembles one of the rule's, it is the rule's stem that is given.
    pub(crate) fn shared_words(&self, ranking: &Ranking, rule: usize) -> Vec<String> {
        let sections = self.first_sections[rule]..self.first_sections[rule + 1];
        let mut shared: Vec<_> = (ranking.query.terms.iter())
            .filter(|(id, _)| self.postings.get(**id).iter().any(|p| sections.contains(&p.section)))
            .collect();
        shared.sort_by(|a, b| b.1.weight.total_cmp(&a.1.weight).then(a.0.cmp(b.0)));
        let mut words: Vec<String> = Vec::new();
        for (&id, term) in shared {
            let word = match term.likeness < 1.0 {
                true => format!("~{}", self.vocabulary.stem(id)),
                false => ranking.query.word(term).to_owned(),
            };
            words.extend((words.len() < 8 && !words.contains(&word)).then_some(word));
        }
        words
    }
}

impl Ranking {
    pub(crate) fn section_scores(&self, rule: usize) -> &[f32] {
        self.scores.of_sections(rule)
    }

    pub(crate) fn score(&self, rule: usize) -> f32 {
        self.scores.of_rule(rule)
    }

    /// The rules that one of their `keywords` brings, each once.
    pub(crate) fn by_keyword(&self) -> impl Iterator<Item = usize> {
        self.keyword_hits.chunk_by(|a, b| a.0 == b.0).map(|hits| hits[0].0)
    }

    /// The places, in the rule's list, of those of its `keywords` that the query has.
    pub(crate) fn keywords_of(&self, rule: usize) -> impl Iterator<Item = usize> {
        self.keyword_hits.iter().filter(move |hit| hit.0 == rule).map(|hit| hit.1)
    }
}
