//! Reading the journal, while other processes write to it.

use anyhow::anyhow;
use briefgate_gate::NATIVE;
use clap::ValueEnum;
use rusqlite::{Connection, Row, named_params};
use serde::Serialize;

use super::store::{DATABASE, project};
use super::{Entry, Kind, Sighting};
use crate::agents;
use crate::config::Config;

/// Summaries look at this many of the latest entries, so that asking every second stays cheap.
const RECENT: i64 = 20_000;
const OURS: &str = "(:project IS NULL OR project = :project)";

pub(crate) struct Reader {
    /// `None` for all projects.
    project: Option<String>,
}

// An entry must agree with every field that is given. The comments are the help of `briefgate log`.
#[derive(Debug, Default, clap::Args)]
pub(crate) struct Filter {
    #[arg(skip)]
    pub(crate) after_id: i64,
    #[arg(skip)]
    pub(crate) since_ms: i64,
    /// Only this conversation; the beginning of its id is enough
    #[arg(long, value_name = "ID")]
    pub(crate) conversation: Option<String>,
    /// Only this signed-in caller
    #[arg(long, value_name = "SUBJECT")]
    pub(crate) caller: Option<String>,
    /// Only these tools: a glob on `server/tool`, or on the tool alone
    #[arg(long, value_name = "GLOB")]
    pub(crate) tool: Option<String>,
    /// Only calls that brought this rule
    #[arg(long, value_name = "NAME")]
    pub(crate) rule: Option<String>,
    /// Only calls where the gate did this
    #[arg(long)]
    pub(crate) kind: Option<Kind>,
}

#[derive(Serialize)]
pub(crate) struct Conversation {
    id: String,
    client: String,
    caller: String,
    last_ms: i64,
    calls: i64,
    stopped: i64,
    bytes: i64,
}

impl Reader {
    pub(crate) fn new(config: Option<&Config>) -> Self {
        Self { project: config.map(project) }
    }

    /// The latest `most` entries that agree with the filter, oldest first. An `after_id` that has not
    /// been given yet is from a journal that has since been deleted, so it holds nothing back.
    pub(crate) fn entries(&self, filter: &Filter, most: u32) -> anyhow::Result<Vec<Entry>> {
        let query = format!(
            "SELECT * FROM entries WHERE id > iif(:after > (SELECT seq FROM sqlite_sequence), 0, :after)
               AND time_ms >= :since AND {OURS}
               AND (:conversation IS NULL OR instr(conversation, :conversation) = 1)
               AND (:caller IS NULL OR caller = :caller)
               AND (:tool IS NULL OR tool GLOB :tool OR tool GLOB '*/' || :tool
                    OR tool IN (SELECT '{NATIVE}/' || value FROM json_each(:natives)))
               AND (:kind IS NULL OR kind = :kind)
               AND (:rule IS NULL OR EXISTS (SELECT 1 FROM json_each(rules) WHERE value ->> 'name' = :rule))
             ORDER BY id DESC LIMIT :most"
        );
        let Filter { after_id, since_ms, conversation, caller, tool, rule, kind } = filter;
        // `native/shell` and the like stand for every client's tools of that kind.
        let native_kind =
            tool.as_deref().and_then(|tool| tool.strip_prefix(NATIVE)?.strip_prefix('/'));
        let natives =
            serde_json::to_string(&agents::tools_of_kind(native_kind.unwrap_or_default()))?;
        let parameters = named_params! {
            ":natives": natives, ":after": after_id, ":since": since_ms, ":project": self.project, ":conversation": conversation,
            ":caller": caller, ":tool": tool, ":kind": kind.map(Kind::name), ":rule": rule, ":most": most,
        };
        Ok(rows(&query, parameters, entry)?.into_iter().rev().collect())
    }

    /// The latest first.
    pub(crate) fn conversations(&self, most: u32) -> anyhow::Result<Vec<Conversation>> {
        let query = format!(
            "SELECT conversation, max(client), max(caller), max(time_ms), count(*), sum(outcome = 'stopped'), sum(bytes)
             FROM entries WHERE id > (SELECT max(id) FROM entries) - {RECENT} AND {OURS}
             GROUP BY conversation ORDER BY max(id) DESC LIMIT {most}"
        );
        self.ours(&query, |row| {
            let (id, client, caller, last_ms, calls, stopped, bytes) = row.try_into()?;
            Ok(Conversation { id, client, caller, last_ms, calls, stopped, bytes })
        })
    }

    /// For each rule that was ever sent in full: its name, how often, and when last.
    pub(crate) fn firings(&self) -> anyhow::Result<Vec<(String, i64, i64)>> {
        let query = format!(
            "SELECT value ->> 'name', count(*), max(time_ms) FROM entries INDEXED BY entries_with_rules, json_each(rules)
             WHERE rules IS NOT NULL AND {OURS} AND value ->> 'in_full' GROUP BY 1"
        );
        self.ours(&query, |row| row.try_into())
    }

    pub(crate) fn sightings(&self) -> anyhow::Result<Vec<Sighting>> {
        let query = format!(
            "SELECT server, time_ms, revision, failure, tools FROM servers WHERE {OURS} ORDER BY 1"
        );
        self.ours(&query, |row| {
            let (server, time_ms, revision, failure, tools) = row.try_into()?;
            Ok(Sighting { server, time_ms, revision, failure, tools })
        })
    }

    /// For each tool with recent calls that ran: its name, how many, how many failed, and their time in all.
    pub(crate) fn calls(&self) -> anyhow::Result<Vec<(String, i64, i64, i64)>> {
        let query = format!(
            "SELECT tool, count(*), sum(outcome = 'error'), sum(duration_us) FROM entries
             WHERE id > (SELECT max(id) FROM entries) - {RECENT} AND {OURS} AND outcome != 'stopped' GROUP BY tool"
        );
        self.ours(&query, |row| row.try_into())
    }

    fn ours<T>(
        &self,
        query: &str,
        read: impl Fn(&Row<'_>) -> rusqlite::Result<T>,
    ) -> anyhow::Result<Vec<T>> {
        rows(query, named_params! {":project": self.project}, read)
    }
}

/// The file is opened for each query, since it may not be there yet, or may have been replaced.
fn rows<T>(
    query: &str,
    parameters: impl rusqlite::Params,
    read: impl Fn(&Row<'_>) -> rusqlite::Result<T>,
) -> anyhow::Result<Vec<T>> {
    if !DATABASE.exists() {
        return Ok(Vec::new());
    }
    let run = |connection: Connection| {
        Ok(connection.prepare(query)?.query_map(parameters, read)?.collect::<Result<_, _>>()?)
    };
    DATABASE.open_to_read().and_then(run).map_err(|error| anyhow!(DATABASE.describe(&error)))
}

fn entry(row: &Row<'_>) -> rusqlite::Result<Entry> {
    let rules: Option<String> = row.get("rules")?;
    Ok(Entry {
        id: row.get("id")?,
        time_ms: row.get("time_ms")?,
        project: row.get("project")?,
        caller: row.get("caller")?,
        client: row.get("client")?,
        conversation: row.get("conversation")?,
        tool: row.get("tool")?,
        kind: ValueEnum::from_str(&row.get::<_, String>("kind")?, false).unwrap_or_default(),
        outcome: ValueEnum::from_str(&row.get::<_, String>("outcome")?, false).unwrap_or_default(),
        duration_us: row.get("duration_us")?,
        bytes: row.get("bytes")?,
        text: row.get("text")?,
        rules: rules.and_then(|rules| serde_json::from_str(&rules).ok()).unwrap_or_default(),
    })
}
