//! Cursor.

use super::agent::Agent;
use super::dialect::Dialect;
use super::rule_files::Loads;
use super::setup::{Forwarding, Mention, Setup};

pub(super) const AGENT: Agent = Agent {
    mcp_name: "cursor",
    loads: Loads {
        instructions: &[&["AGENTS.md"]],
        rules: &[".cursor/rules", ".cursorrules"],
        skills: &[".cursor/skills", ".claude/skills", ".codex/skills", ".agents/skills"],
        ..Loads::NOTHING
    },
    setup: Some(&SETUP),
    ..Agent::UNKNOWN
};

const DIALECT: Dialect = Dialect {
    client: "Cursor",
    project_files: &[".cursor/mcp.json"],
    user_files: &[".cursor/mcp.json"],
    ..Dialect::USUAL
};

const SETUP: Setup = Setup {
    dialect: &DIALECT,
    forwarding: Forwarding::Set("${env:", "}"),
    root_placeholder: Some("${workspaceFolder}"),
    hook_places: &[".cursor/hooks.json", "~/.cursor/hooks.json"],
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
