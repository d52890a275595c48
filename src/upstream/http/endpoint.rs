//! One HTTP request to a server, with its credentials, and what the user is told of each kind of
//! failure. A body is repeated only if it is a JSON-RPC error, and a URL only as far as its origin.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use briefgate_wire::{Kind, Message};
use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_TYPE, LOCATION, RETRY_AFTER};
use http::{HeaderMap, Method, StatusCode};
use reqwest::{Client, Response};
use tokio::time::timeout;
use url::Url;

use crate::config::Remote;
use crate::net;
use crate::oauth::Credentials;
use crate::upstream::peer::Peer;
use crate::upstream::policy::{Rejection, Sent};
use crate::upstream::{Cause, Failure};

/// How long the body of a rejection may take. Its status says enough without it.
const BODY_PATIENCE: Duration = Duration::from_secs(5);
const LONGEST_JUDGED_TEXT: usize = 1024;

pub(super) struct Endpoint {
    peer: Arc<Peer>,
    pub(super) remote: Remote,
    client: &'static Client,
    credentials: Arc<Credentials>,
}

/// What the server answered, if it did.
pub(super) type Answer = Result<Response, Box<Rejection>>;

impl Endpoint {
    pub(super) fn new(peer: &Arc<Peer>, remote: &Remote) -> Result<Self, Failure> {
        let Peer { server, label, secrets, .. } = &**peer;
        let client = net::client(&remote.url).map_err(|reason| {
            Failure::new(format!("{label} cannot be reached: {}", secrets.blank(&reason)))
        })?;
        let credentials = Credentials::new(server.name.as_deref().unwrap_or_default(), remote);
        Ok(Self { peer: Arc::clone(peer), remote: remote.clone(), client, credentials })
    }

    /// Sends a request to `url`, which has the server's origin, or else to the server's own. It is
    /// repeated only with a new token, after a denial that proves that it did not run.
    pub(super) async fn send(
        &self,
        method: Method,
        url: Option<&Url>,
        headers: HeaderMap,
        body: Option<Bytes>,
        sent: Sent<'_>,
    ) -> Result<Answer, Failure> {
        let (label, url) = (&self.peer.label, url.unwrap_or(&self.remote.url));
        let denied = |reason: &str| Failure::because(Cause::Denied, format!("{label} {reason}"));
        for _ in 0..2 {
            let token = self.credentials.header().await;
            let mut request = self.client.request(method.clone(), url.clone());
            request = request.headers(self.remote.headers.clone()).headers(headers.clone());
            if let Some(token) = &token {
                let text = token.to_str().unwrap_or_default();
                self.peer.secrets.add_token(text.rsplit(' ').next().unwrap_or(text));
                request = request.header(AUTHORIZATION, token);
            }
            if let Some(body) = &body {
                request = request.body(body.clone());
            }
            let response = request.send().await.map_err(|error| self.unreachable(error))?;
            if response.status().is_success() {
                return Ok(Ok(response));
            }
            let rejection = self.read_rejection(response).await;
            if rejection.cause(sent) != Some(Cause::Denied) {
                return Ok(Err(rejection));
            }
            let renewed =
                self.credentials.rejected(rejection.status, &rejection.headers, token.as_ref());
            if let Err(reason) = renewed.await {
                return Err(self.quote(denied(&self.peer.secrets.blank(&reason)), &rejection));
            }
            if !rejection.precedes_running(sent) {
                let reason = "denied the call, which may have run; its token has been renewed";
                return Err(self.quote(denied(reason), &rejection));
            }
        }
        let run_login = self.credentials.run_login();
        Err(denied(&format!("refuses even a fresh token, and needs a login: {run_login}")))
    }

