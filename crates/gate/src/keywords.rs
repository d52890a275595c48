//! Step 1 of the intercept: the keywords of a call or a task.

use foldhash::{HashMap, HashSet};

use crate::call::Call;
use crate::secrets::{is_blob, is_secret_name, readable_parts};
use crate::words::words;

const MOST_KEYWORDS: usize = 128;
/// A task is prose that someone wrote to be read, so the ranker gets more of it.
const MOST_TASK_WORDS: usize = 1024;
/// How much of a call's values is read, so that a huge argument costs no more than a large one.
const MOST_BYTES: usize = 32 * 1024;
const MOST_VALUES: usize = 512;
/// Room for this many words is made at once.
const USUAL: usize = 24;

#[derive(Debug, Default)]
pub struct Keywords {
    /// Distinct, in the order in which they came.
    pub(crate) words: Vec<String>,
    /// Every occurrence, as an index into `words`, with `None` where two do not follow each other.
    pub(crate) sequence: Vec<Option<usize>>,
}

impl Keywords {
    /// From the tool's name, then from the string values of its arguments.
    pub fn of_call(call: &Call<'_>) -> Self {
        let arguments = &call.arguments;
        let mut distinct = HashSet::default();
        let mut values: Vec<&str> = arguments
            .strings()
            .filter(|value| !is_blob(&value.text) && !arguments.keys_of(value).any(is_secret_name))
            .map(|value| &*value.text)
            .filter(|text| distinct.insert(&text[..text.floor_char_boundary(MOST_BYTES)]))
            .collect();
        cut_long_values(&mut values);

        let name =
            call.server.into_iter().filter(|_| !call.is_native()).chain([call.tool]).collect();
        let texts = std::iter::once(name).chain(values.into_iter().map(readable_parts));
        Self::gather(texts, MOST_KEYWORDS)
    }

    /// From the keywords that came with a task, then from its text.
    pub fn of_task(task: &str, given: &[&str]) -> Self {
        let mut values: Vec<&str> = given.iter().copied().chain([task]).collect();
        cut_long_values(&mut values);
        Self::gather(values.into_iter().map(readable_parts), MOST_TASK_WORDS)
    }

    pub fn list(&self) -> &[String] {
        &self.words[..self.words.len().min(MOST_KEYWORDS)]
    }

    fn gather<'a>(texts: impl Iterator<Item = Vec<&'a str>>, most: usize) -> Self {
        let mut all =
            Self { words: Vec::with_capacity(USUAL), sequence: Vec::with_capacity(USUAL) };
        let mut known = HashMap::with_capacity_and_hasher(USUAL, Default::default());
        // For each text, the words that it holds, as a range of `sequence`.
        let mut ranges = Vec::new();
        for parts in texts {
            let start = all.sequence.len();
            for word in parts.into_iter().flat_map(words) {
                let index = known.entry(word).or_insert_with_key(|word| {
                    all.words.push(word.to_string());
                    all.words.len() - 1
                });
                all.sequence.push(Some(*index));
            }
            ranges.push(start..all.sequence.len());
            all.sequence.push(None);
        }
        if all.words.len() > most { all.keep_fairly(ranges, most) } else { all }
    }

    /// Keeps `most` words. The texts take turns, so a long one cannot crowd out the short ones.
    fn keep_fairly(self, mut texts: Vec<std::ops::Range<usize>>, most: usize) -> Self {
        let mut is_kept = vec![false; self.words.len()];
        let mut count = 0;
        let mut take_next = |text: &mut std::ops::Range<usize>| {
            let next = text.filter_map(|at| self.sequence[at]).find(|&word| !is_kept[word]);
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

        let mut words = Vec::with_capacity(most);
        let renumber = |(word, is_kept): (String, bool)| {
            words.extend(is_kept.then_some(word));
            is_kept.then(|| words.len() - 1)
        };
        let numbers: Vec<_> = self.words.into_iter().zip(is_kept).map(renumber).collect();
        Self { words, sequence: self.sequence.iter().map(|&word| numbers[word?]).collect() }
    }
}

/// Shares [`MOST_BYTES`] among the values, shortest first, so that only long ones are cut.
fn cut_long_values(values: &mut Vec<&str>) {
    if values.len() <= MOST_VALUES
        && values.iter().map(|own| own.len()).sum::<usize>() <= MOST_BYTES
    {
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
