//! A modern client's request to a legacy server. When the server asks something, the client gets
//! `input_required`, and the call is parked, still open at the server, under a `requestState` that
//! cannot be guessed. The client's retry picks it up, so the tool runs once.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use briefgate_wire::rpc::{self, Code, Refusal};
use briefgate_wire::{
    Edits, Json, Message, ToolResult, is_input_request, lacking, round, translate,
};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use super::{Error, Trip, cannot_ask};
use crate::token;
use crate::upstream::{Aside, Exchange, Heard, Question};

/// How long we wait for what a server does next, where it gives no sign of being done: asking the
/// rest of its questions, or acting on an answer. Each is a small part of a round's time.
const SETTLING: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(in super::super) struct Rounds {
    /// By `requestState`, each with when it was parked and the timer that ends it.
    parked: HashMap<String, (Call, Instant, JoinSet<()>)>,
    /// What servers have asked outside any call, as most do for roots when they start. A modern
    /// client can only be asked in a call, so these go first in the server's next one.
    unasked: Vec<(usize, Question)>,
    /// The servers that gave up waiting for roots before there was a call.
    rootless: HashSet<usize>,
}

struct Call {
    /// The server, method and name, which a retry must repeat.
    subject: (usize, String),
    /// `None` until the call has been sent.
    exchange: Option<Exchange>,
    questions: Vec<Question>,
    /// A capability that the server needed and the client lacks.
    missing: Option<&'static str>,
}

impl Trip<'_> {
    pub(super) async fn to_legacy(self, mut edits: Edits) -> Result<Message, Error> {
        let (request, envelope) = (&self.request.message, self.request.envelope());
        let can_ask = round::METHODS.contains(&request.method());
        translate::request_to_legacy(request, &mut edits);
        if let Some(level) = envelope.and_then(|envelope| envelope.log_level) {
            self.upstream.widen_log_level(self.ready, level).await;
        }
        let mut call = match request.param("requestState").filter(|state| !state.is_null()) {
            Some(state) => self.resume(state).await?,
            None => {
                let questions = if can_ask { self.take_unasked().await } else { Vec::new() };
                Call { subject: self.subject(), exchange: None, questions, missing: None }
            }
        };
        loop {
            if let Some(envelope) = envelope.filter(|_| !call.questions.is_empty())
                && call.keep_answerable(envelope.capabilities)
            {
                return Ok(self.park(call)?);
            }
            let exchange = match &mut call.exchange {
                Some(exchange) => exchange,
                unsent => unsent.insert(self.send(std::mem::take(&mut edits)).await?),
            };
            match exchange.next().await {
                Heard::Response(response) => return call.conclude(response?),
                Heard::Aside(Aside::Notice(notice)) => self.pass_notice(notice).await,
                Heard::Aside(Aside::Question(question)) if can_ask => {
                    sleep(SETTLING).await;
                    call.questions.extend([question].into_iter().chain(exchange.take_questions()));
                }
                Heard::Aside(Aside::Question(question)) => {
                    self.session.rounds.lock().keep_for_next_call(self.place(), question);
                }
            }
        }
    }

    /// Answers with `input_required`. Past the limit, the call that has waited longest is cancelled.
    fn park(self, mut call: Call) -> Result<Message, Refusal> {
        let (state, limits) = (token::fresh()?, self.session.config.limits);
        let keys: Vec<String> = call.questions.iter().map(key).collect();
        let questions =
            keys.iter().map(String::as_str).zip(call.questions.iter().map(|q| &q.request));
        let result = Message::ours(rpc::result(b"0", round::result(questions, &state).as_bytes()));

        call.exchange.iter_mut().for_each(|exchange| exchange.set_parked(true));
        let (mut timer, rounds, own) =
            (JoinSet::new(), Arc::downgrade(&self.session.rounds), state.clone());
        timer.spawn(async move {
            sleep(limits.session_idle).await;
            if let Some(rounds) = rounds.upgrade() {
                rounds.lock().parked.remove(&own);
            }
        });
        let parked = &mut self.session.rounds.lock().parked;
        if parked.len() >= limits.calls_in_flight
            && let Some(oldest) =
                parked.iter().min_by_key(|(_, own)| own.1).map(|(state, _)| state.clone())
        {
            parked.remove(&oldest);
        }
        parked.insert(state, (call, Instant::now(), timer));
        result
    }

    /// Takes up a parked call, and gives the server the answers that have come. Any that are missing
    /// will be asked for again.
    async fn resume(self, state: Json<'_>) -> Result<Call, Refusal> {
        let (state, subject) = (state.as_str().unwrap_or_default(), self.subject());
        let parked = {
            let parked = &mut self.session.rounds.lock().parked;
            let is_its_own = parked.get(&*state).is_some_and(|(call, ..)| call.subject == subject);
            is_its_own.then(|| parked.remove(&*state)).flatten()
        };
        let (mut call, ..) = parked.ok_or_else(|| {
            Refusal::invalid_params(
                "this `requestState` is not this request's, or has been used, or has expired \
                 (limits.session_idle); send the request again without it",
            )
        })?;
        let answers = self.request.message.param("inputResponses");
        for question in std::mem::take(&mut call.questions) {
            match answers.and_then(|all| all.get(&key(&question))).filter(|own| own.is_object()) {
                Some(answer) => question.answer(answer),
                None => call.questions.push(question),
            }
        }
        match &mut call.exchange {
            Some(exchange) => {
                exchange.set_parked(false);
                exchange.cancellation = Some(Arc::clone(&self.request.cancellation));
            }
            None => sleep(SETTLING).await,
        }
        Ok(call)
    }

    async fn take_unasked(self) -> Vec<Question> {
        let (rounds, number) = (&self.session.rounds, self.place());
        let is_rootless = {
            let mut rounds = rounds.lock();
            rounds.drop_withdrawn();
            rounds.rootless.remove(&number)
        };
        if is_rootless {
            self.ready
                .connection
                .offer(rpc::notification("notifications/roots/list_changed", None));
            sleep(SETTLING).await;
        }
        let mut rounds = rounds.lock();
        rounds
            .unasked
            .extract_if(.., |(own, _)| *own == number)
            .map(|(_, question)| question)
            .collect()
    }

    fn place(self) -> usize {
        self.session.place(self.upstream.number)
    }

    fn subject(self) -> (usize, String) {
        let request = &self.request.message;
        let name = request.param("name").or(request.param("uri")).and_then(Json::as_str);
        (self.upstream.number, format!("{} {}", request.method(), name.unwrap_or_default()))
    }
}

