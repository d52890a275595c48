//! Claude Code.

mod hook;
mod replay;
mod transcript;

use briefgate_gate::{NativeTools, ToolKind};

use super::agent::Agent;
use super::dialect::{Dialect, Limit, List, Meaning, Role};
use super::mcp::McpHabits;
use super::rule_files::Loads;
use super::setup::{Forwarding, Hooks, Setup, Wait, Windows};

pub(super) const AGENT: Agent = Agent {
    mcp_name: "claude-code",
    mcp: McpHabits {
        error_characters: 10_000,
        call_id_key: Some("claudecode/toolUseId"),
        ..McpHabits::USUAL
    },
    tools: TOOLS,
    loads: Loads {
        instructions: &[&["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"], &["AGENTS.md"]],
        goes_by_the_root: true,
        expands_imports: true,
        rules: &[".claude/rules"],
        skills: &[".claude/skills"],
        opening_tools: &["Read", "Edit", "Write", "MultiEdit", "NotebookEdit"],
        opening_programs: &["cat", "head", "tail", "sed", "grep"],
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
        names: &["Bash", "Monitor"],
        arguments: &["command", "description", "timeout", "timeout_ms", "run_in_background", "dangerouslyDisableSandbox", "persistent"],
    },
    NativeTools {
        kind: ToolKind::PowerShell,
        names: &["PowerShell"],
        arguments: &["command", "description", "timeout", "run_in_background"],
    },
    NativeTools {
        kind: ToolKind::Read,
        names: &["Read", "NotebookRead", "Grep", "LSP", "Artifact"],
        arguments: &["file_path", "notebook_path", "offset", "limit", "pages", "pattern", "path", "glob", "type", "output_mode", "head_limit", "multiline", "filePath"],
    },
    NativeTools {
        kind: ToolKind::List,
        names: &["Glob", "LS"],
        arguments: &["pattern", "path"],
    },
    NativeTools {
        kind: ToolKind::Edit,
        names: &["Edit", "Write", "MultiEdit", "NotebookEdit"],
        arguments: &["file_path", "content", "old_string", "new_string", "replace_all", "edits", "notebook_path", "new_source", "cell_id", "cell_type", "edit_mode"],
    },
];

const DIALECT: Dialect = Dialect {
    special_keys: &[("timeout", Role::Timeout { limit: Limit::Call, unit: 0.001, least: 1000. })],
    ..COPIED_DIALECT
};

/// Other tools use this format too. They disagree on the unit of `timeout`, so it is left out here.
pub(super) const COPIED_DIALECT: Dialect = Dialect {
    client: "Claude Code",
    project_files: &[".mcp.json"],
    user_files: &[".claude.json"],
    root_variable: hook::PROTOCOL.project_variable,
    lists: &[
        List(&["permissions", "allow"], Meaning::Allow),
        List(&["permissions", "ask"], Meaning::Ask),
        List(&["permissions", "deny"], Meaning::Deny),
        List(&["enabledMcpjsonServers"], Meaning::Approved),
        List(&["disabledMcpjsonServers"], Meaning::Off),
        List(&["allowedMcpServers"], Meaning::Policy),
        List(&["deniedMcpServers"], Meaning::Policy),
        List(&["projects", List::ROOT, "enabledMcpjsonServers"], Meaning::Approved),
        List(&["projects", List::ROOT, "disabledMcpServers"], Meaning::Off),
        List(&["projects", List::ROOT, "disabledMcpjsonServers"], Meaning::Off),
    ],
    ..Dialect::USUAL
};

const SETUP: Setup = Setup {
    dialect: &DIALECT,
    signs: &[".claude", "CLAUDE.md"],
    forwarding: Forwarding::Set("${", "}"),
    waits: &[
        Wait { limit: Limit::Call, setting: &["env", "MCP_TOOL_TIMEOUT"], ..Wait::TIMEOUT },
        Wait { limit: Limit::Start, key: "", setting: &["env", "MCP_TIMEOUT"], ..Wait::TIMEOUT },
    ],
    approvals: Some((".claude/settings.json", ".claude/settings.local.json")),
    plugin_prefix: Some("plugin_"),
    hook_places: &["~/.claude/plugins/cache"],
    settings: &[
        ".claude/settings.json",
        ".claude/settings.local.json",
        "~/.claude/settings.json",
        "/etc/claude-code/managed-settings.json",
        "/Library/Application Support/ClaudeCode/managed-settings.json",
    ],
    agents: &[".claude/agents", ".claude/commands", ".claude/skills", "~/.claude/agents"],
    hooks: Some(Hooks::Commands {
        name: hook::PROTOCOL.name,
        file: ".claude/settings.json",
        events: &[
            "PreToolUse",
            "SessionStart",
            "SubagentStart",
            "UserPromptSubmit",
            "PostToolUse",
            "PostToolUseFailure",
            "Stop",
        ],
        windows: Windows::PowerShell,
    }),
    advice: None,
    ..Setup::USUAL
};
