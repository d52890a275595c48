//! Between selecting the rules and running the call: the gate's verdict, and acting on it.

use briefgate_gate::{Notice, ProofOfReading, ReleaseOptions, Verdict};
use briefgate_wire::Message;
use briefgate_wire::rpc::{self, Refusal};

use super::call::ToolCall;
use super::{Reply, Session, arguments, schemas};
use crate::state::Claim;

/// How a call ended.
pub(super) enum Outcome {
    /// The server's response.
    Ran(Message),
    /// Ours, for a call that did not reach the server.
    Stopped(Reply),
}

impl Session {
    /// The one way from a client's call to a server while there are rules.
    pub(super) async fn run_unless_stopped(&self, call: &ToolCall<'_>) -> Result<Outcome, Refusal> {
        if call.rules.may_stop(&call.for_gate) {
            refuse_ambiguity(call)?;
        }
        let (verdict, claim) = match call.rules.refusal_by_hidden_rule(&call.for_gate) {
            Some(notice) => (Verdict::Stop(notice), None),
            None if call.certain.lets_run(call.rules) => (Verdict::Run, None),
            None => Box::pin(self.judge(call)).await?,
        };
        match verdict {
            Verdict::Run => self.run(call).await.map(Outcome::Ran),
            Verdict::Ask(asking) => {
                call.note(|entry, why| entry.asked(&asking, why));
                Box::pin(self.ask_and_run(call, asking)).await
            }
            Verdict::Stop(notice) => {
                call.note(|entry, why| entry.stopped(&notice, why));
                self.stop_call(call, &notice, claim)
            }
        }
    }

    pub(super) async fn run(&self, call: &ToolCall<'_>) -> Result<Message, Refusal> {
        let edits = call.params.edits(call.route, call.echo.as_ref());
        self.forward(&call.route.upstream, call.request, edits).await
    }

    pub(super) fn stop_call(
        &self,
        call: &ToolCall<'_>,
        notice: &Notice,
        claim: Option<Claim>,
    ) -> Result<Outcome, Refusal> {
        let reply = call.request.answer(rpc::text_result(&notice.text, true))?;
        Ok(Outcome::Stopped(Reply { claim: claim.filter(|_| call.request.is_seen()), ..reply }))
    }

    /// The claim is for the rules that a refusal quotes.
    async fn judge(&self, call: &ToolCall<'_>) -> Result<(Verdict, Option<Claim>), Refusal> {
        let argument = schemas::receipt_argument(call.route.listed());
        let echoed = call.echo.as_ref().map_or("", |own| &own.receipt);
        let (can_ask, occasion) = (self.can_ask(call.request), self.occasion(call.rules));
        let selection = call.selection();
        let judged = call.conversation.claim(|conversation| {
            let attempt = ReleaseOptions {
                proof: ProofOfReading::Receipt { argument: &argument, echoed },
                can_ask,
            };
            Some(Verdict::of(call.rules, selection, conversation, attempt, occasion))
        });
        match judged.await.ok_or_else(|| Refusal::invalid_params("the call did not run"))? {
            (verdict @ Verdict::Stop(_), claim) => Ok((verdict, Some(claim))),
            (verdict, claim) => {
                // All that it records is that a receipt was echoed, which holds whatever comes next.
                claim.commit();
                Ok((verdict, None))
            }
        }
    }
}

/// The server might read such arguments in another way than the rules did.
fn refuse_ambiguity(call: &ToolCall<'_>) -> Result<(), Refusal> {
    let given = call.params.arguments.filter(|given| !given.is_null());
    if given.is_some_and(|given| !given.is_object() || arguments::repeats_a_key(given)) {
        return Err(Refusal::invalid_params(
            "the call did not run: rules guard this tool, so `arguments` must be an object \
             with no key in it twice",
        ));
    }
    Ok(())
}