    async fn read_rejection(&self, response: Response) -> Box<Rejection> {
        let (status, headers) = (response.status(), response.headers().clone());
        let body =
            timeout(BODY_PATIENCE, net::body(response, self.peer.limits.message_bytes)).await;
        let body = body.ok().and_then(Result::ok).flatten().unwrap_or_default();
        let beginning = |text: &[u8]| {
            String::from_utf8_lossy(&text[..text.len().min(LONGEST_JUDGED_TEXT)]).into()
        };
        let plain = beginning(&body);
        let error = Message::parse(body, self.peer.limits.json_depth).ok().filter(is_error);
        let text = error.as_ref().map_or(plain, |error| beginning(error.error_text().as_bytes()));
        Box::new(Rejection { status, headers, error, text })
    }

    /// What a rejection amounts to when nobody waits for the server's own error.
    pub(super) fn failure(&self, rejection: &Rejection, sent: Sent<'_>) -> Failure {
        let cause = rejection.cause(sent).unwrap_or(Cause::Refused);
        let (label, Rejection { status, headers, .. }) = (&self.peer.label, rejection);
        let wait = retry_after(headers);
        let when = wait.map_or("later".to_owned(), |wait| format!("in {} s", wait.as_secs()));
        let answered = |help: &str| self.answered(*status, headers, help);
        let text = match cause {
            Cause::Stale => format!("{label} has forgotten our session"),
            Cause::Busy => format!(
                "{label} has had too many requests (HTTP 429), and this one did not run; try again {when}"
            ),
            Cause::Lost => answered(&format!(
                "it or a proxy before it is failing, and the request may have run; try again {when}"
            )),
            _ if status.is_redirection() => answered(
                "credentials never follow a redirect, so if you trust it, make it the `url`",
            ),
            Cause::Refused | Cause::Denied => {
                return self.quote(self.not_mcp(*status, headers), rejection);
            }
        };
        let mut failure = Failure::because(cause, text);
        failure.retry_after = wait;
        self.quote(failure, rejection)
    }

    /// For a response that is not what an MCP server would give.
    pub(super) fn not_mcp(&self, status: StatusCode, headers: &HeaderMap) -> Failure {
        let help = "check that `url` is the server's MCP endpoint";
        Failure::because(Cause::Refused, self.answered(status, headers, help))
    }

    fn answered(&self, status: StatusCode, headers: &HeaderMap, help: &str) -> String {
        let text =
            |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let detail = match self.remote.url.join(text(LOCATION)) {
            Ok(target) if status.is_redirection() => {
                format!(" with a redirect to {}", self.origin(&target))
            }
            _ if text(CONTENT_TYPE).contains("html") => " with a web page".to_owned(),
            _ if status.is_success() => " with no response to the request".to_owned(),
            _ => String::new(),
        };
        format!("{} answered HTTP {}{detail}; {help}", self.peer.label, status.as_u16())
    }

    fn quote(&self, failure: Failure, rejection: &Rejection) -> Failure {
        let words = rejection.error.as_ref().map(Message::error_text).unwrap_or_default();
        failure.quoting(". It said: ", &self.peer.secrets.excerpt(&words))
    }

    fn origin(&self, url: &Url) -> String {
        self.peer.secrets.blank(&url.origin().ascii_serialization())
    }

    fn unreachable(&self, error: reqwest::Error) -> Failure {
        if !error.is_connect() {
            return self.broken(&net::describe(error));
        }
        let (label, origin) = (&self.peer.label, self.origin(&self.remote.url));
        let reason = self.peer.secrets.blank(&net::describe(error));
        Failure::new(format!(
            "{label} cannot be reached at {origin}: {reason}; check its `url`, and that it is running"
        ))
    }

    pub(super) fn broken(&self, reason: &str) -> Failure {
        let (label, reason) = (&self.peer.label, self.peer.secrets.blank(reason));
        Failure::new(format!(
            "the connection to {label} broke ({reason}); the request may have run, and was not sent again"
        ))
    }
}

pub(super) fn is_error(message: &Message) -> bool {
    message.kind() == Kind::Response && message.error_code().is_some()
}

/// The header has either a number of seconds or a date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?;
    let until = || httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok();
    text.parse().ok().map(Duration::from_secs).or_else(until)
}
