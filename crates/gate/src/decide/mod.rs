//! Before a call runs: whether a rule holds it, asks a person about it, or denies it.
//!
//! Only a scope can stop a call, so ranking plays no part here. The wording is left to `text`.

mod receipt;

use std::time::Duration;

pub use receipt::{RECEIPT_ARGUMENT, Receipts};

use crate::conversation::Conversation;
use crate::rule::Action;
use crate::rule_set::RuleSet;
use crate::select::Selection;

#[derive(Debug)]
pub(crate) struct Decision {
    /// Why the call does not run, and the rules that stop it.
    pub(crate) stop: Option<(StopReason, Vec<usize>)>,
    /// The rules by which a person must approve the call, if nothing stops it.
    pub(crate) asks: Vec<usize>,
    /// The holds that this very call proves to have been read.
    pub(crate) proved: Vec<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StopReason {
    Held,
    Denied,
    /// A person was asked, and did not approve.
    Declined,
    NobodyToAsk,
    /// A rule that was meant to stop calls has a mistake, and might cover this one.
    Broken,
}

/// The ways in which a call can get past a hold or an ask.
#[derive(Clone, Copy)]
pub struct ReleaseOptions<'a> {
    pub proof: ProofOfReading<'a>,
    /// Whether there is a way to ask a person.
    pub can_ask: bool,
}

/// How a call shows that a hold's rule has been read.
#[derive(Clone, Copy)]
pub enum ProofOfReading<'a> {
    /// `echoed` is the value of the receipt's argument in the call, or empty if it has none.
    Receipt { argument: &'a str, echoed: &'a str },
    /// A built-in tool has no room for a receipt, so it is enough that the model has had a turn.
    Turn {
        /// Where the conversation stands now, such as a position in its transcript.
        mark: &'a str,
        /// Whether the model has had a turn since a refusal at that mark and time.
        has_passed: &'a dyn Fn(&str, Duration) -> bool,
        /// Why a refusal cannot be remembered, and so no repeat can be told from a first try.
        obstacle: Option<&'a str>,
    },
}

impl Decision {
    pub(crate) fn of(
        rules: &RuleSet,
        selection: &Selection,
        conversation: &Conversation,
        release: ReleaseOptions<'_>,
        receipts: Option<Receipts>,
        now: Duration,
    ) -> Self {
        let with = |action| -> Vec<usize> {
            selection
                .in_scope()
                .filter(|&rule| selection.scoped.action_of(rules, rule) == action)
                .collect()
        };
        let (holds, asks, denies) = (with(Action::Hold), with(Action::Ask), with(Action::Deny));
        let refuse = |reason, stopping| Self {
            stop: Some((reason, stopping)),
            asks: Vec::new(),
            proved: Vec::new(),
        };
        if !denies.is_empty() {
            return refuse(StopReason::Denied, denies);
        } else if !selection.scoped.broken.is_empty() {
            return refuse(StopReason::Broken, Vec::new());
        } else if !asks.is_empty() && !release.can_ask {
            return refuse(StopReason::NobodyToAsk, asks);
        }

        let edition = |rule| selection.scoped.edition_of(rules, rule);
        let is_proved = |rule| match release.proof {
            ProofOfReading::Receipt { echoed, .. } => {
                receipts.is_some_and(|receipts| receipts.covers(echoed, rule, now))
            }
            ProofOfReading::Turn { has_passed, .. } => {
                conversation.refusal(rule).is_some_and(|refused| {
                    refused.since.as_ref().is_none_or(|(mark, when)| has_passed(mark, *when))
                })
            }
        };
        let (proved, unread): (Vec<usize>, Vec<usize>) = (holds.into_iter())
            .filter(|&rule| !conversation.has_released(edition(rule)))
            .partition(|&rule| is_proved(edition(rule)));
        Self { stop: (!unread.is_empty()).then_some((StopReason::Held, unread)), asks, proved }
    }
}

impl StopReason {
    pub fn action(self) -> Action {
        match self {
            Self::Held => Action::Hold,
            Self::Declined | Self::NobodyToAsk => Action::Ask,
            Self::Denied | Self::Broken => Action::Deny,
        }
    }
}
