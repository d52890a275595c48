//! Receipts: proof that a rule was delivered whole. Checking one needs no stored state.
//!
//! A receipt is one word for each rule, joined by `-`. A word is a keyed hash of the rule's version
//! and of the time, cut to what a model copies without mistakes. A guess costs a call, so its 50
//! bits are plenty.

use std::time::Duration;

use siphasher::sip::SipHasher24;

use crate::conversation::Edition;

/// The argument in which a call echoes a receipt, unless its tool has one of that name.
pub const RECEIPT_ARGUMENT: &str = "briefing";

const PREFIX: &str = "bg";
const DIGITS: usize = 10;
/// The letters that look like digits are left out.
const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
/// A receipt's lifetime is divided into this many steps, and its words change with each step.
const STEPS: u32 = 4;
/// Keeps one call from making many guesses.
const MOST_WORDS: usize = 256;

/// Issues and checks the receipts of one user.
#[derive(Clone, Copy)]
pub struct Receipts {
    key: [u8; 16],
    step: Duration,
}

impl Receipts {
    /// For showing what a hold looks like. No gateway accepts what this issues.
    pub const EXAMPLE: Self = Self { key: [0; 16], step: Duration::MAX };
    pub(crate) const BYTES_A_RULE: usize = PREFIX.len() + DIGITS + 1;

    /// `key` is random, and that user's secret. A receipt is good for `lifetime`, or up to a quarter more.
    pub fn new(key: [u8; 16], lifetime: Duration) -> Self {
        Self { key, step: (lifetime / STEPS).max(Duration::from_millis(1)) }
    }

    /// Whether a text has the form of a receipt, be it good or not.
    pub fn resembles(text: &str) -> bool {
        text.split('-').all(|word| {
            word.strip_prefix(PREFIX).is_some_and(|digits| {
                digits.len() == DIGITS && digits.bytes().all(|digit| ALPHABET.contains(&digit))
            })
        })
    }

    pub(crate) fn issue(&self, rules: impl Iterator<Item = Edition>, now: Duration) -> String {
        rules.map(|rule| self.word(rule, self.steps(now))).collect::<Vec<_>>().join("-")
    }

    /// Whether `receipt` has a word for this version of the rule that has not expired.
    pub(crate) fn covers(&self, receipt: &str, rule: Edition, now: Duration) -> bool {
        let latest = self.steps(now);
        let words = receipt.split(|c: char| !c.is_ascii_alphanumeric()).take(MOST_WORDS);
        !receipt.is_empty()
            && (latest.saturating_sub(STEPS.into())..=latest)
                .map(|step| self.word(rule, step))
                .any(|good| words.clone().any(|word| word.eq_ignore_ascii_case(&good)))
    }

    fn steps(&self, now: Duration) -> u64 {
        (now.as_millis() / self.step.as_millis()) as u64
    }

    fn word(&self, (id, edition): Edition, step: u64) -> String {
        let signed = [id, edition, step].map(u64::to_le_bytes);
        let hash = SipHasher24::new_with_key(&self.key).hash(signed.as_flattened());
        let digit = |place: usize| char::from(ALPHABET[(hash >> (5 * place)) as usize % 32]);
        PREFIX.chars().chain((0..DIGITS).map(digit)).collect()
    }
}

/// Leaves out the key, which is a secret.
impl std::fmt::Debug for Receipts {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Receipts")
    }
}
