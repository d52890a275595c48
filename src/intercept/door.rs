//! What a transport does with a session: open it, and bring it each request.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use briefgate_wire::mirror::Mirror;
use briefgate_wire::rpc::Refusal;
use briefgate_wire::{Json, Message};

use super::gateway::Gateway;
use super::observe::{FateOfCall, Observation};
use super::session::{Answered, Caller, Session};
use super::{changes, offers, own_tools, tool_call};
use crate::config::Member;
use crate::pipe::Outbox;
use crate::proxy::{self, Request};
use crate::state::Claim;
use crate::upstream::ListKind;

impl Session {
    /// Messages that belong to no request's own stream go to `outbox`.
    pub(crate) fn open(
        gateway: &Arc<Gateway>,
        member: Option<Arc<Member>>,
        caller: Caller,
        outbox: Outbox,
    ) -> Arc<Self> {
        let session = Arc::new(Self::new(gateway, member, caller, outbox));
        let following = changes::follow(Arc::downgrade(&session), gateway.rules.clone());
        let ending = session.proxy.ending();
        tokio::spawn(async {
            tokio::select! { () = ending => {}, () = following => {} }
        });
        session
    }

    /// Must see each request in the order in which they came, before it is answered.
    pub(crate) fn admit(&self, request: &Message) {
        let is_first = self.gateway.config.gate.hide_tools && self.proxy.client.known().is_none();
        proxy::admit(&self.proxy, request);
        if is_first && self.proxy.client.known().is_some() && !self.can_hide_tools() {
            tracing::warn!(
                "`hide_tools` is ignored: this client would never learn of the tools again"
            );
        }
    }

    /// If this is cancelled, so is whatever it had asked of a server.
    pub(crate) async fn answer(&self, request: &Request) -> Answered {
        let fate = FateOfCall::new();
        let mut observation = Observation::begin(self, request, &fate);
        let request = observation.as_ref().map_or(request, Observation::request);
        let answered = self.dispatch(request, &fate).await;
        let answered = answered.unwrap_or_else(|refusal| (request.refuse(&refusal), None));
        if let Some(observation) = &mut observation {
            observation.note_reply(&answered.0);
        }
        answered
    }

    async fn dispatch(&self, request: &Request, fate: &FateOfCall) -> Result<Answered, Refusal> {
        proxy::check(&self.proxy, request)?;
        let method = request.message.method();
        if !["initialize", "server/discover", "ping", "tools/list"].contains(&method) {
            self.gateway.rules.loaded().await;
        }
        if method == "tools/call" {
            return tool_call::answer(self, request, fate).await;
        }
        // Boxed, so that every call does not carry room for the state of all the other requests.
        Ok((Box::pin(offers::answer(self, request)).await?, None))
    }

    /// The response to `request` is on its way, and can no longer be cancelled.
    pub(crate) fn sent(&self, request: &Request, claim: Option<Claim>) {
        claim.into_iter().for_each(Claim::commit);
        if request.message.method() == "initialize" {
            self.proxy.client.note_answered();
        }
        self.has_greeted.send_if_modified(|has_greeted| !std::mem::replace(has_greeted, true));
    }

    /// Takes up a legacy session whose `initialize` went to another replica, or came before a reload.
    pub(crate) fn resume(&self, params: Json<'_>) {
        proxy::resume(&self.proxy, params);
        // Its conversation may have been briefed elsewhere.
        self.has_briefed.store(true, Relaxed);
    }

    /// Tells the client to read every list again.
    pub(crate) fn announce_all(&self) {
        ListKind::NOTIFIED.into_iter().for_each(|kind| self.proxy.client.announce(kind));
    }

    /// The arguments of a call that its tool wants repeated in HTTP headers.
    pub(crate) async fn mirrors(&self, call: &Message) -> Vec<Mirror> {
        self.admit(call);
        let name = call.param("name").and_then(Json::as_str).unwrap_or_default();
        if name.is_empty() || (self.rules().is_some() && own_tools::NAMES.contains(&&*name)) {
            return Vec::new();
        }
        let route = self.proxy.catalogue.route(ListKind::Tools, &name).await;
        route.map(|route| route.upstream.peer.mirrors(&route.name)).unwrap_or_default()
    }
}
