//! From an event to its answer.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use briefgate_gate::{Budget, Call, ResultSpace, RuleSet};
use briefgate_wire::Json;
use parking_lot::Mutex;
use pollster::FutureExt;

use super::names::{Reading, readings};
use crate::agents::{Answer, Event, HookClient, Moment, Stop, Tool};
use crate::config::Config;
use crate::enforce::{Briefed, Decision, Pipeline, Reader, Release, Turns, flatten, local_call};
use crate::journal::{Entry, Outcome};
use crate::state::{CallId, Claim, ConversationId, Conversations, Visit};

/// How the journal names a prompt, in place of a tool.
const PROMPT: &str = "prompt";

/// What comes of an event.
#[derive(Default)]
pub(crate) struct Handled {
    pub(crate) answer: Answer,
    /// For the journal.
    pub(crate) entry: Option<Entry>,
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
}

/// `load` gives the rules, for a call if there is one. It is called only if the event needs them.
pub(crate) fn handle(
    client: HookClient,
    event: &Event<'_>,
    config: &Config,
    load: impl FnOnce(Option<&Call<'_>>) -> Arc<RuleSet>,
) -> Handled {
    let (store, name) = (&Conversations::new(config), client.protocol.name);
    let id = ConversationId::hooked(name, &event.session, &event.context);
    let conversation = &store.local_visit(id);
    let entry = Entry::new(conversation.now(), client.agent.mcp_name);
    let entry = Entry { conversation: conversation.label(), outcome: Outcome::Passed, ..entry };
    let entry = &Mutex::new(entry);
    let handler = Handler { client, event, config, store, conversation, entry };

    if matches!(event.moment, Moment::Forgetting | Moment::Start { is_forgetting: true }) {
        store.forget(id);
    }
    if !event.lost_rules.is_empty() {
        conversation.forget_rules(&event.lost_rules);
    }
    let mut handled = match &event.moment {
        Moment::Start { .. } => handler.begin(&load(None), None).block_on(),
        Moment::Prompt(prompt) => handler.begin(&load(None), Some(prompt)).block_on(),
        &Moment::Call { ref tool, may_stop, may_brief } => {
            // If a gateway gets this call, it needs to know whose it is.
            if tool.is_mcp && may_stop {
                let by_arguments = || CallId::by_arguments(name, tool.arguments);
                store.link(tool.id.as_deref().map_or_else(by_arguments, CallId::named), id);
            }
            handler.call(tool, load, may_stop, may_brief).block_on()
        }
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

    /// Some clients take a briefing before the call, and others only after it, in an event of its own.
    async fn call(
        &self,
        tool: &Tool<'_>,
        load: impl FnOnce(Option<&Call<'_>>) -> Arc<RuleSet>,
        may_stop: bool,
        may_brief: bool,
    ) -> Handled {
        let readings = readings(tool, self.client.agent.setup, &self.config.root);
        let mut calls = readings.iter().map(|reading| call_as(reading, tool, self.event));
        let Some(likeliest) = calls.next() else { return Handled::default() };
        let (server, name, rules) = (likeliest.server, likeliest.tool, load(Some(&likeliest)));
        let pipeline = self.pipeline(&rules);
        let likeliest = pipeline.scope(likeliest, tool.arguments);
        let others = calls.filter(|_| may_stop).map(|call| pipeline.scope(call, tool.arguments));
        let others = Vec::from_iter(others);

        let (mut handled, can_ask) = (Handled::default(), self.client.protocol.can_ask);
        for call in [&likeliest].into_iter().filter(|_| may_stop).chain(&others) {
            let refusal = match pipeline.before(call, Release::Turn(self.event), can_ask).await {
                Decision::Run => continue,
                Decision::Ask(asking) => {
                    handled.answer.stop = Some(Stop::Ask(pipeline.question(&asking)));
                    continue;
                }
                Decision::Stop(notice, claim) => {
                    handled.claims.extend(claim);
                    notice.text
                }
                Decision::Unreadable(why) => {
                    format!("{} This call did not run: {why}.", pipeline.mark)
                }
            };
            handled.answer.stop = Some(Stop::Refuse(refusal));
            return Handled { entry: Some(self.take_entry(server, name)), ..handled };
        }
        if may_brief && !rules.is_empty() {
            let result = tool.result.map(Json::bytes).unwrap_or_default();
            let briefed = pipeline.after(&likeliest, result, || Some(ResultSpace::UNLIMITED)).await;
            briefed.into_iter().for_each(|sent| handled.add(&sent.briefing.text, sent.claim));
        }
        // Where a call has two events, it has one entry.
        Handled {
            entry: (may_brief || !may_stop).then(|| self.take_entry(server, name)),
            ..handled
        }
    }

    fn pipeline<'p>(&'p self, rules: &'p RuleSet) -> Pipeline<'p> {
        // A client that names its project in a variable gives each event the folder of the moment.
        let folder = self.event.folder.as_deref().map(Path::new);
        let started_in = folder.filter(|_| self.client.protocol.project_variable.is_none());
        Pipeline {
            rules,
            conversation: self.conversation,
            reader: Reader { loads: &self.client.agent.loads, started_in, has_read_rules: false },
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
