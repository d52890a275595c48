//! `briefgate.toml` as it is written. Nothing here touches the disk or the environment.

use briefgate_gate::{NATIVE, Problem};
use globset::GlobSet;

use super::overrides::{self, Override};
use super::settings::{Gate, Journal, Limits};
use super::table::{
    Located, Table, duration, each, flag, glob_set, name_and_value, string, strings,
};
use super::tree::{Node, Value};
use super::{Access, Http, Server, oauth, packs, team};
use crate::agents::{Format, Inheritance};

#[derive(Default)]
pub(super) struct File {
    pub(super) servers: Vec<ServerEntry>,
    pub(super) rule_paths: Option<Vec<Located<String>>>,
    pub(super) overrides: Vec<Override>,
    pub(super) packs: Vec<&'static str>,
    pub(super) rules_as_prompts: bool,
    pub(super) gate: Gate,
    pub(super) http: Http,
    pub(super) journal: Journal,
    pub(super) limits: Limits,
    pub(super) team: team::Entry,
    pub(super) warnings: Vec<Problem>,
    /// It has nothing but comments and empty tables.
    pub(super) is_blank: bool,
}

pub(super) struct ServerEntry {
    /// Its `reach` says why it cannot be reached, and counts if `target` has no command or URL.
    pub(super) server: Server,
    pub(super) target: Target,
    pub(super) enabled: bool,
}

/// How to reach a server, before the variables are filled in.
#[derive(Default)]
pub(super) struct Target {
    pub(super) command: Option<Located<String>>,
    pub(super) args: Vec<Located<String>>,
    pub(super) env: Vec<(String, Located<String>)>,
    pub(super) inheritance: Inheritance,
    pub(super) cwd: Option<Located<String>>,
    pub(super) url: Option<Located<String>>,
    pub(super) headers: Vec<(String, Located<String>)>,
    pub(super) oauth: oauth::Entry,
}

/// Whether this text is a valid `briefgate.toml`, whatever the system that it runs on.
pub(crate) fn check_syntax(text: &str) -> Result<(), Problem> {
    File::parse(text).map(drop)
}

impl File {
    pub(super) fn parse(text: &str) -> Result<Self, Problem> {
        let root = Format::Toml.parse(text)?;
        let is_empty = |node: &Node| matches!(&node.value, Value::Table(keys) if keys.is_empty());
        Table::read(&root, |top| {
            let servers = top.get("servers", each(server)).unwrap_or_default();
            let (mut rule_paths, packs, overrides, prompts) = top.table("rules", |rules| {
                let (paths, packs) = (rules.get("paths", strings), rules.get("packs", packs::read));
                (
                    paths,
                    packs,
                    rules.get("overrides", overrides::read_all),
                    rules.get("prompts", flag),
                )
            });
            let mut overrides = overrides.unwrap_or_default();
            let negated = |path: &mut Located<String>| path.value.starts_with('!');
            for path in rule_paths.iter_mut().flat_map(|paths| paths.extract_if(.., negated)) {
                overrides.extend(Override::leaving_out(&path).map_err(|bad| top.refuse(bad)));
            }
            Self {
                servers,
                rule_paths,
                overrides,
                packs: packs.unwrap_or_default(),
                rules_as_prompts: prompts.unwrap_or(false),
                gate: top.table("gate", Gate::read),
                http: top.table("http", Http::read),
                journal: top.table("journal", Journal::read),
                limits: top.table("limits", Limits::read),
                team: team::Entry::read(top),
                warnings: Vec::new(),
                is_blank: root.members().iter().all(is_empty),
            }
        })
    }
}

impl ServerEntry {
    pub(super) fn name(&self) -> &str {
        self.server.name.as_deref().unwrap_or_default()
    }
}

/// A server that has nothing but its name so far.
pub(super) fn bare_server(name: &str, line: usize) -> Server {
    let help = "add the program that starts it, such as `command = \"npx\"`";
    let problem = Problem::error(line, format!("server `{name}` has no `command`"), help);
    Server::new(Some(name.to_owned()), Err(problem))
}

pub(super) fn check_name(name: &str, line: usize) -> Result<(), Problem> {
    let help = match name {
        NATIVE => "in a rule, `native/…` means a client's built-in tools; choose another name",
        _ if name.is_empty() || name.contains('/') => "choose a name without `/`",
        _ => return Ok(()),
    };
    Err(Problem::error(line, format!("a server cannot be named `{name}`"), help))
}

fn server(node: &Node) -> Result<ServerEntry, Problem> {
    check_name(&node.key, node.line)?;
    let entry = Table::read(node, |table| {
        let mut target = Target {
            command: table.get("command", string).filter(|command| !command.value.is_empty()),
            args: table.get("args", strings).unwrap_or_default(),
            env: table.get("env", each(name_and_value)).unwrap_or_default(),
            inheritance: match table.get("inherit_env", flag) {
                Some(true) => Inheritance::All,
                _ => Inheritance::General,
            },
            cwd: table.get("cwd", string),
            url: table.get("url", string),
            headers: table.get("headers", each(name_and_value)).unwrap_or_default(),
            ..Target::default()
        };
        let enabled = table.get("enabled", flag).unwrap_or(true);
        let mut server = bare_server(&node.key, node.line);
        server.prefix = table.get("prefix", flag).unwrap_or(server.prefix);
        server.alias = table.get("alias", alias);
        server.brief = table.get("brief", flag).unwrap_or(server.brief);
        server.shared = table.get("shared", flag).unwrap_or(server.shared);
        server.timeout = table.get("timeout", duration);
        server.start_timeout = table.get("start_timeout", duration);
        server.allow = table.get("allow", globs);
        server.deny = table.get("deny", globs).unwrap_or_default();
        target.oauth = table.table("oauth", oauth::Entry::read);
        server.access = Access::read(table);
        ServerEntry { server, target, enabled }
    })?;
    match (&entry.target.command, &entry.target.url, &entry.server.reach) {
        (Some(_), Some(_), _) => {
            let message = format!("server `{}` has both `command` and `url`", node.key);
            Err(Problem::error(node.line, message, "keep one"))
        }
        (None, None, Err(no_command)) => Err(no_command.clone()),
        _ => Ok(entry),
    }
}

fn alias(node: &Node) -> Result<String, Problem> {
    let name = string(node)?.value;
    check_name(&name, node.line).map(|()| name)
}

fn globs(node: &Node) -> Result<GlobSet, Problem> {
    glob_set(&node.key, strings(node)?.into_iter())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::File;

    const PIECES: &[&str] = &[
        "[servers.a]\n",
        "[gate]\n",
        "[limits]\n",
        "[http.auth]\n",
        "[http.auth.tokens.a]\n",
        "[state]\n",
        "sha256",
        "issuer",
        "url",
        "command",
        "args",
        "env",
        "idle",
        "budget",
        "allow",
        " = ",
        "\"x\"",
        "\"[\"",
        "1e999",
        "-1",
        "[",
        "]",
        "{",
        "}",
        "\n",
        "é",
        "\"",
    ];

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn an_error_is_always_on_a_line_of_the_file(
            pieces in prop::collection::vec(prop::sample::select(PIECES), 1..10),
        ) {
            let text = pieces.concat();
            if let Err(problem) = File::parse(&text) {
                prop_assert!((1..=text.lines().count()).contains(&problem.line), "{problem:?}");
            }
        }
    }
}
