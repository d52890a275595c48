//! What every connection to one server needs to know of it, whichever start it belongs to.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use briefgate_wire::mirror::Mirror;
use parking_lot::Mutex;
use tokio::sync::watch;

use super::Failure;
use super::listeners::Listeners;
use crate::config::{Limits, Reach, Server};
use crate::report::Secrets;

pub(super) struct Peer {
    pub(super) server: Arc<Server>,
    /// How messages refer to it.
    pub(super) label: String,
    /// What to blank out wherever we repeat its words.
    pub(super) secrets: Arc<Secrets>,
    pub(super) limits: Limits,
    pub(super) listeners: Listeners,
    /// By tool, for those that have any, as of the last listing.
    pub(super) mirrors: Mutex<HashMap<String, Vec<Mirror>>>,
    /// Each connection's transport holds a receiver until all of it is gone.
    pub(super) stop: watch::Sender<bool>,
}

impl Peer {
    pub(super) fn new(server: Arc<Server>, limits: Limits, listeners: Listeners) -> Self {
        let secrets = match &server.reach {
            Ok(Reach::Launch(launch)) => Secrets::new(&launch.secrets),
            Ok(Reach::Remote(remote)) => Secrets::new(&remote.secrets),
            Err(_) => Secrets::default(),
        };
        Self {
            label: server.label(),
            secrets: Arc::new(secrets),
            server,
            limits,
            listeners,
            mirrors: Mutex::default(),
            stop: watch::Sender::new(false),
        }
    }

    pub(super) fn is_remote(&self) -> bool {
        matches!(self.server.reach, Ok(Reach::Remote(_)))
    }

    /// How long the server may take to start, and then to give a list.
    pub(super) fn start_timeout(&self) -> Duration {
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
    pub(super) fn mirrors(&self, tool: &str) -> Vec<Mirror> {
        self.mirrors.lock().get(tool).cloned().unwrap_or_default()
    }
}
