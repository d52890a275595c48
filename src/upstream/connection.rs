//! One connection to a server, whatever carries it: the requests that wait on it, and whose each
//! message from the server is.
//!
//! Every request goes out under an id of ours, so that clients' ids and those of our own requests cannot
//! collide.

use std::sync::Arc;
use std::time::Duration;

use briefgate_wire::rpc::{self, Code};
use briefgate_wire::{Incoming, Invalid, Json, JsonBuf, Kind, Message, translate};
use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::peer::Peer;
use super::waiter::{Aside, Party, Waiter};
use super::{Failure, Question};
use crate::pipe::Outbox;

pub(crate) struct Connection {
    pub(super) peer: Arc<Peer>,
    pub(super) outbox: Outbox,
    pub(super) state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    pub(super) last_id: u64,
    pub(super) waiting: HashMap<u64, Waiter>,
    /// The server's own open requests, by its id for them, and how to say that it withdraws one.
    asked: Vec<(JsonBuf, oneshot::Sender<Message>)>,
    /// Whether a client's request has been sent on it, and whether one has been answered.
    pub(super) is_used: bool,
    pub(super) has_served: bool,
    pub(super) end: Option<(Failure, Instant)>,
}

/// The call that a server's request or log line comes from.
enum Parent {
    Call(u64),
    None,
    /// Calls of several clients are running, and a legacy server on stdio does not say which.
    Unclear,
}

impl Connection {
    pub(super) fn new(peer: &Arc<Peer>, outbox: Outbox) -> Arc<Self> {
        Arc::new(Self { peer: Arc::clone(peer), outbox, state: Mutex::default() })
    }

    /// How long a call may go without progress.
    pub(super) fn timeout(&self) -> Option<Duration> {
        self.peer.server.timeout
    }

    /// Takes in a frame from the server, and returns those parts of it that were meant as no
    /// request or response. `stream` is the request in whose response it came, if the transport tells.
    pub(super) async fn receive(&self, incoming: Incoming, stream: Option<u64>) -> Vec<Invalid> {
        let messages = match incoming {
            Incoming::Single(message) => vec![message],
            Incoming::Batch(messages) => messages,
        };
        let mut strays = Vec::new();
        for message in messages {
            match message {
                Ok(message) => self.accept(message, stream).await,
                Err(invalid) => strays.extend(self.reject(*invalid)),
            }
        }
        strays
    }

    async fn accept(&self, message: Message, stream: Option<u64>) {
        let unclaimed = match message.kind() {
            Kind::Response => {
                let Some(id) = message.id().and_then(our_id) else { return };
                return self.resolve(id, Ok(message));
            }
            Kind::Request => self.take_request(message, stream),
            Kind::Notification => self.take_notification(message, stream),
        };
        if let Some(aside) = unclaimed {
            self.peer.tell(aside).await;
        }
    }

    /// What was meant as a message fails its own request.
    fn reject(&self, invalid: Invalid) -> Option<Invalid> {
        let Invalid { reason, outline, .. } = &invalid;
        match outline.id() {
            Some(id) if outline.is_response() => {
                let text = format!("the answer from {} was refused: {reason}", self.peer.label);
                self.resolve(our_id(id.json())?, Err(Failure::new(text)));
            }
            Some(id) if outline.is_request() => {
                self.offer(rpc::error(Some(id.json().bytes()), invalid.code, reason));
            }
            _ => return Some(invalid),
        }
        None
    }

    /// Gives the request to the call that caused it, or returns it if there is none.
    fn take_request(&self, request: Message, stream: Option<u64>) -> Option<Aside> {
        let id = request.id()?.to_buf();
        let refuse = |reason| rpc::error(Some(id.json().bytes()), Code::InternalError, reason);
        let mut state = self.state.lock();
        state.asked.retain(|(_, withdraw)| !withdraw.is_closed());
        let answer = match state.parent(stream) {
            _ if request.method() == "ping" => rpc::result(id.json().bytes(), b"{}"),
            _ if state.asked.len() >= self.peer.limits.calls_in_flight => {
                refuse("too many requests are waiting for the client (limits.calls_in_flight)")
            }
            Parent::Unclear => {
                refuse("briefgate cannot tell which of several running calls this request is for")
            }
            parent => {
                let (withdraw, withdrawn) = oneshot::channel();
                state.asked.push((id, withdraw));
                let question = Question::new(request, self.outbox.clone(), withdrawn);
                return state.deliver(parent, Aside::Question(question));
            }
        };
        drop(state);
        self.offer(answer);
        None
    }

