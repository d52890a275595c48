//! The entry that starts briefgate, in a client's config.

use std::collections::{BTreeSet, HashSet};

use briefgate_gate::Problem;
use serde_json::{Map, Value, json};

use super::NAME;
use super::convert::Needed;
use super::document::Document;
use super::limits::TimeLimits;
use super::tables::Placed;
use crate::agents::{Forwarding, Inheritance, Role, Setup, Syntax};
use crate::config::client::{Definition, Entry, Part};
use crate::config::secrets::names_secret;
use crate::config::{FILE_NAME, OUR_PREFIX, PASSED_PREFIX, WITHHOLD, is_inherited};
use crate::proxy::qualified;

/// Where the hooks and the gateway keep what they share. Both must see the same.
const STATE_VARIABLES: &[&str] = &["BRIEFGATE_HOME", "XDG_STATE_HOME"];
/// What a client that lists variables by name gives to every server all the same.
const ALWAYS_GIVEN: &[&str] =
    &["LANG", "LC_ALL", "LOGNAME", "SHELL", "TERM", "TMPDIR", "TZ", "USER"];

pub(super) struct GatewayEntry<'a> {
    client: &'a Setup,
    pub(super) name: String,
    /// The keys that lead to the table that holds it.
    table: Vec<String>,
    /// The program and its arguments.
    words: Vec<String>,
    /// What the client's settings are for it, if it is there already.
    pub(super) settings: Option<Map<String, Value>>,
}

impl<'a> GatewayEntry<'a> {
    /// The one among `entries`, or else a new one in `table` that runs `command`.
    /// The error says why there can be neither.
    pub(super) fn new(
        client: &'a Setup,
        entries: &[Entry],
        table: &[String],
        command: Vec<String>,
    ) -> Result<Self, String> {
        let reads_our_config = |definition: &Definition| {
            let words = definition.words();
            let config = words.iter().position(|word| word.starts_with("--config"));
            definition.is_briefgate()
                && words.contains(&"serve")
                && !words.iter().any(|word| *word == "--" || word.starts_with("--only="))
                && config
                    .is_none_or(|at| words[at..].iter().take(2).any(|w| w.ends_with(FILE_NAME)))
        };
        let existing = entries.iter().find_map(|entry| {
            let definition =
                entry.definition.as_ref().ok().filter(|found| reads_our_config(found))?;
            (entry.enabled && entry.table == table).then_some((entry, definition))
        });
        let (name, words, settings) = match existing {
            Some((entry, found)) => {
                let words = found.words().into_iter().map(str::to_owned).collect();
                (entry.name.clone(), words, Some(settings(client, found)))
            }
            None if entries.iter().any(|entry| entry.name == NAME) => {
                return Err(format!(
                    "the entry `{NAME}` there is disabled or does not serve {FILE_NAME}; rename or remove it"
                ));
            }
            None => (NAME.into(), command, None),
        };
        Ok(Self { client, name, table: table.to_vec(), words, settings })
    }

