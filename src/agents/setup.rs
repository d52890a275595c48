//! What `init` must know to put briefgate in front of a client.

use std::path::Path;
use std::time::Duration;

use serde_json::Value;

use super::dialect::{Dialect, Limit, Naming};

pub(crate) struct Setup {
    pub(crate) dialect: &'static Dialect,
    /// The folders and files that show that a project uses the client, even with no servers.
    pub(crate) signs: &'static [&'static str],
    /// Our entry's own settings, as JSON. A list under `command` takes the arguments too.
    pub(crate) entry: &'static str,
    pub(crate) env_key: &'static str,
    pub(crate) forwarding: Forwarding,
    pub(crate) waits: &'static [Wait],
    /// The setting that, at zero, makes the first turn wait until our tools are listed.
    pub(crate) startup_wait: Option<&'static str>,
    /// Its word for the project's root, if it may start servers somewhere else.
    pub(crate) root_placeholder: Option<&'static str>,
    /// Files with lists of tools, other than its configs. `~` is the home folder.
    pub(crate) settings: &'static [&'static str],
    /// The shared file and the personal one in which servers are approved.
    pub(crate) approvals: Option<(&'static str, &'static str)>,
    /// Whether a `-` stays one in the names that it gives to hooks, rather than become `_`.
    pub(crate) has_dashes: bool,
    /// Set if it cuts a server's name to this many characters there, in lower case, and may take the
    /// name from the server itself in place of the config.
    pub(crate) longest_server_name: Option<usize>,
    /// A further way in which its hooks may spell a server's tools.
    pub(crate) hook_naming: Option<&'static Naming>,
    /// How the name of a plugin's server begins. The plugin's name and `_` follow, and then its own.
    pub(crate) plugin_prefix: Option<&'static str>,
    /// Another client's config, whose servers it starts too.
    pub(crate) also_reads: Option<&'static Dialect>,
    /// Places, such as plugins' folders, that may have a `hooks.json` or a `hooks/*.json`.
    pub(crate) hook_places: &'static [&'static str],
    /// Folders of Markdown whose front matter may name tools.
    pub(crate) agents: &'static [&'static str],
    pub(crate) mentions: &'static [Mention],
    pub(crate) hooks: Option<Hooks>,
    /// What is left for the user to do once servers have moved.
    pub(crate) advice: Option<&'static str>,
    /// The same, once the hooks are installed.
    pub(crate) hook_advice: Option<&'static str>,
    /// Whether the user has approved a hook on an event in a file, if the client records that.
    pub(crate) is_trusted: Option<fn(&Path, &str) -> bool>,
}

/// How our entry gets the variables that the servers use.
#[derive(Clone, Copy)]
pub(crate) enum Forwarding {
    /// The client has no way to name one.
    None,
    /// The client fills in a name that stands between these two.
    Set(&'static str, &'static str),
    /// They are listed under this key.
    Listed(&'static str),
}

/// How long the client waits for a server.
pub(crate) struct Wait {
    pub(crate) limit: Limit,
    /// The key of an entry that says so, or empty if there is none.
    pub(crate) key: &'static str,
    /// The key's units in a second.
    pub(crate) per_second: f64,
    /// `None` if it waits for as long as anyone would.
    pub(crate) default: Option<Duration>,
    /// Where its settings may change that default, in milliseconds.
    pub(crate) setting: &'static [&'static str],
}

/// How a hook's command is run on Windows.
#[derive(Clone, Copy)]
pub(crate) enum Windows {
    /// By PowerShell, at least in some client that reads the file.
    PowerShell,
    /// From this key of the hook, in place of `command`.
    Key(&'static str),
    /// The same, by PowerShell.
    PowerShellKey(&'static str),
}

/// Files that may restrict a server's tools in a way that we can only recognise.
pub(crate) struct Mention {
    pub(crate) places: &'static [&'static str],
    /// With `{}` for the server's name.
    pub(crate) old: &'static [&'static str],
    /// What shows that the user has covered the new names.
    pub(crate) new: &'static str,
}

#[derive(Clone, Copy)]
pub(crate) enum Hooks {
    /// `briefgate hook NAME` on each of these events.
    Commands {
        name: &'static str,
        file: &'static str,
        events: &'static [&'static str],
        windows: Windows,
    },
    Flat(&'static FlatHooks),
    Plugin {
        file: &'static str,
        text: &'static str,
    },
}

/// As `Hooks::Commands`, in a file that has a `version` and lists an event's commands with no groups.
pub(crate) struct FlatHooks {
    pub(crate) name: &'static str,
    pub(crate) file: &'static str,
    pub(crate) events: &'static [&'static str],
    pub(crate) windows: Windows,
    /// What a hook with nothing to say must print.
    pub(crate) silence: Option<&'static str>,
    /// The answer by which a text reaches the user when a session starts.
    pub(crate) notice: fn(&str) -> Value,
}

impl Hooks {
    pub(crate) fn file(self) -> &'static str {
        match self {
            Self::Commands { file, .. } | Self::Plugin { file, .. } => file,
            Self::Flat(flat) => flat.file,
        }
    }

    pub(crate) fn name(self) -> Option<&'static str> {
        match self {
            Self::Commands { name, .. } => Some(name),
            Self::Flat(flat) => Some(flat.name),
            Self::Plugin { .. } => None,
        }
    }

    pub(crate) fn events(self) -> &'static [&'static str] {
        match self {
            Self::Commands { events, .. } => events,
            Self::Flat(flat) => flat.events,
            Self::Plugin { .. } => &[],
        }
    }
}

const TOGGLES: &str = "tools that you switched off in its settings are in no file that init can read: \
    switch them off again, or list them under `deny` in briefgate.toml";

impl Setup {
    pub(super) const USUAL: Self = Self {
        dialect: &Dialect::USUAL,
        signs: &[],
        entry: r#"{"command": ""}"#,
        env_key: "env",
        forwarding: Forwarding::None,
        waits: &[],
        startup_wait: None,
        root_placeholder: None,
        settings: &[],
        approvals: None,
        has_dashes: true,
        longest_server_name: None,
        hook_naming: None,
        plugin_prefix: None,
        also_reads: None,
        hook_places: &[],
        agents: &[],
        mentions: &[],
        hooks: None,
        advice: Some(TOGGLES),
        hook_advice: None,
        is_trusted: None,
    };
}

impl Wait {
    pub(super) const TIMEOUT: Self =
        Self { limit: Limit::Both, key: "timeout", per_second: 1000., default: None, setting: &[] };
}
