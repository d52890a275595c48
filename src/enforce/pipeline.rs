//! The steps that every call takes: `scope`, then `before` it runs, then `after`. What is no call has
//! one step: `introduce`, `prompt` or `task`.

use std::cell::RefCell;
use std::sync::OnceLock;
use std::time::Duration;

use briefgate_gate::{
    Briefing, BriefingContext, BriefingInput, Budget, Call, Conversation, Delivery, Mark, Notice,
    ProofOfReading, Receipts, ReleaseOptions, ResultSpace, RuleSet, ScopeMatches, Selection,
    StopReason, Verdict,
};
use briefgate_wire::Json;
use parking_lot::Mutex;

use super::arguments::{limit_passed_by, objection};
use super::loaded::{Loaded, Reader};
use super::release::Release;
use crate::journal::{Entry, Kind, Outcome, Why};
use crate::state::{Claim, Visit};

#[derive(Clone, Copy)]
pub(crate) struct Pipeline<'a> {
    pub(crate) rules: &'a RuleSet,
    pub(crate) conversation: &'a Visit<'a>,
    pub(crate) reader: Reader<'a>,
    pub(crate) mark: Mark,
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
        let too_large = limit_passed_by(call.arguments)
            .filter(|_| is_guarded)
            .map(|limit| Notice::past_limit(limit, self.mark));
        if is_guarded
            && too_large.is_none()
            && let Some(reason) = objection(&call.call, call.arguments)
        {
            return Decision::Unreadable(reason);
        }
        let (verdict, claim) =
            match too_large.or_else(|| self.rules.outright_refusal(&call.call, self.mark)) {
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
        call.selection.get_or_init(|| self.rules.select_with(&call.call, &call.in_scope))
    }

    /// Step 4: what the conversation is to be told of a call, if anything. `result` is the call's, as
    /// JSON, once it has run. `space` is asked only if there is something to tell, since measuring a
    /// large result takes time.
    pub(crate) async fn after(
        &self,
        call: &ScopedCall<'_>,
        result: &[u8],
        space: impl Fn() -> Option<ResultSpace>,
    ) -> Option<Briefed> {
        let (selection, call) = (self.rank(call), &call.call);
        let loaded = Loaded::new(self.reader, self.rules, selection, Some(call));
        let named = if call.is_native() { Vec::new() } else { self.rules.named_in(result) };
        let compose = |conversation: &Conversation| {
            let input =
                BriefingInput { named: &named, ..self.input(selection, conversation, &loaded) };
            Briefing::of(&input, &space, || call.may_change(self.rules.root()))
        };
        self.brief(compose, Why { rules: self.rules, selection, call: Some(call) }).await
    }

    /// The sentence that tells the model who we are, unless it has had that and it is not asked for
    /// `again`.
    pub(crate) async fn introduce(&self, again: bool) -> Option<(String, Claim)> {
        let introduce = |conversation: &Conversation| {
            (again || !conversation.is_introduced())
                .then(|| (self.mark.introduction(), Delivery::of_introduction()))
        };
        self.conversation.claim(introduce).await
    }

    /// What the conversation is to be told with the user's prompt, if anything.
    pub(crate) async fn prompt(&self, prompt: &str) -> Option<Briefed> {
        let selection = &self.rules.select_for_prompt(prompt);
        let loaded = Loaded::new(self.reader, self.rules, selection, None);
        let compose = |conversation: &Conversation| {
            let input = self.input(selection, conversation, &loaded);
            Briefing::of(&input, || Some(ResultSpace::UNLIMITED), || false)
        };
        self.brief(compose, Why { rules: self.rules, selection, call: None }).await
    }

    /// The briefing for a task that the agent has described, and the rules that were selected. The
    /// agent may ask because it has lost what it was told, so this is always a first briefing.
    pub(crate) async fn task(&self, task: &str, keywords: &[&str]) -> (Option<Briefed>, Selection) {
        let (selection, new) =
            (self.rules.select_for_task(task, keywords), Conversation::default());
        let loaded = Loaded::new(self.reader, self.rules, &selection, None);
        let input = self.input(&selection, &new, &loaded);
        let briefing = Briefing::of(&input, || Some(ResultSpace::UNLIMITED), || false);
        let why = Why { rules: self.rules, selection: &selection, call: None };
        (self.brief(|_| briefing.clone(), why).await, selection)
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
            mark: self.mark,
            has_read_rules: self.reader.has_read_rules,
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
    async fn brief(
        &self,
        compose: impl Fn(&Conversation) -> Option<Briefing>,
        why: Why<'_>,
    ) -> Option<Briefed> {
        let claimed = self.conversation.claim(|conversation| {
            let briefing = compose(conversation)?;
            let delivery = briefing.delivery.clone();
            Some(((briefing, conversation.is_gated()), delivery))
        });
        let ((briefing, is_first), claim) = claimed.await?;
        if briefing.text.is_empty() {
            claim.commit();
            return None;
        }
        self.entry.inspect(|entry| entry.lock().briefed(&briefing, why));
        Some(Briefed { briefing, is_first, claim })
    }

    fn input<'i>(
        &'i self,
        selection: &'i Selection,
        conversation: &'i Conversation,
        loaded: &'i Loaded<'i>,
    ) -> BriefingInput<'i> {
        let (rules, context) = (self.rules, self.context());
        BriefingInput { rules, selection, conversation, context, loaded, named: &[] }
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
        let selection = self
            .selection
            .take()
            .unwrap_or_else(|| pipeline.rules.select_with(&self.call, &self.in_scope));
        (self.call, selection)
    }
}
