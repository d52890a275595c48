//! The inverted index. Each posting's BM25 weight is worked out here, once, so that ranking only
//! has to add them up.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::common::Commonness;
use super::language::{Language, units};
use super::packed::{Array, Lists};
use super::vocabulary::{TermId, Vocabulary};
use crate::rule::Rule;
use crate::words::{camel_parts, normalize, runs, words};

/// BM25's constants: how soon repeats stop counting, and how much length is held against a text.
const SATURATION: f32 = 1.4;
const LENGTH_PENALTY: f32 = 0.75;
/// What a word in the rule's name, title, description or keywords counts for, against one in its text.
const HEAD_WEIGHT: f32 = 3.0;
/// What a word in the headings above a section counts for.
const TRAIL_WEIGHT: f32 = 0.5;
/// Rarity is worked out as if there were this many more rules, which share no word with the real
/// ones. Otherwise a word would count for nothing because two of a team's three rules have it.
const IMAGINED_RULES: f32 = 30.0;
/// The shares of the rules, the imagined ones included, that count as many and as most of them.
const MANY_RULES: f32 = 0.25;
const MOST_RULES: f32 = 0.5;

/// Sections are numbered through all the rules, in order.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
pub(super) struct Index {
    pub(super) vocabulary: Vocabulary,
    /// The number of each rule's first section, and then the number of sections.
    first_sections: Vec<u32>,
    /// For each section, its rule.
    section_rules: Vec<u32>,
    /// For each term, the sections that have it, in order.
    pub(super) postings: Lists<Posting>,
    /// For each term, how many rules have it.
    rule_counts: Array<u32>,
    /// For each term, how many rules have it in their topic.
    topic_counts: Array<u32>,
    /// For each rule, the bytes of its text.
    sizes: Array<u32>,
    /// For each rule, the distinct terms of its name, without the folders in it.
    pub(super) names: Lists<TermId>,
    /// For each rule, the distinct terms of its name, title, description and first heading.
    pub(super) topics: Lists<TermId>,
    /// For each rule, the distinct terms of its first sentence, which may be all that it has.
    pub(super) openings: Lists<TermId>,
    /// For each section, the terms of its text in their order.
    pub(super) texts: Lists<TermId>,
    /// How many terms occur in some section.
    pub(super) word_count: usize,
    /// The `keywords` of the rules' front matter, by their first term.
    pub(super) keywords: HashMap<TermId, Vec<Keyword>>,
}

#[derive(Debug, Default, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Posting {
    pub(super) section: u32,
    /// Between 0 and 1.
    pub(super) weight: f32,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Keyword {
    pub(super) rule: usize,
    /// Its place in the rule's list of keywords.
    pub(super) place: usize,
    pub(super) terms: Vec<TermId>,
}

impl Index {
    pub(super) fn build(rules: &[Arc<Rule>]) -> Self {
        let sections = rules.iter().flat_map(|rule| &rule.sections);
        let (count, bytes) =
            sections.fold((0.0, 0.0), |(n, b), s| (n + 1.0, b + s.range.len() as f32));
        let mut index = Self { first_sections: vec![0], ..Self::default() };
        let mut postings = Vec::new();
        for rule in rules {
            index.add_rule(rule, bytes / count, &mut postings);
        }
        postings.resize_with(index.vocabulary.len(), Vec::new);
        for mut list in postings {
            list.iter_mut().for_each(|posting| posting.weight /= posting.weight + SATURATION);
            let rule_of = |posting: &Posting| index.rule_of(posting.section as usize);
            let rule_count = list.chunk_by(|a, b| rule_of(a) == rule_of(b)).count();
            index.rule_counts.push(rule_count as u32);
            index.word_count += usize::from(rule_count > 0);
            index.postings.push(list);
        }
        let mut topic_counts = vec![0; index.vocabulary.len()];
        let topics = (0..rules.len() as u32).flat_map(|rule| index.topics.get(rule));
        topics.for_each(|term| topic_counts[term as usize] += 1);
        topic_counts.into_iter().for_each(|count| index.topic_counts.push(count));
        index.vocabulary.sort();
        index
    }

    pub(super) fn rule_count(&self) -> usize {
        self.sizes.len()
    }

    pub(super) fn size_of(&self, rule: usize) -> usize {
        self.sizes.get(rule) as usize
    }

    pub(super) fn section_count(&self) -> usize {
        self.section_rules.len()
    }

    pub(super) fn rule_of(&self, section: usize) -> usize {
        self.section_rules[section] as usize
    }

    /// After the last rule, it is the number of sections.
    pub(super) fn first_section_of(&self, rule: usize) -> usize {
        self.first_sections[rule] as usize
    }

    pub(super) fn sections_of(&self, rule: usize) -> Range<usize> {
        self.first_section_of(rule)..self.first_section_of(rule + 1)
    }

