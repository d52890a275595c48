//! Keeping web pages and other users out. Listening on loopback is not enough: any page can make the
//! user's browser send requests there, and by rebinding its own name in DNS can even read the answers.

use http::header::{self, HeaderName};
use http::{HeaderMap, HeaderValue, StatusCode};
use url::Url;

use super::response::{Rejection, Request};
use crate::config::{Http, is_loopback};

/// The headers that let an allowed page read our response; none for any other client.
///
/// `is_stranger` if there is no `auth`, and the connection is not known to be our own user's.
pub(super) fn admit(
    request: &Request,
    settings: &Http,
    is_stranger: bool,
) -> Result<HeaderMap, Rejection> {
    let headers = request.headers();
    let text = |name: HeaderName| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let forbid = |reason: &str| Err(Rejection::new(StatusCode::FORBIDDEN, reason));
    let is_local = |origin: &str| {
        Url::parse(origin).is_ok_and(|url| url.username().is_empty() && is_loopback(&url))
    };

    if is_stranger {
        return forbid(
            "this gateway serves only the user who started it; to let others in, set `[http] auth`",
        );
    }
    let host = text(header::HOST).unwrap_or_default();
    // With `auth`, we go by whatever name the team has given us.
    if settings.is_for_one_user() && !is_local(&format!("http://{host}")) {
        return forbid("the `Host` header must name this machine: use 127.0.0.1 or localhost");
    }
    let (Some(origin), Some(written)) = (text(header::ORIGIN), headers.get(header::ORIGIN)) else {
        return Ok(HeaderMap::new());
    };
    if settings.allowed_origins.iter().any(|allowed| allowed == origin) {
        return Ok(permissions(written, headers));
    }
    // A page from this machine is not turned away, but no browser will let it post without more.
    // Our own page may post too. A page that has rebound its name to us has no token.
    let is_ours = || origin.split_once("://").is_some_and(|(_, authority)| authority == host);
    if is_local(origin) || (settings.sign_in().is_some() && is_ours()) {
        return Ok(HeaderMap::new());
    }
    forbid("this `Origin` is not allowed; to allow it, add it to `[http] allowed_origins`")
}

fn permissions(origin: &HeaderValue, request: &HeaderMap) -> HeaderMap {
    let fixed = HeaderValue::from_static;
    let wanted = request.get(header::ACCESS_CONTROL_REQUEST_HEADERS).cloned();
    [
        (header::ACCESS_CONTROL_ALLOW_ORIGIN, origin.clone()),
        (header::ACCESS_CONTROL_ALLOW_METHODS, fixed("GET, POST, DELETE")),
        (
            header::ACCESS_CONTROL_EXPOSE_HEADERS,
            fixed("mcp-session-id, www-authenticate, retry-after"),
        ),
        (header::VARY, fixed("origin")),
    ]
    .into_iter()
    .chain(wanted.map(|names| (header::ACCESS_CONTROL_ALLOW_HEADERS, names)))
    .collect()
}
