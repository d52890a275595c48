//! What the gateway writes to the journal: a record of each call, and how it last saw each server.

use std::sync::OnceLock;
use std::time::Instant;

use briefgate_wire::round::Round;
use briefgate_wire::{Json, Message, ToolResult};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::catalogue::Route;
use super::observe::Fate;
use super::{Request, Session, known_tool};
use crate::journal::{Entry, Journal, Outcome, Sighting};
use crate::state;
use crate::upstream::ListKind;
use crate::upstream::Upstream;

const LONGEST_DESCRIPTION: usize = 300;

/// A call's entry while it is being made. It is written when dropped, however the call ends.
pub(super) struct Record<'a> {
    journal: &'a Journal,
    request: &'a Request,
    /// Whether the journal or the metrics want it.
    is_kept: bool,
    server: OnceLock<usize>,
    entry: Mutex<Entry>,
    began: Instant,
}

impl Session {
    pub(super) fn record<'a>(&'a self, request: &'a Request, tool: &str) -> Record<'a> {
        let is_kept = self.gateway.journal.is_enabled() || self.gateway.telemetry.is_some();
        let begin = || {
            let mut entry = Entry::new(state::now(), self.hello().name());
            entry.set_tool(None, tool);
            Entry { caller: self.subject().into(), ..entry }
        };
        Record {
            journal: &self.gateway.journal,
            request,
            is_kept,
            server: OnceLock::new(),
            entry: Mutex::new(is_kept.then(begin).unwrap_or_default()),
            began: Instant::now(),
        }
    }

    pub(super) fn record_servers(&self) {
        for upstream in self.upstreams.iter().filter(|_| self.gateway.journal.is_enabled()) {
            let (revision, failure) = match upstream.status() {
                None => (String::new(), Some("it is starting, and has not answered".to_owned())),
                Some(Ok(ready)) => {
                    let revision = ready.revision().unwrap_or_default();
                    (
                        revision,
                        ready.connection.end().map(|(own, _)| own.without_quote().to_owned()),
                    )
                }
                Some(Err(failure)) => (String::new(), Some(failure.without_quote().to_owned())),
            };
            let tools = self.catalogue.listing(ListKind::Tools, self.place(upstream.number)).map(
                |listing| {
                    let exposed =
                        listing.items.iter().filter(|item| upstream.server.exposes(&item.handle));
                    exposed
                        .map(|item| summary(item.json.json(), upstream))
                        .collect::<Value>()
                        .to_string()
                },
            );
            self.gateway.journal.sighted(Sighting {
                server: upstream.server.name.clone().unwrap_or_default(),
                time_ms: state::now().as_millis() as i64,
                revision,
                failure: failure.unwrap_or_default(),
                tools,
            });
        }
    }
}

impl Record<'_> {
    pub(super) fn routed(&self, route: &Route) {
        _ = self.server.set(route.upstream.number);
        self.note(|entry| entry.set_tool(route.server(), &route.name));
    }

    /// `change` is not called if nothing would read the entry.
    pub(super) fn note(&self, change: impl FnOnce(&mut Entry)) {
        if self.is_kept {
            change(&mut self.entry.lock());
        }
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
        _ = self.request.fate.set(Fate { server: self.server.take(), kind, outcome });
        if self.journal.is_enabled() {
            let duration_us = self.began.elapsed().as_micros() as i64;
            self.journal.record(Entry { duration_us, ..std::mem::take(self.entry.get_mut()) });
        }
    }
}

fn summary(tool: Json<'_>, Upstream { server, secrets, .. }: &Upstream) -> Value {
    let (known, description) =
        (known_tool(server, tool), secrets.excerpt(&tool.text("description").unwrap_or_default()));
    let arguments: Vec<&String> =
        known.arguments.iter().filter(|path| !path.contains(['.', '*'])).collect();
    let description = &description[..description.floor_char_boundary(LONGEST_DESCRIPTION)];
    json!({"name": known.name, "description": description, "arguments": arguments})
}
