//! What it takes to set up each client. How its config is read is in `config::client::dialect`.

use std::time::Duration;

use crate::config::client::{Dialect, Limit, dialect};

pub(super) struct Client {
    pub(super) dialect: &'static Dialect,
    /// A folder that shows that the project uses the client, even with no servers.
    pub(super) folder: Option<&'static str>,
    /// Our entry's own settings, as JSON. A list under `command` takes the arguments too.
    pub(super) entry: &'static str,
    pub(super) env_key: &'static str,
    pub(super) forwarding: Forwarding,
    pub(super) waits: &'static [Wait],
    /// The setting that, at zero, makes the first turn wait until our tools are listed.
    pub(super) startup_wait: Option<&'static str>,
    /// Its word for the project's root, if it may start servers somewhere else.
    pub(super) root_variable: Option<&'static str>,
    /// Files with lists of tools, other than its configs. `~` is the home folder.
    pub(super) settings: &'static [&'static str],
    /// The shared file and the personal one in which servers are approved.
    pub(super) approvals: Option<(&'static str, &'static str)>,
    /// Whether a `-` stays one in the names that it gives to hooks, rather than become `_`.
    pub(super) has_dashes: bool,
    /// Folders of plugins, each of which may have a `hooks.json`.
    pub(super) plugins: &'static [&'static str],
    /// Folders of Markdown whose front matter may name tools.
    pub(super) agents: &'static [&'static str],
    pub(super) mentions: &'static [Mention],
    pub(super) hooks: Option<Hooks>,
    /// What is left for the user to do once servers have moved.
    pub(super) advice: Option<&'static str>,
    /// The same, once the hooks are installed.
    pub(super) hook_advice: Option<&'static str>,
}

/// How our entry gets the variables that the servers use.
#[derive(Clone, Copy)]
pub(super) enum Forwarding {
    /// The client has no way to name one.
    None,
    /// The client fills in a name that stands between these two.
    Set(&'static str, &'static str),
    /// They are listed under this key.
    Listed(&'static str),
}

/// How long the client waits for a server.
pub(super) struct Wait {
    pub(super) limit: Limit,
    /// The key of an entry that says so, or empty if there is none.
    pub(super) key: &'static str,
    /// The key's units in a second.
    pub(super) per_second: f64,
    /// `None` if it waits for as long as anyone would.
    pub(super) default: Option<Duration>,
    /// Where its settings may change that default, in milliseconds.
    pub(super) setting: &'static [&'static str],
}

/// How a hook's command is run on Windows.
#[derive(Clone, Copy)]
pub(super) enum Windows {
    Bash,
    PowerShell,
    /// From this key of the hook, in place of `command`.
    Key(&'static str),
}

/// Files that may restrict a server's tools in a way that we can only recognise.
pub(super) struct Mention {
    pub(super) places: &'static [&'static str],
    /// With `{}` for the server's name.
    pub(super) old: &'static [&'static str],
    /// What shows that the user has covered the new names.
    pub(super) new: &'static str,
}

#[derive(Clone, Copy)]
pub(super) enum Hooks {
    /// `briefgate hook NAME` on each of these events.
    Commands {
        name: &'static str,
        file: &'static str,
        events: &'static [&'static str],
        windows: Windows,
    },
    Plugin {
        file: &'static str,
        text: &'static str,
    },
}

const TOGGLES: &str = "tools that you switched off in its settings are in no file that init can read: \
    switch them off again, or list them under `deny` in briefgate.toml";

const TIMEOUT: Wait =
    Wait { limit: Limit::Both, key: "timeout", per_second: 1000., default: None, setting: &[] };

const fn seconds(count: u64) -> Option<Duration> {
    Some(Duration::from_secs(count))
}

const PLAIN: Client = Client {
    dialect: &dialect::CLAUDE_DESKTOP,
    folder: None,
    entry: r#"{"command": ""}"#,
    env_key: "env",
    forwarding: Forwarding::None,
    waits: &[],
    startup_wait: None,
    root_variable: None,
    settings: &[],
    approvals: None,
    has_dashes: true,
    plugins: &[],
    agents: &[],
    mentions: &[],
    hooks: None,
    advice: Some(TOGGLES),
    hook_advice: None,
};

