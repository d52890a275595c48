//! What a client's config file looks like. `config::client` reads one by this description.

#[derive(Debug)]
pub(crate) struct Dialect {
    /// The client's name, as people know it.
    pub(crate) client: &'static str,
    pub(crate) format: Format,
    /// Its files, from the project's root.
    pub(crate) project_files: &'static [&'static str],
    /// Those that hold for every project, from the home folder.
    pub(crate) user_files: &'static [&'static str],
    /// A file name that shows a copy to be this client's, wherever it lies.
    pub(crate) telltale_name: Option<&'static str>,
    /// Keys of a server's entry that show the same.
    pub(crate) telltale_keys: &'static [&'static str],
    /// Whether its files may hold settings alone, under keys where other clients have their servers.
    pub(crate) has_lookalike_settings: bool,
    /// The key of the table of servers.
    pub(crate) servers: &'static str,
    pub(crate) syntax: Syntax,
    /// A variable that the client fills in with the project's root.
    pub(crate) root_variable: Option<&'static str>,
    /// How much of its own environment the client gives a server.
    pub(crate) inheritance: Inheritance,
    /// The keys of a server's entry that mean something else in other clients.
    pub(crate) special_keys: &'static [(&'static str, Role)],
    /// Where it names servers and tools outside their entries.
    pub(crate) lists: &'static [List],
    pub(crate) naming: Naming,
}

impl Dialect {
    /// What most clients do.
    pub(crate) const USUAL: Self = Self {
        client: "",
        format: Format::Json,
        project_files: &[],
        user_files: &[],
        telltale_name: None,
        telltale_keys: &[],
        has_lookalike_settings: false,
        servers: "mcpServers",
        syntax: Syntax::Braces,
        root_variable: None,
        inheritance: Inheritance::All,
        special_keys: &[],
        lists: &[],
        naming: Naming { before: "mcp__", between: "__", has_globs: true, has_bare_names: false },
    };
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    /// With comments and trailing commas.
    Json,
    Toml,
}

/// How a client writes its variables.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Syntax {
    /// There are none.
    Plain,
    /// `${V}` and `${V:-default}`, and all of `Editor`.
    Braces,
    /// `$V` as well as `${V}` and `${V:-default}`.
    Dollar,
    /// `${env:V}`, `${input:id}`, `${workspaceFolder}` and their kin.
    Editor,
    /// `{env:V}` and `{file:path}`.
    Bare,
}

/// How much of the environment a server is given.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Inheritance {
    /// The variables that any program needs.
    #[default]
    General,
    /// Those too whose names suggest no secret.
    AllButSecrets,
    All,
}

/// What a key of an entry is for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Transport,
    Command,
    Args,
    Env,
    Cwd,
    Url,
    Headers,
    /// Variables to pass on, if they are set.
    EnvByName,
    HeadersByName,
    BearerByName,
    OAuth,
    /// A key of our `oauth` table.
    OAuthKey(&'static str),
    CallbackPort,
    Scopes,
    Allow,
    /// The same, where a `*` in the list stands for every tool.
    AllowOrAll,
    Deny,
    /// A time limit, in units of so many seconds. The client ignores a count below `least`.
    Timeout {
        limit: Limit,
        unit: f64,
        least: f64,
    },
    /// Read along with the entry's name.
    Switch,
    // The rest mean nothing to briefgate.
    /// The client does not start without the server.
    Required,
    /// How the client treats the server as a whole.
    Setting,
    /// A list of tools that the client runs without asking.
    Approvals,
    /// A table of the client's settings for each tool.
    ToolSettings,
    /// Nothing depends on it.
    Remark,
    /// The server must not run without it.
    Safeguard,
    Unknown,
}

/// What a time limit is for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Limit {
    Start,
    Call,
    Both,
}

impl Role {
    pub(crate) const fn milliseconds(limit: Limit) -> Self {
        Self::Timeout { limit, unit: 0.001, least: 1. }
    }

    pub(crate) const fn seconds(limit: Limit) -> Self {
        Self::Timeout { limit, unit: 1., least: 0.001 }
    }
}

/// A path of keys, and what it means to be listed there.
#[derive(Debug)]
pub(crate) struct List(pub(crate) &'static [&'static str], pub(crate) Meaning);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Meaning {
    /// The server is disabled.
    Off,
    /// All servers but these are.
    Only,
    /// The user has agreed to run the server.
    Approved,
    /// Servers are admitted by their command or URL.
    Policy,
    Allow,
    Ask,
    Deny,
    /// A table from tools to one of the last three, in which the last match counts.
    Verdicts,
}

impl List {
    /// Stands for the project's path.
    pub(crate) const ROOT: &str = "{root}";
    /// Stands for every key.
    pub(crate) const ANY: &str = "{any}";
}

/// How a client spells a server's tool: `before`, the server, `between`, the tool.
#[derive(Debug)]
pub(crate) struct Naming {
    pub(crate) before: &'static str,
    pub(crate) between: &'static str,
    /// Whether `*` may follow any beginning, rather than only stand for a server's whole tool name.
    pub(crate) has_globs: bool,
    /// Whether a tool's own name stands for it on every server.
    pub(crate) has_bare_names: bool,
}
