//! Collections that are stored in a few long arrays.
//!
//! An index has tens of thousands of short lists and words, and the hook reads it from its cache on
//! every call.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

const FEWEST_SLOTS: usize = 64;

/// Lists, numbered in the order in which they were added.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Lists<T> {
    items: Vec<T>,
    /// Where each list ends in `items`.
    ends: Vec<u32>,
}

/// Distinct words, numbered in the order in which they were added.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Words {
    text: String,
    /// Where each word ends in `text`.
    ends: Vec<u32>,
    /// A hash table that is at most half full. A slot holds a word's number plus one, or else zero.
    slots: Vec<u32>,
}

impl<T> Lists<T> {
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
        self.slots[self.slot_for(word)?].checked_sub(1)
    }

    /// Returns the word's number, which is the next one if the word is new.
    pub(super) fn add(&mut self, word: &str) -> u32 {
        self.find(word).unwrap_or_else(|| {
            let number = self.len() as u32;
            self.text.push_str(word);
            self.ends.push(self.text.len() as u32);
            if 2 * self.len() > self.slots.len() {
                self.slots = vec![0; (2 * self.slots.len()).max(FEWEST_SLOTS)];
                (0..number).for_each(|earlier| self.fill_slot(earlier));
            }
            self.fill_slot(number);
            number
        })
    }

    fn fill_slot(&mut self, number: u32) {
        if let Some(slot) = self.slot_for(self.get(number)) {
            self.slots[slot] = number + 1;
        }
    }

    /// The slot that holds the word, or else the empty one in which it belongs.
    fn slot_for(&self, word: &str) -> Option<usize> {
        let mask = self.slots.len().checked_sub(1)?;
        let first = xxh3_64(word.as_bytes()) as usize & mask;
        let mut slots = (first..first + self.slots.len()).map(|slot| slot & mask);
        slots.find(|&slot| self.slots[slot] == 0 || self.get(self.slots[slot] - 1) == word)
    }
}

fn range(ends: &[u32], number: u32) -> Range<usize> {
    let start = number.checked_sub(1).map_or(0, |before| ends[before as usize]);
    start as usize..ends[number as usize] as usize
}
