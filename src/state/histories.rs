//! Where histories are kept: in Redis if there are replicas, and else in SQLite, where hooks and
//! gateways all find them.
//!
//! Unlike a conversation, a history is precious: to forget a change would let a call through. So a
//! write that fails is noted, and whatever has not succeeded since then counts as owed.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use briefgate_gate::History;
use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension, params};

use super::redis::Redis;
use super::sqlite::{Sqlite, millis, prune};
use crate::database::Database;
use crate::disk;

const DATABASE: Database = Database {
    file: "history.sqlite3",
    migrations: &["
        CREATE TABLE histories (key BLOB PRIMARY KEY, expires INTEGER NOT NULL, state TEXT NOT NULL);
        CREATE INDEX histories_by_expiry ON histories (expires);
    "],
};

/// How long one is kept after it was last used.
pub(super) const LIFETIME: Duration = Duration::from_hours(30 * 24);
/// The endings of the files beside the database whose times say until when changes were lost.
const LOST: &str = "lost";
const DAMAGED: &str = "damaged";
/// How often a write to Redis is tried while other calls come between.
const MOST_TRIES: usize = 64;

pub(super) struct Histories {
    place: Place,
    /// The time of this process's latest write that failed.
    lost_until: Mutex<Duration>,
}

enum Place {
    /// For a command that only imagines calls.
    Memory(Mutex<HashMap<u128, History>>),
    Sqlite {
        connection: Mutex<Sqlite>,
        most: usize,
    },
    Redis(Arc<Redis>),
}

#[derive(Clone, Copy)]
pub(super) struct HistoryId {
    pub(super) key: u128,
    pub(super) lifetime: Duration,
}

impl Histories {
    pub(super) fn new(redis: Option<Arc<Redis>>, most: usize) -> Self {
        let connection = Mutex::new(Sqlite::new(&DATABASE, "what rules require counts as owed"));
        let place = redis.map_or(Place::Sqlite { connection, most }, Place::Redis);
        Self { place, lost_until: Mutex::default() }
    }

    pub(super) fn in_memory() -> Self {
        Self { place: Place::Memory(Mutex::default()), lost_until: Mutex::default() }
    }

    pub(super) fn failure(&self) -> Option<String> {
        let Place::Sqlite { connection, .. } = &self.place else { return None };
        connection.lock().failure().map(str::to_owned)
    }

    /// Lets `change` read or alter a history with no other call in between, which counts as a use.
    /// `None` if that fails. `change` may be called again if another replica came between.
    pub(super) async fn update<T>(
        &self,
        id: HistoryId,
        now: Duration,
        change: impl Fn(&mut History) -> T,
    ) -> Option<T> {
        let apply = |stored: &[u8]| {
            let mut history = self.decode(stored, now);
            let value = change(&mut history);
            (value, serde_json::to_string(&history).unwrap_or_default())
        };
        match &self.place {
            Place::Memory(all) => Some(change(all.lock().entry(id.key).or_default())),
            Place::Sqlite { connection, most } => connection.lock().write(|transaction| {
                let stored = read(transaction, id.key, now)?;
                if stored.is_none() {
                    prune(transaction, "histories", now, *most)?;
                }
                let (value, state) = apply(stored.unwrap_or_default().as_bytes());
                let row = params![id.key.to_le_bytes(), millis(now + id.lifetime), state];
                transaction.execute("REPLACE INTO histories VALUES (?, ?, ?)", row).map(|_| value)
            }),
            Place::Redis(redis) => {
                let mut stored = Vec::new();
                for _ in 0..MOST_TRIES {
                    let (value, state) = apply(&stored);
                    match redis
                        .replace_history(id.key, &stored, state.as_bytes(), id.lifetime)
                        .await?
                    {
                        Ok(()) => return Some(value),
                        Err(latest) => stored = latest,
                    }
                }
                None
            }
        }
    }

    /// A change could not be recorded. A file tells the processes that come after this one, and
    /// Redis the other replicas.
    pub(super) fn note_loss(&self, now: Duration) {
        *self.lost_until.lock() = now;
        self.redis().inspect(|redis| redis.note_loss(now));
        _ = self.beside_the_database(LOST).map(|path| disk::replace(&path, b""));
    }

    fn decode(&self, stored: &[u8], now: Duration) -> History {
        let mut history = match stored {
            [] => History::default(),
            _ => serde_json::from_slice(stored).unwrap_or_else(|_| History::unreadable()),
        };
        let time_of = |ending| {
            let modified = self.beside_the_database(ending)?.metadata().ok()?.modified().ok()?;
            modified.duration_since(SystemTime::UNIX_EPOCH).ok()
        };
        let losses =
            [LOST, DAMAGED].into_iter().filter_map(time_of).chain([*self.lost_until.lock()]);
        let losses = losses.chain(self.redis().map(Redis::lost_until));
        losses.filter(|&at| at + LIFETIME > now).for_each(|at| history.note_loss(at.min(now)));
        history
    }

    fn redis(&self) -> Option<&Redis> {
        if let Place::Redis(redis) = &self.place { Some(redis) } else { None }
    }

    fn beside_the_database(&self, ending: &str) -> Option<PathBuf> {
        let is_in_use = matches!(self.place, Place::Sqlite { .. });
        Some(DATABASE.path().ok().filter(|_| is_in_use)?.with_added_extension(ending))
    }
}

fn read(connection: &Connection, key: u128, now: Duration) -> rusqlite::Result<Option<String>> {
    let query = "SELECT state FROM histories WHERE key = ? AND expires > ?";
    connection
        .query_row(query, params![key.to_le_bytes(), millis(now)], |row| row.get(0))
        .optional()
}
