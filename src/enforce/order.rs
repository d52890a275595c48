//! The pipeline's dealings with histories: what is owed before a call, what the call does about it,
//! and what is still owed when the agent ends its turn.

use briefgate_gate::{
    Action, Call, Delivery, History, Notice, Outcome, Owner, Progress, RuleSet, ScopeMatches,
};

use super::context::Pipeline;
use crate::journal::Why;
use crate::state::Claim;

impl Pipeline<'_> {
    /// Leaves out the rules about order for which nothing is owed.
    pub(super) async fn settled(
        &self,
        rules: &RuleSet,
        call: &Call<'_>,
        mut matches: ScopeMatches,
    ) -> ScopeMatches {
        let mut histories = Vec::new();
        for owner in matches.owners(rules, call) {
            let history = Box::pin(self.history(&owner, |history| history.clone())).await;
            histories.push((owner, history.unwrap_or_else(History::unreadable)));
        }
        matches.settle(rules, call, &histories, self.hears_outcomes);
        matches
    }

    /// Records that a call is about to run, or else how it has ended. `id` is the same both times.
    pub(super) async fn record_progress(
        &self,
        progress: &[Progress],
        id: u64,
        outcome: Option<Outcome>,
    ) {
        for progress in progress {
            let now = self.conversation.now();
            let record = |history: &mut History| match outcome {
                None => history.begin(progress, id, now),
                Some(outcome) => history.end(progress, id, outcome, now),
            };
            let is_lost = Box::pin(self.history(&progress.owner, record)).await.is_none();
            if is_lost && progress.owner != Owner::Conversation {
                self.conversation.note_lost_history();
            }
        }
    }

    /// The agent has ended its turn. This gives the text that sends it back, if a rule holds that.
    /// It is sent back once a turn, by our own record and by the client's `was_sent_back`, so a
    /// failure of either cannot make a loop. `place` is a call with no arguments.
    pub(crate) async fn finish(
        &self,
        place: &Call<'_>,
        was_sent_back: bool,
    ) -> Option<(String, Option<Claim>)> {
        if let Some(observed) = self.rules.observed() {
            self.observe(observed, place, &self.due_at_finish(observed, place).await);
        }
        let rules = Some(self.rules).filter(|rules| rules.has_rules_at_finish())?;
        let matches = self.due_at_finish(rules, place).await;
        let (holding, briefing): (Vec<usize>, Vec<usize>) =
            matches.rules().iter().partition(|&&rule| rules[rule].action != Action::Brief);
        // Nothing can be added at the end of a turn without sending the agent back.
        let later = Delivery::of_rules_to_come(briefing.iter().map(|&rule| &rules[rule]));
        self.deliver(&later).await.into_iter().for_each(Claim::commit);

        let is_due = !holding.is_empty() && !was_sent_back;
        let take_turn = |history: &mut History| {
            history.was_sent_back = is_due && !history.was_sent_back;
            history.was_sent_back
        };
        if !self.history(&Owner::Conversation, take_turn).await.unwrap_or(is_due) {
            return None;
        }
        let (notice, delivery) = Notice::sent_back(rules, holding, self.context());
        if let Some(entry) = self.entry {
            let selection = &rules.select_with(place, &matches);
            entry.lock().stopped(&notice, Why { rules, selection, call: None });
        }
        Some((notice.told_of(place, rules, &matches), self.deliver(&delivery).await))
    }

    pub(crate) async fn due_at_finish(&self, rules: &RuleSet, place: &Call<'_>) -> ScopeMatches {
        self.settled(rules, place, rules.match_finish(place)).await
    }

    /// A prompt begins a turn, however the last one ended.
    pub(super) async fn begin_turn(&self) {
        if self.rules.has_rules_at_finish() {
            self.history(&Owner::Conversation, |history| history.was_sent_back = false).await;
        }
    }

    async fn history<T>(&self, owner: &Owner, change: impl Fn(&mut History) -> T) -> Option<T> {
        self.conversation.history(owner, self.subject, change).await
    }
}
