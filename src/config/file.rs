//! `briefgate.toml` as it is written. Nothing here touches the disk or the environment.

use std::time::Duration;

use briefgate_gate::{NATIVE, Problem};
use globset::GlobSet;

use super::client::Hidden;
use super::settings::{Gate, Journal, Limits, gate, journal, limits};
use super::table::{self, Item, Located, glob_set};
use super::{Access, Http, auth, oauth, team};
use crate::agents::Inheritance;

#[derive(Debug, Default)]
pub(super) struct File {
    pub(super) servers: Vec<ServerEntry>,
    pub(super) rule_paths: Option<Vec<Located<String>>>,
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

#[derive(Debug)]
pub(super) struct ServerEntry {
    pub(super) name: String,
    pub(super) alias: Option<String>,
    pub(super) target: Target,
    pub(super) args: Vec<Located<String>>,
    pub(super) env: Vec<(String, Located<String>)>,
    pub(super) inheritance: Inheritance,
    pub(super) cwd: Option<Located<String>>,
    pub(super) headers: Vec<(String, Located<String>)>,
    pub(super) oauth: oauth::Entry,
    pub(super) shared: bool,
    pub(super) enabled: bool,
    pub(super) prefix: bool,
    pub(super) brief: bool,
    pub(super) timeout: Option<Duration>,
    pub(super) start_timeout: Option<Duration>,
    pub(super) access: Access,
    pub(super) allow: Option<GlobSet>,
    pub(super) deny: Option<GlobSet>,
    pub(super) hidden: Hidden,
    /// Why it cannot be reached, where that is known from the file alone.
    pub(super) obstacle: Option<Problem>,
}

#[derive(Debug)]
pub(super) enum Target {
    Command(Located<String>),
    Url(Located<String>),
}

/// Whether this text is a valid `briefgate.toml`, whatever the system that it runs on.
pub(crate) fn check_syntax(text: &str) -> Result<(), Problem> {
    File::parse(text).map(drop)
}

impl File {
    pub(super) fn parse(text: &str) -> Result<Self, Problem> {
        let document = table::parse(text)?;
        let lines = table::Lines::of(text);
        let root = Item::root(&lines, &document);
        let is_empty = |table: Item<'_>| table.entries().is_ok_and(|items| items.is_empty());
        let top = root.table(&[
            "servers",
            "rules",
            "gate",
            "http",
            "journal",
            "limits",
            "state",
            "telemetry",
        ])?;
        let servers = top.get("servers", Item::entries)?.unwrap_or_default();
        let rules = top.get("rules", |item| {
            let rules = item.table(&["paths", "prompts"])?;
            Ok((rules.get("paths", Item::strings)?, rules.get("prompts", Item::flag)?))
        })?;
        let (rule_paths, rules_as_prompts) = rules.unwrap_or_default();
        Ok(Self {
            servers: servers.into_iter().map(server).collect::<Result<_, _>>()?,
            rule_paths,
            rules_as_prompts: rules_as_prompts.unwrap_or(false),
            gate: top.get("gate", gate)?.unwrap_or_default(),
            http: top.get("http", Http::parse)?.unwrap_or_default(),
            journal: top.get("journal", journal)?.unwrap_or_default(),
            limits: top.get("limits", limits)?.unwrap_or_default(),
            team: team::Entry::parse(top.get("state", Ok)?, top.get("telemetry", Ok)?)?,
            warnings: Vec::new(),
            is_blank: root.entries()?.into_iter().all(is_empty),
        })
    }
}

impl ServerEntry {
    pub(super) fn new(name: String, target: Target) -> Self {
        Self {
            name,
            alias: None,
            target,
            args: Vec::new(),
            env: Vec::new(),
            inheritance: Inheritance::General,
            cwd: None,
            headers: Vec::new(),
            oauth: oauth::Entry::default(),
            shared: false,
            enabled: true,
            prefix: true,
            brief: true,
            timeout: None,
            start_timeout: None,
            access: Access::default(),
            allow: None,
            deny: None,
            hidden: Hidden::default(),
            obstacle: None,
        }
    }
}

pub(super) fn check_name(name: &str, line: usize) -> Result<(), Problem> {
    let help = match name {
        NATIVE => "in a rule, `native/…` means a client's built-in tools; choose another name",
        _ if name.is_empty() || name.contains('/') => "choose a name without `/`",
        _ => return Ok(()),
    };
    Err(Problem::error(line, format!("a server cannot be named `{name}`"), help))
}

fn server(item: Item<'_>) -> Result<ServerEntry, Problem> {
    let name = item.key;
    let problem = |message: String, help| Problem::error(item.line(), message, help);
    check_name(name, item.line())?;
    let table = item.table(&[
        "command",
        "args",
        "env",
        "inherit_env",
        "cwd",
        "url",
        "headers",
        "enabled",
        "prefix",
        "alias",
        "brief",
        "shared",
        "timeout",
        "start_timeout",
        "allow",
        "deny",
        "oauth",
        "groups",
        "tool_groups",
    ])?;

    let command = table.get("command", Item::string)?.filter(|command| !command.value.is_empty());
    let target = match (command, table.get("url", Item::string)?) {
        (Some(command), None) => Target::Command(command),
        (None, Some(url)) => Target::Url(url),
        (Some(_), Some(_)) => {
            return Err(problem(
                format!("server `{name}` has both `command` and `url`"),
                "keep one",
            ));
        }
        (None, None) => {
            let help = "add the program that starts it, such as `command = \"npx\"`";
            return Err(problem(format!("server `{name}` has no `command`"), help));
        }
    };
    let variable = |item: Item<'_>| Ok((item.key.to_owned(), item.scalar()?));
    let variables = |item: Item<'_>| item.entries()?.into_iter().map(variable).collect();
    let alias = table.get("alias", Item::string)?;
    alias.iter().try_for_each(|alias| check_name(&alias.value, alias.line))?;
    let default = ServerEntry::new(name.to_owned(), target);
    Ok(ServerEntry {
        alias: alias.map(|alias| alias.value),
        inheritance: match table.get("inherit_env", Item::flag)? {
            Some(true) => Inheritance::All,
            _ => default.inheritance,
        },
        args: table.get("args", Item::strings)?.unwrap_or_default(),
        env: table.get("env", variables)?.unwrap_or_default(),
        headers: table.get("headers", variables)?.unwrap_or_default(),
        oauth: table.get("oauth", oauth::Entry::parse)?.unwrap_or_default(),
        shared: table.get("shared", Item::flag)?.unwrap_or(default.shared),
        cwd: table.get("cwd", Item::string)?,
        enabled: table.get("enabled", Item::flag)?.unwrap_or(default.enabled),
        prefix: table.get("prefix", Item::flag)?.unwrap_or(default.prefix),
        brief: table.get("brief", Item::flag)?.unwrap_or(default.brief),
        timeout: table.get("timeout", Item::duration)?,
        start_timeout: table.get("start_timeout", Item::duration)?,
        access: Access {
            groups: table.get("groups", auth::names)?,
            tools: table.get("tool_groups", Access::parse_tools)?.unwrap_or_default(),
        },
        allow: table.get("allow", globs)?,
        deny: table.get("deny", globs)?,
        ..default
    })
}

fn globs(item: Item<'_>) -> Result<GlobSet, Problem> {
    glob_set(item.key, item.strings()?.into_iter())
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
