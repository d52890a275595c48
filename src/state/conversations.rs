//! The store of conversations, and claims on what one of them is being told.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use briefgate_gate::{Conversation, Delivery, DeliveryUndo, Mark, Owner, Receipts};
use parking_lot::Mutex;

use super::histories::{self, Histories, HistoryId};
use super::id::{self, CallId, ConversationId, Kind};
use super::key;
use super::memory::Memory;
use super::redis::{self, Redis};
use super::shared::Shared;
use crate::config::Config;
use crate::token::derive;

/// Gives the time since 1970.
pub(crate) type Clock = Box<dyn Fn() -> Duration + Send + Sync>;

pub(crate) struct Conversations {
    /// Also stands in for `shared` or `redis` while that fails.
    memory: Mutex<Memory>,
    shared: Mutex<Shared>,
    pub(super) histories: Histories,
    pub(crate) redis: Option<Arc<Redis>>,
    pub(super) clock: Clock,
    idle: Duration,
    key: OnceLock<Option<[u8; 16]>>,
    /// Tells this process from others, unless they share their conversations.
    process: u64,
}

/// A delivery that is recorded already, so that parallel calls do not repeat it. Unless it is
/// committed, dropping it takes the delivery back.
#[must_use]
pub(crate) struct Claim(pub(super) Option<Box<Pending>>);

pub(super) enum Pending {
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
        Self::with(config, None, Box::new(now))
    }

    /// A store that nobody else sees, in which time stands still.
    pub(crate) fn scratch(config: &Config) -> Arc<Self> {
        Self::scratch_with(config, Box::new(|| Duration::ZERO))
    }

    /// The same with a clock of its own.
    pub(crate) fn scratch_with(config: &Config, clock: Clock) -> Arc<Self> {
        Self::of(config, Histories::in_memory(), None, clock)
    }

    pub(crate) fn with(config: &Config, redis: Option<Arc<Redis>>, clock: Clock) -> Arc<Self> {
        Self::of(config, Histories::new(redis.clone(), config.limits.conversations), redis, clock)
    }

    fn of(
        config: &Config,
        histories: Histories,
        redis: Option<Arc<Redis>>,
        clock: Clock,
    ) -> Arc<Self> {
        let process = now().as_nanos() as u64 ^ u64::from(std::process::id()).rotate_right(22);
        let (most, idle) = (config.limits.conversations, config.gate.idle);
        Arc::new(Self {
            memory: Mutex::new(Memory::new(most, idle)),
            shared: Mutex::new(Shared::new(most, idle)),
            histories,
            clock,
            idle,
            key: OnceLock::new(),
            process: if redis.is_some() { 0 } else { process },
            redis,
        })
    }

    /// What makes and checks this subject's receipts.
    pub(crate) fn receipts(&self, subject: &str) -> Option<Receipts> {
        Some(Receipts::new(self.key_of(subject)?, self.idle))
    }

    /// What our texts to this subject's agents begin with.
    pub(crate) fn mark(&self, subject: &str) -> Mark {
        self.key_of(subject).map_or(Mark::EXAMPLE, |key| Mark::new(&key))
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
        Some((
            value,
            Claim(Some(Box::new(Pending::Recorded { store: Arc::clone(self), id, undo }))),
        ))
    }

    pub(super) fn label(&self, id: ConversationId) -> String {
        id.label(self.process)
    }

    /// On a team's gateway, a caller stands in for a worktree. `subject` is empty for the local user.
    pub(super) fn history_id(&self, owner: &Owner, id: ConversationId, subject: &str) -> HistoryId {
        let key = match (owner, id.family) {
            (Owner::Worktree(root), _) if subject.is_empty() && self.redis.is_none() => {
                id::hash("worktree", root)
            }
            (Owner::Worktree(_), _) => id::hash("caller", subject),
            (Owner::Conversation, Some(family)) => family,
            (Owner::Conversation, None) => id::hash("process", &self.label(id)),
        };
        // One conversation's success must not count for all that such a caller ever has.
        let is_brief = *owner == Owner::Conversation && id.kind == Kind::Unidentified;
        HistoryId { key, lifetime: if is_brief { self.idle } else { histories::LIFETIME } }
    }

    pub(crate) fn forget(&self, id: ConversationId) {
        self.memory.lock().forget(id);
        if id.kind == Kind::Hooked {
            self.shared.lock().forget(id.key);
        }
    }

    /// A hook says which conversation a call belongs to that is on its way to a gateway.
    pub(crate) fn link(&self, call: CallId, conversation: ConversationId) {
        self.shared.lock().link(call.key, conversation, (self.clock)());
    }

    /// Where two conversations are making the same call, it is put down to neither. So one's receipt
    /// never opens a hold for the other.
    pub(crate) fn linked(&self, call: CallId) -> Option<ConversationId> {
        let (mut shared, now) = (self.shared.lock(), (self.clock)());
        match shared.linked(call.key, now)[..] {
            [] => None,
            [conversation] => {
                if !call.is_unique {
                    shared.mark_link_as_used(call.key, now);
                }
                Some(conversation)
            }
            _ => Some(ConversationId::unidentified("several that hooks have named")),
        }
    }

    /// Why what hooks and gateways share could not be read or written, if that has happened.
    pub(crate) fn failure(&self) -> Option<String> {
        self.shared.lock().failure().map(str::to_owned).or_else(|| self.histories.failure())
    }

    pub(super) fn update<T>(
        &self,
        id: ConversationId,
        change: impl FnOnce(&mut Conversation) -> Option<T>,
    ) -> Option<T> {
        let (now, mut change, mut outcome) = ((self.clock)(), Some(change), None);
        if id.kind == Kind::Hooked {
            let once = |stored: &mut _| outcome = change.take().and_then(|change| change(stored));
            self.shared.lock().update(id.key, now, once);
        }
        let Some(change) = change else { return outcome };

        change(self.memory.lock().open(id, now))
    }
}

impl Claim {
    /// The result that carries the delivery has been sent.
    pub(crate) fn commit(mut self) {
        if let Some(Pending::Locked { mut lock, sent }) = self.0.take().map(|pending| *pending) {
            lock.next = sent;
        }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let Some(Pending::Recorded { store, id, undo }) = self.0.take().map(|pending| *pending)
        else {
            return;
        };
        store.update(id, |conversation| {
            conversation.undo(undo);
            Some(())
        });
    }
}
