//! A gateway's side of a login: the header to send, and what to do when it is refused.

use std::sync::Arc;
use std::time::{Duration, Instant};

use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderValue, StatusCode};

use super::challenge::Challenge;
use super::command;
use super::fetch::{Error, quote};
use super::refresh::refresh;
use super::store::{Record, Store};
use crate::config::Remote;
use crate::os::Stamp;

/// After a refresh has failed, the token in hand is used for this long without another try.
const REST_AFTER_FAILURE: Duration = Duration::from_secs(30);
/// A token that is refused this soon after it replaced a refused one shows that refreshing is futile.
const PROBATION: Duration = Duration::from_secs(10);

pub(crate) struct Credentials {
    server: String,
    remote: Remote,
    store: Result<Store, String>,
    /// The file as last read.
    cache: parking_lot::Mutex<(Option<Stamp>, Arc<Record>)>,
    /// Held throughout a refresh, so that this gateway's requests queue here and not at the file.
    history: tokio::sync::Mutex<History>,
}

#[derive(Default)]
struct History {
    failure: Option<(Instant, Error)>,
    /// The last token that we got because the one before it was refused.
    replacement: Option<(Instant, HeaderValue)>,
}

/// The header to send after a refresh. `None` if there is no login any more.
type Renewed = Result<Option<HeaderValue>, Error>;

#[derive(Clone, Copy, PartialEq)]
enum Cause {
    Expiry,
    Refusal,
}

impl Credentials {
    pub(crate) fn new(server_name: &str, remote: &Remote) -> Arc<Self> {
        Arc::new(Self {
            server: server_name.to_owned(),
            remote: remote.clone(),
            store: Store::new(server_name, &remote.url),
            cache: parking_lot::Mutex::default(),
            history: tokio::sync::Mutex::default(),
        })
    }

    /// The `Authorization` header to send, refreshed if it is about to expire. `None` if there is
    /// no login, or the config gives that header itself.
    pub(crate) async fn header(self: &Arc<Self>) -> Option<HeaderValue> {
        if self.is_configured() {
            return None;
        }
        let record = self.current()?;
        let tokens = &record.login.as_ref()?.tokens;
        if !tokens.are_due() {
            return tokens.header();
        }
        // The old token may still be good. If it is not, `rejected` tells why there is no new one.
        self.renew(tokens.header(), Cause::Expiry).await.unwrap_or_else(|_| tokens.header())
    }

    /// Takes a 401 or 403. `Ok` means that there is a new token, and the request is worth sending
    /// once more. The error completes a sentence that begins with the server's label.
    pub(crate) async fn rejected(
        self: &Arc<Self>,
        status: StatusCode,
        headers: &HeaderMap,
        sent: Option<&HeaderValue>,
    ) -> Result<(), String> {
        if self.is_configured() {
            return Err(format!(
                "refused the `Authorization` header in its config (HTTP {status}): check that it \
                 is still valid, and allows this"
            ));
        }
        let run_login = self.run_login();
        let challenge = Challenge::read(headers);
        let record = (self.remember(&challenge).await)
            .map_err(|error| format!("needs a login, and cannot use a stored one: {error}"))?;
        let login = record.login.as_ref();
        if login.is_some_and(|login| login.tokens.header().as_ref() != sent) {
            return Ok(());
        }

        match login {
            Some(login) if challenge.lacks_scope && !login.scopes.covers(&challenge.scopes) => {
                let scopes = quote(&challenge.scopes.to_string());
                Err(format!("needs a login that allows {scopes}: {run_login}"))
            }
            Some(_) if challenge.lacks_scope || status == StatusCode::FORBIDDEN => Err(format!(
                "does not allow this to the account that is logged in (HTTP {status}): ask for \
                 access, or {run_login} with another"
            )),
            None if status == StatusCode::FORBIDDEN && challenge == Challenge::default() => {
                Err(format!(
                    "refused access (HTTP {status}): check its `url` and `headers`, or {run_login}"
                ))
            }
            None => Err(format!("needs a login: {run_login}")),
            Some(_) => match self.renew(sent.cloned(), Cause::Refusal).await {
                Ok(Some(header)) if Some(&header) != sent => Ok(()),
                Ok(_) => Err(format!("needs a login: {run_login}")),
                Err(Error::Refused { said, .. }) => {
                    Err(format!("needs a login, since {said}: {run_login}"))
                }
                Err(Error::Failed(why)) => Err(format!(
                    "has a login that was not renewed ({why}): try again, or {run_login}"
                )),
            },
        }
    }

    /// What to tell a user who has to log in.
    pub(crate) fn run_login(&self) -> String {
        format!("run {}", command("login", &self.server))
    }

    fn is_configured(&self) -> bool {
        self.remote.headers.contains_key(AUTHORIZATION)
    }

    /// One `stat` for each request is what makes `login` and `logout` take effect at once.
    fn current(&self) -> Option<Arc<Record>> {
        let store = self.store.as_ref().ok()?;
        let stamp = store.stamp();
        let mut cache = self.cache.lock();
        if cache.0 != stamp {
            *cache = (stamp, Arc::new(store.read().ok()?));
        }
        Some(Arc::clone(&cache.1))
    }

    /// Notes what the server asks for, for the next login, and gives the record as it is now.
    async fn remember(&self, challenge: &Challenge) -> Result<Record, String> {
        let store = self.store.as_ref()?;
        let record = store.read()?;
        if challenge.after(&record.challenge) == record.challenge {
            return Ok(record);
        }
        let lock = store.lock().await?;
        let mut record = store.read()?;
        record.challenge = challenge.after(&record.challenge);
        lock.write(&record).await?;
        Ok(record)
    }

    /// The header to use in place of `stale`. A refresh token may be good only once, so this runs
    /// as a task of its own: a cancelled request must not lose the answer.
    async fn renew(self: &Arc<Self>, stale: Option<HeaderValue>, cause: Cause) -> Renewed {
        let task = tokio::spawn(Arc::clone(self).renew_in_turn(stale, cause));
        task.await.map_err(|error| error.to_string())?
    }

    async fn renew_in_turn(self: Arc<Self>, stale: Option<HeaderValue>, cause: Cause) -> Renewed {
        let asked = Instant::now();
        let mut history = self.history.lock().await;
        if let Some((failed, error)) = &history.failure
            && (*failed >= asked || cause == Cause::Expiry && failed.elapsed() < REST_AFTER_FAILURE)
        {
            return Err(error.clone());
        }
        if let Some((got, header)) = &history.replacement
            && cause == Cause::Refusal
            && Some(header) == stale.as_ref()
            && got.elapsed() < PROBATION
        {
            return Ok(stale);
        }

        let outcome = self.refresh(stale.as_ref()).await;
        history.failure = outcome.as_ref().err().map(|error| (Instant::now(), error.clone()));
        if let (Cause::Refusal, Ok(Some(header))) = (cause, &outcome)
            && Some(header) != stale.as_ref()
        {
            history.replacement = Some((Instant::now(), header.clone()));
        }
        outcome
    }

    /// The header that is in the store after a refresh, whoever made that.
    async fn refresh(&self, stale: Option<&HeaderValue>) -> Renewed {
        let store = self.store.as_ref().map_err(String::clone)?;
        let stored = || Ok::<_, Error>(store.read()?.login.map(|login| login.tokens));
        if stored()?.is_some_and(|tokens| tokens.refresh.is_some()) {
            refresh(&self.server, &self.remote, stale).await?;
        }
        Ok(stored()?.and_then(|tokens| tokens.header()))
    }
}
