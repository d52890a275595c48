//! The `[gate]`, `[journal]` and `[limits]` tables, and their defaults.

use std::time::Duration;

use briefgate_gate::Budget;

use super::table::{Table, duration, flag, number};

const SMALLEST_JOURNAL: usize = 1 << 20;
const HALF_AN_HOUR: Duration = Duration::from_mins(30);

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
    /// Unless this is set, an entry has its subject only if no caller is signed in.
    pub(crate) subjects: Option<bool>,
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

impl Gate {
    pub(super) fn read(table: &mut Table<'_>) -> Self {
        let budget = |node| number(node, Budget::SMALLEST..=usize::MAX);
        Self {
            enabled: table.get("enabled", flag).unwrap_or(true),
            budget: table.get("budget", budget).and_then(Budget::new).unwrap_or(Budget::DEFAULT),
            hide_tools: table.get("hide_tools", flag).unwrap_or(false),
            idle: table.get("idle", duration).unwrap_or(HALF_AN_HOUR),
        }
    }
}

impl Journal {
    pub(super) fn read(table: &mut Table<'_>) -> Self {
        let size = |node| number(node, SMALLEST_JOURNAL..=usize::MAX);
        Self {
            enabled: table.get("enabled", flag).unwrap_or(true),
            max_age: table.get("max_age", duration).unwrap_or(Duration::from_hours(30 * 24)),
            max_bytes: table.get("max_bytes", size).unwrap_or(64 << 20),
            subjects: table.get("subjects", flag),
        }
    }
}

impl Limits {
    /// The JSON checker recurses, and this many levels fit on any thread's stack.
    pub(crate) const DEEPEST_JSON: usize = 2048;

    pub(super) fn read(table: &mut Table<'_>) -> Self {
        let count = |node| number(node, 1..=usize::MAX);
        let depth = |node| number(node, 1..=Self::DEEPEST_JSON);
        Self {
            message_bytes: table.get("message_bytes", count).unwrap_or(64 << 20),
            json_depth: table.get("json_depth", depth).unwrap_or(256),
            rule_file_bytes: table.get("rule_file_bytes", count).unwrap_or(4 << 20),
            rules: table.get("rules", count).unwrap_or(50_000),
            conversations: table.get("conversations", count).unwrap_or(100_000),
            calls_in_flight: table.get("calls_in_flight", count).unwrap_or(1024),
            start_timeout: table.get("start_timeout", duration).unwrap_or(Duration::from_secs(60)),
            sessions: table.get("sessions", count).unwrap_or(1000),
            session_idle: table.get("session_idle", duration).unwrap_or(HALF_AN_HOUR),
            sessions_per_caller: table.get("sessions_per_caller", count).unwrap_or(100),
            requests_per_minute: table.get("requests_per_minute", count).unwrap_or(6000),
            drain: table.get("drain", duration).unwrap_or(Duration::from_secs(25)),
        }
    }
}

impl Default for Gate {
    fn default() -> Self {
        Self::read(&mut Table::default())
    }
}

impl Default for Journal {
    fn default() -> Self {
        Self::read(&mut Table::default())
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self::read(&mut Table::default())
    }
}
