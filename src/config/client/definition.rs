//! What a client's config says of one server, in a form that is the same for every client.

use std::time::Duration;

use briefgate_gate::Problem;

use super::template::Template;
use crate::agents::Role;
use crate::config::tree::Node;

#[derive(Debug, Default)]
pub(crate) struct Definition {
    /// In the order of `Place`. Unless there is an obstacle, a command or a URL is among them.
    pub(crate) fields: Vec<(Place, Template)>,
    pub(crate) scopes: Vec<String>,
    /// Globs on tool names.
    pub(crate) allow: Option<Vec<String>>,
    pub(crate) deny: Vec<String>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) start_timeout: Option<Duration>,
    pub(crate) client_keys: Vec<ClientKey>,
    /// Why briefgate cannot reach a server that the client can.
    pub(crate) obstacle: Option<Problem>,
    /// Its entry has the name that `init` gives ours, whatever the program is called.
    pub(super) has_our_name: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Place {
    Command,
    Url,
    Arg,
    Cwd,
    Env(String),
    Header(String),
    /// A key of our `oauth` table.
    OAuth(&'static str),
}

/// A key that the client acts on itself.
#[derive(Debug)]
pub(crate) struct ClientKey {
    pub(crate) node: Node,
    pub(crate) role: Role,
    /// The known key that an unknown one resembles.
    pub(super) meant: Option<&'static str>,
}

impl Definition {
    /// The command and its arguments, as they are written.
    pub(crate) fn words(&self) -> Vec<&str> {
        let words = self.fields.iter().filter(|(p, _)| matches!(p, Place::Command | Place::Arg));
        words.map(|(_, word)| word.written.as_str()).collect()
    }

    /// Whether it starts a gateway of ours, by itself or through a launcher such as `npx` or `sh -c`.
    pub(crate) fn is_briefgate(&self) -> bool {
        let is_ours = |word: &str| {
            let file = word.rsplit(['/', '\\']).next().unwrap_or_default();
            let name = file.split(['@', '=']).next().unwrap_or_default();
            ["briefgate", "briefgate.exe", "briefgate.cmd"].contains(&name)
        };
        let all = self.words();
        let words: Vec<&str> = all.iter().flat_map(|word| word.split_whitespace()).collect();
        let from_ours =
            words.iter().position(|word| self.has_our_name || is_ours(word)).map(|at| &words[at..]);
        from_ours
            .is_some_and(|words| words.contains(&"serve") || (all.len() == 1 && is_ours(words[0])))
    }
}

impl Place {
    pub(super) fn rank(&self) -> u8 {
        match self {
            Self::Command | Self::Url => 0,
            Self::Arg => 1,
            Self::Cwd => 2,
            Self::Env(_) => 3,
            Self::Header(_) => 4,
            Self::OAuth(_) => 5,
        }
    }
}
