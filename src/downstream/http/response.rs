//! Our HTTP responses. A request's answer is plain JSON, unless something comes before it or it
//! takes long. Then it is an event stream.

use std::convert::Infallible;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use briefgate_wire::rpc::{Code, Refusal};
use briefgate_wire::{Era, Incoming, Json, sse};
use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::header::{CACHE_CONTROL, CONTENT_TYPE};
use http::{HeaderName, HeaderValue, StatusCode};
use http_body_util::{Either, Full};
use hyper::body::Frame;
use tokio::sync::oneshot;
use tokio::task::AbortHandle;
use tokio::time::{Instant, Interval, MissedTickBehavior, interval_at, timeout};

use super::session::Lease;
use crate::downstream::connection::{self, Connection, Return};
use crate::pipe::{Outbox, Outgoing};

pub(super) type Request = http::Request<hyper::body::Incoming>;
pub(super) type Response = http::Response<Body>;

/// Clients and proxies give up on a response that stays silent, and we learn that a client has
/// vanished only by writing to it.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

pub(super) type Body = Either<Full<Bytes>, Events>;

/// A request that never reaches a session.
pub(super) struct Rejection {
    status: StatusCode,
    headers: Vec<(HeaderName, HeaderValue)>,
    body: Vec<u8>,
}

/// A POST that a session is working on.
pub(super) struct Pending {
    _seat: Lease,
    era: Era,
    is_subscription: bool,
    /// `None` for a client that cannot read an event stream.
    asides: Option<Outgoing>,
    /// `None` once it has been heard.
    outcome: Option<oneshot::Receiver<connection::Response>>,
    answer: Option<connection::Response>,
    task: Option<AbortHandle>,
}

enum Next {
    Aside(Vec<u8>),
    Answer(connection::Response),
    End,
}

pub(super) struct Events {
    first: Option<Bytes>,
    source: Source,
    keep_alive: Interval,
    /// Once this completes, the stream ends with whatever it has not yet sent.
    end: Option<BoxFuture<'static, ()>>,
}

enum Source {
    Request(Pending),
    /// With the number of its GET.
    Session(Lease, u64),
}

impl Pending {
    pub(super) async fn begin(
        session: Lease,
        connection: &Arc<Connection>,
        incoming: Incoming,
        era: Era,
        can_stream: bool,
    ) -> Self {
        let (stream, asides) = can_stream.then(Outbox::new).unzip();
        let (back, outcome) = oneshot::channel();
        let is_subscription = matches!(&incoming, Incoming::Single(Ok(own)) if own.method() == "subscriptions/listen");
        let task = connection.accept(incoming, Return::Own(back), stream).await;
        Self {
            _seat: session,
            era,
            is_subscription,
            asides,
            outcome: Some(outcome),
            answer: None,
            task,
        }
    }

    pub(super) async fn response(mut self) -> Response {
        let patience = if self.asides.is_some() { KEEP_ALIVE } else { Duration::MAX };
        match timeout(patience, poll_fn(|context| self.poll_next(context))).await {
            Ok(Next::End) => empty(StatusCode::ACCEPTED),
            Ok(Next::Answer(answer)) => json(status(self.era, answer.error_code), answer.message),
            Ok(Next::Aside(aside)) => events(sse::event(aside).into(), Source::Request(self)),
            Err(_) => events(sse::KEEP_ALIVE.into(), Source::Request(self)),
        }
    }

    /// The answer is looked at first and given last, so that nothing sent before it can be missed.
    fn poll_next(&mut self, context: &mut Context<'_>) -> Poll<Next> {
        if let Some(Poll::Ready(answer)) =
            self.outcome.as_mut().map(|own| Pin::new(own).poll(context))
        {
            (self.outcome, self.answer) = (None, answer.ok());
        }
        match self.asides.as_mut().map(|asides| asides.poll_next(context)) {
            Some(Poll::Ready(Some(aside))) => Poll::Ready(Next::Aside(aside.message)),
            _ if self.outcome.is_some() => Poll::Pending,
            Some(Poll::Pending) if !self.asides.as_ref().is_some_and(Outgoing::is_empty) => {
                Poll::Pending
            }
            _ => {
                self.asides = None;
                Poll::Ready(self.answer.take().map_or(Next::End, Next::Answer))
            }
        }
    }
}

/// A modern client cancels by leaving. A legacy one has to say so, and its call runs on.
impl Drop for Pending {
    fn drop(&mut self) {
        if self.era == Era::Modern && self.outcome.is_some() {
            self.task.iter().for_each(AbortHandle::abort);
        }
    }
}

