//! One request to a server, and all that the server says in the course of it. An exchange that is
//! dropped before its response arrives is cancelled at the server.

use std::future::poll_fn;
use std::sync::{Arc, OnceLock};

use briefgate_wire::{Edits, JsonBuf, Message, rpc};
use tokio::time::{Instant, sleep_until};

use super::waiter::{Heard, Party, Waiter};
use super::{Connection, Failure, Question};

pub(crate) struct Exchange {
    connection: Arc<Connection>,
    id: u64,
    can_cancel: bool,
    /// The client's own notice, if it cancels, to be passed on with all its fields.
    pub(crate) cancellation: Option<Arc<OnceLock<Message>>>,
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
            token = request.progress_token().map(|theirs| match party {
                // Two clients may choose the same token.
                Party::OneOf { .. } => (theirs, JsonBuf::number(id)),
                Party::Piped | Party::Only => (theirs, theirs.to_buf()),
            });
            let ours = token.as_ref().map(|(_, ours)| ours.clone());
            let last_heard = self.timeout().map(|_| Instant::now());
            Waiter { party: Some(party), token: ours, last_heard, ..Waiter::default() }
        })?;
        token.inspect(|(theirs, ours)| edits.replace(*theirs, ours.json().bytes()));
        let bytes = request.readdress(exchange.id.to_string().as_bytes(), edits);
        tokio::select! {
            biased;
            // If sending fails the server is on its way out, and the reason will come as the response.
            is_sent = self.outbox.send(bytes) => exchange.can_cancel = is_sent,
            failure = self.time_out(exchange.id) => return Err(failure),
        }
        Ok(exchange)
    }

    /// Sends a request of our own.
    pub(super) fn send_ours(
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
        let deadline = || Some(self.state.lock().waiting.get(&id)?.last_heard? + self.timeout()?);
        let Some(limit) = self.timeout().filter(|_| deadline().is_some()) else {
            return std::future::pending().await;
        };
        while let Some(deadline) = deadline().filter(|&deadline| deadline > Instant::now()) {
            sleep_until(deadline).await;
        }
        let (label, limit) = (&self.peer.label, humantime::format_duration(limit));
        Failure::new(format!(
            "{label} did not answer within its `timeout` of {limit}; the call was cancelled, but may have run"
        ))
    }
}

impl Exchange {
    /// Nothing follows the response. Nothing is lost if this is cancelled.
    pub(crate) async fn next(&mut self) -> Heard {
        let hearing = poll_fn(|context| self.with(|waiter| waiter.poll(context)));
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
        self.with(Waiter::take_questions)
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
        if !self.can_cancel || waiter.is_none_or(|waiter| !waiter.is_open()) {
            return;
        }
        let notice = self.cancellation.as_deref().and_then(OnceLock::get);
        self.connection.outbox.push(rpc::cancellation(self.id, notice));
    }
}
