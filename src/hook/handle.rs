//! From an event to its answer.

use std::sync::Arc;
use std::time::Duration;

use briefgate_gate::{self as gate, Budget, Call, NATIVE, ResultSpace, RuleSet, ToolKind};
use parking_lot::Mutex;
use pollster::FutureExt;

use super::installed::file_that_lacks;
use super::names::{Reading, only_reads, readings};
use super::sender::{is_for_this_event, runs_us_on};
use crate::agents::{Answer, Event, HookClient, Moment, Phase, Stop, Tool};
use crate::config::Config;
use crate::enforce::{
    Briefed, Brought, Decision, Pipeline, Reader, Release, ScopedCall, Turns, flatten, local_call,
};
use crate::journal::{Entry, Outcome};
use crate::state::{CallId, Claim, ConversationId, Conversations, Visit};

/// How the journal names a prompt and the end of a turn, in place of a tool.
const PROMPT: &str = "prompt";
const FINISH: &str = "finish";

/// What comes of an event.
#[derive(Default)]
pub(crate) struct Handled {
    pub(crate) answer: Answer,
    /// For the journal.
    pub(crate) entry: Option<Entry>,
    /// For the journal too: the id of a call that has run, if the client may have asked first.
    pub(crate) has_run: Option<u64>,
    /// To be committed once the client has the answer.
    pub(crate) claims: Vec<Claim>,
}

/// One event, and what all its steps need.
struct Handler<'a> {
    client: HookClient,
    event: &'a Event<'a>,
    config: &'a Config,
    store: &'a Conversations,
    conversation: &'a Visit<'a>,
    entry: &'a Mutex<Entry>,
    hears_outcomes: &'a (dyn Fn() -> bool + Sync),
}

