//! The agent clients' own config files, read into one form whatever the dialect.
//!
//! Reading touches neither the disk nor the environment. `direct` does, to serve such a file as it
//! is; `init` writes the same form out as `briefgate.toml`.

mod dialect;
mod direct;
mod entry;
mod lists;
mod template;
mod tree;

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use briefgate_gate::Problem;

pub(super) use direct::{kept_variables, read};
pub(super) use lists::Hidden;
pub(crate) use lists::{Cover, Listed, Lists, mended};
pub(crate) use template::{Part, Template, variable_name};
pub(crate) use tree::Node;

use crate::agents::{Dialect, Format};
use entry::ClientKey;

#[derive(Debug)]
pub(crate) struct Entry {
    pub(crate) name: String,
    /// The keys that lead to the table that holds it.
    pub(crate) table: Vec<String>,
    pub(crate) line: usize,
    pub(crate) enabled: bool,
    pub(crate) definition: Result<Definition, Problem>,
}

#[derive(Debug, Default)]
pub(crate) struct Definition {
    /// In the order of `Place`. Unless there is an obstacle, a command or a URL is among them.
    pub(crate) fields: Vec<(Place, Template)>,
    pub(crate) scopes: Vec<String>,
    /// Globs on tool names.
    pub(crate) allow: Option<Vec<String>>,
    pub(crate) deny: Vec<String>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) start_timeout: Option<Duration>,
    pub(crate) client_keys: Vec<ClientKey>,
    /// Why briefgate cannot reach a server that the client can.
    pub(crate) obstacle: Option<Problem>,
    /// Its entry has the name that `init` gives ours, whatever the program is called.
    has_our_name: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Place {
    Command,
    Url,
    Arg,
    Cwd,
    Env(String),
    Header(String),
    /// A key of our `oauth` table.
    OAuth(&'static str),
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
                    definition: entry::read(node, self)
                        .map(|read| Definition { has_our_name: node.key == "briefgate", ..read }),
                });
            }
        }
        Ok(entries)
    }
}

fn is_enabled(entry: &Node) -> Result<bool, Problem> {
    let flag = |key, default| match entry.get(key).map(|node| (node, node.scalar())) {
        None | Some((Node { value: tree::Value::Null, .. }, _)) => Ok(default),
        Some((_, Some("true"))) => Ok(true),
        Some((_, Some("false"))) => Ok(false),
        Some((node, _)) => Err(entry::must_be(node, "true or false")),
    };
    Ok(flag("enabled", true)? && !flag("disabled", false)?)
}

impl Definition {
    /// The command and its arguments, as they are written.
    pub(crate) fn words(&self) -> Vec<&str> {
        let words = self.fields.iter().filter(|(p, _)| matches!(p, Place::Command | Place::Arg));
        words.map(|(_, word)| word.written.as_str()).collect()
    }

    /// Whether it starts a gateway of ours, by itself or through a launcher such as `npx` or `sh -c`.
    pub(crate) fn is_briefgate(&self) -> bool {
        let is_ours = |word: &str| {
            let file = word.rsplit(['/', '\\']).next().unwrap_or_default();
            let name = file.split(['@', '=']).next().unwrap_or_default();
            ["briefgate", "briefgate.exe", "briefgate.cmd"].contains(&name)
        };
        let all = self.words();
        let words: Vec<&str> = all.iter().flat_map(|word| word.split_whitespace()).collect();
        let from_ours =
            words.iter().position(|word| self.has_our_name || is_ours(word)).map(|at| &words[at..]);
        from_ours
            .is_some_and(|words| words.contains(&"serve") || (all.len() == 1 && is_ours(words[0])))
    }
}

impl Place {
    fn rank(&self) -> u8 {
        match self {
            Self::Command | Self::Url => 0,
            Self::Arg => 1,
            Self::Cwd => 2,
            Self::Env(_) => 3,
            Self::Header(_) => 4,
            Self::OAuth(_) => 5,
        }
    }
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
