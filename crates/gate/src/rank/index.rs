//! The inverted index. Each posting's BM25 weight is worked out here, once, so that ranking is only
//! additions.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::common::Commonness;
use super::meaning::Remembered;
use super::query::{Query, Term};
use super::vocabulary::{Language, TermId, Vocabulary, units};
use crate::flat::Flat;
use crate::packed::Lists;
use crate::rule::Rule;
use crate::words::{Run, camel_parts, normalize, words};

/// BM25's constants: how soon repeats stop counting, and how much length is held against a text.
const SATURATION: f32 = 1.4;
const LENGTH_PENALTY: f32 = 0.75;
/// What a word in the rule's name, title, description or keywords counts for, against one in its text.
const HEAD_WEIGHT: f32 = 3.0;
/// And a word in the headings that a section stands under.
const TRAIL_WEIGHT: f32 = 0.5;
/// Rules that are imagined beside the real ones, and that have none of their words. They keep a word
/// from counting for nothing because two of a team's three rules have it.
const IMAGINED_RULES: f32 = 30.0;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
pub(crate) struct Index {
    pub(super) vocabulary: Vocabulary,
    /// Where each rule's sections begin in the numbering of all, and then where the last one's end.
    pub(super) first_sections: Arc<[u32]>,
    /// For each section, its rule.
    rules: Flat<u32>,
    /// For each term, the sections that have it.
    pub(super) postings: Lists<Posting>,
    /// For a term that many sections have, its weight in every one. These are quicker to add up.
    #[serde(skip)]
    dense: HashMap<TermId, Box<[f32]>>,
    /// For each term, how many rules have it.
    rule_counts: Flat<u32>,
    /// For each rule: its name, title, description and first heading.
    pub(super) heads: Lists<Stated>,
    /// For each rule: its first sentence. In a short rule that is often all there is.
    pub(super) openings: Lists<Stated>,
    /// For each section, the terms of its text in their order.
    texts: Lists<TermId>,
    /// How many terms some section has.
    word_count: usize,
    /// The rules' own `keywords`, under their first term.
    keywords: HashMap<TermId, Vec<Keyword>>,
    #[serde(skip)]
    pub(super) remembered: Remembered,
}

#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Posting {
    pub(super) section: u32,
    /// Between 0 and 1.
    pub(super) weight: f32,
}

/// One of the distinct terms with which a rule says what it is about.
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Stated {
    pub(super) term: TermId,
    /// That of its [`Commonness`].
    pub(super) weight: f32,
}

#[derive(Debug, Serialize, Deserialize)]
struct Keyword {
    rule: usize,
    place: usize,
    terms: Vec<TermId>,
}

/// Postings in the order of their sections, while an index is built.
#[derive(Default)]
struct Gathered {
    postings: Vec<(TermId, Posting)>,
    /// For each term, the section and the place of its last posting.
    latest: Vec<Option<(u32, u32)>>,
}

impl Gathered {
    /// Returns the last section that had the term before.
    fn add(&mut self, term: TermId, posting: Posting) -> Option<u32> {
        self.latest.resize(self.latest.len().max(term as usize + 1), None);
        let latest = self.latest[term as usize];
        match latest.filter(|&(section, _)| section == posting.section) {
            Some((_, place)) => self.postings[place as usize].1.weight += posting.weight,
            None => {
                self.latest[term as usize] = Some((posting.section, self.postings.len() as u32));
                self.postings.push((term, posting));
            }
        }
        latest.map(|(section, _)| section)
    }
}

impl Index {
    pub(crate) fn build(rules: &[Arc<Rule>]) -> Self {
        let mut index = Self::default();
        let mut gathered = Gathered::default();
        let mut first_sections = vec![0];
        let sections = rules.iter().flat_map(|rule| &rule.sections);
        let (count, bytes) =
            sections.fold((0.0, 0.0), |(n, b), s| (n + 1.0, b + s.range.len() as f32));
        let usual_length = bytes / count;

        let mut section_number = 0;
        for (number, rule) in rules.iter().enumerate() {
            let language = Language::of(&rule.body);
            index.add_keywords(number, rule, language);
            let head =
                [&rule.name, &rule.title, &rule.description].into_iter().chain(&rule.keywords);
            let head: Vec<TermId> = head.flat_map(|text| index.terms(text, language)).collect();
            let stated = [&rule.name, &rule.title, &rule.description, rule.first_heading()];
            let stated = index.statement(&stated, language);
            index.heads.push(stated);
            let opening = index.statement(&[rule.first_sentence()], language);
            index.openings.push(opening);
            let first_section = section_number;
            for section in &rule.sections {
                let trail = index.terms(&section.trail, language);
                let text = index.terms(rule.text_of(section), language);
                let length = section.range.len() as f32 / usual_length;
                let text_weight = 1.0 / (1.0 - LENGTH_PENALTY + LENGTH_PENALTY * length);

                let rule_counts = index.rule_counts.to_mut();
                rule_counts.resize(index.vocabulary.len(), 0);
                for (terms, weight) in
                    [(&head, HEAD_WEIGHT), (&trail, TRAIL_WEIGHT), (&text, text_weight)]
                {
                    for &term in terms {
                        let earlier =
                            gathered.add(term, Posting { section: section_number, weight });
                        let is_first_in_rule = earlier.is_none_or(|own| own < first_section);
                        rule_counts[term as usize] += u32::from(is_first_in_rule);
                    }
                }
                index.texts.push(text);
                index.rules.to_mut().push(number as u32);
                section_number += 1;
            }
            first_sections.push(section_number);
        }

        for (_, posting) in &mut gathered.postings {
            posting.weight /= posting.weight + SATURATION;
        }
        index.postings = Lists::grouped(index.vocabulary.len(), &gathered.postings);
        index.word_count = index.rule_counts.iter().filter(|&&count| count > 0).count();
        index.vocabulary.sort();
        index.first_sections = first_sections.into();
        let terms = 0..index.vocabulary.len() as TermId;
        let common = terms.filter(|&term| index.is_dense(index.postings.get(term)));
        index.dense = common.map(|term| (term, index.spread_out(term))).collect();
        index
    }

