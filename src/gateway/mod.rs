//! Where the wire and the gate meet. A [`Session`] is one caller's view of all the servers, and
//! [`Session::answer`] is the door that every request comes through.
//!
//! This module must not know how a client's messages travel.

mod approval;
mod arguments;
mod call;
mod catalogue;
mod changes;
mod client;
mod common;
mod eras;
mod greeting;
mod handshake;
mod identity;
mod intercept;
mod lists;
mod logging;
mod members;
mod names;
mod observe;
mod own_tools;
mod prompts;
mod questions;
mod record;
mod relay;
mod request;
mod resources;
mod schemas;
mod screen;
mod subscriptions;
mod tasks;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use briefgate_gate::{BriefingContext, RuleSet};
use briefgate_wire::rpc::{Code, Refusal};
use briefgate_wire::{Edits, Envelope, Json, LogLevel, Message};
use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::sync::watch;

pub(crate) use arguments::flatten;
pub(crate) use common::{Gateway, START_PATIENCE};
pub(crate) use names::{qualified, split_name};
pub(crate) use request::{Reply, Request};
pub(crate) use schemas::known_tool;

use crate::config::{Config, Member};
use crate::state::{Claim, StoredSession};
use crate::upstream::{ListKind, Subscription, Upstream};
use catalogue::Catalogue;
use client::Client;
use handshake::Acquaintance;
use observe::Observation;

/// Who is at the other end of a session.
#[derive(Clone)]
pub(crate) enum Caller {
    /// The gateway's only client, for whom everything goes down one pipe.
    Piped,
    /// One client among others, by the name that it announced and its session.
    Client(String, Arc<StoredSession>),
    /// All the modern clients that announce this name. Nothing tells them apart.
    Namesakes(String),
}

pub(crate) struct Session {
    pub(crate) config: Arc<Config>,
    pub(crate) gateway: Arc<Gateway>,
    number: u64,
    caller: Caller,
    /// `None` for the local user, from whom nothing is hidden.
    pub(crate) member: Option<Arc<Member>>,
    view: Mutex<Option<members::View>>,
    client: Arc<Client>,
    /// Those that the caller may use. Elsewhere in a session, a server's number is its place here.
    pub(crate) upstreams: Vec<Arc<Upstream>>,
    catalogue: Arc<Catalogue>,
    acquaintance: Mutex<Option<Acquaintance>>,
    rounds: Arc<Mutex<eras::Rounds>>,
    /// A legacy client's standing wishes. A modern one states them in each request.
    subscriptions: Mutex<HashMap<String, Subscription>>,
    log_level: Mutex<Option<LogLevel>>,
    approvals: Mutex<approval::Approvals>,
    has_greeted: watch::Sender<bool>,
    is_ending: watch::Sender<bool>,
    /// Another replica has ended the session.
    pub(crate) is_over: AtomicBool,
    /// Some conversation here has left the gate, so `hide_tools` hides nothing any more.
    has_opened: AtomicBool,
    /// The client's last tool list was made while there were no rules, so its schemas are not widened.
    has_plain_schemas: AtomicBool,
}

impl Session {
    /// If this is cancelled, so is whatever it had asked of a server.
    pub(crate) async fn answer(&self, request: &Request) -> Reply {
        let mut observation = self.observe(request);
        let request = observation.as_ref().map_or(request, Observation::request);
        let reply = self.dispatch(request).await.unwrap_or_else(|refusal| request.refuse(&refusal));
        if let Some(observation) = &mut observation {
            observation.note_reply(&reply);
        }
        reply
    }

