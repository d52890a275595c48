//! Our answer to `initialize` and to `server/discover`: one greeting for all the servers, with only
//! the capabilities that this client can use through us.

use briefgate_wire::rpc::Refusal;
use briefgate_wire::{Edits, Era, Json, OUR_INFO, Revision, SERVER_INFO, quote, tasks, translate};
use futures_util::StreamExt;
use futures_util::future::join_all;
use futures_util::stream::FuturesUnordered;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::catalogue::PATIENCE;
use super::request::{Reply, Request};
use super::state::Proxy;
use super::tasks::has_tasks;
use crate::upstream::Ready;

/// What briefgate says of itself, beyond what its servers do.
pub(crate) struct Introduction {
    pub(crate) instructions: String,
    /// The lists that it adds to, and will announce changes of.
    pub(crate) capabilities: &'static [&'static str],
}

/// `ours` is asked once the servers have answered.
pub(crate) async fn greet(
    proxy: &Proxy,
    request: &Request,
    ours: impl FnOnce() -> Option<Introduction>,
) -> Result<Reply, Refusal> {
    if !request.message.params().is_some_and(Json::is_object) {
        return Err(Refusal::invalid_params("`initialize` needs `params`"));
    }
    // Slow servers must not keep the client from the others, but with none there is no hurry.
    let starts = || proxy.upstreams().iter().map(|upstream| upstream.settled());
    if timeout(PATIENCE, join_all(starts())).await.is_err() {
        let mut starts = FuturesUnordered::from_iter(starts());
        while starts.next().await.is_some_and(|ready| ready.is_none()) {}
    }
    let sole = proxy.catalogue.sole_upstream().and_then(|upstream| {
        upstream.started().filter(|ready| has_tasks(upstream, ready, request.era))
    });
    let ours = ours();
    let edited = sole.and_then(|ready| edited_greeting(proxy, &ready, ours.as_ref()));
    request.answer(edited.unwrap_or_else(|| merged_greeting(proxy, request.era, ours.as_ref())))
}

/// The result of a lone server that the client can use wholly, with only what we need changed.
fn edited_greeting(proxy: &Proxy, server: &Ready, ours: Option<&Introduction>) -> Option<Vec<u8>> {
    let greeting = server.greeting.json();
    let mut edits = Edits::new();
    match server.era {
        Era::Legacy => edits.set(greeting, "protocolVersion", &quote(proxy.client.revision().name)),
        Era::Modern => edits.set(greeting, "supportedVersions", &Revision::supported()),
    }
    let Some(introduction) = ours else { return Some(edits.apply(greeting)) };
    translate::forbid_caching(greeting, &mut edits);
    edits.set(greeting, "instructions", &quote(&instructions(proxy, ours)));
    let capabilities = greeting.get("capabilities").filter(|value| value.is_object())?;
    for name in introduction.capabilities {
        match capabilities.get(name).filter(|value| value.is_object()) {
            Some(capability) => edits.set(capability, "listChanged", "true"),
            None => edits.set(capabilities, name, r#"{"listChanged":true}"#),
        }
    }
    Some(edits.apply(greeting))
}

fn merged_greeting(proxy: &Proxy, era: Era, ours: Option<&Introduction>) -> Vec<u8> {
    let sole = proxy.catalogue.sole_upstream().and_then(|upstream| upstream.started());
    let info = sole.as_ref().and_then(Ready::info).map_or(OUR_INFO.into(), Json::raw);
    let (revision, supported) = (proxy.client.revision().name, Revision::supported());
    let (version, info) = match era {
        Era::Legacy => {
            (format!(r#""protocolVersion":"{revision}""#), format!(r#""serverInfo":{info}"#))
        }
        Era::Modern => (
            format!(r#""supportedVersions":{supported}"#),
            format!(r#""_meta":{{"{SERVER_INFO}":{info}}}"#),
        ),
    };
    let instructions = match instructions(proxy, ours).as_str() {
        "" => String::new(),
        text => format!(r#","instructions":{}"#, quote(text)),
    };
    let capabilities = capabilities(proxy, era, ours);
    format!(r#"{{{version},"capabilities":{capabilities},{info}{instructions}}}"#).into_bytes()
}

fn capabilities(proxy: &Proxy, era: Era, ours: Option<&Introduction>) -> Value {
    // A server that is still starting, or out of reach for now, may turn out to offer anything.
    let any = |offers: &dyn Fn(&Ready) -> bool| {
        proxy.upstreams().iter().any(|upstream| match upstream.status() {
            None => true,
            Some(Ok(ready)) => offers(&ready),
            Some(Err(failure)) => upstream.peer.is_remote() && failure.is_passing(),
        })
    };
    let is_offered = |name: &str| {
        any(&|ready| ready.offers(name))
            || ours.is_some_and(|ours| ours.capabilities.contains(&name))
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
    for upstream in proxy.upstreams() {
        let Some(ready) = upstream.started() else { continue };
        let has_tasks = has_tasks(upstream, &ready, era);
        let names = ["experimental", "extensions"].into_iter().chain(has_tasks.then_some("tasks"));
        for name in names {
            let offered = ready.capability(name).map(Json::bytes).map(serde_json::from_slice);
            let Some(Ok(Value::Object(mut offered))) = offered else { continue };
            offered.retain(|key, _| has_tasks || key != tasks::EXTENSION);
            merge(&mut capabilities[name], offered.into());
        }
    }
    capabilities
}

/// Ours come first, and news of missing servers next, because clients cut the end.
fn instructions(proxy: &Proxy, ours: Option<&Introduction>) -> String {
    let mut parts = Vec::from_iter(ours.map(|ours| ours.instructions.clone()));
    parts.extend(absences(proxy));
    for upstream in proxy.upstreams() {
        let Some(ready) = upstream.started() else { continue };
        let text = ready.greeting.json().text("instructions").unwrap_or_default();
        parts.push(match proxy.catalogue.sole_upstream().is_some() || text.is_empty() {
            true => text.into_owned(),
            false => format!("From {}:\n{text}", upstream.peer.label),
        });
    }
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n")
}

/// A sentence for each server that is not running, and why.
pub(crate) fn absences(proxy: &Proxy) -> impl Iterator<Item = String> {
    proxy.upstreams().iter().filter_map(|upstream| match upstream.status() {
        None => Some(format!(
            "Not available yet: {} is still starting, and has not answered.",
            upstream.peer.label
        )),
        Some(Err(failure)) => Some(format!("Not available: {failure}")),
        Some(Ok(_)) => None,
    })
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
