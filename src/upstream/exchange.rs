//! One request to a server, and all that the server says in the course of it. An exchange that is
//! dropped before its response arrives is cancelled at the server.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, Waker};

use briefgate_wire::{Edits, JsonBuf, Message, rpc};
use tokio::time::{Instant, sleep_until};

use super::{Connection, Failure, Question};

/// How much may wait for a client that is not reading. Past it, notifications are dropped, so that
/// the server's other clients are not held up.
const MOST_BYTES_WAITING: usize = 4 << 20;

/// Who is behind a request, as far as that decides who hears the server's asides.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Party {
    /// The server's only client, which has one pipe for everything. Listeners hear its asides.
    Piped,
    /// The server's only client.
    Only,
    /// One of several. Modern clients that announce one name are one caller, and of its requests
    /// only those with the same `client` are known to be one client's.
    OneOf { caller: u64, client: u128 },
}

/// What a server says besides responses.
pub(crate) enum Aside {
    Notice(Message),
    Question(Question),
}

pub(crate) enum Heard {
    Aside(Aside),
    /// It still has our id.
    Response(Result<Message, Failure>),
}

pub(crate) struct Exchange {
    connection: Arc<Connection>,
    id: u64,
    can_cancel: bool,
    /// The client's own notice, if it cancels, to be passed on with all its fields.
    pub(crate) cancellation: Option<Arc<OnceLock<Message>>>,
}

/// An exchange as its connection knows it.
#[derive(Default)]
pub(super) struct Waiter {
    /// `None` for an errand of ours.
    pub(super) party: Option<Party>,
    /// The progress token that the server knows.
    pub(super) token: Option<JsonBuf>,
    pub(super) is_subscription: bool,
    /// Its client has been asked something, and has not come back yet.
    pub(super) is_parked: bool,
    /// For a request with a time limit: when we last heard of it.
    active: Option<Instant>,
    asides: VecDeque<Aside>,
    bytes: usize,
    response: Option<Result<Message, Failure>>,
    is_answered: bool,
    waker: Option<Waker>,
}

impl Connection {
    /// Sends a client's request with `edits` made.
    pub(crate) async fn forward(
        self: &Arc<Self>,
        request: &Message,
        mut edits: Edits,
        party: Party,
    ) -> Result<Exchange, Failure> {
        let mut token = None;
        let mut exchange = self.register(|id| {
            token = request.progress_token().map(|own| match party {
                // Two clients may choose the same token.
                Party::OneOf { .. } => (own, JsonBuf::number(id)),
                Party::Piped | Party::Only => (own, own.to_buf()),
            });
            Waiter {
                party: Some(party),
                token: token.as_ref().map(|(_, ours)| ours.clone()),
                active: self.timeout.map(|_| Instant::now()),
                ..Waiter::default()
            }
        })?;
        token.inspect(|(own, ours)| edits.replace(*own, ours.json().bytes()));
        let bytes = request.readdress(exchange.id.to_string().as_bytes(), edits);
        tokio::select! {
            biased;
            // If sending fails the server is on its way out, and the reason will come as the response.
            sent = self.outbox.send(bytes) => exchange.can_cancel = sent.is_ok(),
            failure = self.time_out(exchange.id) => return Err(failure),
        }
        Ok(exchange)
    }

    /// Sends a request of our own.
    pub(super) fn errand(
        self: &Arc<Self>,
        method: &str,
        params: &[u8],
    ) -> Result<Exchange, Failure> {
        let is_subscription = method == "subscriptions/listen";
        let mut exchange = self.register(|_| Waiter { is_subscription, ..Waiter::default() })?;
        exchange.can_cancel = !["initialize", "server/discover"].contains(&method);
        self.outbox.push(rpc::request(exchange.id, method, params));
        Ok(exchange)
    }

    fn register(self: &Arc<Self>, waiter: impl FnOnce(u64) -> Waiter) -> Result<Exchange, Failure> {
        let mut state = self.state.lock();
        if let Some((failure, _)) = &state.end {
            return Err(failure.clone());
        }
        state.last_id += 1;
        let (id, waiter) = (state.last_id, waiter(state.last_id));
        state.is_used |= waiter.party.is_some();
        state.waiting.insert(id, waiter);
        Ok(Exchange { connection: Arc::clone(self), id, can_cancel: false, cancellation: None })
    }

    /// Returns when the request has gone without progress for as long as the server's `timeout`.
    async fn time_out(&self, id: u64) -> Failure {
        let deadline = || Some(self.state.lock().waiting.get(&id)?.active? + self.timeout?);
        let Some(limit) = self.timeout.filter(|_| deadline().is_some()) else {
            return std::future::pending().await;
        };
        while let Some(deadline) = deadline().filter(|&deadline| deadline > Instant::now()) {
            sleep_until(deadline).await;
        }
        let (label, limit) = (&self.label, humantime::format_duration(limit));
        Failure::new(format!(
            "{label} did not answer within its `timeout` of {limit}; the call was cancelled, but may have run"
        ))
    }
}

impl Exchange {
    /// Nothing follows the response. Nothing is lost if this is cancelled.
    pub(crate) async fn next(&mut self) -> Heard {
        let hearing = poll_fn(|context| self.with(|waiter| waiter.poll(context)));
        if self.connection.timeout.is_none() {
            return hearing.await;
        }
        tokio::select! {
            biased;
            heard = hearing => heard,
            failure = self.connection.time_out(self.id) => Heard::Response(Err(failure)),
        }
    }

    /// The response, for a request whose asides mean nothing to us.
    pub(crate) async fn response(mut self) -> Result<Message, Failure> {
        loop {
            if let Heard::Response(response) = self.next().await {
                return response;
            }
        }
    }

    /// The questions that have come and not been heard yet.
    pub(crate) fn take_questions(&mut self) -> Vec<Question> {
        let mut questions = Vec::new();
        self.with(|waiter| {
            for aside in std::mem::take(&mut waiter.asides) {
                match aside {
                    Aside::Question(question) => questions.push(question),
                    notice => waiter.asides.push_back(notice),
                }
            }
        });
        questions
    }

    /// The time that a call spends parked does not count against its limit.
    pub(crate) fn set_parked(&mut self, is_parked: bool) {
        self.with(|waiter| {
            waiter.is_parked = is_parked;
            waiter.note_activity();
        });
    }

    fn with<T>(&self, work: impl FnOnce(&mut Waiter) -> T) -> T {
        work(self.connection.state.lock().waiting.entry(self.id).or_default())
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        let waiter = self.connection.state.lock().waiting.remove(&self.id);
        if !self.can_cancel || waiter.is_none_or(|waiter| waiter.is_answered) {
            return;
        }
        let notice = self.cancellation.as_deref().and_then(OnceLock::get);
        self.connection.outbox.push(rpc::cancellation(self.id, notice));
    }
}

impl Waiter {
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
        self.active = self.active.map(|_| Instant::now());
    }

    /// Questions have a bound of their own.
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

    fn poll(&mut self, context: &Context<'_>) -> Poll<Heard> {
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
