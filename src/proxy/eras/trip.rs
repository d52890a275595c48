//! One request on its way to one running server, and what the server says before it responds.

use std::sync::Arc;

use briefgate_wire::rpc::{Code, Refusal};
use briefgate_wire::{Edits, Era, Message, lacking};
use xxhash_rust::xxh3::xxh3_128;

use crate::agents::conversation_names;
use crate::proxy::client::{Audience, fresh_number};
use crate::proxy::request::Request;
use crate::proxy::state::Proxy;

use crate::upstream::{Aside, Exchange, Failure, Heard, Party, Ready, Upstream};

#[derive(Clone, Copy)]
pub(super) struct Trip<'a> {
    pub(super) proxy: &'a Proxy,
    pub(super) upstream: &'a Arc<Upstream>,
    pub(super) ready: &'a Ready,
    pub(super) request: &'a Request,
}

#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub(super) enum Error {
    Failed(#[from] Failure),
    Refused(#[from] Refusal),
}

impl Trip<'_> {
    /// Sends the request, and passes on what the server says until it responds.
    pub(super) async fn complete(self, edits: Edits) -> Result<Message, Error> {
        let mut exchange = self.send(edits).await?;
        loop {
            match exchange.next().await {
                Heard::Response(response) => return Ok(response?),
                Heard::Aside(Aside::Notice(notice)) => self.pass_notice(notice).await,
                Heard::Aside(Aside::Question(question)) => {
                    let (proxy, method) = (self.proxy, question.request.method().to_owned());
                    // A shared server has not heard what this client can do.
                    let is_unable = self.upstream.peer.is_shared
                        && lacking(proxy.client.hello().capabilities(), &method).is_some();
                    if self.request.era == Era::Modern || is_unable {
                        question.refuse(&cannot_ask(&method));
                    } else {
                        let prefix = proxy.task_ids.prefix(self.upstream);
                        proxy.questions.relay(question, self.request.stream.as_ref(), prefix);
                    }
                }
            }
        }
    }

    pub(super) async fn send(self, edits: Edits) -> Result<Exchange, Failure> {
        let mut exchange =
            self.ready.connection.forward(&self.request.message, edits, self.party()).await?;
        exchange.cancellation = Some(Arc::clone(&self.request.cancellation));
        Ok(exchange)
    }

    fn party(self) -> Party {
        let (caller, request) = (self.proxy.client.number, self.request);
        match self.proxy.client.audience {
            Audience::Namesakes => {
                let meta = request.message.meta().filter(|_| request.is_seen());
                let name = meta.and_then(conversation_names).map(|(name, _)| name);
                let client =
                    name.map_or_else(|| fresh_number().into(), |name| xxh3_128(name.as_bytes()));
                Party::OneOf { caller, client }
            }
            _ if self.upstream.peer.is_shared => Party::OneOf { caller, client: 0 },
            _ if request.era == Era::Legacy && request.stream.is_none() => Party::Piped,
            _ => Party::Only,
        }
    }

    /// Passes on progress under the client's own token, and a log line if the client wants it.
    pub(super) async fn pass_notice(self, notice: Message) {
        let (proxy, request, mut edits) = (self.proxy, self.request, Edits::new());
        match (notice.method(), notice.param("progressToken")) {
            ("notifications/progress", Some(token)) => match request.message.progress_token() {
                Some(clients) => edits.replace(token, clients.bytes()),
                None => return,
            },
            ("notifications/message", _) if !proxy.client.wants_log(request, &notice) => return,
            _ => edits = proxy.task_ids.prefix(self.upstream).add(&notice),
        }
        proxy.client.tell(request, edits.apply(notice.json())).await;
    }
}

pub(super) fn cannot_ask(method: &str) -> Refusal {
    Refusal::new(Code::MethodNotFound, format!("the client does not support `{method}`"))
}
