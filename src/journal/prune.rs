//! Keeping each project's part of the journal within that project's own age and size.
//!
//! The table `projects` has the limits that each last wrote with, so that the entries of one that
//! is no longer in use still go in their time.

use rusqlite::{Connection, Result, params};

use crate::config::{Config, FILE_NAME};

/// How often a project looks after the age of the others' entries.
const ALL_PROJECTS_EVERY_MS: i64 = 60 * 60 * 1000;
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

    pub(super) fn apply(&self, connection: &Connection, project: &str, now_ms: i64) -> Result<()> {
        let (max_age_ms, max_bytes, pruned_all_ms): (i64, i64, i64) = connection
            .prepare_cached(
                "INSERT INTO projects (project, max_age_ms, max_bytes) VALUES (?1, ?2, ?3)
                 ON CONFLICT DO UPDATE SET max_age_ms = max(?2, ?4 * coalesce(max_age_ms, 0)),
                                           max_bytes = max(?3, ?4 * coalesce(max_bytes, 0))
                 RETURNING max_age_ms, max_bytes, pruned_all_ms",
            )?
            .query_row(
                params![project, self.max_age_ms, self.max_bytes, self.are_guessed],
                |row| row.try_into(),
            )?;
        remove_older(connection, project, now_ms.saturating_sub(max_age_ms))?;
        if now_ms.abs_diff(pruned_all_ms) > ALL_PROJECTS_EVERY_MS.unsigned_abs() {
            prune_others(connection, project, now_ms)?;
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
fn prune_others(connection: &Connection, own: &str, now_ms: i64) -> Result<()> {
    let others: Vec<(String, i64)> = connection
        .prepare("SELECT project, max_age_ms FROM projects WHERE project != ? AND max_age_ms")?
        .query_map([own], |row| row.try_into())?
        .collect::<Result<_>>()?;
    for (project, max_age_ms) in others {
        remove_older(connection, &project, now_ms.saturating_sub(max_age_ms))?;
    }
    connection.execute(
        "DELETE FROM projects
         WHERE project != ? AND weight = 0 AND project NOT IN (SELECT project FROM servers)",
        [own],
    )?;
    let note = "UPDATE projects SET pruned_all_ms = ? WHERE project = ?";
    connection.execute(note, params![now_ms, own]).map(drop)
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
        let own = (used as f64 * weight / total.max(1.0)).ceil() as i64;
        if own <= allowed || !remove_oldest_few(connection, project)? {
            break used - own;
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
