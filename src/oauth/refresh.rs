//! Trading a refresh token for new tokens, and storing them.
//!
//! A refresh token may be good only once, and a client that exits may kill its servers at once. So
//! the trade is made by a short process of its own, which finishes whatever becomes of the gateway.
//! That process reads an [`Order`] on stdin, and writes its outcome to stdout.

use std::io;
use std::process::{Command, Stdio};
use std::time::Duration;

use http::{HeaderMap, HeaderValue};
use serde::{Deserialize, Serialize};
use tokio::io::AsyncWriteExt;
use tokio::sync::RwLock;

use super::fetch::Error;
use super::store::Store;
use crate::config::{OAuth, Remote};
use crate::os::{self, Group};

/// The hidden command of that process.
pub(crate) const REFRESH_COMMAND: &str = "refresh-login";
/// In a container or a systemd unit, our own end is the end of every process that we started.
const PATIENCE_AT_EXIT: Duration = Duration::from_secs(3);

/// Each refresh in progress holds this for reading.
static IN_PROGRESS: RwLock<()> = RwLock::const_new(());

#[derive(Serialize, Deserialize)]
struct Order {
    server: String,
    url: String,
    oauth: OAuth,
    /// The `Authorization` header that is to be replaced.
    stale: Option<Vec<u8>>,
}

/// Returns once the store has another token than `stale`, or there is no way to get one.
pub(super) async fn refresh(
    server: &str,
    remote: &Remote,
    stale: Option<&HeaderValue>,
) -> Result<(), Error> {
    let _in_progress = IN_PROGRESS.read().await;
    let order = Order {
        server: server.to_owned(),
        url: remote.url.to_string(),
        oauth: remote.oauth.clone(),
        stale: stale.map(|header| header.as_bytes().to_vec()),
    };
    match order.delegate().await {
        Ok(outcome) => outcome,
        // An upgrade may have taken our program away.
        Err(_) => order.carry_out().await,
    }
}

/// Gives the refreshes in progress a moment to end, before this process does.
pub(crate) async fn finish_refreshes() {
    _ = tokio::time::timeout(PATIENCE_AT_EXIT, IN_PROGRESS.write()).await;
}

/// All that [`REFRESH_COMMAND`] does.
pub(crate) async fn refresh_as_ordered() -> io::Result<()> {
    // Some clients signal every descendant of their servers. The signals are caught, and ignored.
    let _signals = os::signals()?;
    let order: Order = serde_json::from_reader(io::stdin())?;
    Ok(serde_json::to_writer(io::stdout(), &order.carry_out().await)?)
}

impl Order {
    async fn delegate(&self) -> io::Result<Result<(), Error>> {
        let mut command = Command::new(std::env::current_exe()?);
        command.arg(REFRESH_COMMAND);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        Group::prepare(&mut command);
        let mut process = tokio::process::Command::from(command).spawn()?;
        if let Some(mut input) = process.stdin.take() {
            input.write_all(&serde_json::to_vec(self)?).await?;
        }
        Ok(serde_json::from_slice(&process.wait_with_output().await?.stdout)?)
    }

    /// Of all the gateways that find a token stale, the first to get the lock refreshes it. The
    /// others then find another token in the file, and leave it.
    async fn carry_out(self) -> Result<(), Error> {
        let url = self.url.parse().map_err(|error: url::ParseError| error.to_string())?;
        let remote =
            Remote { url, headers: HeaderMap::new(), oauth: self.oauth, secrets: Vec::new() };
        let store = Store::new(&self.server, &remote.url)?;
        let lock = store.lock().await?;
        let mut record = store.read()?;
        let Some(login) = &mut record.login else { return Ok(()) };
        let is_stale =
            login.tokens.header().as_ref().map(HeaderValue::as_bytes) == self.stale.as_deref();
        let Some(token) = login.tokens.refresh.take().filter(|_| is_stale) else { return Ok(()) };
        match login.source.refresh(&token, &remote).await {
            Ok(tokens) => {
                login.tokens = tokens;
                Ok(lock.write(&record).await?)
            }
            Err(error) => {
                if matches!(&error, Error::Refused { code, .. } if code == "invalid_grant") {
                    // The record is now without its refresh token, so no gateway offers it again.
                    lock.write(&record).await?;
                }
                Err(error)
            }
        }
    }
}
