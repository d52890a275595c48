//! The client: what it has said of itself, and sending it what is not a response. A legacy client
//! hears everything in its session, and a modern one only what it listens for.
//!
//! Servers are ready before a legacy client is, since our answer to `initialize` waits for theirs.
//! What they say in the meantime is deferred until the client's handshake is complete.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use briefgate_wire::{Hello, Json, LogLevel, Message, Revision, rpc, translate};
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::request::Request;
use crate::agents::{self, Agent};
use crate::pipe::Outbox;
use crate::upstream::ListKind;

const MOST_BYTES_DEFERRED: usize = 1 << 20;

/// Who reads what a session sends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Audience {
    /// The gateway's only client, for whom everything goes down one pipe. A server may be kept
    /// waiting while this one is not reading, since no other client is held up by that.
    Alone,
    /// One client among others.
    OneOfMany,
    /// All the modern clients that announce one name. Nothing tells them apart.
    Namesakes,
}

pub(crate) struct Client {
    pub(super) outbox: Outbox,
    pub(super) audience: Audience,
    /// Tells this session from the others of the process.
    pub(crate) number: u64,
    known: Mutex<Option<(Arc<Hello>, &'static Agent)>>,
    /// A legacy client's. A modern one names a level in each request.
    pub(super) log_level: Mutex<Option<LogLevel>>,
    session: Mutex<LegacySession>,
    /// For each [`ListKind`], a single permit, so that at most one notice of its change is queued.
    changes: [Arc<Semaphore>; 4],
    /// Open `subscriptions/listen` requests, by a number of ours.
    pub(super) listeners: Mutex<HashMap<u64, Listening>>,
}

enum LegacySession {
    None,
    Opening(Handshake),
    Open,
}

#[derive(Default)]
struct Handshake {
    is_answered: bool,
    is_confirmed: bool,
    deferred: Vec<Vec<u8>>,
    deferred_bytes: usize,
}

pub(super) struct Listening {
    pub(super) id: Vec<u8>,
    pub(super) outbox: Outbox,
    /// The methods of the list changes that it wants.
    pub(super) lists: Vec<&'static str>,
    pub(super) uris: Vec<String>,
}

impl Client {
    pub(super) fn new(outbox: Outbox, audience: Audience) -> Self {
        Self {
            outbox,
            audience,
            number: fresh_number(),
            known: Mutex::default(),
            log_level: Mutex::default(),
            session: Mutex::new(LegacySession::None),
            changes: ListKind::ALL.map(|_| Arc::new(Semaphore::new(1))),
            listeners: Mutex::default(),
        }
    }

    pub(super) fn note_hello(&self, hello: &Arc<Hello>) {
        *self.known.lock() = Some((Arc::clone(hello), agents::by_mcp_name(hello.name())));
    }

    /// What the client has said of itself, if it has said anything yet.
    pub(crate) fn known(&self) -> Option<Arc<Hello>> {
        self.known.lock().as_ref().map(|(hello, _)| Arc::clone(hello))
    }

    pub(crate) fn hello(&self) -> Arc<Hello> {
        self.known().unwrap_or_else(|| Arc::new(Hello::ours()))
    }

    /// The revision that was agreed with the client.
    pub(crate) fn revision(&self) -> Revision {
        self.known().map_or(Revision::OLDEST, |hello| hello.revision)
    }

    pub(crate) fn has_session(&self) -> bool {
        self.known().is_some_and(|hello| hello.has_session())
    }

    pub(crate) fn agent(&self) -> &'static Agent {
        self.known.lock().as_ref().map_or(&Agent::UNKNOWN, |&(_, agent)| agent)
    }

    /// Whether the client should get a line that was logged in the course of this request.
    pub(super) fn wants_log(&self, request: &Request, line: &Message) -> bool {
        match request.envelope() {
            Some(envelope) => envelope.log_level.is_some_and(|level| level.admits(line)),
            None => self.log_level.lock().is_none_or(|level| level.admits(line)),
        }
    }

    /// Sends a message about one of the client's requests.
    pub(super) async fn tell(&self, request: &Request, message: Vec<u8>) {
        match &request.stream {
            Some(stream) => _ = stream.send(message).await,
            None if self.audience == Audience::Alone => _ = self.outbox.send(message).await,
            None => self.push(message),
        }
    }

