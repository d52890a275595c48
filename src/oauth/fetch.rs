//! Requests for JSON, bounded in time and size, and what we repeat of their answers.

use std::time::Duration;

use http::header::{ACCEPT, CONTENT_TYPE, LOCATION};
use http::{Method, StatusCode};
use reqwest::{RequestBuilder, Response};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use super::address::{self, shown};
use crate::config::Remote;
use crate::net;

pub(super) const TIMEOUT: Duration = Duration::from_secs(20);
const LARGEST_BODY: usize = 256 << 10;
const LONGEST_QUOTE: usize = 300;
const MOST_REDIRECTS: usize = 3;

#[derive(Debug, Clone, Serialize, Deserialize, thiserror::Error)]
pub(super) enum Error {
    /// The sign-in server understood and said no, so asking again will not help.
    #[error("{said}")]
    Refused { code: String, said: String },
    #[error("{0}")]
    Failed(String),
}

pub(super) fn request(method: Method, url: &Url) -> Result<RequestBuilder, String> {
    Ok(net::client(url)?.request(method, url.clone()).timeout(TIMEOUT))
}

pub(super) async fn send(request: RequestBuilder, url: &Url) -> Result<Response, String> {
    let unreachable = |error| format!("cannot reach {}: {}", shown(url), net::describe(error));
    request.send().await.map_err(unreachable)
}

/// The JSON object at an address, or `None` if there is none. The request carries no credentials,
/// so it may be redirected to any address that passes the check.
pub(super) async fn document(address: &str, remote: &Remote) -> Result<Option<Value>, String> {
    let mut url = address::check(address, remote).await?;
    for _ in 0..=MOST_REDIRECTS {
        let get = request(Method::GET, &url)?.header(ACCEPT, "application/json");
        let response = send(get, &url).await?;
        let status = response.status();
        let next = response.headers().get(LOCATION).and_then(|to| url.join(to.to_str().ok()?).ok());
        match next.filter(|_| status.is_redirection()) {
            Some(next) => url = address::check(next.as_str(), remote).await?,
            None if status.is_success() => return object(response, &url).await,
            None if is_passing(status) => return Err(unexpected(status, &url)),
            None => break,
        }
    }
    Ok(None)
}

/// Sends a request to an endpoint of the sign-in server. `secrets` are kept out of the error.
pub(super) async fn answer(
    request: RequestBuilder,
    url: &Url,
    secrets: &[&str],
) -> Result<Value, Error> {
    let response = send(request.header(ACCEPT, "application/json"), url).await?;
    let status = response.status();
    let body = object(response, url).await?.unwrap_or_default();
    // Some servers refuse with a status of 200.
    match body["error"].as_str() {
        Some(code) if !is_passing(status) => {
            let reason = reason(code, body["error_description"].as_str(), secrets);
            let said = format!("{} answered {reason}", shown(url));
            Err(Error::Refused { code: code.to_owned(), said })
        }
        _ if !status.is_success() => Err(unexpected(status, url).into()),
        _ if body.is_object() => Ok(body),
        _ => Err(format!("{} did not answer with a JSON object", shown(url)).into()),
    }
}

/// One field of a document. Serde's own error would repeat the value, which may be a token.
pub(super) fn field<T: DeserializeOwned>(document: &Value, name: &str) -> Option<T> {
    T::deserialize(&document[name]).ok()
}

/// An OAuth error, as a message gives it.
pub(super) fn reason(code: &str, description: Option<&str>, secrets: &[&str]) -> String {
    let text = description.map_or(code.to_owned(), |description| format!("{code}: {description}"));
    quote(&crate::report::Secrets::new(secrets).blank(&text))
}

/// A server's own words: in quotes, short, and on one line.
pub(super) fn quote(text: &str) -> String {
    format!("{:?}", text.chars().take(LONGEST_QUOTE).collect::<String>())
}

async fn object(response: Response, url: &Url) -> Result<Option<Value>, String> {
    // Some servers answer a GET of any path with a stream that never ends.
    let kind = response.headers().get(CONTENT_TYPE);
    if kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream")) {
        return Ok(None);
    }
    let body = (net::body(response, LARGEST_BODY).await)
        .map_err(|error| format!("the answer of {} broke off: {error}", shown(url)))?
        .ok_or_else(|| format!("{} sent more than {} KiB", shown(url), LARGEST_BODY >> 10))?;
    Ok(serde_json::from_slice(&body).ok().filter(Value::is_object))
}

/// Whether a status tells of trouble that may be over soon.
fn is_passing(status: StatusCode) -> bool {
    status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS
}

fn unexpected(status: StatusCode, url: &Url) -> String {
    let note = if status.is_redirection() { ", and credentials do not follow it" } else { "" };
    format!("{} answered HTTP {status}{note}", shown(url))
}

impl From<String> for Error {
    fn from(message: String) -> Self {
        Self::Failed(message)
    }
}
