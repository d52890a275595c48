//! The servers in the config, and any other that a gateway has had in this project.

use serde_json::{Value, json};

use crate::config::Config;
use crate::journal::{Digest, Reader, Sighting, ToolUse};

pub(super) fn list(config: &Config, journal: &Reader, digest: &Digest) -> anyhow::Result<Value> {
    let sightings = journal.sightings()?;
    let mut names = Vec::from_iter(config.servers.iter().filter_map(|it| it.name.as_deref()));
    for sighting in &sightings {
        names.extend((!names.contains(&&*sighting.server)).then_some(&*sighting.server));
    }
    let seen = |name: &str| sightings.iter().find(|sighting| sighting.server == name);
    let rows = names.into_iter().map(|name| row(name, seen(name), config, digest));
    Ok(json!({"servers": Value::from_iter(rows)}))
}

fn row(name: &str, seen: Option<&Sighting>, config: &Config, digest: &Digest) -> Value {
    let tools = seen.and_then(|seen| serde_json::from_str(seen.tools.as_ref()?).ok());
    let tools: Vec<Value> = tools.unwrap_or_default();
    // A call that could not be routed, as when its server is down, keeps the client's spelling.
    let is_its_tool = |tool: &str| match tool.strip_prefix(name) {
        _ if name.is_empty() => tools.iter().any(|listed| listed["name"] == tool),
        rest => rest.is_some_and(|rest| rest.starts_with('/') || rest.starts_with("__")),
    };
    let mut total = ToolUse::default();
    for (_, tool) in digest.tools.iter().filter(|(tool, _)| is_its_tool(tool)) {
        total.calls += tool.calls;
        total.failures += tool.failures;
        total.tool_errors += tool.tool_errors;
        total.total_us += tool.total_us;
    }
    let configured = config.servers.iter().find(|server| server.name.as_deref() == Some(name));
    let mistake = configured.and_then(|server| server.reach.as_ref().err());
    json!({
        "name": name,
        "seen_ms": seen.map(|seen| seen.time_ms),
        "revision": seen.map(|seen| &seen.revision),
        "failure": seen.map(|seen| &seen.failure),
        "mistake": mistake.map(ToString::to_string),
        "use": total,
        "tools": tools,
    })
}
