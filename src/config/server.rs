//! A server's settings, and what it takes to reach it.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use briefgate_gate::Problem;
use globset::GlobSet;
use http::HeaderMap;
use url::Url;

use super::client::Hidden;
use super::{Access, OAuth};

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
    pub(super) allow: Option<GlobSet>,
    pub(super) deny: GlobSet,
    pub(super) hidden: Hidden,
}

#[derive(Clone)]
pub(crate) enum Reach {
    Launch(Launch),
    Remote(Remote),
}

#[derive(Clone)]
pub(crate) struct Remote {
    pub(crate) url: Url,
    pub(crate) headers: HeaderMap,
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
    /// Whether it gets no more of ours than the variables that any program needs.
    pub(crate) inherits_little: bool,
    pub(crate) cwd: PathBuf,
    /// Values to blank out when we repeat what the server printed.
    pub(crate) secrets: Vec<String>,
}

impl Server {
    /// With the default of every setting.
    pub(super) fn new(name: Option<String>, reach: Result<Reach, Problem>) -> Self {
        Self {
            prefix: name.is_some(),
            name,
            alias: None,
            reach,
            brief: true,
            shared: false,
            timeout: None,
            start_timeout: None,
            access: Access::default(),
            allow: None,
            deny: GlobSet::empty(),
            hidden: Hidden::default(),
        }
    }

    /// How messages refer to it.
    pub(crate) fn label(&self) -> String {
        self.name.as_ref().map_or("the server".to_owned(), |name| format!("server `{name}`"))
    }

    /// Whether the config lets this tool through.
    pub(crate) fn exposes(&self, tool: &str) -> bool {
        self.allow.as_ref().is_none_or(|allow| allow.is_match(tool))
            && !self.deny.is_match(tool)
            && !self.hidden.hides(tool)
    }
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
