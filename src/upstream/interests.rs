//! What a server has been asked to keep doing: telling of changes, and logging. It outlasts the
//! server's restarts, and is asked for in the words of whichever era the server speaks.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use briefgate_wire::{Era, Json, JsonBuf, LogLevel, Message, quote, translate};
use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::exchange::Exchange;
use super::greet::refused;
use super::policy::FIRST_BACKOFF;
use super::waiter::{Aside, Heard};
use super::{Cause, Failure, ListKind, Ready};

/// How long a server gets to confirm one of these before the calls behind it go on regardless.
const CONFIRMATION: Duration = Duration::from_millis(500);
pub(super) const MOST_SUBSCRIPTIONS: usize = 4096;

#[derive(Default)]
pub(crate) struct Interests {
    log_level: Mutex<Option<LogLevel>>,
    /// By URI, with how many subscribers each has.
    subscriptions: Mutex<HashMap<String, (usize, Listening)>>,
    lists: Mutex<Listening>,
}

/// The task that keeps a `subscriptions/listen` open, if the server is modern. Dropping it cancels.
type Listening = JoinSet<()>;

impl Interests {
    /// Gives a server that has just started all that its predecessor was asked.
    pub(super) async fn restore(self: &Arc<Self>, ready: &Ready) {
        let level = *self.log_level.lock();
        let uris = Vec::from_iter(self.subscriptions.lock().keys().cloned());
        let lists = ListKind::NOTIFIED.map(ListKind::spelling).into_iter();
        let lists = lists.filter(|list| {
            ready.era == Era::Modern && ready.offers_flag(list.capability, "listChanged")
        });
        let filter: Vec<String> = lists.map(|list| format!(r#""{}":true"#, list.filter)).collect();
        let lists = (!filter.is_empty()).then(|| {
            let (listening, confirmed) = listen(ready, filter.join(","));
            *self.lists.lock() = listening;
            confirmed
        });
        let (interests, ready) = (Arc::clone(self), ready.clone());
        let restoring = tokio::spawn(async move {
            let updates = uris.iter().map(|uri| interests.ask_for_updates(&ready, uri));
            let level = level.map(|level| set_level(&ready, level));
            tokio::join!(join_all(level), join_all(updates), join_all(lists));
        });
        _ = timeout(CONFIRMATION, restoring).await;
    }

    /// Notes a level that a client's own request has set.
    pub(crate) fn note_log_level(&self, level: LogLevel) {
        *self.log_level.lock() = Some(level);
    }

    /// Has a legacy server log at least at this level. Whoever wants less filters for themselves.
    pub(crate) async fn widen_log_level(&self, ready: &Ready, level: LogLevel) {
        if self.log_level.lock().is_none_or(|set| level < set) {
            _ = timeout(CONFIRMATION, set_level(ready, level)).await;
            let set = &mut *self.log_level.lock();
            *set = Some(set.map_or(level, |set| set.min(level)));
        }
    }

    /// Returns whether it is the resource's first subscriber, or `None` if there is no room for it.
    pub(super) fn add_subscriber(&self, uri: &str) -> Option<bool> {
        let mut subscriptions = self.subscriptions.lock();
        (subscriptions.len() < MOST_SUBSCRIPTIONS || subscriptions.contains_key(uri)).then(|| {
            let (subscribers, _) = subscriptions.entry(uri.to_owned()).or_default();
            *subscribers += 1;
            *subscribers == 1
        })
    }

    /// Returns whether it was the resource's last subscriber.
    pub(super) fn remove_subscriber(&self, uri: &str) -> bool {
        let mut subscriptions = self.subscriptions.lock();
        let Some((subscribers, _)) = subscriptions.get_mut(uri) else { return false };
        *subscribers -= 1;
        *subscribers == 0 && subscriptions.remove(uri).is_some()
    }

    pub(super) async fn ask_for_updates(&self, ready: &Ready, uri: &str) -> Result<(), Failure> {
        if ready.era == Era::Legacy {
            let response =
                ready.ask("resources/subscribe", &format!(r#""uri":{}"#, quote(uri))).await?;
            let refusal = || refused(&ready.connection, "resources/subscribe", &response);
            return response.result().map(drop).ok_or_else(refusal);
        }
        let (listening, confirmed) =
            listen(ready, format!(r#""resourceSubscriptions":[{}]"#, quote(uri)));
        if let Some((_, slot)) = self.subscriptions.lock().get_mut(uri) {
            *slot = listening;
        }
        let is_agreed = |agreed: JsonBuf| agreed.json().items("resourceSubscriptions").count() > 0;
        let label = &ready.connection.peer.label;
        let declined = || Failure::new(format!("{label} sends no updates of this resource"));
        confirmed.await.is_ok_and(is_agreed).then_some(()).ok_or_else(declined)
    }
}

/// Keeps a subscription open for as long as the connection is, and gives what comes on it to the
/// listeners. The receiver gets the part of the filter that the server agreed to.
fn listen(ready: &Ready, filter: String) -> (Listening, oneshot::Receiver<JsonBuf>) {
    let (confirm, confirmed) = oneshot::channel();
    let (ready, mut confirm) = (ready.clone(), Some(confirm));
    let mut listening = JoinSet::new();
    listening.spawn(async move {
        let (peer, mut failures) = (&ready.connection.peer, 0);
        while ready.connection.end().is_none() {
            let pause = match ready.open_subscription(&filter).await {
                Ok((mut exchange, agreed)) => {
                    match confirm.take() {
                        Some(confirm) => _ = confirm.send(agreed),
                        None => peer.tell_of_gap(),
                    }
                    while let Heard::Aside(Aside::Notice(notice)) = exchange.next().await {
                        let plain = Message::ours(translate::for_subscription(&notice, None));
                        if let Ok(notice) = plain {
                            peer.tell(Aside::Notice(notice)).await;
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

impl Ready {
    /// A modern server's stream for this filter, given without its braces, and what it agreed to.
    pub(crate) async fn open_subscription(
        &self,
        filter: &str,
    ) -> Result<(Exchange, JsonBuf), Failure> {
        let members = format!(r#""notifications":{{{filter}}}"#);
        let mut exchange = self.send_ours("subscriptions/listen", &members)?;
        let agreed = match exchange.next().await {
            Heard::Aside(Aside::Notice(first)) => first.param("notifications").map(Json::to_buf),
            Heard::Aside(Aside::Question(_)) => None,
            Heard::Response(response) => response.map(|_| None)?,
        };
        let label = &self.connection.peer.label;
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
