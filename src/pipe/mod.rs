//! Messages over a byte stream, a line each. Clients and servers are both reached this way.
//!
//! Reading and writing are separate tasks. If one task did both, a peer that writes before it reads
//! could leave the two of us waiting on each other.

mod inbox;
mod outbox;

pub(crate) use inbox::Inbox;
pub(crate) use outbox::{Outbox, Outgoing, Queued};
