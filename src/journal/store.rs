//! The journal's file: its schema, and writing to it.

use std::time::Duration;

use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};

use super::prune::Limits;
use super::{Answer, Entry, Sighting};
use crate::config::Config;
use crate::database::{Database, Error, Open};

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
    ", "
        ALTER TABLE entries ADD COLUMN subject TEXT NOT NULL DEFAULT '';
        ALTER TABLE entries ADD COLUMN answer TEXT;
        ALTER TABLE entries ADD COLUMN awaited_call INTEGER;
        CREATE INDEX entries_awaited ON entries (awaited_call) WHERE awaited_call IS NOT NULL;
        -- About the bytes that a row takes, with its places in the indexes.
        ALTER TABLE entries ADD COLUMN weight INTEGER
            AS (100 + 2 * length(project) + length(tool) + length(subject)
                + coalesce(length(rules), 0) + bytes);
        CREATE INDEX entries_by_age ON entries (project, time_ms);
        CREATE TABLE projects (
            project TEXT PRIMARY KEY, weight INTEGER NOT NULL DEFAULT 0, max_age_ms INTEGER,
            max_bytes INTEGER, pruned_all_ms INTEGER NOT NULL DEFAULT 0
        ) WITHOUT ROWID;
        INSERT INTO projects (project, weight) SELECT project, sum(weight) FROM entries GROUP BY 1;
        CREATE TRIGGER entry_added AFTER INSERT ON entries BEGIN
            INSERT INTO projects (project, weight) VALUES (new.project, new.weight)
            ON CONFLICT DO UPDATE SET weight = weight + new.weight;
        END;
        CREATE TRIGGER entry_removed AFTER DELETE ON entries BEGIN
            UPDATE projects SET weight = weight - old.weight WHERE project = old.project;
        END;
    "],
};

const RETRY_PAUSE: Duration = Duration::from_millis(50);

pub(super) struct Store {
    project: String,
    limits: Limits,
    open: Option<Open>,
}

impl Store {
    pub(super) fn new(config: &Config) -> Self {
        Self { project: project(config), limits: Limits::of(config), open: None }
    }

    /// While another process has the file locked, this tries again for as long as `may_wait` agrees.
    pub(super) fn write(
        &mut self,
        entries: &[Entry],
        sightings: &[Sighting],
        mut may_wait: impl FnMut() -> bool,
    ) -> Result<(), String> {
        loop {
            let written = DATABASE.reopen(self.open.take()).and_then(|mut open| {
                self.insert(&mut open.connection, entries, sightings)?;
                self.open = Some(open);
                Ok::<_, Error>(())
            });
            match written {
                Ok(()) => return Ok(()),
                Err(error) if error.is_busy() && may_wait() => std::thread::sleep(RETRY_PAUSE),
                Err(error) => {
                    error.is_damage().then(|| DATABASE.set_aside());
                    let trouble = DATABASE.describe(&error);
                    return Err(format!("{trouble}; calls go on, and are not recorded"));
                }
            }
        }
    }

    /// Few calls were asked about, so this looks before it takes the lock to write.
    pub(super) fn approve(&self, call: u64) -> Result<(), String> {
        let approve = |Open { connection, .. }| {
            let query = "SELECT id FROM entries INDEXED BY entries_awaited
                WHERE awaited_call = ? AND project = ? ORDER BY id DESC";
            let parameters = params![call.cast_signed(), self.project];
            let latest = connection.query_row(query, parameters, |row| row.get::<_, i64>(0));
            if let Some(id) = latest.optional()? {
                let update = "UPDATE entries SET answer = ? WHERE id = ?";
                connection.execute(update, params![Answer::Approved.name(), id])?;
            }
            Ok(())
        };
        DATABASE.reopen(None).and_then(approve).map_err(|error| DATABASE.describe(&error))
    }

    fn insert(
        &self,
        connection: &mut Connection,
        entries: &[Entry],
        sightings: &[Sighting],
    ) -> rusqlite::Result<()> {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for entry in entries {
            self.insert_entry(&transaction, entry)?;
        }
        for Sighting { server, time_ms, revision, failure, tools } in sightings {
            transaction.execute(
                "INSERT INTO servers VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE
                 SET time_ms = ?3, revision = ?4, failure = ?5, tools = coalesce(?6, tools)",
                params![self.project, server, time_ms, revision, failure, tools],
            )?;
        }
        let times = entries.iter().map(|entry| entry.time_ms);
        let now = times.chain(sightings.iter().map(|sighting| sighting.time_ms)).max();
        self.limits.apply(&transaction, &self.project, now.unwrap_or_default())?;
        transaction.commit()
    }

    fn insert_entry(&self, connection: &Connection, entry: &Entry) -> rusqlite::Result<()> {
        // With OR FAIL, SQLite keeps no log for undoing just this statement.
        let mut insert = connection.prepare_cached(
            "INSERT OR FAIL INTO entries (project, time_ms, caller, client, conversation, tool, kind,
                outcome, duration_us, bytes, rules, text, subject, answer, awaited_call)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        )?;
        let rules = serde_json::to_string(&entry.rules).ok().filter(|_| !entry.rules.is_empty());
        insert.execute((
            &self.project,
            entry.time_ms,
            &entry.caller,
            &entry.client,
            &entry.conversation,
            &entry.tool,
            entry.kind.name(),
            entry.outcome.name(),
            entry.duration_us,
            entry.bytes,
            rules,
            &entry.text,
            &entry.subject,
            entry.answer.map(Answer::name),
            entry.awaited_call.map(u64::cast_signed),
        ))?;
        Ok(())
    }
}

pub(super) fn project(config: &Config) -> String {
    config.root.canonicalize().as_ref().unwrap_or(&config.root).to_string_lossy().into_owned()
}
