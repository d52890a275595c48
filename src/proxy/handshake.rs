//! Getting to know the client, and starting the servers in its name.

use std::sync::Arc;

use briefgate_wire::{Envelope, Era, Hello, Json, Message};

use super::state::Proxy;
use crate::upstream::ListKind;

/// Must see each request in the order in which they came, before it is answered. A client that
/// began with a probe may still go on to `initialize`, and from then on that is what counts.
pub(crate) fn admit(proxy: &Proxy, request: &Message) {
    let method = request.method();
    match Envelope::read(request) {
        Ok(Some(envelope)) if !Era::Modern.lacks(method) => {
            let is_known = |hello: Arc<Hello>| {
                hello.revision.era == Era::Legacy
                    || hello.capabilities().bytes() == envelope.capabilities.bytes()
            };
            if !proxy.client.known().is_some_and(is_known) {
                begin(proxy, Hello::modern(&envelope));
            }
        }
        Ok(None) if method == "initialize" => {
            if let Some(params) =
                request.params().filter(|params| params.is_object() && !proxy.client.has_session())
            {
                begin(proxy, Hello::legacy(params));
            }
        }
        Ok(None) if method != "ping" => {
            if proxy.client.known().is_none() {
                begin(proxy, Hello::ours());
                proxy.client.note_answered();
            }
            proxy.client.note_confirmed();
        }
        _ => {}
    }
}

/// Takes up a legacy session whose `initialize` went to another replica, or came before a reload.
pub(crate) fn resume(proxy: &Proxy, params: Json<'_>) {
    proxy.questions.randomize_ids();
    begin(proxy, Hello::legacy(params));
    proxy.client.note_answered();
    proxy.client.note_confirmed();
}

fn begin(proxy: &Proxy, hello: Hello) {
    let hello = Arc::new(hello);
    proxy.client.note_hello(&hello);
    if hello.revision.era == Era::Legacy {
        proxy.client.open_session();
        for (place, questions) in proxy.rounds.lock().take_unasked() {
            let prefix = || proxy.task_ids.prefix(&proxy.upstreams()[place]);
            questions
                .into_iter()
                .for_each(|question| proxy.questions.relay(question, None, prefix()));
        }
    }
    for (place, upstream) in proxy.upstreams().iter().enumerate() {
        upstream.begin(&hello);
        proxy.catalogue.invalidate(ListKind::Tools, place);
    }
    proxy.catalogue.prefetch(ListKind::Tools);
}
