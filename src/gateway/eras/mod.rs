//! Forwarding a request to a server, whichever era each of them speaks. This is the one place
//! where the two are compared for a call: the rest of the gateway sees a request and its response.
//!
//! | client | server | a server's question reaches the client as |
//! |---|---|---|
//! | legacy | legacy | the request that it is |
//! | modern | modern | the `input_required` result that it is |
//! | modern | legacy | `input_required`, while the call stays open at the server (`to_legacy`) |
//! | legacy | modern | a request, and we retry the call with the answer (`to_modern`) |

mod to_legacy;
mod to_modern;

use std::sync::Arc;

use briefgate_wire::rpc::{Code, Refusal};
use briefgate_wire::{Edits, Era, Message, lacking};

pub(super) use to_legacy::Rounds;

use super::{Caller, Request, Session, tasks};
use crate::upstream::{Aside, Cause, Exchange, Failure, Heard, ListKind, Party, Ready, Upstream};

/// One request on its way to one running server.
#[derive(Clone, Copy)]
struct Trip<'a> {
    session: &'a Session,
    upstream: &'a Arc<Upstream>,
    ready: &'a Ready,
    request: &'a Request,
}

enum Error {
    Failed(Failure),
    Refused(Refusal),
}

impl Session {
    /// Sends a client's request with `edits` made. It is sent a second time only if the server has
    /// shown that it did not run the first.
    pub(super) async fn forward(
        &self,
        upstream: &Arc<Upstream>,
        request: &Request,
        edits: Edits,
    ) -> Result<Message, Refusal> {
        let mut may_repeat = true;
        loop {
            let ready = upstream.ready().await?;
            let trip = Trip { session: self, upstream, ready: &ready, request };
            match trip.make(edits.clone()).await {
                Err(Error::Failed(failure)) if may_repeat && failure.cause == Cause::Stale => {}
                Ok(response) if may_repeat && trip.wants_other_headers(&response) => {
                    _ = Box::pin(upstream.list(ListKind::Tools)).await;
                }
                Ok(response) => {
                    let response = self.expose_tasks(upstream, &ready, response)?;
                    return self.expose_links(upstream, response).await;
                }
                Err(Error::Failed(failure)) => return Err(failure.into()),
                Err(Error::Refused(refusal)) => return Err(refusal),
            }
            may_repeat = false;
        }
    }
}

impl Trip<'_> {
    async fn make(self, edits: Edits) -> Result<Message, Error> {
        match (self.request.era, self.ready.era) {
            (Era::Modern, Era::Legacy) => Box::pin(self.to_legacy(edits)).await,
            (Era::Legacy, Era::Modern) => Box::pin(self.to_modern(edits)).await,
            _ => self.complete(edits).await,
        }
    }

    /// Sends the request, and passes on what the server says until it responds.
    async fn complete(self, edits: Edits) -> Result<Message, Error> {
        let mut exchange = self.send(edits).await?;
        loop {
            match exchange.next().await {
                Heard::Response(response) => return Ok(response?),
                Heard::Aside(Aside::Notice(notice)) => self.pass_notice(notice).await,
                Heard::Aside(Aside::Question(question)) => {
                    let (session, method) = (self.session, question.request.method().to_owned());
                    // A shared server has not heard what this client can do.
                    let is_unable = self.upstream.is_shared
                        && lacking(session.hello().capabilities(), &method).is_some();
                    if self.request.era == Era::Modern || is_unable {
                        question.refuse(&cannot_ask(&method));
                    } else {
                        session.client.relay(
                            question,
                            self.request.stream.as_ref(),
                            session.task_prefix(self.upstream),
                        );
                    }
                }
            }
        }
    }

    /// The tool has changed since we listed it. From any other kind of server, the same code may
    /// mean anything, and the call may have run.
    fn wants_other_headers(self, response: &Message) -> bool {
        response.error_code() == Some(Code::HeaderMismatch as i32)
            && self.ready.era == Era::Modern
            && self.upstream.is_remote()
    }

    async fn send(self, edits: Edits) -> Result<Exchange, Failure> {
        let mut exchange =
            self.ready.connection.forward(&self.request.message, edits, self.party()).await?;
        exchange.cancellation = Some(Arc::clone(&self.request.cancellation));
        Ok(exchange)
    }

    fn party(self) -> Party {
        let (session, request) = (self.session, self.request);
        match session.caller {
            Caller::Namesakes(_) => {
                let conversation = session.conversation_of(request).and_then(|id| id.identity());
                let client = conversation.unwrap_or_else(|| session.gateway.next_number().into());
                Party::OneOf { caller: session.number, client }
            }
            _ if self.upstream.is_shared => Party::OneOf { caller: session.number, client: 0 },
            _ if request.era == Era::Legacy && request.stream.is_none() => Party::Piped,
            _ => Party::Only,
        }
    }

    /// Passes on progress under the client's own token, and a log line if the client wants it.
    async fn pass_notice(self, notice: Message) {
        let (session, request, mut edits) = (self.session, self.request, Edits::new());
        match (notice.method(), notice.param("progressToken")) {
            ("notifications/progress", Some(token)) => match request.message.progress_token() {
                Some(own) => edits.replace(token, own.bytes()),
                None => return,
            },
            ("notifications/message", _) if !session.wants_log(request, &notice) => return,
            _ => {
                tasks::add_prefix(&notice, session.task_prefix(self.upstream).as_ref(), &mut edits)
            }
        }
        session.tell(request, edits.apply(notice.json())).await;
    }
}

fn cannot_ask(method: &str) -> Refusal {
    Refusal::new(Code::MethodNotFound, format!("the client does not support `{method}`"))
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}
