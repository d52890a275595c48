//! What operators ask for: probes, metrics and the page.

use std::sync::Arc;

use bytes::Bytes;
use http::header::{CONTENT_TYPE, LOCATION};
use http::{HeaderValue, StatusCode};
use http_body_util::Either;

use super::response::{self, Request, Response};
use super::sessions::HttpSessions;
use super::settings::Settings;
use crate::telemetry::Reading;
use crate::ui::{Explain, Page, with_body};

/// Readiness does not depend on Redis, the issuer or a server: all replicas would fail together,
/// while they can still serve calls.
pub(super) fn probe(sessions: &HttpSessions, path: &str) -> Option<Response> {
    match path {
        "/readyz" if !sessions.gateway().rules.current().is_complete() => {
            Some(text(StatusCode::SERVICE_UNAVAILABLE, "the rules are loading\n".to_owned()))
        }
        "/healthz" | "/readyz" => Some(text(StatusCode::OK, "ok\n".to_owned())),
        _ => None,
    }
}

pub(super) fn metrics(sessions: &HttpSessions) -> Response {
    let gateway = sessions.gateway();
    let (rules, conversations) = (gateway.rules.current(), &gateway.conversations);
    let mut gauges: Vec<Reading> = vec![
        ("briefgate_rules", "Rules that are loaded.", rules.rules().len()),
        ("briefgate_sessions", "Legacy sessions and modern callers here.", sessions.count()),
        (
            "briefgate_conversations",
            "Conversations in this process's memory.",
            conversations.count(),
        ),
    ];
    let is_up = conversations.redis.as_ref().map(|redis| usize::from(redis.is_up()));
    gauges.extend(is_up.map(|is_up| ("briefgate_redis_up", "Whether Redis answers.", is_up)));
    let metrics = gateway.telemetry.as_ref().map(|telemetry| telemetry.metrics.render(&gauges));
    match metrics.transpose() {
        Ok(metrics) => text(StatusCode::OK, metrics.unwrap_or_default()),
        Err(error) => text(StatusCode::INTERNAL_SERVER_ERROR, format!("{error}\n")),
    }
}

pub(super) async fn page(
    sessions: &HttpSessions,
    explain: Explain,
    settings: Arc<Settings>,
    request: Request,
) -> Response {
    let (parts, body) = request.into_parts();
    // The page's own addresses are relative.
    let Some(path) = parts.uri.path().strip_prefix("/ui/").map(str::to_owned) else {
        let mut response = response::empty(StatusCode::PERMANENT_REDIRECT);
        response.headers_mut().insert(LOCATION, HeaderValue::from_static("ui/"));
        return response;
    };
    let rules = sessions.gateway().rules.clone();
    let respond = move |body: &[u8]| {
        let new = || Page::new(Arc::clone(&settings.config), rules, explain);
        settings.page.get_or_init(new).respond(&parts.method, &path, body)
    };
    whole(with_body(body, respond).await)
}

fn text(status: StatusCode, text: String) -> Response {
    let mut response = whole(response::empty(status).map(|_| text.into()));
    let kind = HeaderValue::from_static("text/plain; version=0.0.4; charset=utf-8");
    response.headers_mut().insert(CONTENT_TYPE, kind);
    response
}

fn whole(response: http::Response<Bytes>) -> Response {
    response.map(|body| Either::Left(body.into()))
}
