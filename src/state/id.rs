//! What conversations and calls are known by. Only hashes are kept, since a name can be of any length.

use briefgate_gate::Conversation;
use briefgate_wire::{Json, Token};
use xxhash_rust::xxh3::{Xxh3, xxh3_64, xxh3_64_with_seed, xxh3_128_with_seed};

use crate::token::derive;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct ConversationId {
    pub(super) key: u128,
    /// The same for a conversation and its subagents, and after compaction. `None` if it has no name
    /// that means anything to another process.
    pub(super) family: Option<u128>,
    pub(super) kind: Kind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Identified,
    /// The caller has neither a session nor a name for it, and it may be several.
    Unidentified,
    /// A client's hook has named it, so other processes take part in it.
    Hooked,
}

/// What a hook and a gateway both see of one call.
#[derive(Debug, Clone, Copy)]
pub(crate) struct CallId {
    pub(super) key: u128,
    /// Otherwise another conversation may make a call that has the same key.
    pub(super) is_unique: bool,
}

impl ConversationId {
    pub(crate) fn named(caller: &str, name: &str, family: &str) -> Self {
        Self { key: hash(caller, name), family: Some(hash(caller, family)), kind: Kind::Identified }
    }

    /// A session over HTTP, whose id is random.
    pub(crate) fn session(id: u128) -> Self {
        Self { key: id, family: Some(id), kind: Kind::Identified }
    }

    /// One of this process's own clients.
    pub(crate) fn numbered(number: u64) -> Self {
        Self { key: number.into(), family: None, kind: Kind::Identified }
    }

    /// The one of this name that belongs to a signed-in subject. Callers choose names, so this hash
    /// is one with which they cannot hit on another's.
    pub(crate) fn of(self, subject: &str) -> Self {
        let derived = |key: u128| match subject {
            "" => key,
            _ => u128::from_le_bytes(derive(&key.to_le_bytes(), subject)),
        };
        Self { key: derived(self.key), family: self.family.map(derived), ..self }
    }

    pub(super) fn fresh(self) -> Conversation {
        match self.kind {
            Kind::Unidentified => Conversation::unidentified(),
            Kind::Identified | Kind::Hooked => Conversation::default(),
        }
    }

    pub(crate) fn unidentified(caller: &str) -> Self {
        Self { key: hash(caller, ""), family: None, kind: Kind::Unidentified }
    }

    /// `agent` is empty but for a subagent. `main_session` is `session`, unless a subagent has its own.
    pub(crate) fn hooked(client: &str, session: &str, agent: &str, main_session: &str) -> Self {
        let key = |session: &str, agent: &str| hash(client, &format!("{session}\0{agent}"));
        Self { key: key(session, agent), family: Some(key(main_session, "")), kind: Kind::Hooked }
    }

    /// How the journal names it. One that is kept in memory is another one in each process.
    pub(super) fn label(self, process: u64) -> String {
        let seed = if self.kind == Kind::Hooked { 0 } else { process };
        format!("{:016x}", xxh3_64_with_seed(&self.key.to_le_bytes(), seed))
    }
}

impl CallId {
    /// By which a history knows the end of a call from its beginning.
    pub(crate) fn short(self) -> u64 {
        self.key as u64
    }

    /// The id that a client gives both its hook and the server.
    pub(crate) fn named(name: &str) -> Self {
        Self { key: hash("call", name), is_unique: true }
    }

    /// For a client that gives the server no id. Order and spelling may differ on the two ways.
    pub(crate) fn by_arguments(client: &str, arguments: Option<Json<'_>>) -> Self {
        let mut sum = hash("arguments", client);
        for (key, value) in arguments.into_iter().flat_map(Json::members) {
            let mut hasher = Xxh3::new();
            for token in [Token::Key(key)].into_iter().chain(value.tokens()) {
                if let Token::Key(scalar) | Token::Scalar(scalar) = token {
                    hasher.update(scalar.as_str().unwrap_or_else(|| scalar.raw()).as_bytes());
                }
                hasher.update(b"\0");
            }
            sum = sum.wrapping_add(hasher.digest128());
        }
        Self { key: sum, is_unique: false }
    }
}

pub(super) fn hash(kind: &str, name: &str) -> u128 {
    xxh3_128_with_seed(name.as_bytes(), xxh3_64(kind.as_bytes()))
}
