//! How much a section's match says, on a scale that is the same for every task, every call to a
//! server and every set of rules. This decides when to stay silent.
//!
//! A BM25 score cannot tell. It grows with the length of the query, and its rarities mislead: among
//! rules on banking, a stray `git` is the rarest word of all. So rarity is left out here, and what
//! counts is the share of the query that the section has.

use foldhash::HashSet;

use super::index::Index;
use super::query::Query;
use super::vocabulary::TermId;

/// The least evidence for each [`Strength`].
const STRONG: f32 = 0.02;
const FAIR: f32 = 0.01;
const WEAK: f32 = 0.003;
/// What a call's evidence counts for. A task's words were chosen to say what the work is about.
const WEIGHT_OF_A_CALL: f32 = 0.7;
/// The multiple by which the evidence grows if the query has all the words of the rule's topic.
const WEIGHT_OF_COVERAGE: f32 = 3.0;
/// These are added to the query's words, so that one word out of two is not a sure match.
const IMAGINED_QUERY_WORDS: f32 = 10.0;
/// These are added to the rules' words, so that no match looks sure among only a handful of them.
const IMAGINED_RULE_WORDS: f32 = 20.0;
/// Rules with this many words have all the common ones. The rest are names that no call has by chance.
const MOST_WORDS: f32 = 5000.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Strength {
    /// No more than chance, and not worth a mention.
    Faint,
    /// Worth a line in a conversation's first briefing.
    Weak,
    /// The rule has a call's words, but is about something else. That is worth a line at any time.
    InPassing,
    /// Worth sending in a conversation's first briefing.
    Fair,
    /// Worth interrupting a later call for.
    Strong,
}

impl Strength {
    fn of(evidence: f32) -> Self {
        match evidence {
            STRONG.. => Self::Strong,
            FAIR.. => Self::Fair,
            WEAK.. => Self::Weak,
            _ => Self::Faint,
        }
    }
}

pub(super) fn of_task(index: &Index, query: &Query, rule: usize, section: u32) -> Strength {
    Strength::of(evidence(index, query, rule, section))
}

/// A runbook quotes many calls that are harmless elsewhere, and every call to a database has `sql`
/// in it. So a call must also have a word that says what this rule, and few others, are about.
pub(super) fn of_server_call(index: &Index, query: &Query, rule: usize, section: u32) -> Strength {
    let strength = Strength::of(WEIGHT_OF_A_CALL * evidence(index, query, rule, section));
    let mut subject = index.topics.get(rule as u32).chain(index.openings.get(rule as u32));
    let is_evidence = |id| query.terms.contains_key(&id) && index.tells_rules_apart(id);
    if strength >= Strength::Fair && !subject.any(is_evidence) {
        return Strength::InPassing;
    }
    strength
}

fn evidence(index: &Index, query: &Query, rule: usize, section: u32) -> f32 {
    let (mut shared, mut is_telling) = (0.0, false);
    for senses in query.words() {
        let mut best = 0.0_f32;
        for sense in senses {
            if let Some(weight) = index.weight_in(sense.id, section) {
                best = best.max(sense.share * weight);
                is_telling |= index.tells_topics_apart(sense.id);
            }
        }
        shared += best;
    }
    if !is_telling {
        return 0.0;
    }
    // A longer query, and rules with more words, have more in common by chance.
    let words = (index.word_count as f32 + IMAGINED_RULE_WORDS).min(MOST_WORDS);
    let chance = (query.length + IMAGINED_QUERY_WORDS) * words.cbrt();
    let [topic, opening] = [&index.topics, &index.openings].map(|lists| lists.get(rule as u32));
    let coverage = coverage(index, query, topic).max(coverage(index, query, opening));
    let in_order = (1.0 + shared_pairs(query, index.texts.get(section)) as f32).sqrt();
    shared / chance * (1.0 + WEIGHT_OF_COVERAGE * coverage) * in_order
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
pub(super) fn shared_pairs(query: &Query, text: impl Iterator<Item = TermId> + Clone) -> usize {
    let mut unmet: HashSet<_> = query.pairs().collect();
    text.clone().zip(text.skip(1)).filter(|pair| unmet.remove(pair)).count()
}
