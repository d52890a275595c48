//! Requests that we put to a legacy client: sampling, elicitation and roots.
//!
//! Every server numbers its own from the same start, so they go to the client under ids of ours,
//! which also serve as their progress tokens.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use briefgate_wire::rpc::{self, Refusal};
use briefgate_wire::{Json, Kind, Message};
use parking_lot::Mutex;
use tokio::sync::mpsc;

use super::client::Client;
use super::task_ids::Prefix;
use crate::pipe::Outbox;
use crate::upstream::Question;

/// Progress past this, while a question's task waits for its turn, is dropped.
const MOST_WAITING: usize = 16;

pub(crate) struct Questions {
    client: Arc<Client>,
    most: usize,
    last_id: AtomicU64,
    open: Mutex<HashMap<u64, mpsc::Sender<FromClient>>>,
}

/// The client's progress or response, or why that could not be read.
type FromClient = Result<Message, String>;

/// A request that the client has yet to answer. Dropping it cancels it.
pub(crate) struct Asked {
    questions: Arc<Questions>,
    id: u64,
    stream: Option<Outbox>,
    heard: mpsc::Receiver<FromClient>,
}

impl Questions {
    pub(super) fn new(client: Arc<Client>, most: usize) -> Self {
        Self { client, most, last_id: AtomicU64::new(0), open: Mutex::default() }
    }

    /// Starts the ids at a random number. Another replica may serve the same session, and an
    /// answer to one of its questions must fit none of ours.
    pub(super) fn randomize_ids(&self) {
        self.last_id
            .store(u64::from(getrandom::u32().unwrap_or_default() >> 2) + (1 << 29), Relaxed);
    }

    /// Sends the request that `write` makes for an id, on `stream` if that is still open.
    pub(crate) fn ask(
        self: &Arc<Self>,
        stream: Option<&Outbox>,
        write: impl FnOnce(u64) -> Vec<u8>,
    ) -> Result<Asked, Refusal> {
        let mut open = self.open.lock();
        if open.len() >= self.most {
            let reason = "too many requests are waiting for the client (limits.calls_in_flight)";
            return Err(Refusal::internal(reason));
        }
        let (id, (sender, heard)) =
            (self.last_id.fetch_add(1, Relaxed) + 1, mpsc::channel(MOST_WAITING));
        open.insert(id, sender);
        drop(open);
        let asked = Asked { questions: Arc::clone(self), id, stream: stream.cloned(), heard };
        asked.send(write(id));
        Ok(asked)
    }

    /// Puts a legacy server's request to the client, and sees that one of them hears how it ended.
    /// `task_prefix` is what we have put before that server's task ids.
    pub(super) fn relay(
        self: &Arc<Self>,
        mut question: Question,
        stream: Option<&Outbox>,
        task_prefix: Prefix,
    ) {
        let write = |id: u64| {
            let mut edits = task_prefix.add(&question.request);
            if let Some(token) = question.request.progress_token() {
                edits.replace(token, id.to_string());
            }
            question.request.readdress(id.to_string().as_bytes(), edits)
        };
        let mut asked = match self.ask(stream, write) {
            Ok(asked) => asked,
            Err(refusal) => return question.refuse(&refusal),
        };
        tokio::spawn(async move {
            loop {
                tokio::select! {
                    biased;
                    message = asked.next() => match message {
                        Ok(progress) if progress.kind() != Kind::Response => _ = question.report(&progress),
                        Ok(response) => return question.respond(&response, task_prefix.remove(&response)),
                        Err(refusal) => return question.refuse(&refusal),
                    },
                    // The client may be showing a person a dialog for a server that has gone.
                    notice = question.withdrawal() => return asked.cancel(notice.as_ref()),
                }
            }
        });
    }

    /// The client has answered the request with this id, or has tried to.
    pub(super) fn hear_answer(&self, id: Option<Json<'_>>, answer: FromClient) -> Option<()> {
        self.open.lock().remove(&id?.as_u64()?)?.try_send(answer).ok()
    }

    /// The last place in the queue is kept for the answer.
    pub(super) fn hear_progress(&self, progress: Message) -> Option<()> {
        let id = progress.param("progressToken")?.as_u64()?;
        self.open.lock().get(&id).filter(|heard| heard.capacity() > 1)?.try_send(Ok(progress)).ok()
    }

    pub(super) fn forget_all(&self) {
        self.open.lock().clear();
    }
}

impl Asked {
    pub(crate) async fn response(mut self) -> Result<Message, Refusal> {
        loop {
            let message = self.next().await?;
            if message.kind() == Kind::Response {
                return Ok(message);
            }
        }
    }

    async fn next(&mut self) -> Result<Message, Refusal> {
        let message =
            self.heard.recv().await.unwrap_or_else(|| Err("the client has left".to_owned()));
        message.map_err(Refusal::internal)
    }

    /// `notice` is the server's own, if it sent one.
    fn cancel(&self, notice: Option<&Message>) {
        let was_open = self.questions.open.lock().remove(&self.id).is_some();
        if was_open {
            self.send(rpc::cancellation(self.id, notice));
        }
    }

    fn send(&self, message: Vec<u8>) {
        if !self.stream.as_ref().is_some_and(|stream| stream.offer(message.clone())) {
            self.questions.client.push(message);
        }
    }
}

impl Drop for Asked {
    fn drop(&mut self) {
        self.cancel(None);
    }
}
