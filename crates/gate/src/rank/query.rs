//! A call's or a task's keywords, as weighted terms of one index.

use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexMap;

use super::common::Commonness;
use super::index::{Index, Keyword};
use super::keywords::Keywords;
use super::language::{LANGUAGES, units};
use super::meaning::{Meaning, RecentMeanings, Sense};
use super::vocabulary::{TermByLanguage, TermId};
use crate::words::words;

/// What the name of an argument counts for, against its value.
const NAME_WEIGHT: f32 = 0.5;
const MOST_NAMES: usize = 1024;
const MOST_NAME_WORDS: usize = 64;

#[derive(Debug, Default)]
pub(super) struct Query {
    /// The terms that some rule has. They keep their order, so that sums over them are repeatable.
    pub(super) terms: IndexMap<TermId, Term, foldhash::fast::RandomState>,
    /// The weight of all its words, including those that no rule has.
    pub(super) length: f32,
    /// The keywords in their order, for finding phrases. A default piece separates two texts.
    sequence: Vec<Piece>,
    /// The same terms, with the senses of one word next to each other.
    by_word: Vec<WeightedTerm>,
    word_count: usize,
}

#[derive(Debug, Clone)]
pub(super) struct Term {
    /// Its part of [`Query::length`].
    pub(super) share: f32,
    /// Its share, times its rarity among the rules.
    pub(super) weight: f32,
    /// 1 for a word of the query, and less for a term that only resembles one.
    pub(super) likeness: f32,
    /// The word of the query that it came from.
    pub(super) word: Arc<str>,
    word_number: usize,
}

/// What it takes to add a [`Term`] to a score.
#[derive(Debug, Clone, Copy)]
pub(super) struct WeightedTerm {
    pub(super) id: TermId,
    pub(super) share: f32,
    pub(super) weight: f32,
    word_number: usize,
}

/// A word, or one pair of characters in a script that has no spaces.
#[derive(Debug, Clone, Copy, Default)]
struct Piece {
    terms: TermByLanguage,
    is_meaningless: bool,
}

