//! A tool call: through the pipeline, to its server, and back with the briefing.

use std::sync::atomic::Ordering::Relaxed;

use briefgate_gate::{self as gate, ResultSpace};
use briefgate_wire::rpc::{self, Refusal};
use briefgate_wire::{Edits, Json, Message, ToolResult};
use futures_util::future::join;

use super::approval::Approval;
use super::observe::FateOfCall;
use super::params::{Params, ToolCall};
use super::record::{self, Record};
use super::session::{Answered, Session};
use super::{identity, own_tools, schemas};
use crate::enforce::{Brought, Decision};
use crate::journal::Outcome;
use crate::proxy::{self, Request};
use crate::state::Claim;
use crate::upstream::ListKind;

pub(super) async fn answer(
    session: &Session,
    request: &Request,
    fate: &FateOfCall,
) -> Result<Answered, Refusal> {
    let (params, name) = Params::read(&request.message)?;
    let record = Record::begin(session, &name, fate);
    let answered = route(session, request, params, &name, &record).await;
    if answered.is_err() {
        record.note(|entry| entry.outcome = Outcome::Error);
        record::servers(session);
    }
    answered
}

/// Finds whose tool it is, and in which conversation it is called.
async fn route(
    session: &Session,
    request: &Request,
    params: Params<'_>,
    name: &str,
    record: &Record<'_>,
) -> Result<Answered, Refusal> {
    let conversation = &identity::conversation(session, request, params.arguments).await?;
    record.note(|entry| entry.conversation = conversation.label());

    if let Some(rules) = &session.rules().filter(|_| own_tools::NAMES.contains(&name)) {
        let pipeline = session.pipeline(rules, conversation, record.entry());
        let (config, proxy) = (&session.gateway.config, &session.proxy);
        let told = Box::pin(own_tools::call(name, params.arguments, pipeline, config, proxy)).await;
        record.note(|entry| {
            entry.outcome = if told.is_ok() { Outcome::Ok } else { Outcome::ToolError }
        });
        return match told {
            Ok(told) => {
                if told.is_first_briefing && request.is_seen() {
                    session.announce_tools(request);
                }
                reply_with(request, &told.text, false, told.claim)
            }
            Err(mistake) => {
                reply_with(request, &format!("{} {mistake}", pipeline.mark), true, None)
            }
        };
    }
    let route = &session.proxy.catalogue.route(ListKind::Tools, name).await?;
    record.routed(route);
    // The rules are looked up again, since finding the route can mean waiting for a server to start.
    let Some(rules) = &session.rules_for_calls() else {
        let edits = route.rename(params.name);
        let response =
            Box::pin(proxy::forward(&session.proxy, &route.upstream, request, edits)).await?;
        record.responded(&response);
        return Ok((request.relay(&response, Edits::new()), None));
    };
    let pipeline = session.pipeline(rules, conversation, record.entry());
    intercept(session, &ToolCall::new(request, params, route, pipeline).await, record).await
}

/// The one way from a client's call to a server while there are rules. A first call and a later one
/// take the same steps. There is usually nothing to say to a later one, and then the result passes
/// byte for byte.
async fn intercept(
    session: &Session,
    call: &ToolCall<'_>,
    record: &Record<'_>,
) -> Result<Answered, Refusal> {
    let (proxy, pipeline, request) = (&*session.proxy, call.pipeline, call.request);
    let response = match pipeline.before(&call.scoped, call.release(), call.can_ask(proxy)).await {
        Decision::Run => join(call.run(proxy), async { pipeline.rank(&call.scoped) }).await.0?,
        Decision::Ask(asking) => {
            match Box::pin(session.approvals.ask_and_run(proxy, call, &asking)).await? {
                Approval::Ran(response) => response,
                Approval::Pending(reply) => {
                    record.note(|entry| entry.outcome = Outcome::InputRequired);
                    return Ok((reply, None));
                }
                Approval::Declined => {
                    let (notice, claim) = pipeline.declined(asking).await;
                    return reply_with(request, &notice.text, true, claim);
                }
            }
        }
        Decision::Stop(notice, claim) => return reply_with(request, &notice.text, true, claim),
        Decision::Unreadable(reason) => {
            return Err(Refusal::invalid_params(format!("the call did not run: {reason}")));
        }
    };
    record.responded(&response);
    let told = response.result().or_else(|| response.error());
    let brought = pipeline.ended(&call.scoped, call.id, || outcome(&response), told).await;
    let (edits, claim) = brief(session, call, &brought, &response).await.unzip();
    Ok((request.relay(&response, edits.unwrap_or_default()), claim))
}

/// A result that is no tool's, such as a task or a question for the client, says that the call goes on.
fn outcome(response: &Message) -> gate::Outcome {
    match response.result().map(ToolResult::read) {
        Some(Some(result)) if !result.is_error() => gate::Outcome::Succeeded,
        Some(None) => gate::Outcome::InBackground,
        _ => gate::Outcome::Failed,
    }
}

/// The edits that put a briefing in front of the result, if there is to be one.
async fn brief(
    session: &Session,
    call: &ToolCall<'_>,
    brought: &Brought,
    response: &Message,
) -> Option<(Edits, Claim)> {
    if !call.request.is_seen() || !call.route.upstream.server.brief {
        call.pipeline.conversation.touch();
        return None;
    }
    // A protocol error carries no briefing, unless a rule was written for that very error.
    let message =
        response.error().and_then(|error| error.get("message")).filter(|it| it.is_string());
    if let Some(message) = message.filter(|_| !brought.by_output.rules().is_empty()) {
        let briefed =
            call.pipeline.after(&call.scoped, brought, || Some(ResultSpace::UNLIMITED)).await?;
        let mut edits = Edits::new();
        edits.prepend_text(message, &format!("{}\n\n---\n\n", briefed.briefing.text));
        return Some((edits, briefed.claim));
    }
    let schema = || call.route.listed()?.get("outputSchema");
    // A client that holds a schema without our key would reject a result with it.
    let may_add_key = || !session.has_plain_schemas.load(Relaxed) || schema().is_none();
    let read_result = || ToolResult::read(response.result()?);
    let space = || {
        let result = read_result()?;
        let limit = session.proxy.client.agent().mcp.shown_characters(result.is_error());
        let is_reliable =
            result.structured().is_none_or(|value| Json::is_object(value) && may_add_key());
        Some(ResultSpace { room: limit.saturating_sub(result.shown_characters()), is_reliable })
    };

    let briefed = call.pipeline.after(&call.scoped, brought, space).await?;
    if briefed.is_first {
        session.announce_tools(call.request);
    }
    let key = may_add_key().then(|| schemas::briefing_key(schema()));
    Some((read_result()?.preface(&briefed.briefing.text, key.as_deref()), briefed.claim))
}

/// A result of our own. What a script's call brings does not count as told, since the model may
/// never see it.
fn reply_with(
    request: &Request,
    text: &str,
    is_error: bool,
    claim: Option<Claim>,
) -> Result<Answered, Refusal> {
    Ok((request.answer(rpc::text_result(text, is_error))?, claim.filter(|_| request.is_seen())))
}