    /// Gives the notification to the request that it is about, or returns it if there is none.
    fn take_notification(&self, notice: Message, stream: Option<u64>) -> Option<Aside> {
        let mut state = self.state.lock();
        if let Some(id) = translate::subscription(&notice) {
            let waiter = state.waiting.get_mut(&our_id(id)?)?;
            waiter.hear(Aside::Notice(notice));
            return None;
        }
        let parent = match notice.method() {
            "notifications/cancelled" => return state.withdraw(notice.clone()).and(None),
            "notifications/progress" => state.note_progress(notice.param("progressToken")?),
            // A change is news for all who listen, whichever call made it.
            "notifications/resources/updated" => Parent::None,
            method if method.ends_with("/list_changed") => Parent::None,
            _ => state.parent(stream),
        };
        state.deliver(parent, Aside::Notice(notice))
    }

    /// Ends the wait for the request with this id. An answer to one that was cancelled is dropped.
    pub(super) fn resolve(&self, id: u64, outcome: Result<Message, Failure>) {
        let state = &mut *self.state.lock();
        if let Some(waiter) = state.waiting.get_mut(&id) {
            state.has_served |= waiter.party.is_some() && outcome.is_ok();
            waiter.finish(outcome);
        }
    }

    pub(super) fn is_waiting(&self, id: u64) -> bool {
        self.state.lock().waiting.get(&id).is_some_and(Waiter::is_open)
    }

    /// Sends a notification, unless the server has stopped reading.
    pub(crate) fn offer(&self, message: Vec<u8>) {
        if !self.outbox.offer(message) && self.end().is_none() {
            let label = &self.peer.label;
            tracing::warn!("{label} is not reading its input, so a message to it was dropped");
        }
    }

    /// Takes no new requests. Those under way may still be answered.
    pub(super) fn retire(&self, failure: Failure) -> Failure {
        self.state.lock().end.get_or_insert((failure, Instant::now())).0.clone()
    }

    /// Fails every request, now and from now on, and closes the server's input.
    pub(super) fn close(&self, failure: Failure) {
        let failure = self.retire(failure);
        let mut state = self.state.lock();
        state.asked.clear();
        state.waiting.values_mut().for_each(|waiter| waiter.finish(Err(failure.clone())));
        self.outbox.close();
    }

    /// Why and when the connection ended, if it has.
    pub(crate) fn end(&self) -> Option<(Failure, Instant)> {
        self.state.lock().end.clone()
    }
}

impl State {
    /// Where the transport does not tell, any running call will do, if all are one client's. Of one
    /// caller's calls, those that wait for an answer come last: they have asked what they had to ask.
    fn parent(&self, stream: Option<u64>) -> Parent {
        let calls = || self.waiting.iter().filter(|(_, waiter)| waiter.hears_asides());
        if let Some(id) = stream {
            let is_call = self.waiting.get(&id).is_some_and(Waiter::hears_asides);
            return if is_call { Parent::Call(id) } else { Parent::None };
        }
        let any_running = calls().any(|(_, waiter)| !waiter.is_parked);
        let candidates = || calls().filter(|(_, waiter)| waiter.is_parked != any_running);
        let has_rival = |call: &Waiter| {
            candidates().any(|(_, other)| other.party != call.party)
                || calls().any(|(_, other)| other.caller() != call.caller())
        };
        match candidates().max_by_key(|&(id, _)| id) {
            Some((_, newest)) if has_rival(newest) => Parent::Unclear,
            Some((&id, _)) => Parent::Call(id),
            None => Parent::None,
        }
    }

    fn deliver(&mut self, parent: Parent, aside: Aside) -> Option<Aside> {
        match parent {
            Parent::Call(id) => self.waiting.get_mut(&id)?.hear(aside),
            Parent::None => return Some(aside),
            Parent::Unclear => {}
        }
        None
    }

    /// Progress extends a request's time limit.
    fn note_progress(&mut self, token: Json<'_>) -> Parent {
        let has_token = |waiter: &Waiter| {
            waiter.is_open()
                && waiter.token.as_ref().is_some_and(|known| known.json().same_handle(token))
        };
        let Some((&id, waiter)) = self.waiting.iter_mut().find(|(_, waiter)| has_token(waiter))
        else {
            return Parent::None;
        };
        waiter.note_activity();
        if waiter.party == Some(Party::Piped) { Parent::None } else { Parent::Call(id) }
    }

    /// A legacy server cancels a request of its own, and a modern one a subscription of ours.
    fn withdraw(&mut self, notice: Message) -> Option<()> {
        let id = notice.param("requestId")?;
        if let Some(place) = self.asked.iter().position(|(asked, _)| asked.json().same_handle(id)) {
            return self.asked.swap_remove(place).1.send(notice).ok();
        }
        let waiter = self.waiting.get_mut(&our_id(id)?).filter(|waiter| waiter.is_subscription)?;
        waiter.finish(Err(Failure::new("the server ended the subscription")));
        Some(())
    }
}

/// Some servers turn a number into a string on its way back.
pub(super) fn our_id(id: Json<'_>) -> Option<u64> {
    id.as_u64().or_else(|| id.as_str()?.parse().ok())
}
