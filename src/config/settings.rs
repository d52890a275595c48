//! The `[gate]`, `[journal]` and `[limits]` tables, and their defaults.

use std::time::Duration;

use briefgate_gate::{Budget, Problem};

use super::table::Item;

const SMALLEST_JOURNAL: usize = 1 << 20;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Gate {
    pub(crate) enabled: bool,
    pub(crate) budget: Budget,
    pub(crate) hide_tools: bool,
    pub(crate) idle: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Journal {
    pub(crate) enabled: bool,
    pub(crate) max_age: Duration,
    pub(crate) max_bytes: usize,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Limits {
    pub(crate) message_bytes: usize,
    pub(crate) json_depth: usize,
    pub(crate) rule_file_bytes: usize,
    pub(crate) rules: usize,
    pub(crate) conversations: usize,
    pub(crate) calls_in_flight: usize,
    pub(crate) start_timeout: Duration,
    pub(crate) sessions: usize,
    pub(crate) session_idle: Duration,
    pub(crate) sessions_per_caller: usize,
    pub(crate) requests_per_minute: usize,
    pub(crate) drain: Duration,
}

impl Limits {
    /// The JSON checker recurses, and this many levels fit on any thread's stack.
    pub(crate) const DEEPEST_JSON: usize = 2048;
}

impl Default for Gate {
    fn default() -> Self {
        Self {
            enabled: true,
            budget: Budget::DEFAULT,
            hide_tools: false,
            idle: Duration::from_secs(30 * 60),
        }
    }
}

impl Default for Journal {
    fn default() -> Self {
        Self { enabled: true, max_age: Duration::from_secs(30 * 24 * 3600), max_bytes: 64 << 20 }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            message_bytes: 64 << 20,
            json_depth: 256,
            rule_file_bytes: 4 << 20,
            rules: 50_000,
            conversations: 100_000,
            calls_in_flight: 1024,
            start_timeout: Duration::from_secs(60),
            sessions: 1000,
            session_idle: Duration::from_secs(30 * 60),
            sessions_per_caller: 100,
            requests_per_minute: 6000,
            drain: Duration::from_secs(25),
        }
    }
}

pub(super) fn gate(item: Item<'_>) -> Result<Gate, Problem> {
    let table = item.table(&["enabled", "budget", "hide_tools", "idle"])?;
    let default = Gate::default();
    let budget = table.get("budget", |item| item.number(Budget::SMALLEST..=usize::MAX))?;
    Ok(Gate {
        enabled: table.get("enabled", Item::flag)?.unwrap_or(default.enabled),
        budget: budget.and_then(Budget::new).unwrap_or(default.budget),
        hide_tools: table.get("hide_tools", Item::flag)?.unwrap_or(default.hide_tools),
        idle: table.get("idle", Item::duration)?.unwrap_or(default.idle),
    })
}

pub(super) fn journal(item: Item<'_>) -> Result<Journal, Problem> {
    let table = item.table(&["enabled", "max_age", "max_bytes"])?;
    let default = Journal::default();
    let max_bytes = table.get("max_bytes", |item| item.number(SMALLEST_JOURNAL..=usize::MAX))?;
    Ok(Journal {
        enabled: table.get("enabled", Item::flag)?.unwrap_or(default.enabled),
        max_age: table.get("max_age", Item::duration)?.unwrap_or(default.max_age),
        max_bytes: max_bytes.unwrap_or(default.max_bytes),
    })
}

pub(super) fn limits(item: Item<'_>) -> Result<Limits, Problem> {
    let table = item.table(&[
        "message_bytes",
        "json_depth",
        "rule_file_bytes",
        "rules",
        "conversations",
        "calls_in_flight",
        "start_timeout",
        "sessions",
        "session_idle",
        "sessions_per_caller",
        "requests_per_minute",
        "drain",
    ])?;
    let default = Limits::default();
    let count = |key, default| -> Result<usize, Problem> {
        Ok(table.get(key, |item| item.number(1..=usize::MAX))?.unwrap_or(default))
    };
    let json_depth = table.get("json_depth", |item| item.number(1..=Limits::DEEPEST_JSON));
    Ok(Limits {
        message_bytes: count("message_bytes", default.message_bytes)?,
        json_depth: json_depth?.unwrap_or(default.json_depth),
        rule_file_bytes: count("rule_file_bytes", default.rule_file_bytes)?,
        rules: count("rules", default.rules)?,
        conversations: count("conversations", default.conversations)?,
        calls_in_flight: count("calls_in_flight", default.calls_in_flight)?,
        start_timeout: table.get("start_timeout", Item::duration)?.unwrap_or(default.start_timeout),
        sessions: count("sessions", default.sessions)?,
        session_idle: table.get("session_idle", Item::duration)?.unwrap_or(default.session_idle),
        sessions_per_caller: count("sessions_per_caller", default.sessions_per_caller)?,
        requests_per_minute: count("requests_per_minute", default.requests_per_minute)?,
        drain: table.get("drain", Item::duration)?.unwrap_or(default.drain),
    })
}
