//! Codex's events.

use briefgate_gate::Outcome;
use briefgate_wire::Json;

use super::transcript;
use crate::agents::event::{Event, Tool};
use crate::agents::hook::{HookProtocol, USUAL_CONTEXT_BYTES};
use crate::agents::hook_json::{HookJson, usual_outcome};

pub(super) const PROTOCOL: HookProtocol = HookProtocol {
    name: "codex",
    help: "Codex",
    // When told to ask, it runs the call.
    can_ask: false,
    context_bytes: USUAL_CONTEXT_BYTES,
    project_variable: None,
    only_from_the_root: false,
    outcome_event: "PostToolUse",
    finish_event: Some("Stop"),
    guest: None,
    read,
    spell: |event, answer| JSON.spell(event, answer),
};

const JSON: HookJson =
    HookJson { transcript: Some(&transcript::FORMAT), outcome, ..HookJson::USUAL };

/// How a call's id begins in code mode, where the model writes a script that makes the calls.
pub(super) const SCRIPT_ID_PREFIX: &str = "exec-";

fn read(json: Json<'_>) -> Result<Event<'_>, &'static str> {
    let mut event = JSON.read(json)?;
    // A patch in a shell command is a call within a call, and the outer one's id tells.
    let mut ids =
        ["parent_tool_use_id", "tool_use_id"].into_iter().filter_map(|key| json.text(key));
    event.is_from_script =
        ids.find(|id| !id.is_empty()).is_some_and(|id| id.starts_with(SCRIPT_ID_PREFIX));
    Ok(event)
}

/// The event comes after a command whatever its status, and has only its output. The status is in
/// the transcript. Another tool's call has the event only if it succeeded.
fn outcome(event: &Event<'_>, tool: &Tool<'_>) -> Outcome {
    let has_a_status = tool.result.is_some_and(|result| result.get("exit_code").is_some());
    if tool.name != "Bash" || has_a_status {
        return usual_outcome(event, tool);
    }
    let found = event.transcript.as_ref().zip(tool.id.as_deref());
    match found.and_then(|(file, call)| transcript::exit_code(&file.path, call)) {
        Some(0) => Outcome::Succeeded,
        Some(_) => Outcome::Failed,
        None => Outcome::Unknown,
    }
}
