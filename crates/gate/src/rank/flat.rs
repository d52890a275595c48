//! An array, serialized as a few runs of bytes. That is read back ten times quicker than value by
//! value, and a reader needs no room but the array's own and one run's.

use std::fmt;

use serde::de::{DeserializeSeed, SeqAccess, Visitor};
use serde::{Deserializer, Serialize, Serializer};

const ITEMS_IN_A_RUN: usize = 2048;

/// A value of one or more 32-bit words.
pub(super) trait Plain: Copy + Default {
    const WORDS: usize;
    fn to_words(self) -> impl Iterator<Item = u32>;
    fn from_words(words: &[[u8; 4]]) -> Self;
}

pub(super) fn serialize<T: Plain, S: Serializer>(items: &[T], to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(items.chunks(ITEMS_IN_A_RUN).map(Run))
}

pub(super) fn deserialize<'de, T: Plain, D: Deserializer<'de>>(
    from: D,
) -> Result<Vec<T>, D::Error> {
    let mut items = Vec::new();
    from.deserialize_seq(Filler(&mut items))?;
    Ok(items)
}

struct Run<'a, T>(&'a [T]);

/// Adds a run, or each of a list of runs, to an array.
struct Filler<'a, T>(&'a mut Vec<T>);

impl<T: Plain> Serialize for Run<'_, T> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let words = self.0.iter().flat_map(|item| item.to_words());
        to.serialize_bytes(&Vec::from_iter(words.flat_map(u32::to_le_bytes)))
    }
}

impl<'de, T: Plain> DeserializeSeed<'de> for Filler<'_, T> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<(), D::Error> {
        from.deserialize_byte_buf(self)
    }
}

impl<'de, T: Plain> Visitor<'de> for Filler<'_, T> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("runs of bytes")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut runs: A) -> Result<(), A::Error> {
        self.0.reserve_exact(runs.size_hint().unwrap_or(0) * ITEMS_IN_A_RUN);
        while runs.next_element_seed(Filler(self.0))?.is_some() {}
        Ok(())
    }

    fn visit_bytes<E>(self, run: &[u8]) -> Result<(), E> {
        let (words, _) = run.as_chunks();
        self.0.extend(words.chunks_exact(T::WORDS).map(T::from_words));
        Ok(())
    }
}

impl Plain for u32 {
    const WORDS: usize = 1;

    fn to_words(self) -> impl Iterator<Item = u32> {
        std::iter::once(self)
    }

    fn from_words(words: &[[u8; 4]]) -> Self {
        Self::from_le_bytes(words[0])
    }
}
