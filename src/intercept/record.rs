//! What the gateway writes to the journal: a record of each call, and how it last saw each server.

use std::sync::OnceLock;
use std::time::Instant;

use briefgate_gate::masked_line;
use briefgate_wire::round::Round;
use briefgate_wire::{Json, Message, ToolResult};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::observe::{Fate, FateOfCall};
use super::schemas::known_tool;
use super::session::Session;
use crate::config::Reach;
use crate::journal::{Entry, Journal, Outcome, Sighting};
use crate::proxy::Route;
use crate::state;
use crate::upstream::{ListKind, Upstream};

const LONGEST_DESCRIPTION: usize = 300;

/// A call's entry while it is being made. It is written when dropped, however the call ends.
pub(super) struct Record<'a> {
    journal: &'a Journal,
    fate: &'a FateOfCall,
    server: OnceLock<usize>,
    entry: Mutex<Entry>,
    keeps_subject: bool,
    began: Instant,
}

/// Notes how each of the session's servers is now.
pub(super) fn servers(session: &Session) {
    let (journal, catalogue) = (&session.gateway.journal, &session.proxy.catalogue);
    for (place, upstream) in catalogue.upstreams.iter().enumerate().filter(|_| journal.is_enabled())
    {
        let (revision, failure) = match upstream.status() {
            None => (None, Some("it is starting, and has not answered".to_owned())),
            Some(Ok(ready)) => {
                let end = ready.connection.end();
                (ready.revision(), end.map(|(failure, _)| failure.without_quote().to_owned()))
            }
            // A program that did not start has had no call, so its last words repeat no argument.
            Some(Err(failure)) if matches!(upstream.server.reach, Ok(Reach::Launch(_))) => {
                (None, Some(masked_line(&failure.to_string())))
            }
            Some(Err(failure)) => (None, Some(failure.without_quote().to_owned())),
        };
        let tools = catalogue.listing(ListKind::Tools, place).map(|listing| {
            let exposed = listing.items.iter().filter(|item| upstream.server.exposes(&item.handle));
            Value::from_iter(exposed.map(|item| summary(item.json.json(), upstream))).to_string()
        });
        journal.sighted(Sighting {
            server: upstream.server.name.clone().unwrap_or_default(),
            time_ms: state::now().as_millis() as i64,
            revision: revision.unwrap_or_default(),
            failure: failure.unwrap_or_default(),
            tools,
        });
    }
}

impl<'a> Record<'a> {
    pub(super) fn begin(session: &'a Session, tool: &str, fate: &'a FateOfCall) -> Self {
        let journal = &session.gateway.journal;
        let mut entry = Entry::new(state::now(), session.proxy.client.hello().name());
        entry.set_tool(None, tool);
        // A team's admins read its journal, and need not see what each caller works on.
        let (caller, wanted) = (session.subject(), session.gateway.config.journal.subjects);
        let keeps_subject = journal.is_enabled() && wanted.unwrap_or(caller.is_empty());
        let entry =
            Mutex::new(Entry { caller: caller.into(), is_described: !keeps_subject, ..entry });
        Self { journal, fate, server: OnceLock::new(), entry, keeps_subject, began: Instant::now() }
    }

    pub(super) fn entry(&self) -> &Mutex<Entry> {
        &self.entry
    }

    pub(super) fn routed(&self, route: &Route) {
        _ = self.server.set(route.upstream.peer.number);
        self.note(|entry| entry.set_tool(route.server(), &route.name));
    }

    pub(super) fn note(&self, change: impl FnOnce(&mut Entry)) {
        change(&mut self.entry.lock());
    }

    pub(super) fn responded(&self, response: &Message) {
        self.note(|entry| {
            entry.outcome = match response.result().map(ToolResult::read) {
                None => Outcome::Error,
                Some(Some(result)) if result.is_error() => Outcome::ToolError,
                Some(None) if Round::read(response).is_some() => Outcome::InputRequired,
                Some(_) => Outcome::Ok,
            };
        });
    }
}

impl Drop for Record<'_> {
    fn drop(&mut self) {
        let Entry { kind, outcome, .. } = *self.entry.get_mut();
        _ = self.fate.set(Fate { server: self.server.take(), kind, outcome });
        if !self.keeps_subject {
            self.entry.get_mut().subject.clear();
        }
        if self.journal.is_enabled() {
            let duration_us = self.began.elapsed().as_micros() as i64;
            self.journal.record(Entry { duration_us, ..std::mem::take(self.entry.get_mut()) });
        }
    }
}

fn summary(tool: Json<'_>, upstream: &Upstream) -> Value {
    let (server, secrets) = (&upstream.server, upstream.secrets());
    let (known, description) =
        (known_tool(server, tool), secrets.excerpt(&tool.text("description").unwrap_or_default()));
    let arguments: Vec<&String> =
        known.arguments.iter().filter(|path| !path.contains(['.', '*'])).collect();
    let description = &description[..description.floor_char_boundary(LONGEST_DESCRIPTION)];
    json!({"name": known.name, "description": description, "arguments": arguments})
}
