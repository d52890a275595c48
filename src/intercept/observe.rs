//! Each request's count in the metrics, and its span, by OpenTelemetry's conventions for MCP.

use std::sync::OnceLock;
use std::time::Instant;

use briefgate_wire::{Edits, Json, Message, quote};

use super::session::Session;
use crate::journal::{Kind, Outcome};
use crate::proxy::{Reply, Request};
use crate::telemetry::{Span, Telemetry, known_method};

/// An attribute that a client chose is cut to this many bytes.
const LONGEST_TEXT: usize = 200;

/// What became of a tool call.
#[derive(Clone, Copy)]
pub(super) struct Fate {
    /// The server's place in the config, if the call led to one.
    pub(super) server: Option<usize>,
    pub(super) kind: Kind,
    pub(super) outcome: Outcome,
}

/// Is set when a tool call ends.
pub(super) type FateOfCall = OnceLock<Fate>;

/// Reports when dropped, however the request ends.
pub(super) struct Observation<'a> {
    session: &'a Session,
    telemetry: &'a Telemetry,
    request: &'a Request,
    fate: &'a FateOfCall,
    /// The request as a server is to get it, if we have a span.
    traced: Option<Box<Request>>,
    span: Option<Span>,
    began: Instant,
    /// The reply's error code, once there is a reply.
    replied: Option<Option<i32>>,
}

impl<'a> Observation<'a> {
    /// `None` where there are no metrics.
    pub(super) fn begin(
        session: &'a Session,
        request: &'a Request,
        fate: &'a FateOfCall,
    ) -> Option<Self> {
        let telemetry = session.gateway.telemetry.as_deref()?;
        let parent = || request.message.meta()?.text("traceparent");
        let span = telemetry.spans.as_ref().and_then(|_| Span::begin(parent().as_deref()));
        let traced = span.as_ref().and_then(|span| within(span, &request.message));
        let traced = traced.map(|message| Box::new(request.with_message(message)));
        let began = Instant::now();
        Some(Self { session, telemetry, request, fate, traced, span, began, replied: None })
    }

    /// The request to answer, which names our span as its parent if there is one.
    pub(super) fn request(&self) -> &Request {
        self.traced.as_deref().unwrap_or(self.request)
    }

    pub(super) fn note_reply(&mut self, reply: &Reply) {
        self.replied = Some(reply.error_code);
    }
}

/// The request with our span as its parent. Its `tracestate` and `baggage` stay as they are.
fn within(span: &Span, request: &Message) -> Option<Message> {
    let (mut edits, parent) = (Edits::new(), quote(&span.traceparent()));
    match (request.params().filter(|params| params.is_object())?, request.meta()) {
        (_, Some(meta)) if meta.is_object() => edits.set(meta, "traceparent", &parent),
        (params, _) if params.get("_meta").is_some() => return None,
        (params, _) => edits.set(params, "_meta", &format!(r#"{{"traceparent":{parent}}}"#)),
    }
    request.edited(edits).ok()
}

impl Drop for Observation<'_> {
    fn drop(&mut self) {
        let (session, message, took) =
            (self.session, &self.request().message, self.began.elapsed());
        let (method, fate) = (known_method(message.method()), self.fate.get());
        let outcome = match (self.replied, fate) {
            (None, _) => Outcome::Cancelled,
            (Some(Some(_)), _) => Outcome::Error,
            (Some(None), fate) => fate.map_or(Outcome::Ok, |fate| fate.outcome),
        };
        let server =
            fate.and_then(|fate| session.gateway.config.servers[fate.server?].name.as_deref());
        let server = server.unwrap_or_default();
        self.telemetry.metrics.request(method, outcome.name(), took);
        if let Some(fate) = fate {
            self.telemetry.metrics.call(server, fate.kind.name(), outcome.name());
        }

        let Some((span, spans)) = self.span.as_ref().zip(self.telemetry.spans.as_ref()) else {
            return;
        };
        let text = |value: Option<Json<'_>>| {
            let text = value.map(Json::as_text).unwrap_or_default();
            text[..text.floor_char_boundary(LONGEST_TEXT)].to_owned()
        };
        let name_if = |wanted| text(message.param("name").filter(|_| method == wanted));
        let (tool, prompt) = (name_if("tools/call"), name_if("prompts/get"));
        let code = self.replied.flatten().map(|code| code.to_string()).unwrap_or_default();
        let error = match outcome {
            Outcome::Cancelled => "cancelled",
            Outcome::ToolError | Outcome::Stopped => "tool_error",
            _ => &code,
        };
        let attributes = [
            ("mcp.method.name", method),
            ("mcp.protocol.version", session.proxy.client.revision().name),
            ("jsonrpc.request.id", &text(message.id())),
            ("network.transport", "tcp"),
            ("network.protocol.name", "http"),
            ("gen_ai.operation.name", if method == "tools/call" { "execute_tool" } else { "" }),
            ("gen_ai.tool.name", &tool),
            ("gen_ai.prompt.name", &prompt),
            ("rpc.response.status_code", &code),
            ("error.type", error),
            ("user.id", session.subject()),
            ("briefgate.server", server),
            ("briefgate.gate", fate.map_or("", |fate| fate.kind.name())),
        ];
        spans.add(span.end(format!("{method} {tool}{prompt}").trim_end(), took, &attributes));
    }
}
