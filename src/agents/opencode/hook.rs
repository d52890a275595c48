//! The events that `plugin.js` sends. opencode has plugins in place of hooks.

use crate::agents::event::Moment;
use crate::agents::hook::{HookProtocol, USUAL_CONTEXT_BYTES};
use crate::agents::hook_json::HookJson;

pub(super) const PROTOCOL: HookProtocol = HookProtocol {
    name: "opencode",
    help: "opencode, through the plugin that `init` installs",
    can_ask: false,
    context_bytes: USUAL_CONTEXT_BYTES,
    project_variable: None,
    only_from_the_root: false,
    read: |json| JSON.read(json),
    spell: |event, answer| JSON.spell(event, answer),
};

const JSON: HookJson = HookJson {
    before_tool: "tool.execute.before",
    after_tool: Some("tool.execute.after"),
    is_mcp_tool: |tool, _| tool.contains('_') && !LOOKALIKES.contains(&tool),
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
