//! A client's interest in changes: `resources/subscribe` in a legacy session, and
//! `subscriptions/listen` for a modern client. Either is served by a server of either era.

use std::borrow::Cow;
use std::sync::Arc;

use briefgate_wire::rpc::{self, Refusal};
use briefgate_wire::{Edits, Era, Json, quote, translate};
use futures_util::StreamExt;
use futures_util::future::join_all;
use futures_util::stream::FuturesUnordered;
use tokio::time::timeout;

use super::catalogue::PATIENCE;
use super::client::{Client, Listening, fresh_number};
use super::links::unalias;
use super::request::{Reply, Request};
use super::resources::{ask_owner, not_found, possible_owners, read_uri};
use super::state::Proxy;
use super::task_ids;
use crate::upstream::{Aside, Exchange, Heard, ListKind, Subscription, Upstream};

const URIS: &str = "resourceSubscriptions";
const TASKS: &str = "taskIds";

/// A server's own subscription, with what we put before its task ids.
type Stream = (Exchange, Option<task_ids::Prefix>);

/// A place among the client's listeners, which is given up on drop.
struct Registration<'a>(&'a Client, u64);

pub(super) async fn subscribe(proxy: &Proxy, request: &Request) -> Result<Reply, Refusal> {
    let (uri, text) = read_uri(request.message.param("uri"))?;
    let (subscription, reply) = if is_direct(proxy, &text).await {
        let answer = ask_owner(proxy, request, Some(uri)).await?;
        let reply = request.relay(&answer.response, Edits::new());
        if answer.response.error().is_some() {
            return Ok(reply);
        }
        let servers_uri = unalias(&proxy.catalogue, &text)
            .map_or_else(|| text.to_string(), |(_, servers_uri)| servers_uri);
        (proxy.catalogue.upstreams[answer.upstream].note_subscription(&servers_uri)?, reply)
    } else {
        (subscribe_at_owner(proxy, &text).await?, request.answer("{}")?)
    };
    proxy.subscriptions.lock().insert(text.into_owned(), subscription);
    Ok(reply)
}

pub(super) async fn unsubscribe(proxy: &Proxy, request: &Request) -> Result<Reply, Refusal> {
    let (uri, text) = read_uri(request.message.param("uri"))?;
    let subscription = proxy.subscriptions.lock().remove(&*text);
    if subscription.is_none_or(|held| held.is_direct) && is_direct(proxy, &text).await {
        return Ok(
            request.relay(&ask_owner(proxy, request, Some(uri)).await?.response, Edits::new())
        );
    }
    request.answer("{}")
}

