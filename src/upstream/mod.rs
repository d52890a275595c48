//! Toward servers: starting one, keeping it running, and exchanging messages with it.
//!
//! This module must not know rules, or that there are other servers.

mod connection;
mod exchange;
mod failure;
mod greet;
mod http;
mod list;
mod policy;
mod process;
mod question;
mod standing;
mod stderr;
mod stdio;

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use briefgate_wire::mirror::Mirror;
use briefgate_wire::{Era, Hello};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::Instant;

pub(crate) use connection::Connection;
pub(crate) use exchange::{Aside, Exchange, Heard, Party};
pub(crate) use failure::{Cause, Failure};
pub(crate) use greet::Ready;
pub(crate) use list::{Item, ListKind, Listing};
pub(crate) use question::Question;
pub(crate) use standing::Subscription;

use crate::config::{Limits, Reach, Server};
use crate::report::Secrets;
use standing::Standing;

/// A call sits out a backoff this short, rather than fail.
const BEARABLE_BACKOFF: Duration = Duration::from_secs(1);
/// A server that has run this long is not in a crash loop.
const STEADY_AFTER: Duration = Duration::from_secs(10);

/// Hears what a server says that belongs to no call.
pub(crate) trait Listener: Send + Sync {
    /// The server's next message is not read until this is done.
    fn heard<'a>(&'a self, upstream: &'a Upstream, aside: Aside) -> BoxFuture<'a, ()>;

    /// The server was out of our hearing for a while, and may offer other things than before.
    fn missed(&self, upstream: usize);
}

