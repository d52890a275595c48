//! The settings of one run. `file` parses `briefgate.toml` without touching the system, `client`
//! does the same for the clients' own configs, and `resolve` joins either with the command line, the
//! environment and the disk.

mod auth;
pub(crate) mod client;
mod environment;
mod file;
mod git_hosts;
mod http;
mod oauth;
mod resolve;
mod rule_paths;
pub(crate) mod secrets;
mod servers;
mod source;
mod table;
mod team;
mod url_variables;
mod variables;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use briefgate_gate::{Budget, Problem};
use globset::GlobSet;

pub(crate) use auth::{Access, Auth, Issuer, Member, SCOPE_GROUP, SignIn, TOKEN_SUBJECT};
pub(crate) use environment::{OUR_PREFIX, WITHHOLD, home, is_inherited};
pub(crate) use file::check_syntax;
pub(crate) use http::{Http, is_loopback, is_secure, listen_address};
pub(crate) use oauth::OAuth;
pub(crate) use resolve::{FILE_NAME, Purpose, Request};
pub(crate) use rule_paths::{DEFAULT_RULES, GitSource, RulePath};
pub(crate) use table::parse_duration;
pub(crate) use team::{Collector, Team};
pub(crate) use variables::{PASSED_PREFIX, ROOT};

#[derive(Debug, Default)]
pub(crate) struct Config {
    /// The project's root: where `briefgate.toml` or `.briefgate` is.
    pub(crate) root: PathBuf,
    /// The absolute path of the config file in use, if there is one.
    pub(crate) file: Option<PathBuf>,
    /// There is such a file, and it sets nothing.
    pub(crate) is_blank: bool,
    pub(crate) servers: Vec<Server>,
    pub(crate) rule_paths: Vec<RulePath>,
    pub(crate) rules_as_prompts: bool,
    pub(crate) gate: Gate,
    pub(crate) http: Http,
    pub(crate) journal: Journal,
    pub(crate) limits: Limits,
    pub(crate) team: Team,
    /// Changes with any setting in the file but those of `[http]`.
    pub(crate) edition: u64,
    /// What is in the config file and has no effect.
    pub(crate) warnings: Vec<Problem>,
}

#[derive(Debug, Clone)]
pub(crate) struct Server {
    /// `None` for the server given after `--`.
    pub(crate) name: Option<String>,
    /// A further name by which rules know it.
    pub(crate) alias: Option<String>,
    /// How to reach it, or why that is impossible. Such a problem fails this server alone.
    pub(crate) reach: Result<Reach, Problem>,
    pub(crate) prefix: bool,
    pub(crate) brief: bool,
    /// Whether one connection to it serves all callers, rather than one each.
    pub(crate) shared: bool,
    pub(crate) timeout: Option<Duration>,
    /// Replaces `limits.start_timeout` for this server.
    pub(crate) start_timeout: Option<Duration>,
    pub(crate) access: Access,
    allow: Option<GlobSet>,
    deny: Option<GlobSet>,
    hidden: client::Hidden,
}

#[derive(Clone)]
pub(crate) enum Reach {
    Launch(Launch),
    Remote(Remote),
}

#[derive(Clone)]
pub(crate) struct Remote {
    pub(crate) url: url::Url,
    pub(crate) headers: ::http::HeaderMap,
    pub(crate) oauth: OAuth,
    /// Values to blank out when we repeat what the server said.
    pub(crate) secrets: Vec<String>,
}

#[derive(Clone)]
pub(crate) struct Launch {
    pub(crate) program: PathBuf,
    pub(crate) args: Vec<OsString>,
    /// The server's whole environment.
    pub(crate) env: Vec<(OsString, OsString)>,
    pub(crate) cwd: PathBuf,
    /// Values to blank out when we repeat what the server printed.
    pub(crate) secrets: Vec<String>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Gate {
    pub(crate) enabled: bool,
    pub(crate) budget: Budget,
    pub(crate) hide_tools: bool,
    pub(crate) idle: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Journal {
    pub(crate) enabled: bool,
    pub(crate) max_age: Duration,
    pub(crate) max_bytes: usize,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Limits {
    pub(crate) message_bytes: usize,
    pub(crate) json_depth: usize,
    pub(crate) rule_file_bytes: usize,
    pub(crate) rules: usize,
    pub(crate) conversations: usize,
    pub(crate) calls_in_flight: usize,
    pub(crate) start_timeout: Duration,
    pub(crate) sessions: usize,
    pub(crate) session_idle: Duration,
    pub(crate) sessions_per_caller: usize,
    pub(crate) requests_per_minute: usize,
    pub(crate) drain: Duration,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("{}", .0.iter().map(crate::report::render).collect::<Vec<_>>().join("\n\n"))]
    InFiles(Vec<Problem>),
    #[error("error: {0}")]
    Usage(String),
}

impl Server {
    /// How messages refer to it.
    pub(crate) fn label(&self) -> String {
        self.name.as_ref().map_or("the server".to_owned(), |name| format!("server `{name}`"))
    }

    /// Whether the config lets this tool through.
    pub(crate) fn exposes(&self, tool: &str) -> bool {
        self.allow.as_ref().is_none_or(|allow| allow.is_match(tool))
            && !self.deny.as_ref().is_some_and(|deny| deny.is_match(tool))
            && !self.hidden.hides(tool)
    }
}

impl Limits {
    /// The JSON checker recurses, and this many levels fit on any thread's stack.
    pub(crate) const DEEPEST_JSON: usize = 2048;
}

/// Arguments, variables, headers and URLs may hold secrets, so they are left out.
impl std::fmt::Debug for Reach {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Launch(launch) => write!(formatter, "Launch({:?})", launch.program),
            Self::Remote(remote) => write!(formatter, "Remote({:?})", remote.url.host_str()),
        }
    }
}

impl Default for Gate {
    fn default() -> Self {
        Self {
            enabled: true,
            budget: Budget::DEFAULT,
            hide_tools: false,
            idle: Duration::from_secs(30 * 60),
        }
    }
}

impl Default for Journal {
    fn default() -> Self {
        Self { enabled: true, max_age: Duration::from_secs(30 * 24 * 3600), max_bytes: 64 << 20 }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            message_bytes: 64 << 20,
            json_depth: 256,
            rule_file_bytes: 4 << 20,
            rules: 50_000,
            conversations: 100_000,
            calls_in_flight: 1024,
            start_timeout: Duration::from_secs(60),
            sessions: 1000,
            session_idle: Duration::from_secs(30 * 60),
            sessions_per_caller: 100,
            requests_per_minute: 6000,
            drain: Duration::from_secs(25),
        }
    }
}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Self {
        Self::InFiles(vec![problem])
    }
}
