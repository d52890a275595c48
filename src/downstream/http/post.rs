//! A POST: reading its body, finding whose it is, and checking its headers against it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use briefgate_wire::mirror::{self, Expected};
use briefgate_wire::rpc::{Code, Refusal};
use briefgate_wire::{Envelope, Era, Incoming, Json, JsonBuf, Kind, Message, Revision};
use http::header::{ACCEPT, CONTENT_ENCODING, CONTENT_TYPE, RETRY_AFTER};
use http::{HeaderMap, HeaderValue, StatusCode};
use http_body_util::BodyExt;
use hyper::body::Body;
use tokio::time::timeout;

use super::legacy::{self, SESSION};
use super::response::{self, Rejection, Request, Response};
use super::session::Lease;
use super::sessions::HttpSessions;
use crate::config::Member;
use crate::downstream::connection::Connection;
use crate::signin::Rates;

/// How long a whole body may take to arrive.
const BODY_PATIENCE: Duration = Duration::from_secs(30);

pub(super) async fn respond(
    sessions: &HttpSessions,
    rates: &Rates,
    member: Option<&Arc<Member>>,
    request: Request,
) -> Result<Response, Rejection> {
    let (parts, body) = request.into_parts();
    let headers = &parts.headers;
    let limits = sessions.gateway().config.limits;
    let can_stream = check_types(headers)?;
    let incoming = Incoming::parse(read(body, limits.message_bytes).await?, limits.json_depth);
    if let Some(member) = member.filter(|member| !member.subject.is_empty()) {
        pace(rates, member, &incoming, limits.requests_per_minute)?;
    }
    let version = headers.get(mirror::VERSION).map(|value| value.to_str().unwrap_or_default());
    let is_legacy = |name: &str| Revision::named(name).is_some_and(|it| it.era == Era::Legacy);
    let has_envelope = |message| !matches!(Envelope::read(message), Ok(None));

    let (mut new_session, mut modern) = (None, None);
    let session = match &incoming {
        Incoming::Single(Err(invalid)) if !invalid.outline.is_response() => {
            let (refusal, id) = (Refusal::new(invalid.code, &invalid.reason), invalid.outline.id());
            return Err(Rejection::of(refusal, id.as_ref().map(JsonBuf::json)));
        }
        Incoming::Single(Ok(message))
            if message.method() == "initialize" && !has_envelope(message) =>
        {
            let (session, id) = sessions.open_legacy(member, message).await?;
            new_session = Some(id);
            session
        }
        Incoming::Single(Ok(message))
            if !version.is_none_or(is_legacy) || has_envelope(message) =>
        {
            // No core notification is sent this way, and nothing says whose one would be.
            if message.kind() != Kind::Request && version.and_then(Revision::named).is_some() {
                return Ok(response::empty(StatusCode::ACCEPTED));
            }
            let (session, connection) =
                session_of_modern(sessions, member, headers, version, message).await?;
            modern = Some(connection);
            session
        }
        _ => {
            let is_call = incoming.single().is_some_and(|message| message.method() == "tools/call");
            sessions.of_legacy(member, headers, is_call).await?
        }
    };
    let era = if modern.is_some() { Era::Modern } else { Era::Legacy };
    let (connection, key) = (modern.unwrap_or_else(|| session.connection()), session.key.clone());
    let mut response = response::answer(session, &connection, incoming, era, can_stream).await;
    if connection.session.is_over.load(Relaxed) {
        sessions.remove(&key);
        return Err(legacy::ended());
    }
    if let Some(id) = new_session.and_then(|id| HeaderValue::try_from(id).ok()) {
        response.headers_mut().insert(SESSION, id);
    }
    Ok(response)
}

/// Answers and notifications are free, so that a caller who is out of requests can still cancel one.
fn pace(rates: &Rates, member: &Member, incoming: &Incoming, most: usize) -> Result<(), Rejection> {
    let messages = match incoming {
        Incoming::Single(message) => std::slice::from_ref(message),
        Incoming::Batch(messages) => messages,
    };
    let requests = messages.iter().flatten().filter(|it| it.kind() == Kind::Request).count();
    rates.spend(&member.subject, requests, most, Instant::now()).map_err(|wait| {
        let reason = format!(
            "this caller may make {most} requests a minute (limits.requests_per_minute); this one did not run"
        );
        let seconds = (wait.as_secs() + 1).to_string();
        Rejection::new(StatusCode::TOO_MANY_REQUESTS, reason).with(RETRY_AFTER, &seconds)
    })
}

