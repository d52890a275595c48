//! Gemini CLI.

mod hook;
mod replay;
mod transcript;

use std::time::Duration;

use briefgate_gate::{NativeTools, ToolKind};

use super::agent::Agent;
use super::dialect::{Dialect, Inheritance, Limit, List, Meaning, Naming, Role, Syntax};
use super::mcp::McpHabits;
use super::rule_files::Loads;
use super::setup::{Forwarding, Hooks, Mention, Setup, Wait, Windows};

pub(super) const AGENT: Agent = Agent {
    mcp_name: "gemini",
    mcp: McpHabits { added_arguments: &["wait_for_previous"], ..McpHabits::USUAL },
    tools: TOOLS,
    loads: Loads {
        instructions: &[&["GEMINI.md"]],
        expands_imports: true,
        skills: &[".gemini/skills", ".agents/skills"],
        opening_tools: &["read_file", "write_file", "replace"],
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
        names: &["run_shell_command"],
        arguments: &["command", "description", "dir_path", "is_background"],
    },
    NativeTools {
        kind: ToolKind::Read,
        names: &["read_file", "read_many_files", "grep_search", "search_file_content"],
        arguments: &["file_path", "start_line", "end_line", "include", "exclude", "pattern", "dir_path", "include_pattern"],
    },
    NativeTools {
        kind: ToolKind::List,
        names: &["glob", "list_directory"],
        arguments: &["pattern", "dir_path"],
    },
    NativeTools {
        kind: ToolKind::Edit,
        names: &["write_file", "replace"],
        arguments: &["file_path", "content", "old_string", "new_string", "instruction", "allow_multiple"],
    },
];

const DIALECT: Dialect = Dialect {
    client: "Gemini CLI",
    project_files: &[".gemini/settings.json"],
    user_files: &[".gemini/settings.json"],
    syntax: Syntax::Dollar,
    inheritance: Inheritance::AllButSecrets,
    special_keys: &[("timeout", Role::milliseconds(Limit::Both))],
    lists: &[
        List(&["mcp", "allowed"], Meaning::Only),
        List(&["mcp", "excluded"], Meaning::Off),
        List(&["tools", "allowed"], Meaning::Allow),
        List(&["tools", "confirmationRequired"], Meaning::Ask),
        List(&["tools", "exclude"], Meaning::Deny),
        // The same, as earlier releases spelt them.
        List(&["allowMCPServers"], Meaning::Only),
        List(&["excludeMCPServers"], Meaning::Off),
        List(&["excludeTools"], Meaning::Deny),
    ],
    naming: Naming { before: "mcp_", between: "_", has_globs: false, has_bare_names: true },
    telltale_name: Some("settings.json"),
    telltale_keys: &["httpUrl", "includeTools", "excludeTools", "trust"],
    // Its `mcp` holds settings, and opencode's holds servers.
    has_lookalike_settings: true,
    ..Dialect::USUAL
};

const SETUP: Setup = Setup {
    dialect: &DIALECT,
    signs: &[".gemini", "GEMINI.md"],
    forwarding: Forwarding::Set("${", "}"),
    waits: &[Wait { default: Some(Duration::from_secs(600)), ..Wait::TIMEOUT }],
    hook_places: &["~/.gemini/extensions"],
    settings: &["/etc/gemini-cli/settings.json"],
    agents: &[".gemini/agents", "~/.gemini/agents"],
    hooks: Some(Hooks::Commands {
        name: hook::PROTOCOL.name,
        file: ".gemini/settings.json",
        events: &[
            "BeforeTool",
            "AfterTool",
            "SessionStart",
            "PreCompress",
            "BeforeAgent",
            "AfterAgent",
        ],
        windows: Windows::PowerShell,
    }),
    mentions: &[Mention {
        places: &[
            ".gemini/policies",
            "~/.gemini/policies",
            "/etc/gemini-cli/policies",
            "~/.gemini/mcp-server-enablement.json",
        ],
        old: &["\"{}\"", "'{}'", "mcp_{}_"],
        new: "{}__",
    }],
    advice: None,
    ..Setup::USUAL
};
