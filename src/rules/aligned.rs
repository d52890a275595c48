//! Postcard's format, with padding before each long run of bytes. An array of 32-bit words can then be
//! used where it lies.

use postcard::{Deserializer, Result, de_flavors, ser_flavors};
use serde::{Deserialize, Serialize};

const ALIGNMENT: usize = 4;
/// More than any number takes. Those are written as a run, and read byte by byte.
const SHORTEST_PADDED: usize = 32;

pub(super) fn to_bytes(value: &impl Serialize) -> Result<Vec<u8>> {
    postcard::serialize_with_flavor(value, Writer(Vec::new()))
}

/// Runs are aligned if `bytes` are.
pub(super) fn from_bytes<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T> {
    T::deserialize(&mut Deserializer::from_flavor(Reader { bytes, at: 0 }))
}

/// Where a run of this length begins, when what is before it ends at `end`.
fn start(end: usize, length: usize) -> usize {
    if length < SHORTEST_PADDED { end } else { end.next_multiple_of(ALIGNMENT) }
}

struct Writer(Vec<u8>);

struct Reader<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl ser_flavors::Flavor for Writer {
    type Output = Vec<u8>;

    fn try_push(&mut self, byte: u8) -> Result<()> {
        self.try_extend(&[byte])
    }

    fn try_extend(&mut self, run: &[u8]) -> Result<()> {
        self.0.resize(start(self.0.len(), run.len()), 0);
        self.0.extend_from_slice(run);
        Ok(())
    }

    fn finalize(self) -> Result<Vec<u8>> {
        Ok(self.0)
    }
}

impl<'a> de_flavors::Flavor<'a> for Reader<'a> {
    type Remainder = ();
    type Source = &'a [u8];

    fn pop(&mut self) -> Result<u8> {
        self.try_take_n(1).map(|run| run[0])
    }

    fn try_take_n(&mut self, length: usize) -> Result<&'a [u8]> {
        let start = start(self.at, length);
        let run = self.bytes.get(start..).and_then(|rest| rest.get(..length));
        self.at = start.saturating_add(length);
        run.ok_or(postcard::Error::DeserializeUnexpectedEnd)
    }

    fn size_hint(&self) -> Option<usize> {
        self.bytes.len().checked_sub(self.at)
    }

    fn finalize(self) -> Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn values_come_back_and_long_runs_are_aligned(
            rows in prop::collection::vec((any::<u128>(), ".{0,60}", any::<bool>()), 1..20),
        ) {
            let bytes = to_bytes(&rows).unwrap();
            let read: Vec<(u128, &str, bool)> = from_bytes(&bytes).unwrap();
            let owned = read.iter().map(|&(number, text, flag)| (number, text.to_owned(), flag));
            prop_assert_eq!(Vec::from_iter(owned), rows);
            for (_, text, _) in read.iter().filter(|row| row.1.len() >= SHORTEST_PADDED) {
                prop_assert_eq!((text.as_ptr().addr() - bytes.as_ptr().addr()) % ALIGNMENT, 0);
            }
            prop_assert!(from_bytes::<Vec<(u128, &str, bool)>>(&bytes[..bytes.len() - 1]).is_err());
        }
    }
}
