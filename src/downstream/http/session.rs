//! One session on HTTP: a legacy client's, or that of the modern clients that nothing tells apart.

use std::ops::Deref;
use std::sync::Arc;

use briefgate_wire::Json;
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::config::Member;
use crate::downstream::connection::Connection;
use crate::intercept::{Caller, Gateway, Session};
use crate::pipe::{Outbox, Outgoing};

/// A session is found only by its own subject, which is empty where there is no sign-in.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub(super) subject: String,
    pub(super) is_legacy_session: bool,
    pub(super) id: u128,
}

/// How a session comes to be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Here,
    /// Its `initialize` went to another replica.
    Elsewhere,
    /// The same, but Redis is down and cannot say what the client is able to do.
    Unknown,
}

pub(super) struct HttpSession {
    pub(super) key: Key,
    pub(super) caller: Caller,
    pub(super) origin: Origin,
    /// Replaced when the config or the member's groups change. Whatever works on a request has a copy.
    pub(super) connection: Mutex<Arc<Connection>>,
    pub(super) outbox: Outbox,
    /// What waits for the session's own stream, and the number of the latest GET, which alone reads it.
    pub(super) unsent: Mutex<(Outgoing, u64)>,
    /// How many HTTP exchanges are open, and when the last one ended.
    activity: Mutex<(usize, Instant)>,
}

/// A session, which is not idle while this lasts.
pub(super) struct Lease(Arc<HttpSession>);

impl Key {
    pub(super) fn new(member: Option<&Arc<Member>>, is_legacy_session: bool, id: u128) -> Self {
        let subject = member.map(|member| member.subject.clone()).unwrap_or_default();
        Self { subject, is_legacy_session, id }
    }
}

impl HttpSession {
    pub(super) fn new(
        key: Key,
        (caller, origin): (Caller, Origin),
        gateway: &Arc<Gateway>,
        member: Option<&Arc<Member>>,
    ) -> Arc<Self> {
        let (outbox, outgoing) = Outbox::new();
        let connection = connect(gateway, member, &caller, &outbox, origin != Origin::Here);
        Arc::new(Self {
            key,
            caller,
            origin,
            connection: Mutex::new(connection),
            outbox,
            unsent: Mutex::new((outgoing, 0)),
            activity: Mutex::new((0, Instant::now())),
        })
    }

    /// Brings the session up to date, and returns the connection that it had if that takes a new one.
    ///
    /// A new config waits until no request is in flight, so that an answer or a cancellation still
    /// finds its call. New groups do not wait.
    pub(super) fn renew(
        &self,
        gateway: &Arc<Gateway>,
        member: Option<&Arc<Member>>,
    ) -> Option<Arc<Connection>> {
        let mut connection = self.connection.lock();
        let is_current = Arc::ptr_eq(&connection.session.gateway, gateway);
        if connection.session.member.as_ref() == member && (is_current || is_in_use(&connection)) {
            return None;
        }
        let next = connect(gateway, member, &self.caller, &self.outbox, true);
        if is_current {
            next.session.announce_all();
        }
        Some(std::mem::replace(&mut connection, next))
    }

    pub(super) fn connection(&self) -> Arc<Connection> {
        Arc::clone(&self.connection.lock())
    }

    pub(super) fn idle_since(&self) -> Option<Instant> {
        let (open, since) = *self.activity.lock();
        (open == 0).then_some(since)
    }
}

/// Whether a request still needs the connection. Each one in flight holds a reference besides ours.
pub(super) fn is_in_use(connection: &Arc<Connection>) -> bool {
    Arc::strong_count(connection) > 1 || connection.session.proxy.is_between_rounds()
}

fn connect(
    gateway: &Arc<Gateway>,
    member: Option<&Arc<Member>>,
    caller: &Caller,
    outbox: &Outbox,
    has_begun: bool,
) -> Arc<Connection> {
    let opened = Session::open(gateway, member.cloned(), caller.clone(), outbox.clone());
    if let Caller::Client(_, stored) = caller
        && has_begun
        && let Ok(params) = Json::parse(&stored.params, gateway.config.limits.json_depth)
    {
        opened.resume(params);
    }
    Connection::new(opened)
}

impl Lease {
    pub(super) fn new(session: &Arc<HttpSession>) -> Self {
        session.activity.lock().0 += 1;
        Self(Arc::clone(session))
    }
}

impl Deref for Lease {
    type Target = HttpSession;

    fn deref(&self) -> &HttpSession {
        &self.0
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut activity = self.0.activity.lock();
        *activity = (activity.0 - 1, Instant::now());
    }
}
