//! Toward servers: starting one, keeping it running, and exchanging messages with it.
//!
//! This module must not know rules, or that there are other servers.

mod connection;
mod exchange;
mod failure;
mod greet;
mod http;
mod interests;
mod list;
mod list_kind;

mod peer;
mod policy;
mod process;
mod question;
mod stderr;
mod stdio;
mod subscription;
mod waiter;

use std::sync::Arc;
use std::time::Duration;

use briefgate_wire::{Era, Hello};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use tokio::time::Instant;

pub(crate) use connection::Connection;
pub(crate) use exchange::Exchange;
pub(crate) use failure::{Cause, Failure};
pub(crate) use greet::Ready;
pub(crate) use list::{Item, Listing};
pub(crate) use list_kind::ListKind;
pub(crate) use peer::Listener;
pub(crate) use question::Question;
pub(crate) use subscription::Subscription;
pub(crate) use waiter::{Aside, Heard, Party};

use crate::config::{Limits, Server};
use crate::report::Secrets;
use interests::Interests;

use peer::Peer;

/// A call sits out a backoff this short, rather than fail.
const BEARABLE_BACKOFF: Duration = Duration::from_secs(1);
/// A server that has run this long is not in a crash loop.
const STEADY_AFTER: Duration = Duration::from_secs(10);

/// One configured server, through all of its restarts.
pub(crate) struct Upstream {
    pub(crate) server: Arc<Server>,
    pub(crate) peer: Arc<Peer>,
    state: Mutex<State>,
    pub(crate) interests: Arc<Interests>,
}

/// One attempt to start the server. Everyone who needs the server meanwhile waits on the same one.
type Start = Shared<BoxFuture<'static, Result<Ready, (Failure, Instant)>>>;

struct State {
    /// What the server is told of its client.
    hello: Arc<Hello>,
    /// The era that it spoke last time.
    era: Option<Era>,
    start: Option<(Start, Instant)>,
    /// How many starts in a row ended before the server had done any work.
    failures: u32,
}

impl Upstream {
    pub(crate) fn new(server: Server, number: usize, limits: Limits, is_shared: bool) -> Arc<Self> {
        let hello = Arc::new(if is_shared { Hello::shared() } else { Hello::ours() });
        let server = Arc::new(server);
        Arc::new(Self {
            peer: Arc::new(Peer::new(Arc::clone(&server), number, limits, is_shared)),
            server,
            state: Mutex::new(State { hello, era: None, start: None, failures: 0 }),
            interests: Arc::default(),
        })
    }

    /// What to blank out wherever we repeat its words.
    pub(crate) fn secrets(&self) -> &Secrets {
        &self.peer.secrets
    }

    /// Starts the server, in this client's name unless it is shared.
    pub(crate) fn begin(self: &Arc<Self>, hello: &Arc<Hello>) {
        if !self.peer.is_shared {
            self.state.lock().hello = Arc::clone(hello);
        }
        _ = self.start(Duration::ZERO);
    }

    /// The running server, started again if need be.
    pub(crate) async fn ready(self: &Arc<Self>) -> Result<Ready, Failure> {
        self.ready_within(BEARABLE_BACKOFF).await
    }

    /// The same, but it fails at once if the backoff before a restart is longer than `bearable`.
    async fn ready_within(self: &Arc<Self>, bearable: Duration) -> Result<Ready, Failure> {
        self.start(bearable)?.await.map_err(|(failure, _)| failure)
    }

    /// Waits for the current start to succeed or fail, and begins no new one.
    pub(crate) async fn settled(&self) -> Option<Ready> {
        let (start, _) = self.state.lock().start.clone()?;
        start.await.ok()
    }

    /// How the latest start went; `None` while it is under way.
    pub(crate) fn status(&self) -> Option<Result<Ready, Failure>> {
        let outcome = self.state.lock().start.as_ref()?.0.peek()?.clone();
        Some(outcome.map_err(|(failure, _)| failure))
    }

