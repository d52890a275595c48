//! What has been changed and what has succeeded, in one worktree or conversation.
//!
//! It is a record apart from the conversation's, because what is owed must outlast idle time and
//! compaction. It is stored as JSON, so a new field needs a default.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::progress::{Act, Progress};

/// Past these, the oldest are forgotten. Forgetting a change counts as losing it.
const MOST_NOTES: usize = 4096;
const MOST_RUNNING: usize = 64;

/// Microseconds since 1970, made distinct and increasing within one history.
pub(super) type Tick = u64;

/// How a call ended, as far as its client or server tells.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Succeeded,
    Failed,
    /// It goes on, and we will not hear of its end.
    InBackground,
    Unknown,
}

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct History {
    latest: Tick,
    /// For each `since`, the last call that matched.
    changes: BTreeMap<u64, Note>,
    /// For each `requires`, when it last succeeded.
    successes: BTreeMap<u64, Tick>,
    /// For each `requires`, its last attempt if that did not count.
    attempts: BTreeMap<u64, Note>,
    /// The calls with an attempt that have not ended, each with the time at which it began.
    running: Vec<(u64, Tick)>,
    /// Up to then, changes may have gone unrecorded.
    lost_until: Tick,
    /// Whether the agent has been sent back in its present turn.
    pub was_sent_back: bool,
}

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Note {
    pub(super) at: Tick,
    /// The name of a change, or why an attempt did not count.
    pub(super) words: String,
    /// Whether it is an attempt of which nobody could tell us the outcome.
    pub(super) is_unknown: bool,
}

impl History {
    /// Stands in for one that cannot be read. Everything is owed in it.
    pub fn unreadable() -> Self {
        Self { lost_until: 1, ..Self::default() }
    }

    /// Whatever has not succeeded since this time is owed.
    pub fn note_loss(&mut self, until: Duration) {
        self.lost_until = self.lost_until.max(until.as_micros() as Tick);
    }

    /// A call is about to run. Its changes count from now, since we may never hear of its end.
    pub fn begin(&mut self, progress: &Progress, call: u64, now: Duration) {
        for act in &progress.acts {
            match act {
                Act::Change { keys, name } => self.change(keys, name, now),
                &Act::Attempt { key, doubt, .. } => {
                    let why =
                        doubt.map_or("it has not been seen to end".to_owned(), |it| it.to_string());
                    self.attempt(key, why, false, now);
                }
            }
        }
        if progress.acts.iter().any(|act| matches!(act, Act::Attempt { .. })) {
            self.running.retain(|&(other, _)| other != call);
            self.running.drain(..self.running.len().saturating_sub(MOST_RUNNING - 1));
            self.running.push((call, self.latest));
        }
    }

    pub fn end(&mut self, progress: &Progress, call: u64, outcome: Outcome, now: Duration) {
        let began = self.running.extract_if(.., |(other, _)| *other == call).next().map(|it| it.1);
        let is_overtaken = |act: &Act| match act {
            Act::Attempt { since: Some(keys), .. } => {
                began.zip(self.last_change(keys)).is_some_and(|(began, change)| change.at > began)
            }
            _ => false,
        };
        let overtaken = Vec::from_iter(progress.acts.iter().map(is_overtaken));
        for (act, is_overtaken) in progress.acts.iter().zip(overtaken) {
            let (key, doubt) = match *act {
                Act::Attempt { key, doubt, .. } => (key, doubt),
                Act::Change { ref keys, ref name } => {
                    self.change(keys, name, now);
                    continue;
                }
            };
            let why = match (outcome, doubt) {
                (Outcome::Failed, _) => "it failed".to_owned(),
                (Outcome::InBackground, _) => "it was left running in the background".to_owned(),
                (_, Some(doubt)) => doubt.to_string(),
                _ if is_overtaken => "there was another change while it ran".to_owned(),
                (Outcome::Unknown, _) => {
                    self.attempt(key, "this client did not say how it ended".into(), true, now);
                    continue;
                }
                (Outcome::Succeeded, _) => {
                    let tick = self.tick(now);
                    self.successes.insert(key, tick);
                    self.attempts.remove(&key);
                    continue;
                }
            };
            self.attempt(key, why, false, now);
        }
        self.trim();
    }

    /// Its words are empty where the history is lost.
    pub(super) fn last_change(&self, keys: &[u64; 2]) -> Option<Note> {
        let lost = (self.lost_until > 0).then(|| Note { at: self.lost_until, ..Note::default() });
        let recorded = keys.iter().filter_map(|key| self.changes.get(key)).cloned();
        recorded.chain(lost).max_by_key(|note| note.at)
    }

    pub(super) fn has_succeeded_after(&self, key: u64, change: Tick) -> bool {
        self.successes.get(&key).is_some_and(|&success| success > change)
    }

    pub(super) fn attempt_after(&self, key: u64, change: Tick) -> Option<&Note> {
        self.attempts.get(&key).filter(|attempt| attempt.at > change)
    }

    fn change(&mut self, keys: &[u64; 2], name: &str, now: Duration) {
        let note = Note { at: self.tick(now), words: name.to_owned(), is_unknown: false };
        self.changes.extend(keys.map(|key| (key, note.clone())));
        self.trim();
    }

    fn attempt(&mut self, key: u64, words: String, is_unknown: bool, now: Duration) {
        let at = self.tick(now);
        self.attempts.insert(key, Note { at, words, is_unknown });
        self.trim();
    }

    fn tick(&mut self, now: Duration) -> Tick {
        self.latest = (self.latest.max(self.lost_until) + 1).max(now.as_micros() as Tick);
        self.latest
    }

    fn trim(&mut self) {
        drop_oldest(&mut self.successes, |&at| at);
        drop_oldest(&mut self.attempts, |note| note.at);
        self.lost_until = self.lost_until.max(drop_oldest(&mut self.changes, |note| note.at));
    }
}

/// Drops the older half of a map that is too large, and returns up to what time that was.
fn drop_oldest<T>(notes: &mut BTreeMap<u64, T>, time_of: impl Fn(&T) -> Tick) -> Tick {
    if notes.len() <= MOST_NOTES {
        return 0;
    }
    let middle =
        *Vec::from_iter(notes.values().map(&time_of)).select_nth_unstable(MOST_NOTES / 2).1;
    notes.retain(|_, note| time_of(note) > middle);
    middle
}
