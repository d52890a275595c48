//! The journal's file: its schema, writing to it, and keeping it within its age and size.

use rusqlite::{Connection, ToSql, TransactionBehavior, params};

use super::{Entry, Sighting};
use crate::config::{self, Config};
use crate::database::{Database, Error};

pub(super) const DATABASE: Database = Database {
    file: "journal.sqlite3",
    migrations: &["
        CREATE TABLE entries (
            id INTEGER PRIMARY KEY AUTOINCREMENT, time_ms INTEGER NOT NULL, project TEXT NOT NULL,
            caller TEXT NOT NULL, client TEXT NOT NULL, conversation TEXT NOT NULL, tool TEXT NOT NULL,
            kind TEXT NOT NULL, outcome TEXT NOT NULL, duration_us INTEGER NOT NULL,
            bytes INTEGER NOT NULL, rules TEXT, text TEXT NOT NULL
        );
        CREATE INDEX entries_with_rules ON entries (project) WHERE rules IS NOT NULL;
        CREATE TABLE servers (
            project TEXT NOT NULL, server TEXT NOT NULL, time_ms INTEGER NOT NULL,
            revision TEXT NOT NULL, failure TEXT NOT NULL, tools TEXT, PRIMARY KEY (project, server)
        );
    "],
};

/// A statement costs about as much again as a row.
const ROWS_AT_ONCE: usize = 32;

pub(super) struct Store {
    project: String,
    settings: config::Journal,
    connection: Option<Connection>,
}

impl Store {
    pub(super) fn new(config: &Config) -> Self {
        Self { project: project(config), settings: config.journal, connection: None }
    }

    pub(super) fn write(
        &mut self,
        entries: &[Entry],
        sightings: &[Sighting],
    ) -> Result<(), String> {
        let connection = self.connection.take().map_or_else(|| DATABASE.open(), Ok);
        let written = connection.and_then(|mut own| {
            self.insert(&mut own, entries, sightings)?;
            Ok(own)
        });
        self.connection = Some(written.map_err(|error: Error| {
            error.is_damage().then(|| DATABASE.set_aside());
            format!("{}; calls go on, and are not recorded", DATABASE.describe(&error))
        })?);
        Ok(())
    }

    fn insert(
        &self,
        connection: &mut Connection,
        entries: &[Entry],
        sightings: &[Sighting],
    ) -> rusqlite::Result<()> {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let (groups, rest) = entries.as_chunks::<ROWS_AT_ONCE>();
        for group in groups.iter().map(<[_; _]>::as_slice).chain(rest.chunks(1)) {
            self.insert_rows(&transaction, group)?;
        }
        for Sighting { server, time_ms, revision, failure, tools } in sightings {
            transaction.execute(
                "INSERT INTO servers VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE
                 SET time_ms = ?3, revision = ?4, failure = ?5, tools = coalesce(?6, tools)",
                params![self.project, server, time_ms, revision, failure, tools],
            )?;
        }
        let now = entries
            .iter()
            .map(|own| own.time_ms)
            .chain(sightings.iter().map(|own| own.time_ms))
            .max();
        self.prune(&transaction, now.unwrap_or_default())?;
        transaction.commit()
    }

    fn insert_rows(&self, connection: &Connection, entries: &[Entry]) -> rusqlite::Result<()> {
        let rows = vec!["(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"; entries.len()].join(",");
        // With OR FAIL, SQLite keeps no log for undoing just this statement.
        let mut insert = connection.prepare_cached(&format!(
            "INSERT OR FAIL INTO entries (project, time_ms, caller, client, conversation, tool, kind,
                outcome, duration_us, bytes, rules, text) SELECT ?, * FROM (VALUES {rows})"
        ))?;
        let mut place = 0;
        let mut bind = |value: &dyn ToSql| {
            place += 1;
            insert.raw_bind_parameter(place, value)
        };
        bind(&self.project)?;
        for own in entries {
            let rules = (!own.rules.is_empty())
                .then(|| serde_json::to_string(&own.rules).unwrap_or_default());
            let Entry { time_ms, duration_us, bytes, text, .. } = own;
            let [caller, client, conversation, tool] =
                [&own.caller, &own.client, &own.conversation, &own.tool].map(|name| name.as_str());
            let (kind, outcome) = (own.kind.name(), own.outcome.name());
            let row = params![
                time_ms,
                caller,
                client,
                conversation,
                tool,
                kind,
                outcome,
                duration_us,
                bytes,
                rules,
                text
            ];
            row.iter().copied().try_for_each(&mut bind)?;
        }
        insert.raw_execute().map(drop)
    }

    /// Looks only at the oldest entry and at the file's size, unless one of them calls for more.
    fn prune(&self, connection: &Connection, now_ms: i64) -> rusqlite::Result<()> {
        let number = |query: &str| connection.query_row(query, [], |row| row.get::<_, i64>(0));
        let limit =
            now_ms.saturating_sub(self.settings.max_age.as_millis().try_into().unwrap_or(i64::MAX));
        let mut has_deleted =
            number("SELECT coalesce((SELECT time_ms FROM entries ORDER BY id LIMIT 1), 1 << 62)")?
                < limit;
        if has_deleted {
            let first_kept = "SELECT id FROM entries WHERE time_ms >= ?1 ORDER BY id LIMIT 1";
            connection.execute(
                &format!("DELETE FROM entries WHERE id < coalesce(({first_kept}), 1 << 62)"),
                [limit],
            )?;
            connection.execute("DELETE FROM servers WHERE time_ms < ?", [limit])?;
        }
        let pages = self.settings.max_bytes as i64 / number("PRAGMA page_size")?;
        while number("PRAGMA page_count")? - number("PRAGMA freelist_count")? > pages {
            let (first, last) = ("(SELECT min(id) FROM entries)", "(SELECT max(id) FROM entries)");
            let oldest_few =
                format!("DELETE FROM entries WHERE id <= {first} + ({last} - {first}) / 50");
            if connection.execute(&oldest_few, [])? == 0
                && connection.execute("DELETE FROM servers", [])? == 0
            {
                break;
            }
            has_deleted = true;
        }
        // Free pages are used again, so they are given back only where the file is past its bound.
        if has_deleted && let excess @ 1.. = number("PRAGMA page_count")? - pages {
            connection
                .prepare(&format!("PRAGMA incremental_vacuum({excess})"))?
                .query_map([], |_| Ok(()))?
                .try_for_each(|row| row)?;
        }
        Ok(())
    }
}

pub(super) fn project(config: &Config) -> String {
    config.root.canonicalize().as_ref().unwrap_or(&config.root).to_string_lossy().into_owned()
}
