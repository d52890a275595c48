//! opencode.

mod hook;
mod replay;

use std::time::Duration;

use briefgate_gate::{NativeTools, ToolKind};

use super::agent::Agent;
use super::dialect::{Dialect, Limit, List, Meaning, Naming, Role, Syntax};
use super::rule_files::Loads;
use super::setup::{Forwarding, Hooks, Mention, Setup, Wait};

pub(super) const AGENT: Agent = Agent {
    mcp_name: "opencode",
    tools: TOOLS,
    loads: Loads {
        instructions: &[&["AGENTS.md"], &["CLAUDE.md"]],
        skills: &[".opencode/skills", ".claude/skills", ".agents/skills"],
        opening_tools: &["read"],
        ..Loads::NOTHING
    },
    hook: Some(&hook::PROTOCOL),
    setup: Some(&SETUP),
    replay: Some(&replay::FORMAT),
    ..Agent::UNKNOWN
};

#[rustfmt::skip]
const TOOLS: &[NativeTools] = &[
    NativeTools {
        kind: ToolKind::Shell,
        names: &["bash"],
        arguments: &["command", "description", "timeout", "workdir"],
    },
    NativeTools {
        kind: ToolKind::Read,
        names: &["read", "grep", "lsp"],
        arguments: &["filePath", "offset", "limit", "pattern", "path", "include"],
    },
    NativeTools {
        kind: ToolKind::List,
        names: &["glob", "list"],
        arguments: &["pattern", "path"],
    },
    NativeTools {
        kind: ToolKind::Edit,
        names: &["edit", "write", "multiedit", "patch", "apply_patch"],
        arguments: &["filePath", "content", "oldString", "newString", "replaceAll", "edits", "patchText"],
    },
];

const DIALECT: Dialect = Dialect {
    client: "opencode",
    project_files: &[
        "opencode.json",
        "opencode.jsonc",
        ".opencode/opencode.json",
        ".opencode/opencode.jsonc",
    ],
    user_files: &[".config/opencode/opencode.json", ".config/opencode/opencode.jsonc"],
    servers: "mcp",
    syntax: Syntax::Bare,
    special_keys: &[("timeout", Role::milliseconds(Limit::Both))],
    lists: &[
        List(&["tools"], Meaning::Verdicts),
        List(&["permission"], Meaning::Verdicts),
        List(&["agent", List::ANY, "tools"], Meaning::Verdicts),
        List(&["agent", List::ANY, "permission"], Meaning::Verdicts),
    ],
    naming: Naming { before: "", between: "_", has_globs: true, has_bare_names: false },
    ..Dialect::USUAL
};

const SETUP: Setup = Setup {
    dialect: &DIALECT,
    signs: &[".opencode"],
    entry: r#"{"type": "local", "command": []}"#,
    env_key: "environment",
    forwarding: Forwarding::Set("{env:", "}"),
    waits: &[Wait {
        default: Some(Duration::from_secs(60)),
        setting: &["experimental", "mcp_timeout"],
        ..Wait::TIMEOUT
    }],
    mentions: &[Mention {
        places: &[
            ".opencode/plugin",
            ".opencode/plugins",
            "~/.config/opencode/plugin",
            "~/.config/opencode/plugins",
        ],
        old: &["\"{}_", "'{}_", "`{}_", "^{}_", "({}|", "|{})", "|{}|"],
        new: "{}__",
    }],
    agents: &[
        ".opencode/agent",
        ".opencode/agents",
        "~/.config/opencode/agent",
        "~/.config/opencode/agents",
    ],
    hooks: Some(Hooks::Plugin {
        file: ".opencode/plugins/briefgate.js",
        text: include_str!("plugin.js"),
    }),
    advice: None,
    ..Setup::USUAL
};
