//! A request that waits on a connection, and what the server has said to it so far.

use std::collections::VecDeque;
use std::task::{Context, Poll, Waker};

use briefgate_wire::{JsonBuf, Message};
use tokio::time::Instant;

use super::{Failure, Question};

/// How much may wait for a client that is not reading. Past it, notifications are dropped, so that
/// the server's other clients are not held up.
const MOST_BYTES_WAITING: usize = 4 << 20;

/// Which client made a request. That decides who gets the progress, log lines and questions that
/// a server sends meanwhile, since a legacy server on stdio does not say which call they are from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Party {
    /// The server's only client, which has one pipe for everything. So the server's
    /// messages need not be matched to a call, and go to the listeners.
    Piped,
    /// The server's only client.
    Only,
    /// One of several. Modern clients that announce one name are one caller, and of its requests
    /// only those with the same `client` are known to be one client's.
    OneOf { caller: u64, client: u128 },
}

/// A message from a server that is no response: a notification, or a request to its client.
pub(crate) enum Aside {
    Notice(Message),
    Question(Question),
}

pub(crate) enum Heard {
    Aside(Aside),
    /// The response still has the id under which we sent the request.
    Response(Result<Message, Failure>),
}

#[derive(Default)]
pub(super) struct Waiter {
    /// `None` for a request of our own.
    pub(super) party: Option<Party>,
    /// The progress token that the server knows.
    pub(super) token: Option<JsonBuf>,
    pub(super) is_subscription: bool,
    /// Its client has been asked something, and has not come back yet.
    pub(super) is_parked: bool,
    /// For a request with a time limit: when we last heard of it.
    pub(super) last_heard: Option<Instant>,
    pub(super) asides: VecDeque<Aside>,
    pub(super) bytes: usize,
    pub(super) response: Option<Result<Message, Failure>>,
    pub(super) is_answered: bool,
    pub(super) waker: Option<Waker>,
}

impl Waiter {
    pub(super) fn take_questions(&mut self) -> Vec<Question> {
        let mut questions = Vec::new();
        for aside in std::mem::take(&mut self.asides) {
            match aside {
                Aside::Question(question) => questions.push(question),
                notice => self.asides.push_back(notice),
            }
        }
        questions
    }

    pub(super) fn is_open(&self) -> bool {
        !self.is_answered
    }

    pub(super) fn hears_asides(&self) -> bool {
        self.is_open() && self.party.is_some_and(|party| party != Party::Piped)
    }

    pub(super) fn caller(&self) -> Option<u64> {
        match self.party? {
            Party::OneOf { caller, .. } => Some(caller),
            Party::Piped | Party::Only => None,
        }
    }

    pub(super) fn note_activity(&mut self) {
        self.last_heard = self.last_heard.map(|_| Instant::now());
    }

    /// A question is never dropped here, since `limits.calls_in_flight` already bounds them.
    pub(super) fn hear(&mut self, aside: Aside) {
        if self.bytes < MOST_BYTES_WAITING || matches!(aside, Aside::Question(_)) {
            self.bytes += aside.notice_bytes();
            self.asides.push_back(aside);
            self.waker.take().into_iter().for_each(Waker::wake);
        }
    }

    pub(super) fn finish(&mut self, response: Result<Message, Failure>) {
        if !std::mem::replace(&mut self.is_answered, true) {
            self.response = Some(response);
            self.waker.take().into_iter().for_each(Waker::wake);
        }
    }

    pub(super) fn poll(&mut self, context: &Context<'_>) -> Poll<Heard> {
        let aside = self.asides.pop_front().inspect(|aside| self.bytes -= aside.notice_bytes());
        let heard = aside.map(Heard::Aside).or_else(|| self.response.take().map(Heard::Response));
        self.waker = heard.is_none().then(|| context.waker().clone());
        heard.map_or(Poll::Pending, Poll::Ready)
    }
}

impl Aside {
    fn notice_bytes(&self) -> usize {
        match self {
            Self::Notice(notice) => notice.json().bytes().len(),
            Self::Question(_) => 0,
        }
    }
}
