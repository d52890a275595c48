//! Our answer to `initialize` and to `server/discover`: one greeting for all the servers, with only
//! the capabilities that this client can use through us.

use briefgate_gate::Template;
use briefgate_wire::rpc::Refusal;
use briefgate_wire::{Edits, Era, Json, OUR_INFO, Revision, SERVER_INFO, quote, tasks, translate};
use futures_util::StreamExt;
use futures_util::future::join_all;
use futures_util::stream::FuturesUnordered;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::catalogue::PATIENCE;
use super::tasks::has_tasks;
use super::{Reply, Request, Session};
use crate::upstream::Ready;

impl Session {
    pub(super) async fn greet(&self, request: &Request) -> Result<Reply, Refusal> {
        if !request.message.params().is_some_and(Json::is_object) {
            return Err(Refusal::invalid_params("`initialize` needs `params`"));
        }
        // Slow servers must not keep the client from the others, but with none there is no hurry.
        let mut starts: FuturesUnordered<_> =
            self.upstreams.iter().map(|upstream| upstream.settled()).collect();
        let all = join_all(self.upstreams.iter().map(|upstream| upstream.settled()));
        if timeout(PATIENCE, all).await.is_err() {
            while starts.next().await.is_some_and(|ready| ready.is_none()) {}
        }
        let sole = self.sole_upstream().and_then(|upstream| {
            upstream.status()?.ok().filter(|ready| has_tasks(upstream, ready, request.era))
        });
        let edited = sole.and_then(|ready| self.edited_greeting(&ready));
        request.answer(edited.unwrap_or_else(|| self.merged_greeting(request.era)))
    }

    /// The result of a lone server that the client can use wholly, with only what we need changed.
    fn edited_greeting(&self, server: &Ready) -> Option<Vec<u8>> {
        let greeting = server.greeting.json();
        let mut edits = Edits::new();
        match server.era {
            Era::Legacy => edits.set(greeting, "protocolVersion", &quote(self.revision().name)),
            Era::Modern => edits.set(greeting, "supportedVersions", &Revision::supported()),
        }
        if self.rules().is_none() {
            return Some(edits.apply(greeting));
        }
        translate::forbid_caching(greeting, &mut edits);
        edits.set(greeting, "instructions", &quote(&self.instructions()));
        let capabilities = greeting.get("capabilities").filter(|value| value.is_object())?;
        for name in self.own_capabilities() {
            match capabilities.get(name).filter(|value| value.is_object()) {
                Some(capability) => edits.set(capability, "listChanged", "true"),
                None => edits.set(capabilities, name, r#"{"listChanged":true}"#),
            }
        }
        Some(edits.apply(greeting))
    }

    fn merged_greeting(&self, era: Era) -> Vec<u8> {
        let sole = self.sole_upstream().and_then(|upstream| upstream.status()?.ok());
        let info = sole.as_ref().and_then(Ready::info).map_or(OUR_INFO.into(), Json::raw);
        let (version, info) = match era {
            Era::Legacy => (
                format!(r#""protocolVersion":"{}""#, self.revision().name),
                format!(r#""serverInfo":{info}"#),
            ),
            Era::Modern => (
                format!(r#""supportedVersions":{}"#, Revision::supported()),
                format!(r#""_meta":{{"{SERVER_INFO}":{info}}}"#),
            ),
        };
        let instructions = Some(self.instructions()).filter(|text| !text.is_empty());
        let instructions = instructions
            .map(|text| format!(r#","instructions":{}"#, quote(&text)))
            .unwrap_or_default();
        format!(r#"{{{version},"capabilities":{},{info}{instructions}}}"#, self.capabilities(era))
            .into_bytes()
    }

    fn capabilities(&self, era: Era) -> Value {
        // A server that is still starting, or out of reach for now, may turn out to offer anything.
        let any = |offers: &dyn Fn(&Ready) -> bool| {
            self.upstreams.iter().any(|upstream| match upstream.status() {
                None => true,
                Some(Ok(ready)) => offers(&ready),
                Some(Err(failure)) => upstream.is_remote() && failure.is_passing(),
            })
        };
        let is_offered = |name: &str| {
            any(&|ready| ready.offers(name)) || self.own_capabilities().any(|own| own == name)
        };

        let mut capabilities = json!({"tools": {"listChanged": true}});
        for name in ["prompts", "resources"].into_iter().filter(|name| is_offered(name)) {
            capabilities[name] = json!({"listChanged": true});
        }
        for name in ["logging", "completions"].into_iter().filter(|name| is_offered(name)) {
            capabilities[name] = json!({});
        }
        if any(&|ready| ready.offers_flag("resources", "subscribe")) {
            capabilities["resources"]["subscribe"] = true.into();
        }
        for upstream in &self.upstreams {
            let Some(Ok(ready)) = upstream.status() else { continue };
            let has_tasks = has_tasks(upstream, &ready, era);
            for name in ["experimental", "extensions", "tasks"]
                .into_iter()
                .filter(|&name| has_tasks || name != "tasks")
            {
                let own =
                    ready.capability(name).and_then(|own| serde_json::from_slice(own.bytes()).ok());
                let Some(Value::Object(mut own)) = own else { continue };
                own.retain(|key, _| has_tasks || key != tasks::EXTENSION);
                merge(&mut capabilities[name], own.into());
            }
        }
        capabilities
    }

    /// The capabilities that rules bring with them.
    fn own_capabilities(&self) -> impl Iterator<Item = &'static str> {
        let names: &[&str] = match self.rules() {
            None => &[],
            Some(_) if self.config.rules_as_prompts => &["tools", "resources", "prompts"],
            Some(_) => &["tools", "resources"],
        };
        names.iter().copied()
    }

    /// Ours come first, and news of missing servers next, because clients cut the end.
    fn instructions(&self) -> String {
        let mut parts = Vec::from_iter(
            self.rules().map(|rules| rules.template(Template::Instructions).to_owned()),
        );
        parts.extend(self.absences());
        for upstream in &self.upstreams {
            let Some(Ok(ready)) = upstream.status() else { continue };
            let Some(text) =
                ready.greeting.json().text("instructions").filter(|text| !text.is_empty())
            else {
                continue;
            };
            parts.push(match self.sole_upstream() {
                Some(_) => text.into_owned(),
                None => format!("From {}:\n{text}", upstream.server.label()),
            });
        }
        parts.retain(|part| !part.is_empty());
        parts.join("\n\n")
    }

    /// A sentence for each server that is not running, and why.
    pub(super) fn absences(&self) -> impl Iterator<Item = String> {
        self.upstreams.iter().filter_map(|upstream| match upstream.status() {
            None => Some(format!(
                "Not available yet: {} is still starting, and has not answered.",
                upstream.server.label()
            )),
            Some(Err(failure)) => Some(format!("Not available: {failure}")),
            Some(Ok(_)) => None,
        })
    }
}

/// Adds what `all` does not have yet.
fn merge(all: &mut Value, more: Value) {
    match (all, more) {
        (Value::Object(all), Value::Object(more)) => {
            more.into_iter()
                .for_each(|(key, value)| merge(all.entry(key).or_insert(Value::Null), value));
        }
        (all @ Value::Null, more) => *all = more,
        _ => {}
    }
}
