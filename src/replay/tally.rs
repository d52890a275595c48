//! What the rules would have done, counted. The result does not depend on the order of counting.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use briefgate_gate::RuleSet;

const SAMPLES: usize = 3;
/// Of the rule whose every call is wanted. Each takes about 300 bytes.
const MOST_LISTED: usize = 100_000;

#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) conversations: u64,
    pub(crate) calls: u64,
    /// The lines that are damaged or unknown.
    pub(crate) skipped: u64,
    /// All that agents would have been sent, with the words around the rules.
    pub(crate) bytes: u64,
    /// In the order of the rule set.
    pub(crate) rules: Vec<RuleTally>,
    /// The transcripts that could not be read to their end, each with the reason.
    pub(crate) unread: Vec<String>,
}

#[derive(Default)]
pub(crate) struct RuleTally {
    counts: [u64; 5],
    pub(crate) bytes: u64,
    /// Its strictest and latest occasions.
    pub(crate) occasions: BTreeSet<Occasion>,
    keeps_all: bool,
}

/// From the mildest to the strictest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Effect {
    /// The rule had a line in a briefing.
    Listed,
    Briefed,
    Held,
    Asked,
    Denied,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Occasion {
    pub(crate) effect: Effect,
    pub(crate) time: Duration,
    pub(crate) transcript: Arc<Path>,
    /// The step's place in its transcript.
    pub(super) step: u64,
    pub(crate) call: String,
}

impl Tally {
    /// `listed` is the rule whose every occasion is to be kept.
    pub(super) fn new(rules: &RuleSet, listed: Option<usize>) -> Self {
        let of_rule = |rule| RuleTally { keeps_all: listed == Some(rule), ..RuleTally::default() };
        Self { rules: (0..rules.rules().len()).map(of_rule).collect(), ..Self::default() }
    }
}

impl RuleTally {
    pub(super) fn add(&mut self, occasion: Occasion, bytes: usize) {
        self.counts[occasion.effect as usize] += 1;
        self.bytes += bytes as u64;
        // Samples of the same call would tell nothing more.
        let is_same = |other: &Occasion| other.call == occasion.call;
        if !self.keeps_all {
            if self.occasions.iter().any(|other| is_same(other) && *other > occasion) {
                return;
            }
            self.occasions.retain(|other| !is_same(other));
        }
        self.occasions.insert(occasion);
        if self.occasions.len() > if self.keeps_all { MOST_LISTED } else { SAMPLES } {
            self.occasions.pop_first();
        }
    }

    pub(crate) fn count(&self, effect: Effect) -> u64 {
        self.counts[effect as usize]
    }

    pub(crate) fn total(&self) -> u64 {
        self.counts.iter().sum()
    }
}

impl Effect {
    pub(crate) fn name(self) -> &'static str {
        ["listed", "briefed", "held", "asked", "denied"][self as usize]
    }
}
