//! What we send a client outside any one request. A legacy client hears everything in its session,
//! and a modern one only what it listens for.
//!
//! Servers are ready before a legacy client is, since our answer to `initialize` waits for theirs.
//! What they say in the meantime is deferred until the client's handshake is complete.

use std::collections::HashMap;
use std::sync::Arc;

use briefgate_wire::{Json, Message, rpc, translate};
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::questions::Questions;
use crate::pipe::Outbox;
use crate::upstream::ListKind;

const MOST_BYTES_DEFERRED: usize = 1 << 20;

pub(super) struct Client {
    pub(super) outbox: Outbox,
    /// Whether a server may be kept waiting while this client is not reading. It must not be if it
    /// has other clients, or if this one may never open the stream.
    may_wait: bool,
    session: Mutex<LegacySession>,
    /// For each [`ListKind`], the one place in the outbox for the news that it has changed.
    changes: [Arc<Semaphore>; 4],
    /// Open `subscriptions/listen` requests, by a number of ours.
    pub(super) listeners: Mutex<HashMap<u64, Listening>>,
    pub(super) questions: Mutex<Questions>,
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
    pub(super) fn new(outbox: Outbox, may_wait: bool, most_questions: usize) -> Self {
        let (session, questions) =
            (Mutex::new(LegacySession::None), Mutex::new(Questions::new(most_questions)));
        let changes = ListKind::ALL.map(|_| Arc::new(Semaphore::new(1)));
        Self { outbox, may_wait, session, changes, listeners: Mutex::default(), questions }
    }

    /// Sends a message in the legacy session, if there is one.
    pub(super) async fn send(&self, message: Vec<u8>) {
        match self.defer(message) {
            Some(message) if self.may_wait => _ = self.outbox.send(message).await,
            Some(message) => _ = self.outbox.offer(message),
            None => {}
        }
    }

    /// The same without waiting. See [`Outbox::push`].
    pub(super) fn push(&self, message: Vec<u8>) {
        match self.defer(message) {
            Some(message) if self.may_wait => self.outbox.push(message),
            Some(message) => _ = self.outbox.offer(message),
            None => {}
        }
    }

    /// Says that a list has changed.
    pub(super) fn announce(&self, kind: ListKind) {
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
        if self.may_wait {
            return Some(change);
        }
        self.outbox.offer_once(self.defer(change)?, &self.changes[kind as usize]);
        None
    }

    /// Gives a list's change or a resource's update to those that listen for it.
    pub(super) fn tell_listeners(&self, change: &Message) {
        let (method, uri) = (change.method(), change.param("uri").and_then(Json::as_str));
        for listener in self.listeners.lock().values() {
            let wants_uri = |uri: &str| listener.uris.iter().any(|own| covers(own, uri));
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

    pub(super) fn is_legacy(&self) -> bool {
        !matches!(*self.session.lock(), LegacySession::None)
    }

    /// Our answer to `initialize` is on its way.
    pub(super) fn note_answered(&self) {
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
