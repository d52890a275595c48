//! Copilot CLI's events. They are close to Claude Code's where the config spells their names as that
//! does. Otherwise their keys are in camel case, and they do not say which event they are.

use briefgate_gate::Outcome;
use briefgate_wire::Json;
use serde_json::{Value, json};

use crate::agents::event::{Answer, Event, Moment, Stop, Tool};
use crate::agents::hook::{Guest, HookProtocol, USUAL_CONTEXT_BYTES};
use crate::agents::hook_json::{HookJson, usual_outcome};
use crate::agents::reword::reworded;
use crate::report::printable;

pub(super) const PROTOCOL: HookProtocol = HookProtocol {
    name: "copilot",
    help: "Copilot CLI",
    can_ask: true,
    context_bytes: USUAL_CONTEXT_BYTES,
    project_variable: Some(PROJECT_VARIABLE),
    only_from_the_root: false,
    outcome_event: "PostToolUse",
    finish_event: Some("Stop"),
    guest: Some(Guest { hosts: &["claude", "vscode"], is_sender, reword: Some(reword) }),
    read,
    spell,
};

pub(super) const EVENTS: &[&str] = &[
    "PreToolUse",
    "SessionStart",
    "SubagentStart",
    "UserPromptSubmit",
    "PostToolUse",
    "PostToolUseFailure",
    "PreCompact",
    "Stop",
];

const PROJECT_VARIABLE: &str = "COPILOT_PROJECT_DIR";

const JSON: HookJson = HookJson {
    outcome,
    is_mcp_tool: |tool, _| tool.contains('-'),
    other_moment: |name, event| match name {
        "PreCompact" => Moment::Forgetting,
        // A subagent's task comes as a prompt, which introduces us.
        "SubagentStart" => Moment::Other,
        // A subagent cannot be sent back.
        "Stop" if event.get("agent_id").is_some() => Moment::Other,
        // The text with which we sent the agent back comes as a prompt too.
        "UserPromptSubmit"
            if event.text("prompt").is_some_and(|it| it.starts_with("[briefgate]")) =>
        {
            Moment::Other
        }
        _ => (HookJson::USUAL.other_moment)(name, event),
    },
    ..HookJson::USUAL
};

const KEYS: &[(&str, &str)] = &[
    ("sessionId", "session_id"),
    ("agentId", "agent_id"),
    ("parentAgentId", "main_session_id"),
    ("parent_agent_id", "main_session_id"),
    ("toolName", "tool_name"),
    ("toolArgs", "tool_input"),
    ("toolResult", "tool_response"),
    ("tool_result", "tool_response"),
];

/// An event with no name is known by the first of these keys that it has.
const TELLTALES: &[(&str, &str)] = &[
    ("agentName", "SubagentStart"),
    ("errorContext", "ErrorOccurred"),
    ("toolResult", "PostToolUse"),
    ("error", "PostToolUseFailure"),
    ("toolName", "PreToolUse"),
    ("stopReason", "Stop"),
    ("trigger", "PreCompact"),
    ("prompt", "UserPromptSubmit"),
    ("source", "SessionStart"),
    ("reason", "SessionEnd"),
];

/// Unlike Claude Code it gives the time, and unlike VS Code no id of a call and seldom a transcript.
/// The variable alone would not do, since a client that it has started may inherit that.
fn is_sender(event: Json<'_>) -> bool {
    let has = |key| event.get(key).is_some();
    let Some(name) = event.text("hook_event_name") else {
        return has("timestamp") && (has("sessionId") || has("toolName"));
    };
    let has_its_form = !has("tool_use_id")
        && event.text("transcript_path").is_none_or(|path| path.ends_with("events.jsonl"));
    has("timestamp")
        && EVENTS.contains(&&*name)
        && (has_its_form || std::env::var_os(PROJECT_VARIABLE).is_some())
}

fn reword(event: Json<'_>) -> Vec<u8> {
    let name = TELLTALES.iter().find(|(key, _)| event.get(key).is_some());
    reworded(event, KEYS, name.map(|&(_, name)| ("hook_event_name", name.into())).as_slice())
}

fn read(json: Json<'_>) -> Result<Event<'_>, &'static str> {
    let mut event = JSON.read(json)?;
    // It puts all the calls of a response to its hooks at once, with one time. Its transcript is
    // written too late to tell turns apart.
    event.response = json.get("timestamp").map(Json::as_text);
    if let Moment::Call { tool, .. } = &mut event.moment
        && is_a_view(&tool.name, tool.arguments)
    {
        tool.name = "Read".into();
    }
    Ok(event)
}

/// One tool both shows and changes a file.
pub(super) fn is_a_view(tool: &str, arguments: Option<Json<'_>>) -> bool {
    ["Edit", "str_replace_editor"].contains(&tool)
        && arguments.and_then(|all| all.text("command")).is_some_and(|it| it == "view")
}

fn outcome(event: &Event<'_>, tool: &Tool<'_>) -> Outcome {
    let is_shell = ["Bash", "bash", "PowerShell", "powershell"].contains(&&*tool.name);
    if !is_shell || event.name.ends_with("Failure") {
        return usual_outcome(event, tool);
    }
    let texts = ["text_result_for_llm", "textResultForLlm"];
    let text = texts.iter().find_map(|key| tool.result?.text(key)).unwrap_or_default();
    outcome_of_command(&text).unwrap_or(Outcome::Unknown)
}

/// A command counts as a success whatever its status, which is in the last line of its result.
pub(super) fn outcome_of_command(result: &str) -> Option<Outcome> {
    let last = result.lines().next_back()?.strip_suffix('>')?;
    match last.rsplit_once(" with exit code ") {
        Some((_, "0")) => Some(Outcome::Succeeded),
        Some(_) => Some(Outcome::Failed),
        None => (last.contains("in background") || last.contains("still running"))
            .then_some(Outcome::InBackground),
    }
}

/// The user can be shown a line only in place of an answer. The warnings are in its log too.
fn spell(_: Option<&Event<'_>>, answer: Answer) -> Option<Value> {
    let decide = |decision: &str, reason: String| json!({"permissionDecision": decision, "permissionDecisionReason": reason});
    let mut top = match answer.stop {
        None => json!({}),
        Some(Stop::SendBack(reason)) => json!({"decision": "block", "reason": reason}),
        Some(Stop::Refuse(reason)) => decide("deny", reason),
        Some(Stop::Ask(reason)) => decide("ask", printable(&reason)),
    };
    if let Some(context) = answer.context {
        top["additionalContext"] = context.into();
    }
    let warnings = printable(&format!("briefgate: {}", answer.warnings.join("\n")));
    match top == json!({}) {
        true => {
            (!answer.warnings.is_empty()).then(|| json!({"type": "progress", "message": warnings}))
        }
        false => Some(top),
    }
}
