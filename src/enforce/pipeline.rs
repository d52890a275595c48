//! The steps that every call takes: `scope`, then `before` it runs, then `after`. A task, which is
//! no call, has `task`.

use std::cell::RefCell;
use std::sync::OnceLock;
use std::time::Duration;

use briefgate_gate::{
    Briefing, BriefingContext, Budget, Call, Conversation, Delivery, Notice, ProofOfReading,
    Receipts, ReleaseOptions, ResultSpace, RuleSet, ScopeMatches, Selection, StopReason, Verdict,
};
use briefgate_wire::Json;
use parking_lot::Mutex;

use super::arguments::{limit_passed_by, objection};
use super::release::Release;
use crate::agents::LoadedBy;
use crate::journal::{Entry, Kind, Outcome, Why};
use crate::state::{Claim, Visit};

#[derive(Clone, Copy)]
pub(crate) struct Pipeline<'a> {
    pub(crate) rules: &'a RuleSet,
    pub(crate) conversation: &'a Visit<'a>,
    /// The rule files that the client puts before its model by itself.
    pub(crate) loaded: LoadedBy,
    pub(crate) budget: Budget,
    /// `None` in a hook, since what a hook delivers must never open a gateway's hold.
    pub(crate) receipts: Option<Receipts>,
    /// The journal's entry, to which each step adds what it did.
    pub(crate) entry: Option<&'a Mutex<Entry>>,
}

/// A call, with the rules in whose scope it is.
pub(crate) struct ScopedCall<'a> {
    pub(crate) call: Call<'a>,
    /// The arguments as they were sent.
    arguments: Option<Json<'a>>,
    in_scope: ScopeMatches,
    /// Those rules and the ones that its words bring, once they have been ranked.
    selection: OnceLock<Selection>,
}

pub(crate) enum Decision {
    Run,
    /// It may run if a person agrees, after seeing these rules.
    Ask(Vec<usize>),
    /// It must not run. The claim is for the rules that the notice quotes.
    Stop(Notice, Option<Claim>),
    /// It must not run, since the rules cannot be sure to read it as its tool would. This says why.
    Unreadable(&'static str),
}

pub(crate) struct Briefed {
    pub(crate) briefing: Briefing,
    /// Whether it is the conversation's first.
    pub(crate) is_first: bool,
    /// To be committed once the client has the briefing. Dropping it takes the delivery back.
    pub(crate) claim: Claim,
}

impl Pipeline<'_> {
    /// Step 1: finds the rules whose scope takes the call in. Only those can stop it.
    pub(crate) fn scope<'c>(&self, call: Call<'c>, arguments: Option<Json<'c>>) -> ScopedCall<'c> {
        let in_scope = self.rules.match_scopes(&call);
        ScopedCall { call, arguments, in_scope, selection: OnceLock::new() }
    }

    /// Step 2: decides whether the call may run. `can_ask` says whether a person can be asked.
    pub(crate) async fn before(
        &self,
        call: &ScopedCall<'_>,
        release: Release<'_>,
        can_ask: bool,
    ) -> Decision {
        let is_guarded = self.rules.may_stop(&call.call);
        let too_large =
            limit_passed_by(call.arguments).filter(|_| is_guarded).map(Notice::past_limit);
        if is_guarded
            && too_large.is_none()
            && let Some(reason) = objection(&call.call, call.arguments)
        {
            return Decision::Unreadable(reason);
        }
        let (verdict, claim) = match too_large.or_else(|| self.rules.outright_refusal(&call.call)) {
            Some(notice) => (Verdict::Stop(notice), None),
            None if call.in_scope.lets_run(self.rules) => return Decision::Run,
            None => Box::pin(self.judge(call, release, can_ask)).await,
        };
        if let Verdict::Stop(mut notice) = verdict {
            self.record(call, |entry, why| entry.stopped(&notice, why));
            notice.text = notice.told_of(&call.call, self.rules);
            return Decision::Stop(notice, claim);
        }
        // All that this claim records is that a hold was released, which stays so whatever comes next.
        claim.into_iter().for_each(Claim::commit);
        let Verdict::Ask(asking) = verdict else { return Decision::Run };
        self.record(call, |entry, why| entry.asked(&asking, why));
        Decision::Ask(asking)
    }

