//! Codex's events.

use briefgate_wire::Json;

use super::transcript;
use crate::agents::event::Event;
use crate::agents::hook::{HookProtocol, USUAL_CONTEXT_BYTES};
use crate::agents::hook_json::HookJson;

pub(super) const PROTOCOL: HookProtocol = HookProtocol {
    name: "codex",
    help: "Codex",
    // When told to ask, it runs the call.
    can_ask: false,
    context_bytes: USUAL_CONTEXT_BYTES,
    project_variable: None,
    only_from_the_root: false,
    read,
    spell: |event, answer| JSON.spell(event, answer),
};

const JSON: HookJson = HookJson { transcript: Some(&transcript::FORMAT), ..HookJson::USUAL };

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
