//! Conversations in this process's memory. All but the latest are packed, to a quarter of their size.

use std::num::NonZeroUsize;
use std::time::Duration;

use briefgate_gate::Conversation;
use lru::LruCache;

use super::id::ConversationId;

const MOST_UNPACKED: usize = 1024;

/// Each conversation is in one of the two, with the time of its last call.
pub(super) struct Memory {
    latest: LruCache<ConversationId, (Conversation, Duration)>,
    packed: LruCache<ConversationId, (Box<[u8]>, Duration)>,
    most: usize,
    idle: Duration,
}

impl Memory {
    /// Past `most`, the longest idle conversation is forgotten, and will be briefed again.
    pub(super) fn new(most: usize, idle: Duration) -> Self {
        let unpacked = NonZeroUsize::new(most.min(MOST_UNPACKED)).unwrap_or(NonZeroUsize::MIN);
        Self { latest: LruCache::sparse(unpacked), packed: LruCache::unbounded(), most, idle }
    }

    pub(super) fn count(&self) -> usize {
        self.latest.len() + self.packed.len()
    }

    /// The conversation, for a call that it makes now.
    pub(super) fn open(&mut self, id: ConversationId, now: Duration) -> &mut Conversation {
        if !self.latest.contains(&id) {
            self.unpack(id, now);
        }
        let (conversation, last_call) = self.latest.get_or_insert_mut(id, || (id.fresh(), now));
        if now.saturating_sub(std::mem::replace(last_call, now)) >= self.idle {
            *conversation = id.fresh();
        }
        conversation
    }

    pub(super) fn forget(&mut self, id: ConversationId) {
        self.latest.pop(&id);
        self.packed.pop(&id);
    }

    fn unpack(&mut self, id: ConversationId, now: Duration) {
        let packed = self.packed.pop(&id);
        let known =
            packed.and_then(|(bytes, then)| Some((postcard::from_bytes(&bytes).ok()?, then)));
        let displaced = self.latest.push(id, known.unwrap_or_else(|| (id.fresh(), now)));
        if let Some((other, (conversation, then))) = displaced {
            let bytes = postcard::to_stdvec(&conversation).unwrap_or_default();
            self.packed.put(other, (bytes.as_slice().into(), then));
        }
        if self.count() > self.most {
            self.packed.pop_lru();
        }
    }
}
