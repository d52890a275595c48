//! Where conversations are kept: in memory, in SQLite if a hook takes part in them, or in Redis if
//! replicas do.
//!
//! A store only stores. What a conversation should be told is decided in the gate.

mod id;
mod key;
mod memory;
mod redis;
mod shared;
#[cfg(test)]
mod tests;
mod visit;

use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use briefgate_gate::{
    BriefingContext, Budget, Conversation, Delivery, DeliveryUndo, Receipts, RuleSet,
};
use compact_str::CompactString;
use parking_lot::Mutex;

pub(crate) use self::redis::{Redis, Session as StoredSession};
pub(crate) use id::{CallId, ConversationId};
pub(crate) use key::derive;
pub(crate) use visit::Visit;

use crate::config::Config;
use id::Kind;
use memory::Memory;
use shared::Shared;

pub(crate) struct Conversations {
    /// Also stands in for `shared` or `redis` while that fails.
    memory: Mutex<Memory>,
    shared: Mutex<Shared>,
    pub(crate) redis: Option<Arc<Redis>>,
    idle: Duration,
    key: OnceLock<Option<[u8; 16]>>,
    /// Tells this process from others, unless they share their conversations.
    process: u64,
}

/// A delivery that is recorded already, so that parallel calls do not repeat it. Unless it is
/// committed, dropping it takes the delivery back.
#[must_use]
pub(crate) struct Claim(Option<Pending>);

enum Pending {
    Recorded {
        store: Arc<Conversations>,
        id: ConversationId,
        undo: DeliveryUndo,
    },
    /// In Redis, with the conversation as it is once the delivery has been sent.
    Locked {
        lock: redis::Lock,
        sent: Vec<u8>,
    },
}

/// The time since 1970, which all processes agree on.
pub(crate) fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

impl Conversations {
    pub(crate) fn new(config: &Config) -> Arc<Self> {
        Self::with(config, None)
    }

    pub(crate) fn with(config: &Config, redis: Option<Arc<Redis>>) -> Arc<Self> {
        let process = now().as_nanos() as u64 ^ u64::from(std::process::id()).rotate_right(22);
        let (most, idle) = (config.limits.conversations, config.gate.idle);
        Arc::new(Self {
            memory: Mutex::new(Memory::new(most, idle)),
            shared: Mutex::new(Shared::new(most, idle)),
            idle,
            key: OnceLock::new(),
            process: if redis.is_some() { 0 } else { process },
            redis,
        })
    }

    /// The present moment. Where no rule stops calls, no key for receipts is made.
    pub(crate) fn occasion(
        &self,
        subject: &str,
        rules: &RuleSet,
        budget: Budget,
    ) -> BriefingContext {
        let key = rules.stopping().next().and_then(|_| self.key_of(subject));
        let receipts = key.map(|key| Receipts::new(key, self.idle));
        BriefingContext { budget, now: now(), receipts }
    }

    /// The secret of a signed-in subject, or the local user's for an empty one.
    pub(crate) fn key_of(&self, subject: &str) -> Option<[u8; 16]> {
        let key = match &self.redis {
            Some(redis) => redis.key(),
            None => (*self.key.get_or_init(key::load))?,
        };
        Some(if subject.is_empty() { key } else { derive(&key, subject) })
    }

    /// How many are in memory.
    pub(crate) fn count(&self) -> usize {
        self.memory.lock().count()
    }

    /// Shows `decide` the conversation, and records the delivery that it returns, with no other
    /// call in between.
    pub(crate) fn claim<T>(
        self: &Arc<Self>,
        id: ConversationId,
        decide: impl FnOnce(&Conversation) -> Option<(T, Delivery)>,
    ) -> Option<(T, Claim)> {
        let (value, undo) = self.update(id, |conversation| {
            let (value, delivery) = decide(conversation)?;
            Some((value, conversation.record(delivery)))
        })?;
        Some((value, Claim(Some(Pending::Recorded { store: Arc::clone(self), id, undo }))))
    }

    pub(crate) fn copy(&self, id: ConversationId) -> Conversation {
        self.update(id, |conversation| Some(conversation.clone())).unwrap_or_default()
    }

    pub(crate) fn label(&self, id: ConversationId) -> CompactString {
        id.label(self.process)
    }

    /// Counts a call that brings no briefing as activity.
    fn touch(&self, id: ConversationId) {
        self.update(id, |_| Some(()));
    }

    pub(crate) fn forget(&self, id: ConversationId) {
        self.memory.lock().forget(id);
        if id.kind == Kind::Hooked {
            self.shared.lock().forget(id.key);
        }
    }

    /// A hook says which conversation a call belongs to that is on its way to a gateway.
    pub(crate) fn link(&self, call: CallId, conversation: ConversationId) {
        self.shared.lock().link(call.0, conversation.key, now());
    }

    pub(crate) fn linked(&self, call: CallId) -> Option<ConversationId> {
        Some(ConversationId { key: self.shared.lock().linked(call.0, now())?, kind: Kind::Hooked })
    }

    /// Why what hooks and gateways share could not be read or written, if that has happened.
    pub(crate) fn failure(&self) -> Option<String> {
        self.shared.lock().failure().map(str::to_owned)
    }

    fn update<T>(
        &self,
        id: ConversationId,
        change: impl FnOnce(&mut Conversation) -> Option<T>,
    ) -> Option<T> {
        let (now, mut change, mut outcome) = (now(), Some(change), None);
        if id.kind == Kind::Hooked {
            let once = |own: &mut _| outcome = change.take().and_then(|change| change(own));
            self.shared.lock().update(id.key, now, once);
        }
        let Some(change) = change else { return outcome };

        change(self.memory.lock().open(id, now))
    }
}

impl Claim {
    /// The result that carries the delivery has been sent.
    pub(crate) fn commit(mut self) {
        if let Some(Pending::Locked { mut lock, sent }) = self.0.take() {
            lock.next = sent;
        }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let Some(Pending::Recorded { store, id, undo }) = self.0.take() else { return };
        store.update(id, |conversation| {
            conversation.undo(undo);
            Some(())
        });
    }
}