impl Events {
    /// Whether it would go on for as long as the client stays.
    pub(super) fn is_endless(&self) -> bool {
        match &self.source {
            Source::Request(pending) => pending.is_subscription,
            Source::Session(..) => true,
        }
    }

    pub(super) fn end_at(&mut self, end: BoxFuture<'static, ()>) {
        self.end = Some(end);
    }
}

impl hyper::body::Body for Events {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let Self { first, source, keep_alive, end } = self.get_mut();
        if end.as_mut().is_some_and(|end| end.as_mut().poll(context).is_ready()) {
            // A future that has completed must not be polled again.
            *end = Some(Box::pin(std::future::ready(())));
            return Poll::Ready(None);
        }
        let bytes = match first
            .take()
            .map_or_else(|| source.poll_next(context), |first| Poll::Ready(Some(first)))
        {
            Poll::Ready(bytes) => bytes,
            Poll::Pending => {
                ready!(keep_alive.poll_tick(context));
                Some(sse::KEEP_ALIVE.into())
            }
        };
        Poll::Ready(bytes.map(|bytes| Ok(Frame::data(bytes))))
    }
}

impl Source {
    fn poll_next(&mut self, context: &mut Context<'_>) -> Poll<Option<Bytes>> {
        let message = match self {
            Self::Request(pending) => match ready!(pending.poll_next(context)) {
                Next::Aside(message) | Next::Answer(connection::Response { message, .. }) => {
                    Some(message)
                }
                Next::End => None,
            },
            Self::Session(session, number) => match &mut *session.unsent.lock() {
                (unsent, latest) if latest == number => {
                    ready!(unsent.poll_next(context)).map(|own| own.message)
                }
                _ => None,
            },
        };
        Poll::Ready(message.map(|message| sse::event(message).into()))
    }
}

/// A client that opens the stream again has lost the earlier one, so the newest takes over.
pub(super) fn session_stream(session: Lease) -> Response {
    let number = {
        let (_, latest) = &mut *session.unsent.lock();
        *latest += 1;
        *latest
    };
    events(sse::KEEP_ALIVE.into(), Source::Session(session, number))
}

pub(super) fn empty(status: StatusCode) -> Response {
    let mut response = Response::new(Either::Left(Full::default()));
    *response.status_mut() = status;
    response
}

pub(super) fn json(status: StatusCode, body: Vec<u8>) -> Response {
    let mut response = empty(status).map(|_| Either::Left(body.into()));
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

fn events(first: Bytes, source: Source) -> Response {
    let mut keep_alive = interval_at(Instant::now() + KEEP_ALIVE, KEEP_ALIVE);
    keep_alive.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut response =
        Response::new(Either::Right(Events { first: Some(first), source, keep_alive, end: None }));
    let headers = response.headers_mut();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("text/event-stream"));
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-cache"));
    headers.insert("x-accel-buffering", HeaderValue::from_static("no"));
    response
}

/// The modern era shows a few errors in the status too. To a legacy client, 404 means that its
/// session has ended.
fn status(era: Era, error_code: Option<i32>) -> StatusCode {
    let is = |code: Code| era == Era::Modern && error_code == Some(code as i32);
    if is(Code::MethodNotFound) {
        StatusCode::NOT_FOUND
    } else if is(Code::HeaderMismatch)
        || is(Code::MissingCapability)
        || is(Code::UnsupportedVersion)
    {
        StatusCode::BAD_REQUEST
    } else {
        StatusCode::OK
    }
}

impl Rejection {
    pub(super) fn new(status: StatusCode, reason: impl Into<String>) -> Self {
        let body = Refusal::new(Code::InvalidRequest, reason).response(None);
        Self { status, headers: Vec::new(), body }
    }

    pub(super) fn with(mut self, name: HeaderName, value: &str) -> Self {
        self.headers.extend(HeaderValue::try_from(value).map(|value| (name, value)));
        self
    }

    pub(super) fn of(refusal: Refusal, id: Option<Json<'_>>) -> Self {
        let body = refusal.response(id.map(Json::bytes));
        Self { status: StatusCode::BAD_REQUEST, headers: Vec::new(), body }
    }
}

impl From<Rejection> for Response {
    fn from(rejection: Rejection) -> Self {
        let mut response = json(rejection.status, rejection.body);
        for (name, value) in rejection.headers {
            response.headers_mut().append(name, value);
        }
        response
    }
}
