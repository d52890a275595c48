//! A server behind a URL: Streamable HTTP in either era, or the old HTTP+SSE if that is all it has.
//! Like any transport, this only moves frames between a [`Connection`] and the server.

mod endpoint;
mod post;
mod streams;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use briefgate_wire::{Kind, Message};
use http::{HeaderValue, Method};
use tokio::sync::{oneshot, watch};
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::timeout;
use url::Url;

use super::connection::our_id;
use super::peer::Peer;
use super::policy::Sent;
use super::{Cause, Connection, Failure};
use crate::config::Remote;
use crate::pipe::{Outbox, Outgoing, Queued};
use endpoint::Endpoint;

/// How long a notification or a response may take to be accepted.
const DELIVERY: Duration = Duration::from_secs(30);
/// How long the first requests wait for the session's own stream, on which a server may ask them
/// something. Some servers send that stream's headers only with its first event.
const STREAM_PATIENCE: Duration = Duration::from_millis(250);
const FAREWELL: Duration = Duration::from_secs(1);

struct Link {
    peer: Arc<Peer>,
    connection: Arc<Connection>,
    endpoint: Endpoint,
    /// What a legacy server said in answer to `initialize`, to be repeated in every request.
    session: OnceLock<HeaderValue>,
    version: OnceLock<HeaderValue>,
    /// Where messages go if the server has only the old transport.
    old_inbox: OnceLock<Url>,
}

/// Everything under way on a link. Dropping it ends them all.
#[derive(Default)]
struct Tasks {
    all: JoinSet<Option<u64>>,
    requests: HashMap<u64, AbortHandle>,
}

pub(super) fn connect(peer: &Arc<Peer>, remote: &Remote) -> Result<Arc<Connection>, Failure> {
    let (outbox, outgoing) = Outbox::new();
    let connection = Connection::new(peer, outbox);
    let link = Link {
        peer: Arc::clone(peer),
        connection: Arc::clone(&connection),
        endpoint: Endpoint::new(peer, remote)?,
        session: OnceLock::new(),
        version: OnceLock::new(),
        old_inbox: OnceLock::new(),
    };
    tokio::spawn(Arc::new(link).run(outgoing, peer.stop.subscribe()));
    Ok(connection)
}

impl Link {
    async fn run(self: Arc<Self>, outgoing: Outgoing, mut stop: watch::Receiver<bool>) {
        tokio::select! {
            () = self.carry(outgoing) => {}
            _ = stop.wait_for(|&stop| stop) => {}
        }
        self.connection.close(Failure::stopping());
        if self.session.get().is_some() {
            let farewell =
                self.endpoint.send(Method::DELETE, None, self.headers(), None, Sent::default());
            _ = timeout(FAREWELL, farewell).await;
        }
    }

    /// Returns when the connection is closed, or is retired and has no request left.
    async fn carry(self: &Arc<Self>, mut outgoing: Outgoing) {
        let mut tasks = Tasks::default();
        while self.connection.end().is_none() || !tasks.requests.is_empty() {
            tokio::select! {
                Some(ended) = tasks.all.join_next() => {
                    if let Ok(Some(id)) = ended {
                        tasks.requests.remove(&id);
                    }
                }
                queued = outgoing.next() => match queued {
                    Some(queued) => self.dispatch(queued, &mut tasks).await,
                    None => return,
                },
            }
        }
    }

    async fn dispatch(self: &Arc<Self>, Queued { message, room }: Queued, tasks: &mut Tasks) {
        let Ok(message) = Message::ours(message) else { return };
        let link = Arc::clone(self);
        if let Some(id) = message.id().and_then(our_id).filter(|_| message.kind() == Kind::Request)
        {
            // A request that was failed while it queued may be on its way over another connection.
            if !self.connection.is_waiting(id) {
                return;
            }
            let task = tasks.all.spawn(async move {
                if let Err(failure) = link.request(message, id).await {
                    link.connection.resolve(id, Err(failure));
                }
                Some(id)
            });
            tasks.requests.insert(id, task);
            return;
        }
        if message.method() == "notifications/initialized" {
            return self.begin_session(message, tasks).await;
        }
        if message.method() == "notifications/cancelled" {
            let id = message.param("requestId").and_then(our_id);
            id.and_then(|id| tasks.requests.remove(&id)).inspect(AbortHandle::abort);
            // For a modern server, closing the request's stream is the cancellation.
            if self.is_modern() {
                return;
            }
        }
        tasks.all.spawn(async move {
            if let Err(failure) = link.deliver(message, DELIVERY).await {
                tracing::warn!("{failure}");
            }
            drop(room);
            None
        });
    }

    /// No request may overtake `initialized`, so this is waited for. A server that missed it may
    /// refuse all that follows, so the session is then given up, before any request has been sent.
    async fn begin_session(self: &Arc<Self>, initialized: Message, tasks: &mut Tasks) {
        match self.deliver(initialized, DELIVERY.min(self.peer.start_timeout())).await {
            Ok(()) => {}
            Err(failure) if failure.cause == Cause::Refused => tracing::warn!("{failure}"),
            Err(mut failure) => {
                if failure.cause == Cause::Lost {
                    failure.cause = Cause::Stale;
                }
                return self.connection.close(failure);
            }
        }
        if self.old_inbox.get().is_none() {
            let (link, (opened, is_open)) = (Arc::clone(self), oneshot::channel());
            tasks.all.spawn(async move {
                link.follow_session(opened).await;
                None
            });
            _ = timeout(STREAM_PATIENCE, is_open).await;
        }
    }

    /// Posts a notification or a response.
    async fn deliver(&self, message: Message, patience: Duration) -> Result<(), Failure> {
        let answer = timeout(patience, self.post(message)).await;
        let answer = answer.map_err(|_| self.endpoint.broken("a message was never accepted"))??;
        answer.map(drop).map_err(|rejection| self.endpoint.failure(&rejection, self.sent("", None)))
    }

    fn is_modern(&self) -> bool {
        self.version.get().is_none() && self.old_inbox.get().is_none()
    }
}
