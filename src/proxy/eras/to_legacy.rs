//! A modern client's request to a legacy server. When the server asks something, the client gets
//! `input_required`, and the call is parked, still open at the server, under a `requestState` that
//! cannot be guessed. The client's retry picks it up, so the tool runs once.

use std::sync::Arc;
use std::time::Duration;

use briefgate_wire::rpc::{self, Code, Refusal};
use briefgate_wire::{
    Edits, Json, Message, ToolResult, is_input_request, lacking, round, translate,
};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use super::trip::{Error, Trip, cannot_ask};
use crate::proxy::rounds::Call;
use crate::token;
use crate::upstream::{Aside, Heard, Question};

/// How long we wait for what a server does next, where it gives no sign of being done: asking the
/// rest of its questions, or acting on an answer. Each is a small part of a round's time.
const SETTLING: Duration = Duration::from_millis(50);

pub(super) async fn to_legacy(trip: Trip<'_>, mut edits: Edits) -> Result<Message, Error> {
    let (request, envelope) = (&trip.request.message, trip.request.envelope());
    let can_ask = round::METHODS.contains(&request.method());
    translate::request_to_legacy(request, &mut edits);
    if let Some(level) = envelope.and_then(|envelope| envelope.log_level) {
        trip.upstream.interests.widen_log_level(trip.ready, level).await;
    }
    let mut call = match request.param("requestState").filter(|state| !state.is_null()) {
        Some(state) => resume(trip, state).await?,
        None => {
            let questions = if can_ask { take_unasked(trip).await } else { Vec::new() };
            Call { subject: subject(trip), exchange: None, questions, missing: None }
        }
    };
    loop {
        if let Some(envelope) = envelope.filter(|_| !call.questions.is_empty())
            && keep_answerable(&mut call, envelope.capabilities)
        {
            return Ok(park(trip, call)?);
        }
        let exchange = match &mut call.exchange {
            Some(exchange) => exchange,
            unsent => unsent.insert(trip.send(std::mem::take(&mut edits)).await?),
        };
        match exchange.next().await {
            Heard::Response(response) => return conclude(call, response?),
            Heard::Aside(Aside::Notice(notice)) => trip.pass_notice(notice).await,
            Heard::Aside(Aside::Question(question)) if can_ask => {
                sleep(SETTLING).await;
                call.questions.extend([question].into_iter().chain(exchange.take_questions()));
            }
            Heard::Aside(Aside::Question(question)) => {
                trip.proxy.rounds.lock().keep_for_next_call(place(trip), question);
            }
        }
    }
}

/// Answers with `input_required`. Past the limit, the call that has waited longest is cancelled.
fn park(trip: Trip<'_>, mut call: Call) -> Result<Message, Refusal> {
    let (state, limits) = (token::fresh()?, trip.proxy.limits);
    let keys: Vec<String> = call.questions.iter().map(key).collect();
    let questions = keys.iter().map(String::as_str).zip(call.questions.iter().map(|q| &q.request));
    let result = Message::ours(rpc::result(b"0", round::result(questions, &state).as_bytes()));

    call.exchange.iter_mut().for_each(|exchange| exchange.set_parked(true));
    let (mut timer, rounds, expiring) =
        (JoinSet::new(), Arc::downgrade(&trip.proxy.rounds), state.clone());
    timer.spawn(async move {
        sleep(limits.session_idle).await;
        if let Some(rounds) = rounds.upgrade() {
            rounds.lock().parked.remove(&expiring);
        }
    });
    let parked = &mut trip.proxy.rounds.lock().parked;
    if parked.len() >= limits.calls_in_flight
        && let Some(oldest) =
            parked.iter().min_by_key(|(_, (_, since, _))| *since).map(|(state, _)| state.clone())
    {
        parked.remove(&oldest);
    }
    parked.insert(state, (call, Instant::now(), timer));
    result
}

/// Takes up a parked call, and gives the server the answers that have come. Any that are missing
/// will be asked for again.
async fn resume(trip: Trip<'_>, state: Json<'_>) -> Result<Call, Refusal> {
    let (state, wanted) = (state.as_str().unwrap_or_default(), subject(trip));
    let parked = {
        let parked = &mut trip.proxy.rounds.lock().parked;
        let is_its_own = parked.get(&*state).is_some_and(|(call, ..)| call.subject == wanted);
        is_its_own.then(|| parked.remove(&*state)).flatten()
    };
    let (mut call, ..) = parked.ok_or_else(|| {
        Refusal::invalid_params(
            "this `requestState` is not this request's, or has been used, or has expired \
             (limits.session_idle); send the request again without it",
        )
    })?;
    let answers = trip.request.message.param("inputResponses");
    for question in std::mem::take(&mut call.questions) {
        match answers.and_then(|all| all.get(&key(&question))).filter(|answer| answer.is_object()) {
            Some(answer) => question.answer(answer),
            None => call.questions.push(question),
        }
    }
    match &mut call.exchange {
        Some(exchange) => {
            exchange.set_parked(false);
            exchange.cancellation = Some(Arc::clone(&trip.request.cancellation));
        }
        None => sleep(SETTLING).await,
    }
    Ok(call)
}

async fn take_unasked(trip: Trip<'_>) -> Vec<Question> {
    let (rounds, place) = (&trip.proxy.rounds, place(trip));
    let is_rootless = rounds.lock().take_rootless(place);
    if is_rootless {
        trip.ready.connection.offer(rpc::notification("notifications/roots/list_changed", None));
        sleep(SETTLING).await;
    }
    rounds.lock().unasked.remove(&place).unwrap_or_default()
}

fn place(trip: Trip<'_>) -> usize {
    trip.proxy.catalogue.place(trip.upstream.peer.number)
}

fn subject(trip: Trip<'_>) -> (usize, String) {
    let request = &trip.request.message;
    let name = request.param("name").or(request.param("uri")).and_then(Json::as_str);
    (trip.upstream.peer.number, format!("{} {}", request.method(), name.unwrap_or_default()))
}

/// Refuses the questions that this client cannot answer, and returns whether any are left.
fn keep_answerable(call: &mut Call, capabilities: Json<'_>) -> bool {
    for mut question in std::mem::take(&mut call.questions) {
        let method = question.request.method().to_owned();
        let missing = lacking(capabilities, &method);
        if missing.is_some() || !is_input_request(&method) {
            call.missing = call.missing.or(missing.filter(|_| call.exchange.is_some()));
            question.refuse(&cannot_ask(&method));
        } else if !question.is_withdrawn() {
            call.questions.push(question);
        }
    }
    !call.questions.is_empty()
}

/// A server may do without an answer. If it failed instead, the client is told what it lacks.
fn conclude(call: Call, response: Message) -> Result<Message, Error> {
    let is_error = |result| ToolResult::read(result).is_some_and(ToolResult::is_error);
    let has_failed = || response.result().is_none_or(is_error);
    let Some(missing) = call.missing.filter(|_| has_failed()) else { return Ok(response) };
    let reason = format!("this request needs the client's `{missing}` capability");
    let refusal = Refusal::new(Code::MissingCapability, reason);
    Err(refusal.with_data(format!(r#"{{"requiredCapabilities":{{"{missing}":{{}}}}}}"#)).into())
}

/// A question's key in `inputRequests` is the server's id for it.
fn key(question: &Question) -> String {
    question.request.id().map(|id| id.as_text().into_owned()).unwrap_or_default()
}
