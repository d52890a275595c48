//! The data behind each part of the page.

use std::collections::HashMap;

use briefgate_gate::Rule;
use serde_json::{Value, json};

use super::Page;
use crate::journal::Filter;

const MOST_CONVERSATIONS: u32 = 200;
const MOST_CALLS: u32 = 500;

impl Page {
    pub(super) fn conversations(&self) -> anyhow::Result<Value> {
        Ok(json!({
            "project": self.config.root.to_string_lossy(),
            "is_recording": self.config.journal.enabled,
            "conversations": self.journal.conversations(MOST_CONVERSATIONS)?,
        }))
    }

    pub(super) fn timeline(&self, conversation: &str, after_id: i64) -> anyhow::Result<Value> {
        let filter =
            Filter { after_id, conversation: Some(conversation.to_owned()), ..Filter::default() };
        Ok(json!({"most": MOST_CALLS, "entries": self.journal.entries(&filter, MOST_CALLS)?}))
    }

    pub(super) fn rules(&self) -> anyhow::Result<Value> {
        let firings = self.journal.firings()?;
        let firings: HashMap<&str, _> =
            firings.iter().map(|(name, count, last)| (&**name, (count, last))).collect();
        let row = |rule: &Rule| {
            let (fired, last_ms) = firings.get(&*rule.name).copied().unwrap_or((&0, &0));
            json!({
                "name": rule.name,
                "source": rule.source,
                "description": rule.summary(),
                "action": rule.action.name(),
                "bytes": rule.body.len(),
                "fired": fired,
                "last_ms": last_ms,
            })
        };
        Ok(json!({
            "rules": self.rules.current().rules().iter().map(|rule| row(rule)).collect::<Value>(),
            "conversations": self.journal.conversations(MOST_CONVERSATIONS)?,
        }))
    }

    /// Those in the config, and any other that a gateway has had in this project.
    pub(super) fn servers(&self) -> anyhow::Result<Value> {
        let (sightings, calls) = (self.journal.sightings()?, self.journal.calls()?);
        let mut names: Vec<&str> =
            self.config.servers.iter().filter_map(|server| server.name.as_deref()).collect();
        for sighting in &sightings {
            names.extend((!names.contains(&&*sighting.server)).then_some(&*sighting.server));
        }
        let row = |name: &str| {
            let seen = sightings.iter().find(|sighting| sighting.server == name);
            let tools = seen.and_then(|seen| serde_json::from_str(seen.tools.as_ref()?).ok());
            let tools: Vec<Value> = tools.unwrap_or_default();
            let is_its_tool = |tool: &str| match tool.split_once('/') {
                Some((server, _)) => server == name,
                None => name.is_empty() && tools.iter().any(|listed| listed["name"] == tool),
            };
            let its_calls = calls.iter().filter(|(tool, ..)| is_its_tool(tool));
            let totals =
                its_calls.fold((0, 0, 0), |sum, row| (sum.0 + row.1, sum.1 + row.2, sum.2 + row.3));
            json!({
                "name": name,
                "seen_ms": seen.map(|seen| seen.time_ms),
                "revision": seen.map(|seen| &seen.revision),
                "failure": seen.map(|seen| &seen.failure),
                "calls": totals.0,
                "failures": totals.1,
                "total_us": totals.2,
                "tools": tools,
            })
        };
        Ok(json!({"servers": names.into_iter().map(row).collect::<Value>()}))
    }
}
