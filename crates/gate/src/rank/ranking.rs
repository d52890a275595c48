//! Ranking the rules for one task or call.
//!
//! A rule scores as its best section does, so a long rule is neither favoured nor diluted.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::built_in::BuiltInCall;
use super::evidence::{self, Strength};
use super::index::Index;
use super::keywords::Keywords;
use super::meaning::RecentMeanings;
use super::query::Query;
use super::scores::{self, highest};
use crate::rule::Rule;

/// The share by which a good score grows if the query has all the words of the rule's name, and
/// again if it has those of its topic.
const WEIGHT_OF_COVERAGE: f32 = 0.5;
/// What a pair of words in the same order counts for, before the fourth root is taken of their sum.
const WEIGHT_OF_A_PAIR: f32 = 0.5;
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
    origin: Origin,
    /// The score of every section of every rule. None is negative.
    scores: Vec<f32>,
    /// The rules whose `keywords` the query has, each with that keyword's place in the rule's list.
    keyword_hits: Vec<(usize, usize)>,
}

/// Where a query's words come from, which decides what counts as evidence.
#[derive(Debug)]
enum Origin {
    Task,
    ServerCall,
    BuiltInCall(BuiltInCall),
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

    pub(crate) fn rank_for_task(&self, keywords: &Keywords) -> Ranking {
        self.rank(keywords, std::iter::empty(), Origin::Task)
    }

    pub(crate) fn rank_for_server_call<'a>(
        &self,
        keywords: &Keywords,
        argument_names: impl Iterator<Item = &'a str>,
    ) -> Ranking {
        self.rank(keywords, argument_names, Origin::ServerCall)
    }

    pub(crate) fn rank_for_built_in_call(
        &self,
        keywords: &Keywords,
        commands: &[String],
        file_names: &[String],
    ) -> Ranking {
        let call = BuiltInCall::new(&self.index, &self.recent, commands, file_names);
        self.rank(keywords, std::iter::empty(), Origin::BuiltInCall(call))
    }

    fn rank<'a>(
        &self,
        keywords: &Keywords,
        argument_names: impl Iterator<Item = &'a str>,
        origin: Origin,
    ) -> Ranking {
        let index = Arc::clone(&self.index);
        let query = Query::new(&index, &self.recent, keywords, argument_names);
        // The words that most rules have take the longest to add up, and hardly change the order.
        // A gateway ranks for every call, so there they are left out.
        let counts = |id| !matches!(origin, Origin::ServerCall) || !index.is_in_most_rules(id);
        let scores = scores::of_sections(&index, &query, counts);
        let best = scores::best_rules(&index, &scores);
        let keyword_hits = query.keyword_hits(&index);
        let mut ranking = Ranking { best, index, query, origin, scores, keyword_hits };
        for &rule in &ranking.best {
            let (factor, sections) = (ranking.closer_look(rule), ranking.index.sections_of(rule));
            ranking.scores[sections].iter_mut().for_each(|score| *score *= factor);
        }
        ranking
    }
}

impl Ranking {
    pub(crate) fn section_scores(&self, rule: usize) -> &[f32] {
        &self.scores[self.index.sections_of(rule)]
    }

    pub(crate) fn score(&self, rule: usize) -> f32 {
        highest(self.section_scores(rule))
    }

    /// How much the rule's match says. It costs much more to work out than a score does.
    pub(crate) fn strength(&self, rule: usize) -> Strength {
        let (index, query) = (&*self.index, &self.query);
        let Some(section) = self.number_of_best_section(rule) else { return Strength::Faint };
        match &self.origin {
            Origin::Task => evidence::of_task(index, query, rule, section),
            Origin::ServerCall => evidence::of_server_call(index, query, rule, section),
            Origin::BuiltInCall(call) => call.strength(index, query, rule),
        }
    }

    /// The share of the words of the rule's name that the query has, and of those of its topic.
    pub(crate) fn coverages(&self, rule: usize) -> [f32; 2] {
        [&self.index.names, &self.index.topics]
            .map(|lists| evidence::coverage(&self.index, &self.query, lists.get(rule as u32)))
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
        let terms = self.query.terms.iter();
        let mut shared = Vec::from_iter(terms.filter(|(id, _)| self.index.is_in(**id, rule)));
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

    /// What a rule's score is multiplied by, for what would take too long to check in every rule.
    /// Of two rules with the query's words, the one that is about nothing else comes first.
    fn closer_look(&self, rule: usize) -> f32 {
        let (index, query) = (&*self.index, &self.query);
        let [name, topic] = self.coverages(rule);
        let factor = 1.0 + WEIGHT_OF_COVERAGE * (name + topic);
        if !matches!(self.origin, Origin::Task) {
            return factor;
        }
        // A task is prose, so the order of its words means something.
        let text = self.number_of_best_section(rule).map(|section| index.texts.get(section));
        let pairs = text.map_or(0, |text| evidence::shared_pairs(query, text));
        factor * (1.0 + WEIGHT_OF_A_PAIR * pairs as f32).powf(0.25)
    }

    fn number_of_best_section(&self, rule: usize) -> Option<u32> {
        Some((self.index.sections_of(rule).start + self.best_section(rule)?) as u32)
    }
}
