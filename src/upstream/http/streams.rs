//! A server's event streams: a request's own, a legacy session's, and the one stream of the old
//! HTTP+SSE transport.

use std::time::Duration;

use briefgate_wire::sse::{Event, Events, Oversize};
use briefgate_wire::{Incoming, Message, rpc};
use bytes::{Buf, Bytes};
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderValue, Method};
use reqwest::Response;
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, timeout};

use super::Link;
use crate::net;
use crate::upstream::policy::MOST_RETRIES;
use crate::upstream::{Cause, Failure};

/// The wait before a stream is opened again, unless the server has named one.
const USUAL_RETRY: Duration = Duration::from_secs(1);
const SHORTEST_RETRY: Duration = Duration::from_millis(10);
/// How long a request's stream is polled while not a byte comes of it. A server that has lost the
/// stream may answer every poll with an empty one.
const LONGEST_SILENCE: Duration = Duration::from_secs(10 * 60);
/// A server that cannot replay events may fail rather than refuse, so after this many failures the
/// session's stream is opened afresh.
const MOST_FAILED_REPLAYS: u32 = 3;
/// How long a server gets to show that it has the old transport.
const ENDPOINT_PATIENCE: Duration = Duration::from_secs(5);

pub(super) struct Stream {
    response: Response,
    unread: Bytes,
    events: Events,
    /// When the server last sent anything on it.
    heard: Instant,
    /// Why it ended.
    ending: String,
}

pub(super) fn is_event_stream(response: &Response) -> bool {
    let kind =
        response.headers().get(CONTENT_TYPE).map(|kind| kind.as_bytes().to_ascii_lowercase());
    kind.is_some_and(|kind| kind.starts_with(b"text/event-stream"))
}

impl Link {
    /// Reads a request's stream up to its response. A legacy server may close it early, and go on
    /// where it left off when asked with the last event's id. That is no second request.
    pub(super) async fn follow_request(&self, response: Response, id: u64) -> Result<(), Failure> {
        let mut stream = self.stream(response);
        loop {
            while let Some(event) = stream.next().await {
                self.take(event.map_err(|Oversize| self.oversize())?, Some(id)).await;
                if !self.connection.is_waiting(id) {
                    // Reading on to the end lets the next request use the same socket.
                    _ = timeout(USUAL_RETRY, stream.next()).await;
                    return Ok(());
                }
            }
            if self.is_modern() || stream.events.last_id.is_none() {
                return Err(self.endpoint.broken(&stream.ending));
            }
            if let Err(failure) = self.poll(&mut stream, id).await {
                // The server does not take a lost stream for a cancellation, and would work on.
                self.connection.outbox.push(rpc::cancellation(id, None));
                if failure.cause == Cause::Stale {
                    self.end_session(&failure);
                }
                let lost = self.endpoint.broken("its stream could not be resumed");
                return Err(lost.quoting(". The last try: ", &failure.to_string()));
            }
            if !self.connection.is_waiting(id) {
                return Ok(());
            }
        }
    }

    /// Opens a request's stream again, unless the answer comes on the session's stream meanwhile.
    async fn poll(&self, stream: &mut Stream, id: u64) -> Result<(), Failure> {
        if stream.heard.elapsed() > LONGEST_SILENCE && self.connection.timeout().is_none() {
            let silence = humantime::format_duration(LONGEST_SILENCE);
            return Err(Failure::new(format!("it has been empty for {silence}")));
        }
        let mut failures = 0;
        sleep(stream.retry()).await;
        while self.connection.is_waiting(id) {
            match self.get(stream.events.last_id.as_deref()).await {
                Ok(response) => {
                    stream.resume(response);
                    break;
                }
                Err(failure) if failure.cause == Cause::Stale => return Err(failure),
                Err(failure) if failure.is_passing() && failures < MOST_RETRIES => {
                    failures += 1;
                    sleep(stream.retry().max(failure.pause(failures))).await;
                }
                Err(failure) => return Err(failure),
            }
        }
        Ok(())
    }

    /// Keeps the session's own stream open, if the server offers one.
    pub(super) async fn follow_session(&self, opened: oneshot::Sender<()>) {
        let (mut opened, mut failures) = (Some(opened), 0);
        let mut earlier: Option<Stream> = None;
        loop {
            let last_id = earlier.as_ref().and_then(|stream| stream.events.last_id.as_deref());
            let (outcome, is_resuming) = (self.get(last_id).await, last_id.is_some());
            drop(opened.take());
            let pause = match (outcome, &mut earlier) {
                (Ok(response), earlier) => {
                    if std::mem::take(&mut failures) > 0 && !is_resuming {
                        self.peer.tell_of_gap();
                    }
                    let stream = match earlier {
                        Some(stream) => stream.resume(response),
                        None => earlier.insert(self.stream(response)),
                    };
                    self.drain(stream).await;
                    stream.retry()
                }
                // Servers that have no such stream say so with 405, but also with 400 and 404.
                (Err(failure), None) if matches!(failure.cause, Cause::Refused | Cause::Stale) => {
                    return;
                }
                (Err(failure), _) if failure.cause == Cause::Stale => {
                    self.end_session(&failure);
                    return self.peer.tell_of_gap();
                }
                (Err(failure), earlier) => {
                    failures += 1;
                    if let Some(stream) = earlier
                        && (failure.cause == Cause::Refused || failures >= MOST_FAILED_REPLAYS)
                    {
                        stream.events.last_id = None;
                    }
                    failure
                        .pause(failures)
                        .max(earlier.as_ref().map_or(Duration::ZERO, Stream::retry))
                }
            };
            sleep(pause).await;
        }
    }

