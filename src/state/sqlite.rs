//! A connection to one of the SQLite files in which state is shared, which outlives its failures.

use std::time::{Duration, Instant};

use rusqlite::{Connection, Transaction, TransactionBehavior};

use crate::database::{Database, Error, Open};

/// A locked database makes each attempt wait, so after a failure it is left alone for this long.
const PAUSE: Duration = Duration::from_secs(30);

pub(super) struct Sqlite {
    database: &'static Database,
    /// What a failure means to the user.
    consequence: &'static str,
    connection: Option<Open>,
    /// The latest failure, until something succeeds.
    failure: Option<(String, Instant)>,
}

impl Sqlite {
    pub(super) fn new(database: &'static Database, consequence: &'static str) -> Self {
        Self { database, consequence, connection: None, failure: None }
    }

    pub(super) fn failure(&self) -> Option<&str> {
        self.failure.as_ref().map(|(text, _)| text.as_str())
    }

    /// A process that only reads does not make the file.
    pub(super) fn exists(&self) -> bool {
        self.connection.is_some() || self.database.exists()
    }

    pub(super) fn write<T>(
        &mut self,
        work: impl FnOnce(&Transaction<'_>) -> rusqlite::Result<T>,
    ) -> Option<T> {
        self.attempt(|connection| {
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let value = work(&transaction)?;
            transaction.commit().map(|()| value)
        })
    }

    pub(super) fn attempt<T>(
        &mut self,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>,
    ) -> Option<T> {
        if self.failure.as_ref().is_some_and(|(_, since)| since.elapsed() < PAUSE) {
            return None;
        }
        let connection = self.database.reopen(self.connection.take());
        let outcome = connection.and_then(|mut own| Ok((work(&mut own.connection)?, own)));
        let (value, connection) = outcome.map_err(|error| self.note(&error)).ok()?;
        (self.connection, self.failure) = (Some(connection), None);
        Some(value)
    }

    fn note(&mut self, error: &Error) {
        let text = self.database.describe(error);
        if self.failure.is_none() {
            tracing::warn!("{text}; {}", self.consequence);
        }
        if error.is_damage() {
            _ = self.database.set_aside();
        }
        self.failure = Some((text, Instant::now()));
    }
}

/// Makes room for one more row: the expired go, and past `most` those that expire first.
pub(super) fn prune(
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

pub(super) fn millis(time: Duration) -> i64 {
    time.as_millis().try_into().unwrap_or(i64::MAX)
}
