//! Our HTTP responses. A request's answer is plain JSON, unless something comes before it or it
//! takes long. Then it is an event stream.

use std::convert::Infallible;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use briefgate_wire::rpc::{Code, Refusal};
use briefgate_wire::{Era, Incoming, Json, sse};
use bytes::Bytes;
use futures_util::future::OptionFuture;
use futures_util::{Stream, StreamExt, stream};
use http::header::{CACHE_CONTROL, CONTENT_TYPE};
use http::{HeaderName, HeaderValue, StatusCode};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::Frame;
use tokio::sync::oneshot;
use tokio::task::AbortHandle;
use tokio::time::timeout;

use super::session::Lease;
use crate::downstream::connection::{Connection, Return};
use crate::pipe::{Outbox, Outgoing};
use crate::proxy::Reply;

pub(super) type Request = http::Request<hyper::body::Incoming>;
pub(super) type Response = http::Response<UnsyncBoxBody<Bytes, Infallible>>;

/// Clients and proxies give up on a response that stays silent, and we learn that a client has
/// vanished only by writing to it.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

/// The response to a request that never reaches a session.
pub(super) struct Rejection(pub(super) Box<Response>);

/// The extension that marks a response as an event stream.
#[derive(Clone, Copy)]
pub(super) struct EventStream {
    /// Whether it would go on for as long as the client stays.
    pub(super) is_endless: bool,
}

/// A POST that a session is working on.
struct Pending {
    _lease: Lease,
    /// What is said about the request before its answer. `None` if the client cannot read a stream.
    asides: Option<Outgoing>,
    answer: oneshot::Receiver<Reply>,
    /// The request's task, if dropping this cancels it.
    task: Option<AbortHandle>,
}

enum Next {
    Aside(Vec<u8>),
    /// `None` for a POST that needs no answer, or was cancelled.
    Answer(Option<Reply>),
}

/// Gives a POST's messages to a session, and responds with what comes of them.
pub(super) async fn answer(
    lease: Lease,
    connection: &Arc<Connection>,
    incoming: Incoming,
    era: Era,
    can_stream: bool,
) -> Response {
    let (stream, asides) = can_stream.then(Outbox::new).unzip();
    let (back, answer) = oneshot::channel();
    let is_endless = incoming.single().is_some_and(|it| it.method() == "subscriptions/listen");
    let task = connection.accept(incoming, Return::Channel(back), stream).await;
    // A modern client cancels by leaving. A legacy one has to say so, and its call runs on.
    let task = task.filter(|_| era == Era::Modern);
    let mut pending = Pending { _lease: lease, asides, answer, task };

    let patience = if can_stream { KEEP_ALIVE } else { Duration::MAX };
    let first = match timeout(patience, pending.next()).await {
        Ok(Next::Answer(None)) => return empty(StatusCode::ACCEPTED),
        Ok(Next::Answer(Some(reply))) => {
            return json(status(era, reply.error_code), reply.response);
        }
        Ok(Next::Aside(aside)) => sse::event(aside),
        Err(_) => sse::KEEP_ALIVE.into(),
    };
    let rest =
        stream::unfold(Some(pending), async |mut pending| match pending.as_mut()?.next().await {
            Next::Aside(aside) => Some((aside, pending)),
            Next::Answer(reply) => Some((reply?.response, None)),
        });
    events(first, rest, is_endless)
}

impl Pending {
    /// Asides come first, and all calls run on this thread, so the answer never overtakes one.
    async fn next(&mut self) -> Next {
        let aside = OptionFuture::from(self.asides.as_mut().map(Outgoing::next));
        tokio::select! {
            biased;
            Some(Some(aside)) = aside => Next::Aside(aside.message),
            answer = &mut self.answer => Next::Answer(answer.ok()),
        }
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        self.task.iter().for_each(AbortHandle::abort);
    }
}

/// A client that opens the stream again has lost the earlier one, so the newest takes over.
pub(super) fn session_stream(session: Lease) -> Response {
    let number = {
        let (_, latest) = &mut *session.unsent.lock();
        *latest += 1;
        *latest
    };
    let unsent = stream::poll_fn(move |context| match &mut *session.unsent.lock() {
        (unsent, latest) if *latest == number => unsent.poll_next(context),
        _ => Poll::Ready(None),
    });
    events(sse::KEEP_ALIVE.into(), unsent.map(|queued| queued.message), true)
}

pub(super) fn empty(status: StatusCode) -> Response {
    let mut response = Response::default();
    *response.status_mut() = status;
    response
}

pub(super) fn whole(status: StatusCode, kind: &'static str, body: impl Into<Bytes>) -> Response {
    let mut response = empty(status).map(|_| Full::new(body.into()).boxed_unsync());
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(kind));
    response
}

pub(super) fn json(status: StatusCode, body: Vec<u8>) -> Response {
    whole(status, "application/json", body)
}

/// An event stream that begins with the bytes `first`, and then has an event for each message.
fn events(
    first: Vec<u8>,
    messages: impl Stream<Item = Vec<u8>> + Send + 'static,
    is_endless: bool,
) -> Response {
    let rest = stream::unfold(messages.boxed(), async |mut messages| {
        match timeout(KEEP_ALIVE, messages.next()).await {
            Ok(message) => Some((sse::event(message?), messages)),
            Err(_) => Some((sse::KEEP_ALIVE.into(), messages)),
        }
    });
    let frames = stream::iter([first]).chain(rest).map(|bytes| Ok(Frame::data(bytes.into())));
    let mut response = Response::new(StreamBody::new(frames).boxed_unsync());
    response.extensions_mut().insert(EventStream { is_endless });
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
        Self(json(status, Refusal::new(Code::InvalidRequest, reason).response(None)).into())
    }

    pub(super) fn of(refusal: Refusal, id: Option<Json<'_>>) -> Self {
        Self(json(StatusCode::BAD_REQUEST, refusal.response(id.map(Json::bytes))).into())
    }

    pub(super) fn with(mut self, name: HeaderName, value: &str) -> Self {
        if let Ok(value) = HeaderValue::try_from(value) {
            self.0.headers_mut().append(name, value);
        }
        self
    }
}