    pub(super) fn rule_of(&self, section: usize) -> usize {
        self.rules[section] as usize
    }

    /// `None` for most terms, and for all in an index that was read back.
    pub(super) fn dense_weights(&self, id: TermId, term: &Term) -> Option<&[f32]> {
        self.is_dense(self.postings.at(term.postings))
            .then(|| self.dense.get(&id))?
            .map(Box::as_ref)
    }

    fn is_dense(&self, postings: &[Posting]) -> bool {
        postings.len() > (self.section_count() / 6).max(64)
    }

    fn spread_out(&self, term: TermId) -> Box<[f32]> {
        let mut weights = vec![0.0; self.section_count()];
        self.postings.get(term).iter().for_each(|own| weights[own.section as usize] = own.weight);
        weights.into()
    }

    pub(super) fn section_count(&self) -> usize {
        self.rules.len()
    }

    /// The weight of the term's posting for this section, if it has one.
    pub(super) fn weight_in(&self, id: TermId, term: &Term, section: u32) -> Option<f32> {
        if let Some(weights) = self.dense_weights(id, term) {
            return Some(weights[section as usize]).filter(|&weight| weight > 0.0);
        }
        let postings = self.postings.at(term.postings);
        let found = postings.binary_search_by_key(&section, |posting| posting.section);
        found.ok().map(|at| postings[at].weight)
    }

    pub(super) fn text(&self, section: u32) -> &[TermId] {
        self.texts.get(section)
    }

    pub(super) fn word_count(&self) -> usize {
        self.word_count
    }

    /// How much it says that a text has this term; for `None`, a term that no rule has.
    pub(super) fn rarity(&self, term: Option<TermId>) -> f32 {
        let rules = self.first_sections.len() as f32 - 1.0 + IMAGINED_RULES;
        let having = term.map_or(0, |term| self.rule_counts[term as usize]).max(1) as f32;
        (1.0 + (rules - having + 0.5) / (having + 0.5)).ln()
    }

    /// The rules with a keyword whose terms follow each other in the query, and its place in their list.
    pub(super) fn keyword_hits(&self, query: &Query) -> Vec<(usize, usize)> {
        let mut hits = Vec::new();
        for (at, piece) in query.sequence.iter().enumerate() {
            let candidates =
                piece.terms.iter().flatten().filter_map(|term| self.keywords.get(term));
            for keyword in candidates.flatten() {
                let found = query.sequence[at..].iter().zip(&keyword.terms);
                if found.filter(|&(any, &term)| any.terms.contains(&Some(term))).count()
                    == keyword.terms.len()
                {
                    hits.push((keyword.rule, keyword.place));
                }
            }
        }
        hits.sort_unstable();
        hits.dedup();
        hits
    }

    fn statement(&mut self, texts: &[&str], language: Language) -> Vec<Stated> {
        let mut terms: Vec<TermId> =
            texts.iter().flat_map(|text| self.terms(text, language)).collect();
        terms.sort_unstable();
        terms.dedup();
        let stated = |term| Stated { term, weight: self.vocabulary.commonness(term).weight() };
        terms.into_iter().map(stated).collect()
    }

    /// A keyword counts as its words in a row, and as those words run together: `GitHub`, `github`.
    fn add_keywords(&mut self, number: usize, rule: &Rule, language: Language) {
        for (place, keyword) in rule.keywords.iter().enumerate() {
            let split: Vec<_> = words(keyword).collect();
            for spelling in [vec![split.concat().into()], split] {
                let mut terms = Vec::new();
                for word in &spelling {
                    units(word, &mut |unit| terms.push(self.vocabulary.add(unit, language)));
                }
                if let Some(&first) = terms.first() {
                    self.keywords.entry(first).or_default().push(Keyword {
                        rule: number,
                        place,
                        terms,
                    });
                }
            }
        }
    }

    /// The terms of a text, less its grammar. A name in camel case gives its parts, and also itself.
    fn terms(&mut self, mut text: &str, language: Language) -> Vec<TermId> {
        let mut terms = Vec::with_capacity(text.len() / 5);
        let mut add = |unit: &str| terms.push(self.vocabulary.add(unit, language));
        while let Some(run) = Run::take(&mut text) {
            match run {
                Run::Plain(word) => add(word),
                Run::Other(run) => {
                    let whole =
                        (run.is_ascii() && camel_parts(run).nth(1).is_some()).then_some(run);
                    for part in camel_parts(run).chain(whole) {
                        units(part, &mut |unit| add(&normalize(unit)));
                    }
                }
            }
        }
        terms.retain(|&term| self.vocabulary.commonness(term) != Commonness::Empty);
        terms
    }
}