/// Something between the client and us may act on the headers, so they must say what the body does.
async fn session_of_modern(
    sessions: &HttpSessions,
    member: Option<&Arc<Member>>,
    headers: &HeaderMap,
    version: Option<&str>,
    request: &Message,
) -> Result<(Lease, Arc<Connection>), Rejection> {
    let reject = |refusal| Rejection::of(refusal, request.id());
    if Envelope::version(request).is_none() {
        let unknown = version.filter(|name| Revision::named(name).is_none());
        return Err(reject(unknown.map_or_else(Envelope::missing, Envelope::unsupported)));
    }
    let mut standard = mirror::standard(request);
    standard.by_ref().take(1).try_for_each(|header| check(headers, header)).map_err(reject)?;
    let envelope = Envelope::read(request).map_err(reject)?;
    let envelope = envelope.ok_or_else(|| reject(Envelope::missing()))?;
    standard.try_for_each(|header| check(headers, header)).map_err(reject)?;

    let (session, connection) = sessions.of_modern(member, &envelope, request)?;
    if request.method() == "tools/call" && request.param("name").is_some_and(Json::is_string) {
        let mirrors = connection.session.mirrors(request).await;
        let mut expected = mirrors.iter().map(|mirror| mirror.expected(request));
        expected.try_for_each(|header| check(headers, header)).map_err(reject)?;
    }
    Ok((session, connection))
}

fn check(headers: &HeaderMap, (name, text): Expected<'_>) -> Result<(), Refusal> {
    let mut values = headers.get_all(name).iter().map(HeaderValue::to_str);
    let fault = match (values.next(), values.next(), text) {
        (None, _, None) => return Ok(()),
        (Some(Ok(value)), None, Some(text)) if mirror::agrees(name, value, &text) => return Ok(()),
        (None, ..) => "is missing",
        _ => "does not agree with the body",
    };
    Err(Refusal::new(Code::HeaderMismatch, format!("the header `{name}` {fault}")))
}

/// Returns whether the client can read an event stream. Insisting on JSON also stops the requests
/// that a browser sends without asking first.
fn check_types(headers: &HeaderMap) -> Result<bool, Rejection> {
    let bytes = |name| headers.get(name).map(HeaderValue::as_bytes);
    let kind = bytes(CONTENT_TYPE).and_then(|kind| kind.split(|&byte| byte == b';').next());
    let is_json =
        kind.is_some_and(|kind| kind.trim_ascii().eq_ignore_ascii_case(b"application/json"));
    let is_plain =
        bytes(CONTENT_ENCODING).is_none_or(|name| name.eq_ignore_ascii_case(b"identity"));
    if !is_json || !is_plain {
        let reason = "the body must be `application/json`, and not compressed";
        return Err(Rejection::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, reason));
    }
    let mut accepted = headers.get_all(ACCEPT).iter().filter_map(|value| value.to_str().ok());
    Ok(accepted.any(|types| types.contains("text/event-stream")))
}

async fn read(mut body: hyper::body::Incoming, limit: usize) -> Result<Vec<u8>, Rejection> {
    let reading = async {
        let mut bytes = Vec::new();
        loop {
            // What is still to come counts at once, if its length was announced.
            if bytes.len() as u64 + body.size_hint().lower() > limit as u64 {
                let reason =
                    format!("the message is larger than {limit} bytes (limits.message_bytes)");
                return Err(Rejection::new(StatusCode::PAYLOAD_TOO_LARGE, reason));
            }
            let Some(frame) = body.frame().await else { return Ok(bytes) };
            let frame = frame
                .map_err(|_| Rejection::new(StatusCode::BAD_REQUEST, "the body is incomplete"))?;
            bytes.extend_from_slice(frame.data_ref().map_or(&[], |data| data));
        }
    };
    timeout(BODY_PATIENCE, reading).await.unwrap_or_else(|_| {
        let reason = format!("the body did not arrive within {BODY_PATIENCE:?}");
        Err(Rejection::new(StatusCode::REQUEST_TIMEOUT, reason))
    })
}