/// Gives the rules, for a call if there is one. It is called only if the event needs them.
pub(crate) trait Load: FnOnce(Option<&Call<'_>>) -> Arc<RuleSet> {}
impl<F: FnOnce(Option<&Call<'_>>) -> Arc<RuleSet>> Load for F {}

pub(crate) fn handle(
    client: HookClient,
    event: &Event<'_>,
    config: &Config,
    load: impl Load,
) -> Handled {
    let (store, name) = (&Conversations::new(config), client.protocol.name);
    let id = ConversationId::hooked(name, &event.session, &event.context, &event.main_session);
    let conversation = &store.local_visit(id);
    let entry = Entry::new(conversation.now(), client.agent.mcp_name);
    let entry = Entry { conversation: conversation.label(), outcome: Outcome::Passed, ..entry };
    let entry = &Mutex::new(entry);
    let hears_outcomes =
        &|| file_that_lacks(client.protocol.outcome_event, client, &config.root).is_none();
    let handler = Handler { client, event, config, store, conversation, entry, hears_outcomes };

    if matches!(event.moment, Moment::Forgetting | Moment::Start { is_forgetting: true }) {
        store.forget(id);
    }
    if !event.lost_rules.is_empty() {
        conversation.forget_rules(&event.lost_rules);
    }
    let mut handled = match &event.moment {
        Moment::Start { .. } => handler.begin(&load(None), None).block_on(),
        Moment::Prompt(prompt) => handler.begin(&load(None), Some(prompt)).block_on(),
        &Moment::Call { ref tool, phase } => {
            // If a gateway gets this call, it needs to know whose it is.
            if tool.is_mcp && event.precedes_a_call() {
                store.link(handler.id_of(tool), id);
            }
            handler.call(tool, phase, load).block_on()
        }
        &Moment::Finish { was_sent_back } => handler.finish(load, was_sent_back).block_on(),
        Moment::Forgetting | Moment::Other => Handled::default(),
    };
    let consequence = "until that is put right, rules may be sent again and holds stay shut";
    let failure = store.failure().map(|failure| format!("{failure}; {consequence}"));
    handled.answer.warnings.extend(failure);
    handled
}

impl Handler<'_> {
    /// Before the model's first call: the introduction, and the rules that a prompt brings.
    async fn begin(&self, rules: &RuleSet, prompt: Option<&str>) -> Handled {
        let mut handled = Handled::default();
        if rules.is_empty() {
            return handled;
        }
        let pipeline = self.pipeline(rules);
        if let Some((text, claim)) = pipeline.introduce(prompt.is_none()).await {
            handled.add(&text, claim);
        }
        if let Some(prompt) = prompt
            && let Some(Briefed { briefing, claim, .. }) = pipeline.prompt(prompt).await
        {
            handled.add(&briefing.text, claim);
            handled.entry = Some(self.take_entry(None, PROMPT));
        }
        handled
    }

    async fn call(&self, tool: &Tool<'_>, phase: Phase, load: impl Load) -> Handled {
        let readings = readings(tool, self.client.agent.setup, &self.config.root);
        let calls =
            Vec::from_iter(readings.iter().map(|reading| call_as(reading, tool, self.event)));
        let Some(likeliest) = calls.first() else { return Handled::default() };
        let (server, name, rules) = (likeliest.server, likeliest.tool, load(Some(likeliest)));
        let pipeline = self.pipeline(&rules);
        let (mut handled, is_its_entry) = match phase {
            Phase::Before { takes_briefing } => {
                (self.before(pipeline, tool, calls, takes_briefing).await, takes_briefing)
            }
            Phase::After { takes_briefing, is_heard } => {
                (self.after(pipeline, tool, calls, takes_briefing, is_heard).await, takes_briefing)
            }
        };
        let may_ask = || rules.stopping().any(|rule| rule.action == gate::Action::Ask);
        if matches!(phase, Phase::After { .. }) && self.client.protocol.can_ask && may_ask() {
            handled.has_run = Some(self.id_of(tool).short());
        }
        // A call has one entry, from the event that takes its briefing, unless the other has news.
        let has_news = handled.answer.stop.is_some() || !self.entry.lock().rules.is_empty();
        handled.entry = (is_its_entry || has_news).then(|| self.take_entry(server, name));
        if is_for_this_event(&handled.answer, self.event) { handled } else { Handled::default() }
    }

    /// `calls` are the readings of one call, the likeliest first. A stop tries each.
    async fn before(
        &self,
        pipeline: Pipeline<'_>,
        tool: &Tool<'_>,
        calls: Vec<Call<'_>>,
        takes_briefing: bool,
    ) -> Handled {
        let (mut handled, mut scoped, can_ask) = (Handled::default(), Vec::new(), self.can_ask());
        for call in calls {
            let call = pipeline.scope(call, tool.arguments).await;
            let refusal = match pipeline.before(&call, Release::Turn(self.event), can_ask).await {
                Decision::Run => None,
                Decision::Ask(asking) => {
                    self.entry.lock().awaited_call = Some(self.id_of(tool).short());
                    handled.answer.stop = Some(Stop::Ask(pipeline.question(&call, &asking)));
                    None
                }
                Decision::Stop(notice, claim) => {
                    handled.claims.extend(claim);
                    Some(notice.text)
                }
                Decision::Unreadable(why) => {
                    Some(format!("{} This call did not run: {why}.", pipeline.mark))
                }
            };
            if let Some(refusal) = refusal {
                handled.answer.stop = Some(Stop::Refuse(refusal));
                return handled;
            }
            scoped.push(call);
        }
        handled.answer.introduction =
            (!pipeline.rules.is_empty()).then(|| pipeline.mark.introduction());
        for call in &scoped {
            pipeline.began(call, self.id_of(tool).short()).await;
        }
        if let Some(call) = scoped.first().filter(|_| takes_briefing) {
            let briefed =
                pipeline.after(call, &Brought::default(), || Some(ResultSpace::UNLIMITED)).await;
            briefed.into_iter().for_each(|sent| handled.add(&sent.briefing.text, sent.claim));
        }
        handled
    }

    async fn after(
        &self,
        pipeline: Pipeline<'_>,
        tool: &Tool<'_>,
        calls: Vec<Call<'_>>,
        takes_briefing: bool,
        is_heard: bool,
    ) -> Handled {
        let (mut handled, mut likeliest) = (Handled::default(), None);
        for call in calls {
            // An edit's result only repeats the file.
            let result = tool.result.filter(|_| {
                call.kind != Some(ToolKind::Edit) || self.event.outcome() == gate::Outcome::Failed
            });
            let call = match takes_briefing {
                true => pipeline.scope(call, tool.arguments).await,
                false => ScopedCall::unjudged(call, tool.arguments),
            };
            let brought = pipeline
                .ended(&call, self.id_of(tool).short(), || self.event.outcome(), result)
                .await;
            likeliest = likeliest
                .filter(|(_, earlier): &(_, Brought)| !earlier.is_empty() || brought.is_empty())
                .or(Some((call, brought)));
        }
        // What is not heard now is repeated with the next result.
        let space = || Some(ResultSpace { is_reliable: is_heard, ..ResultSpace::UNLIMITED });
        if let Some((call, brought)) =
            likeliest.filter(|(_, it)| takes_briefing && is_heard || !it.is_empty())
        {
            let briefed = pipeline.after(&call, &brought, space).await;
            briefed.into_iter().for_each(|sent| handled.add(&sent.briefing.text, sent.claim));
        }
        handled
    }

    async fn finish(&self, load: impl Load, was_sent_back: bool) -> Handled {
        let mut place = local_call(Some(NATIVE), FINISH, flatten(None));
        place.folder = self.event.folder.as_deref();
        let (mut handled, rules) = (Handled::default(), load(Some(&place)));
        if let Some((text, claim)) = self.pipeline(&rules).finish(&place, was_sent_back).await {
            (handled.answer.stop, handled.claims) =
                (Some(Stop::SendBack(text)), Vec::from_iter(claim));
        }
        let has_news = !self.entry.lock().rules.is_empty();
        Handled { entry: has_news.then(|| self.take_entry(None, FINISH)), ..handled }
    }

    fn can_ask(&self) -> bool {
        let is_run = |name| name == self.event.name || runs_us_on(name, self.client, self.event);
        self.client.protocol.can_ask || self.event.asks_at.is_some_and(is_run)
    }

    fn id_of(&self, tool: &Tool<'_>) -> CallId {
        let by_arguments = || CallId::by_arguments(self.client.protocol.name, tool.arguments);
        tool.id.as_deref().map_or_else(by_arguments, CallId::named)
    }

    fn pipeline<'p>(&'p self, rules: &'p RuleSet) -> Pipeline<'p> {
        Pipeline {
            rules,
            conversation: self.conversation,
            subject: "",
            hears_outcomes: self.hears_outcomes,
            reader: Reader::of_hook(self.client, self.event.folder.as_deref()),
            mark: self.store.mark(""),
            budget: budget(self.config, self.client),
            receipts: None,
            entry: Some(self.entry),
        }
    }

    fn take_entry(&self, server: Option<&str>, tool: &str) -> Entry {
        let mut entry = std::mem::take(&mut *self.entry.lock());
        entry.set_tool(server, tool);
        entry
    }
}

impl Handled {
    /// Adds a paragraph for the model.
    fn add(&mut self, text: &str, claim: Claim) {
        let context = self.answer.context.get_or_insert_default();
        context.extend([if context.is_empty() { "" } else { "\n\n" }, text]);
        self.claims.push(claim);
    }
}

fn call_as<'a>((server, name): &'a Reading, tool: &Tool<'a>, event: &'a Event<'_>) -> Call<'a> {
    let mut call = local_call(Some(server), name, flatten(tool.arguments));
    call.folder = event.folder.as_deref();
    call.is_read_only = tool.is_mcp && only_reads(name);
    call
}

/// The config's budget, unless the client would cut a briefing of that size.
pub(crate) fn budget(config: &Config, client: HookClient) -> Budget {
    Budget::new(config.gate.budget.bytes().min(client.protocol.context_bytes))
        .unwrap_or(Budget::DEFAULT)
}

impl Turns for Event<'_> {
    fn mark(&self) -> String {
        self.turn_mark()
    }

    fn has_passed(&self, mark: &str, age: Duration) -> bool {
        self.has_had_a_turn(mark, age)
    }
}
