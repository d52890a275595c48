//! The gate for a client's built-in tools, which no gateway sees. The client runs us for each call.
//!
//! `agents` knows how each client spells events and answers. This file must not.

use std::sync::Arc;

use briefgate_gate::{
    Action, Briefing, BriefingContext, Budget, Call, Conversation, Delivery, NATIVE, Notice,
    ProofOfReading, ReleaseOptions, ResultSpace, RuleSet, Verdict,
};

use crate::agents::{self, Answer, Event, HookClient, Moment, Stop, Tool};
use crate::config::Config;
use crate::gateway::flatten;
use crate::journal::{Entry, Outcome, Why};
use crate::state::{self, CallId, Claim, ConversationId, Conversations};

pub(crate) struct Hook<'a> {
    client: HookClient,
    event: &'a Event<'a>,
    conversations: Arc<Conversations>,
    conversation: ConversationId,
    budget: Budget,
}

impl<'a> Hook<'a> {
    pub(crate) fn new(client: HookClient, event: &'a Event<'a>, config: &Config) -> Self {
        let conversation =
            ConversationId::hooked(client.protocol.name, &event.session, &event.context);
        let budget = Budget::new(config.gate.budget.bytes().min(client.protocol.context_bytes))
            .unwrap_or(Budget::DEFAULT);
        Self { client, event, conversations: Conversations::new(config), conversation, budget }
    }

    /// The answer, its entry for the journal, and what to commit once the client has it. `rules` are loaded only if need be.
    pub(crate) fn answer(
        &self,
        rules: impl FnOnce() -> Arc<RuleSet>,
    ) -> (Answer, Option<Entry>, Vec<Claim>) {
        let (mut answer, mut recorded, mut claims) = (Answer::default(), None, Vec::new());
        match &self.event.moment {
            Moment::Forgetting => self.conversations.forget(self.conversation),
            Moment::BeforeMcp(tool) => {
                let by_arguments =
                    || CallId::by_arguments(self.client.protocol.name, tool.arguments);
                let call = tool.id.as_deref().map_or_else(by_arguments, CallId::named);
                self.conversations.link(call, self.conversation);
            }
            Moment::Native { tool, may_stop, may_brief } => {
                let rules = &rules();
                let mut arguments = flatten(tool.arguments);
                arguments.folder = self.event.folder.as_deref();
                let kind = agents::tool_kind(&tool.name);
                let call =
                    Call { server: Some(NATIVE), alias: None, tool: &tool.name, kind, arguments };
                let (mut selection, loaded) = (rules.select(&call), self.client.agent.loads);
                loaded.leave_out(rules, &mut selection);

                let (why, mut entry) =
                    (Why { rules, selection: &selection, call: Some(&call) }, self.entry(tool));
                if *may_stop {
                    claims.extend(self.judge(why, &mut answer, &mut entry));
                }
                let is_refused = matches!(answer.stop, Some(Stop::Refuse(_)));
                if *may_brief && !is_refused && !rules.is_empty() {
                    claims.extend(self.brief(why, &mut answer, &mut entry));
                }
                // Where a call has two events, it has one entry.
                recorded = (is_refused || *may_brief || !may_stop).then_some(entry);
            }
            Moment::Other => {}
        }
        let consequence = "until that is put right, rules may be sent again and holds stay shut";
        answer.warnings.extend(
            self.conversations.failure().map(|failure| format!("{failure}; {consequence}")),
        );
        (answer, recorded, claims)
    }

    fn entry(&self, tool: &Tool<'_>) -> Entry {
        let mut entry = Entry::new(state::now(), self.client.agent.mcp_name);
        entry.set_tool(Some(NATIVE), &tool.name);
        Entry {
            conversation: self.conversations.label(self.conversation),
            outcome: Outcome::Passed,
            ..entry
        }
    }

    fn judge(&self, why: Why<'_>, answer: &mut Answer, entry: &mut Entry) -> Option<Claim> {
        let Why { rules, selection, .. } = why;
        if selection.action(rules) == Action::Brief {
            return None;
        }
        let (event, occasion) = (self.event, self.occasion());
        let mark = event.turn_mark();
        let judge = |conversation: &Conversation, has_passed: &dyn Fn(&str, _) -> bool| {
            let attempt = ReleaseOptions {
                proof: ProofOfReading::Turn { mark: &mark, has_passed },
                can_ask: self.client.protocol.can_ask,
            };
            Verdict::of(rules, selection, conversation, attempt, occasion)
        };
        // Reading a transcript can mean waiting for it, so that is done while nothing is locked.
        let known = self.conversations.copy(self.conversation);
        let passed = std::cell::RefCell::new(Vec::new());
        judge(&known, &|mark, when| {
            let has_passed = event.has_had_a_turn(mark, occasion.now.saturating_sub(when));
            passed.borrow_mut().extend(has_passed.then_some(when));
            has_passed
        });
        let has_passed = |_: &str, when| passed.borrow().contains(&when);
        let (verdict, claim) =
            self.conversations.claim(self.conversation, |own| Some(judge(own, &has_passed)))?;

        answer.stop = match verdict {
            Verdict::Run => None,
            Verdict::Ask(asking) => {
                entry.asked(&asking, why);
                Some(Stop::Ask(Notice::question(rules, &asking, occasion)))
            }
            Verdict::Stop(notice) => {
                entry.stopped(&notice, why);
                Some(Stop::Refuse(notice.text))
            }
        };
        Some(claim)
    }

    fn brief(&self, why: Why<'_>, answer: &mut Answer, entry: &mut Entry) -> Option<Claim> {
        let Why { rules, selection, .. } = why;
        let compose = |conversation: &Conversation| -> Option<(String, Delivery)> {
            let briefing =
                Briefing::for_call(rules, selection, conversation, self.occasion(), || {
                    Some(ResultSpace::UNLIMITED)
                })?;
            entry.briefed(&briefing, why);
            Some((briefing.text, briefing.delivery))
        };
        let (text, claim) = self.conversations.claim(self.conversation, compose)?;
        answer.context = Some(text);
        Some(claim)
    }

    /// With no receipts: what the hook delivers never opens a gateway's hold.
    fn occasion(&self) -> BriefingContext {
        BriefingContext { budget: self.budget, now: state::now(), receipts: None }
    }
}
