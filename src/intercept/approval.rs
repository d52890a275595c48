//! `action: ask`: putting a call to a person by elicitation, in the client's era.
//!
//! A legacy client is asked while its call waits. A modern one gets `input_required` and comes back,
//! perhaps several times if the server then has questions too. Each of those returns is expected
//! once, for the very same call, so that one approval never runs two.

use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use briefgate_wire::round::{self, Round};
use briefgate_wire::rpc::{self, Refusal};
use briefgate_wire::{Edits, Era, Json, Message};
use lru::LruCache;
use parking_lot::Mutex;
use serde_json::json;
use xxhash_rust::xxh3::Xxh3;

use super::params::{Params, ToolCall};
use crate::config::Limits;
use crate::journal::{Answer, shorten_call};
use crate::proxy::{Proxy, Reply};
use crate::report::printable;
use crate::token;

const METHOD: &str = "elicitation/create";
/// Our question's key in `inputRequests`.
const KEY: &str = "briefgate-approval";

pub(super) struct Approvals {
    /// The returns that are expected, by a hash of the call and its `requestState`.
    expected: Mutex<LruCache<u128, (Stage, Instant)>>,
    lifetime: Duration,
}

pub(super) enum Approval {
    /// The person agreed, and this is the server's response.
    Ran(Message),
    /// The client gets this question, and will come back with the answer.
    Pending(Reply),
    Declined,
}

enum Stage {
    Asked,
    /// The person has agreed, and the server has asked something in turn.
    Approved,
}

impl Approvals {
    pub(super) fn new(limits: Limits) -> Self {
        let most = NonZeroUsize::new(limits.calls_in_flight).unwrap_or(NonZeroUsize::MIN);
        Self { expected: Mutex::new(LruCache::sparse(most)), lifetime: limits.session_idle }
    }

    pub(super) async fn ask_and_run(
        &self,
        proxy: &Proxy,
        call: &ToolCall<'_>,
        asking: &[usize],
    ) -> Result<Approval, Refusal> {
        if call.request.era == Era::Modern {
            return self.ask_in_rounds(proxy, call, asking).await;
        }
        let write = |id| rpc::request(id, METHOD, question(call, asking).as_bytes());
        let response = proxy.questions.ask(call.request.stream.as_ref(), write)?.response().await?;
        match note_answer(call, approves(response.result())) {
            true => call.run(proxy).await.map(Approval::Ran),
            false => Ok(Approval::Declined),
        }
    }

    async fn ask_in_rounds(
        &self,
        proxy: &Proxy,
        call: &ToolCall<'_>,
        asking: &[usize],
    ) -> Result<Approval, Refusal> {
        let (request, message) = (call.request, &call.request.message);
        let key = |state: Option<Json<'_>>| {
            fingerprint(call, asking, &state.and_then(Json::as_str).unwrap_or_default())
        };
        let is_return = message.param("requestState").or(message.param("inputResponses")).is_some();
        let expected = self.expected.lock().pop(&key(message.param("requestState")));
        let is_recent = |since: &Instant| since.elapsed() < self.lifetime;
        let answer = message.param("inputResponses").and_then(|all| all.get(KEY));

        let response = match (expected.filter(|(_, since)| is_return && is_recent(since)), answer) {
            (Some((Stage::Approved, _)), _) => {
                note_answer(call, true);
                call.run(proxy).await?
            }
            (Some((Stage::Asked, _)), Some(answer)) => {
                if !note_answer(call, approves(Some(answer))) {
                    return Ok(Approval::Declined);
                }
                // To the server this is the call's first round.
                let mut ours = Edits::new();
                if let Some(params) = message.params() {
                    ours.remove(params, &["requestState", "inputResponses"]);
                }
                let first = request.with_message(message.edited(ours)?);
                call.run_as(proxy, &first, &Params::read(&first.message)?.0).await?
            }
            _ => {
                let state = token::fresh()?;
                let question =
                    Message::ours(rpc::request(0, METHOD, question(call, asking).as_bytes()))?;
                self.expected
                    .lock()
                    .put(fingerprint(call, asking, &state), (Stage::Asked, Instant::now()));
                return request
                    .answer(round::result([(KEY, &question)].into_iter(), &state))
                    .map(Approval::Pending);
            }
        };
        if Round::read(&response).is_some() {
            let state = response.result().and_then(|result| result.get("requestState"));
            self.expected.lock().put(key(state), (Stage::Approved, Instant::now()));
        }
        Ok(Approval::Ran(response))
    }
}

/// The form has a field because some clients accept an empty one without showing it. Its
/// default is no, because others send the defaults back without asking anyone.
fn question(call: &ToolCall<'_>, asking: &[usize]) -> String {
    let rules = call.pipeline.question(&call.scoped, asking);
    let tool =
        call.route.server().into_iter().chain([&*call.route.name]).collect::<Vec<_>>().join("/");
    // On one line, so that an argument cannot pass itself off as a part of the rule.
    let shown = format!("{tool} {}", call.params.arguments.map_or("{}".into(), Json::raw));
    let shown = shorten_call(&shown).replace(['\n', '\r', '\u{2028}', '\u{2029}'], " ");
    json!({
        "message": printable(&format!("{rules}\n\nThe call:\n{shown}")),
        "requestedSchema": {"type": "object", "required": ["approve"], "properties": {
            "approve": {"type": "boolean", "title": "Run this call", "default": false},
        }},
    })
    .to_string()
}

fn approves(answer: Option<Json<'_>>) -> bool {
    let field = || answer?.get("content")?.get("approve");
    answer.and_then(|answer| answer.text("action")).is_some_and(|action| action == "accept")
        && field().is_some_and(Json::is_true)
}

/// Notes the person's answer in the journal, and gives whether the call may run.
fn note_answer(call: &ToolCall<'_>, is_approved: bool) -> bool {
    let answer = if is_approved { Answer::Approved } else { Answer::Declined };
    call.pipeline.entry.inspect(|entry| entry.lock().answer = Some(answer));
    is_approved
}

fn fingerprint(call: &ToolCall<'_>, asking: &[usize], state: &str) -> u128 {
    let mut hasher = Xxh3::new();
    let arguments = call.params.arguments.map_or(&[][..], Json::bytes);
    for part in [state.as_bytes(), call.params.name.bytes(), arguments] {
        hasher.update(&part.len().to_le_bytes());
        hasher.update(part);
    }
    asking.iter().for_each(|&rule| hasher.update(&call.pipeline.rules[rule].edition.to_le_bytes()));
    hasher.digest128()
}
