//! What every connection to one server needs to know of it, whichever start it belongs to.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use briefgate_wire::mirror::Mirror;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::watch;

use super::Failure;
use super::waiter::Aside;
use crate::config::{Limits, Reach, Server};
use crate::report::Secrets;

pub(crate) struct Peer {
    pub(super) server: Arc<Server>,
    /// Its place among the config's servers.
    pub(crate) number: usize,
    /// Whether it serves all callers. Otherwise it has one listener.
    pub(crate) is_shared: bool,
    /// How messages refer to it.
    pub(crate) label: String,
    /// What to blank out wherever we repeat its words.
    pub(super) secrets: Secrets,
    pub(super) limits: Limits,
    listeners: Mutex<Vec<Weak<dyn Listener>>>,
    /// By tool, for those that have any, as of the last listing.
    pub(super) mirrors: Mutex<HashMap<String, Vec<Mirror>>>,
    /// Each connection's transport holds a receiver until all of it is gone.
    pub(super) stop: watch::Sender<bool>,
}

/// Hears what a server says that belongs to no call. `upstream` is its place in the config.
pub(crate) trait Listener: Send + Sync {
    /// The server's next message is not read until this is done.
    fn heard(&self, upstream: usize, aside: Aside) -> BoxFuture<'_, ()>;

    /// The server was out of our hearing for a while, and may offer other things than before.
    fn missed(&self, upstream: usize);
}

impl Peer {
    pub(super) fn new(server: Arc<Server>, number: usize, limits: Limits, is_shared: bool) -> Self {
        let secrets = match &server.reach {
            Ok(Reach::Launch(launch)) => Secrets::new(&launch.secrets),
            Ok(Reach::Remote(remote)) => Secrets::new(&remote.secrets),
            Err(_) => Secrets::default(),
        };
        Self {
            label: server.label(),
            secrets,
            server,
            number,
            is_shared,
            limits,
            listeners: Mutex::default(),
            mirrors: Mutex::default(),
            stop: watch::Sender::new(false),
        }
    }

    pub(crate) fn is_remote(&self) -> bool {
        matches!(self.server.reach, Ok(Reach::Remote(_)))
    }

    /// How long the server may take to start, and then to give a list.
    pub(crate) fn start_timeout(&self) -> Duration {
        self.server.start_timeout.unwrap_or(self.limits.start_timeout)
    }

    /// The failure when that time has run out. `what` completes "did not".
    pub(super) fn too_slow(&self, what: &str) -> Failure {
        let (label, limit) = (&self.label, humantime::format_duration(self.start_timeout()));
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

    pub(crate) fn add_listener(&self, listener: Weak<dyn Listener>) {
        let mut all = self.listeners.lock();
        all.retain(|earlier| earlier.strong_count() > 0);
        all.push(listener);
    }

    /// Gives the listeners what the server has said outside any call.
    pub(super) async fn tell(&self, aside: Aside) {
        match aside {
            Aside::Notice(notice) => {
                for listener in self.listeners() {
                    listener.heard(self.number, Aside::Notice(notice.clone())).await;
                }
            }
            // Such a question from a shared server is for no client, and dropping it refuses it.
            question => {
                if let Some(listener) = self.listeners().pop().filter(|_| !self.is_shared) {
                    listener.heard(self.number, question).await;
                }
            }
        }
    }

    /// Tells the listeners that they may have missed some of the server's notifications.
    pub(super) fn tell_of_gap(&self) {
        self.listeners().iter().for_each(|listener| listener.missed(self.number));
    }

    fn listeners(&self) -> Vec<Arc<dyn Listener>> {
        self.listeners.lock().iter().filter_map(Weak::upgrade).collect()
    }
}
