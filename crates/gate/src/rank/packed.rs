//! Collections that the hook can use straight from its mapped cache, without decoding or copying.
//!
//! An index has tens of thousands of short lists and words, and the hook reads it on every call.
//! For 100 rules of 4 KB, getting to a first ranking took 4.3 ms with a `Vec` for each list and a
//! map of words, 2.4 ms with long arrays that are copied, and 0.5 ms with arrays that are borrowed.
//! A whole hook call takes about 5 ms.

use std::borrow::Cow;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use xxhash_rust::xxh3::xxh3_64;

const FEWEST_SLOTS: usize = 64;

/// An array that is serialized as its bytes, and deserialized by pointing at them.
#[derive(Default)]
pub(super) struct Array<T: Pod>(Cow<'static, [Unaligned<T>]>);

/// An item that may lie at any address, as it does in the cache.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
struct Unaligned<T>(T);

/// Lists, numbered in the order in which they were added.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(bound(serialize = "", deserialize = "'de: 'static"))]
pub(super) struct Lists<T: Pod> {
    items: Array<T>,
    /// Where each list ends in `items`.
    ends: Array<u32>,
}

/// Distinct words, numbered in the order in which they were added.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Words {
    #[serde(borrow)]
    text: Cow<'static, str>,
    /// Where each word ends in `text`.
    ends: Array<u32>,
    /// A hash table that is at most half full. A slot holds a word's number plus one, or else zero.
    slots: Array<u32>,
}

impl<T: Pod> Array<T> {
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn get(&self, place: usize) -> T {
        self.0[place].0
    }

    pub(super) fn push(&mut self, item: T) {
        self.0.to_mut().push(Unaligned(item));
    }
}

impl<T: Pod> std::fmt::Debug for Array<T> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "[{} items]", self.len())
    }
}

impl<T: Pod> Serialize for Array<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(bytemuck::cast_slice(&self.0))
    }
}

impl<'de: 'static, T: Pod> Deserialize<'de> for Array<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let items = bytemuck::try_cast_slice(<&[u8]>::deserialize(deserializer)?);
        Ok(Self(items.map_err(serde::de::Error::custom)?.into()))
    }
}

impl<T: Pod> Lists<T> {
    pub(super) fn push(&mut self, list: Vec<T>) {
        self.items.0.to_mut().extend(list.into_iter().map(Unaligned));
        self.ends.push(self.items.len() as u32);
    }

    pub(super) fn get(&self, number: u32) -> impl Iterator<Item = T> + Clone {
        self.items.0[range(&self.ends, number)].iter().map(|item| item.0)
    }

    /// Finds an item in a list that is in order of `key_of`.
    pub(super) fn find(&self, number: u32, key: u32, key_of: impl Fn(T) -> u32) -> Option<T> {
        let list = &self.items.0[range(&self.ends, number)];
        list.binary_search_by_key(&key, |item| key_of(item.0)).ok().map(|at| list[at].0)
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
        self.slots.get(self.slot_for(word)?).checked_sub(1)
    }

    /// Returns the word's number, which is the next one if the word is new.
    pub(super) fn add(&mut self, word: &str) -> u32 {
        self.find(word).unwrap_or_else(|| {
            let number = self.len() as u32;
            self.text.to_mut().push_str(word);
            self.ends.push(self.text.len() as u32);
            if 2 * self.len() > self.slots.len() {
                let size = (2 * self.slots.len()).max(FEWEST_SLOTS);
                self.slots = Array(vec![Unaligned(0); size].into());
                (0..number).for_each(|earlier| self.fill_slot(earlier));
            }
            self.fill_slot(number);
            number
        })
    }

    fn fill_slot(&mut self, number: u32) {
        if let Some(slot) = self.slot_for(self.get(number)) {
            self.slots.0.to_mut()[slot] = Unaligned(number + 1);
        }
    }

    /// The slot that holds the word, or else the empty one in which it belongs.
    fn slot_for(&self, word: &str) -> Option<usize> {
        let mask = self.slots.len().checked_sub(1)?;
        let first = xxh3_64(word.as_bytes()) as usize & mask;
        let mut slots = (first..first + self.slots.len()).map(|slot| slot & mask);
        slots.find(|&slot| self.slots.get(slot) == 0 || self.get(self.slots.get(slot) - 1) == word)
    }
}

fn range(ends: &Array<u32>, number: u32) -> Range<usize> {
    let start = number.checked_sub(1).map_or(0, |before| ends.get(before as usize));
    start as usize..ends.get(number as usize) as usize
}