/// One configured server, through all of its restarts.
pub(crate) struct Upstream {
    pub(crate) server: Server,
    /// Its place among the config's servers.
    pub(crate) number: usize,
    /// Whether it serves all callers. Otherwise it has one listener.
    pub(crate) is_shared: bool,
    /// What to blank out wherever we repeat its words.
    pub(crate) secrets: Arc<Secrets>,
    limits: Limits,
    listeners: Mutex<Vec<Weak<dyn Listener>>>,
    state: Mutex<State>,
    standing: Mutex<Standing>,
    /// By tool, for those that have any, as of the last listing.
    mirrors: Mutex<HashMap<String, Vec<Mirror>>>,
    /// Each connection's transport holds a receiver until all of it is gone.
    stop: watch::Sender<bool>,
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
        let secrets = match &server.reach {
            Ok(Reach::Launch(launch)) => Secrets::new(&launch.secrets),
            Ok(Reach::Remote(remote)) => Secrets::new(&remote.secrets),
            Err(_) => Secrets::default(),
        };
        Arc::new(Self {
            secrets: Arc::new(secrets),
            server,
            number,
            is_shared,
            limits,
            listeners: Mutex::default(),
            state: Mutex::new(State { hello, era: None, start: None, failures: 0 }),
            standing: Mutex::default(),
            mirrors: Mutex::default(),
            stop: watch::Sender::new(false),
        })
    }

    pub(crate) fn add_listener(&self, listener: Weak<dyn Listener>) {
        let mut listeners = self.listeners.lock();
        listeners.retain(|earlier| earlier.strong_count() > 0);
        listeners.push(listener);
    }

    /// Starts the server, in this client's name unless it is shared.
    pub(crate) fn begin(self: &Arc<Self>, hello: &Arc<Hello>) {
        if !self.is_shared {
            self.state.lock().hello = Arc::clone(hello);
        }
        _ = self.start(Duration::ZERO);
    }

    /// The running server, started again if need be.
    pub(crate) async fn ready(self: &Arc<Self>) -> Result<Ready, Failure> {
        match self.running() {
            Some(ready) => Ok(ready),
            None => self.start(BEARABLE_BACKOFF)?.await.map_err(|(failure, _)| failure),
        }
    }

    /// What nearly every request finds.
    fn running(&self) -> Option<Ready> {
        let state = self.state.lock();
        let ready = state.start.as_ref()?.0.peek()?.as_ref().ok()?;
        let is_fit = ready.connection.end().is_none() && !is_underinformed(ready, &state.hello);
        is_fit.then(|| ready.clone())
    }

    /// The same for errands that should sit out only the shortest backoff.
    async fn ready_soon(self: &Arc<Self>) -> Result<Ready, Failure> {
        self.start(policy::FIRST_BACKOFF)?.await.map_err(|(failure, _)| failure)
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

    /// From when to count our patience with a question that was put at `asked`. A server that is
    /// still starting has used some of it up, and one that has only just started has not.
    pub(crate) fn waiting_since(&self, asked: Instant) -> Instant {
        match self.state.lock().start.as_ref().map(|(start, began)| (start.peek(), began)) {
            Some((None, began)) => asked.min(*began),
            Some((Some(Ok(ready)), _)) => asked.max(ready.since),
            _ => asked,
        }
    }

    /// Whether the server has started, and announced this capability.
    pub(crate) fn offers(&self, capability: &str) -> bool {
        self.status().is_some_and(|status| status.is_ok_and(|ready| ready.offers(capability)))
    }

    pub(crate) fn is_remote(&self) -> bool {
        matches!(self.server.reach, Ok(Reach::Remote(_)))
    }

    /// How long the server may take to start, and then to give a list.
    pub(crate) fn start_timeout(&self) -> Duration {
        self.server.start_timeout.unwrap_or(self.limits.start_timeout)
    }

    /// The failure when that time has run out. `what` completes "did not".
    fn too_slow(&self, what: &str) -> Failure {
        let (label, limit) =
            (self.server.label(), humantime::format_duration(self.start_timeout()));
        let key = match self.server.start_timeout {
            Some(_) => "its `start_timeout`",
            None => "limits.start_timeout",
        };
        Failure::new(format!("{label} did not {what} within {limit} ({key})"))
    }

    /// The arguments that this tool wants repeated in HTTP headers.
    pub(crate) fn mirrors(&self, tool: &str) -> Vec<Mirror> {
        self.mirrors.lock().get(tool).cloned().unwrap_or_default()
    }

    /// Ends the server and all that it started, and returns when they are gone.
    pub(crate) async fn stop(&self) {
        self.stop.send_replace(true);
        self.stop.closed().await;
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
                    if is_underinformed(ready, &state.hello) {
                        let text = format!(
                            "{} starts again, to learn what its client can do",
                            self.server.label()
                        );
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
            not_before = ended + self.pause_before_starting(failures);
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
        let ready = self.greet(hello, era).await.map_err(|failure| (failure, Instant::now()))?;
        self.state.lock().era = Some(ready.era);
        self.restore(&ready).await;
        if is_restart {
            self.tell_of_gap();
        }
        Ok(ready)
    }

    /// A shared server's question that comes from no call is nobody's, and so is refused.
    async fn tell_listeners(&self, aside: Aside) {
        match aside {
            Aside::Question(_) if self.is_shared => {}
            Aside::Notice(notice) if self.is_shared => {
                for listener in self.listeners() {
                    listener.heard(self, Aside::Notice(notice.clone())).await;
                }
            }
            aside => {
                if let Some(listener) = self.listeners().pop() {
                    listener.heard(self, aside).await;
                }
            }
        }
    }

    fn tell_of_gap(&self) {
        self.listeners().iter().for_each(|listener| listener.missed(self.number));
    }

    fn listeners(&self) -> Vec<Arc<dyn Listener>> {
        self.listeners.lock().iter().filter_map(Weak::upgrade).collect()
    }
}

/// A legacy server hears a client's capabilities once, and a modern client may name more after its
/// probe. Until the server has done anything for it, a restart loses nothing.
fn is_underinformed(ready: &Ready, hello: &Arc<Hello>) -> bool {
    let is_news = |key: briefgate_wire::Json<'_>| {
        ready.hello.capabilities().get(&key.as_str().unwrap_or_default()).is_none()
    };
    ready.era == Era::Legacy
        && !Arc::ptr_eq(&ready.hello, hello)
        && !ready.connection.state.lock().is_used
        && hello.capabilities().members().any(|(key, _)| is_news(key))
}
