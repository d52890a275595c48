//! What all sessions have in common.

use std::sync::Arc;
use std::time::Duration;

use briefgate_gate::Problem;
use futures_util::future::join_all;
use parking_lot::Mutex;

use super::members;
use crate::config::{Config, Member, Server};
use crate::journal::Journal;
use crate::proxy::Audience;
use crate::rules::Live;
use crate::state::{self, Conversations, Redis};
use crate::telemetry::Telemetry;
use crate::upstream::Upstream;

/// How long a request for a name that is not listed yet waits for its server to start.
pub(crate) const START_PATIENCE: Duration = Duration::from_secs(10);

/// A gateway under one config.
pub(crate) struct Gateway {
    pub(crate) config: Arc<Config>,
    /// To be closed when the gateway has stopped.
    pub(crate) journal: Arc<Journal>,
    pub(crate) rules: Live,
    pub(crate) conversations: Arc<Conversations>,
    pub(crate) telemetry: Option<Arc<Telemetry>>,
    pub(super) views: members::Views,
    /// For each server, its one upstream if it is `shared`.
    shared: Vec<Option<Arc<Upstream>>>,
    pub(super) start_patience: Duration,
    /// The holds, asks and denies that have been reported for matching no tool.
    pub(super) idle_stops: Mutex<Vec<Problem>>,
}

/// What outlasts a reload.
type Stores = (Arc<Journal>, Arc<Conversations>, Option<Arc<Telemetry>>);

impl Gateway {
    pub(crate) fn new(config: Config, rules: Live, start_patience: Duration) -> Arc<Self> {
        let stores = (Arc::new(Journal::new(&config)), Conversations::new(&config), None);
        Self::with(Arc::new(config), rules, start_patience, stores)
    }

    /// One for many clients.
    pub(crate) fn for_many(
        config: Config,
        rules: Live,
        redis: Option<Arc<Redis>>,
        telemetry: Arc<Telemetry>,
    ) -> Arc<Self> {
        let conversations = Conversations::with(&config, redis, Box::new(state::now));
        let stores = (Arc::new(Journal::new(&config)), conversations, Some(telemetry));
        Self::with(Arc::new(config), rules, START_PATIENCE, stores)
    }

    /// The one that follows this after a reload. It has servers of its own, and remembers the same.
    pub(crate) fn succeed(&self, config: Arc<Config>) -> Arc<Self> {
        let stores = (self.journal.clone(), self.conversations.clone(), self.telemetry.clone());
        Self::with(config, self.rules.clone(), self.start_patience, stores)
    }

    fn with(
        config: Arc<Config>,
        rules: Live,
        start_patience: Duration,
        stores: Stores,
    ) -> Arc<Self> {
        let (journal, conversations, telemetry) = stores;
        let share = |(number, server): (usize, &Server)| {
            server.shared.then(|| Upstream::new(server.clone(), number, config.limits, true))
        };
        Arc::new(Self {
            shared: config.servers.iter().enumerate().map(share).collect(),
            views: members::Views::new(),
            idle_stops: Mutex::default(),
            config,
            journal,
            rules,
            conversations,
            telemetry,
            start_patience,
        })
    }

    /// The servers that a new session may use. A gateway's only client has them all to itself.
    pub(super) fn upstreams_for(
        &self,
        member: Option<&Member>,
        audience: Audience,
    ) -> Vec<Arc<Upstream>> {
        let servers = self.config.servers.iter().enumerate();
        let allowed =
            servers.filter(|(_, server)| member.is_none_or(|member| server.access.admits(member)));
        let upstream = |(number, server): (usize, &Server)| {
            let shared = self.shared[number].clone().filter(|_| audience != Audience::Alone);
            shared
                .unwrap_or_else(|| Upstream::new(server.clone(), number, self.config.limits, false))
        };
        allowed.map(upstream).collect()
    }

    /// Ends the shared servers, and returns when they are gone.
    pub(crate) async fn stop(&self) {
        join_all(self.shared.iter().flatten().map(|upstream| upstream.stop())).await;
    }
}
