//! Getting to know the client, and starting the servers in its name.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use briefgate_wire::{Envelope, Era, Hello, Json, Message, Revision};

use super::Session;
use crate::agents::{self, Agent};
use crate::upstream::ListKind;

/// What the client has said of itself.
pub(super) struct Acquaintance {
    hello: Arc<Hello>,
    agent: &'static Agent,
}

impl Session {
    /// Must see each request in the order in which they came, before it is answered. A client that
    /// began with a probe may still go on to `initialize`, and from then on that is what counts.
    pub(crate) fn admit(&self, request: &Message) {
        let method = request.method();
        match Envelope::read(request) {
            Ok(Some(envelope)) if !Era::Modern.lacks(method) => {
                let is_known = |hello: &Hello| {
                    hello.revision.era == Era::Legacy
                        || hello.capabilities().bytes() == envelope.capabilities.bytes()
                };
                if !self.knows(is_known) {
                    self.begin(Hello::modern(&envelope));
                }
            }
            Ok(None) if method == "initialize" => {
                if let Some(params) =
                    request.params().filter(|own| own.is_object() && !self.has_session())
                {
                    self.begin(Hello::legacy(params));
                }
            }
            Ok(None) if method != "ping" => {
                if !self.knows(|_| true) {
                    self.begin(Hello::ours());
                    self.client.note_answered();
                }
                self.client.note_confirmed();
            }
            _ => {}
        }
    }

    /// Takes up a legacy session whose `initialize` went to another replica, or came before a reload.
    pub(crate) fn resume(&self, params: Json<'_>) {
        self.client.questions.lock().start_elsewhere();
        self.begin(Hello::legacy(params));
        self.client.note_answered();
        self.client.note_confirmed();
        // Its conversation may have left the gate elsewhere.
        self.has_opened.store(true, Relaxed);
    }

    fn begin(&self, hello: Hello) {
        let (agent, hello) = (agents::by_mcp_name(hello.name()), Arc::new(hello));
        let earlier =
            self.acquaintance.lock().replace(Acquaintance { hello: Arc::clone(&hello), agent });
        if earlier.is_none() && self.config.gate.hide_tools && !self.can_hide_tools() {
            tracing::warn!(
                "`hide_tools` is ignored: this client would never learn of the tools again"
            );
        }
        if hello.revision.era == Era::Legacy {
            self.client.open_session();
            for (upstream, question) in self.rounds.lock().take_unasked() {
                self.client.relay(question, None, self.task_prefix(&self.upstreams[upstream]));
            }
        }
        for upstream in &self.upstreams {
            upstream.begin(&hello);
            self.catalogue.invalidate(ListKind::Tools, self.place(upstream.number));
        }
        self.catalogue.prefetch(ListKind::Tools);
    }

    /// What was agreed with the client.
    pub(crate) fn revision(&self) -> Revision {
        self.acquaintance.lock().as_ref().map_or(Revision::OLDEST, |known| known.hello.revision)
    }

    pub(super) fn hello(&self) -> Arc<Hello> {
        let known = self.acquaintance.lock();
        known.as_ref().map_or_else(|| Arc::new(Hello::ours()), |known| Arc::clone(&known.hello))
    }

    pub(super) fn has_session(&self) -> bool {
        self.knows(Hello::has_session)
    }

    pub(super) fn agent(&self) -> &'static Agent {
        self.acquaintance.lock().as_ref().map_or(&Agent::UNKNOWN, |known| known.agent)
    }

    pub(super) fn can_hide_tools(&self) -> bool {
        self.has_session() && self.agent().mcp.lists_again()
    }

    fn knows(&self, is_so: impl FnOnce(&Hello) -> bool) -> bool {
        self.acquaintance.lock().as_ref().is_some_and(|known| is_so(&known.hello))
    }
}