    /// The stream of the old transport, if the server has that. Its first event says where to post.
    pub(super) async fn open_old_stream(&self) -> Result<Option<Stream>, Failure> {
        let opening = timeout(ENDPOINT_PATIENCE, async {
            let mut stream = match self.get(None).await {
                Ok(response) => self.stream(response),
                Err(failure) if failure.bars_all() => return Err(failure),
                Err(_) => return Ok(None),
            };
            let first =
                stream.next().await.and_then(Result::ok).filter(|event| event.kind == b"endpoint");
            Ok::<_, Failure>(first.map(|event| (stream, event.data)))
        });
        let Some((stream, path)) = opening.await.unwrap_or(Ok(None))? else { return Ok(None) };
        let url = &self.endpoint.remote.url;
        let inbox = url.join(String::from_utf8_lossy(&path).trim()).ok();
        let inbox = inbox.filter(|inbox| inbox.origin() == url.origin()).ok_or_else(|| {
            let label = &self.peer.label;
            Failure::new(format!(
                "{label} wants its messages sent to another origin, where credentials do not follow"
            ))
        })?;
        self.old_inbox.get_or_init(|| inbox);
        Ok(Some(stream))
    }

    /// Everything that the server says comes on this stream, and the session ends with it.
    pub(super) async fn follow_old_stream(
        &self,
        mut stream: Stream,
        initialize: Message,
        id: u64,
    ) -> Result<(), Failure> {
        let greeting = async {
            if let Err(failure) = self.deliver(initialize, self.peer.start_timeout()).await {
                self.connection.resolve(id, Err(failure));
            }
            std::future::pending().await
        };
        tokio::select! {
            () = self.drain(&mut stream) => self.connection.close(self.endpoint.broken(&stream.ending)),
            () = greeting => {}
        }
        Ok(())
    }

    async fn drain(&self, stream: &mut Stream) {
        while let Some(event) = stream.next().await {
            match event {
                Ok(event) => self.take(event, None).await,
                // It may be any request's response, and that one would wait for ever.
                Err(Oversize) if self.old_inbox.get().is_some() => {
                    return self.connection.close(self.oversize());
                }
                Err(Oversize) => tracing::warn!("{}", self.oversize()),
            }
        }
    }

    async fn take(&self, event: Event, stream: Option<u64>) {
        if event.kind.is_empty() {
            self.receive(Incoming::parse(event.data, self.peer.limits.json_depth), stream).await;
        }
    }

    /// Opens an event stream, after this event if one is given.
    async fn get(&self, last_id: Option<&[u8]>) -> Result<Response, Failure> {
        let mut headers = self.headers();
        headers.insert(ACCEPT, HeaderValue::from_static("text/event-stream"));
        if let Some(id) = last_id.and_then(|id| HeaderValue::from_bytes(id).ok()) {
            headers.insert("last-event-id", id);
        }
        let sent = self.sent("", None);
        match self.endpoint.send(Method::GET, None, headers, None, sent).await? {
            Ok(response) if is_event_stream(&response) => Ok(response),
            Ok(response) => Err(self.endpoint.not_mcp(response.status(), response.headers())),
            Err(rejection) => Err(self.endpoint.failure(&rejection, sent)),
        }
    }

    fn stream(&self, response: Response) -> Stream {
        let events = Events::new(self.peer.limits.message_bytes);
        let ending = "its stream ended".to_owned();
        Stream { response, unread: Bytes::new(), events, heard: Instant::now(), ending }
    }
}

impl Stream {
    async fn next(&mut self) -> Option<Result<Event, Oversize>> {
        // One chunk can hold thousands of events, and other tasks need turns between them.
        tokio::task::consume_budget().await;
        loop {
            let mut rest = &self.unread[..];
            let event = self.events.next(&mut rest);
            self.unread.advance(self.unread.len() - rest.len());
            if event.is_some() {
                return event;
            }
            let chunk = self.response.chunk().await;
            self.unread = chunk.map_err(|error| self.ending = net::describe(error)).ok()??;
            self.heard = Instant::now();
        }
    }

    fn resume(&mut self, response: Response) -> &mut Self {
        self.events.resume();
        self.response = response;
        self
    }

    fn retry(&self) -> Duration {
        self.events.retry.unwrap_or(USUAL_RETRY).max(SHORTEST_RETRY)
    }
}
