//! The events that `plugin.js` sends. opencode has plugins in place of hooks.

use briefgate_gate::Outcome;

use crate::agents::event::{Event, Moment, Tool};
use crate::agents::hook::{HookProtocol, USUAL_CONTEXT_BYTES};
use crate::agents::hook_json::{HookJson, usual_outcome};

pub(super) const PROTOCOL: HookProtocol = HookProtocol {
    name: "opencode",
    help: "opencode, through the plugin that `init` installs",
    can_ask: false,
    context_bytes: USUAL_CONTEXT_BYTES,
    project_variable: None,
    only_from_the_root: false,
    outcome_event: "tool.execute.after",
    finish_event: None,
    guest: None,
    read: |json| JSON.read(json),
    spell: |event, answer| JSON.spell(event, answer),
};

const JSON: HookJson = HookJson {
    before_tool: "tool.execute.before",
    after_tool: &["tool.execute.after"],
    briefs_after: true,
    outcome,
    is_mcp_tool: |tool, _| is_mcp_tool(tool),
    other_moment: |name, event| match name {
        "chat.system" => Moment::Start { is_forgetting: false },
        "chat.message" => Moment::Prompt(event.text("prompt").unwrap_or_default()),
        "session.compacted" => Moment::Forgetting,
        _ => Moment::Other,
    },
    decides_at_top: true,
    transcript: None,
};

/// opencode names a server's tool `server_tool`. These of its own have that form too.
const LOOKALIKES: &[&str] = &[
    "apply_patch",
    "read_mcp_resource",
    "list_mcp_resources",
    "list_mcp_resource_templates",
    "plan_enter",
    "plan_exit",
];

pub(super) fn is_mcp_tool(name: &str) -> bool {
    name.contains('_') && !LOOKALIKES.contains(&name)
}

/// A tool that fails has no event after it. A command has one whatever its status, which is `null`
/// if it was ended. A plugin from an earlier release sends no status.
fn outcome(event: &Event<'_>, tool: &Tool<'_>) -> Outcome {
    match tool.result.and_then(|result| result.get("exit_code")) {
        None if tool.name == "bash" => Outcome::Unknown,
        Some(status) if status.is_null() => Outcome::Failed,
        _ => usual_outcome(event, tool),
    }
}
