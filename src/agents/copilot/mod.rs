//! GitHub Copilot CLI.

mod hook;
mod replay;

use std::time::Duration;

use briefgate_gate::{NativeTools, ToolKind};
use serde_json::json;

use super::agent::Agent;
use super::dialect::{Dialect, Limit, Naming, Role};
use super::mcp::McpHabits;
use super::rule_files::Loads;
use super::setup::{FlatHooks, Forwarding, Hooks, Mention, Setup, Wait, Windows};

pub(super) const AGENT: Agent = Agent {
    mcp_name: "copilot-cli",
    mcp: McpHabits {
        // Tools that come during a turn are not offered in it.
        wait_for_only_list: Some(Duration::from_secs(20)),
        result_characters: SHOWN_CHARACTERS,
        error_characters: SHOWN_CHARACTERS,
        ..McpHabits::USUAL
    },
    tools: TOOLS,
    loads: Loads {
        instructions: &[&["AGENTS.md", "CLAUDE.md", "GEMINI.md"]],
        expands_imports: true,
        rules: &[".github/copilot-instructions.md", ".github/instructions", ".claude/rules"],
        skills: &[".github/skills", ".claude/skills", ".agents/skills"],
        ..Loads::NOTHING
    },
    hook: Some(&hook::PROTOCOL),
    setup: Some(&SETUP),
    replay: Some(&replay::FORMAT),
};

/// It shows a result's text and its structure too, and only a preview if they pass 20 KiB together.
const SHOWN_CHARACTERS: usize = 9500;

/// To a hook whose event has a capital letter, as ours do, it gives Claude Code's names for these.
#[rustfmt::skip]
const TOOLS: &[NativeTools] = &[
    NativeTools {
        kind: ToolKind::Shell,
        names: &["Bash", "bash"],
        arguments: &["command", "description", "shellId", "mode", "detach", "initial_wait"],
    },
    NativeTools {
        kind: ToolKind::PowerShell,
        names: &["powershell"],
        arguments: &["command", "description", "shellId", "mode", "detach", "initial_wait"],
    },
    NativeTools {
        kind: ToolKind::Read,
        names: &["Read", "Grep", "view", "grep", "rg"],
        arguments: &["path", "view_range", "pattern", "paths", "glob", "type", "output_mode"],
    },
    NativeTools {
        kind: ToolKind::List,
        names: &["Glob", "glob"],
        arguments: &["pattern", "paths"],
    },
    NativeTools {
        kind: ToolKind::Edit,
        names: &["Write", "Edit", "create", "edit", "str_replace_editor", "apply_patch"],
        arguments: &["path", "file_text", "old_str", "new_str"],
    },
];

const DIALECT: Dialect = Dialect {
    client: "Copilot CLI",
    project_files: &[".github/mcp.json"],
    user_files: &[".copilot/mcp-config.json"],
    special_keys: &[("tools", Role::AllowOrAll), ("timeout", Role::milliseconds(Limit::Both))],
    naming: Naming { before: "", between: "-", has_globs: true, has_bare_names: false },
    ..Dialect::USUAL
};

/// VS Code runs every file in that folder too, so one file serves both.
pub(super) const HOOKS: Hooks = Hooks::Flat(&FlatHooks {
    name: hook::PROTOCOL.name,
    file: ".github/hooks/briefgate.json",
    events: hook::EVENTS,
    windows: Windows::PowerShellKey("powershell"),
    silence: None,
    // Copilot CLI shows the first form, and VS Code the second.
    notice: |text| json!({"type": "progress", "message": text, "systemMessage": text}),
});

const SETUP: Setup = Setup {
    dialect: &DIALECT,
    signs: &[".github/copilot-instructions.md", ".github/instructions", ".github/copilot"],
    forwarding: Forwarding::Set("${", "}"),
    waits: &[Wait::TIMEOUT],
    also_reads: Some(&super::claude::COPIED_DIALECT),
    hook_places: &[".github/hooks", ".github/copilot", "~/.copilot/hooks"],
    mentions: &[Mention {
        places: &[".github/agents", "~/.copilot/agents"],
        old: &["'{}/", "\"{}/", "- {}/"],
        new: "briefgate/",
    }],
    hooks: Some(HOOKS),
    hook_advice: Some("it runs a project's hooks only once you trust the folder"),
    ..Setup::USUAL
};
