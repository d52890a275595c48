//! What a server has been asked to keep doing: telling of changes, and logging. It outlasts the
//! server's restarts, and is asked for in the words of whichever era the server speaks.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use briefgate_wire::{Era, Json, JsonBuf, LogLevel, Message, quote, translate};
use futures_util::future::join_all;
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::exchange::{Aside, Exchange, Heard};
use super::greet::refused;
use super::policy::FIRST_BACKOFF;
use super::{Cause, Failure, ListKind, Ready, Upstream};

const MOST_SUBSCRIPTIONS: usize = 4096;
/// How long a server gets to confirm one of these before the calls behind it go on regardless.
const CONFIRMATION: Duration = Duration::from_millis(500);
const SUBSCRIBE_PATIENCE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct Standing {
    log_level: Option<LogLevel>,
    /// By URI, with how many subscribers each has.
    subscriptions: HashMap<String, (usize, Listening)>,
    lists: Listening,
}

/// The task that keeps a `subscriptions/listen` open, if the server is modern. Dropping it cancels.
type Listening = JoinSet<()>;

/// An interest in one resource. The server is told when the last one is dropped.
pub(crate) struct Subscription {
    upstream: Arc<Upstream>,
    uri: String,
    /// The client's own requests reach the server, so there is nothing for us to tell it.
    pub(crate) is_direct: bool,
}

