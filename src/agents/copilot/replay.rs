//! Reading Copilot CLI's transcripts for a replay. One file has the events of a session and of its
//! subagents. Its package has their schema, in `schemas/session-events.schema.json`.

use briefgate_gate::Outcome;
use briefgate_wire::Json;

use super::hook::{is_a_view, outcome_of_command};
use crate::agents::replay::{Deed, LineReader, PastCall, ReplayFormat, Story, update};

pub(super) const FORMAT: ReplayFormat = ReplayFormat {
    home: ("COPILOT_HOME", ".copilot"),
    folders: &["session-state"],
    is_named: |name| name.ends_with(".jsonl"),
    database: None,
    names_every_branch: false,
    is_its_line: |line| line.text("type").is_some_and(|kind| kind == "session.start"),
    reader: |_, _| Box::new(Reader),
};

/// The first words of its events' types.
const FAMILIES: &str = "abort agent assistant auto_mode_switch capabilities command commands \
    elicitation exit_plan_mode external_tool hook human_response mcp mcp_app model \
    pending_messages permission prompt_cache_break sampling sandbox session \
    session_limits_exhausted skill subagent system tool tool_search ui user user_input workflow";
const FROM_HOOKS: &str = "Additional guidance from postToolUse hooks:";

struct Reader;

impl LineReader for Reader {
    fn read(&mut self, line: Json<'_>, story: &mut Story) -> Option<()> {
        let (kind, data) = (line.text("type")?, line.get("data")?);
        story.read_time(line, "timestamp");
        story.scene.agent = line.text("agentId").unwrap_or_default().into_owned();
        match &*kind {
            "session.start" | "session.resume" => {
                update(&mut story.session, data, "sessionId");
                data.get("context").into_iter().for_each(|context| read_place(context, story));
            }
            "session.context_changed" => read_place(data, story),
            "session.compaction_complete" if !data.flag("success") => {}
            "session.compaction_complete" | "session.context_cleared" => {
                story.end_turn();
                story.add(Deed::Compaction);
            }
            // A skill's text comes in the user's name too.
            "user.message" if data.text("source").is_some_and(|it| it.starts_with("skill-")) => {}
            "user.message" => story.add(Deed::Prompt(data.text("content")?.into_owned())),
            "assistant.message" => read_response(data, story)?,
            "tool.execution_complete" => story.add(end_of_call(data)?),
            "abort" => story.cancel_words(),
            _ => {
                let family = kind.split('.').next()?;
                FAMILIES.split(' ').find(|&known| known == family)?;
            }
        }
        Some(())
    }
}

fn read_place(context: Json<'_>, story: &mut Story) {
    update(&mut story.scene.folder, context, "cwd");
    update(&mut story.scene.branch, context, "branch");
}

fn read_response(message: Json<'_>, story: &mut Story) -> Option<()> {
    let response = message.text("messageId")?;
    story.note_words();
    for call in message.items("toolRequests") {
        let (name, arguments) = (call.text("name")?, call.get("arguments"));
        let origin = call.text("mcpServerName").zip(call.text("mcpToolName"));
        story.add(Deed::Call(PastCall {
            id: call.text("toolCallId")?.into_owned(),
            response: response.to_string(),
            is_mcp: name.contains('-'),
            name: if is_a_view(&name, arguments) { "view".into() } else { name.into_owned() },
            arguments: arguments.map_or("{}".into(), |all| all.raw().into_owned()),
            origin: origin.map(|(server, tool)| (server.into_owned(), tool.into_owned())),
            goes_on: false,
        }));
    }
    Some(())
}

fn end_of_call(data: Json<'_>) -> Option<Deed> {
    let id = data.text("toolCallId")?.into_owned();
    if !data.flag("success") {
        let text = data.get("error").and_then(|error| error.text("message")).unwrap_or_default();
        return Some(Deed::End { id, outcome: Outcome::Failed, text: text.into_owned() });
    }
    let result = data.get("result")?;
    let content = result.text("content")?;
    // After the tool's own text come a server's structured result, and a paragraph from the hooks.
    let own = content.split_once(FROM_HOOKS).and_then(|(before, _)| before.rsplit_once("\n\n"));
    let own = own.map_or(&*content, |(own, _)| own);
    let text = result.get("structuredContent").and_then(|_| own.rsplit_once("\n\n{"));
    let text = text.map_or(own, |(text, _)| text).to_owned();
    Some(Deed::End { id, outcome: outcome_of_command(&text).unwrap_or(Outcome::Succeeded), text })
}
