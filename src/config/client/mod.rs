//! The agent clients' own config files, read into one form whatever the dialect.
//!
//! Reading touches neither the disk nor the environment. `fill` does, so that `direct` can serve such
//! a file as it is; `init` writes the same form out as `briefgate.toml`.

mod definition;
mod dialect;
mod direct;
mod entry;
mod fill;
mod lists;
mod servers;
mod template;

use std::collections::HashSet;
use std::path::Path;

use briefgate_gate::Problem;

pub(crate) use definition::{Definition, Place};
pub(super) use direct::read;
pub(super) use fill::{Kept, kept_variables};
pub(super) use lists::Hidden;
pub(crate) use lists::{Cover, Listed, Lists, mended};
pub(crate) use servers::{entries_of, servers_of_clients};
pub(crate) use template::{Part, variable_name};

pub(crate) use super::tree::Node;
use super::tree::Value;
use crate::agents::{Dialect, Format};

#[derive(Debug)]
pub(crate) struct Entry {
    pub(crate) name: String,
    /// The keys that lead to the table that holds it.
    pub(crate) table: Vec<String>,
    pub(crate) line: usize,
    pub(crate) enabled: bool,
    pub(crate) definition: Result<Definition, Problem>,
}

impl Format {
    pub(crate) fn of(path: &Path, text: &str) -> Self {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let looks_like_json = text.trim_start().starts_with(['{', '/']);
        match extension.to_str() {
            Some("json" | "jsonc") => Self::Json,
            _ if extension != "toml" && looks_like_json => Self::Json,
            _ => Self::Toml,
        }
    }
}

impl Dialect {
    /// `~/.claude.json` also has servers for each project, and those of `root` come first.
    pub(crate) fn entries(&'static self, tree: &Node, root: &Path) -> Result<Vec<Entry>, Problem> {
        let lists = self.lists(tree, root);
        let root = root.to_string_lossy();
        let (mut entries, mut names) = (Vec::new(), HashSet::new());
        for path in [&["projects", &root, self.servers][..], &[self.servers]] {
            let Some(table) = tree.at(path).filter(|table| !table.is_blank()) else { continue };
            for node in entry::members(table)? {
                // A text in place of an entry is how people write a comment in JSON.
                if node.text().is_some() || !names.insert(&node.key) {
                    continue;
                }
                entries.push(Entry {
                    name: node.key.clone(),
                    table: path.iter().map(|&key| key.to_owned()).collect(),
                    line: node.line,
                    enabled: is_enabled(node)? && !lists.is_switched_off(&node.key),
                    definition: self.definition(node),
                });
            }
        }
        Ok(entries)
    }

    /// The entries that start briefgate.
    pub(crate) fn gateways(&'static self, tree: &Node, root: &Path) -> Vec<Definition> {
        let entries = self.entries(tree, root).unwrap_or_default().into_iter();
        entries.filter_map(|entry| entry.definition.ok().filter(Definition::is_briefgate)).collect()
    }
}

fn is_enabled(entry: &Node) -> Result<bool, Problem> {
    let flag = |key, default| match entry.get(key).map(|node| (node, node.scalar())) {
        None | Some((Node { value: Value::Null, .. }, _)) => Ok(default),
        Some((_, Some("true"))) => Ok(true),
        Some((_, Some("false"))) => Ok(false),
        Some((node, _)) => Err(entry::must_be(node, "true or false")),
    };
    Ok(flag("enabled", true)? && !flag("disabled", false)?)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::{Value, json};

    use super::*;

    const KEYS: &[&str] = &[
        "command",
        "args",
        "env",
        "url",
        "httpUrl",
        "headers",
        "oauth",
        "clientId",
        "scopes",
        "type",
        "enabled",
        "env_vars",
        "includeTools",
        "excludeTools",
        "timeout",
        "tool_timeout_sec",
        "é",
    ];

    fn any_json() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![
            prop::sample::select(vec![json!(null), json!(true), json!(-1), json!(1e300)]),
            r"(\$|\{|\}|env:|file:|input:|a|é|\\|\[|\*){0,5}".prop_map(Value::from),
        ];
        leaf.prop_recursive(2, 12, 3, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
                table(inner)
            ]
        })
    }

    fn table(values: impl Strategy<Value = Value>) -> impl Strategy<Value = Value> {
        prop::collection::vec((prop::sample::select(KEYS), values), 0..4)
            .prop_map(|members| members.into_iter().collect())
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 500, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn an_entry_is_read_with_its_target_and_valid_globs_or_fails_on_one_of_its_lines(
            entry in table(any_json()),
        ) {
            for dialect in crate::agents::dialects() {
                let text = format!("{:#}", json!({dialect.servers: {"a": entry}}));
                let tree = Format::Json.parse(&text).unwrap();
                let read = dialect.entries(&tree, Path::new("/")).and_then(|mut all| all.remove(0).definition);
                match read {
                    Err(problem) => prop_assert!((3..text.lines().count() - 1).contains(&problem.line)),
                    Ok(read) => {
                        prop_assert!(read.obstacle.is_some() || read.fields[0].0.rank() == 0);
                        let mut globs = read.deny.iter().chain(read.allow.iter().flatten());
                        prop_assert!(globs.all(|glob| globset::Glob::new(glob).is_ok()));
                    }
                }
            }
        }

        #[test]
        fn a_syntax_error_is_always_on_a_line_of_the_file(text in r#"(\{|\}|\[|"a"|:|,|\n|é|"|\\|/\*|//|1){1,10}"#) {
            if let Err(problem) = Format::Json.parse(&text) {
                prop_assert!((1..=text.lines().count()).contains(&problem.line), "{problem:?}");
            }
        }
    }
}
