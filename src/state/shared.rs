//! The conversations that a hook knows, in SQLite, where hooks and gateways all find them.
//!
//! Nothing here is precious: without it, rules are sent again and holds are shut again.

use std::time::Duration;

use briefgate_gate::Conversation;
use rusqlite::{OptionalExtension, Row, params};

use super::id::{ConversationId, Kind};
use super::sqlite::{Sqlite, millis, prune};
use crate::database::Database;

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

pub(super) struct Shared {
    most: usize,
    idle: Duration,
    sqlite: Sqlite,
}

impl Shared {
    pub(super) fn new(most: usize, idle: Duration) -> Self {
        Self {
            most,
            idle,
            sqlite: Sqlite::new(&DATABASE, "rules may be sent again, and holds stay shut"),
        }
    }

    pub(super) fn failure(&self) -> Option<&str> {
        self.sqlite.failure()
    }

    /// Lets `change` alter a conversation with no other process in between, unless it cannot be read.
    pub(super) fn update(
        &mut self,
        key: u128,
        now: Duration,
        change: impl FnOnce(&mut Conversation),
    ) {
        let (key, expires, most) = (key.to_le_bytes(), millis(now + self.idle), self.most);
        self.sqlite.write(|transaction| {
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
            self.sqlite.write(|transaction| transaction.execute(statement, [key.to_le_bytes()]));
        }
    }

    pub(super) fn link(&mut self, call: u128, conversation: ConversationId, now: Duration) {
        let (expires, most) = (millis(now + LINK_LIFETIME), self.most);
        self.sqlite.write(|transaction| {
            prune(transaction, "links", now, most)?;
            let used = format!("DELETE FROM links WHERE {OF_CALL} AND expires <= ?3");
            let (first, last) = keys_of(call);
            transaction.execute(&used, (first, last, millis(now + USED_LINK_LIFETIME)))?;
            let (key, family) = (conversation.key, conversation.family.unwrap_or(conversation.key));
            let joined = |parts: [u128; 2]| parts.map(u128::to_le_bytes).concat();
            let row = (joined([call, key]), expires, joined([key, family]));
            transaction.execute("REPLACE INTO links VALUES (?, ?, ?)", row)
        });
    }

    /// The conversations that are making this call: none, one, or two that cannot be told apart.
    pub(super) fn linked(&mut self, call: u128, now: Duration) -> Vec<ConversationId> {
        // With no hook installed there is no database, and a gateway does not make one.
        if !self.sqlite.exists() {
            return Vec::new();
        }
        let (first, last) = keys_of(call);
        let query =
            format!("SELECT conversation FROM links WHERE {OF_CALL} AND expires > ?3 LIMIT 2");
        let found = self.sqlite.attempt(|connection| {
            let key = |row: &Row<'_>| {
                let keys: Vec<u8> = row.get(0)?;
                let [key, family] = [keys.first_chunk(), keys.last_chunk()]
                    .map(|it| it.copied().map(u128::from_le_bytes));
                Ok(ConversationId { key: key.unwrap_or_default(), family, kind: Kind::Hooked })
            };
            connection.prepare_cached(&query)?.query_map((first, last, millis(now)), key)?.collect()
        });
        found.unwrap_or_default()
    }

    /// Lets the next conversation that makes the same call take the link's place.
    pub(super) fn mark_link_as_used(&mut self, call: u128, now: Duration) {
        let ((first, last), expires) = (keys_of(call), millis(now + USED_LINK_LIFETIME));
        let statement = format!("UPDATE links SET expires = ?3 WHERE {OF_CALL}");
        self.sqlite.write(|transaction| transaction.execute(&statement, (first, last, expires)));
    }
}

/// The least and the greatest key that a call's link can have.
fn keys_of(call: u128) -> ([u8; 16], Vec<u8>) {
    (call.to_le_bytes(), [call.to_le_bytes(), [u8::MAX; 16]].concat())
}