    /// When the time limit begins for a request that was made at `asked`. While the server is
    /// starting it runs from the start, and once the server is up it runs from no earlier than that.
    pub(crate) fn waiting_since(&self, asked: Instant) -> Instant {
        match self.state.lock().start.as_ref().map(|(start, began)| (start.peek(), began)) {
            Some((None, began)) => asked.min(*began),
            Some((Some(Ok(ready)), _)) => asked.max(ready.since),
            _ => asked,
        }
    }

    /// The server, if its latest start succeeded.
    pub(crate) fn started(&self) -> Option<Ready> {
        self.status()?.ok()
    }

    /// Whether the server has started, and announced this capability.
    pub(crate) fn offers(&self, capability: &str) -> bool {
        self.started().is_some_and(|ready| ready.offers(capability))
    }

    /// Ends the server and all that it started, and returns when they are gone.
    pub(crate) async fn stop(&self) {
        self.peer.stop.send_replace(true);
        self.peer.stop.closed().await;
    }

    fn start(self: &Arc<Self>, bearable: Duration) -> Result<Start, Failure> {
        let mut state = self.state.lock();
        let mut not_before = Instant::now();
        if let Some((start, _)) = &state.start {
            let (failure, ended, failures) = match start.peek() {
                None => return Ok(start.clone()),
                // A login may have happened since, and must count at once.
                Some(Err((failure, ended))) if failure.cause == Cause::Denied => {
                    (failure.clone(), *ended, 1)
                }
                Some(Err((failure, ended))) => (failure.clone(), *ended, state.failures + 1),
                Some(Ok(ready)) => {
                    if has_missed_capabilities(ready, &state.hello) {
                        let label = &self.peer.label;
                        let text = format!("{label} starts again, to learn what its client can do");
                        ready.connection.close(Failure::because(Cause::Stale, text));
                    }
                    let Some((failure, ended)) = ready.connection.end() else {
                        return Ok(start.clone());
                    };
                    let was_steady = ready.connection.state.lock().has_served
                        || ended - ready.since >= STEADY_AFTER;
                    (failure, ended, if was_steady { 1 } else { state.failures + 1 })
                }
            };
            if self.server.reach.is_err() {
                return Err(failure);
            }
            not_before = ended + self.peer.pause_before_starting(failures);
            let wait = not_before.saturating_duration_since(Instant::now());
            if wait > bearable {
                let seconds = wait.as_secs() + 1;
                let text = format!(
                    "{failure}\nIt has failed {failures} times in a row, and can be started again in {seconds} s."
                );
                return Err(Failure::new(text));
            }
            state.failures = failures;
        }
        let start = Arc::clone(self).attempt(not_before, state.start.is_some()).boxed().shared();
        // The start goes on even if the request that caused it is cancelled.
        tokio::spawn(start.clone());
        state.start = Some((start.clone(), Instant::now()));
        Ok(start)
    }

    async fn attempt(
        self: Arc<Self>,
        not_before: Instant,
        is_restart: bool,
    ) -> Result<Ready, (Failure, Instant)> {
        if not_before > Instant::now() {
            tokio::time::sleep_until(not_before).await;
        }
        let (hello, era) = {
            let state = self.state.lock();
            (Arc::clone(&state.hello), state.era.unwrap_or(state.hello.revision.era))
        };
        let ready =
            self.peer.greet(hello, era).await.map_err(|failure| (failure, Instant::now()))?;
        self.state.lock().era = Some(ready.era);
        self.interests.restore(&ready).await;
        if is_restart {
            self.peer.tell_of_gap();
        }
        Ok(ready)
    }
}

/// A legacy server hears a client's capabilities once, and a modern client may name more after its
/// probe. Until the server has done anything for it, a restart loses nothing.
fn has_missed_capabilities(ready: &Ready, hello: &Arc<Hello>) -> bool {
    let is_news = |key: briefgate_wire::Json<'_>| {
        ready.hello.capabilities().get(&key.as_str().unwrap_or_default()).is_none()
    };
    ready.era == Era::Legacy
        && !Arc::ptr_eq(&ready.hello, hello)
        && !ready.connection.state.lock().is_used
        && hello.capabilities().members().any(|(key, _)| is_news(key))
}
