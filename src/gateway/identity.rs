//! Which conversation a request belongs to.

use std::sync::atomic::Ordering::Relaxed;

use briefgate_wire::rpc::{Code, Refusal};
use briefgate_wire::{Era, Json};

use super::{Caller, Request, Session};
use crate::agents;
use crate::state::{CallId, ConversationId, StoredSession, Visit};

impl Session {
    /// For a tool call. What a hook has said comes before the client's own name for the
    /// conversation, so that the two share what it has seen.
    pub(super) fn conversation_of_call(
        &self,
        request: &Request,
        arguments: Option<Json<'_>>,
    ) -> ConversationId {
        let meta = request.message.meta();
        let by_arguments =
            || Some(CallId::by_arguments(self.agent().hook_links_by_arguments()?, arguments));
        let call =
            meta.and_then(agents::call_id).map(|name| CallId::named(&name)).or_else(by_arguments);
        // Hooks run for the local user.
        let call = call
            .filter(|_| self.member.is_none())
            .filter(|_| meta.is_none_or(|meta| meta.get(agents::OUR_CONVERSATION_KEY).is_none()));
        call.and_then(|call| self.gateway.conversations.linked(call))
            .unwrap_or_else(|| self.identify(request))
    }

    /// `None` for a call whose result the model may never see.
    pub(super) fn conversation_of(&self, request: &Request) -> Option<ConversationId> {
        request.is_seen().then(|| self.identify(request))
    }

    fn identify(&self, request: &Request) -> ConversationId {
        let caller = match &self.caller {
            Caller::Piped => "",
            Caller::Client(name, _) | Caller::Namesakes(name) => name,
        };
        let id = match request.message.meta().and_then(agents::conversation_name) {
            Some(name) => ConversationId::named(caller, &name),
            None if request.era == Era::Legacy && self.has_session() => {
                ConversationId::session(self.stored().map_or(self.number.into(), |own| own.id))
            }
            None => ConversationId::unidentified(caller),
        };
        id.of(self.subject())
    }

    pub(super) async fn visit(&self, id: ConversationId) -> Result<Visit<'_>, Refusal> {
        self.gateway.conversations.visit(id, self.stored()).await.ok_or_else(|| {
            self.is_over.store(true, Relaxed);
            Refusal::new(Code::InvalidRequest, "this session has ended")
        })
    }

    fn stored(&self) -> Option<&StoredSession> {
        if let Caller::Client(_, session) = &self.caller { Some(session) } else { None }
    }
}
