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
use super::client::{Client, Listening};
use super::resources::{not_found, read_uri};
use super::{Reply, Request, Session, tasks};
use crate::upstream::{Aside, Exchange, Heard, ListKind, Subscription, Upstream};

const URIS: &str = "resourceSubscriptions";
const TASKS: &str = "taskIds";

/// A server's own subscription, with what we put before its task ids.
type Stream = (Exchange, Option<tasks::Prefix>);

/// A place among the client's listeners, which is given up on drop.
struct Seat<'a>(&'a Client, u64);

impl Session {
    pub(super) async fn subscribe(&self, request: &Request) -> Result<Reply, Refusal> {
        let (uri, text) = read_uri(request.message.param("uri"))?;
        if self.rule_text(Some(uri))?.is_some() {
            let reason = "a rule cannot be subscribed to; changes come with tool results";
            return Err(Refusal::invalid_params(reason));
        }
        let (subscription, reply) = if self.is_direct(&text).await {
            let answer = self.ask_owner(request, Some(uri)).await?;
            let reply = request.relay(&answer.response, Edits::new());
            if answer.response.error().is_some() {
                return Ok(reply);
            }
            let own = self.unalias(&text).map_or_else(|| text.to_string(), |(_, own)| own);
            (self.upstreams[answer.upstream].note_subscription(&own)?, reply)
        } else {
            (self.subscribe_at_owner(&text).await?, request.answer("{}")?)
        };
        self.subscriptions.lock().insert(text.into_owned(), subscription);
        Ok(reply)
    }

    pub(super) async fn unsubscribe(&self, request: &Request) -> Result<Reply, Refusal> {
        let (uri, text) = read_uri(request.message.param("uri"))?;
        let subscription = self.subscriptions.lock().remove(&*text);
        if subscription.is_none_or(|own| own.is_direct) && self.is_direct(&text).await {
            return Ok(
                request.relay(&self.ask_owner(request, Some(uri)).await?.response, Edits::new())
            );
        }
        request.answer("{}")
    }

    /// Stays open until the client cancels it or the session ends.
    pub(super) async fn listen(&self, request: &Request) -> Result<Reply, Refusal> {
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
                Some((self.subscribe_at_owner(&uri).await.ok()?, uri.into_owned()))
            }));
        let (_subscriptions, uris): (Vec<_>, Vec<_>) =
            subscribing.await.into_iter().flatten().unzip();
        let (streams, more) = self.listen_for_extensions(filter).await;

        let mut agreed: Vec<String> =
            lists.clone().map(|list| format!(r#""{}":true"#, list.filter)).collect();
        let quoted: Vec<String> = uris.iter().map(|uri| quote(uri)).collect();
        agreed.extend((!uris.is_empty()).then(|| format!(r#""{URIS}":[{}]"#, quoted.join(","))));
        agreed.extend(more);
        let meta = format!(r#""_meta":{{{}}}"#, translate::subscription_member(request.id()));
        let params = format!(r#"{{{meta},"notifications":{{{}}}}}"#, agreed.join(","));
        let outbox = request.stream.as_ref().unwrap_or(&self.client.outbox).clone();
        outbox.push(rpc::notification("notifications/subscriptions/acknowledged", Some(&params)));

        let seat = Seat(&self.client, self.gateway.next_number());
        let lists = lists.map(|list| list.changed).collect();
        self.client
            .listeners
            .lock()
            .insert(seat.1, Listening { id: request.id().to_vec(), outbox, lists, uris });
        let mut streams: FuturesUnordered<_> =
            streams.into_iter().map(|stream| self.pass_stream(stream, request)).collect();
        // When a server ends its part the whole ends, so that the client knows to listen again.
        tokio::select! {
            () = self.ending() => {}
            Some(()) = streams.next() => {}
        }
        request.answer(format!("{{{meta}}}"))
    }

    /// The streams for what a filter asks beyond the core protocol, and the members agreed to. A
    /// lone server is given all of that. Among several, only a task's id says whose it is.
    async fn listen_for_extensions(&self, filter: Json<'_>) -> (Vec<Stream>, Vec<String>) {
        let (mut streams, mut members, mut ids) = (Vec::new(), Vec::new(), Vec::new());
        for upstream in &self.upstreams {
            let prefix = self.task_prefix(upstream);
            let wanted = match &prefix {
                Some(prefix) => Vec::from_iter(task_member(
                    task_ids(filter).filter_map(|id| Some(quote(prefix.strip(&id)?))).collect(),
                )),
                None => extension_members(filter),
            };
            if wanted.is_empty() {
                continue;
            }
            let opening = async {
                let ready = upstream.ready().await.ok().filter(|ready| ready.era == Era::Modern)?;
                ready.on_behalf_of(self.hello()).open_subscription(&wanted.join(",")).await.ok()
            };
            let Ok(Some((stream, agreed))) = timeout(PATIENCE, opening).await else { continue };
            match &prefix {
                Some(prefix) => {
                    ids.extend(
                        task_ids(agreed.json()).map(|id| quote(&(prefix.before(&id) + &id))),
                    );
                }
                None => members = extension_members(agreed.json()),
            }
            streams.push((stream, prefix));
        }
        members.extend(task_member(ids));
        (streams, members)
    }

    async fn pass_stream(&self, (mut stream, prefix): Stream, request: &Request) {
        while let Heard::Aside(Aside::Notice(notice)) = stream.next().await {
            let mut edits = Edits::new();
            tasks::add_prefix(&notice, prefix.as_ref(), &mut edits);
            if let Some(id) = translate::subscription(&notice) {
                edits.replace(id, request.id());
            }
            self.tell(request, edits.apply(notice.json())).await;
        }
    }

    /// Whether a legacy client's own request can go to the servers that may have this resource.
    async fn is_direct(&self, uri: &str) -> bool {
        for (upstream, _) in self.owners(uri).await {
            if upstream.is_shared
                || upstream.ready().await.is_ok_and(|ready| ready.era == Era::Modern)
            {
                return false;
            }
        }
        true
    }

    async fn subscribe_at_owner(&self, uri: &str) -> Result<Subscription, Refusal> {
        let mut first_failure = None;
        for (upstream, own) in self.owners(uri).await {
            match upstream.subscribe(&own).await {
                Ok(subscription) => return Ok(subscription),
                Err(failure) => _ = first_failure.get_or_insert(failure),
            }
        }
        Err(first_failure.map_or_else(|| not_found(uri), Refusal::from))
    }

    /// The servers that may have a resource, each with its own URI for it.
    async fn owners(&self, uri: &str) -> Vec<(&Arc<Upstream>, String)> {
        match self.unalias(uri) {
            Some((upstream, own)) => vec![(&self.upstreams[upstream], own)],
            None => self
                .possible_owners(uri)
                .await
                .into_iter()
                .map(|n| (&self.upstreams[n], uri.to_owned()))
                .collect(),
        }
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

fn task_ids(filter: Json<'_>) -> impl Iterator<Item = Cow<'_, str>> {
    filter.get(TASKS).into_iter().flat_map(Json::elements).filter_map(Json::as_str)
}

fn task_member(quoted: Vec<String>) -> Option<String> {
    (!quoted.is_empty()).then(|| format!(r#""{TASKS}":[{}]"#, quoted.join(",")))
}

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        self.0.listeners.lock().remove(&self.1);
    }
}
