//! Claude Code's events.

use briefgate_wire::Json;

use super::transcript;
use crate::agents::event::Event;
use crate::agents::hook::{HookProtocol, USUAL_CONTEXT_BYTES};
use crate::agents::hook_json::HookJson;

pub(super) const PROTOCOL: HookProtocol = HookProtocol {
    name: "claude",
    help: "Claude Code",
    can_ask: true,
    context_bytes: USUAL_CONTEXT_BYTES,
    project_variable: Some("CLAUDE_PROJECT_DIR"),
    only_from_the_root: true,
    read,
    spell: |event, answer| JSON.spell(event, answer),
};

const JSON: HookJson = HookJson { transcript: Some(&transcript::FORMAT), ..HookJson::USUAL };

fn read(json: Json<'_>) -> Result<Event<'_>, &'static str> {
    let mut event = JSON.read(json)?;
    // An event always names the main transcript, and a subagent has one of its own beside that.
    if let Some(transcript) = event.transcript.as_mut().filter(|_| !event.context.is_empty()) {
        let file = format!("subagents/agent-{}.jsonl", event.context);
        let subagents = transcript.path.with_extension("").join(file);
        if subagents.exists() {
            transcript.path = subagents;
        }
    }
    Ok(event)
}
