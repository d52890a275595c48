//! The gate's answer before a call runs: the decision, put into words, and what the conversation
//! must remember of it.

use crate::conversation::{Conversation, Delivery, Refused};
use crate::decide::{Decision, ProofOfReading, ReleaseOptions, StopReason};
use crate::rule_set::RuleSet;
use crate::select::Selection;
use crate::text::{BriefingContext, Notice};

#[derive(Debug)]
pub enum Verdict {
    Run,
    /// The call may run if a person approves it, after seeing these rules.
    Ask(Vec<usize>),
    Stop(Notice),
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
        let BriefingContext { receipts, now, .. } = context;
        let Decision { stop, asks, proved } =
            Decision::of(rules, selection, conversation, release, receipts, now);
        let notice = stop.map(|(reason, stopping)| match reason {
            StopReason::Broken => {
                (Notice::broken(&selection.scoped.broken, context.mark), Delivery::default())
            }
            StopReason::Held => {
                Notice::hold(rules, &selection.scoped, stopping, &proved, release.proof, context)
            }
            _ => Notice::refusal(reason, rules, stopping, context),
        });
        let (notice, delivery) = notice.unzip();
        let mut delivery = delivery.unwrap_or_default();

        let edition = |&rule: &usize| selection.scoped.edition_of(rules, rule);
        match release.proof {
            ProofOfReading::Receipt { .. } => delivery.released.extend(proved.iter().map(edition)),
            ProofOfReading::Turn { mark, .. } => {
                let read = proved.iter().map(|rule| Refused { rule: edition(rule), since: None });
                let hold = notice.iter().filter(|notice| notice.reason == StopReason::Held);
                let shown = hold.flat_map(|notice| &notice.shown).map(|rule| Refused {
                    rule: edition(rule),
                    since: Some((mark.to_owned(), now)),
                });
                delivery.refused.extend(read.chain(shown));
            }
        }
        let verdict = match notice {
            Some(notice) => Self::Stop(notice),
            None if asks.is_empty() => Self::Run,
            None => Self::Ask(asks),
        };
        (verdict, delivery)
    }
}
