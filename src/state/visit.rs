//! One call's dealings with its conversation, wherever that is kept.
//!
//! In Redis, a conversation is read once, and a call with nothing to tell it does no more. One that
//! has something locks it, and the delivery is written only when the result has been sent. Until then
//! other calls that would tell the same wait. So if a replica dies with a briefing on its way, the
//! lock lapses and the next call brings that briefing.

use std::sync::Arc;
use std::time::{Duration, Instant};

use briefgate_gate::{Conversation, Delivery, History, Owner};
use parking_lot::Mutex;

use super::conversations::{Claim, Conversations, Pending};
use super::id::ConversationId;
use super::redis::{LEASE, Redis, Session};

const FIRST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);

pub(crate) struct Visit<'a> {
    store: &'a Arc<Conversations>,
    id: ConversationId,
    /// The conversation as Redis last had it. `None` without Redis, and while it is down.
    stored: Mutex<Option<Vec<u8>>>,
}

impl Conversations {
    /// For a process that has no Redis. Nothing that such a visit does ever waits.
    pub(crate) fn local_visit(self: &Arc<Self>, id: ConversationId) -> Visit<'_> {
        Visit { store: self, id, stored: Mutex::new(None) }
    }

    /// `None` if another replica has ended the session.
    pub(crate) async fn visit(
        self: &Arc<Self>,
        id: ConversationId,
        session: Option<&Session>,
    ) -> Option<Visit<'_>> {
        let read = match &self.redis {
            Some(redis) => Box::pin(redis.read(id.key, session)).await,
            None => None,
        };
        let (stored, has_ended) = read.unzip();
        (has_ended != Some(true)).then(|| Visit { store: self, id, stored: Mutex::new(stored) })
    }
}

impl Visit<'_> {
    pub(crate) fn now(&self) -> Duration {
        (self.store.clock)()
    }

    /// How the journal names the conversation.
    pub(crate) fn label(&self) -> String {
        self.store.label(self.id)
    }

    /// Why what hooks share could not be read or written, if that has happened.
    pub(crate) fn failure(&self) -> Option<String> {
        self.store.failure()
    }

    /// The conversation as it is on this machine.
    pub(crate) fn copy(&self) -> Conversation {
        self.store.update(self.id, |conversation| Some(conversation.clone())).unwrap_or_default()
    }

    /// For a conversation whose client has taken some rules out of the model's context.
    pub(crate) fn forget_rules(&self, names: &[String]) {
        self.store.update(self.id, |conversation| {
            conversation.forget_rules(names);
            Some(())
        });
    }

    /// Reads or alters the history of the conversation, or of a worktree that `subject` works in.
    /// `None` if that fails.
    pub(crate) async fn history<T>(
        &self,
        owner: &Owner,
        subject: &str,
        change: impl Fn(&mut History) -> T,
    ) -> Option<T> {
        let id = self.store.history_id(owner, self.id, subject);
        self.store.histories.update(id, self.now(), change).await
    }

    /// A call has run, and a history could not be told.
    pub(crate) fn note_lost_history(&self) {
        self.store.histories.note_loss(self.now());
    }

    /// As [`Conversations::claim`], but `decide` is asked again if another replica came between.
    pub(crate) async fn claim<T>(
        &self,
        mut decide: impl FnMut(&Conversation) -> Option<(T, Delivery)>,
    ) -> Option<(T, Claim)> {
        if let Some(redis) = &self.store.redis
            && let Some(outcome) = Box::pin(self.claim_in(redis, &mut decide)).await
        {
            return outcome;
        }
        self.store.claim(self.id, decide)
    }

    /// Counts a call that brings no briefing as activity. In Redis, reading it has done so.
    pub(crate) fn touch(&self) {
        if self.stored.lock().is_none() {
            self.store.update(self.id, |_| Some(()));
        }
    }

    /// `None` if Redis has failed, or the conversation stays locked. Then memory stands in.
    async fn claim_in<T>(
        &self,
        redis: &Arc<Redis>,
        decide: &mut impl FnMut(&Conversation) -> Option<(T, Delivery)>,
    ) -> Option<Option<(T, Claim)>> {
        let (began, mut pause) = (Instant::now(), FIRST_PAUSE);
        let encode = |conversation: &Conversation| postcard::to_stdvec(conversation).ok();
        loop {
            let stored = self.stored.lock().clone()?;
            let mut conversation =
                postcard::from_bytes(&stored).unwrap_or_else(|_| self.id.fresh());
            let Some((value, delivery)) = decide(&conversation) else { return Some(None) };
            let before = encode(&conversation)?;
            let undo = conversation.record(delivery);
            let sent = encode(&conversation)?;
            if sent == before {
                return Some(Some((value, Claim(None))));
            }
            match redis.lock(self.id.key, stored).await? {
                Ok(mut lock) => {
                    conversation.undo(undo);
                    lock.next = encode(&conversation)?;
                    *self.stored.lock() = Some(sent.clone());
                    return Some(Some((
                        value,
                        Claim(Some(Box::new(Pending::Locked { lock, sent }))),
                    )));
                }
                Err(_) if began.elapsed() > 2 * LEASE => return None,
                Err(latest) => {
                    let is_same = self.stored.lock().replace(latest.clone()) == Some(latest);
                    if is_same {
                        tokio::time::sleep(pause).await;
                        pause = LONGEST_PAUSE.min(2 * pause);
                    }
                }
            }
        }
    }
}
