//! Before a call runs: whether a rule holds it, asks a person about it, or denies it.
//!
//! Only a scope can stop a call. Ranking plays no part here.

mod notice;
mod receipt;

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use notice::{Notice, StopReason};
pub(crate) use notice::{RECEIPT_ROOM, receipt_line};
pub use receipt::Receipts;

use crate::briefing::BriefingContext;
use crate::conversation::{Conversation, Delivery, Refused};
use crate::rule::Rule;
use crate::rule_set::RuleSet;
use crate::select::{MatchKind, ScopeMatches, Selection};

/// The argument in which a call echoes a receipt, unless its tool has one of that name.
pub const RECEIPT_ARGUMENT: &str = "briefing";

/// What a rule does to a call in its scope, from the mildest.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Action {
    #[default]
    Brief,
    Hold,
    Ask,
    Deny,
}

/// What a call brings along besides its name and arguments.
#[derive(Clone, Copy)]
pub struct ReleaseOptions<'a> {
    pub proof: ProofOfReading<'a>,
    /// Whether there is a way to ask a person.
    pub can_ask: bool,
}

/// How a call shows that a hold's rule has been read.
#[derive(Clone, Copy)]
pub enum ProofOfReading<'a> {
    /// What it has under that argument; empty if nothing.
    Receipt { argument: &'a str, echoed: &'a str },
    /// A built-in tool has no room for a receipt, so it is enough that the model has had a turn.
    Turn {
        /// Where the conversation stands now, in the caller's own terms.
        mark: &'a str,
        /// Whether the model has had a turn since a refusal at that mark and time.
        has_passed: &'a dyn Fn(&str, Duration) -> bool,
    },
}

#[derive(Debug)]
pub enum Verdict {
    Run,
    /// The call may run if a person approves it, after seeing these rules.
    Ask(Vec<usize>),
    Stop(Notice),
}

impl Action {
    pub(crate) const ALL: [Self; 4] = [Self::Brief, Self::Hold, Self::Ask, Self::Deny];

    pub fn name(self) -> &'static str {
        ["brief", "hold", "ask", "deny"][self as usize]
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|action| name.eq_ignore_ascii_case(action.name()))
    }
}

impl ScopeMatches {
    /// Whether the call runs whatever its conversation has seen, so that it needs no [`Verdict`].
    pub fn lets_run(&self, rules: &RuleSet) -> bool {
        rules.broken().is_empty() && self.0.iter().all(|&rule| rules[rule].action == Action::Brief)
    }
}

impl Selection {
    /// The strictest action among the rules in whose scope the call is.
    pub fn action(&self, rules: &RuleSet) -> Action {
        let strictest = self.in_scope().map(|rule| rules[rule].action).max().unwrap_or_default();
        if rules.broken().is_empty() || self.is_task { strictest } else { Action::Deny }
    }

    fn in_scope(&self) -> impl Iterator<Item = usize> {
        let certain = self.matches.iter().take_while(|found| found.kind <= MatchKind::Scope);
        certain.filter(|_| !self.is_task).map(|found| found.rule)
    }
}

impl Verdict {
    /// The verdict on a call, and what to record in the conversation once the client has it.
    pub fn of(
        rules: &RuleSet,
        selection: &Selection,
        conversation: &Conversation,
        release: ReleaseOptions<'_>,
        context: BriefingContext,
    ) -> (Self, Delivery) {
        let with = |action| -> Vec<usize> {
            selection.in_scope().filter(|&rule| rules[rule].action == action).collect()
        };
        let (holds, asks, denies) = (with(Action::Hold), with(Action::Ask), with(Action::Deny));
        let stop = |reason, stopping| {
            let (notice, delivery) = Notice::refusal(reason, rules, stopping, context);
            (Self::Stop(notice), delivery)
        };
        if !denies.is_empty() {
            return stop(StopReason::Denied, denies);
        } else if !rules.broken().is_empty() {
            return (Self::Stop(Notice::broken(rules.broken())), Delivery::default());
        } else if !asks.is_empty() && !release.can_ask {
            return stop(StopReason::NobodyToAsk, asks);
        }

        let (read, unread): (Vec<usize>, Vec<usize>) = (holds.into_iter())
            .filter(|&rule| !conversation.has_released(&rules[rule]))
            .partition(|&rule| release.proof.releases(&rules[rule], conversation, context));
        let (verdict, mut delivery) = match (unread.is_empty(), asks.is_empty()) {
            (true, true) => (Self::Run, Delivery::default()),
            (true, false) => (Self::Ask(asks), Delivery::default()),
            (false, _) => {
                let (notice, delivery) = Notice::hold(rules, unread, &read, release.proof, context);
                (Self::Stop(notice), delivery)
            }
        };
        let editions = read.iter().map(|&rule| (rules[rule].id, rules[rule].edition));
        match (release.proof, &verdict) {
            (ProofOfReading::Receipt { .. }, _) => delivery.released.extend(editions),
            (ProofOfReading::Turn { mark, .. }, verdict) => {
                delivery.refused.extend(editions.map(|rule| Refused { rule, since: None }));
                let shown = if let Self::Stop(notice) = verdict { &notice.shown[..] } else { &[] };
                delivery.refused.extend(shown.iter().map(|&rule| Refused {
                    rule: (rules[rule].id, rules[rule].edition),
                    since: Some((mark.to_owned(), context.now)),
                }));
            }
        }
        (verdict, delivery)
    }
}

impl ProofOfReading<'_> {
    fn releases(self, rule: &Rule, conversation: &Conversation, context: BriefingContext) -> bool {
        match self {
            Self::Receipt { echoed, .. } => {
                context.receipts.is_some_and(|own| own.covers(echoed, rule, context.now))
            }
            Self::Turn { has_passed, .. } => conversation.refusal(rule).is_some_and(|refused| {
                refused.since.as_ref().is_none_or(|(mark, when)| has_passed(mark, *when))
            }),
        }
    }
}
