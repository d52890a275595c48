//! A legacy client's request to a modern server. We stand in for the client in the server's
//! `input_required` rounds: ask it each question as a request, and retry with its answers.

use std::time::Duration;

use briefgate_wire::round::{self, Round};
use briefgate_wire::rpc::Refusal;
use briefgate_wire::{Edits, Json, LogLevel, Message, is_input_request, lacking, translate};
use futures_util::future::try_join_all;

use super::trip::{Error, Trip};

/// A server that asks for ever must not hold a call for ever.
const MOST_ROUNDS: usize = 1000;
/// The wait before a retry for which the server has asked nothing: it is busy, or waiting itself.
const PAUSE: Duration = Duration::from_millis(250);

pub(super) async fn to_modern(trip: Trip<'_>, mut edits: Edits) -> Result<Message, Error> {
    // A legacy server logs without being asked, so a legacy client may never ask.
    let log_level = trip.proxy.client.log_level.lock().or(Some(LogLevel::INFO));
    let envelope = trip.proxy.client.hello().envelope(log_level);
    translate::add_meta(&trip.request.message, &envelope, &mut edits);

    let mut attempt = edits.clone();
    for _ in 0..MOST_ROUNDS {
        let response = trip.complete(attempt).await?;
        let Some(round) = Round::read(&response) else {
            return Ok(response.edited(translate::response_to_legacy(&response))?);
        };
        let responses =
            try_join_all(round.questions().map(|(_, question)| ask(trip, question))).await?;
        if responses.is_empty() {
            tokio::time::sleep(PAUSE).await;
        }
        let answers: Vec<Json<'_>> = responses.iter().filter_map(Message::result).collect();
        attempt = edits.clone();
        round.retry(&trip.request.message, &answers, &mut attempt);
    }
    Err(give_up(trip, &format!("still wants input after {MOST_ROUNDS} rounds")).into())
}

/// The client's response, which has a result. A retry has no place for an error.
async fn ask(trip: Trip<'_>, question: Json<'_>) -> Result<Message, Refusal> {
    let method = question.text("method").unwrap_or_default();
    if !is_input_request(&method)
        || lacking(trip.proxy.client.hello().capabilities(), &method).is_some()
    {
        let method = trip.upstream.secrets().excerpt(&method);
        return Err(give_up(trip, &format!("needs `{method}`, which the client does not support")));
    }
    let write = |id| round::request(question, id);
    let response =
        trip.proxy.questions.ask(trip.request.stream.as_ref(), write)?.response().await?;
    if response.result().is_none() {
        let reason =
            format!("needs `{method}`, which the client refused: {}", response.error_text());
        return Err(give_up(trip, &reason));
    }
    Ok(response)
}

fn give_up(trip: Trip<'_>, reason: &str) -> Refusal {
    Refusal::internal(format!("briefgate: {} {reason}", trip.upstream.peer.label))
}
