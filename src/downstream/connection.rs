//! One session's messages, however they travel: a task for each request, and cancellation, batches and bad input.

use std::sync::Arc;

use briefgate_wire::rpc::{self, Code, Refusal};
use briefgate_wire::{Incoming, Invalid, Kind, Message, Revision};
use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};
use tokio::task::{AbortHandle, JoinHandle};

use crate::intercept::Session;
use crate::pipe::Outbox;
use crate::proxy::{self, Reply, Request};

pub(super) struct Connection {
    pub(super) session: Arc<Session>,
    in_flight: Mutex<InFlight>,
    /// Woken when the last request in flight ends.
    became_idle: Notify,
}

/// Keyed by a number of ours, since a client may use one id twice.
#[derive(Default)]
struct InFlight {
    last_number: u64,
    requests: HashMap<u64, (Arc<Request>, Option<AbortHandle>)>,
}

/// A request's place in [`InFlight`], which it keeps until its response is queued.
struct Ticket {
    connection: Arc<Connection>,
    number: u64,
    request: Arc<Request>,
}

/// The way back for the response to one frame.
pub(super) enum Return {
    /// The pipe that all frames share.
    Pipe(Outbox),
    /// A channel for this frame alone. It is dropped if there is no response.
    Channel(oneshot::Sender<Reply>),
}

impl Connection {
    pub(super) fn new(session: Arc<Session>) -> Arc<Self> {
        Arc::new(Self { session, in_flight: Mutex::default(), became_idle: Notify::new() })
    }

    /// `stream` takes what else there is to say about the frame's requests, if not the session's own
    /// outbox. Returns what cancels a single request. Waits only if a refusal has to.
    pub(super) async fn accept(
        self: &Arc<Self>,
        incoming: Incoming,
        back: Return,
        stream: Option<Outbox>,
    ) -> Option<AbortHandle> {
        let sorted = match incoming {
            Incoming::Single(message) => self.sort(message, stream),
            Incoming::Batch(messages) if self.revision().batches => {
                self.accept_batch(messages, back, stream).await;
                return None;
            }
            Incoming::Batch(_) => {
                let reason =
                    "batches exist only in revision 2025-03-26; send each message by itself";
                Err(Reply::refusal(
                    &Refusal::new(Code::InvalidRequest, reason),
                    self.revision().unknown_id,
                ))
            }
        };
        let ticket = match sorted {
            Ok(ticket) => ticket?,
            Err(refusal) => {
                back.send(refusal).await;
                return None;
            }
        };
        let task = self.spawn(ticket.number, async move {
            let (reply, claim) = ticket.connection.session.answer(&ticket.request).await;
            if back.send(reply).await {
                ticket.connection.session.sent(&ticket.request, claim);
            }
        });
        Some(task.abort_handle())
    }

    /// Ends the session, and then whatever it still waits for from a shared server.
    pub(super) async fn stop(&self) {
        self.session.proxy.stop().await;
        // The calls that were cut off have their errors to send first.
        tokio::task::yield_now().await;
        let tasks = Vec::from_iter(self.in_flight.lock().requests.values().cloned());
        tasks.into_iter().filter_map(|(_, task)| task).for_each(|task| task.abort());
    }

    /// Returns when no request is in flight.
    pub(super) async fn idle(&self) {
        while !self.in_flight.lock().requests.is_empty() {
            self.became_idle.notified().await;
        }
    }

