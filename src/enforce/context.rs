//! What every step of the pipeline works with, and how a step's text is composed and recorded.

use briefgate_gate::{
    Briefing, BriefingContext, BriefingInput, Budget, Call, Conversation, Delivery, Mark, Receipts,
    RuleSet, ScopeMatches, Selection,
};
use parking_lot::Mutex;

use super::loaded::{Loaded, Reader};
use crate::journal::{Entry, Why};
use crate::state::{Claim, Visit};

#[derive(Clone, Copy)]
pub(crate) struct Pipeline<'a> {
    pub(crate) rules: &'a RuleSet,
    pub(crate) conversation: &'a Visit<'a>,
    /// Who is signed in. Empty for the local user.
    pub(crate) subject: &'a str,
    pub(crate) reader: Reader<'a>,
    /// Whether we are told how calls end. It is asked only while something is owed.
    pub(crate) hears_outcomes: &'a (dyn Fn() -> bool + Sync),
    pub(crate) mark: Mark,
    pub(crate) budget: Budget,
    /// `None` in a hook, since what a hook delivers must never open a gateway's hold.
    pub(crate) receipts: Option<Receipts>,
    /// The journal's entry, to which each step adds what it did.
    pub(crate) entry: Option<&'a Mutex<Entry>>,
}

pub(crate) struct Briefed {
    pub(crate) briefing: Briefing,
    /// Whether it is the conversation's first.
    pub(crate) is_first: bool,
    /// To be committed once the client has the briefing. Dropping it takes the delivery back.
    pub(crate) claim: Claim,
}

impl<'a> Pipeline<'a> {
    /// For calls that are only imagined, as by `explain`.
    pub(crate) fn imagined(
        rules: &'a RuleSet,
        conversation: &'a Visit<'a>,
        budget: Budget,
    ) -> Self {
        Self {
            rules,
            conversation,
            subject: "",
            reader: Reader::UNKNOWN,
            hears_outcomes: &|| true,
            mark: Mark::EXAMPLE,
            budget,
            receipts: Some(Receipts::EXAMPLE),
            entry: None,
        }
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

    /// Notes in the conversation that it is being told this.
    pub(crate) async fn deliver(&self, delivery: &Delivery) -> Option<Claim> {
        Some(self.conversation.claim(|_| Some(((), delivery.clone()))).await?.1)
    }

    /// Composing and recording are one step, so that parallel calls do not repeat a rule.
    pub(super) async fn brief(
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

    pub(super) fn input<'i>(
        &'i self,
        selection: &'i Selection,
        conversation: &'i Conversation,
        loaded: &'i Loaded<'i>,
    ) -> BriefingInput<'i> {
        BriefingInput {
            loaded,
            ..BriefingInput::new(self.rules, selection, conversation, self.context())
        }
    }

    /// Tells the journal what these rules, which are only observed, would have done.
    pub(super) fn observe(&self, rules: &RuleSet, call: &Call<'_>, matches: &ScopeMatches) {
        let Some(entry) = self.entry else { return };
        let selection = &rules.select_with(call, matches);
        let found = selection.matches.iter().map(|found| found.rule);
        for rule in found.filter(|&rule| selection.sends_in_full(rules, rule)) {
            let why = Why { rules, selection, call: Some(call) };
            entry.lock().observed(rule, matches.action_of(rules, rule), why);
        }
    }
}
