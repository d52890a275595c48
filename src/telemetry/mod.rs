//! What operators watch: Prometheus metrics, and OpenTelemetry spans.
//!
//! Nothing depends on either, and no argument or result is ever in them.

mod export;
mod metrics;
mod span;

use std::sync::Arc;

pub(crate) use export::Exporter;
pub(crate) use metrics::{Metrics, Reading};
pub(crate) use span::Span;

pub(crate) struct Telemetry {
    pub(crate) metrics: Metrics,
    pub(crate) spans: Option<Arc<Exporter>>,
}

/// A method as a label or a span's name. Clients choose methods, and must not choose those.
pub(crate) fn known_method(method: &str) -> &'static str {
    const KNOWN: &[&str] = &[
        "tools/call",
        "tools/list",
        "initialize",
        "server/discover",
        "ping",
        "prompts/get",
        "prompts/list",
        "resources/list",
        "resources/read",
        "resources/subscribe",
        "resources/templates/list",
        "resources/unsubscribe",
        "subscriptions/listen",
        "completion/complete",
        "logging/setLevel",
        "tasks/cancel",
        "tasks/get",
        "tasks/list",
        "tasks/result",
        "tasks/update",
    ];
    KNOWN.iter().find(|&&known| known == method).unwrap_or(&"_OTHER")
}
