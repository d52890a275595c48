//! VS Code, with Copilot.

mod hook;
mod transcript;

use briefgate_gate::{NativeTools, ToolKind};

use super::agent::Agent;
use super::dialect::{Dialect, Naming, Syntax};
use super::mcp::McpHabits;
use super::rule_files::Loads;
use super::setup::{Forwarding, Mention, Setup};

pub(super) const AGENT: Agent = Agent {
    mcp_name: "visual studio code",
    mcp: McpHabits { conversation_keys: &["vscode.conversationId"], ..McpHabits::USUAL },
    tools: TOOLS,
    loads: Loads {
        instructions: &[&["AGENTS.md"]],
        rules: &[".github/copilot-instructions.md", ".github/instructions"],
        skills: &[".github/skills", ".claude/skills", ".agents/skills"],
        ..Loads::NOTHING
    },
    hook: Some(&hook::PROTOCOL),
    setup: Some(&SETUP),
    replay: None,
};

#[rustfmt::skip]
const TOOLS: &[NativeTools] = &[
    NativeTools {
        kind: ToolKind::Shell,
        names: &["run_in_terminal", "send_to_terminal", "create_and_run_task"],
        arguments: &["command", "explanation", "goal", "isBackground", "mode", "timeout", "id", "task", "workspaceFolder"],
    },
    NativeTools {
        kind: ToolKind::Read,
        names: &["read_file", "view_image", "grep_search", "copilot_getNotebookSummary", "read_notebook_cell_output"],
        arguments: &["filePath", "startLine", "endLine", "query", "isRegexp", "includePattern"],
    },
    NativeTools {
        kind: ToolKind::List,
        names: &["list_dir", "file_search", "test_search", "get_errors", "get_changed_files"],
        arguments: &["path", "query"],
    },
    NativeTools {
        kind: ToolKind::Edit,
        names: &["create_file", "create_directory", "replace_string_in_file", "multi_replace_string_in_file", "insert_edit_into_file", "edit_notebook_file", "apply_patch"],
        arguments: &["filePath", "content", "dirPath", "oldString", "newString", "replacements", "code", "newCode", "input", "explanation"],
    },
];

const DIALECT: Dialect = Dialect {
    client: "VS Code",
    project_files: &[".vscode/mcp.json"],
    user_files: &[
        "Library/Application Support/Code/User/mcp.json",
        "AppData/Roaming/Code/User/mcp.json",
        ".config/Code/User/mcp.json",
    ],
    servers: "servers",
    syntax: Syntax::Editor,
    naming: Naming { before: "mcp_", between: "_", has_globs: true, has_bare_names: false },
    ..Dialect::USUAL
};

const SETUP: Setup = Setup {
    dialect: &DIALECT,
    signs: &[".github/copilot-instructions.md", ".github/instructions", ".github/prompts"],
    entry: r#"{"type": "stdio", "command": ""}"#,
    forwarding: Forwarding::Set("${env:", "}"),
    root_placeholder: Some("${workspaceFolder}"),
    longest_server_name: Some(13),
    // It runs hooks that were written for Claude Code too.
    hook_naming: Some(&Dialect::USUAL.naming),
    hook_places: &[".github/hooks"],
    hooks: Some(super::copilot::HOOKS),
    hook_advice: Some("it runs hooks only in a workspace that you trust, with `chat.useHooks` on"),
    mentions: &[
        Mention {
            places: &[".github/agents", ".github/chatmodes", ".github/prompts"],
            old: &["'{}/", "\"{}/", "- {}/"],
            new: "briefgate/",
        },
        Mention { places: &[".github/hooks"], old: &["mcp_{}_", "mcp__{}__"], new: "{}__" },
    ],
    ..Setup::USUAL
};
