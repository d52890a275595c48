//! Which of the servers' log lines a client gets. A legacy client sets one level for its session,
//! and a modern one gets none unless its request names a level.

use std::sync::Arc;

use briefgate_wire::rpc::Refusal;
use briefgate_wire::{Edits, Era, LogLevel, Message};
use futures_util::future::join_all;
use tokio::time::timeout;

use super::catalogue::PATIENCE;
use super::eras::forward;
use super::request::{Reply, Request};
use super::state::Proxy;
use crate::upstream::Upstream;

/// The one request that goes to every server. One that starts later is given the level then.
pub(super) async fn set_level(proxy: &Proxy, request: &Request) -> Result<Reply, Refusal> {
    let level = LogLevel::read(request.message.param("level"))?;
    *proxy.client.log_level.lock() = Some(level);
    proxy.catalogue.unshared().for_each(|upstream| upstream.interests.note_log_level(level));

    let responses: Vec<Message> = match proxy.catalogue.sole_upstream() {
        Some(upstream) => Vec::from_iter(set_level_at(proxy, upstream, level, request).await?),
        None => {
            let logging = proxy.upstreams().iter().filter(|upstream| upstream.offers("logging"));
            let asked = logging
                .map(|upstream| timeout(PATIENCE, set_level_at(proxy, upstream, level, request)));
            join_all(asked).await.into_iter().filter_map(|in_time| in_time.ok()?.ok()?).collect()
        }
    };
    let is_everyones = responses.len() == 1 && proxy.upstreams().len() == 1
        || responses.iter().all(|response| response.error().is_some());
    match responses.first().filter(|_| is_everyones) {
        Some(response) => Ok(request.relay(response, Edits::new())),
        None => request.answer("{}"),
    }
}

/// The server's response, if the request is one for it. A modern server is told with each call.
async fn set_level_at(
    proxy: &Proxy,
    upstream: &Arc<Upstream>,
    level: LogLevel,
    request: &Request,
) -> Result<Option<Message>, Refusal> {
    let ready = upstream.ready().await?;
    if upstream.peer.is_shared || ready.era == Era::Modern {
        upstream.interests.widen_log_level(&ready, level).await;
        return Ok(None);
    }
    forward(proxy, upstream, request, Edits::new()).await.map(Some)
}
