//! A client's request, and the reply to it in the client's era.

use std::sync::{Arc, OnceLock};

use briefgate_wire::rpc::{self, Refusal};
use briefgate_wire::{Edits, Envelope, Era, Json, Message, translate};

use crate::agents;
use crate::pipe::Outbox;

pub(crate) struct Request {
    pub(crate) message: Message,
    pub(crate) era: Era,
    /// Where messages about this request go, if the transport gives it a stream of its own.
    pub(crate) stream: Option<Outbox>,
    /// The client's own notice, if it cancels, to be passed on with all its fields.
    pub(crate) cancellation: Arc<OnceLock<Message>>,
}

pub(crate) struct Reply {
    pub(crate) response: Vec<u8>,
    pub(crate) error_code: Option<i32>,
}

impl Request {
    pub(crate) fn new(message: Message, stream: Option<Outbox>) -> Self {
        let era =
            if matches!(Envelope::read(&message), Ok(None)) { Era::Legacy } else { Era::Modern };
        Self { message, era, stream, cancellation: Arc::default() }
    }

    /// The same request, with the same stream and cancellation, but with an edited message.
    pub(crate) fn with_message(&self, message: Message) -> Self {
        let cancellation = Arc::clone(&self.cancellation);
        Self { cancellation, ..Self::new(message, self.stream.clone()) }
    }

    /// Whether the model sees the reply. It may not if a script made the request.
    pub(crate) fn is_seen(&self) -> bool {
        !self.message.meta().is_some_and(agents::is_from_script)
    }

    pub(crate) fn id(&self) -> &[u8] {
        self.message.id().map_or(b"null", Json::bytes)
    }

    pub(crate) fn envelope(&self) -> Option<Envelope<'_>> {
        Envelope::read(&self.message).ok().flatten()
    }

    /// Replies with a server's response, with `edits` made.
    pub(crate) fn relay(&self, response: &Message, mut edits: Edits) -> Reply {
        if self.era == Era::Modern {
            translate::response_to_modern(response, self.message.method(), &mut edits);
        }
        Reply { response: response.readdress(self.id(), edits), error_code: response.error_code() }
    }

    /// Replies with a result of our own.
    pub(crate) fn answer(&self, result: impl AsRef<[u8]>) -> Result<Reply, Refusal> {
        Ok(self.relay(&Message::ours(rpc::result(self.id(), result.as_ref()))?, Edits::new()))
    }

    pub(crate) fn refuse(&self, refusal: &Refusal) -> Reply {
        let reply = Reply::refusal(refusal, Some(self.id()));
        Message::ours(reply.response.clone())
            .map_or(reply, |error| self.relay(&error, Edits::new()))
    }
}

impl Reply {
    pub(crate) fn refusal(refusal: &Refusal, id: Option<&[u8]>) -> Self {
        Self { response: refusal.response(id), error_code: Some(refusal.code as i32) }
    }
}
