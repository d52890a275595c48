//! Time limits. Each server keeps its own in `briefgate.toml`, and the client is told to wait for
//! briefgate for as long as the slowest of them may take.

use std::time::Duration;

use serde_json::{Map, Value};

use crate::agents::{Limit, Setup, Wait};
use crate::config::Limits;
use crate::config::client::{Definition, Node};

/// No client gives up on a call or a start sooner than this by itself.
const SHORTEST_DEFAULT: Duration = Duration::from_secs(30);
/// Lets briefgate report a server that does not start, before the client gives up on all of them.
const MARGIN: Duration = Duration::from_secs(5);

type Table = Map<String, Value>;

/// A client's limits, as its settings have them.
pub(super) struct TimeLimits {
    waits: Vec<(&'static Wait, Option<Duration>)>,
    /// How long briefgate waits for a server that has no `start_timeout`.
    our_start: Duration,
}

impl TimeLimits {
    pub(super) fn new<'a>(
        client: &Setup,
        settings: impl Iterator<Item = &'a Node> + Clone,
        our_config: &Value,
    ) -> Self {
        let default = |wait: &Wait| {
            let set = settings.clone().filter(|_| !wait.setting.is_empty());
            let set = set.filter_map(|tree| tree.at(wait.setting)?.scalar()?.parse().ok());
            set.map(Duration::from_millis).next().or(wait.default)
        };
        let our_start = duration(&our_config["limits"]["start_timeout"]);
        Self {
            waits: client.waits.iter().map(|wait| (wait, default(wait))).collect(),
            our_start: our_start.unwrap_or(Limits::default().start_timeout),
        }
    }

    /// Gives a table the limits that the server's own entry has.
    pub(super) fn carry(&self, definition: &Definition, table: &mut Table) {
        let start = self.default_for(Limit::Start).filter(|&start| start > self.our_start);
        let limits = [
            ("timeout", definition.timeout),
            ("start_timeout", definition.start_timeout.or(start)),
        ];
        table.extend(limits.into_iter().filter_map(|(key, time)| Some((key.into(), text(time?)))));
    }

    /// The limit on a call that a server with none of its own had, if our entry will wait longer.
    pub(super) fn implied<'a>(
        &self,
        mut moving: impl Iterator<Item = &'a Definition>,
    ) -> Option<Value> {
        let default = self.default_for(Limit::Call).or(self.default_for(Limit::Both))?;
        moving.any(|server| server.timeout > Some(default)).then(|| text(default))
    }

    /// A table that two clients share waits for a start as long as either did.
    pub(super) fn share_start(&self, table: &mut Table, other: &Table) {
        if self.start_of(other) > self.start_of(table) {
            match other.get("start_timeout") {
                Some(longer) => table.insert("start_timeout".into(), longer.clone()),
                None => table.shift_remove("start_timeout"),
            };
        }
    }

    /// Makes our entry wait long enough for the servers with these tables.
    pub(super) fn extend_waits(&self, entry: &mut Table, served: &[&Table]) {
        let longest = |key| served.iter().filter_map(|table| duration(table.get(key)?)).max();
        for &(wait, default) in &self.waits {
            let needed = match wait.limit {
                // A client with no key for it cannot be told.
                _ if wait.key.is_empty() => None,
                Limit::Start => served.iter().map(|table| self.start_of(table) + MARGIN).max(),
                Limit::Call => longest("timeout"),
                Limit::Both => longest("timeout").max(longest("start_timeout")),
            };
            let set = entry.get(wait.key).and_then(Value::as_f64);
            let set =
                set.and_then(|count| Duration::try_from_secs_f64(count / wait.per_second).ok());
            let Some((needed, usual)) = needed.zip(set.or(default)) else { continue };
            // Defaults differ between a client's releases, so one that may be too short is replaced.
            if needed > set.unwrap_or(usual.min(SHORTEST_DEFAULT)) {
                let count = (needed.max(usual).as_secs_f64() * wait.per_second).ceil();
                entry.insert(wait.key.into(), (count as u64).into());
            }
        }
    }

    fn default_for(&self, limit: Limit) -> Option<Duration> {
        self.waits.iter().find(|(wait, _)| wait.limit == limit).and_then(|&(_, default)| default)
    }

    fn start_of(&self, table: &Table) -> Duration {
        table.get("start_timeout").and_then(duration).unwrap_or(self.our_start)
    }
}

fn duration(value: &Value) -> Option<Duration> {
    crate::config::parse_duration(&value.as_str().map_or_else(|| value.to_string(), str::to_owned))
}

fn text(time: Duration) -> Value {
    humantime::format_duration(time).to_string().into()
}
