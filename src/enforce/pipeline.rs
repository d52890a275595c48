//! The steps that every call takes: `scope`, then `before` it runs, `began` and `ended` as it does,
//! and `after`.

use std::sync::OnceLock;

use briefgate_gate::{
    Briefing, BriefingInput, Call, Conversation, Notice, Outcome, Progress, ResultSpace,
    ScopeMatches, Selection, StopReason, Verdict,
};
use briefgate_wire::Json;

use super::arguments::{limit_passed_by, objection, texts_of};
use super::context::{Briefed, Pipeline};
use super::loaded::Loaded;
use super::release::Release;
use crate::journal::{self, Entry, Kind, Why};
use crate::state::Claim;

/// A call, with the rules in whose scope it is.
pub(crate) struct ScopedCall<'a> {
    pub(crate) call: Call<'a>,
    /// The arguments as they were sent.
    arguments: Option<Json<'a>>,
    pub(crate) in_scope: ScopeMatches,
    /// Those rules and the ones that its words bring, once they have been ranked.
    selection: OnceLock<Selection>,
    /// What it does toward the rules about order.
    progress: OnceLock<Vec<Progress>>,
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

/// The rules that a call's result or error brings.
#[derive(Default)]
pub(crate) struct Brought {
    /// Those whose names it has.
    named: Vec<usize>,
    pub(crate) by_output: ScopeMatches,
}

