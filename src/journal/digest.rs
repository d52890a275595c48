//! Totals over all of a project's entries, for the page.
//!
//! A full journal has some hundred thousand entries and the page asks every second, so the totals
//! are kept, and only newer entries are added to them.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use serde::Serialize;

use super::entry::{Entry, Kind, Outcome, Told};
use super::read::Reader;

/// Once old entries have been removed, all are counted again. That may take one part in this many
/// of the time.
const REST_PER_COUNT: u32 = 50;
const HOUR_MS: i64 = 60 * 60 * 1000;

#[derive(Default)]
pub(crate) struct Digest {
    pub(crate) conversations: HashMap<String, Conversation>,
    pub(crate) rules: HashMap<String, RuleUse>,
    pub(crate) tools: HashMap<String, ToolUse>,
    /// By the time at which each hour began.
    pub(crate) stops: BTreeMap<i64, Stops>,
    last_id: i64,
    oldest_ms: Option<i64>,
    rests_until: Option<Instant>,
}

#[derive(Default, Serialize)]
pub(crate) struct Conversation {
    id: String,
    client: String,
    caller: String,
    pub(crate) last_id: i64,
    last_ms: i64,
    calls: i64,
    stopped: i64,
    pub(crate) bytes: i64,
}

#[derive(Default, Serialize)]
pub(crate) struct RuleUse {
    /// How often it was sent in full, and how often it had only a line.
    briefed: i64,
    named: i64,
    stopped: i64,
    /// How often it would have done something, while it was only observed.
    observed: i64,
    pub(crate) bytes: i64,
    pub(crate) last_ms: i64,
}

/// Of the calls that no rule stopped.
#[derive(Default, Serialize)]
pub(crate) struct ToolUse {
    pub(crate) calls: i64,
    /// The calls that got no result, and those whose result was an error.
    pub(crate) failures: i64,
    pub(crate) tool_errors: i64,
    pub(crate) total_us: i64,
}

#[derive(Default, Serialize)]
pub(crate) struct Stops {
    hold: i64,
    ask: i64,
    deny: i64,
    /// The calls that an observed rule would have stopped.
    observed: i64,
}

impl Digest {
    pub(crate) fn update(&mut self, journal: &Reader) -> anyhow::Result<()> {
        let (began, (oldest_ms, last_id)) = (Instant::now(), journal.extent()?);
        let has_rested = self.rests_until.is_none_or(|time| time <= began);
        let is_anew = last_id < self.last_id || oldest_ms != self.oldest_ms && has_rested;
        if is_anew {
            *self = Self { oldest_ms, ..Self::default() };
        }
        journal.for_each_in_brief(self.last_id, last_id, |entry| self.add(entry))?;
        self.last_id = last_id;
        if is_anew {
            let rest = began.elapsed().saturating_mul(REST_PER_COUNT).min(Duration::from_mins(5));
            self.rests_until = Some(began + rest);
        }
        Ok(())
    }

    fn add(&mut self, entry: Entry) {
        self.last_id = entry.id;
        // A question that waits for its answer has a second entry, which is the one to count.
        let is_pending = entry.outcome == Outcome::InputRequired;
        let is_stop = entry.kind >= Kind::Hold && !is_pending;
        self.add_rules(&entry, is_stop);

        let would_stop = |rule: &Told| rule.observed.as_ref().is_some_and(|it| it != "brief");
        let is_observed = entry.rules.iter().any(would_stop);
        if is_stop || is_observed {
            let stops = self.stops.entry(entry.time_ms / HOUR_MS * HOUR_MS).or_default();
            stops.observed += i64::from(is_observed);
            match entry.kind {
                Kind::Hold => stops.hold += 1,
                Kind::Ask => stops.ask += i64::from(is_stop),
                Kind::Deny => stops.deny += 1,
                Kind::Call | Kind::Briefing => {}
            }
        }

        let Entry { conversation: id, client, caller, tool, .. } = entry;
        let new =
            |id: &String| Conversation { id: id.clone(), client, caller, ..Default::default() };
        let conversation = self.conversations.entry(id).or_insert_with_key(new);
        (conversation.last_id, conversation.last_ms) = (entry.id, entry.time_ms);
        conversation.calls += 1;
        conversation.stopped += i64::from(is_stop);
        conversation.bytes += entry.bytes;

        if entry.outcome != Outcome::Stopped {
            let tool = self.tools.entry(tool).or_default();
            tool.calls += 1;
            tool.failures += i64::from(entry.outcome == Outcome::Error);
            tool.tool_errors += i64::from(entry.outcome == Outcome::ToolError);
            tool.total_us += entry.duration_us;
        }
    }

    fn add_rules(&mut self, entry: &Entry, is_stop: bool) {
        // Where an entry does not say what each rule took, those that it has in full share its bytes.
        let is_itemised = entry.rules.iter().any(|rule| rule.bytes > 0);
        let in_full = entry.rules.iter().filter(|rule| rule.in_full).count() as i64;
        let share = if is_itemised { 0 } else { entry.bytes / in_full.max(1) };
        for told in &entry.rules {
            let rule = self.rules.entry(told.name.clone()).or_default();
            rule.last_ms = rule.last_ms.max(entry.time_ms);
            rule.bytes += told.bytes as i64 + if told.in_full { share } else { 0 };
            if told.observed.is_some() {
                rule.observed += 1;
            } else if entry.kind >= Kind::Hold && told.is_a_stop() {
                rule.stopped += i64::from(is_stop);
            } else if told.in_full {
                rule.briefed += 1;
            } else {
                rule.named += 1;
            }
        }
    }
}
