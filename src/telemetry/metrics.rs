//! Counts for Prometheus. Each label is one of our own words or a configured server's name, so no
//! client can add a series.

use std::time::Duration;

use prometheus::core::Collector;
use prometheus::{
    HistogramVec, IntCounterVec, IntGauge, Registry, TextEncoder, histogram_opts, opts,
};

/// In seconds: those of OpenTelemetry's conventions for MCP, after one for a quick gateway.
const BUCKETS: [f64; 15] =
    [0.001, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0];

pub(crate) struct Metrics {
    requests: HistogramVec,
    calls: IntCounterVec,
    responses: IntCounterVec,
}

/// A gauge's name, what it means, and its value now.
pub(crate) type Reading = (&'static str, &'static str, usize);

impl Metrics {
    pub(crate) fn new() -> prometheus::Result<Self> {
        let requests = histogram_opts!(
            "briefgate_request_duration_seconds",
            "How long MCP requests took, the server's time included.",
            BUCKETS.to_vec()
        );
        let calls =
            opts!("briefgate_tool_calls_total", "Tool calls, by what the gate did with them.");
        let responses =
            opts!("briefgate_http_responses_total", "HTTP responses, refusals included.");
        Ok(Self {
            requests: HistogramVec::new(requests, &["method", "outcome"])?,
            calls: IntCounterVec::new(calls, &["server", "gate", "outcome"])?,
            responses: IntCounterVec::new(responses, &["status"])?,
        })
    }

    pub(crate) fn request(&self, method: &'static str, outcome: &'static str, took: Duration) {
        self.requests.with_label_values(&[method, outcome]).observe(took.as_secs_f64());
    }

    pub(crate) fn call(&self, server: &str, gate: &'static str, outcome: &'static str) {
        self.calls.with_label_values(&[server, gate, outcome]).inc();
    }

    pub(crate) fn response(&self, status: http::StatusCode) {
        self.responses.with_label_values(&[status.as_str()]).inc();
    }

    pub(crate) fn render(&self, gauges: &[Reading]) -> prometheus::Result<String> {
        let mut collectors: Vec<Box<dyn Collector>> = vec![
            Box::new(self.requests.clone()),
            Box::new(self.calls.clone()),
            Box::new(self.responses.clone()),
        ];
        for &(name, help, value) in gauges {
            let gauge = IntGauge::new(name, help)?;
            gauge.set(value as i64);
            collectors.push(Box::new(gauge));
        }
        let registry = Registry::new();
        collectors.into_iter().try_for_each(|collector| registry.register(collector))?;
        TextEncoder::new().encode_to_string(&registry.gather())
    }
}
