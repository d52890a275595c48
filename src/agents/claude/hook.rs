//! Claude Code's events.

use briefgate_gate::Outcome;
use briefgate_wire::Json;

use super::transcript;
use crate::agents::event::{Event, Tool};
use crate::agents::hook::{HookProtocol, USUAL_CONTEXT_BYTES};
use crate::agents::hook_json::{HookJson, usual_outcome};

pub(super) const PROTOCOL: HookProtocol = HookProtocol {
    name: "claude",
    help: "Claude Code",
    can_ask: true,
    context_bytes: USUAL_CONTEXT_BYTES,
    project_variable: Some("CLAUDE_PROJECT_DIR"),
    only_from_the_root: true,
    outcome_event: "PostToolUse",
    finish_event: Some("Stop"),
    guest: None,
    read,
    spell: |event, answer| JSON.spell(event, answer),
};

const JSON: HookJson =
    HookJson { transcript: Some(&transcript::FORMAT), outcome, ..HookJson::USUAL };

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

/// A failure has an event of its own. But where a status of 1 has a meaning, as with `grep` and
/// `diff`, Claude Code gives that meaning in place of a failure.
fn outcome(event: &Event<'_>, tool: &Tool<'_>) -> Outcome {
    let goes_on = tool.says("backgroundTaskId") || is_left_running(&tool.name, tool.arguments);
    match usual_outcome(event, tool) {
        Outcome::Succeeded if goes_on => Outcome::InBackground,
        _ if tool.says("returnCodeInterpretation") => Outcome::Failed,
        outcome => outcome,
    }
}

pub(super) fn is_left_running(tool: &str, arguments: Option<Json<'_>>) -> bool {
    tool == "Monitor" || arguments.is_some_and(|all| all.flag("run_in_background"))
}
