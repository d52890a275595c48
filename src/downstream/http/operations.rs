//! What operators ask for: probes, metrics and the page.

use std::sync::Arc;

use http::header::LOCATION;
use http::{HeaderValue, StatusCode};
use http_body_util::BodyExt;

use super::response::{self, Request, Response, whole};
use super::sessions::HttpSessions;
use super::settings::Settings;
use crate::telemetry::Reading;
use crate::ui::{Explain, Page, with_body};

const TEXT: &str = "text/plain; version=0.0.4; charset=utf-8";

/// Readiness does not depend on Redis, the issuer or a server: all replicas would fail together,
/// while they can still serve calls.
pub(super) fn probe(sessions: &HttpSessions, path: &str) -> Option<Response> {
    match path {
        "/readyz" if !sessions.gateway().rules.current().is_complete() => {
            Some(whole(StatusCode::SERVICE_UNAVAILABLE, TEXT, "the rules are loading\n"))
        }
        "/healthz" | "/readyz" => Some(whole(StatusCode::OK, TEXT, "ok\n")),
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
        Ok(metrics) => whole(StatusCode::OK, TEXT, metrics.unwrap_or_default()),
        Err(error) => whole(StatusCode::INTERNAL_SERVER_ERROR, TEXT, format!("{error}\n")),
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
        settings.page.get_or_init(new).respond(&parts, &path, body)
    };
    with_body(body, respond).await.map(BodyExt::boxed_unsync)
}
