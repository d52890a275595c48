//! Collections that lie in a few flat arrays. An index has tens of thousands of short lists and
//! words, and an allocation for each would be most of its size and of the time to read it back.

use std::borrow::Cow;
use std::ops::Range;

use bytemuck::Pod;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::flat::Flat;

const FEWEST_SLOTS: usize = 64;

/// Lists, numbered in the order in which they were added.
#[derive(Debug, Serialize, Deserialize)]
#[serde(bound(serialize = "", deserialize = "'de: 'static"))]
pub(crate) struct Lists<T: Pod> {
    items: Flat<T>,
    ends: Flat<u32>,
}

/// Where one of the [`Lists`] lies, for whoever will come back to it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Span {
    start: u32,
    end: u32,
}

/// Distinct words, numbered in the order in which they were added.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Words {
    #[serde(borrow)]
    text: Cow<'static, str>,
    ends: Flat<u32>,
    /// A hash table, at most half full. A slot has a word's number plus one, and in the bits that no
    /// number needs, more of its hash. So a search seldom looks at another word's text.
    slots: Flat<u32>,
}

impl<T: Pod> Default for Lists<T> {
    fn default() -> Self {
        Self { items: Flat::default(), ends: Flat::default() }
    }
}

impl<T: Pod> Lists<T> {
    /// `count` lists, of items that each come with the number of their list. They keep their order.
    pub(crate) fn grouped(count: usize, numbered: &[(u32, T)]) -> Self {
        let mut lengths = vec![0; count];
        numbered.iter().for_each(|&(list, _)| lengths[list as usize] += 1);
        // Each list's end starts at its beginning, and moves on as the list is filled.
        let begin = |next: &mut u32, length| Some(std::mem::replace(next, *next + length));
        let mut ends: Vec<u32> = lengths.into_iter().scan(0, begin).collect();
        let mut items = vec![T::zeroed(); numbered.len()];
        for &(list, item) in numbered {
            items[ends[list as usize] as usize] = item;
            ends[list as usize] += 1;
        }
        Self { items: items.into(), ends: ends.into() }
    }

    pub(crate) fn push(&mut self, list: impl IntoIterator<Item = T>) {
        self.items.to_mut().extend(list);
        self.ends.to_mut().push(self.items.len() as u32);
    }

    pub(crate) fn get(&self, number: u32) -> &[T] {
        self.at(self.span(number))
    }

    pub(crate) fn span(&self, number: u32) -> Span {
        Span::of(&self.ends, number)
    }

    pub(crate) fn at(&self, span: Span) -> &[T] {
        &self.items[span.range()]
    }
}

impl Span {
    fn of(ends: &[u32], number: u32) -> Self {
        let start = number.checked_sub(1).map_or(0, |before| ends[before as usize]);
        Self { start, end: ends[number as usize] }
    }

    fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

impl Words {
    /// With room for a few dozen.
    pub(crate) fn few() -> Self {
        Self {
            text: String::with_capacity(4 * FEWEST_SLOTS).into(),
            ends: Vec::with_capacity(FEWEST_SLOTS / 2).into(),
            slots: Flat::default(),
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.ends.len()
    }

    pub(crate) fn get(&self, number: u32) -> &str {
        &self.text[Span::of(&self.ends, number).range()]
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.len() as u32).map(|number| self.get(number))
    }

    pub(crate) fn find(&self, word: &str) -> Option<u32> {
        (!self.slots.is_empty()).then(|| self.search(word).ok())?
    }

    /// The word's number, which is the next one if it is new.
    pub(crate) fn add(&mut self, word: &str) -> u32 {
        if 2 * self.len() >= self.slots.len() {
            self.grow();
        }
        self.search(word).unwrap_or_else(|(place, tag)| {
            self.text.to_mut().push_str(word);
            self.ends.to_mut().push(self.text.len() as u32);
            self.slots.to_mut()[place] = tag | self.len() as u32;
            self.len() as u32 - 1
        })
    }

    fn grow(&mut self) {
        self.slots = vec![0; (2 * self.slots.len()).max(FEWEST_SLOTS)].into();
        for number in 0..self.len() as u32 {
            if let Err((place, tag)) = self.search(self.get(number)) {
                self.slots.to_mut()[place] = tag | (number + 1);
            }
        }
    }

    /// The word's number. Or else the empty slot where it would go, and its hash's part of that slot.
    fn search(&self, word: &str) -> Result<u32, (usize, u32)> {
        let (mask, hash) = (self.slots.len() as u32 - 1, xxh3_64(word.as_bytes()));
        let (tag, mut place) = ((hash >> 32) as u32 & !mask, hash as u32 & mask);
        loop {
            let slot = self.slots[place as usize];
            match (slot & mask).checked_sub(1) {
                None => return Err((place as usize, tag)),
                Some(own) if slot & !mask == tag && self.get(own) == word => return Ok(own),
                Some(_) => place = (place + 1) & mask,
            }
        }
    }
}