    async fn dispatch(&self, request: &Request) -> Result<Reply, Refusal> {
        Envelope::read(&request.message)?;
        self.check_tasks(request)?;
        let method = request.message.method();
        let unknown = || Refusal::new(Code::MethodNotFound, format!("unknown method `{method}`"));
        if !["initialize", "server/discover", "ping", "tools/list"].contains(&method) {
            self.gateway.rules.loaded().await;
        }
        // The rare ones are boxed, so that every call does not carry room for their state.
        match method {
            "tools/call" => self.call_tool(request).await,
            _ if request.era.lacks(method) => Err(unknown()),
            "tools/list" => Box::pin(self.list(request, ListKind::Tools)).await,
            "prompts/list" => Box::pin(self.list(request, ListKind::Prompts)).await,
            "resources/list" => Box::pin(self.list(request, ListKind::Resources)).await,
            "resources/templates/list" => Box::pin(self.list(request, ListKind::Templates)).await,
            "prompts/get" => Box::pin(self.get_prompt(request)).await,
            "resources/read" => Box::pin(self.read_resource(request)).await,
            "resources/subscribe" => Box::pin(self.subscribe(request)).await,
            "resources/unsubscribe" => Box::pin(self.unsubscribe(request)).await,
            "subscriptions/listen" => Box::pin(self.listen(request)).await,
            "completion/complete" => Box::pin(self.complete(request)).await,
            "logging/setLevel" => Box::pin(self.set_log_level(request)).await,
            "initialize" | "server/discover" => Box::pin(self.greet(request)).await,
            "ping" => request.answer("{}"),
            _ if method.starts_with("tasks/") => Box::pin(self.pass_to_task(request)).await,
            // One server can be given methods that we do not know. Among several, we could only guess.
            _ => {
                Box::pin(self.pass(
                    self.sole_upstream().ok_or_else(unknown)?,
                    request,
                    Edits::new(),
                ))
                .await
            }
        }
    }

    /// The response to `request` is on its way, and can no longer be cancelled.
    pub(crate) fn sent(&self, request: &Request, claim: Option<Claim>) {
        claim.into_iter().for_each(Claim::commit);
        if request.message.method() == "initialize" {
            self.client.note_answered();
        }
        self.has_greeted.send_if_modified(|has_greeted| !std::mem::replace(has_greeted, true));
    }

    /// Ends the requests that never would by themselves: subscriptions.
    pub(crate) fn wind_down(&self) {
        self.is_ending.send_replace(true);
    }

    /// Lets go of all that is held for the caller, and returns when its own servers are gone.
    pub(crate) async fn stop(&self) {
        self.wind_down();
        self.client.forget_questions();
        drop(std::mem::take(&mut *self.rounds.lock()));
        self.subscriptions.lock().clear();
        let own = self.upstreams.iter().filter(|upstream| !upstream.is_shared);
        join_all(own.map(|upstream| upstream.stop())).await;
    }

    /// Whether this request takes up a call that is open at one of the session's servers.
    pub(crate) fn is_resumed_by(&self, request: &Message) -> bool {
        let state = request.param("requestState").and_then(Json::as_str);
        state.is_some_and(|state| self.rounds.lock().has(&state))
    }

    /// Whether a call is open at a server while its client answers a question.
    pub(crate) fn is_between_rounds(&self) -> bool {
        self.rounds.lock().has_any()
    }

    /// Tells the client to read every list again.
    pub(crate) fn announce_all(&self) {
        ListKind::NOTIFIED.into_iter().for_each(|kind| self.client.announce(kind));
    }

    fn ending(&self) -> impl Future<Output = ()> + use<> {
        let mut is_ending = self.is_ending.subscribe();
        async move { _ = is_ending.wait_for(|&is_ending| is_ending).await }
    }

    /// Forwards a request, and replies with the server's response as it is.
    async fn pass(
        &self,
        upstream: &Arc<Upstream>,
        request: &Request,
        edits: Edits,
    ) -> Result<Reply, Refusal> {
        Ok(request.relay(&self.forward(upstream, request, edits).await?, Edits::new()))
    }

    /// Sends the client a message about one of its requests.
    async fn tell(&self, request: &Request, message: Vec<u8>) {
        match &request.stream {
            Some(stream) => _ = stream.send(message).await,
            None if matches!(self.caller, Caller::Piped) => {
                _ = self.client.outbox.send(message).await
            }
            None => self.client.send(message).await,
        }
    }

    /// The rules, unless we are a plain gateway: the gate is off, or there are none.
    fn rules(&self) -> Option<Arc<RuleSet>> {
        Some(self.visible(self.gateway.rules.current()))
            .filter(|rules| self.config.gate.enabled && !rules.is_empty())
    }

    fn occasion(&self, rules: &RuleSet) -> BriefingContext {
        self.gateway.conversations.occasion(self.subject(), rules, self.config.gate.budget)
    }

    /// The place among this session's servers of the one with this place in the config.
    fn place(&self, number: usize) -> usize {
        self.upstreams.partition_point(|upstream| upstream.number < number)
    }

    fn sole_upstream(&self) -> Option<&Arc<Upstream>> {
        self.upstreams.first().filter(|_| self.upstreams.len() == 1)
    }
}
