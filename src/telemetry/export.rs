//! Sending spans to a collector, by OTLP over HTTP with JSON. No request waits for it: spans that
//! the collector does not take are dropped.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::span::attribute;
use crate::config::Collector;
use crate::net;

const GATHERING: Duration = Duration::from_millis(500);
const PATIENCE: Duration = Duration::from_secs(3);
const MOST_WAITING: usize = 4096;

pub(crate) struct Exporter {
    collector: Collector,
    waiting: Mutex<Vec<Value>>,
    /// Held while spans are on their way, so that the last flush waits for the one before it.
    /// It has whether the last of them were dropped.
    sending: tokio::sync::Mutex<bool>,
}

impl Exporter {
    pub(crate) fn new(collector: Collector) -> Arc<Self> {
        Arc::new(Self { collector, waiting: Mutex::default(), sending: false.into() })
    }

    pub(crate) fn add(&self, span: Value) {
        let mut waiting = self.waiting.lock();
        if waiting.len() < MOST_WAITING {
            waiting.push(span);
        }
    }

    /// Never returns.
    pub(crate) async fn run(self: Arc<Self>) {
        loop {
            tokio::time::sleep(GATHERING).await;
            self.flush().await;
        }
    }

    pub(crate) async fn flush(&self) {
        let mut is_failing = self.sending.lock().await;
        let spans = std::mem::take(&mut *self.waiting.lock());
        if spans.is_empty() {
            return;
        }
        let failure = self.send(spans).await.err();
        // Only the first failure in a row is logged.
        if let (false, Some(why)) =
            (std::mem::replace(&mut *is_failing, failure.is_some()), failure)
        {
            tracing::warn!("cannot send spans to `traces_url`, so they are dropped: {why}");
        }
    }

    async fn send(&self, spans: Vec<Value>) -> Result<(), String> {
        let Collector { url, headers } = &self.collector;
        let service = [
            attribute("service.name", "briefgate"),
            attribute("service.version", env!("CARGO_PKG_VERSION")),
        ];
        let body = json!({"resourceSpans": [{
            "resource": {"attributes": service},
            "scopeSpans": [{"scope": {"name": "briefgate"}, "spans": spans}],
        }]});
        let request = net::client(url)?.post(url.clone()).headers(headers.clone()).json(&body);
        let status = request.timeout(PATIENCE).send().await.map_err(net::describe)?.status();
        if status.is_success() { Ok(()) } else { Err(format!("it answered {status}")) }
    }
}
