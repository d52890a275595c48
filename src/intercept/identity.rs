//! Which conversation a tool call belongs to.

use std::sync::atomic::Ordering::Relaxed;

use briefgate_wire::rpc::{Code, Refusal};
use briefgate_wire::{Era, Json};

use super::session::{Caller, Session};
use crate::agents;
use crate::proxy::Request;
use crate::state::{CallId, ConversationId, StoredSession, Visit};

pub(super) async fn conversation<'a>(
    session: &'a Session,
    request: &Request,
    arguments: Option<Json<'_>>,
) -> Result<Visit<'a>, Refusal> {
    let id = named_by_hook(session, request, arguments)
        .unwrap_or_else(|| named_by_client(session, request));
    session.gateway.conversations.visit(id, stored(session)).await.ok_or_else(|| {
        session.is_over.store(true, Relaxed);
        Refusal::new(Code::InvalidRequest, "this session has ended")
    })
}

/// What a hook has said comes first, so that the hook and the gateway share what has been told.
fn named_by_hook(
    session: &Session,
    request: &Request,
    arguments: Option<Json<'_>>,
) -> Option<ConversationId> {
    let meta = request.message.meta();
    let names_its_own = meta.is_some_and(|meta| meta.get(agents::OUR_CONVERSATION_KEY).is_some());
    // Hooks run for the local user.
    if session.member.is_some() || names_its_own {
        return None;
    }
    let call = match meta.and_then(agents::call_id) {
        Some(name) => CallId::named(&name),
        None => {
            CallId::by_arguments(session.proxy.client.agent().hook_links_by_arguments()?, arguments)
        }
    };
    session.gateway.conversations.linked(call)
}

fn named_by_client(session: &Session, request: &Request) -> ConversationId {
    let client = &session.proxy.client;
    let caller = match &session.caller {
        Caller::Piped => "",
        Caller::Client(name, _) | Caller::Namesakes(name) => name,
    };
    let id = match request.message.meta().and_then(agents::conversation_names) {
        Some((name, family)) => ConversationId::named(caller, &name, &family),
        None if request.era == Era::Legacy && client.has_session() => stored(session)
            .map_or(ConversationId::numbered(client.number), |it| ConversationId::session(it.id)),
        None => ConversationId::unidentified(caller),
    };
    id.of(session.subject())
}

fn stored(session: &Session) -> Option<&StoredSession> {
    if let Caller::Client(_, stored) = &session.caller { Some(stored) } else { None }
}