    /// The members run side by side, and their responses go out together.
    async fn accept_batch(
        self: &Arc<Self>,
        messages: Vec<Result<Message, Box<Invalid>>>,
        back: Return,
        stream: Option<Outbox>,
    ) {
        let (mut responses, mut tasks) = (Vec::new(), Vec::new());
        for message in messages {
            match self.sort(message, stream.clone()) {
                Ok(None) => {}
                Err(refusal) => responses.push(refusal.response),
                Ok(Some(ticket)) => tasks.push(self.spawn(ticket.number, async move {
                    (ticket.connection.session.answer(&ticket.request).await, ticket)
                })),
            }
        }
        let has_tasks = !tasks.is_empty();
        let respond = async move {
            let mut answered = Vec::new();
            for task in tasks {
                if let Ok(((Reply { response, .. }, claim), ticket)) = task.await {
                    responses.push(response);
                    answered.push((ticket, claim));
                }
            }
            let all = Reply { response: rpc::array(&responses), error_code: None };
            if !responses.is_empty() && back.send(all).await {
                for (ticket, claim) in answered {
                    ticket.connection.session.sent(&ticket.request, claim);
                }
            }
        };
        // Tickets bound the number of tasks. A batch without one is answered here.
        if has_tasks { drop(tokio::spawn(respond)) } else { respond.await }
    }

    /// Deals at once with all but a request, which gets a ticket or else a refusal.
    fn sort(
        self: &Arc<Self>,
        message: Result<Message, Box<Invalid>>,
        stream: Option<Outbox>,
    ) -> Result<Option<Ticket>, Reply> {
        match message {
            Ok(message) if message.kind() == Kind::Request => {
                return self.admit(Request::new(message, stream)).map(Some);
            }
            Ok(message) if message.method() == "notifications/cancelled" => self.cancel(message),
            Ok(message) => proxy::hear(&self.session.proxy, message),
            Err(invalid) if invalid.outline.is_response() => {
                proxy::hear_broken_response(&self.session.proxy, &invalid)
            }
            Err(invalid) => {
                let id = invalid.outline.id();
                let id = id.as_ref().map(|id| id.json().bytes()).or(self.revision().unknown_id);
                return Err(Reply::refusal(&Refusal::new(invalid.code, invalid.reason), id));
            }
        }
        Ok(None)
    }

    fn revision(&self) -> Revision {
        self.session.proxy.client.revision()
    }

    fn admit(self: &Arc<Self>, request: Request) -> Result<Ticket, Reply> {
        let limit = self.session.gateway.config.limits.calls_in_flight;
        if self.in_flight.lock().requests.len() >= limit {
            let reason = format!(
                "{limit} requests are in flight already (limits.calls_in_flight); this one did not run"
            );
            return Err(request.refuse(&Refusal::internal(reason)));
        }
        self.session.admit(&request.message);
        let request = Arc::new(request);
        let mut in_flight = self.in_flight.lock();
        in_flight.last_number += 1;
        let number = in_flight.last_number;
        in_flight.requests.insert(number, (Arc::clone(&request), None));
        Ok(Ticket { connection: Arc::clone(self), number, request })
    }

    fn spawn<T: Send + 'static>(
        &self,
        number: u64,
        work: impl Future<Output = T> + Send + 'static,
    ) -> JoinHandle<T> {
        // Spawning copies a future several times over, and a request's takes kilobytes.
        let task = tokio::spawn(Box::pin(work));
        if let Some((_, abort)) = self.in_flight.lock().requests.get_mut(&number) {
            *abort = Some(task.abort_handle());
        }
        task
    }

    /// Dropping a request's task is all that cancelling takes: the server is told, and a briefing
    /// that was claimed is released. For a request that has been answered there is nothing to undo.
    fn cancel(&self, notice: Message) {
        let Some(id) = notice.param("requestId") else { return };
        let is_meant =
            |request: &Request| request.message.id().is_some_and(|its| its.same_handle(id));
        let meant =
            self.in_flight.lock().requests.values().find(|(request, _)| is_meant(request)).cloned();
        if let Some((request, Some(task))) = meant {
            _ = request.cancellation.set(notice);
            task.abort();
        }
    }
}

impl Return {
    /// Returns whether the client is still there.
    async fn send(self, reply: Reply) -> bool {
        match self {
            Self::Pipe(outbox) => outbox.send(reply.response).await,
            Self::Channel(sender) => sender.send(reply).is_ok(),
        }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut in_flight = self.connection.in_flight.lock();
        in_flight.requests.remove(&self.number);
        if in_flight.requests.is_empty() {
            self.connection.became_idle.notify_one();
        }
    }
}
