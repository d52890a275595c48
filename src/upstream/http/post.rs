//! Posting one message, and making sense of the response.

use briefgate_wire::mirror::{self, Mirror};
use briefgate_wire::rpc::Code;
use briefgate_wire::{Edits, Envelope, Incoming, Kind, Message, quote};
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, HeaderName, HeaderValue, Method};

use super::Link;
use super::endpoint::{Answer, is_error};
use super::streams::is_event_stream;
use crate::net;
use crate::upstream::connection::our_id;
use crate::upstream::policy::{Rejection, Sent};
use crate::upstream::{Cause, Failure};

const SESSION: &str = "mcp-session-id";

impl Link {
    /// Sends a request, and gives the connection all that comes back for it.
    pub(super) async fn request(&self, request: Message, id: u64) -> Result<(), Failure> {
        let method = request.method().to_owned();
        let opening = (method == "initialize").then(|| request.clone());
        let response = match self.post(request).await? {
            Ok(_) if self.old_inbox.get().is_some() => return Ok(()),
            Ok(response) => response,
            Err(rejection) => {
                if let Some(initialize) = opening.filter(|_| suggests_old_transport(&rejection))
                    && let Some(stream) = self.open_old_stream().await?
                {
                    return self.follow_old_stream(stream, initialize, id).await;
                }
                return self.take_rejection(&rejection, &method, id);
            }
        };
        if let Some(session) = response.headers().get(SESSION).filter(|_| opening.is_some()) {
            self.session.get_or_init(|| session.clone());
        }
        if is_event_stream(&response) {
            return self.follow_request(response, id).await;
        }

        let (status, headers) = (response.status(), response.headers().clone());
        let limits = self.peer.limits;
        let body = net::body(response, limits.message_bytes).await;
        let body =
            body.map_err(|reason| self.endpoint.broken(&reason))?.ok_or_else(|| self.oversize())?;
        match Incoming::parse(body, limits.json_depth) {
            Incoming::Single(Ok(error)) if is_error(&error) => {
                self.resolve_error(&error, id, Edits::new())
            }
            incoming => self.receive(incoming, Some(id)).await,
        }
        match self.connection.is_waiting(id) {
            true => Err(self.endpoint.not_mcp(status, &headers)),
            false => Ok(()),
        }
    }

    fn take_rejection(&self, rejection: &Rejection, method: &str, id: u64) -> Result<(), Failure> {
        let sent = self.sent(method, Some(id));
        let cause = rejection.cause(sent);
        if cause != Some(Cause::Stale) && rejection.casts_doubt(sent) {
            self.peer.tell_of_gap();
        }
        if let (None, Some(error)) = (cause, &rejection.error) {
            self.resolve_error(error, id, self.blank_error(error));
            return Ok(());
        }
        let failure = self.endpoint.failure(rejection, sent);
        if failure.cause == Cause::Stale {
            // This request alone is known not to have run, so it hears before the others do.
            self.connection.resolve(id, Err(failure.clone()));
            self.end_session(&failure);
        }
        Err(failure)
    }

    /// An error in the response to a request answers it, even if the server could not read the id.
    fn resolve_error(&self, error: &Message, id: u64, mut edits: Edits) {
        if error.id().is_none() {
            edits.set(error.json(), "id", &id.to_string());
        }
        let error = error.edited(edits).map_err(|refusal| Failure::new(refusal.message));
        self.connection.resolve(id, error);
    }

    /// An error under an HTTP status may be a proxy's or a framework's, and repeat our URL or headers.
    fn blank_error(&self, response: &Message) -> Edits {
        let (mut edits, secrets) = (Edits::new(), &self.peer.secrets);
        let Some(error) = response.error() else { return edits };
        let (message, data) = (response.error_text(), error.get("data").map(|data| data.raw()));
        let blanked = secrets.blank(&message);
        if blanked != message {
            edits.set(error, "message", &quote(&blanked));
        }
        if data.is_some_and(|data| secrets.blank(&data) != data) {
            edits.remove(error, &["data"]);
        }
        edits
    }

    /// The next request opens a new session. Those under way may still be answered, unless all
    /// answers come on the old transport's stream, which belongs to the session.
    pub(super) fn end_session(&self, failure: &Failure) {
        match self.old_inbox.get() {
            Some(_) => self.connection.close(self.endpoint.broken("its session ended")),
            None => _ = self.connection.retire(failure.clone()),
        }
    }

    pub(super) fn sent<'a>(&self, method: &'a str, id: Option<u64>) -> Sent<'a> {
        let has_session = self.session.get().is_some() || self.old_inbox.get().is_some();
        Sent { method, id, has_session }
    }

    pub(super) async fn post(&self, message: Message) -> Result<Answer, Failure> {
        let mut headers =
            if message.method() == "initialize" { HeaderMap::new() } else { self.headers() };
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        if self.is_modern() && Envelope::version(&message).is_some() {
            let tool = message.param("name").filter(|_| message.method() == "tools/call");
            let mirrors = tool.and_then(|name| name.as_str()).map(|name| self.peer.mirrors(&name));
            let custom = mirrors.iter().flatten().map(|mirror| Mirror::expected(mirror, &message));
            headers.extend(mirror::standard(&message).chain(custom).filter_map(|(name, text)| {
                let value = HeaderValue::try_from(&*mirror::encode(&text?)).ok()?;
                Some((HeaderName::try_from(name).ok()?, value))
            }));
        }
        let id = message.id().and_then(our_id).filter(|_| message.kind() == Kind::Request);
        let method = message.method().to_owned();
        let (sent, body) = (self.sent(&method, id), Some(message.into_bytes().into()));
        self.endpoint.send(Method::POST, self.old_inbox.get(), headers, body, sent).await
    }

    /// The headers that name a legacy session.
    pub(super) fn headers(&self) -> HeaderMap {
        [(SESSION, &self.session), (mirror::VERSION, &self.version)]
            .into_iter()
            .filter_map(|(name, value)| Some((HeaderName::from_static(name), value.get()?.clone())))
            .collect()
    }

    /// The version has to be known before the connection hears the answer to `initialize`, since
    /// the next request must name it.
    pub(super) async fn receive(&self, incoming: Incoming, stream: Option<u64>) {
        if let Some(response) = incoming.single()
            && self.version.get().is_none()
            && !self.connection.state.lock().is_used
            && let Some(version) =
                response.result().and_then(|result| result.text("protocolVersion"))
            && let Ok(version) = HeaderValue::try_from(&*version)
        {
            self.version.get_or_init(|| version);
        }
        self.connection.receive(incoming, stream).await;
    }

    pub(super) fn oversize(&self) -> Failure {
        let (label, limit) = (&self.peer.label, self.peer.limits.message_bytes);
        Failure::new(format!(
            "the answer from {label} was refused: it is larger than {limit} bytes (limits.message_bytes)"
        ))
    }
}

/// Whether this answer to `initialize` may be that of a server with only HTTP+SSE.
fn suggests_old_transport(rejection: &Rejection) -> bool {
    let modern_codes = Code::UnsupportedVersion as i32..=Code::HeaderMismatch as i32;
    let code = rejection.error.as_ref().and_then(Message::error_code);
    matches!(rejection.status.as_u16(), 400 | 404 | 405)
        && !code.is_some_and(|code| modern_codes.contains(&code))
}
