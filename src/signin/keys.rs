//! An issuer's public keys, read again when they are old and when none of them has signed a token.
//!
//! While the issuer is down, the keys that were read last stay in use.

use std::sync::Arc;
use std::time::Duration;

use http::header::LOCATION;
use jsonwebtoken::{Algorithm, DecodingKey, Header};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::time::{Instant, sleep_until};
use url::Url;

use crate::config::{Issuer, is_secure};
use crate::net;

/// So a key that the issuer has withdrawn works for about this long.
const LIFETIME: Duration = Duration::from_secs(5 * 60);
/// Anyone can send a token that no key has signed, so readings are this far apart.
const PAUSE: Duration = Duration::from_secs(1);
const PATIENCE: Duration = Duration::from_secs(5);
const MOST_BYTES: usize = 1 << 20;
const MOST_KEYS: usize = 64;
const MOST_REDIRECTS: usize = 3;

/// The keys of one issuer.
#[derive(Default)]
pub(crate) struct Keys {
    known: Mutex<Option<(Arc<[Key]>, Instant)>>,
    /// Held during a reading. When the last one began, and whether it failed.
    reading: Arc<tokio::sync::Mutex<Option<(Instant, bool)>>>,
}

pub(super) struct Key {
    id: Option<String>,
    algorithm: Option<Algorithm>,
    pub(super) key: DecodingKey,
}

impl Keys {
    /// The keys, read again if they are old. `None` if none were ever read.
    pub(super) async fn current(
        self: &Arc<Self>,
        issuer: &Issuer,
        asked: Instant,
    ) -> Option<Arc<[Key]>> {
        let known = self.known.lock().clone();
        match known {
            Some((keys, since)) if since.elapsed() < LIFETIME => Some(keys),
            known => self.read_again(issuer, asked, known.is_none()).await,
        }
    }

    /// The keys as the issuer has had them since `asked`, or the known ones if it is down. Unless it
    /// `must_wait`, this gives the known ones at once while another request is reading them.
    pub(super) async fn read_again(
        self: &Arc<Self>,
        issuer: &Issuer,
        asked: Instant,
        must_wait: bool,
    ) -> Option<Arc<[Key]>> {
        let mut last = Arc::clone(&self.reading).try_lock_owned().ok();
        let is_failing = last.as_ref().is_none_or(|last| last.is_some_and(|(_, failed)| failed));
        if last.is_none() && must_wait {
            last = Some(Arc::clone(&self.reading).lock_owned().await);
        }
        // A reading that began after we asked has the news already.
        if let Some(mut last) = last.filter(|last| last.is_none_or(|(began, _)| began < asked)) {
            let (cache, issuer) = (Arc::clone(self), issuer.clone());
            let reading = tokio::spawn(async move {
                sleep_until(last.map_or(asked, |(began, _)| began + PAUSE)).await;
                let (began, outcome) = (Instant::now(), read(&issuer).await);
                let had_failed = last.replace((began, outcome.is_err())).is_some_and(|last| last.1);
                match outcome {
                    Ok(keys) => *cache.known.lock() = Some((keys, began)),
                    Err(_) if had_failed => {}
                    Err(why) => tracing::warn!("cannot read the keys of {}: {why}", issuer.name),
                }
            });
            // Those who have a key do not wait for an issuer that is known to be down.
            if must_wait || !is_failing {
                _ = reading.await;
            }
        }
        self.known.lock().as_ref().map(|(keys, _)| Arc::clone(keys))
    }
}

impl Key {
    fn of(jwk: &Value) -> Option<Self> {
        let key = DecodingKey::from_jwk(&serde_json::from_value(jwk.clone()).ok()?).ok()?;
        let algorithm = jwk["alg"].as_str().map(str::parse).transpose().ok()?;
        let id = jwk["kid"].as_str().map(str::to_owned);
        (jwk["use"] != "enc").then_some(Self { id, algorithm, key })
    }

    pub(super) fn fits(&self, header: &Header) -> bool {
        (header.kid.is_none() || header.kid == self.id)
            && self.key.family() == header.alg.family()
            && self.algorithm.is_none_or(|algorithm| algorithm == header.alg)
    }
}

/// A key of a kind that we do not know is passed over.
async fn read(issuer: &Issuer) -> Result<Arc<[Key]>, String> {
    let set = get(discover(issuer).await?).await?;
    let keys = set["keys"].as_array().ok_or("its `jwks_uri` leads to no key set")?;
    Ok(keys.iter().filter_map(Key::of).take(MOST_KEYS).collect())
}

/// Where the keys are, by OpenID Connect's metadata or RFC 8414's.
async fn discover(issuer: &Issuer) -> Result<Url, String> {
    let path = issuer.url.path().trim_end_matches('/');
    let at = |path: String| {
        let mut url = issuer.url.clone();
        url.set_path(&path);
        get(url)
    };
    let metadata = match at(format!("{path}/.well-known/openid-configuration")).await {
        Ok(metadata) => metadata,
        Err(_) => at(format!("/.well-known/oauth-authorization-server{path}")).await?,
    };
    if metadata["issuer"] != issuer.name {
        return Err(format!("it calls itself {:.200}", metadata["issuer"].to_string()));
    }
    let url = metadata["jwks_uri"].as_str().and_then(|uri| Url::parse(uri).ok());
    url.filter(is_secure).ok_or_else(|| "its metadata has no https `jwks_uri`".to_owned())
}

/// A redirect is followed within the origin, which is as trustworthy as the address itself.
async fn get(mut url: Url) -> Result<Value, String> {
    for _ in 0..=MOST_REDIRECTS {
        let request = net::client(&url)?.get(url.clone()).timeout(PATIENCE);
        let response = request.send().await.and_then(reqwest::Response::error_for_status);
        let response = response.map_err(net::describe)?;
        if !response.status().is_redirection() {
            let body = net::body(response, MOST_BYTES).await?.ok_or("its answer is too large")?;
            return serde_json::from_slice(&body).map_err(|_| "its answer is not JSON".to_owned());
        }
        let next = response.headers().get(LOCATION).and_then(|to| to.to_str().ok());
        let next = next.and_then(|to| response.url().join(to).ok());
        url = next
            .filter(|to| to.origin() == url.origin())
            .ok_or("it redirects to another origin")?;
    }
    Err("it redirects too often".to_owned())
}
