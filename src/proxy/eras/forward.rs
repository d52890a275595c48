//! Choosing the way for a request, by the two eras.

use std::sync::Arc;

use briefgate_wire::rpc::{Code, Refusal};
use briefgate_wire::{Edits, Era, Message};

use super::to_legacy::to_legacy;
use super::to_modern::to_modern;
use super::trip::{Error, Trip};
use crate::proxy::links::expose_links;
use crate::proxy::request::{Reply, Request};
use crate::proxy::state::Proxy;
use crate::upstream::{Cause, ListKind, Upstream};

/// Sends a client's request with `edits` made. It is sent a second time only if the server has
/// shown that it did not run the first.
pub(crate) async fn forward(
    proxy: &Proxy,
    upstream: &Arc<Upstream>,
    request: &Request,
    edits: Edits,
) -> Result<Message, Refusal> {
    let mut may_repeat = true;
    loop {
        let ready = upstream.ready().await?;
        let trip = Trip { proxy, upstream, ready: &ready, request };
        let outcome = match (request.era, ready.era) {
            (Era::Modern, Era::Legacy) => Box::pin(to_legacy(trip, edits.clone())).await,
            (Era::Legacy, Era::Modern) => Box::pin(to_modern(trip, edits.clone())).await,
            _ => trip.complete(edits.clone()).await,
        };
        match outcome {
            Err(Error::Failed(failure)) if may_repeat && failure.cause == Cause::Stale => {}
            Ok(response) if may_repeat && wants_other_headers(trip, &response) => {
                _ = Box::pin(upstream.list(ListKind::Tools)).await;
            }
            Ok(response) => {
                let response = proxy.task_ids.expose(upstream, &ready, response)?;
                return expose_links(&proxy.catalogue, upstream, response).await;
            }
            Err(Error::Failed(failure)) => return Err(failure.into()),
            Err(Error::Refused(refusal)) => return Err(refusal),
        }
        may_repeat = false;
    }
}

/// Forwards a request, and replies with the server's response as it is.
pub(in crate::proxy) async fn pass(
    proxy: &Proxy,
    upstream: &Arc<Upstream>,
    request: &Request,
    edits: Edits,
) -> Result<Reply, Refusal> {
    Ok(request.relay(&forward(proxy, upstream, request, edits).await?, Edits::new()))
}

/// The tool has changed since we listed it. From any other kind of server, the same code may
/// mean anything, and the call may have run.
fn wants_other_headers(trip: Trip<'_>, response: &Message) -> bool {
    response.error_code() == Some(Code::HeaderMismatch as i32)
        && trip.ready.era == Era::Modern
        && trip.upstream.peer.is_remote()
}
