//! A client's wish to hear of a resource's updates.

use std::sync::Arc;
use std::time::Duration;

use briefgate_wire::{Era, quote};
use tokio::time::timeout;

use super::interests::MOST_SUBSCRIPTIONS;
use super::{Failure, Upstream};

const PATIENCE: Duration = Duration::from_secs(10);

/// An interest in one resource. The server is told when the last one is dropped.
pub(crate) struct Subscription {
    upstream: Arc<Upstream>,
    uri: String,
    /// The client's own requests reach the server, so there is nothing for us to tell it.
    pub(crate) is_direct: bool,
}

impl Upstream {
    /// Asks the server for a resource's updates, unless it is sending them already.
    pub(crate) async fn subscribe(self: &Arc<Self>, uri: &str) -> Result<Subscription, Failure> {
        let (ready, label) = (self.ready().await?, &self.peer.label);
        let (subscription, is_first) = self.add_subscriber(uri, false)?;
        if is_first {
            let asked = timeout(PATIENCE, self.interests.ask_for_updates(&ready, uri)).await;
            asked
                .map_err(|_| Failure::new(format!("{label} did not confirm the subscription")))??;
        }
        Ok(subscription)
    }

    /// Notes a subscription that a client's own request has made.
    pub(crate) fn note_subscription(self: &Arc<Self>, uri: &str) -> Result<Subscription, Failure> {
        Ok(self.add_subscriber(uri, true)?.0)
    }

    fn add_subscriber(
        self: &Arc<Self>,
        uri: &str,
        is_direct: bool,
    ) -> Result<(Subscription, bool), Failure> {
        let label = &self.peer.label;
        let is_first = self.interests.add_subscriber(uri).ok_or_else(|| {
            Failure::new(format!("{label} has {MOST_SUBSCRIPTIONS} subscriptions already"))
        })?;
        Ok((Subscription { upstream: Arc::clone(self), uri: uri.to_owned(), is_direct }, is_first))
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        if self.upstream.interests.remove_subscriber(&self.uri)
            && !self.is_direct
            && let Some(ready) = self.upstream.started()
            && ready.era == Era::Legacy
            && let Ok(exchange) =
                ready.send_ours("resources/unsubscribe", &format!(r#""uri":{}"#, quote(&self.uri)))
        {
            tokio::spawn(async { timeout(PATIENCE, exchange.response()).await });
        }
    }
}
