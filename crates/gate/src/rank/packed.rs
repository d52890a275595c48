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
    /// A hash table, at most half full. A slot has a word's number plus one, and in the bits that no
    /// number needs, more of its hash. So a search seldom looks at another word's text.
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
        self.number_in(self.slots[self.slot(word)?.0])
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
            let (place, tag) = self.slot(self.get(own)).unwrap_or_default();
            self.slots[place] = tag | (own + 1);
        }
        number
    }

    /// The place of the slot that has this word, or of the empty one where it would go, and the part
    /// of its hash that goes with it.
    fn slot(&self, word: &str) -> Option<(usize, u32)> {
        let (mask, hash) = (self.slots.len().checked_sub(1)?, xxh3_64(word.as_bytes()));
        let tag_of = |bits: u32| bits & !(mask as u32);
        let tag = tag_of((hash >> 32) as u32);
        let ends_search = |slot: u32| {
            self.number_in(slot).is_none_or(|own| tag_of(slot) == tag && self.get(own) == word)
        };
        let mut places = (hash as usize & mask..).map(|place| place & mask);
        Some((places.find(|&place| ends_search(self.slots[place]))?, tag))
    }

    fn number_in(&self, slot: u32) -> Option<u32> {
        (slot & (self.slots.len() as u32 - 1)).checked_sub(1)
    }
}

fn range(ends: &[u32], number: u32) -> std::ops::Range<usize> {
    let start = number.checked_sub(1).map_or(0, |before| ends[before as usize]);
    start as usize..ends[number as usize] as usize
}
