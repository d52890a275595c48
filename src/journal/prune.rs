//! Keeping each project's part of the journal within that project's own age and size.
//!
//! The table `projects` has the limits that each last wrote with, so that the entries of one that
//! is no longer in use still go in their time.

use rusqlite::{Connection, OptionalExtension, Result, params};

use crate::config::{Config, FILE_NAME};

/// How often a project looks after the age of every project's rows.
const ALL_PROJECTS_EVERY_MS: u64 = 60 * 60 * 1000;
/// A project that is too large loses about one part in this many of its entries at a time.
const PARTS: i64 = 50;

pub(super) struct Limits {
    max_age_ms: i64,
    max_bytes: i64,
    /// The config is broken or being saved, so these are the defaults, and wider limits stand.
    are_guessed: bool,
}

impl Limits {
    pub(super) fn of(config: &Config) -> Self {
        let is_unread = || config.file.is_none() && config.root.join(FILE_NAME).exists();
        Self {
            max_age_ms: config.journal.max_age.as_millis().try_into().unwrap_or(i64::MAX),
            max_bytes: config.journal.max_bytes.try_into().unwrap_or(i64::MAX),
            are_guessed: config.is_blank || is_unread(),
        }
    }

    /// A hook waits for this, so it only reads unless something is due.
    pub(super) fn apply(&self, connection: &Connection, project: &str, now_ms: i64) -> Result<()> {
        let (stored, pruned_all_ms, oldest_ms): ([Option<i64>; 2], i64, Option<i64>) = connection
            .prepare_cached(
                "SELECT max_age_ms, max_bytes, pruned_all_ms,
                    (SELECT min(time_ms) FROM entries WHERE project = ?1)
                 FROM projects WHERE project = ?1",
            )?
            .query_row([project], |row| Ok(([row.get(0)?, row.get(1)?], row.get(2)?, row.get(3)?)))
            .optional()?
            .unwrap_or_default();
        let in_force = |given: i64, stored: Option<i64>| {
            stored.filter(|_| self.are_guessed).map_or(given, |stored| stored.max(given))
        };
        let max_age_ms = in_force(self.max_age_ms, stored[0]);
        let max_bytes = in_force(self.max_bytes, stored[1]);
        if stored != [Some(max_age_ms), Some(max_bytes)] {
            connection.execute(
                "INSERT INTO projects (project, max_age_ms, max_bytes) VALUES (?1, ?2, ?3)
                 ON CONFLICT DO UPDATE SET max_age_ms = ?2, max_bytes = ?3",
                params![project, max_age_ms, max_bytes],
            )?;
        }
        let limit_ms = now_ms.saturating_sub(max_age_ms);
        if now_ms.abs_diff(pruned_all_ms) > ALL_PROJECTS_EVERY_MS {
            prune_all(connection, project, now_ms)?;
        } else if oldest_ms.is_some_and(|oldest_ms| oldest_ms < limit_ms) {
            remove_older(connection, project, limit_ms)?;
        }
        shrink(connection, project, max_bytes)
    }
}

fn remove_older(connection: &Connection, project: &str, time_ms: i64) -> Result<()> {
    for table in ["entries", "servers"] {
        let statement = format!("DELETE FROM {table} WHERE project = ? AND time_ms < ?");
        connection.prepare_cached(&statement)?.execute(params![project, time_ms])?;
    }
    Ok(())
}

/// A project that has not written since format 1 has no known limit, and is left alone.
fn prune_all(connection: &Connection, our_project: &str, now_ms: i64) -> Result<()> {
    let all: Vec<(String, i64)> = connection
        .prepare("SELECT project, max_age_ms FROM projects WHERE max_age_ms IS NOT NULL")?
        .query_map([], |row| row.try_into())?
        .collect::<Result<_>>()?;
    for (project, max_age_ms) in all {
        remove_older(connection, &project, now_ms.saturating_sub(max_age_ms))?;
    }
    connection.execute(
        "DELETE FROM projects
         WHERE project != ? AND weight = 0 AND project NOT IN (SELECT project FROM servers)",
        [our_project],
    )?;
    let note = "UPDATE projects SET pruned_all_ms = ? WHERE project = ?";
    connection.execute(note, params![now_ms, our_project]).map(drop)
}

/// Projects share the file's pages, so each is charged for them in proportion to its rows' weight.
fn shrink(connection: &Connection, project: &str, max_bytes: i64) -> Result<()> {
    let pragma = |name| connection.pragma_query_value(None, name, |row| row.get::<_, i64>(0));
    let allowed = max_bytes / pragma("page_size")?;
    if pragma("page_count")? <= allowed {
        return Ok(());
    }
    let others = loop {
        let used = pragma("page_count")? - pragma("freelist_count")?;
        let (weight, total) = weights(connection, project)?;
        let share = (used as f64 * weight / total.max(1.0)).ceil() as i64;
        if share <= allowed || !remove_oldest_few(connection, project)? {
            break used - share;
        }
    };
    // Free pages are used again, so they are given back only where the file is past its bound.
    if let excess @ 1.. = pragma("page_count")? - others - allowed {
        connection
            .prepare(&format!("PRAGMA incremental_vacuum({excess})"))?
            .query_map([], |_| Ok(()))?
            .try_for_each(|row| row)?;
    }
    Ok(())
}

/// That of one project, and that of all.
fn weights(connection: &Connection, project: &str) -> Result<(f64, f64)> {
    let query = "SELECT total(weight) FILTER (WHERE project = ?), total(weight) FROM (
        SELECT project, weight FROM projects UNION ALL SELECT project, octet_length(tools) FROM servers)";
    connection.prepare_cached(query)?.query_row([project], |row| row.try_into())
}

/// Returns whether there was anything left to remove.
fn remove_oldest_few(connection: &Connection, project: &str) -> Result<bool> {
    let statement = "DELETE FROM entries WHERE id IN (
        SELECT id FROM entries WHERE project = ?1 ORDER BY time_ms
        LIMIT 1 + (SELECT count(*) FROM entries WHERE project = ?1) / ?2)";
    Ok(connection.execute(statement, params![project, PARTS])? > 0
        || connection.execute("DELETE FROM servers WHERE project = ?", [project])? > 0)
}
