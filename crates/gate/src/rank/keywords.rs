//! The words of a call or a task by which rules are ranked. Secrets are never among them.

use std::borrow::Cow;

use foldhash::HashSet;
use indexmap::IndexSet;

use crate::secrets::for_each_readable;
use crate::words::words;

const MOST_KEYWORDS: usize = 128;
/// A task is prose that someone wrote to be read, so the ranker gets more of it.
const MOST_TASK_WORDS: usize = 1024;
/// How much of a call's values is read, so that a huge argument costs no more than a large one.
const MOST_BYTES: usize = 32 * 1024;
const MOST_VALUES: usize = 512;

#[derive(Debug, Default)]
pub struct Keywords {
    pub(super) words: IndexSet<String, foldhash::fast::RandomState>,
    /// Every occurrence, by its number in `words`, with `None` between two that are not neighbours.
    pub(super) sequence: Vec<Option<usize>>,
}

impl Keywords {
    /// The first text is a tool's name, whose words are always kept.
    pub(crate) fn of_texts(texts: &[Cow<'_, str>]) -> Self {
        let (mut keywords, mut distinct) = (Self::default(), HashSet::default());
        let Some((name, values)) = texts.split_first() else { return keywords };
        keywords.add(name);
        keywords.sequence.push(None);
        let values = values.iter().map(|text| &**text);
        let values =
            values.filter(|text| distinct.insert(&text[..text.floor_char_boundary(MOST_BYTES)]));
        keywords.with_values(values.collect(), MOST_KEYWORDS)
    }

    /// From the keywords that came with a task, then from its text.
    pub fn of_task(task: &str, given: &[&str]) -> Self {
        Self::default().with_values(given.iter().copied().chain([task]).collect(), MOST_TASK_WORDS)
    }

    pub fn list(&self) -> Vec<&str> {
        self.words.iter().take(MOST_KEYWORDS).map(String::as_str).collect()
    }

    fn add(&mut self, text: &str) {
        for word in words(text) {
            self.sequence.push(Some(self.words.insert_full(word.into_owned()).0));
        }
    }

    fn with_values(mut self, mut values: Vec<&str>, most: usize) -> Self {
        cut_long_values(&mut values);
        for value in values {
            for_each_readable(value, &mut |part| self.add(part));
            self.sequence.push(None);
        }
        if self.words.len() > most { self.keep_fairly(most) } else { self }
    }

    /// Keeps `most` words. The texts take turns, so a long one cannot crowd out the short ones.
    fn keep_fairly(self, most: usize) -> Self {
        let mut texts = Vec::from_iter(self.sequence.split(Option::is_none).map(<[_]>::iter));
        let mut is_kept = vec![false; self.words.len()];
        let mut count = 0;
        let mut take_next = |text: &mut std::slice::Iter<'_, Option<usize>>| {
            let next = text.flatten().copied().find(|&word| !is_kept[word]);
            let taken = next.filter(|_| count < most).inspect(|&word| is_kept[word] = true);
            count += usize::from(taken.is_some());
            taken.is_some()
        };
        if let Some((name, values)) = texts.split_first_mut() {
            while take_next(name) {}
            values.sort_by_key(ExactSizeIterator::len);
        }
        while !texts.is_empty() {
            texts.retain_mut(&mut take_next);
        }

        let mut words = IndexSet::default();
        let renumber = |word: &Option<usize>| {
            let kept = word.filter(|&word| is_kept[word])?;
            Some(words.insert_full(self.words[kept].clone()).0)
        };
        Self { sequence: self.sequence.iter().map(renumber).collect(), words }
    }
}

/// Shares [`MOST_BYTES`] among the values, shortest first, so that only long ones are cut.
fn cut_long_values(values: &mut Vec<&str>) {
    let bytes: usize = values.iter().map(|value| value.len()).sum();
    if values.len() <= MOST_VALUES && bytes <= MOST_BYTES {
        return values.retain(|value| !value.is_empty());
    }
    let mut by_length: Vec<usize> = (0..values.len()).collect();
    by_length.sort_by_key(|&index| values[index].len());
    let (count, mut left) = (values.len().min(MOST_VALUES), MOST_BYTES);
    for (place, index) in by_length.into_iter().enumerate() {
        let share = left.checked_div(count.saturating_sub(place)).unwrap_or(0);
        values[index] = &values[index][..values[index].floor_char_boundary(share)];
        left -= values[index].len();
    }
    values.retain(|value| !value.is_empty());
}
