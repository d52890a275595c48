//! The web page: what each agent was told and why, from the journal and the live rules.
//!
//! Its routes are private to the page. This module does not listen, and does not know who may look.

mod calls;
mod costs;
mod query;
mod rules;
mod servers;

use std::sync::Arc;
use std::time::Duration;

use briefgate_gate::{Problem, RuleSet, Severity};
use briefgate_wire::Json;
use bytes::Bytes;
use http::header::{self, HeaderValue};
use http::request::Parts;
use http::{Method, StatusCode};
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::config::Config;
use crate::journal::{Digest, Reader};
use crate::rules::Live;
use query::Query;

const MOST_BODY_BYTES: usize = 1 << 20;
const BODY_PATIENCE: Duration = Duration::from_secs(30);

const SCRIPT: &str = "text/javascript; charset=utf-8";
/// All is inside the binary, and the browser is told to take nothing from anywhere else.
const FILES: &[(&str, &str, &str)] = &[
    ("", "text/html; charset=utf-8", include_str!("page/index.html")),
    ("page.css", "text/css; charset=utf-8", include_str!("page/page.css")),
    ("main.js", SCRIPT, include_str!("page/main.js")),
    ("dom.js", SCRIPT, include_str!("page/dom.js")),
    ("address.js", SCRIPT, include_str!("page/address.js")),
    ("format.js", SCRIPT, include_str!("page/format.js")),
    ("entry.js", SCRIPT, include_str!("page/entry.js")),
    ("conversations.js", SCRIPT, include_str!("page/conversations.js")),
    ("rules.js", SCRIPT, include_str!("page/rules.js")),
    ("costs.js", SCRIPT, include_str!("page/costs.js")),
    ("playground.js", SCRIPT, include_str!("page/playground.js")),
    ("servers.js", SCRIPT, include_str!("page/servers.js")),
];
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

pub(crate) type Response = http::Response<Full<Bytes>>;

/// What the playground shows of a case: `{"tool", "arguments"}` or `{"task"}`.
pub(crate) type Explain = fn(&Config, &RuleSet, Json<'_>) -> Result<Value, String>;

pub(crate) struct Page {
    config: Arc<Config>,
    rules: Live,
    journal: Reader,
    digest: Mutex<Digest>,
    explain: Explain,
    /// Why the config file, as it is now, cannot be used in place of `config`.
    pub(crate) config_mistake: Option<String>,
}

impl Page {
    pub(crate) fn new(config: Arc<Config>, rules: Live, explain: Explain) -> Self {
        let (journal, digest) = (Reader::new(Some(&config)), Mutex::default());
        Self { config, rules, journal, digest, explain, config_mistake: None }
    }

    /// Whether this is a script or the style sheet, which are the same for everyone.
    pub(crate) fn is_public(path: &str) -> bool {
        !path.is_empty() && FILES.iter().any(|(name, ..)| *name == path)
    }

    /// `path` is from the page's own, with no `/` before it. The page repeats its own query in its
    /// requests for data. This reads the disk, and so blocks.
    pub(crate) fn respond(&self, request: &Parts, path: &str, body: &[u8]) -> Response {
        if let Some((_, kind, text)) = FILES.iter().find(|(name, ..)| *name == path) {
            return response(StatusCode::OK, kind, (*text).to_owned());
        }
        let query = Query::parse(request.uri.query().unwrap_or_default());
        let answer = match (&request.method, path.strip_prefix("api/").unwrap_or_default()) {
            (&Method::GET, "project") => Ok(self.project()),
            (&Method::GET, "calls") => calls::entries(&self.journal, &query),
            (&Method::GET, "conversations") => {
                self.digest().map(|it| calls::conversations(&it, &query))
            }
            (&Method::GET, "costs") => self.digest().map(|digest| costs::of(&digest)),
            (&Method::GET, "rules") => {
                self.digest().map(|digest| rules::list(&self.config, &self.rules, &digest, &query))
            }
            (&Method::GET, "rule") => self.digest().map(|it| rules::one(&self.rules, &it, &query)),
            (&Method::GET, "servers") => {
                self.digest().and_then(|digest| servers::list(&self.config, &self.journal, &digest))
            }
            (&Method::POST, "explain") => return self.explain(body),
            _ => return refusal(StatusCode::NOT_FOUND, "There is no such page."),
        };
        match answer {
            Ok(answer) => data(&answer),
            Err(error) => refusal(StatusCode::INTERNAL_SERVER_ERROR, &error.to_string()),
        }
    }

    /// What every part of the page must know.
    fn project(&self) -> Value {
        let rules = self.rules.current();
        let is_error = |problem: &&Problem| problem.severity >= Severity::Error;
        json!({
            "root": self.config.root.to_string_lossy(),
            "is_recording": self.config.journal.enabled,
            "is_gated": self.config.gate.enabled,
            "has_rules": !rules.is_empty() || rules.observed().is_some(),
            "config_mistake": self.config_mistake,
            "rule_errors": self.rules.problems().iter().filter(is_error).count(),
        })
    }

    fn digest(&self) -> anyhow::Result<MutexGuard<'_, Digest>> {
        let mut digest = self.digest.lock();
        digest.update(&self.journal)?;
        Ok(digest)
    }

    fn explain(&self, body: &[u8]) -> Response {
        let case =
            Json::parse(body, self.config.limits.json_depth).map_err(|error| error.to_string());
        match case.and_then(|case| (self.explain)(&self.config, &self.rules.current(), case)) {
            Ok(answer) => data(&answer),
            Err(mistake) => refusal(StatusCode::BAD_REQUEST, &mistake),
        }
    }
}

/// Reads a request's body, and runs `respond` on it where that may block.
pub(crate) async fn with_body(
    body: Incoming,
    respond: impl FnOnce(&[u8]) -> Response + Send + 'static,
) -> Response {
    let reading = timeout(BODY_PATIENCE, Limited::new(body, MOST_BODY_BYTES).collect());
    let Some(body) = reading.await.ok().and_then(Result::ok) else {
        let reason = "The arguments are larger than 1 MiB, or did not arrive.";
        return refusal(StatusCode::PAYLOAD_TOO_LARGE, reason);
    };
    let failed = |_| refusal(StatusCode::INTERNAL_SERVER_ERROR, "The page failed.");
    tokio::task::spawn_blocking(move || respond(&body.to_bytes())).await.unwrap_or_else(failed)
}

pub(crate) fn refusal(status: StatusCode, reason: &str) -> Response {
    response(status, "text/plain; charset=utf-8", reason.to_owned())
}

fn data(answer: &Value) -> Response {
    response(StatusCode::OK, "application/json", answer.to_string())
}

fn response(status: StatusCode, kind: &'static str, body: String) -> Response {
    let mut response = http::Response::new(body.into());
    *response.status_mut() = status;
    let headers = [
        (header::CONTENT_TYPE, kind),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    response
        .headers_mut()
        .extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}
