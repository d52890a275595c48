//! The conversations that a hook knows, in SQLite, where hooks and gateways all find them.
//!
//! Nothing here is precious: without it, rules are sent again and holds are shut again.

use std::time::{Duration, Instant};

use briefgate_gate::Conversation;
use rusqlite::{Connection, OptionalExtension, Row, Transaction, TransactionBehavior, params};

use crate::database::{Database, Error, Open};

const DATABASE: Database = Database {
    file: "conversations.sqlite3",
    migrations: &["
        CREATE TABLE conversations (key BLOB PRIMARY KEY, expires INTEGER NOT NULL, state TEXT NOT NULL);
        CREATE INDEX conversations_by_expiry ON conversations (expires);
        CREATE TABLE links (call BLOB PRIMARY KEY, expires INTEGER NOT NULL, conversation BLOB NOT NULL);
        CREATE INDEX links_by_expiry ON links (expires);
    "],
};

/// A link has to outlast a person's thinking over a permission prompt.
const LINK_LIFETIME: Duration = Duration::from_secs(60 * 60);
/// Once the gateway has had the call, only a twin of it or its next round can still come.
const USED_LINK_LIFETIME: Duration = Duration::from_secs(10 * 60);
/// The links of one call. Each key is the call's, followed by the conversation's.
const OF_CALL: &str = "call BETWEEN ?1 AND ?2";
/// A locked database makes each attempt wait, so after a failure it is left alone for this long.
const PAUSE: Duration = Duration::from_secs(30);

pub(super) struct Shared {
    most: usize,
    idle: Duration,
    connection: Option<Open>,
    /// The latest failure, until something succeeds.
    failure: Option<(String, Instant)>,
}

impl Shared {
    pub(super) fn new(most: usize, idle: Duration) -> Self {
        Self { most, idle, connection: None, failure: None }
    }

    pub(super) fn failure(&self) -> Option<&str> {
        self.failure.as_ref().map(|(text, _)| text.as_str())
    }

    /// Lets `change` alter a conversation with no other process in between, unless it cannot be read.
    pub(super) fn update(
        &mut self,
        key: u128,
        now: Duration,
        change: impl FnOnce(&mut Conversation),
    ) {
        let (key, expires, most) = (key.to_le_bytes(), millis(now + self.idle), self.most);
        self.write(|transaction| {
            let state: Option<String> = transaction
                .prepare_cached("SELECT state FROM conversations WHERE key = ? AND expires > ?")?
                .query_row(params![key, millis(now)], |row| row.get(0))
                .optional()?;
            if state.is_none() {
                prune(transaction, "conversations", now, most)?;
            }
            let stored = state.and_then(|state| serde_json::from_str(&state).ok());
            let mut conversation: Conversation = stored.unwrap_or_default();
            change(&mut conversation);
            let state = serde_json::to_string(&conversation).unwrap_or_default();
            let mut write =
                transaction.prepare_cached("REPLACE INTO conversations VALUES (?, ?, ?)")?;
            write.execute(params![key, expires, state])
        });
    }

    pub(super) fn forget(&mut self, key: u128) {
        if DATABASE.exists() {
            let statement = "DELETE FROM conversations WHERE key = ?";
            self.write(|transaction| transaction.execute(statement, [key.to_le_bytes()]));
        }
    }

    pub(super) fn link(&mut self, call: u128, conversation: u128, now: Duration) {
        let (expires, most) = (millis(now + LINK_LIFETIME), self.most);
        self.write(|transaction| {
            prune(transaction, "links", now, most)?;
            let used = format!("DELETE FROM links WHERE {OF_CALL} AND expires <= ?3");
            let (first, last) = keys_of(call);
            transaction.execute(&used, (first, last, millis(now + USED_LINK_LIFETIME)))?;
            let key = [call.to_le_bytes(), conversation.to_le_bytes()].concat();
            let row = (key, expires, conversation.to_le_bytes());
            transaction.execute("REPLACE INTO links VALUES (?, ?, ?)", row)
        });
    }

    /// The conversations that are making this call: none, one, or two that cannot be told apart.
    pub(super) fn linked(&mut self, call: u128, now: Duration) -> Vec<u128> {
        // With no hook installed there is no database, and a gateway does not make one.
        if self.connection.is_none() && !DATABASE.exists() {
            return Vec::new();
        }
        let (first, last) = keys_of(call);
        let query =
            format!("SELECT conversation FROM links WHERE {OF_CALL} AND expires > ?3 LIMIT 2");
        let found = self.attempt(|connection| {
            let key = |row: &Row<'_>| row.get(0).map(u128::from_le_bytes);
            connection.prepare_cached(&query)?.query_map((first, last, millis(now)), key)?.collect()
        });
        found.unwrap_or_default()
    }

    /// Lets the next conversation that makes the same call take the link's place.
    pub(super) fn mark_link_as_used(&mut self, call: u128, now: Duration) {
        let ((first, last), expires) = (keys_of(call), millis(now + USED_LINK_LIFETIME));
        let statement = format!("UPDATE links SET expires = ?3 WHERE {OF_CALL}");
        self.write(|transaction| transaction.execute(&statement, (first, last, expires)));
    }

    fn write<T>(&mut self, work: impl FnOnce(&Transaction<'_>) -> rusqlite::Result<T>) {
        self.attempt(|connection| {
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            work(&transaction)?;
            transaction.commit()
        });
    }

    fn attempt<T>(
        &mut self,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>,
    ) -> Option<T> {
        if self.failure.as_ref().is_some_and(|(_, since)| since.elapsed() < PAUSE) {
            return None;
        }
        let connection = DATABASE.reopen(self.connection.take());
        let outcome = connection.and_then(|mut own| Ok((work(&mut own.connection)?, own)));
        let (value, connection) = outcome.map_err(|error| self.note(&error)).ok()?;
        (self.connection, self.failure) = (Some(connection), None);
        Some(value)
    }

    fn note(&mut self, error: &Error) {
        let text = DATABASE.describe(error);
        if self.failure.is_none() {
            tracing::warn!("{text}; rules may be sent again, and holds stay shut");
        }
        if error.is_damage() {
            _ = DATABASE.set_aside();
        }
        self.failure = Some((text, Instant::now()));
    }
}

/// The least and the greatest key that a call's link can have.
fn keys_of(call: u128) -> ([u8; 16], Vec<u8>) {
    (call.to_le_bytes(), [call.to_le_bytes(), [u8::MAX; 16]].concat())
}

/// Makes room for one more row: the expired go, and past `most` those that expire first.
fn prune(
    transaction: &Transaction<'_>,
    table: &str,
    now: Duration,
    most: usize,
) -> rusqlite::Result<()> {
    let newest = format!("SELECT expires FROM {table} ORDER BY expires DESC LIMIT 1 OFFSET ?2");
    let statement =
        format!("DELETE FROM {table} WHERE expires <= max(?1, coalesce(({newest}), 0))");
    let kept = i64::try_from(most.saturating_sub(1)).unwrap_or(i64::MAX);
    transaction.execute(&statement, [millis(now), kept]).map(drop)
}

fn millis(time: Duration) -> i64 {
    time.as_millis().try_into().unwrap_or(i64::MAX)
}
