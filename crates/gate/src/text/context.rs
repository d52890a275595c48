//! What every text is written under: a budget, the time, the mark, and the issuer of receipts.

use std::time::Duration;

use super::excerpt::{self};
use crate::decide::{RECEIPT_ARGUMENT, Receipts};
use crate::mark::Mark;
use crate::rule::{Action, Rule};
use crate::rule_set::RuleSet;

/// Room for a briefing's last line when it is only a count.
pub(super) const COUNT_ROOM: usize = 48;
/// Room for the mark and the preamble of a later briefing.
const PREAMBLE_ROOM: usize = 132;
/// Room for [`BriefingContext::receipt_line`], less the receipt.
const RECEIPT_ROOM: usize = 128;

/// The most bytes that a briefing may have, everything counted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Budget(usize);

#[derive(Debug, Clone, Copy)]
pub struct BriefingContext {
    pub budget: Budget,
    /// Time since any fixed moment.
    pub now: Duration,
    /// `None` where a call has no argument in which to echo a receipt.
    pub receipts: Option<Receipts>,
    pub mark: Mark,
    /// Whether the text comes through a gateway. A hook's reader opens a rule by its file instead.
    pub has_read_rules: bool,
}

impl Budget {
    pub const DEFAULT: Self = Self(8192);
    /// Below this there is no room for even a heading and a count.
    pub const SMALLEST: usize = 200;

    pub fn new(bytes: usize) -> Option<Self> {
        (bytes >= Self::SMALLEST).then_some(Self(bytes))
    }

    pub fn bytes(self) -> usize {
        self.0
    }

    /// What rules in full must leave for the index and the remaining names.
    pub(super) fn reserve(self) -> usize {
        (self.0 / 8).clamp(COUNT_ROOM, 1024)
    }

    pub(crate) fn less_reserve(self) -> usize {
        self.0 - self.reserve()
    }

    /// Whether the rule fits whole in a briefing of its own.
    pub(crate) fn could_fit(self, rule: &Rule) -> bool {
        PREAMBLE_ROOM + excerpt::whole_size(rule) <= self.less_reserve()
    }
}

impl BriefingContext {
    /// For a single answer that belongs to no conversation, such as that of `explain`.
    pub const fn stateless(budget: Budget) -> Self {
        Self {
            budget,
            now: Duration::ZERO,
            receipts: None,
            mark: Mark::EXAMPLE,
            has_read_rules: true,
        }
    }

    /// What a receipt for this rule adds to a text that has one for `others` already.
    pub(crate) fn receipt_room(self, rule: &Rule, others: usize) -> usize {
        // A hold with `since` has a receipt for each change, which only its refusal can give.
        match (self.receipts.filter(|_| !rule.scope.has_since()), rule.action, others) {
            (Some(_), Action::Hold, 0) => RECEIPT_ROOM + Receipts::BYTES_A_RULE,
            (Some(_), Action::Hold, _) => Receipts::BYTES_A_RULE,
            _ => 0,
        }
    }

    /// The paragraph that follows holds which were delivered whole, if receipts are issued.
    pub(super) fn receipt_line(self, rules: &RuleSet, holds: &[usize]) -> Option<String> {
        let receipts = self.receipts.filter(|_| !holds.is_empty())?;
        let receipt = receipts
            .issue(holds.iter().map(|&rule| (rules[rule].id, rules[rule].edition)), self.now);
        Some(format!(
            "Some calls are held until the rules above have been read. To show that, add this \
             argument to them: {RECEIPT_ARGUMENT}: \"{receipt}\""
        ))
    }
}