    /// The weight of the term in this section, if the section has it.
    pub(super) fn weight_in(&self, term: TermId, section: u32) -> Option<f32> {
        Some(self.postings.find(term, section, |posting| posting.section)?.weight)
    }

    pub(super) fn is_in(&self, term: TermId, rule: usize) -> bool {
        self.sections_of(rule).any(|section| self.weight_in(term, section as u32).is_some())
    }

    pub(super) fn rules_with(&self, term: TermId) -> usize {
        self.rule_counts.get(term as usize) as usize
    }

    pub(super) fn is_in_most_rules(&self, term: TermId) -> bool {
        self.share_of_rules(self.rule_counts.get(term as usize)) > MOST_RULES
    }

    /// Whether the term is neither an everyday word nor one that many rules have.
    pub(super) fn tells_rules_apart(&self, term: TermId) -> bool {
        self.vocabulary.is_telling(term)
            && self.share_of_rules(self.rule_counts.get(term as usize)) <= MANY_RULES
    }

    /// The same, going by topics alone. Half of a team's rules may mention tests, and one is about them.
    pub(super) fn tells_topics_apart(&self, term: TermId) -> bool {
        self.vocabulary.is_telling(term)
            && self.share_of_rules(self.topic_counts.get(term as usize)) <= MANY_RULES
    }

    /// How much it says that a text has this term. `None` stands for a term that no rule has.
    pub(super) fn rarity(&self, term: Option<TermId>) -> f32 {
        let rules = self.rule_count() as f32 + IMAGINED_RULES;
        let having = term.map_or(0, |term| self.rule_counts.get(term as usize)).max(1) as f32;
        (1.0 + (rules - having + 0.5) / (having + 0.5)).ln()
    }

    fn share_of_rules(&self, count: u32) -> f32 {
        count as f32 / (self.rule_count() as f32 + IMAGINED_RULES)
    }

    /// `postings` has a list for each term, with weights that are not yet saturated.
    fn add_rule(&mut self, rule: &Rule, usual_length: f32, postings: &mut Vec<Vec<Posting>>) {
        let (number, language) = (self.rule_count(), Language::of(&rule.body));
        self.add_keywords(number, rule, language);
        let head = [&rule.name, &rule.title, &rule.description].into_iter().chain(&rule.keywords);
        let head: Vec<TermId> = head.flat_map(|text| self.terms(text, language)).collect();
        self.sizes.push(rule.body.len() as u32);
        let name = rule.name.rsplit(['/', '#']).next().unwrap_or_default();
        let name = self.distinct_terms(&[name], language);
        self.names.push(name);
        // In prose, `GitHub` is one word. A rule about it is not about `git`.
        let prose = [&rule.title, &rule.description, rule.first_heading()].join(" ").to_lowercase();
        let topic = self.distinct_terms(&[&rule.name, &prose], language);
        self.topics.push(topic);
        let opening = self.distinct_terms(&[rule.first_sentence()], language);
        self.openings.push(opening);

        for part in &rule.sections {
            let trail = self.terms(&part.trail, language);
            let text = self.terms(rule.text_of(part), language);
            let length = part.range.len() as f32 / usual_length;
            let text_weight = 1.0 / (1.0 - LENGTH_PENALTY + LENGTH_PENALTY * length);
            let fields = [(&head, HEAD_WEIGHT), (&trail, TRAIL_WEIGHT), (&text, text_weight)];

            let section = self.section_count() as u32;
            postings.resize_with(self.vocabulary.len(), Vec::new);
            for (terms, weight) in fields {
                for &term in terms {
                    let list = &mut postings[term as usize];
                    match list.last_mut() {
                        Some(last) if last.section == section => last.weight += weight,
                        _ => list.push(Posting { section, weight }),
                    }
                }
            }
            self.texts.push(text);
            self.section_rules.push(number as u32);
        }
        self.first_sections.push(self.section_count() as u32);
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
                    let keyword = Keyword { rule: number, place, terms };
                    self.keywords.entry(first).or_default().push(keyword);
                }
            }
        }
    }

    fn distinct_terms(&mut self, texts: &[&str], language: Language) -> Vec<TermId> {
        let mut terms = Vec::from_iter(texts.iter().flat_map(|text| self.terms(text, language)));
        terms.sort_unstable();
        terms.dedup();
        terms
    }

    /// The terms of a text, less its grammar. A name in camel case gives its parts, and also itself.
    fn terms(&mut self, text: &str, language: Language) -> Vec<TermId> {
        let mut terms = Vec::new();
        for run in runs(text) {
            let whole = (run.is_ascii() && camel_parts(run).nth(1).is_some()).then_some(run);
            for part in camel_parts(run).chain(whole) {
                units(part, &mut |unit| {
                    terms.push(self.vocabulary.add(&normalize(unit), language))
                });
            }
        }
        terms.retain(|&term| self.vocabulary.commonness(term) != Commonness::Meaningless);
        terms
    }
}
