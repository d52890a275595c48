//! The sessions that are open. A legacy client has one of its own. Modern clients have one for each
//! member, name and set of capabilities, since that is what a legacy server behind it is told.
//!
//! A session has servers of its own, so one that lies idle is given up, with all that it holds.

use std::sync::Arc;
use std::time::Duration;

use briefgate_wire::{Envelope, Message};
use foldhash::HashMap;
use futures_util::future::join_all;
use http::StatusCode;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio::time::timeout;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed, xxh3_128_with_seed};

use super::response::Rejection;
use super::session::{HttpSession, Key, Lease, Origin, is_in_use};
use crate::config::Member;
use crate::downstream::connection::Connection;
use crate::intercept::{Caller, Gateway};

/// How often we look whether replaced connections and gateways have finished their calls.
const RETIRING_PAUSE: Duration = Duration::from_millis(200);

pub(super) struct HttpSessions {
    gateway: Mutex<Arc<Gateway>>,
    open: Mutex<HashMap<Key, Arc<HttpSession>>>,
    /// Connections that have been replaced, until their calls have ended.
    retiring: Mutex<Vec<(Key, Arc<Connection>)>>,
    /// Gateways of earlier configs, until no session uses their shared servers.
    former: Mutex<Vec<Arc<Gateway>>>,
    has_retired: Notify,
    /// Servers that are ending.
    leaving: Mutex<JoinSet<()>>,
}

impl HttpSessions {
    pub(super) fn new(gateway: Arc<Gateway>) -> Self {
        let (open, retiring, former, has_retired, leaving) = Default::default();
        Self { gateway: Mutex::new(gateway), open, retiring, former, has_retired, leaving }
    }

    pub(super) fn gateway(&self) -> Arc<Gateway> {
        Arc::clone(&self.gateway.lock())
    }

    pub(super) fn count(&self) -> usize {
        self.open.lock().len()
    }

    pub(super) fn keys(&self) -> Vec<Key> {
        self.open.lock().keys().cloned().collect()
    }

    /// Gives a session its member's new groups now, rather than with its next request.
    pub(super) fn regroup(&self, key: &Key, member: &Arc<Member>) {
        let is_outdated = |session: &Arc<HttpSession>| {
            session.connection().session.member.as_ref() != Some(member)
        };
        if self.open.lock().get(key).is_some_and(is_outdated) {
            self.find(key, Some(member));
        }
    }

    /// A session, and the connection for this request: an earlier one if it has the call's last round.
    pub(super) fn of_modern(
        &self,
        member: Option<&Arc<Member>>,
        envelope: &Envelope<'_>,
        request: &Message,
    ) -> Result<(Lease, Arc<Connection>), Rejection> {
        let name = envelope.client.and_then(|client| client.text("name")).unwrap_or_default();
        let groups = member.iter().flat_map(|member| &member.groups).map(String::as_bytes);
        let seed =
            groups.fold(xxh3_64(name.as_bytes()), |seed, group| xxh3_64_with_seed(group, seed));
        let key = Key::new(member, false, xxh3_128_with_seed(envelope.capabilities.bytes(), seed));
        let session =
            self.take(key, member, || (Caller::Namesakes(name.into_owned()), Origin::Here))?;
        let retiring = self.retiring.lock();
        let mut earlier =
            retiring.iter().filter(|(key, _)| *key == session.key).map(|(_, old)| old);
        let resumed = earlier.find(|old| old.session.proxy.is_resumed_by(request));
        let connection = resumed.map_or_else(|| session.connection(), Arc::clone);
        Ok((session, connection))
    }

    pub(super) fn find(&self, key: &Key, member: Option<&Arc<Member>>) -> Option<Lease> {
        let session = self.open.lock().get(key).map(Lease::new)?;
        if let Some(earlier) = session.renew(&self.gateway(), member) {
            self.retire(key.clone(), earlier);
        }
        Some(session)
    }