impl Query {
    pub(super) fn new<'a>(
        index: &Index,
        recent: &RecentMeanings,
        keywords: &Keywords,
        argument_names: impl Iterator<Item = &'a str>,
    ) -> Self {
        let look_up = |unit: &str| recent.look_up(index, unit);
        let mut query = Self::default();
        query.terms.reserve(4 * keywords.words.len());
        query.add_keywords(keywords, look_up);
        query.add_compounds(index, keywords);

        let mut seen = Vec::new();
        for word in argument_names.take(MOST_NAMES).flat_map(words) {
            if seen.len() < MOST_NAME_WORDS && !seen.contains(&word) {
                units(&word, &mut |unit| _ = query.add(&look_up(unit), NAME_WEIGHT));
                seen.push(word);
            }
        }
        let weighted = |(&id, &Term { share, weight, word_number, .. })| WeightedTerm {
            id,
            share,
            weight,
            word_number,
        };
        query.by_word = query.terms.iter().map(weighted).collect();
        query.by_word.sort_by_key(|term| term.word_number);
        query
    }

    /// The senses of each word. Where a text has several of them, only the best one counts.
    pub(super) fn words(&self) -> impl Iterator<Item = &[WeightedTerm]> {
        self.by_word.chunk_by(|a, b| a.word_number == b.word_number)
    }

    /// Terms that follow each other, with at most meaningless words between them.
    pub(super) fn pairs(&self) -> impl Iterator<Item = (TermId, TermId)> {
        let terms = || self.sequence.iter().filter(|p| !p.is_meaningless).map(|piece| piece.terms);
        let neighbours = terms().zip(terms().skip(1));
        let in_one_language = neighbours.flat_map(|(first, second)| first.into_iter().zip(second));
        in_one_language.filter_map(|(first, second)| first.zip(second))
    }

    /// The rules with a keyword whose terms follow each other in the query, each with that
    /// keyword's place in the rule's list.
    pub(super) fn keyword_hits(&self, index: &Index) -> Vec<(usize, usize)> {
        let mut hits = Vec::new();
        for (at, piece) in self.sequence.iter().enumerate() {
            let rest = &self.sequence[at..];
            let starts_here = |keyword: &&Keyword| {
                rest.len() >= keyword.terms.len()
                    && rest.iter().zip(&keyword.terms).all(|(p, &t)| p.terms.contains(&Some(t)))
            };
            let candidates = piece.terms.iter().flatten().filter_map(|t| index.keywords.get(t));
            hits.extend(candidates.flatten().filter(starts_here).map(|hit| (hit.rule, hit.place)));
        }
        hits.sort_unstable();
        hits.dedup();
        hits
    }

    /// A word is weighed once, where it first occurs, by how often it occurs in all.
    fn add_keywords(&mut self, keywords: &Keywords, look_up: impl Fn(&str) -> Arc<Meaning>) {
        let mut counts = vec![0.0_f32; keywords.words.len()];
        keywords.sequence.iter().flatten().for_each(|&word| counts[word] += 1.0);
        let mut first_pieces: Vec<Option<Range<usize>>> = vec![None; counts.len()];
        for &word in &keywords.sequence {
            let Some(word) = word else {
                self.sequence.push(Piece::default());
                continue;
            };
            if let Some(pieces) = first_pieces[word].clone() {
                self.sequence.extend_from_within(pieces);
                continue;
            }
            let (start, weight) = (self.sequence.len(), 1.0 + counts[word].ln());
            units(&keywords.words[word], &mut |unit| {
                let piece = self.add(&look_up(unit), weight);
                self.sequence.push(piece);
            });
            first_pieces[word] = Some(start..self.sequence.len());
        }
    }

    fn add(&mut self, meaning: &Meaning, weight: f32) -> Piece {
        let share = weight * meaning.commonness.weight();
        self.length += share * meaning.length;
        meaning.senses.iter().for_each(|&sense| self.add_sense(&meaning.word, sense, share));
        let is_meaningless = meaning.commonness == Commonness::Meaningless;
        Piece { terms: meaning.terms, is_meaningless }
    }

    /// Adds each two keywords in a row that a rule writes as one word: `git hub`, `roll back`.
    fn add_compounds(&mut self, index: &Index, keywords: &Keywords) {
        let first = self.sequence.len();
        for pair in keywords.sequence.windows(2) {
            let [Some(a), Some(b)] = *pair else { continue };
            let joined = [&*keywords.words[a], &keywords.words[b]].concat();
            if let Some(id) = index.vocabulary.find_written(&joined)
                && !self.sequence[first..].iter().any(|earlier| earlier.terms[0] == Some(id))
            {
                let share = index.vocabulary.commonness(id).weight();
                self.add_sense(&joined.into(), Sense::new(index, id, 1.0), share);
                let piece = Piece { terms: [Some(id); LANGUAGES.len()], is_meaningless: false };
                self.sequence.extend([Piece::default(), piece]);
            }
        }
    }

    fn add_sense(&mut self, word: &Arc<str>, sense: Sense, share: f32) {
        let Sense { term, likeness, rarity, is_alternative } = sense;
        self.word_count += usize::from(!is_alternative);
        let (share, word, word_number) = (share * likeness, Arc::clone(word), self.word_count);
        let new = Term { share, weight: share * rarity, likeness, word, word_number };
        self.terms.entry(term).and_modify(|old| old.merge(&new)).or_insert(new);
    }
}

impl Term {
    /// Two forms of one word add up. A guess gives way to the word itself, or to a better guess.
    fn merge(&mut self, other: &Self) {
        let sums = (self.share + other.share, self.weight + other.weight);
        let are_forms = self.likeness == 1.0 && other.likeness == 1.0;
        if (other.likeness, other.weight) > (self.likeness, self.weight) {
            self.clone_from(other);
        }
        if are_forms {
            (self.share, self.weight) = sums;
        }
    }
}