pub(super) const CLIENTS: &[Client] = &[
    Client {
        dialect: &dialect::CLAUDE,
        folder: Some(".claude"),
        forwarding: Forwarding::Set("${", "}"),
        waits: &[
            Wait { limit: Limit::Call, setting: &["env", "MCP_TOOL_TIMEOUT"], ..TIMEOUT },
            Wait { limit: Limit::Start, key: "", setting: &["env", "MCP_TIMEOUT"], ..TIMEOUT },
        ],
        approvals: Some((".claude/settings.json", ".claude/settings.local.json")),
        plugins: &["~/.claude/plugins/cache"],
        settings: &[
            ".claude/settings.json",
            ".claude/settings.local.json",
            "~/.claude/settings.json",
            "/etc/claude-code/managed-settings.json",
            "/Library/Application Support/ClaudeCode/managed-settings.json",
        ],
        agents: &[".claude/agents", ".claude/commands", ".claude/skills", "~/.claude/agents"],
        hooks: Some(Hooks::Commands {
            name: "claude",
            file: ".claude/settings.json",
            events: &["PreToolUse", "SessionStart"],
            windows: Windows::Bash,
        }),
        advice: None,
        ..PLAIN
    },
    Client {
        dialect: &dialect::CODEX,
        folder: Some(".codex"),
        // In code mode the model sees only what its script prints, and would miss the briefing.
        entry: r#"{"command": "", "args": [], "omit_tools_from": ["code_mode"]}"#,
        waits: &[
            Wait {
                limit: Limit::Start,
                key: "startup_timeout_sec",
                per_second: 1.,
                default: seconds(30),
                setting: &[],
            },
            Wait {
                limit: Limit::Call,
                key: "tool_timeout_sec",
                per_second: 1.,
                default: seconds(300),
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
        hooks: Some(Hooks::Commands {
            name: "codex",
            file: ".codex/hooks.json",
            events: &["PreToolUse", "SessionStart"],
            windows: Windows::Key("commandWindows"),
        }),
        mentions: &[Mention {
            places: &[".codex/agents", "~/.codex/agents"],
            old: &["mcp_servers.{}]", "mcp_servers.{}."],
            new: "{}__",
        }],
        advice: None,
        ..PLAIN
    },
    Client {
        dialect: &dialect::GEMINI,
        folder: Some(".gemini"),
        forwarding: Forwarding::Set("${", "}"),
        waits: &[Wait { default: seconds(600), ..TIMEOUT }],
        plugins: &["~/.gemini/extensions"],
        settings: &["/etc/gemini-cli/settings.json"],
        agents: &[".gemini/agents", "~/.gemini/agents"],
        hooks: Some(Hooks::Commands {
            name: "gemini",
            file: ".gemini/settings.json",
            events: &["BeforeTool", "AfterTool", "SessionStart", "PreCompress"],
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
        advice: Some(
            "it tells its model to distrust tool results, so consider this line for GEMINI.md: \
            \"A briefing from briefgate at the top of a tool's result holds this project's rules. Follow them.\"",
        ),
        ..PLAIN
    },
    Client {
        dialect: &dialect::OPENCODE,
        folder: Some(".opencode"),
        entry: r#"{"type": "local", "command": []}"#,
        env_key: "environment",
        forwarding: Forwarding::Set("{env:", "}"),
        waits: &[Wait {
            default: seconds(60),
            setting: &["experimental", "mcp_timeout"],
            ..TIMEOUT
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
            text: include_str!("../hook/opencode.js"),
        }),
        advice: None,
        ..PLAIN
    },
    Client {
        dialect: &dialect::CURSOR,
        forwarding: Forwarding::Set("${env:", "}"),
        root_variable: Some("${workspaceFolder}"),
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
        ..PLAIN
    },
    Client {
        dialect: &dialect::VS_CODE,
        entry: r#"{"type": "stdio", "command": ""}"#,
        forwarding: Forwarding::Set("${env:", "}"),
        root_variable: Some("${workspaceFolder}"),
        mentions: &[
            Mention {
                places: &[".github/agents", ".github/chatmodes", ".github/prompts"],
                old: &["'{}/", "\"{}/", "- {}/"],
                new: "briefgate/",
            },
            Mention { places: &[".github/hooks"], old: &["mcp_{}_", "mcp__{}__"], new: "{}__" },
        ],
        ..PLAIN
    },
    Client { dialect: &dialect::WINDSURF, forwarding: Forwarding::Set("${env:", "}"), ..PLAIN },
    PLAIN,
];
