//! A tool call, and the briefing that comes back with its result.

use std::sync::atomic::Ordering::Relaxed;

use briefgate_gate::{Briefing, Conversation, ResultSpace, Selection};
use briefgate_wire::mirror::Mirror;
use briefgate_wire::rpc::{self, Refusal};
use briefgate_wire::{Edits, Era, Json, Message, ToolResult};
use futures_util::future::join;

use super::call::{Params, ToolCall};
use super::lists::briefing_key;
use super::own_tools::OwnTool;
use super::record::Record;
use super::screen::Outcome;
use super::{Reply, Request, Session};
use crate::journal;
use crate::state::Claim;
use crate::upstream::ListKind;

impl Session {
    pub(super) async fn call_tool(&self, request: &Request) -> Result<Reply, Refusal> {
        let (params, name) = Params::read(&request.message)?;
        let record = self.record(request, &name);
        let outcome = self.route_call(request, params, &name, &record).await;
        if outcome.is_err() {
            record.note(|entry| entry.outcome = journal::Outcome::Error);
            self.record_servers();
        }
        outcome
    }

    async fn route_call(
        &self,
        request: &Request,
        params: Params<'_>,
        name: &str,
        record: &Record<'_>,
    ) -> Result<Reply, Refusal> {
        let conversation = self.conversation_of_call(request, params.arguments);
        record.note(|entry| entry.conversation = self.gateway.conversations.label(conversation));
        let conversation = &self.visit(conversation).await?;

        if let Some((tool, rules)) =
            OwnTool::named(name).and_then(|tool| Some((tool, self.rules()?)))
        {
            let conversation = request.is_seen().then_some(conversation);
            let call =
                self.call_own_tool(tool, &rules, request, params.arguments, conversation, record);
            return Box::pin(call).await;
        }
        let route = &self.catalogue.route(ListKind::Tools, name, self.rules().is_some()).await?;
        record.routed(route);
        // Looked up only now, since finding the route can mean waiting for a server to start.
        let Some(rules) = &self.rules() else {
            let response =
                Box::pin(self.forward(&route.upstream, request, route.rename(params.name))).await?;
            record.responded(&response);
            return Ok(request.relay(&response, Edits::new()));
        };
        let loaded = self.agent().loads;
        let call = ToolCall::new(request, params, route, rules, conversation, record, loaded);
        self.intercept(&call).await
    }

    /// A first call and a later one take the same steps. The gate finds less to say to a later one,
    /// usually nothing, and then the result passes byte for byte.
    async fn intercept(&self, call: &ToolCall<'_>) -> Result<Reply, Refusal> {
        // 1 and 2. Take keywords from the tool's name and arguments, and select the rules.
        let selecting = async { call.selection() };

        // 3. Run the real call meanwhile. If a rule stops it, or it fails or is cancelled, that is all.
        let (outcome, selection) = join(self.run_unless_stopped(call), selecting).await;
        let response = match outcome? {
            Outcome::Ran(response) => response,
            Outcome::Stopped(reply) => return Ok(reply),
        };

        // 4 and 5. Build the briefing and ungate the conversation, as one step among parallel calls.
        let Some((edits, opens, claim)) = self.brief(call, &response, selection).await else {
            return Ok(call.request.relay(&response, Edits::new()));
        };

        // 6. Tell the client that the tools have changed.
        if opens {
            self.announce_opening(call.request);
        }

        // 7. Return the briefing, then the result.
        Ok(Reply { claim: Some(claim), ..call.request.relay(&response, edits) })
    }

    /// The edits that put a briefing into the response, and whether it is the conversation's first.
    async fn brief(
        &self,
        call: &ToolCall<'_>,
        response: &Message,
        selection: &Selection,
    ) -> Option<(Edits, bool, Claim)> {
        call.record.responded(response);
        if !call.request.is_seen() || !call.route.upstream.server.brief {
            call.conversation.touch();
            return None;
        }
        let schema = || call.route.listed()?.get("outputSchema");
        // A client that holds a schema without our key would reject a result with it.
        let may_add_key = || !self.has_plain_schemas.load(Relaxed) || schema().is_none();
        let read_result = || ToolResult::read(response.result()?);
        let carrier = || {
            let result = read_result()?;
            let limit = self.agent().mcp.shown_characters(result.is_error());
            let is_reliable =
                result.structured().is_none_or(|value| value.is_object() && may_add_key());
            Some(ResultSpace { room: limit.saturating_sub(result.shown_characters()), is_reliable })
        };

        let occasion = self.occasion(call.rules);
        let compose = |conversation: &Conversation| {
            let briefing =
                Briefing::for_call(call.rules, selection, conversation, occasion, carrier)?;
            let delivery = briefing.delivery.clone();
            Some(((briefing, conversation.is_gated()), delivery))
        };
        let ((briefing, opens), claim) = call.conversation.claim(compose).await?;
        call.note(|entry, why| entry.briefed(&briefing, why));
        let key = may_add_key().then(|| briefing_key(schema()));
        Some((read_result()?.preface(&briefing.text, key.as_deref()), opens, claim))
    }

    /// A conversation has left the gate. A modern client's tools never depend on that.
    pub(super) fn announce_opening(&self, request: &Request) {
        if request.era == Era::Legacy && self.has_session() {
            self.has_opened.store(true, Relaxed);
            let change = rpc::notification(ListKind::Tools.spelling().changed, None);
            match &request.stream {
                Some(stream) => stream.push(change),
                None => self.client.push(change),
            }
        }
    }

    /// The arguments of a call that its tool wants repeated in HTTP headers.
    pub(crate) async fn mirrors(&self, call: &Message) -> Vec<Mirror> {
        self.admit(call);
        let name =
            call.param("name").and_then(Json::as_str).filter(|name| OwnTool::named(name).is_none());
        let Some(name) = name else { return Vec::new() };
        let route = self.catalogue.route(ListKind::Tools, &name, self.rules().is_some()).await;
        route.map(|route| route.upstream.mirrors(&route.name)).unwrap_or_default()
    }
}
