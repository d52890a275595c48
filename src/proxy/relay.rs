//! Traffic that belongs to no call: notifications both ways, a server's requests, and the client's
//! responses to those.

use std::sync::Arc;

use briefgate_wire::{Era, Invalid, Json, JsonBuf, Kind, Message};

use futures_util::future::BoxFuture;

use super::client::covers;
use super::links;
use super::state::{Proxy, Setup};

use crate::upstream::{Aside, ListKind, Listener};

impl Proxy {
    /// A proxy that hears what its servers say outside any call.
    pub(crate) fn open(setup: Setup) -> Arc<Self> {
        let proxy = Arc::new(Self::with(setup));
        let listener = Arc::downgrade(&proxy);
        proxy.upstreams().iter().for_each(|upstream| upstream.peer.add_listener(listener.clone()));
        proxy
    }
}

impl Listener for Proxy {
    fn heard(&self, number: usize, aside: Aside) -> BoxFuture<'_, ()> {
        let place = self.catalogue.place(number);
        Box::pin(async move {
            match aside {
                Aside::Question(question) if self.client.is_legacy() => {
                    let prefix = self.task_ids.prefix(&self.upstreams()[place]);
                    self.questions.relay(question, None, prefix);
                }
                Aside::Question(question) => self.rounds.lock().keep_for_next_call(place, question),
                Aside::Notice(notice) => {
                    if let Some(onward) = pass_notification(self, place, notice) {
                        self.client.send(onward).await;
                    }
                }
            }
        })
    }

    fn missed(&self, upstream: usize) {
        self.catalogue.recheck(self.catalogue.place(upstream));
    }
}

/// A notification or response from the client. Cancellations are the transport's to handle.
pub(crate) fn hear(proxy: &Proxy, message: Message) {
    if message.kind() == Kind::Response {
        let id = message.id().map(Json::to_buf);
        proxy.questions.hear_answer(id.as_ref().map(JsonBuf::json), Ok(message));
    } else if message.method() == "notifications/initialized" {
        // Each server was sent its own as soon as it was ready.
        proxy.client.note_confirmed();
    } else if message.method() == "notifications/progress" {
        proxy.questions.hear_progress(message);
    } else if message.method() == "tools/call" {
        // A lenient server would run it, and it would not have been checked.
        tracing::warn!("dropped a `tools/call` that has no `id`");
    } else {
        let era = if proxy.client.is_legacy() { Era::Legacy } else { Era::Modern };
        let running = proxy.catalogue.unshared().filter_map(|upstream| upstream.started());
        for ready in running.filter(|ready| ready.era == era) {
            ready.connection.offer(message.json().bytes().to_vec());
        }
    }
}

/// The client's response could not be read, and the server must not wait for it.
pub(crate) fn hear_broken_response(proxy: &Proxy, invalid: &Invalid) {
    let reason = format!("the client's answer was refused: {}", invalid.reason);
    proxy.questions.hear_answer(invalid.outline.id().as_ref().map(JsonBuf::json), Err(reason));
}

/// Tells those who listen for it, and returns what the legacy session should hear. Of a shared
/// server's notifications, that is only what is certainly meant for this client.
fn pass_notification(proxy: &Proxy, place: usize, notice: Message) -> Option<Vec<u8>> {
    let (method, upstream) = (notice.method(), &proxy.upstreams()[place]);
    let changed = || ListKind::ALL.into_iter().filter(|kind| kind.spelling().changed == method);
    if let Some(first) = changed().next() {
        changed().for_each(|kind| proxy.catalogue.invalidate(kind, place));
        return proxy.client.pass_change(first, &notice);
    }
    if method == "notifications/resources/updated" {
        let aliases = links::aliases(&proxy.catalogue, place, notice.param("uri"));
        let update = notice.edited(aliases.unwrap_or_default()).ok()?;
        proxy.client.tell_listeners(&update);
        let uri = update.param("uri")?.as_str()?.into_owned();
        let is_wanted = || proxy.subscriptions.lock().keys().any(|wanted| covers(wanted, &uri));
        return (!upstream.peer.is_shared || is_wanted()).then(|| update.into_bytes());
    }
    (!upstream.peer.is_shared)
        .then(|| proxy.task_ids.prefix(upstream).add(&notice).apply(notice.json()))
}