    pub(super) fn path<'s>(&'s self, keys: &[&'s str]) -> Vec<&'s str> {
        let entry = self.table.iter().chain([&self.name]).map(String::as_str);
        entry.chain(keys.iter().copied()).collect()
    }

    /// Whether it is there already, and serves whatever `briefgate.toml` has.
    pub(super) fn serves_all(&self) -> bool {
        self.settings.is_some() && !self.words.iter().any(|word| word == "--only")
    }

    /// The place of `--only` among its words, and the servers that follow.
    fn only(&self) -> (usize, impl Iterator<Item = &str>) {
        let at = self.words.iter().position(|word| word == "--only").unwrap_or(self.words.len());
        let named = self.words.get(at + 1).map_or("", String::as_str);
        (at, named.split(',').filter(|name| !name.is_empty()))
    }

    pub(super) fn serves(&self, server: &str) -> bool {
        self.serves_all() || self.only().1.any(|named| named == server)
    }

    /// Writes it, so that it serves these servers as well as those that it names already.
    pub(super) fn write(&self, document: &mut Document, servers: &[String]) -> Result<(), Problem> {
        let ((at, named), mut seen) = (self.only(), HashSet::new());
        let only =
            named.chain(servers.iter().map(String::as_str)).filter(|&name| seen.insert(name));
        let (only, mut words) = (Vec::from_iter(only).join(","), self.words.clone());
        words.splice(at..words.len().min(at + 2), ["--only".to_owned(), only]);

        let defaults = new_entry_settings(self.client);
        let entry = document.table(&self.path(&[]))?;
        for (key, value) in defaults.as_object().into_iter().flatten() {
            entry.entry(key).or_insert(value.clone());
        }
        if defaults["command"].is_array() {
            entry.insert("command".into(), json!(words));
        } else {
            entry.extend([("command".into(), json!(words[0])), ("args".into(), json!(words[1..]))]);
        }
        if let Forwarding::Listed(key) = self.client.forwarding {
            document.include(&self.path(&[key]), STATE_VARIABLES.iter().copied())?;
        }
        Ok(())
    }

    /// Takes over what the client did for a server that is now ours.
    pub(super) fn take_over(
        &self,
        document: &mut Document,
        definition: &Definition,
        Placed { name: server, converted }: &Placed,
    ) -> Result<(), Problem> {
        for (name, value) in &converted.kept {
            document.set(&self.path(&[self.client.env_key, name]), json!(value))?;
        }
        for key in &definition.client_keys {
            let (name, value) = (key.node.key.as_str(), key.node.to_json());
            match key.role {
                Role::Setting => document.set(&self.path(&[name]), value)?,
                Role::Approvals => {
                    let tools = key.node.elements().iter().filter_map(|tool| tool.text());
                    let exposed = tools.map(|tool| json!(qualified(server, tool, 0)));
                    document.list(&self.path(&[name]))?.extend(exposed);
                }
                Role::ToolSettings => {
                    for tool in key.node.members() {
                        let exposed = qualified(server, &tool.key, 0);
                        document.set(&self.path(&[name, &exposed]), tool.to_json())?;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Has the client fill in each variable as it did for the server, set or not.
    pub(super) fn forward<'n>(
        &self,
        document: &mut Document,
        needed: impl Iterator<Item = &'n Needed> + Clone,
    ) -> Result<(), Problem> {
        let gives_all = self.client.dialect.inheritance == Inheritance::All;
        match self.client.forwarding {
            Forwarding::None => Ok(()),
            Forwarding::Set(open, close) => needed
                .filter(|variable| !(gives_all && variable.has_default))
                .try_for_each(|Needed { name, .. }| {
                    let passed = format!("{PASSED_PREFIX}{name}");
                    let path = self.path(&[self.client.env_key, &passed]);
                    document.set(&path, format!("{open}{name}{close}").into())
                }),
            Forwarding::Listed(key) => {
                let names = needed.map(|variable| variable.name.as_str());
                document.include(&self.path(&[key]), names.clone())?;
                self.withhold(document, names.filter(|name| is_inherited(name)))
            }
        }
    }

    /// Brings an entry that is there up to date with this release, and with `our_config`.
    pub(super) fn update(
        &self,
        document: &mut Document,
        our_config: &Value,
        limits: &TimeLimits,
    ) -> Result<(), Problem> {
        let only: HashSet<&str> = self.only().1.collect();
        let servers = our_config["servers"].as_object().into_iter().flatten();
        let served = servers.filter(|(name, _)| only.is_empty() || only.contains(name.as_str()));
        let served: Vec<_> = served.filter_map(|(_, table)| table.as_object()).collect();

        let entry = document.table(&self.path(&[]))?;
        limits.extend_waits(entry, &served);
        if let Some(key) = self.client.startup_wait {
            // Codex does not start at all for a teammate who lacks a server that is required.
            entry.shift_remove("required");
            document.table(&[])?.entry(key).or_insert(0.into());
        }
        if served.iter().any(|table| table.get("inherit_env") == Some(&Value::Bool(true))) {
            let private = self.private_variables(document, our_config);
            self.withhold(document, private.iter().map(String::as_str))?;
        }
        Ok(())
    }

    /// The variables that the entry sets or asks for because one server's table names them.
    fn private_variables(&self, document: &Document, our_config: &Value) -> Vec<String> {
        let parts = Syntax::Braces.read(&our_config.to_string(), 1).parts;
        let named = parts.into_iter().filter_map(|part| match part {
            Part::Variable { name, .. } => Some(name),
            _ => None,
        });
        let listed = match self.client.forwarding {
            Forwarding::Listed(key) => document.get(&self.path(&[key])).and_then(Value::as_array),
            _ => None,
        };
        let listed: HashSet<&str> =
            listed.into_iter().flatten().filter_map(Value::as_str).collect();
        let is_private = |name: &String| {
            let value = document.get(&self.path(&[self.client.env_key, name]));
            let passes_on = |value: &Value| value.to_string().contains(name) && !names_secret(name);
            listed.contains(name.as_str()) || value.is_some_and(|value| !passes_on(value))
        };
        named
            .filter(|name| !name.starts_with(OUR_PREFIX) && !is_inherited(name))
            .filter(is_private)
            .collect()
    }

    fn withhold<'n>(
        &self,
        document: &mut Document,
        names: impl Iterator<Item = &'n str>,
    ) -> Result<(), Problem> {
        let path = self.path(&[self.client.env_key, WITHHOLD]);
        let earlier = document.get(&path).and_then(Value::as_str).unwrap_or_default();
        let mut all: BTreeSet<String> = earlier.split_terminator(',').map(Into::into).collect();
        let count = all.len();
        all.extend(names.filter(|name| !ALWAYS_GIVEN.contains(name)).map(Into::into));
        match all.len() > count {
            true => document.set(&path, Vec::from_iter(all).join(",").into()),
            false => Ok(()),
        }
    }
}

/// The client's settings for a whole server, such as `trust`. Servers that share our entry share these.
pub(super) fn settings(client: &Setup, definition: &Definition) -> Map<String, Value> {
    let defaults = new_entry_settings(client);
    let keys = definition.client_keys.iter().filter(|key| key.role == Role::Setting);
    let settings = keys.map(|key| (key.node.key.clone(), key.node.to_json()));
    settings.filter(|(key, value)| defaults[key] != *value).collect()
}

fn new_entry_settings(client: &Setup) -> Value {
    serde_json::from_str(client.entry).unwrap_or_default()
}