impl Call {
    /// Refuses the questions that this client cannot answer, and returns whether any are left.
    fn keep_answerable(&mut self, capabilities: Json<'_>) -> bool {
        for mut question in std::mem::take(&mut self.questions) {
            let method = question.request.method().to_owned();
            let missing = lacking(capabilities, &method);
            if missing.is_some() || !is_input_request(&method) {
                self.missing = self.missing.or(missing.filter(|_| self.exchange.is_some()));
                question.refuse(&cannot_ask(&method));
            } else if !question.is_withdrawn() {
                self.questions.push(question);
            }
        }
        !self.questions.is_empty()
    }

    /// A server may do without an answer. If it failed instead, the client is told what it lacks.
    fn conclude(self, response: Message) -> Result<Message, Error> {
        let has_failed = || {
            response
                .result()
                .is_none_or(|own| ToolResult::read(own).is_some_and(ToolResult::is_error))
        };
        let Some(missing) = self.missing.filter(|_| has_failed()) else { return Ok(response) };
        let refusal = Refusal::new(
            Code::MissingCapability,
            format!("this request needs the client's `{missing}` capability"),
        );
        Err(refusal.with_data(format!(r#"{{"requiredCapabilities":{{"{missing}":{{}}}}}}"#)).into())
    }
}

impl Rounds {
    pub(in super::super) fn has(&self, state: &str) -> bool {
        self.parked.contains_key(state)
    }

    pub(in super::super) fn has_any(&self) -> bool {
        !self.parked.is_empty()
    }

    pub(in super::super) fn keep_for_next_call(&mut self, upstream: usize, question: Question) {
        self.drop_withdrawn();
        self.unasked.push((upstream, question));
    }

    /// All of them, for a client that has turned out to be a legacy one.
    pub(in super::super) fn take_unasked(&mut self) -> Vec<(usize, Question)> {
        self.drop_withdrawn();
        std::mem::take(&mut self.unasked)
    }

    fn drop_withdrawn(&mut self) {
        let withdrawn = self.unasked.extract_if(.., |(_, question)| question.is_withdrawn());
        let for_roots = withdrawn.filter(|(_, question)| question.request.method() == "roots/list");
        self.rootless.extend(for_roots.map(|(upstream, _)| upstream));
    }
}

/// A question's key in `inputRequests` is the server's id for it.
fn key(question: &Question) -> String {
    let id = question.request.id();
    id.map(|id| id.as_str().unwrap_or_else(|| id.raw()).into_owned()).unwrap_or_default()
}
