//! A client's interest in changes: `resources/subscribe` in a legacy session, and
//! `subscriptions/listen` for a modern client. Either is served by a server of either era.

use std::borrow::Cow;

use briefgate_wire::rpc::{self, Refusal};
use briefgate_wire::{Edits, Era, Json, translate};
use futures_util::StreamExt;
use futures_util::future::join_all;
use futures_util::stream::FuturesUnordered;
use tokio::time::timeout;

use super::catalogue::PATIENCE;
use super::client::{Client, Listening, fresh_number};

use super::request::{Reply, Request};
use super::resources::{ask_owner, not_found, owners, read_uri};
use super::state::Proxy;
use super::task_ids::Prefix;
use crate::upstream::{Aside, Exchange, Heard, ListKind, Subscription};

const URIS: &str = "resourceSubscriptions";
const TASKS: &str = "taskIds";

/// A server's own subscription, with what we put before its task ids.
type Stream = (Exchange, Prefix);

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
        (proxy.upstreams()[answer.upstream].note_subscription(&answer.servers_uri)?, reply)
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
        let answer = ask_owner(proxy, request, Some(uri)).await?;
        return Ok(request.relay(&answer.response, Edits::new()));
    }
    request.answer("{}")
}

/// Stays open until the client cancels it or the session ends.
pub(super) async fn listen(proxy: &Proxy, request: &Request) -> Result<Reply, Refusal> {
    let filter = request.message.param("notifications").filter(|filter| filter.is_object());
    let filter =
        filter.ok_or_else(|| Refusal::invalid_params("`notifications` must be an object"))?;
    let is_wanted = |key| filter.flag(key);
    let lists = ListKind::NOTIFIED.map(ListKind::spelling);
    let lists = lists.into_iter().filter(|list| is_wanted(list.filter));
    let subscribe = async |uri: Cow<'_, str>| {
        Some((subscribe_at_owner(proxy, &uri).await.ok()?, uri.into_owned()))
    };
    let subscribing = join_all(texts(filter, URIS).map(subscribe));
    let (_subscriptions, uris): (Vec<_>, Vec<_>) = subscribing.await.into_iter().flatten().unzip();
    let (streams, more) = listen_for_extensions(proxy, filter).await;

    let mut agreed: Vec<String> =
        lists.clone().map(|list| format!(r#""{}":true"#, list.filter)).collect();
    agreed.extend(array_member(URIS, &uris));
    agreed.extend(more);
    let meta = format!(r#""_meta":{{{}}}"#, translate::subscription_member(request.id()));
    let params = format!(r#"{{{meta},"notifications":{{{}}}}}"#, agreed.join(","));
    let outbox = request.stream.as_ref().unwrap_or(&proxy.client.outbox).clone();
    outbox.push(rpc::notification("notifications/subscriptions/acknowledged", Some(&params)));

    let registration = Registration(&proxy.client, fresh_number());
    let lists = lists.map(|list| list.changed).collect();
    let listening = Listening { id: request.id().to_vec(), outbox, lists, uris };
    proxy.client.listeners.lock().insert(registration.1, listening);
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
    for upstream in proxy.upstreams() {
        let prefix = proxy.task_ids.prefix(upstream);
        let its_ids = texts(filter, TASKS).filter_map(|id| prefix.strip(&id).map(str::to_owned));
        let wanted = match prefix.is_empty() {
            true => extension_members(filter),
            false => Vec::from_iter(array_member(TASKS, &Vec::from_iter(its_ids))),
        };
        if wanted.is_empty() {
            continue;
        }
        let opening = async {
            let ready = upstream.ready().await.ok().filter(|ready| ready.era == Era::Modern)?;
            ready.on_behalf_of(proxy.client.hello()).open_subscription(&wanted.join(",")).await.ok()
        };
        let Ok(Some((stream, agreed))) = timeout(PATIENCE, opening).await else { continue };
        match prefix.is_empty() {
            true => members = extension_members(agreed.json()),
            false => ids.extend(texts(agreed.json(), TASKS).map(|id| prefix.before(&id) + &id)),
        }
        streams.push((stream, prefix));
    }
    members.extend(array_member(TASKS, &ids));
    (streams, members)
}

async fn pass_stream(proxy: &Proxy, (mut stream, prefix): Stream, request: &Request) {
    while let Heard::Aside(Aside::Notice(notice)) = stream.next().await {
        let mut edits = prefix.add(&notice);
        if let Some(id) = translate::subscription(&notice) {
            edits.replace(id, request.id());
        }
        proxy.client.tell(request, edits.apply(notice.json())).await;
    }
}

/// Whether a legacy client's own request can go to the servers that may have this resource.
async fn is_direct(proxy: &Proxy, uri: &str) -> bool {
    for (place, _) in owners(proxy, uri).await {
        let upstream = &proxy.upstreams()[place];
        if upstream.peer.is_shared
            || upstream.ready().await.is_ok_and(|ready| ready.era == Era::Modern)
        {
            return false;
        }
    }
    true
}

async fn subscribe_at_owner(proxy: &Proxy, uri: &str) -> Result<Subscription, Refusal> {
    let mut first_failure = None;
    for (place, servers_uri) in owners(proxy, uri).await {
        match proxy.upstreams()[place].subscribe(&servers_uri).await {
            Ok(subscription) => return Ok(subscription),
            Err(failure) => _ = first_failure.get_or_insert(failure),
        }
    }
    Err(first_failure.map_or_else(|| not_found(uri), Refusal::from))
}

fn extension_members(filter: Json<'_>) -> Vec<String> {
    let is_core = |key: Json<'_>| {
        key.is_text(URIS)
            || ListKind::NOTIFIED.iter().any(|kind| key.is_text(kind.spelling().filter))
    };
    let others = filter.members().filter(|&(key, _)| !is_core(key));
    others.map(|(key, value)| format!("{}:{}", key.raw(), value.raw())).collect()
}

fn texts<'a>(filter: Json<'a>, key: &str) -> impl Iterator<Item = Cow<'a, str>> {
    filter.items(key).filter_map(Json::as_str)
}

/// `"key":[…]`, unless there are no texts.
fn array_member(key: &str, texts: &[String]) -> Option<String> {
    (!texts.is_empty()).then(|| format!(r#""{key}":{}"#, serde_json::json!(texts)))
}

impl Drop for Registration<'_> {
    fn drop(&mut self) {
        self.0.listeners.lock().remove(&self.1);
    }
}