impl Upstream {
    /// Gives a server that has just started all that its predecessor was asked.
    pub(super) async fn restore(self: &Arc<Self>, ready: &Ready) {
        let (level, uris) = {
            let standing = self.standing.lock();
            (standing.log_level, Vec::from_iter(standing.subscriptions.keys().cloned()))
        };
        let lists = ListKind::NOTIFIED.map(ListKind::spelling).into_iter();
        let lists = lists.filter(|list| {
            ready.era == Era::Modern && ready.offers_flag(list.capability, "listChanged")
        });
        let filter: Vec<String> = lists.map(|list| format!(r#""{}":true"#, list.filter)).collect();
        let lists = (!filter.is_empty()).then(|| {
            let (listening, confirmed) = self.listen(ready, filter.join(","));
            self.standing.lock().lists = listening;
            confirmed
        });
        let (upstream, ready) = (Arc::clone(self), ready.clone());
        let restoring = tokio::spawn(async move {
            let subscriptions =
                join_all(uris.iter().map(|uri| upstream.ask_for_updates(&ready, uri)));
            tokio::join!(
                join_all(level.map(|level| set_level(&ready, level))),
                subscriptions,
                join_all(lists)
            );
        });
        _ = timeout(CONFIRMATION, restoring).await;
    }

    /// Notes a level that a client's own request has set.
    pub(crate) fn note_log_level(&self, level: LogLevel) {
        self.standing.lock().log_level = Some(level);
    }

    /// Has a legacy server log at least at this level. Whoever wants less filters for themselves.
    pub(crate) async fn widen_log_level(&self, ready: &Ready, level: LogLevel) {
        if self.standing.lock().log_level.is_none_or(|set| level < set) {
            _ = timeout(CONFIRMATION, set_level(ready, level)).await;
            let set = &mut self.standing.lock().log_level;
            *set = Some(set.map_or(level, |set| set.min(level)));
        }
    }

    /// Asks the server for a resource's updates, unless it is sending them already.
    pub(crate) async fn subscribe(self: &Arc<Self>, uri: &str) -> Result<Subscription, Failure> {
        let ready = self.ready().await?;
        let (subscription, is_first) = self.add_subscriber(uri, false)?;
        if is_first {
            timeout(SUBSCRIBE_PATIENCE, self.ask_for_updates(&ready, uri)).await.map_err(
                |_| {
                    Failure::new(format!(
                        "{} did not confirm the subscription",
                        self.server.label()
                    ))
                },
            )??;
        }
        Ok(subscription)
    }

    /// Notes a subscription that a client's own request has made.
    pub(crate) fn note_subscription(self: &Arc<Self>, uri: &str) -> Result<Subscription, Failure> {
        Ok(self.add_subscriber(uri, true)?.0)
    }

    fn add_subscriber(
        self: &Arc<Self>,
        uri: &str,
        is_direct: bool,
    ) -> Result<(Subscription, bool), Failure> {
        let subscriptions = &mut self.standing.lock().subscriptions;
        if subscriptions.len() >= MOST_SUBSCRIPTIONS && !subscriptions.contains_key(uri) {
            let label = self.server.label();
            return Err(Failure::new(format!(
                "{label} has {MOST_SUBSCRIPTIONS} subscriptions already"
            )));
        }
        let (subscribers, _) = subscriptions.entry(uri.to_owned()).or_default();
        *subscribers += 1;
        Ok((
            Subscription { upstream: Arc::clone(self), uri: uri.to_owned(), is_direct },
            *subscribers == 1,
        ))
    }

    async fn ask_for_updates(self: &Arc<Self>, ready: &Ready, uri: &str) -> Result<(), Failure> {
        if ready.era == Era::Legacy {
            let response =
                ready.ask("resources/subscribe", &format!(r#""uri":{}"#, quote(uri))).await?;
            let refusal = || refused(&ready.connection, "resources/subscribe", &response);
            return response.result().map(drop).ok_or_else(refusal);
        }
        let (listening, confirmed) =
            self.listen(ready, format!(r#""resourceSubscriptions":[{}]"#, quote(uri)));
        if let Some((_, slot)) = self.standing.lock().subscriptions.get_mut(uri) {
            *slot = listening;
        }
        let is_agreed = |agreed: JsonBuf| {
            agreed
                .json()
                .get("resourceSubscriptions")
                .is_some_and(|all| all.elements().next().is_some())
        };
        let label = self.server.label();
        let declined = || Failure::new(format!("{label} sends no updates of this resource"));
        confirmed.await.is_ok_and(is_agreed).then_some(()).ok_or_else(declined)
    }

    /// Keeps a subscription open for as long as the connection is, and gives what comes on it to the
    /// listeners. The receiver gets the part of the filter that the server agreed to.
    fn listen(
        self: &Arc<Self>,
        ready: &Ready,
        filter: String,
    ) -> (Listening, oneshot::Receiver<JsonBuf>) {
        let (confirm, confirmed) = oneshot::channel();
        let (upstream, ready, mut confirm) = (Arc::downgrade(self), ready.clone(), Some(confirm));
        let mut listening = JoinSet::new();
        listening.spawn(async move {
            let mut failures = 0;
            while ready.connection.end().is_none() {
                let pause = match ready.open_subscription(&filter).await {
                    Ok((mut exchange, agreed)) => {
                        match (confirm.take(), upstream.upgrade()) {
                            (Some(confirm), _) => _ = confirm.send(agreed),
                            (None, upstream) => _ = upstream.inspect(|own| own.tell_of_gap()),
                        }
                        while let Heard::Aside(Aside::Notice(notice)) = exchange.next().await {
                            let plain = Message::ours(translate::for_subscription(&notice, None));
                            if let Some((notice, upstream)) = plain.ok().zip(upstream.upgrade()) {
                                upstream.tell_listeners(Aside::Notice(notice)).await;
                            }
                        }
                        failures = 0;
                        FIRST_BACKOFF
                    }
                    Err(failure) if failure.cause == Cause::Refused && confirm.is_some() => return,
                    Err(failure) => {
                        confirm = None;
                        failures += 1;
                        failure.pause(failures)
                    }
                };
                sleep(pause).await;
            }
        });
        (listening, confirmed)
    }
}

impl Ready {
    /// A modern server's stream for this filter, given without its braces, and what it agreed to.
    pub(crate) async fn open_subscription(
        &self,
        filter: &str,
    ) -> Result<(Exchange, JsonBuf), Failure> {
        let members = format!(r#""notifications":{{{filter}}}"#);
        let mut exchange = self.errand("subscriptions/listen", &members)?;
        let agreed = match exchange.next().await {
            Heard::Aside(Aside::Notice(first)) => first.param("notifications").map(Json::to_buf),
            Heard::Aside(Aside::Question(_)) => None,
            Heard::Response(response) => response.map(|_| None)?,
        };
        let label = &self.connection.label;
        let declined =
            || Failure::because(Cause::Refused, format!("{label} declined to subscribe"));
        Ok((exchange, agreed.ok_or_else(declined)?))
    }
}

async fn set_level(ready: &Ready, level: LogLevel) {
    if ready.era == Era::Legacy && ready.offers("logging") {
        _ = ready.ask("logging/setLevel", &format!(r#""level":"{}""#, level.name())).await;
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let subscriptions = &mut self.upstream.standing.lock().subscriptions;
        let Some((subscribers, _)) = subscriptions.get_mut(&self.uri) else { return };
        *subscribers -= 1;
        if *subscribers > 0 {
            return;
        }
        subscriptions.remove(&self.uri);
        let ready = self.upstream.status().and_then(Result::ok);
        if let Some(ready) = ready.filter(|ready| ready.era == Era::Legacy && !self.is_direct)
            && let Ok(exchange) =
                ready.errand("resources/unsubscribe", &format!(r#""uri":{}"#, quote(&self.uri)))
        {
            tokio::spawn(async { timeout(SUBSCRIBE_PATIENCE, exchange.response()).await });
        }
    }
}
