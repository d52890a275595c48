//! What the proxy keeps for one session.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use briefgate_wire::{Json, Message};
use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::sync::watch;

use super::catalogue::Catalogue;
use super::client::{Audience, Client};
use super::questions::Questions;
use super::rounds::Rounds;
use super::task_ids::{SealKey, TaskIds};
use crate::config::{Limits, Member};
use crate::pipe::Outbox;
use crate::upstream::{Subscription, Upstream};

pub(crate) struct Proxy {
    pub(crate) client: Arc<Client>,
    /// The servers, and what each of them offers.
    pub(crate) catalogue: Arc<Catalogue>,
    /// The requests that a legacy client has yet to answer.
    pub(crate) questions: Arc<Questions>,
    /// The calls that wait at a legacy server while a modern client answers a question.
    pub(super) rounds: Arc<Mutex<Rounds>>,
    pub(super) task_ids: TaskIds,
    /// A legacy client's, by URI. A modern one states its own in each request.
    pub(super) subscriptions: Mutex<HashMap<String, Subscription>>,
    pub(super) limits: Limits,
    is_ending: watch::Sender<bool>,
}

pub(crate) struct Setup {
    pub(crate) audience: Audience,
    /// Takes the messages that belong to no request's own stream.
    pub(crate) outbox: Outbox,
    /// The servers that the caller may use, in the order of the config.
    pub(crate) upstreams: Vec<Arc<Upstream>>,
    /// `None` for the local user, from whom nothing is hidden.
    pub(crate) member: Option<Arc<Member>>,
    /// Given for a caller who is signed in, whose task ids are sealed with it.
    pub(crate) seal_key: Option<SealKey>,
    /// How long a request for a name that is not listed yet waits for its server to start.
    pub(crate) start_patience: Duration,
    pub(crate) limits: Limits,
}

impl Proxy {
    pub(super) fn with(setup: Setup) -> Self {
        let Setup { audience, outbox, upstreams, member, seal_key, start_patience, limits } = setup;
        let client = Arc::new(Client::new(outbox, audience));
        Self {
            task_ids: TaskIds { has_several_servers: upstreams.len() > 1, seal_key },
            catalogue: Catalogue::new(upstreams, member, Arc::clone(&client), start_patience),
            questions: Arc::new(Questions::new(Arc::clone(&client), limits.calls_in_flight)),
            rounds: Arc::default(),
            subscriptions: Mutex::default(),
            is_ending: watch::Sender::new(false),
            client,
            limits,
        }
    }

    /// The servers that the caller may use. In a session, a server is known by its place here.
    pub(crate) fn upstreams(&self) -> &[Arc<Upstream>] {
        &self.catalogue.upstreams
    }

    /// Ends the requests that never would by themselves: subscriptions.
    pub(crate) fn wind_down(&self) {
        self.is_ending.send_replace(true);
    }

    /// Completes once the session winds down.
    pub(crate) fn ending(&self) -> impl Future<Output = ()> + use<> {
        let mut is_ending = self.is_ending.subscribe();
        async move { _ = is_ending.wait_for(|&is_ending| is_ending).await }
    }

    /// Lets go of all that is held for the client, and returns when its own servers are gone.
    pub(crate) async fn stop(&self) {
        self.wind_down();
        self.questions.forget_all();
        drop(std::mem::take(&mut *self.rounds.lock()));
        self.subscriptions.lock().clear();
        join_all(self.catalogue.unshared().map(|upstream| upstream.stop())).await;
    }

    /// Whether this request takes up a call that is open at one of the servers.
    pub(crate) fn is_resumed_by(&self, request: &Message) -> bool {
        let state = request.param("requestState").and_then(Json::as_str);
        state.is_some_and(|state| self.rounds.lock().parked.contains_key(&*state))
    }

    /// Whether a call is open at a server while its client answers a question.
    pub(crate) fn is_between_rounds(&self) -> bool {
        !self.rounds.lock().parked.is_empty()
    }
}
