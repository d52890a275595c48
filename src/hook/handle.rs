//! From an event to its answer.

use std::sync::Arc;
use std::time::Duration;

use briefgate_gate::{Budget, Call, ResultSpace, RuleSet};
use parking_lot::Mutex;
use pollster::FutureExt;

use super::names::{Reading, readings};
use crate::agents::{Answer, Event, HookClient, Moment, Stop, Tool};
use crate::config::Config;
use crate::enforce::{Decision, Pipeline, Release, Turns, flatten, local_call};
use crate::journal::{Entry, Outcome};
use crate::state::{CallId, Claim, ConversationId, Conversations};

/// What comes of an event.
#[derive(Default)]
pub(crate) struct Handled {
    pub(crate) answer: Answer,
    /// For the journal.
    pub(crate) entry: Option<Entry>,
    /// To be committed once the client has the answer.
    pub(crate) claim: Option<Claim>,
}

/// `rules` are loaded only if the event needs them.
pub(crate) fn handle(
    client: HookClient,
    event: &Event<'_>,
    config: &Config,
    rules: impl FnOnce() -> Arc<RuleSet>,
) -> Handled {
    let (store, name) = (Conversations::new(config), client.protocol.name);
    let id = ConversationId::hooked(name, &event.session, &event.context);
    let mut handled = Handled::default();
    match event.moment {
        Moment::Forgetting => store.forget(id),
        Moment::Call { ref tool, may_stop, may_brief } => {
            // If a gateway gets this call, it needs to know whose it is.
            if tool.is_mcp && may_stop {
                let by_arguments = || CallId::by_arguments(name, tool.arguments);
                store.link(tool.id.as_deref().map_or_else(by_arguments, CallId::named), id);
            }
            let readings = readings(tool, client.agent.setup, &config.root);
            if let Some((server, tool_name)) = readings.first() {
                let (rules, conversation) = (&rules(), &store.local_visit(id));
                let mut entry = Entry::new(conversation.now(), client.agent.mcp_name);
                entry.set_tool(Some(server), tool_name);
                let entry = Mutex::new(Entry {
                    conversation: conversation.label(),
                    outcome: Outcome::Passed,
                    ..entry
                });
                let (loaded, budget) = (client.agent.loads, budget(config, client));
                let pipeline = Pipeline {
                    rules,
                    conversation,
                    loaded,
                    budget,
                    receipts: None,
                    entry: Some(&entry),
                };
                handled = enforce(pipeline, client, event, tool, &readings, (may_stop, may_brief))
                    .block_on();
                // Where a call has two events, it has one entry.
                let is_refused = matches!(handled.answer.stop, Some(Stop::Refuse(_)));
                handled.entry = (is_refused || may_brief || !may_stop).then(|| entry.into_inner());
            }
        }
        Moment::Other => {}
    }
    let consequence = "until that is put right, rules may be sent again and holds stay shut";
    handled
        .answer
        .warnings
        .extend(store.failure().map(|failure| format!("{failure}; {consequence}")));
    handled
}

/// Some clients take a briefing before the call, and others only after it, in an event of its own.
async fn enforce(
    pipeline: Pipeline<'_>,
    client: HookClient,
    event: &Event<'_>,
    tool: &Tool<'_>,
    readings: &[Reading],
    (may_stop, may_brief): (bool, bool),
) -> Handled {
    let (mut handled, mut likeliest) = (Handled::default(), None);
    for reading in &readings[..if may_stop { readings.len() } else { 1 }] {
        let call = pipeline.scope(call_as(reading, tool, event), tool.arguments);
        if may_stop {
            match pipeline.before(&call, Release::Turn(event), client.protocol.can_ask).await {
                Decision::Run => {}
                Decision::Ask(asking) => {
                    handled.answer.stop = Some(Stop::Ask(pipeline.question(&asking)))
                }
                Decision::Stop(notice, claim) => return Handled { claim, ..refusal(notice.text) },
                Decision::Unreadable(reason) => {
                    return refusal(format!("[briefgate] This call did not run: {reason}."));
                }
            }
        }
        likeliest.get_or_insert(call);
    }
    if let Some(call) = likeliest.filter(|_| may_brief && !pipeline.rules.is_empty()) {
        let briefed = pipeline.after(&call, || Some(ResultSpace::UNLIMITED)).await;
        (handled.answer.context, handled.claim) =
            briefed.map(|sent| (sent.briefing.text, sent.claim)).unzip();
    }
    handled
}

fn call_as<'a>((server, name): &'a Reading, tool: &Tool<'a>, event: &'a Event<'_>) -> Call<'a> {
    let mut call = local_call(Some(server), name, flatten(tool.arguments));
    call.folder = event.folder.as_deref();
    call
}

fn refusal(text: String) -> Handled {
    Handled {
        answer: Answer { stop: Some(Stop::Refuse(text)), ..Answer::default() },
        ..Handled::default()
    }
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
