//! Reading opencode's database for a replay. It has a row for each part of a message, and a call's
//! row has its end too. It does not name the branch.

use std::time::Duration;

use briefgate_gate::Outcome;
use briefgate_wire::Json;

use super::hook::is_mcp_tool;
use crate::agents::replay::{
    Deed, LineReader, PastCall, Queries, ReplayFormat, Story, text_of, update,
};

pub(super) const FORMAT: ReplayFormat = ReplayFormat {
    home: ("XDG_DATA_HOME", ".local/share"),
    folders: &["opencode"],
    is_named: |name| name.starts_with("opencode") && name.ends_with(".db"),
    database: Some(Queries {
        transcripts: "
            SELECT id, (SELECT coalesce(sum(octet_length(data)), 0) FROM part WHERE session_id = session.id)
            FROM session",
        next_line: "
            WITH RECURSIVE above(id, parent) AS (
                SELECT id, parent_id FROM session WHERE id = ?1
                UNION SELECT session.id, parent_id FROM session JOIN above ON session.id = parent)
            SELECT part.rowid, iif(json_valid(part.data) AND json_valid(message.data), json_object(
                'main', (SELECT id FROM above WHERE parent IS NULL), 'session', session.id,
                'folder', directory, 'time', part.time_created, 'message', message_id,
                'role', message.data ->> 'role', 'part', json(part.data)), 'null')
            FROM part JOIN message ON message.id = message_id JOIN session ON session.id = ?1
            WHERE part.session_id = ?1 AND part.rowid > ?2 ORDER BY part.rowid LIMIT 1",
    }),
    names_every_branch: false,
    is_its_line: |_| false,
    reader: |_, _| Box::new(Reader),
};

/// The types of the parts that have no bearing on rules.
const OTHER_PARTS: &str =
    "agent file patch reasoning retry snapshot step-finish step-start subtask";

struct Reader;

impl LineReader for Reader {
    fn read(&mut self, line: Json<'_>, story: &mut Story) -> Option<()> {
        let (session, part) = (line.text("session")?, line.get("part")?);
        story.session = line.text("main").unwrap_or_else(|| session.clone()).into_owned();
        if story.session != session {
            story.scene.agent = session.into_owned();
        }
        update(&mut story.scene.folder, line, "folder");
        story.set_time(Duration::from_millis(line.get("time")?.as_u64()?));
        match &*part.text("type")? {
            "tool" => read_call(part, &line.text("message")?, story)?,
            "text" => {
                let is_typed = !part.flag("synthetic");
                if is_typed && line.text("role")? == "user" {
                    story.add(Deed::Prompt(part.text("text")?.into_owned()));
                }
            }
            "compaction" => story.add(Deed::Compaction),
            kind => OTHER_PARTS.split(' ').any(|other| other == kind).then_some(())?,
        }
        Some(())
    }
}

fn read_call(part: Json<'_>, response: &str, story: &mut Story) -> Option<()> {
    let (id, name, state) = (part.text("callID")?, part.text("tool")?, part.get("state")?);
    story.add(Deed::Call(PastCall {
        id: id.to_string(),
        response: response.to_owned(),
        name: name.to_string(),
        arguments: state.get("input")?.raw().into_owned(),
        is_mcp: is_mcp_tool(&name),
        ..PastCall::default()
    }));
    let status = state.get("metadata").and_then(|metadata| metadata.get("exit"));
    let outcome = match &*state.text("status")? {
        "completed" if status.is_none_or(|status| status.bytes() == b"0") => Outcome::Succeeded,
        "completed" | "error" => Outcome::Failed,
        _ => return Some(()),
    };
    if let Some(end) = state.get("time").and_then(|time| time.get("end")?.as_u64()) {
        story.set_time(Duration::from_millis(end));
    }
    let text = text_of(state.get("output").or_else(|| state.get("error")));
    story.add(Deed::End { id: id.into_owned(), outcome, text });
    Some(())
}
