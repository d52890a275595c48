//! The verdict on a call that a hold, ask or deny covers, given what its conversation has read.

use std::cell::RefCell;
use std::time::Duration;

use briefgate_gate::{Conversation, ProofOfReading, ReleaseOptions, Selection, Verdict};

use super::context::Pipeline;
use super::release::Release;
use crate::state::Claim;

impl Pipeline<'_> {
    pub(super) async fn judge(
        &self,
        selection: &Selection,
        release: Release<'_>,
        can_ask: bool,
    ) -> (Verdict, Option<Claim>) {
        let context = self.context();
        let verdict = |conversation: &Conversation, proof: ProofOfReading<'_>| {
            Verdict::of(
                self.rules,
                selection,
                conversation,
                ReleaseOptions { proof, can_ask },
                context,
            )
        };
        // Looking for a turn can mean waiting, so that is done on a copy while nothing is locked.
        let (mut mark, mut passed) = (String::new(), Vec::new());
        if let Release::Turn(turns) = release {
            mark = turns.mark();
            let found = RefCell::new(&mut passed);
            let has_passed = |mark: &str, when: Duration| {
                let has_passed = turns.has_passed(mark, context.now.saturating_sub(when));
                found.borrow_mut().extend(has_passed.then_some(when));
                has_passed
            };
            verdict(
                &self.conversation.copy(),
                ProofOfReading::Turn { mark: &mark, has_passed: &has_passed, obstacle: None },
            );
        }
        let failure = self.conversation.failure();
        let decide = |conversation: &Conversation| match release {
            Release::Receipt { argument, echoed } => {
                verdict(conversation, ProofOfReading::Receipt { argument, echoed })
            }
            Release::Turn(_) => {
                let has_passed = |_: &str, when| passed.contains(&when);
                let (mark, obstacle) = (&*mark, failure.as_deref());
                verdict(
                    conversation,
                    ProofOfReading::Turn { mark, has_passed: &has_passed, obstacle },
                )
            }
        };
        match self.conversation.claim(|conversation| Some(decide(conversation))).await {
            Some((verdict, claim)) => (verdict, Some(claim)),
            // With no conversation to go by, no hold counts as released earlier.
            None => (decide(&Conversation::default()).0, None),
        }
    }
}
