//! Where conversations are kept: in memory, in SQLite if a hook takes part in them, or in Redis if
//! replicas do. Histories, which rules about order go by, are kept apart from them.
//!
//! A store only stores. What a conversation should be told is decided in the gate.

mod conversations;
mod histories;
mod id;
mod key;
mod memory;
mod redis;
mod shared;
mod sqlite;
#[cfg(test)]
mod tests;
mod visit;

pub(crate) use self::redis::{Redis, Session as StoredSession};
pub(crate) use conversations::{Claim, Conversations, now};
pub(crate) use id::{CallId, ConversationId};
pub(crate) use visit::Visit;
