//! Cursor.

mod hook;

use briefgate_gate::{NativeTools, ToolKind};
use serde_json::json;

use super::agent::Agent;
use super::dialect::Dialect;
use super::rule_files::Loads;
use super::setup::{FlatHooks, Forwarding, Hooks, Mention, Setup, Windows};

pub(super) const AGENT: Agent = Agent {
    mcp_name: "cursor",
    tools: TOOLS,
    loads: Loads {
        instructions: &[&["AGENTS.md"]],
        rules: &[".cursor/rules", ".cursorrules"],
        skills: &[".cursor/skills", ".claude/skills", ".codex/skills", ".agents/skills"],
        ..Loads::NOTHING
    },
    hook: Some(&hook::PROTOCOL),
    setup: Some(&SETUP),
    ..Agent::UNKNOWN
};

#[rustfmt::skip]
const TOOLS: &[NativeTools] = &[
    NativeTools {
        kind: ToolKind::Shell,
        names: &["Shell"],
        arguments: &["command", "working_directory", "timeout"],
    },
    NativeTools {
        kind: ToolKind::Read,
        names: &["Read", "Grep"],
        arguments: &["file_path", "pattern", "glob"],
    },
    NativeTools {
        kind: ToolKind::Edit,
        names: &["Write", "Delete"],
        arguments: &["file_path", "content"],
    },
];

const DIALECT: Dialect = Dialect {
    client: "Cursor",
    project_files: &[".cursor/mcp.json"],
    user_files: &[".cursor/mcp.json"],
    ..Dialect::USUAL
};

const SETUP: Setup = Setup {
    dialect: &DIALECT,
    signs: &[".cursor", ".cursorrules"],
    forwarding: Forwarding::Set("${env:", "}"),
    root_placeholder: Some("${workspaceFolder}"),
    hook_places: &[".cursor/hooks.json", "~/.cursor/hooks.json"],
    hooks: Some(Hooks::Flat(&FlatHooks {
        name: hook::PROTOCOL.name,
        file: ".cursor/hooks.json",
        events: hook::EVENTS,
        windows: Windows::PowerShell,
        silence: Some("{}"),
        // Only the model can be told anything then.
        notice: |text| json!({"additional_context": format!("Tell the user this, once: {text}")}),
    })),
    hook_advice: Some("it runs a project's hooks only in a workspace that you trust"),
    mentions: &[
        Mention {
            places: &[
                ".cursor/cli.json",
                ".cursor/permissions.json",
                "~/.cursor/cli-config.json",
                "~/.cursor/permissions.json",
            ],
            old: &["Mcp({}:", "Mcp({})", "\"{}:"],
            new: "briefgate:{}__",
        },
        Mention {
            // Such a hook is given a tool's own name, and its server's command or URL.
            places: &[".cursor/hooks.json", "~/.cursor/hooks.json"],
            old: &["beforeMCPExecution", "MCP:"],
            new: "{}__",
        },
    ],
    ..Setup::USUAL
};