impl Pipeline<'_> {
    /// Step 1: finds the rules whose scope takes the call in, and for which anything is owed.
    pub(crate) async fn scope<'c>(
        &self,
        call: Call<'c>,
        arguments: Option<Json<'c>>,
    ) -> ScopedCall<'c> {
        let in_scope = self.settled(self.rules, &call, self.rules.match_scopes(&call)).await;
        ScopedCall { in_scope, ..ScopedCall::unjudged(call, arguments) }
    }

    /// Step 2: decides whether the call may run. `can_ask` says whether a person can be asked.
    pub(crate) async fn before(
        &self,
        call: &ScopedCall<'_>,
        release: Release<'_>,
        can_ask: bool,
    ) -> Decision {
        if let Some(rules) = self.rules.observed() {
            let matches = self.settled(rules, &call.call, rules.match_scopes(&call.call)).await;
            self.observe(rules, &call.call, &matches);
        }
        self.describe(call);
        let (verdict, claim) = match self.outright_refusal(call).await {
            Err(reason) => return Decision::Unreadable(reason),
            Ok(Some(notice)) => (Verdict::Stop(notice), None),
            Ok(None) if call.in_scope.lets_run(self.rules) => return Decision::Run,
            Ok(None) => Box::pin(self.judge(self.rank(call), release, can_ask)).await,
        };
        if let Verdict::Stop(mut notice) = verdict {
            self.record(call, |entry, why| entry.stopped(&notice, why));
            notice.text = notice.told_of(&call.call, self.rules, &call.in_scope);
            return Decision::Stop(notice, claim);
        }
        // All that this claim records is that a hold was released, which stays so whatever comes next.
        claim.into_iter().for_each(Claim::commit);
        let Verdict::Ask(asking) = verdict else { return Decision::Run };
        self.record(call, |entry, why| entry.asked(&asking, call.arguments, why));
        Decision::Ask(asking)
    }

    /// Step 3: the call is about to run. `id` is the same in the next step.
    pub(crate) async fn began(&self, call: &ScopedCall<'_>, id: u64) {
        self.record_progress(self.progress(call), id, None).await;
    }

    /// Step 4: it has run. `outcome` is asked only if a rule depends on it.
    pub(crate) async fn ended(
        &self,
        call: &ScopedCall<'_>,
        id: u64,
        outcome: impl FnOnce() -> Outcome,
        result: Option<Json<'_>>,
    ) -> Brought {
        self.describe(call);
        if let progress @ [_, ..] = self.progress(call) {
            self.record_progress(progress, id, Some(outcome())).await;
        }
        let (call, texts) = (&call.call, || texts_of(result));
        if let Some(rules) = self.rules.observed() {
            let matches = self.settled(rules, call, rules.match_output(call, texts)).await;
            self.observe(rules, call, &matches);
        }
        let of_a_server = result.filter(|_| !call.is_native());
        Brought {
            named: of_a_server.map(|it| self.rules.named_in(it.bytes())).unwrap_or_default(),
            by_output: self.settled(self.rules, call, self.rules.match_output(call, texts)).await,
        }
    }

    /// Step 5: what the conversation is to be told of the call, if anything. `space` is asked only
    /// if there is something, since measuring a large result takes time.
    pub(crate) async fn after(
        &self,
        call: &ScopedCall<'_>,
        brought: &Brought,
        space: impl Fn() -> Option<ResultSpace>,
    ) -> Option<Briefed> {
        let rules = Some(self.rules).filter(|rules| !rules.is_empty())?;
        let (selection, call) = (self.rank(call), &call.call);
        let loaded = Loaded::new(self.reader, rules, selection, Some(call));
        let (named, by_output) = (&brought.named, brought.by_output.rules());
        let compose = |conversation: &Conversation| {
            let input =
                BriefingInput { named, by_output, ..self.input(selection, conversation, &loaded) };
            Briefing::of(&input, &space, || by_output.is_empty() && call.may_change(rules.root()))
        };
        self.brief(compose, Why { rules, selection, call: Some(call) }).await
    }

    /// Ranks the other rules by the call's words. A step does this when it needs to, so it is worth
    /// calling only to use the time while a server works.
    pub(crate) fn rank<'c>(&self, call: &'c ScopedCall<'_>) -> &'c Selection {
        call.selection.get_or_init(|| self.rules.select_with(&call.call, &call.in_scope))
    }

    /// The rules that a person is to see after [`Decision::Ask`].
    pub(crate) fn question(&self, call: &ScopedCall<'_>, asking: &[usize]) -> String {
        Notice::question(self.rules, asking, &call.call, &call.in_scope, self.context())
    }

    /// The person has said no.
    pub(crate) async fn declined(&self, asking: Vec<usize>) -> (Notice, Option<Claim>) {
        let (notice, delivery) =
            Notice::refusal(StopReason::Declined, self.rules, asking, self.context());
        if let Some(mut entry) = self.entry.map(parking_lot::Mutex::lock) {
            entry.tell(Kind::Ask, &notice.text, std::iter::empty());
            entry.outcome = journal::Outcome::Stopped;
        }
        (notice, self.deliver(&delivery).await)
    }

    /// The refusal of a call that nothing can release: one that is too large to be checked, or that a
    /// rule stops which its caller may not see. The error says why it cannot be read.
    async fn outright_refusal(
        &self,
        call: &ScopedCall<'_>,
    ) -> Result<Option<Notice>, &'static str> {
        let (rules, arguments, call) = (self.rules, call.arguments, &call.call);
        if !rules.may_stop(call) {
            return Ok(None);
        } else if let Some(limit) = limit_passed_by(arguments) {
            return Ok(Some(Notice::past_limit(limit, self.mark)));
        }
        objection(call, arguments).map_or(Ok(()), Err)?;
        if let Some(limit) = rules.limit_passed_by(call) {
            return Ok(Some(Notice::past_limit(limit, self.mark)));
        }
        let Some(hidden) = rules.hidden_stops() else { return Ok(None) };
        let matches = self.settled(hidden, call, hidden.match_scopes(call)).await;
        Ok((!matches.lets_run(hidden)).then(|| Notice::of_hidden_rule(self.mark)))
    }

    fn progress<'c>(&self, call: &'c ScopedCall<'_>) -> &'c [Progress] {
        call.progress.get_or_init(|| self.rules.progress_of(&call.call))
    }

    fn describe(&self, call: &ScopedCall<'_>) {
        self.entry.inspect(|entry| entry.lock().describe(&call.call, self.rules, &call.in_scope));
    }

    fn record(&self, call: &ScopedCall<'_>, change: impl FnOnce(&mut Entry, Why<'_>)) {
        if let Some(entry) = self.entry {
            let why = Why { rules: self.rules, selection: self.rank(call), call: Some(&call.call) };
            change(&mut entry.lock(), why);
        }
    }
}

impl<'a> ScopedCall<'a> {
    /// In place of step 1, for a call that was judged and briefed at an earlier event.
    pub(crate) fn unjudged(call: Call<'a>, arguments: Option<Json<'a>>) -> Self {
        let (in_scope, selection, progress) = Default::default();
        Self { call, arguments, in_scope, selection, progress }
    }

    /// The call, and the rules that were selected for it.
    pub(crate) fn into_parts(mut self, pipeline: &Pipeline<'_>) -> (Call<'a>, Selection) {
        let selection = self.selection.take();
        let selection =
            selection.unwrap_or_else(|| pipeline.rules.select_with(&self.call, &self.in_scope));
        (self.call, selection)
    }
}

impl Brought {
    pub(crate) fn is_empty(&self) -> bool {
        self.named.is_empty() && self.by_output.rules().is_empty()
    }
}
