//! Opening a connection, and finding out which era the server speaks.
//!
//! The client's own era is tried first. A server that has both then needs no translation, and one
//! behind a legacy client never sees a probe that it might not survive. A shared server is tried in
//! the modern era first, where each request says whose it is.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use briefgate_gate::Problem;
use briefgate_wire::rpc::{self, Code};
use briefgate_wire::{Era, Hello, Json, JsonBuf, Message, Revision, SERVER_INFO};
use tokio::time::{Instant, timeout};

use super::exchange::Exchange;
use super::failure::Cause;
use super::peer::Peer;
use super::{Connection, Failure, http, stdio};
use crate::config::Reach;

/// Some legacy servers on stdio never answer a method that they do not know. After this long,
/// `initialize` follows the probe. A server that was only slow to start answers both.
const PROBE_PATIENCE: Duration = Duration::from_secs(2);
const LONGEST_REVISION: usize = 40;

/// A server that has answered `initialize` or `server/discover`.
#[derive(Clone)]
pub(crate) struct Ready {
    pub(crate) connection: Arc<Connection>,
    pub(crate) era: Era,
    /// Its result.
    pub(crate) greeting: Arc<JsonBuf>,
    /// What it was told of its client.
    pub(super) hello: Arc<Hello>,
    pub(super) since: Instant,
}

impl Peer {
    pub(super) async fn greet(
        self: &Arc<Self>,
        hello: Arc<Hello>,
        first: Era,
    ) -> Result<Ready, Failure> {
        let mut connection = self.connect()?;
        let greeted = timeout(self.start_timeout(), async {
            let greeted = self.negotiate(&connection, &hello, first).await;
            // There are servers that exit unless `initialize` comes first.
            if first == Era::Modern && greeted.is_err() && connection.end().is_some() {
                connection = self.connect()?;
                return initialize(&connection, &hello).await;
            }
            greeted
        });
        let greeted = greeted.await.unwrap_or_else(|_| Err(self.too_slow("answer `initialize`")));
        let (era, greeting) = greeted.inspect_err(|failure| connection.close(failure.clone()))?;
        Ok(Ready { connection, era, greeting: Arc::new(greeting), hello, since: Instant::now() })
    }

    async fn negotiate(&self, connection: &Arc<Connection>, hello: &Hello, first: Era) -> Greeted {
        let mut probe = pin!(discover(connection, hello));
        let mut is_probed = false;
        // Over HTTP a refusal is prompt, so silence means a slow server and not a legacy one.
        let long = self.start_timeout() / 2;
        let patience = if self.is_remote() { long } else { PROBE_PATIENCE.min(long) };
        if first == Era::Modern
            && let Ok(outcome) = timeout(patience, &mut probe).await
        {
            match outcome {
                Err(failure) if !failure.bars_all() => is_probed = true,
                settled => return settled,
            }
        }
        match initialize(connection, hello).await {
            Err(failure) if failure.cause == Cause::Refused && !is_probed => {
                let tells_more =
                    |outcome: &Greeted| outcome.as_ref().err().is_none_or(Failure::bars_all);
                timeout(long, probe).await.ok().filter(tells_more).unwrap_or(Err(failure))
            }
            settled => settled,
        }
    }

    fn connect(self: &Arc<Self>) -> Result<Arc<Connection>, Failure> {
        match &self.server.reach {
            _ if *self.stop.borrow() => Err(Failure::stopping()),
            Ok(Reach::Launch(launch)) => stdio::connect(self, launch),
            Ok(Reach::Remote(remote)) => http::connect(self, remote),
            Err(Problem { message, source, line, help, .. }) => {
                let label = &self.label;
                Err(Failure::new(format!(
                    "{label} cannot start: {message} ({source}:{line}); {help}"
                )))
            }
        }
    }
}

type Greeted = Result<(Era, JsonBuf), Failure>;

async fn initialize(connection: &Arc<Connection>, hello: &Hello) -> Greeted {
    let response = connection.send_ours("initialize", &hello.initialize())?.response().await?;
    let greeting = response.result().filter(|result| result.is_object());
    let greeting = greeting.ok_or_else(|| refused(connection, "initialize", &response))?;
    connection.outbox.push(rpc::notification("notifications/initialized", None));
    Ok((Era::Legacy, greeting.to_buf()))
}

async fn discover(connection: &Arc<Connection>, hello: &Hello) -> Greeted {
    let params = format!(r#"{{"_meta":{{{}}}}}"#, hello.envelope(None));
    let ask = async || connection.send_ours("server/discover", params.as_bytes())?.response().await;
    let has_ours = |versions: Option<Json<'_>>| {
        versions.is_some_and(|all| all.elements().any(|name| name.is_text(Revision::LATEST.name)))
    };
    let mut response = ask().await?;
    if response.error_code() == Some(Code::UnsupportedVersion as i32)
        && has_ours(response.error().and_then(|error| error.get("data")?.get("supported")))
    {
        response = ask().await?;
    }
    let greeting = response.result().filter(|result| has_ours(result.get("supportedVersions")));
    let greeting = greeting.ok_or_else(|| refused(connection, "server/discover", &response))?;
    Ok((Era::Modern, greeting.to_buf()))
}

pub(super) fn refused(connection: &Connection, method: &str, response: &Message) -> Failure {
    let text = format!("{} refused `{method}`", connection.peer.label);
    let reason = connection.peer.secrets.excerpt(&response.error_text());
    Failure::because(Cause::Refused, text).quoting(": ", &reason)
}

impl Ready {
    /// Whether the server announced this capability.
    pub(crate) fn offers(&self, capability: &str) -> bool {
        self.capability(capability).is_some()
    }

    /// Whether it announced a capability with this flag set.
    pub(crate) fn offers_flag(&self, capability: &str, flag: &str) -> bool {
        self.capability(capability).is_some_and(|flags| flags.flag(flag))
    }

    pub(crate) fn capability(&self, name: &str) -> Option<Json<'_>> {
        self.greeting.json().get("capabilities")?.get(name).filter(|value| !value.is_null())
    }

    /// The revision that it speaks with us, to show to people. It may be one that we do not know.
    pub(crate) fn revision(&self) -> Option<String> {
        let name = match self.era {
            Era::Modern => Revision::LATEST.name.into(),
            Era::Legacy => self.greeting.json().text("protocolVersion")?,
        };
        Some(self.connection.peer.secrets.excerpt(&name).chars().take(LONGEST_REVISION).collect())
    }

    /// The server's own name and version.
    pub(crate) fn info(&self) -> Option<Json<'_>> {
        let greeting = self.greeting.json();
        greeting.get("serverInfo").or_else(|| greeting.get("_meta")?.get(SERVER_INFO))
    }

    /// For requests of ours that depend on what this client can do, which a modern server hears each time.
    pub(crate) fn on_behalf_of(self, hello: Arc<Hello>) -> Self {
        Self { hello, ..self }
    }

    /// Sends a request of our own, in the server's era. `members` are its params without the braces.
    pub(super) fn send_ours(&self, method: &str, members: &str) -> Result<Exchange, Failure> {
        let meta = (self.era == Era::Modern)
            .then(|| format!(r#""_meta":{{{}}}"#, self.hello.envelope(None)));
        let members: Vec<&str> =
            [members].into_iter().chain(meta.as_deref()).filter(|m| !m.is_empty()).collect();
        self.connection.send_ours(method, format!("{{{}}}", members.join(",")).as_bytes())
    }

    pub(crate) async fn ask(&self, method: &str, members: &str) -> Result<Message, Failure> {
        self.send_ours(method, members)?.response().await
    }
}
