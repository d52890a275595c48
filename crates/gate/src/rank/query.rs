//! Keywords as weighted terms of one index.

use std::sync::Arc;

use super::common::Commonness;
use super::index::Index;
use super::meaning::Sense;
use super::vocabulary::{Alternatives, LANGUAGES, TermId, units};
use crate::keywords::Keywords;
use crate::words::words;

/// What the name of an argument counts for, against its value.
const NAME_WEIGHT: f32 = 0.5;
const MOST_NAME_WORDS: usize = 64;

#[derive(Debug)]
pub(super) struct Query {
    /// Distinct, in order of id, and each in some rule.
    pub(super) terms: Vec<Term>,
    /// The words that the terms came from.
    pub(super) words: Vec<Arc<str>>,
    /// The weight of all its words, those that no rule has included.
    pub(super) length: f32,
    /// The keywords in their order, for finding the rules' own.
    pub(super) sequence: Vec<Alternatives>,
    /// Terms that follow each other, with at most grammar between them. Sorted.
    pub(super) pairs: Vec<(TermId, TermId)>,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Term {
    pub(super) id: TermId,
    /// Its part of [`Query::length`].
    pub(super) share: f32,
    /// Its share, times its rarity among the rules.
    pub(super) weight: f32,
    /// 1 for a word of the query, and less for a term that only resembles one.
    pub(super) likeness: f32,
    /// A place in [`Query::words`].
    pub(super) word: usize,
}

/// A word, or one pair of characters in a script that has no spaces.
#[derive(Clone, Copy, Default)]
struct Piece {
    terms: Alternatives,
    is_grammar: bool,
}

impl Query {
    /// `names` are the names of the call's arguments.
    pub(super) fn new<'a>(
        index: &Index,
        keywords: &Keywords,
        names: impl Iterator<Item = &'a str>,
    ) -> Self {
        let room = keywords.sequence.len();
        let mut query = Self {
            terms: Vec::with_capacity(4 * keywords.words.len()),
            words: Vec::with_capacity(2 * keywords.words.len()),
            length: 0.0,
            sequence: Vec::with_capacity(room),
            pairs: Vec::with_capacity(room),
        };
        let mut counts = vec![0.0_f32; keywords.words.len()];
        keywords.sequence.iter().flatten().for_each(|&word| counts[word] += 1.0);

        // The pieces of all the words, and for each word the range of its own.
        let (mut pieces, mut ranges) = (Vec::with_capacity(room), Vec::with_capacity(room));
        for (word, count) in keywords.words.iter().zip(counts) {
            let (start, weight) = (pieces.len(), 1.0 + count.ln());
            units(word, &mut |unit| pieces.push(query.add_unit(index, unit, weight)));
            ranges.push(start..pieces.len());
        }
        let gap = [Piece::default()];
        let pieces_of = |word: &Option<usize>| match *word {
            Some(word) => &pieces[ranges[word].clone()],
            None => &gap,
        };
        query.add_order(keywords.sequence.iter().flat_map(pieces_of));
        query.add_compounds(index, keywords);

        let mut seen = Vec::new();
        for word in names.take(1024).flat_map(words) {
            if seen.len() < MOST_NAME_WORDS && !seen.contains(&word) {
                units(&word, &mut |unit| _ = query.add_unit(index, unit, NAME_WEIGHT));
                seen.push(word);
            }
        }
        query.merge_terms();
        query
    }

    pub(super) fn term(&self, id: TermId) -> Option<&Term> {
        self.terms.binary_search_by_key(&id, |term| term.id).ok().map(|at| &self.terms[at])
    }

    fn add_unit(&mut self, index: &Index, unit: &str, weight: f32) -> Piece {
        let meaning = index.meaning(unit);
        let (share, word) = (weight * meaning.commonness.weight(), self.words.len());
        self.length += share * meaning.length;
        self.words.push(Arc::clone(&meaning.word));
        self.terms.extend(meaning.senses.iter().map(|&Sense { term, likeness, rarity }| {
            let share = share * likeness;
            Term { id: term, share, weight: share * rarity, likeness, word }
        }));
        Piece { terms: meaning.terms, is_grammar: meaning.commonness == Commonness::Empty }
    }

    fn add_order<'a>(&mut self, pieces: impl Iterator<Item = &'a Piece>) {
        let mut before = Alternatives::default();
        for piece in pieces {
            self.sequence.push(piece.terms);
            if !piece.is_grammar {
                let in_one_language = before.into_iter().zip(piece.terms);
                self.pairs.extend(in_one_language.filter_map(|(first, second)| first.zip(second)));
                before = piece.terms;
            }
        }
        self.pairs.sort_unstable();
    }

    /// Two keywords in a row that a rule writes as one word: `git hub`, `roll back`.
    fn add_compounds(&mut self, index: &Index, keywords: &Keywords) {
        let mut joined = String::with_capacity(32);
        let first = self.terms.len();
        for pair in keywords.sequence.windows(2) {
            let [Some(a), Some(b)] = *pair else { continue };
            joined.clear();
            joined.extend([&*keywords.words[a], &*keywords.words[b]]);
            if let Some(id) = index.vocabulary.find_written(&joined)
                && !self.terms[first..].iter().any(|earlier| earlier.id == id)
            {
                let share = index.vocabulary.commonness(id).weight();
                let (weight, word) = (share * index.rarity(Some(id)), self.words.len());
                self.terms.push(Term { id, share, weight, likeness: 1.0, word });
                self.words.push(joined.as_str().into());
                self.sequence.extend([Alternatives::default(), [Some(id); LANGUAGES.len()]]);
            }
        }
    }

    /// Two forms of one word add up. A guess gives way to the word itself, or to a better guess.
    fn merge_terms(&mut self) {
        self.terms.sort_by(|a, b| {
            a.id.cmp(&b.id)
                .then(b.likeness.total_cmp(&a.likeness))
                .then(b.weight.total_cmp(&a.weight))
        });
        self.terms.dedup_by(|later, first| {
            if later.id == first.id && later.likeness == 1.0 {
                first.share += later.share;
                first.weight += later.weight;
            }
            later.id == first.id
        });
    }
}
