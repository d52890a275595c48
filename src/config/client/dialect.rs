//! What differs between the clients' config files, as a table.

use std::path::Path;

use super::entry::{Limit, Role};
use super::lists::{List, Meaning, Naming};
use super::template::Syntax;
use super::tree::{Format, Node};
use crate::config::Inheritance;

#[derive(Debug)]
pub(crate) struct Dialect {
    pub(crate) client: &'static str,
    pub(crate) format: Format,
    /// Its files, from the project's root.
    pub(crate) project_files: &'static [&'static str],
    /// Those that hold for every project, from the home folder.
    pub(crate) user_files: &'static [&'static str],
    /// The key of the table of servers.
    pub(crate) servers: &'static str,
    pub(crate) syntax: Syntax,
    /// How much of its own environment the client gives a server.
    pub(crate) inheritance: Inheritance,
    /// The keys of a server's entry that mean something else in other clients.
    pub(super) own_keys: &'static [(&'static str, Role)],
    /// Where it names servers and tools outside their entries.
    pub(super) lists: &'static [List],
    pub(crate) naming: Naming,
}

/// What most clients do, and what a file of unknown origin is taken for.
const USUAL: Dialect = Dialect {
    client: "Claude Code",
    format: Format::Json,
    project_files: &[".mcp.json"],
    user_files: &[".claude.json"],
    servers: "mcpServers",
    syntax: Syntax::Braces,
    inheritance: Inheritance::All,
    own_keys: &[],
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
    naming: Naming { before: "mcp__", between: "__", has_globs: true, has_bare_names: false },
};

pub(crate) const CLAUDE: Dialect = Dialect {
    own_keys: &[("timeout", Role::Timeout { limit: Limit::Call, unit: 0.001, least: 1000. })],
    ..USUAL
};

pub(crate) const CLAUDE_DESKTOP: Dialect = Dialect {
    client: "Claude Desktop",
    inheritance: Inheritance::General,
    project_files: &[],
    user_files: &[
        "Library/Application Support/Claude/claude_desktop_config.json",
        "AppData/Roaming/Claude/claude_desktop_config.json",
        ".config/Claude/claude_desktop_config.json",
    ],
    lists: &[],
    ..USUAL
};

pub(crate) const CURSOR: Dialect = Dialect {
    client: "Cursor",
    project_files: &[".cursor/mcp.json"],
    user_files: &[".cursor/mcp.json"],
    lists: &[],
    ..USUAL
};

pub(crate) const VS_CODE: Dialect = Dialect {
    client: "VS Code",
    project_files: &[".vscode/mcp.json"],
    user_files: &[
        "Library/Application Support/Code/User/mcp.json",
        "AppData/Roaming/Code/User/mcp.json",
        ".config/Code/User/mcp.json",
    ],
    servers: "servers",
    syntax: Syntax::Editor,
    lists: &[],
    ..USUAL
};

pub(crate) const WINDSURF: Dialect = Dialect {
    client: "Windsurf",
    project_files: &[],
    user_files: &[".codeium/windsurf/mcp_config.json"],
    lists: &[],
    ..USUAL
};

pub(crate) const GEMINI: Dialect = Dialect {
    client: "Gemini CLI",
    project_files: &[".gemini/settings.json"],
    user_files: &[".gemini/settings.json"],
    syntax: Syntax::Dollar,
    inheritance: Inheritance::AllButSecrets,
    own_keys: &[("timeout", Role::milliseconds(Limit::Both))],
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
    ..USUAL
};

pub(crate) const CODEX: Dialect = Dialect {
    client: "Codex",
    format: Format::Toml,
    project_files: &[".codex/config.toml"],
    user_files: &[".codex/config.toml"],
    servers: "mcp_servers",
    syntax: Syntax::Plain,
    inheritance: Inheritance::General,
    own_keys: &[("tools", Role::ToolSettings), ("required", Role::Required)],
    lists: &[],
    ..USUAL
};

pub(crate) const OPENCODE: Dialect = Dialect {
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
    own_keys: &[("timeout", Role::milliseconds(Limit::Both))],
    lists: &[
        List(&["tools"], Meaning::Verdicts),
        List(&["permission"], Meaning::Verdicts),
        List(&["agent", List::ANY, "tools"], Meaning::Verdicts),
        List(&["agent", List::ANY, "permission"], Meaning::Verdicts),
    ],
    naming: Naming { before: "", between: "_", has_globs: true, has_bare_names: false },
    ..USUAL
};

const DIALECTS: &[&Dialect] =
    &[&CLAUDE, &CLAUDE_DESKTOP, &CURSOR, &VS_CODE, &WINDSURF, &GEMINI, &CODEX, &OPENCODE];

/// Copies that are known by their name alone.
const NAMES: &[(&str, &Dialect)] = &[
    ("claude_desktop_config.json", &CLAUDE_DESKTOP),
    ("mcp_config.json", &WINDSURF),
    ("settings.json", &GEMINI),
];

/// Keys of an entry that give away whose file it is.
const GEMINI_KEYS: &[&str] = &["httpUrl", "includeTools", "excludeTools", "trust"];

impl Dialect {
    pub(crate) fn all() -> impl Iterator<Item = &'static Self> {
        DIALECTS.iter().copied()
    }

    /// By the file's place or name, and failing that by what it holds. `None` if it has no servers.
    pub(crate) fn of(path: &Path, format: Format, tree: &Node) -> Option<&'static Self> {
        let fits = |dialect: &&Self| dialect.format == format;
        let has_servers = |dialect: &&Self| tree.get(dialect.servers).is_some();
        let is_at = |dialect: &&Self| {
            dialect.project_files.iter().chain(dialect.user_files).any(|file| path.ends_with(file))
        };
        let placed = Self::all().filter(fits).find(is_at);
        let named = NAMES.iter().find(|(name, _)| path.ends_with(name)).map(|&(_, named)| named);
        // Gemini's `mcp` holds settings, and must not be taken for opencode's servers.
        let is_sure = |dialect: &&Self| {
            has_servers(dialect)
                || tree.get("projects").is_some()
                || path.ends_with("settings.json")
        };
        let servers = || tree.get(GEMINI.servers).into_iter().flat_map(Node::members);
        let is_gemini =
            servers().any(|entry| GEMINI_KEYS.iter().any(|key| entry.get(key).is_some()));
        let by_content = || {
            [if is_gemini { &GEMINI } else { &USUAL }]
                .into_iter()
                .chain(Self::all())
                .filter(fits)
                .find(has_servers)
        };
        placed.filter(is_sure).or(named.filter(has_servers)).or_else(by_content).or(placed)
    }

    /// The project that the config at `path` belongs to. `None` for one that holds for all of them.
    pub(in crate::config) fn root_of<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        let above = |files: &[&str]| {
            let depths = files.iter().filter(|file| path.ends_with(file));
            path.ancestors().nth(depths.map(|file| Path::new(file).iter().count()).max()?)
        };
        let is_home = |folder: &Path| std::env::home_dir().is_some_and(|home| home == folder);
        match (above(self.project_files), above(self.user_files)) {
            (_, Some(folder)) if is_home(folder) => None,
            (Some(root), _) => Some(root),
            (None, Some(_)) => None,
            (None, None) => path.parent(),
        }
    }
}
