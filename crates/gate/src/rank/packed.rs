//! Collections that lie in a few flat arrays. An index has tens of thousands of short lists and
//! words, and an allocation for each would be most of its size and of the time to read it back.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::flat::{self, Plain};

/// Lists, numbered in the order in which they were added.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Lists<T: Plain> {
    #[serde(with = "flat")]
    items: Vec<T>,
    #[serde(with = "flat")]
    ends: Vec<u32>,
}

/// Distinct words, numbered in the order in which they were added.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Words {
    text: String,
    #[serde(with = "flat")]
    ends: Vec<u32>,
    /// A hash table, at most half full, of each word's number plus one.
    #[serde(with = "flat")]
    slots: Vec<u32>,
}

impl<T: Plain> Default for Lists<T> {
    fn default() -> Self {
        Self { items: Vec::new(), ends: Vec::new() }
    }
}

impl<T: Plain> Lists<T> {
    /// `count` lists, of items that each come with the number of their list. They keep their order.
    pub(super) fn grouped(count: usize, numbered: &[(u32, T)]) -> Self {
        let mut lengths = vec![0; count];
        numbered.iter().for_each(|&(list, _)| lengths[list as usize] += 1);
        // Each list's end starts at its beginning, and moves on as the list is filled.
        let begin = |next: &mut u32, length| Some(std::mem::replace(next, *next + length));
        let mut ends: Vec<u32> = lengths.into_iter().scan(0, begin).collect();
        let mut items = vec![T::default(); numbered.len()];
        for &(list, item) in numbered {
            items[ends[list as usize] as usize] = item;
            ends[list as usize] += 1;
        }
        Self { items, ends }
    }

    pub(super) fn push(&mut self, list: impl IntoIterator<Item = T>) {
        self.items.extend(list);
        self.ends.push(self.items.len() as u32);
    }

    pub(super) fn get(&self, number: u32) -> &[T] {
        &self.items[range(&self.ends, number)]
    }
}

impl Words {
    pub(super) fn len(&self) -> usize {
        self.ends.len()
    }

    pub(super) fn get(&self, number: u32) -> &str {
        &self.text[range(&self.ends, number)]
    }

    pub(super) fn find(&self, word: &str) -> Option<u32> {
        self.slots.get(self.slot(word)?)?.checked_sub(1)
    }

    /// The word must be new.
    pub(super) fn push(&mut self, word: &str) -> u32 {
        let number = self.len() as u32;
        self.text.push_str(word);
        self.ends.push(self.text.len() as u32);
        let is_full = 2 * self.len() > self.slots.len();
        if is_full {
            self.slots = vec![0; (2 * self.slots.len()).max(64)];
        }
        for own in if is_full { 0 } else { number }..=number {
            let slot = self.slot(self.get(own)).unwrap_or_default();
            self.slots[slot] = own + 1;
        }
        number
    }

    /// The slot that has this word, or the empty one where it would go.
    fn slot(&self, word: &str) -> Option<usize> {
        let mask = self.slots.len().checked_sub(1)?;
        let bytes = |number: u32| &self.text.as_bytes()[range(&self.ends, number)];
        let first = xxh3_64(word.as_bytes()) as usize & mask;
        let mut slots = (first..).map(|slot| slot & mask);
        slots.find(|&slot| {
            self.slots[slot].checked_sub(1).is_none_or(|own| bytes(own) == word.as_bytes())
        })
    }
}

fn range(ends: &[u32], number: u32) -> std::ops::Range<usize> {
    let start = number.checked_sub(1).map_or(0, |before| ends[before as usize]);
    start as usize..ends[number as usize] as usize
}
