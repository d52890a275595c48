//! From a server's entry in a client's config to its table in `briefgate.toml`.
//!
//! That file is for committing, so a value that may be a secret becomes a variable there. The value
//! stays in the file where it was, in the `env` of our own entry. So does one that only the client
//! can fill in.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use crate::config::client::{Definition, Part, Place, variable_name};
use crate::config::secrets::{Label, is_plain};
use crate::config::{OUR_PREFIX, PASSED_PREFIX, ROOT};

/// Our own variable that has the form of a kept one.
const GIT_HOSTS: &str = "BRIEFGATE_GIT_HOSTS";

#[derive(Default)]
pub(super) struct Converted {
    pub(super) table: Map<String, Value>,
    /// Variables for our entry to set, with their values as the client's file has them.
    pub(super) kept: Vec<(String, String)>,
    /// Variables that the table expects from the user's environment.
    pub(super) needed: Vec<Needed>,
}

pub(super) struct Needed {
    pub(super) name: String,
    pub(super) has_default: bool,
}

/// `is_taken` says whether a variable's name is in use for anything but that value.
pub(super) fn convert(
    name: &str,
    definition: &Definition,
    is_taken: impl Fn(&str, &str) -> bool,
) -> Converted {
    let mut converted = Converted::default();
    let mut table = json!({});
    let (mut previous, mut flag) = ("", "");
    for (place, template) in &definition.fields {
        let (label, word) = match place {
            Place::Command => (Label::Program, "command"),
            Place::Url => (Label::Named("url"), "url"),
            Place::Cwd => (Label::Named("cwd"), "cwd"),
            Place::Arg => (Label::After(previous), if flag.is_empty() { "arg" } else { flag }),
            Place::Env(key) | Place::Header(key) => (Label::Named(key), key.as_str()),
            Place::OAuth(key) => (Label::Named(key), *key),
        };
        let plain = template.ours().ok().filter(|_| is_plain(label, &template.literal()));
        // A flag goes into the name of the next value's variable, so it must be plain too.
        let is_flag = |word: &&str| plain.is_some() && !word.contains('=');
        previous = &template.written;
        flag = previous.strip_prefix("--").filter(is_flag).unwrap_or_default();
        if plain.is_some() {
            converted.needed.extend(template.parts.iter().filter_map(Needed::of));
        }
        let text =
            plain.unwrap_or_else(|| converted.keep(name, word, &template.written, &is_taken));
        match place {
            Place::Command | Place::Url | Place::Cwd => table[word] = text.into(),
            Place::Arg => match table["args"].as_array_mut() {
                Some(args) => args.push(text.into()),
                None => table["args"] = json!([text]),
            },
            Place::Env(key) => table["env"][key] = text.into(),
            Place::Header(key) => table["headers"][key] = text.into(),
            Place::OAuth(key) => table["oauth"][key] = text.into(),
        }
    }
    if !definition.scopes.is_empty() {
        table["oauth"]["scopes"] = json!(definition.scopes);
    }
    if let Some(allow) = &definition.allow {
        table["allow"] = json!(allow);
    }
    if !definition.deny.is_empty() {
        table["deny"] = json!(definition.deny);
    }
    converted.table = table.as_object().cloned().unwrap_or_default();
    converted
}

/// The lines that have a value which would not be copied into `briefgate.toml`.
pub(super) fn doubtful_lines(definition: &Definition) -> BTreeSet<usize> {
    let kept = convert("", definition, |_, _| false).kept;
    let texts = definition.fields.iter().map(|(_, text)| text);
    texts
        .filter(|text| kept.iter().any(|(_, value)| *value == text.written))
        .map(|t| t.line)
        .collect()
}

impl Needed {
    /// Every client hands on `HOME` and `PATH` unasked.
    fn of(part: &Part) -> Option<Self> {
        let Part::Variable { name, default } = part else { return None };
        let is_given = [ROOT, "HOME", "PATH"].contains(&name.as_str());
        (!is_given).then(|| Self { name: name.clone(), has_default: default.is_some() })
    }
}

impl Converted {
    /// Returns what stands for the value in the table.
    fn keep(
        &mut self,
        server: &str,
        word: &str,
        value: &str,
        is_taken: impl Fn(&str, &str) -> bool,
    ) -> String {
        let (server, word) = (variable_name(server), variable_name(word));
        let stem =
            if word.starts_with(&format!("{server}_")) { word } else { format!("{server}_{word}") };
        let mut base = format!("{OUR_PREFIX}{stem}");
        if base.starts_with(PASSED_PREFIX) || base == GIT_HOSTS {
            base = format!("{OUR_PREFIX}MCP_{stem}");
        }
        let is_free = |name: &String| {
            !is_taken(name, value) && self.kept.iter().all(|(kept, _)| kept != name)
        };
        let numbered = (2..).map(|number| format!("{base}_{number}"));
        let name = [base.clone()].into_iter().chain(numbered).find(is_free).unwrap_or_default();
        self.kept.push((name.clone(), value.to_owned()));
        format!("${{{name}}}")
    }
}