    /// Past a limit, the session that has been idle longest is given up.
    pub(super) fn take(
        &self,
        key: Key,
        member: Option<&Arc<Member>>,
        caller: impl FnOnce() -> (Caller, Origin),
    ) -> Result<Lease, Rejection> {
        if let Some(session) = self.find(&key, member) {
            return Ok(session);
        }
        let (gateway, mut open) = (self.gateway(), self.open.lock());
        let limits = gateway.config.limits;
        let is_callers = |other: &Key| !key.subject.is_empty() && other.subject == key.subject;
        let is_greedy =
            open.keys().filter(|key| is_callers(key)).count() >= limits.sessions_per_caller;
        if is_greedy || open.len() >= limits.sessions {
            let rivals = open.values().filter(|session| !is_greedy || is_callers(&session.key));
            let idle =
                rivals.filter_map(|session| Some((session.idle_since()?, session.key.clone())));
            let busy = |status, most: usize, key: &str| {
                let reason =
                    format!("{most} sessions are busy already (limits.{key}); try again later");
                Rejection::new(status, reason)
            };
            let (_, oldest) =
                idle.min_by_key(|(since, _)| *since).ok_or_else(|| match is_greedy {
                    true => busy(
                        StatusCode::TOO_MANY_REQUESTS,
                        limits.sessions_per_caller,
                        "sessions_per_caller",
                    ),
                    false => busy(StatusCode::SERVICE_UNAVAILABLE, limits.sessions, "sessions"),
                })?;
            self.give_up(open.remove(&oldest));
        }
        let session = open.entry(key.clone());
        Ok(Lease::new(session.or_insert_with(|| HttpSession::new(key, caller(), &gateway, member))))
    }

    /// Ends a session, and its calls with it.
    pub(super) fn remove(&self, key: &Key) {
        self.give_up(self.open.lock().remove(key));
    }

    /// Ends a session once its calls have ended.
    pub(super) fn remove_when_idle(&self, key: &Key) {
        let session = self.open.lock().remove(key);
        if let Some(session) = session {
            self.retire(key.clone(), session.connection());
        }
    }

    /// From now on requests go to `next`. Those in flight end where they began.
    pub(super) fn reload(&self, next: Arc<Gateway>) {
        let earlier = std::mem::replace(&mut *self.gateway.lock(), next);
        self.former.lock().push(earlier);
        for session in self.all() {
            session.connection().session.announce_all();
            if !session.key.is_legacy_session {
                self.remove_when_idle(&session.key);
            }
        }
        self.has_retired.notify_one();
    }

    /// Never returns.
    pub(super) async fn expire(&self) {
        loop {
            let limit = self.gateway().config.limits.session_idle;
            let is_retiring = !self.retiring.lock().is_empty() || !self.former.lock().is_empty();
            let longest = if is_retiring { RETIRING_PAUSE } else { Duration::from_secs(60) };
            let pause = (limit / 4).clamp(Duration::from_millis(10), longest);
            _ = timeout(pause, self.has_retired.notified()).await;

            let has_expired = |_: &Key, session: &mut Arc<HttpSession>| {
                session.idle_since().is_some_and(|since| since.elapsed() >= limit)
            };
            self.give_up(self.open.lock().extract_if(has_expired).map(|(_, session)| session));
            for (_, done) in self.retiring.lock().extract_if(.., |(_, old)| !is_in_use(old)) {
                self.leave(async move { done.stop().await });
            }
            for unused in self.former.lock().extract_if(.., |old| Arc::strong_count(old) == 1) {
                self.leave(async move { unused.stop().await });
            }
        }
    }

    /// Ends the streams that never would by themselves.
    pub(super) fn wind_down(&self) {
        for session in self.all() {
            session.connection().session.proxy.wind_down();
            session.outbox.close();
        }
    }

    /// Returns when no request is in flight.
    pub(super) async fn idle(&self) {
        join_all(self.connections().iter().map(|connection| connection.idle())).await;
    }

    /// Returns when every server is gone.
    pub(super) async fn stop(&self) {
        self.wind_down();
        let (connections, mut gateways) = (self.connections(), self.former.lock().clone());
        gateways.push(self.gateway());
        let leaving = std::mem::take(&mut *self.leaving.lock());
        tokio::join!(
            join_all(connections.iter().map(|connection| connection.stop())),
            join_all(gateways.iter().map(|gateway| gateway.stop())),
            leaving.join_all()
        );
    }

    fn all(&self) -> Vec<Arc<HttpSession>> {
        self.open.lock().values().cloned().collect()
    }

    fn connections(&self) -> Vec<Arc<Connection>> {
        let mut all: Vec<_> = self.all().iter().map(|session| session.connection()).collect();
        all.extend(self.retiring.lock().iter().map(|(_, old)| Arc::clone(old)));
        all
    }

    fn retire(&self, key: Key, connection: Arc<Connection>) {
        connection.session.proxy.wind_down();
        self.retiring.lock().push((key, connection));
        self.has_retired.notify_one();
    }

    fn give_up(&self, sessions: impl IntoIterator<Item = Arc<HttpSession>>) {
        for session in sessions {
            session.outbox.close();
            self.leave(async move { session.connection().stop().await });
        }
    }

    fn leave(&self, ending: impl Future<Output = ()> + Send + 'static) {
        let mut leaving = self.leaving.lock();
        while leaving.try_join_next().is_some() {}
        leaving.spawn(ending);
    }
}