    /// Step 3: ranks the other rules by the call's words. The next step does this if nobody has, so
    /// it is worth calling only to use the time while a server works.
    pub(crate) fn rank<'c>(&self, call: &'c ScopedCall<'_>) -> &'c Selection {
        call.selection.get_or_init(|| self.select(call))
    }

    /// Step 4: what the conversation is to be told with the result, if anything. `space` is asked
    /// only if there is something, since measuring a large result takes time.
    pub(crate) async fn after(
        &self,
        call: &ScopedCall<'_>,
        space: impl Fn() -> Option<ResultSpace>,
    ) -> Option<Briefed> {
        let (selection, context) = (self.rank(call), self.context());
        let compose = |conversation: &Conversation| {
            Briefing::for_call(self.rules, selection, conversation, context, &space)
        };
        let briefed = self.brief(compose).await?;
        self.record(call, |entry, why| entry.briefed(&briefed.briefing, why));
        Some(briefed)
    }

    /// The briefing for a task that the agent has described, and the rules that were selected.
    pub(crate) async fn task(&self, task: &str, keywords: &[&str]) -> (Option<Briefed>, Selection) {
        let selection = self.unknown_of(self.rules.select_for_task(task, keywords));
        let briefed =
            self.brief(|_| Some(Briefing::for_task(self.rules, &selection, self.context()))).await;
        if let Some((entry, briefed)) = self.entry.zip(briefed.as_ref()) {
            let why = Why { rules: self.rules, selection: &selection, call: None };
            entry.lock().briefed(&briefed.briefing, why);
        }
        (briefed, selection)
    }

    /// The rules that a person is to see after [`Decision::Ask`].
    pub(crate) fn question(&self, asking: &[usize]) -> String {
        Notice::question(self.rules, asking, self.context())
    }

    /// The person has said no.
    pub(crate) async fn declined(&self, asking: Vec<usize>) -> (Notice, Option<Claim>) {
        let (notice, delivery) =
            Notice::refusal(StopReason::Declined, self.rules, asking, self.context());
        if let Some(mut entry) = self.entry.map(Mutex::lock) {
            entry.tell(Kind::Ask, &notice.text, std::iter::empty());
            entry.outcome = Outcome::Stopped;
        }
        (notice, self.deliver(&delivery).await)
    }

    /// Notes in the conversation that it is being told this.
    pub(crate) async fn deliver(&self, delivery: &Delivery) -> Option<Claim> {
        Some(self.conversation.claim(|_| Some(((), delivery.clone()))).await?.1)
    }

    pub(crate) fn context(&self) -> BriefingContext {
        BriefingContext {
            budget: self.budget,
            now: self.conversation.now(),
            receipts: self.receipts,
        }
    }

    async fn judge(
        &self,
        call: &ScopedCall<'_>,
        release: Release<'_>,
        can_ask: bool,
    ) -> (Verdict, Option<Claim>) {
        let (selection, context) = (self.rank(call), self.context());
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

    /// Composing and recording are one step, so that parallel calls do not repeat a rule.
    async fn brief(&self, compose: impl Fn(&Conversation) -> Option<Briefing>) -> Option<Briefed> {
        let claimed = self.conversation.claim(|conversation| {
            let briefing = compose(conversation)?;
            let delivery = briefing.delivery.clone();
            Some(((briefing, conversation.is_gated()), delivery))
        });
        let ((briefing, is_first), claim) = claimed.await?;
        Some(Briefed { briefing, is_first, claim })
    }

    fn select(&self, call: &ScopedCall<'_>) -> Selection {
        self.unknown_of(self.rules.select_with(&call.call, &call.in_scope))
    }

    /// Without the rules that the client has loaded by itself.
    fn unknown_of(&self, mut selection: Selection) -> Selection {
        self.loaded.leave_out(self.rules, &mut selection);
        selection
    }

    fn record(&self, call: &ScopedCall<'_>, change: impl FnOnce(&mut Entry, Why<'_>)) {
        if let Some(entry) = self.entry {
            let why = Why { rules: self.rules, selection: self.rank(call), call: Some(&call.call) };
            change(&mut entry.lock(), why);
        }
    }
}

impl<'a> ScopedCall<'a> {
    /// The call, and the rules that were selected for it.
    pub(crate) fn into_parts(mut self, pipeline: &Pipeline<'_>) -> (Call<'a>, Selection) {
        let selection = self.selection.take().unwrap_or_else(|| pipeline.select(&self));
        (self.call, selection)
    }
}
