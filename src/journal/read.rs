//! Reading the journal, while other processes write to it.

use anyhow::anyhow;
use briefgate_gate::NATIVE;
use clap::ValueEnum;
use rusqlite::{Connection, Row, named_params};

use super::store::{DATABASE, project};
use super::{Answer, Entry, Kind, Outcome, Sighting};
use crate::agents;
use crate::config::Config;

const COLUMNS: &str = "id, time_ms, project, caller, client, conversation, tool, kind, outcome,
    duration_us, bytes, rules";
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
    pub(crate) before_id: Option<i64>,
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
    /// Only calls that were held, asked about or denied
    #[arg(long)]
    pub(crate) stops: bool,
    /// Only calls where an observed rule would have done something
    #[arg(long)]
    pub(crate) observed: bool,
    /// Only calls with this text in their tool, subject, client, caller or a rule's name
    #[arg(long, value_name = "TEXT")]
    pub(crate) search: Option<String>,
}

impl Reader {
    pub(crate) fn new(config: Option<&Config>) -> Self {
        Self { project: config.map(project) }
    }

    /// The latest `most` entries that agree with the filter, oldest first. An `after_id` that has not
    /// been given yet is from a journal that has since been deleted, so it holds nothing back.
    pub(crate) fn entries(&self, filter: &Filter, most: u32) -> anyhow::Result<Vec<Entry>> {
        let query = format!(
            "SELECT {COLUMNS}, text, subject, answer FROM entries
             WHERE id > iif(:after > (SELECT seq FROM sqlite_sequence), 0, :after) AND id < :before
               AND time_ms >= :since AND {OURS}
               AND (:conversation IS NULL OR instr(conversation, :conversation) = 1)
               AND (:caller IS NULL OR caller = :caller)
               AND (:tool IS NULL OR tool GLOB :tool OR tool GLOB '*/' || :tool
                    OR tool IN (SELECT '{NATIVE}/' || value FROM json_each(:natives)))
               AND (:kind IS NULL OR kind = :kind)
               AND (NOT :stops OR kind IN ('hold', 'ask', 'deny'))
               AND (NOT :observed OR instr(rules, '\"observed\":'))
               AND (:rule IS NULL OR instr(rules, '\"name\":' || json_quote(:rule)))
               AND (:like IS NULL OR tool || ' ' || subject || ' ' || client || ' ' || caller LIKE :like ESCAPE '!'
                    OR rules LIKE :like ESCAPE '!' AND EXISTS (
                        SELECT 1 FROM json_each(rules) WHERE value ->> 'name' LIKE :like ESCAPE '!'))
             ORDER BY id DESC LIMIT :most"
        );
        let Filter { after_id, since_ms, conversation, caller, tool, rule, kind, .. } = filter;
        let like = filter.search.as_ref().map(|text| {
            format!("%{}%", text.replace('!', "!!").replace('%', "!%").replace('_', "!_"))
        });
        // `native/shell` and the like stand for every client's tools of that kind.
        let native_kind =
            tool.as_deref().and_then(|tool| tool.strip_prefix(NATIVE)?.strip_prefix('/'));
        let natives =
            serde_json::to_string(&agents::tools_of_kind(native_kind.unwrap_or_default()))?;
        let parameters = named_params! {
            ":natives": natives, ":after": after_id, ":since": since_ms, ":project": self.project, ":conversation": conversation,
            ":caller": caller, ":tool": tool, ":kind": kind.map(Kind::name), ":rule": rule, ":most": most,
            ":before": filter.before_id.unwrap_or(i64::MAX), ":like": like, ":stops": filter.stops, ":observed": filter.observed,
        };
        Ok(rows(&query, parameters, entry)?.into_iter().rev().collect())
    }

    /// When the project's oldest entry was made, and the latest id in any project.
    pub(super) fn extent(&self) -> anyhow::Result<(Option<i64>, i64)> {
        let query = "SELECT (SELECT min(time_ms) FROM entries WHERE project = :project),
            (SELECT coalesce(max(id), 0) FROM entries)";
        Ok(self.ours(query, |row| row.try_into())?.pop().unwrap_or_default())
    }

    /// Visits the entries after one id and up to another, without their texts and subjects.
    pub(super) fn for_each_in_brief(
        &self,
        after_id: i64,
        last_id: i64,
        mut visit: impl FnMut(Entry),
    ) -> anyhow::Result<()> {
        let query = format!(
            "SELECT {COLUMNS}, '', '', NULL FROM entries
             WHERE id > :after AND id <= :last AND {OURS} ORDER BY id"
        );
        let parameters =
            named_params! {":after": after_id, ":last": last_id, ":project": self.project};
        rows(&query, parameters, |row| entry(row).map(&mut visit)).map(drop)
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
    read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
) -> anyhow::Result<Vec<T>> {
    if !DATABASE.exists() {
        return Ok(Vec::new());
    }
    let run = |connection: Connection| {
        Ok(connection.prepare(query)?.query_map(parameters, read)?.collect::<Result<_, _>>()?)
    };
    DATABASE.open_to_read().and_then(run).map_err(|error| anyhow!(DATABASE.describe(&error)))
}

/// The row has [`COLUMNS`], and then the text, the subject and the answer.
fn entry(row: &Row<'_>) -> rusqlite::Result<Entry> {
    let text = |column| Ok::<_, rusqlite::Error>(row.get_ref(column)?.as_str().unwrap_or_default());
    let rules = Some(text(11)?).filter(|rules| !rules.is_empty());
    Ok(Entry {
        id: row.get(0)?,
        time_ms: row.get(1)?,
        project: row.get(2)?,
        caller: row.get(3)?,
        client: row.get(4)?,
        conversation: row.get(5)?,
        tool: row.get(6)?,
        kind: named(text(7)?, Kind::name).unwrap_or_default(),
        outcome: named(text(8)?, Outcome::name).unwrap_or_default(),
        duration_us: row.get(9)?,
        bytes: row.get(10)?,
        rules: rules.and_then(|rules| serde_json::from_str(rules).ok()).unwrap_or_default(),
        text: row.get(12)?,
        subject: row.get(13)?,
        answer: named(text(14)?, Answer::name),
        ..Entry::default()
    })
}

fn named<T: ValueEnum + Copy>(name: &str, name_of: fn(T) -> &'static str) -> Option<T> {
    T::value_variants().iter().copied().find(|&variant| name_of(variant) == name)
}
