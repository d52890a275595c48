//! VS Code, with Copilot.

use super::agent::Agent;
use super::dialect::{Dialect, Naming, Syntax};
use super::mcp::McpHabits;
use super::rule_files::Loads;
use super::setup::{Forwarding, Mention, Setup};

pub(super) const AGENT: Agent = Agent {
    mcp_name: "visual studio code",
    mcp: McpHabits { conversation_keys: &["vscode.conversationId"], ..McpHabits::USUAL },
    loads: Loads {
        instructions: &[&["AGENTS.md"]],
        rules: &[".github/copilot-instructions.md", ".github/instructions"],
        skills: &[".github/skills", ".claude/skills", ".agents/skills"],
        ..Loads::NOTHING
    },
    setup: Some(&SETUP),
    ..Agent::UNKNOWN
};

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
    entry: r#"{"type": "stdio", "command": ""}"#,
    forwarding: Forwarding::Set("${env:", "}"),
    root_placeholder: Some("${workspaceFolder}"),
    // It runs hooks that were written for Claude Code too.
    hook_naming: Some(&Dialect::USUAL.naming),
    hook_places: &[".github/hooks"],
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
