//! The servers' tables in `briefgate.toml`: which one a moving server shares, or what a new one is called.

use std::collections::{BTreeSet, HashMap};

use briefgate_gate::NATIVE;
use serde_json::{Map, Value};

use super::convert::{Converted, convert};
use super::limits::TimeLimits;
use crate::config::client::Definition;

/// Keys in which two clients' entries may differ, and still be one server.
const TUNING: &[&str] = &["alias", "brief", "inherit_env", "shared", "start_timeout"];

#[derive(Default)]
pub(super) struct Tables {
    pub(super) servers: Map<String, Value>,
    /// The values that clients' files keep for these servers, by the variable that stands for each.
    kept: HashMap<String, String>,
    /// The first server under each name, as it is without its case and punctuation.
    namesakes: HashMap<String, String>,
}

/// Where a server would go.
pub(super) struct Placed {
    pub(super) name: String,
    pub(super) converted: Converted,
}

impl Tables {
    pub(super) fn new(servers: Map<String, Value>, kept: HashMap<String, String>) -> Self {
        let namesakes = servers.keys().rev().map(|name| (plain(name), name.clone())).collect();
        Self { servers, kept, namesakes }
    }

    /// The first name under which there is the same server or none.
    pub(super) fn place(&self, name: &str, definition: &Definition, limits: &TimeLimits) -> Placed {
        let is_taken =
            |name: &str, value: &str| self.kept.get(name).is_some_and(|kept| kept != value);
        // `--only` lists names between commas, and `server/tool` has a slash.
        let base = name.replace(|c: char| !c.is_alphanumeric() && !"-.".contains(c), "_");
        let base =
            Some(base.trim_start_matches('-')).filter(|base| !base.is_empty()).unwrap_or("server");
        let mut number = if base == NATIVE { 2 } else { 1 };
        loop {
            let name = if number == 1 { base.to_owned() } else { format!("{base}-{number}") };
            let mut converted = convert(&name, definition, is_taken);
            limits.carry(definition, &mut converted.table);
            let existing = self.servers.get(&name).and_then(Value::as_object);
            if existing.is_none_or(|table| essence(table) == essence(&converted.table)) {
                return Placed { name, converted };
            }
            number += 1;
        }
    }

    /// The keys that make two of the servers different ones.
    pub(super) fn differences(&self, one: &str, other: &str) -> Vec<&str> {
        let tables = [one, other].map(|name| &self.servers[name]);
        let keys = tables.iter().filter_map(|table| table.as_object()).flat_map(Map::keys);
        let differs = |key: &&str| !TUNING.contains(key) && tables[0][key] != tables[1][key];
        Vec::from_iter(BTreeSet::from_iter(keys.map(String::as_str).filter(differs)))
    }

    /// Adds the server that its client called `old`. `extra` is for a table that it does not share.
    pub(super) fn add(
        &mut self,
        old: &str,
        placed: &Placed,
        extra: Map<String, Value>,
        limits: &TimeLimits,
    ) {
        let Placed { name, converted } = placed;
        self.kept.extend(converted.kept.iter().cloned());
        if let Some(Value::Object(table)) = self.servers.get_mut(name) {
            table.extend(extra.into_iter().filter(|(key, _)| TUNING.contains(&key.as_str())));
            return limits.share_start(table, &converted.table);
        }
        let mut table = converted.table.clone();
        for (key, value) in extra {
            table.entry(key).or_insert(value);
        }
        let first = self.namesakes.entry(plain(old)).or_insert_with(|| name.clone());
        if first != name {
            table.insert("alias".into(), first.as_str().into());
        }
        self.servers.insert(name.clone(), table.into());
    }
}

fn essence(table: &Map<String, Value>) -> HashMap<&String, &Value> {
    table.iter().filter(|(key, _)| !TUNING.contains(&key.as_str())).collect()
}

fn plain(name: &str) -> String {
    name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "")
}
