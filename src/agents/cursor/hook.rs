//! Cursor's events. It has a general one before every call, and after that one more for a command or
//! a server's tool. Only those can ask the user, and only the last names the server.

use std::path::Path;

use briefgate_gate::Outcome;
use briefgate_wire::Json;
use serde_json::{Value, json};

use crate::agents::event::{Answer, Event, Moment, Phase, Stop, Tool};
use crate::agents::hook::{Guest, HookProtocol, USUAL_CONTEXT_BYTES};
use crate::agents::hook_json::{HookJson, usual_outcome};
use crate::agents::reword::reworded;
use crate::report::printable;

pub(super) const PROTOCOL: HookProtocol = HookProtocol {
    name: "cursor",
    help: "Cursor",
    // When told to ask on the general event, it runs the call.
    can_ask: false,
    context_bytes: USUAL_CONTEXT_BYTES,
    project_variable: Some("CURSOR_PROJECT_DIR"),
    only_from_the_root: true,
    outcome_event: "postToolUse",
    finish_event: Some("stop"),
    guest: Some(Guest { hosts: &["claude"], is_sender, reword: Some(reword) }),
    read,
    spell: |_, answer| Some(spell(answer)),
};

pub(super) const EVENTS: &[&str] = &[
    "preToolUse",
    BEFORE_COMMAND,
    BEFORE_SERVER,
    "sessionStart",
    "postToolUse",
    "postToolUseFailure",
    "preCompact",
    "stop",
];

const BEFORE_COMMAND: &str = "beforeShellExecution";
const BEFORE_SERVER: &str = "beforeMCPExecution";
const SHELL: &str = "Shell";
/// What stands before a server's tool in the general events, in place of the server's name.
const MCP: &str = "MCP:";

const JSON: HookJson = HookJson {
    before_tool: "preToolUse",
    after_tool: &["postToolUse", "postToolUseFailure"],
    briefs_after: true,
    outcome,
    is_mcp_tool: |tool, _| tool.starts_with(MCP),
    other_moment: |name, event| match name {
        "sessionStart" => Moment::Start { is_forgetting: false },
        "preCompact" => Moment::Forgetting,
        // An agent that the user has interrupted is not sent back.
        "stop" if event.text("status").is_none_or(|status| status == "completed") => {
            let follow_ups = event.get("loop_count").and_then(Json::as_u64);
            Moment::Finish { was_sent_back: follow_ups.is_some_and(|count| count > 0) }
        }
        _ => Moment::Other,
    },
    ..HookJson::USUAL
};

const KEYS: &[(&str, &str)] = &[
    ("conversation_id", "session_id"),
    ("tool_output", "tool_response"),
    ("error_message", "error"),
];

fn is_sender(event: Json<'_>) -> bool {
    ["cursor_version", "workspace_roots"].iter().any(|key| event.get(key).is_some())
}

fn reword(event: Json<'_>) -> Vec<u8> {
    let is_of_a_command = event.text("hook_event_name").is_some_and(|it| it == BEFORE_COMMAND);
    let as_a_call = |line| [("tool_name", SHELL.into()), ("tool_input", json!({"command": line}))];
    let added = event.text("command").filter(|_| is_of_a_command).map(as_a_call);
    reworded(event, KEYS, added.as_ref().map_or(&[], |added| added))
}

fn read(json: Json<'_>) -> Result<Event<'_>, &'static str> {
    let name = json.text("hook_event_name").unwrap_or_default();
    let specific = [BEFORE_COMMAND, BEFORE_SERVER].into_iter().find(|it| *it == name);
    let before_tool = specific.unwrap_or(JSON.before_tool);
    let mut event = HookJson { before_tool, ..JSON }.read(json)?;
    let workspace = || json.items("workspace_roots").next()?.as_str();
    event.folder = event.folder.or_else(|| workspace().filter(|it| Path::new(&**it).is_dir()));
    // A refusal, such as ours, comes back as a failure of a call that never ran.
    if json.text("failure_type").is_some_and(|it| it == "permission_denied") {
        event.moment = Moment::Other;
    }
    let Moment::Call { tool, phase } = &mut event.moment else { return Ok(event) };
    match phase {
        Phase::After { is_heard, .. } => *is_heard = !name.ends_with("Failure"),
        Phase::Before { .. } if tool.is_mcp => event.judged_at = Some(BEFORE_SERVER),
        Phase::Before { .. } if tool.name == SHELL => event.asks_at = Some(BEFORE_COMMAND),
        Phase::Before { .. } => {}
    }
    if name == BEFORE_SERVER {
        (tool.is_mcp, event.judged_at, event.asks_at) =
            (true, Some(BEFORE_SERVER), Some(BEFORE_SERVER));
    }
    if tool.is_mcp {
        let own_name = tool.name.strip_prefix(MCP).unwrap_or(&tool.name).to_owned();
        tool.origin = Some((json.text("mcp_server_name").unwrap_or_default(), own_name.into()));
    } else if tool.name == SHELL {
        // A command's own event has no id, and must be known for the same call.
        tool.id = tool.arguments.and_then(|arguments| arguments.text("command"));
    }
    Ok(event)
}

/// A command that has ended has an `exitCode` in its result.
fn outcome(event: &Event<'_>, tool: &Tool<'_>) -> Outcome {
    let has_a_status = tool.result.and_then(|it| it.get("exitCode")).is_some_and(Json::is_number);
    match usual_outcome(event, tool) {
        Outcome::Succeeded if tool.has_flag("is_background") => Outcome::InBackground,
        Outcome::Succeeded if tool.name == SHELL && !has_a_status => Outcome::Unknown,
        outcome => outcome,
    }
}

/// There is always an answer, since Cursor takes no output for a failure of the hook.
fn spell(answer: Answer) -> Value {
    // Which of the two messages reaches the model has varied between releases.
    let decide = |permission: &str, reason: String| {
        let shown = printable(&reason);
        json!({"permission": permission, "user_message": shown, "agent_message": reason})
    };
    let mut top = match answer.stop {
        None => json!({}),
        Some(Stop::SendBack(reason)) => json!({"followup_message": reason}),
        Some(Stop::Refuse(reason)) => decide("deny", reason),
        Some(Stop::Ask(reason)) => decide("ask", reason),
    };
    if let Some(context) = answer.context {
        top["additional_context"] = context.into();
    }
    top
}
