//! VS Code's events. They have Claude Code's names and keys, and tools of their own.

use briefgate_gate::Outcome;
use briefgate_wire::Json;
use serde_json::{Value, json};

use super::transcript;
use crate::agents::event::{Answer, Event, Moment, Stop, Tool};
use crate::agents::hook::{Guest, HookProtocol, USUAL_CONTEXT_BYTES};
use crate::agents::hook_json::{HookJson, usual_outcome};

pub(super) const PROTOCOL: HookProtocol = HookProtocol {
    name: "vscode",
    help: "VS Code",
    can_ask: true,
    context_bytes: USUAL_CONTEXT_BYTES,
    project_variable: None,
    only_from_the_root: true,
    outcome_event: "PostToolUse",
    finish_event: Some("Stop"),
    guest: Some(Guest { hosts: &["claude", "copilot"], is_sender, reword: None }),
    read,
    spell,
};

const JSON: HookJson = HookJson {
    outcome,
    is_mcp_tool: |tool, _| tool.starts_with("mcp_"),
    other_moment: |name, event| match name {
        "PreCompact" => Moment::Forgetting,
        _ => (HookJson::USUAL.other_moment)(name, event),
    },
    transcript: Some(&transcript::FORMAT),
    ..HookJson::USUAL
};

/// How the result of a call begins that the user did not let run.
const SKIPPED: &str = "The user chose to skip the tool call";
/// What the notes at the start of a command's result say while it goes on.
const STILL_RUNNING: &[&str] = &["running in terminal with ID", "moved to the background"];
/// The most lines that stand before a command's output, and the most that follow it.
const LINES_OF_NOTES: usize = 4;

/// Unlike Claude Code it gives the time and no mode, and unlike Copilot CLI an id for each call.
fn is_sender(event: Json<'_>) -> bool {
    let has = |key| event.get(key).is_some();
    let is_known = |name: &str| crate::agents::copilot::HOOKS.events().contains(&name);
    has("timestamp")
        && !has("permission_mode")
        && has("tool_name") == has("tool_use_id")
        && event.text("hook_event_name").is_some_and(|name| is_known(&name))
}

/// A call's id has an ending here that the transcript leaves out.
fn read(json: Json<'_>) -> Result<Event<'_>, &'static str> {
    let mut event = JSON.read(json)?;
    if let Moment::Call { tool: Tool { id: Some(id), .. }, .. } = &mut event.moment
        && let Some(ending) = id.find("__vscode-")
    {
        id.to_mut().truncate(ending);
    }
    Ok(event)
}

/// A result is only text. A failed command has a line that says so, and a server's error has no mark.
fn outcome(event: &Event<'_>, tool: &Tool<'_>) -> Outcome {
    let text = tool.result.and_then(Json::as_str).unwrap_or_default();
    match &*tool.name {
        _ if text.starts_with(SKIPPED) => return Outcome::Failed,
        "run_in_terminal" => {}
        // It returns as soon as it has typed the line.
        "send_to_terminal" => return Outcome::InBackground,
        name if tool.is_mcp || name == "create_and_run_task" => return Outcome::Unknown,
        _ => return usual_outcome(event, tool),
    }
    let goes_on = |line: &str| STILL_RUNNING.iter().any(|note| line.contains(note));
    let is_failure = |line: &str| line.starts_with("Command exited with code ");
    if tool.has_flag("isBackground") || text.lines().take(LINES_OF_NOTES).any(goes_on) {
        Outcome::InBackground
    } else if text.lines().any(is_failure) {
        Outcome::Failed
    } else {
        usual_outcome(event, tool)
    }
}

/// It reads the decision at the end of a turn only from the part that is specific to the event.
fn spell(event: Option<&Event<'_>>, mut answer: Answer) -> Option<Value> {
    let sent_back = answer.stop.take_if(|stop| matches!(stop, Stop::SendBack(_)));
    let mut top = JSON.spell(event, answer);
    if let Some(Stop::SendBack(reason)) = sent_back {
        top.get_or_insert_default()["hookSpecificOutput"] =
            json!({"hookEventName": "Stop", "decision": "block", "reason": reason});
    }
    top
}