    /// Sends a message in the legacy session, if there is one.
    pub(super) async fn send(&self, message: Vec<u8>) {
        if self.audience != Audience::Alone {
            self.push(message);
        } else if let Some(message) = self.defer(message) {
            _ = self.outbox.send(message).await;
        }
    }

    /// The same without waiting. See [`Outbox::push`].
    pub(crate) fn push(&self, message: Vec<u8>) {
        match self.defer(message) {
            Some(message) if self.audience == Audience::Alone => self.outbox.push(message),
            Some(message) => _ = self.outbox.offer(message),
            None => {}
        }
    }

    /// Says that a list has changed.
    pub(crate) fn announce(&self, kind: ListKind) {
        let change = rpc::notification(kind.spelling().changed, None);
        if let Ok(change) = Message::ours(change)
            && let Some(change) = self.pass_change(kind, &change)
        {
            self.push(change);
        }
    }

    /// Passes on the news that a list has changed, or returns it for a client that may be waited for.
    /// Another may never open its stream, and the same news waiting there once is enough.
    pub(super) fn pass_change(&self, kind: ListKind, change: &Message) -> Option<Vec<u8>> {
        self.tell_listeners(change);
        let change = change.json().bytes().to_vec();
        if self.audience == Audience::Alone {
            return Some(change);
        }
        self.outbox.offer_once(self.defer(change)?, &self.changes[kind as usize]);
        None
    }

    /// Gives a list's change or a resource's update to those that listen for it.
    pub(super) fn tell_listeners(&self, change: &Message) {
        let (method, uri) = (change.method(), change.param("uri").and_then(Json::as_str));
        for listener in self.listeners.lock().values() {
            let wants_uri = |uri: &str| listener.uris.iter().any(|wanted| covers(wanted, uri));
            if listener.lists.contains(&method) || uri.as_deref().is_some_and(wants_uri) {
                listener.outbox.offer(translate::for_subscription(change, Some(&listener.id)));
            }
        }
    }

    /// The client has turned out to be a legacy one.
    pub(super) fn open_session(&self) {
        let mut session = self.session.lock();
        if matches!(*session, LegacySession::None) {
            *session = LegacySession::Opening(Handshake::default());
        }
    }

    pub(crate) fn is_legacy(&self) -> bool {
        !matches!(*self.session.lock(), LegacySession::None)
    }

    /// Our answer to `initialize` is on its way.
    pub(crate) fn note_answered(&self) {
        self.advance(|handshake| handshake.is_answered = true);
    }

    /// The client has sent `initialized`, or shown in another way that it considers itself so.
    pub(super) fn note_confirmed(&self) {
        self.advance(|handshake| handshake.is_confirmed = true);
    }

    fn advance(&self, step: impl FnOnce(&mut Handshake)) {
        let mut session = self.session.lock();
        let LegacySession::Opening(handshake) = &mut *session else { return };
        step(handshake);
        if handshake.is_answered && handshake.is_confirmed {
            handshake.deferred.drain(..).for_each(|deferred| self.outbox.push(deferred));
            *session = LegacySession::Open;
        }
    }

    /// Gives the message back if it can be sent now.
    fn defer(&self, message: Vec<u8>) -> Option<Vec<u8>> {
        match &mut *self.session.lock() {
            LegacySession::Open => return Some(message),
            LegacySession::Opening(handshake) if handshake.deferred_bytes < MOST_BYTES_DEFERRED => {
                handshake.deferred_bytes += message.len();
                handshake.deferred.push(message);
            }
            LegacySession::Opening(_) | LegacySession::None => {}
        }
        None
    }
}

/// An update may be of a part of the resource that was subscribed to.
pub(super) fn covers(subscribed: &str, updated: &str) -> bool {
    updated.strip_prefix(subscribed).is_some_and(|rest| {
        rest.is_empty() || subscribed.ends_with('/') || rest.starts_with(['/', '#', '?'])
    })
}

/// A number that nothing else in this process has been given.
pub(super) fn fresh_number() -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    LAST.fetch_add(1, Relaxed)
}
