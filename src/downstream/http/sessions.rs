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

/// How often we look whether what is retiring has finished its calls.
const RETIRING_PAUSE: Duration = Duration::from_millis(200);

pub(super) struct HttpSessions {
    gateway: Mutex<Arc<Gateway>>,
    taken: Mutex<HashMap<Key, Arc<HttpSession>>>,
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
        let (taken, retiring, former, has_retired, leaving) = Default::default();
        Self { gateway: Mutex::new(gateway), taken, retiring, former, has_retired, leaving }
    }

    pub(super) fn gateway(&self) -> Arc<Gateway> {
        Arc::clone(&self.gateway.lock())
    }

    pub(super) fn count(&self) -> usize {
        self.taken.lock().len()
    }

    pub(super) fn keys(&self) -> Vec<Key> {
        self.taken.lock().keys().cloned().collect()
    }

    /// Gives a session its member's new groups now, rather than with its next request.
    pub(super) fn regroup(&self, key: &Key, member: &Arc<Member>) {
        let is_outdated = |session: &Arc<HttpSession>| {
            session.connection().session.member.as_ref() != Some(member)
        };
        if self.taken.lock().get(key).is_some_and(is_outdated) {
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
        let seed = (member.iter().flat_map(|member| &member.groups))
            .fold(xxh3_64(name.as_bytes()), |seed, own| xxh3_64_with_seed(own.as_bytes(), seed));
        let key = key(member, false, xxh3_128_with_seed(envelope.capabilities.bytes(), seed));
        let session =
            self.take(key, member, || (Caller::Namesakes(name.into_owned()), Origin::Here))?;
        let retiring = self.retiring.lock();
        let earlier = (retiring.iter())
            .find(|(key, own)| *key == session.key && own.session.proxy.is_resumed_by(request));
        let connection = earlier.map_or_else(|| session.connection(), |(_, own)| Arc::clone(own));
        Ok((session, connection))
    }

    pub(super) fn find(&self, key: &Key, member: Option<&Arc<Member>>) -> Option<Lease> {
        let session = self.taken.lock().get(key).map(Lease::new)?;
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
        let (gateway, mut taken) = (self.gateway(), self.taken.lock());
        let limits = gateway.config.limits;
        let is_own = |other: &Key| !key.subject.is_empty() && other.subject == key.subject;
        let is_greedy =
            taken.keys().filter(|own| is_own(own)).count() >= limits.sessions_per_caller;
        if is_greedy || taken.len() >= limits.sessions {
            let rivals = taken.values().filter(|session| !is_greedy || is_own(&session.key));
            let idle =
                rivals.filter_map(|session| Some((session.idle_since()?, session.key.clone())));
            let (_, oldest) = idle.min_by_key(|(since, _)| *since).ok_or_else(|| {
                let (status, most, key) = if is_greedy {
                    (
                        StatusCode::TOO_MANY_REQUESTS,
                        limits.sessions_per_caller,
                        "sessions_per_caller",
                    )
                } else {
                    (StatusCode::SERVICE_UNAVAILABLE, limits.sessions, "sessions")
                };
                let reason =
                    format!("{most} sessions are busy already (limits.{key}); try again later");
                Rejection::new(status, reason)
            })?;
            self.give_up(taken.remove(&oldest));
        }
        let session = taken.entry(key.clone());
        Ok(Lease::new(session.or_insert_with(|| HttpSession::new(key, caller(), &gateway, member))))
    }

    /// Ends a session, and its calls with it.
    pub(super) fn remove(&self, key: &Key) {
        self.give_up(self.taken.lock().remove(key));
    }

    /// Ends a session once its calls have ended.
    pub(super) fn remove_when_idle(&self, key: &Key) {
        let session = self.taken.lock().remove(key);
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

            let has_expired = |session: &HttpSession| {
                session.idle_since().is_some_and(|since| since.elapsed() >= limit)
            };
            self.give_up(
                self.taken
                    .lock()
                    .extract_if(|_, session| has_expired(session))
                    .map(|(_, session)| session),
            );
            for (_, done) in self.retiring.lock().extract_if(.., |(_, own)| !is_in_use(own)) {
                self.leave(async move { done.stop().await });
            }
            for unused in self.former.lock().extract_if(.., |own| Arc::strong_count(own) == 1) {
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
        self.taken.lock().values().cloned().collect()
    }

    fn connections(&self) -> Vec<Arc<Connection>> {
        let mut all: Vec<_> = self.all().iter().map(|session| session.connection()).collect();
        all.extend(self.retiring.lock().iter().map(|(_, own)| Arc::clone(own)));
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

pub(super) fn key(member: Option<&Arc<Member>>, is_legacy_session: bool, id: u128) -> Key {
    Key {
        subject: member.map(|own| own.subject.clone()).unwrap_or_default(),
        is_legacy_session,
        id,
    }
}
