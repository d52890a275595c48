//! `[[rules.overrides]]`, which gives a rule the keys of a front matter without editing its file.

use briefgate_gate::{Overrides, Problem};
use globset::GlobBuilder;

use super::table::{Located, flag, string, strings};
use super::tree::{Node, Value};

const EXAMPLE: &str =
    r#"write `[[rules.overrides]]`, and under it `files = ["docs/migrations.md"]`"#;

#[derive(Debug, Clone, PartialEq, Hash)]
pub(crate) struct Override {
    pub(crate) files: Vec<Files>,
    pub(crate) is_enabled: bool,
    /// Each with its value as JSON.
    pub(crate) keys: Vec<(String, String)>,
}

/// One item of `files`.
#[derive(Debug, Clone, PartialEq, Hash)]
pub(crate) struct Files {
    /// A path or a glob, as a rule's source is spelt.
    pub(crate) glob: String,
    pub(crate) is_negated: bool,
    /// What follows a `#`.
    pub(crate) section: Option<String>,
    pub(crate) line: usize,
}

pub(super) fn read_all(node: &Node) -> Result<Vec<Override>, Problem> {
    let Value::List(tables) = &node.value else {
        return Err(Problem::error(node.line, "`overrides` must be a list of tables", EXAMPLE));
    };
    tables.iter().map(read).collect()
}

fn read(table: &Node) -> Result<Override, Problem> {
    let mut read = Override { files: Vec::new(), is_enabled: true, keys: Vec::new() };
    for member in table.members() {
        match member.key.as_str() {
            "enabled" => read.is_enabled = flag(member)?,
            "files" => {
                let items = string(member).map(|one| vec![one]).or_else(|_| strings(member))?;
                read.files = items.iter().map(Files::read).collect::<Result<_, _>>()?;
            }
            key => {
                let value = member.to_json().to_string();
                Overrides::check(key, value.clone(), member.line).map_or(Ok(()), Err)?;
                read.keys.push((key.to_owned(), value));
            }
        }
    }
    if read.files.iter().all(|files| files.is_negated) {
        return Err(Problem::error(table.line, "this override names no `files`", EXAMPLE));
    }
    Ok(read)
}

impl Override {
    /// What an entry such as `!vendor/**` in `[rules] paths` comes to.
    pub(super) fn leaving_out(entry: &Located<String>) -> Result<Self, Problem> {
        let files = Files { is_negated: false, ..Files::read(entry)? };
        Ok(Self { files: vec![files], is_enabled: false, keys: Vec::new() })
    }
}

impl Files {
    fn read(item: &Located<String>) -> Result<Self, Problem> {
        let rest = item.value.strip_prefix('!');
        let path = rest.unwrap_or(&item.value);
        let (glob, section) = path.split_once('#').map_or((path, None), |(a, b)| (a, Some(b)));
        let glob =
            glob.replace('\\', "/").trim_start_matches("./").trim_end_matches('/').to_owned();
        if is_glob(&glob) {
            path_glob(&glob).map_err(|error| bad_glob(item, &error))?;
        }
        let section = section.map(str::to_owned);
        Ok(Self { glob, is_negated: rest.is_some(), section, line: item.line })
    }
}

/// Brackets alone make no glob, since web frameworks have folders such as `[id]`.
pub(crate) fn is_glob(path: &str) -> bool {
    path.contains(['*', '?', '{'])
}

/// `*` stays inside one folder, and `**` crosses folders.
pub(crate) fn path_glob(text: &str) -> Result<globset::Glob, globset::Error> {
    GlobBuilder::new(text).literal_separator(true).backslash_escape(false).build()
}

pub(super) fn bad_glob(item: &Located<String>, error: &globset::Error) -> Problem {
    let message = format!("bad glob `{}`: {}", item.value, error.kind());
    Problem::error(item.line, message, "a glob may use `*`, `**`, `?`, `[ab]` and `{a,b}`")
}