/// Stays open until the client cancels it or the session ends.
pub(super) async fn listen(proxy: &Proxy, request: &Request) -> Result<Reply, Refusal> {
    let filter = request.message.param("notifications").filter(|filter| filter.is_object());
    let filter =
        filter.ok_or_else(|| Refusal::invalid_params("`notifications` must be an object"))?;
    let is_wanted = |key| filter.get(key).is_some_and(Json::is_true);
    let lists = ListKind::NOTIFIED
        .map(ListKind::spelling)
        .into_iter()
        .filter(|list| is_wanted(list.filter));
    let wanted = filter.get(URIS).into_iter().flat_map(Json::elements).filter_map(Json::as_str);
    let subscribing =
        join_all(wanted.map(async |uri| {
            Some((subscribe_at_owner(proxy, &uri).await.ok()?, uri.into_owned()))
        }));
    let (_subscriptions, uris): (Vec<_>, Vec<_>) = subscribing.await.into_iter().flatten().unzip();
    let (streams, more) = listen_for_extensions(proxy, filter).await;

    let mut agreed: Vec<String> =
        lists.clone().map(|list| format!(r#""{}":true"#, list.filter)).collect();
    let quoted: Vec<String> = uris.iter().map(|uri| quote(uri)).collect();
    agreed.extend((!uris.is_empty()).then(|| format!(r#""{URIS}":[{}]"#, quoted.join(","))));
    agreed.extend(more);
    let meta = format!(r#""_meta":{{{}}}"#, translate::subscription_member(request.id()));
    let params = format!(r#"{{{meta},"notifications":{{{}}}}}"#, agreed.join(","));
    let outbox = request.stream.as_ref().unwrap_or(&proxy.client.outbox).clone();
    outbox.push(rpc::notification("notifications/subscriptions/acknowledged", Some(&params)));

    let registration = Registration(&proxy.client, fresh_number());
    let lists = lists.map(|list| list.changed).collect();
    proxy
        .client
        .listeners
        .lock()
        .insert(registration.1, Listening { id: request.id().to_vec(), outbox, lists, uris });
    let mut streams: FuturesUnordered<_> =
        streams.into_iter().map(|stream| pass_stream(proxy, stream, request)).collect();
    // When a server ends its part the whole ends, so that the client knows to listen again.
    tokio::select! {
        () = proxy.ending() => {}
        Some(()) = streams.next() => {}
    }
    request.answer(format!("{{{meta}}}"))
}

/// The streams for what a filter asks beyond the core protocol, and the members agreed to. A
/// lone server is given all of that. Among several, only a task's id says whose it is.
async fn listen_for_extensions(proxy: &Proxy, filter: Json<'_>) -> (Vec<Stream>, Vec<String>) {
    let (mut streams, mut members, mut ids) = (Vec::new(), Vec::new(), Vec::new());
    for upstream in &proxy.catalogue.upstreams {
        let prefix = proxy.task_ids.prefix(upstream);
        let wanted = match &prefix {
            Some(prefix) => Vec::from_iter(task_member(
                ids_in(filter).filter_map(|id| Some(quote(prefix.strip(&id)?))).collect(),
            )),
            None => extension_members(filter),
        };
        if wanted.is_empty() {
            continue;
        }
        let opening = async {
            let ready = upstream.ready().await.ok().filter(|ready| ready.era == Era::Modern)?;
            ready.on_behalf_of(proxy.client.hello()).open_subscription(&wanted.join(",")).await.ok()
        };
        let Ok(Some((stream, agreed))) = timeout(PATIENCE, opening).await else { continue };
        match &prefix {
            Some(prefix) => {
                ids.extend(ids_in(agreed.json()).map(|id| quote(&(prefix.before(&id) + &id))));
            }
            None => members = extension_members(agreed.json()),
        }
        streams.push((stream, prefix));
    }
    members.extend(task_member(ids));
    (streams, members)
}

async fn pass_stream(proxy: &Proxy, (mut stream, prefix): Stream, request: &Request) {
    while let Heard::Aside(Aside::Notice(notice)) = stream.next().await {
        let mut edits = Edits::new();
        task_ids::add_prefix(&notice, prefix.as_ref(), &mut edits);
        if let Some(id) = translate::subscription(&notice) {
            edits.replace(id, request.id());
        }
        proxy.client.tell(request, edits.apply(notice.json())).await;
    }
}

/// Whether a legacy client's own request can go to the servers that may have this resource.
async fn is_direct(proxy: &Proxy, uri: &str) -> bool {
    for (upstream, _) in owners(proxy, uri).await {
        if upstream.is_shared || upstream.ready().await.is_ok_and(|ready| ready.era == Era::Modern)
        {
            return false;
        }
    }
    true
}

async fn subscribe_at_owner(proxy: &Proxy, uri: &str) -> Result<Subscription, Refusal> {
    let mut first_failure = None;
    for (upstream, servers_uri) in owners(proxy, uri).await {
        match upstream.subscribe(&servers_uri).await {
            Ok(subscription) => return Ok(subscription),
            Err(failure) => _ = first_failure.get_or_insert(failure),
        }
    }
    Err(first_failure.map_or_else(|| not_found(uri), Refusal::from))
}

/// The servers that may have a resource, each with its own URI for it.
async fn owners<'a>(proxy: &'a Proxy, uri: &str) -> Vec<(&'a Arc<Upstream>, String)> {
    match unalias(&proxy.catalogue, uri) {
        Some((upstream, servers_uri)) => vec![(&proxy.catalogue.upstreams[upstream], servers_uri)],
        None => possible_owners(proxy, uri)
            .await
            .into_iter()
            .map(|n| (&proxy.catalogue.upstreams[n], uri.to_owned()))
            .collect(),
    }
}

fn extension_members(filter: Json<'_>) -> Vec<String> {
    let is_core = |key: Json<'_>| {
        key.is_text(URIS)
            || ListKind::NOTIFIED.iter().any(|kind| key.is_text(kind.spelling().filter))
    };
    let others = filter.members().filter(|&(key, _)| !is_core(key));
    others.map(|(key, value)| format!("{}:{}", key.raw(), value.raw())).collect()
}

fn ids_in(filter: Json<'_>) -> impl Iterator<Item = Cow<'_, str>> {
    filter.get(TASKS).into_iter().flat_map(Json::elements).filter_map(Json::as_str)
}

fn task_member(quoted: Vec<String>) -> Option<String> {
    (!quoted.is_empty()).then(|| format!(r#""{TASKS}":[{}]"#, quoted.join(",")))
}

impl Drop for Registration<'_> {
    fn drop(&mut self) {
        self.0.listeners.lock().remove(&self.1);
    }
}
