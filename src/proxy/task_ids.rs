//! Task ids as the client knows them. With several servers, an id gets its server's name in front,
//! so that later requests find their way without our remembering anything. For a signed-in caller
//! it also gets a seal, so that no other caller can use it.

use aws_lc_rs::constant_time::verify_slices_are_equal;
use briefgate_wire::rpc::Refusal;
use briefgate_wire::{Edits, Message, quote, tasks};

use crate::token::derive;
use crate::upstream::{Ready, Upstream};

/// Gives the signed-in caller's secret. It is asked each time, since Redis may have another later.
pub(crate) type SealKey = Box<dyn Fn() -> Option<[u8; 16]> + Send + Sync>;

pub(super) struct TaskIds {
    pub(super) has_several_servers: bool,
    pub(super) seal_key: Option<SealKey>,
}

/// What we put before one server's task ids. It may be nothing.
pub(super) struct Prefix {
    /// `SERVER/`, or nothing for a lone one.
    server: String,
    /// The signed-in caller's secret.
    key: Option<[u8; 16]>,
}

impl TaskIds {
    /// With one server and no sign-in, an id needs neither a name nor a seal.
    pub(super) fn pass_unchanged(&self) -> bool {
        !self.has_several_servers && self.seal_key.is_none()
    }

    pub(super) fn prefix(&self, upstream: &Upstream) -> Prefix {
        let name = upstream.server.name.as_ref().filter(|_| self.has_several_servers);
        let server = name.map(|name| format!("{name}/")).unwrap_or_default();
        Prefix { server, key: self.seal_key.as_ref().and_then(|key| key()) }
    }

    /// A server's response with its task ids as the client is to know them.
    pub(super) fn expose(
        &self,
        upstream: &Upstream,
        ready: &Ready,
        response: Message,
    ) -> Result<Message, Refusal> {
        let extension = || ready.capability("extensions")?.get(tasks::EXTENSION);
        let announces = || ready.offers("tasks") || extension().is_some();
        if self.pass_unchanged() || !announces() || tasks::ids(&response).next().is_none() {
            return Ok(response);
        }
        response.edited(self.prefix(upstream).add(&response))
    }
}

impl Prefix {
    pub(super) fn is_empty(&self) -> bool {
        self.server.is_empty() && self.key.is_none()
    }

    pub(super) fn before(&self, id: &str) -> String {
        let seal = self.key.map(|key| derive(&key, &format!("task {}{id}", self.server)));
        let seal = seal.map(|seal| format!("{:032x}.", u128::from_le_bytes(seal)));
        format!("{}{}", self.server, seal.unwrap_or_default())
    }

    /// The server's own id, if `exposed` is one that we made for this server and this caller.
    pub(super) fn strip<'a>(&self, exposed: &'a str) -> Option<&'a str> {
        let rest = exposed.strip_prefix(&self.server)?;
        let bare = if self.key.is_some() { rest.split_once('.')?.1 } else { rest };
        let given = &exposed.as_bytes()[..exposed.len() - bare.len()];
        verify_slices_are_equal(given, self.before(bare).as_bytes()).is_ok().then_some(bare)
    }

    /// The edits that give a server's message the task ids that the client knows.
    pub(super) fn add(&self, message: &Message) -> Edits {
        let mut edits = Edits::new();
        for id in tasks::ids(message) {
            edits.prepend_text(id, &self.before(&id.as_text()));
        }
        edits
    }

    /// The edits that give a client's message the task ids that the server knows.
    pub(super) fn remove(&self, message: &Message) -> Edits {
        let mut edits = Edits::new();
        for id in tasks::ids(message).filter(|_| !self.is_empty()) {
            self.strip(&id.as_text()).inspect(|bare| edits.replace(id, quote(bare)));
        }
        edits
    }
}
