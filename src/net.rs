//! The HTTP client for all that we ask of other hosts.

use std::error::Error;
use std::sync::OnceLock;
use std::time::Duration;

use reqwest::redirect::Policy;
use reqwest::{Client, Response};
use url::Url;

use crate::config::is_loopback;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Node and uvicorn close an idle socket after 5 s, and a request that crosses that is lost.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);
const MOST_REDIRECTS: usize = 5;

/// A client that can reach `url`. It follows a redirect only within the origin and with the method
/// kept, so that no credential travels anywhere but where it was sent.
///
/// Reading the system's certificates takes tens of milliseconds, so the client for plain HTTP on
/// this machine does without them. Proxy settings apply only to other machines.
pub(crate) fn client(url: &Url) -> Result<&'static Client, String> {
    static CLIENTS: [OnceLock<Result<Client, String>>; 3] = [const { OnceLock::new() }; 3];
    let is_local = is_loopback(url);
    let is_plain = is_local && url.scheme() == "http";
    let client = CLIENTS[usize::from(is_local) + usize::from(is_plain)].get_or_init(|| {
        let builder = Client::builder()
            .user_agent(concat!("briefgate/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECT_TIMEOUT)
            .pool_idle_timeout(IDLE_TIMEOUT)
            .referer(false)
            .redirect(Policy::custom(|attempt| {
                let stays =
                    attempt.previous().iter().all(|url| url.origin() == attempt.url().origin());
                let keeps_method = matches!(attempt.status().as_u16(), 307 | 308);
                let follows = stays && keeps_method && attempt.previous().len() <= MOST_REDIRECTS;
                if follows { attempt.follow() } else { attempt.stop() }
            }));
        let builder = if is_local { builder.no_proxy() } else { builder };
        let builder = if is_plain { builder.tls_certs_only([]) } else { builder };
        builder.build().map_err(describe)
    });
    client.as_ref().map_err(String::clone)
}

/// A response's body, decoded, or `None` if that is longer than `limit`.
pub(crate) async fn body(mut response: Response, limit: usize) -> Result<Option<Vec<u8>>, String> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(describe)? {
        if body.len() + chunk.len() > limit {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Some(body))
}

/// An error's root cause. The URL is left out, since it may hold a secret.
pub(crate) fn describe(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}
