//! Codex.

mod hook;
mod past_calls;
mod replay;
mod transcript;
mod trust;

use std::time::Duration;

use briefgate_gate::{NativeTools, ToolKind};

use super::agent::Agent;
use super::dialect::{Dialect, Format, Inheritance, Limit, Role, Syntax};
use super::mcp::McpHabits;
use super::rule_files::Loads;
use super::setup::{Forwarding, Hooks, Mention, Setup, Wait, Windows};

pub(super) const AGENT: Agent = Agent {
    mcp_name: "codex",
    mcp: McpHabits {
        // After 30 s it gives up on the whole gateway, unless its `startup_timeout_sec` is longer.
        wait_for_only_list: Some(Duration::from_secs(27)),
        call_id_key: Some("callId"),
        script_id_prefix: Some(hook::SCRIPT_ID_PREFIX),
        // The window changes when the context is compacted, and the thread does not.
        conversation_keys: &["windowId", "threadId"],
        ..McpHabits::USUAL
    },
    tools: TOOLS,
    loads: Loads {
        instructions: &[&["AGENTS.override.md"], &["AGENTS.md"]],
        most_bytes: 32 << 10,
        skills: &[".codex/skills", ".agents/skills"],
        ..Loads::NOTHING
    },
    hook: Some(&hook::PROTOCOL),
    setup: Some(&SETUP),
    replay: Some(&replay::FORMAT),
};

#[rustfmt::skip]
const TOOLS: &[NativeTools] = &[
    NativeTools {
        kind: ToolKind::Shell,
        names: &["Bash", "shell_command", "exec_command", "local_shell"],
        arguments: &["command", "workdir"],
    },
    NativeTools {
        kind: ToolKind::Read,
        names: &["view_image"],
        arguments: &["path"],
    },
    NativeTools {
        kind: ToolKind::Edit,
        names: &["apply_patch"],
        arguments: &["command"],
    },
];

const DIALECT: Dialect = Dialect {
    client: "Codex",
    format: Format::Toml,
    project_files: &[".codex/config.toml"],
    user_files: &[".codex/config.toml"],
    servers: "mcp_servers",
    syntax: Syntax::Plain,
    inheritance: Inheritance::General,
    special_keys: &[("tools", Role::ToolSettings), ("required", Role::Required)],
    ..Dialect::USUAL
};

const SETUP: Setup = Setup {
    dialect: &DIALECT,
    signs: &[".codex", "AGENTS.override.md"],
    // In code mode the model sees only what its script prints, and would miss the briefing.
    entry: r#"{"command": "", "args": [], "omit_tools_from": ["code_mode"]}"#,
    waits: &[
        Wait {
            limit: Limit::Start,
            key: "startup_timeout_sec",
            per_second: 1.,
            default: Some(Duration::from_secs(30)),
            setting: &[],
        },
        Wait {
            limit: Limit::Call,
            key: "tool_timeout_sec",
            per_second: 1.,
            default: Some(Duration::from_secs(300)),
            setting: &[],
        },
    ],
    has_dashes: false,
    startup_wait: Some("mcp_optional_startup_grace_ms"),
    forwarding: Forwarding::Listed("env_vars"),
    settings: &[".codex/hooks.json", "~/.codex/hooks.json"],
    hook_advice: Some(
        "it skips hooks without a word until you trust the project, and approve them with /hooks",
    ),
    is_trusted: Some(trust::is_trusted),
    hooks: Some(Hooks::Commands {
        name: hook::PROTOCOL.name,
        file: ".codex/hooks.json",
        events: &[
            "PreToolUse",
            "SessionStart",
            "SubagentStart",
            "UserPromptSubmit",
            "PostToolUse",
            "Stop",
        ],
        windows: Windows::Key("commandWindows"),
    }),
    mentions: &[Mention {
        places: &[".codex/agents", "~/.codex/agents"],
        old: &["mcp_servers.{}]", "mcp_servers.{}."],
        new: "{}__",
    }],
    advice: None,
    ..Setup::USUAL
};
