//! `briefgate doctor`: start every server, and check the rules against what they really offer.

mod clients;
mod examine;
mod hooks;
mod progress;

use std::process::ExitCode;

use briefgate_gate::{KnownTool, Problem, Severity};
use serde_json::{Value, json};
use tracing::Level;

use super::check::{problem_json, with_excerpt};
use super::console::{exit_code, say, say_json};
use super::project::ProjectArgs;
use super::runtime::block_on;
use crate::config::client::servers_of_clients;
use crate::config::{Config, DEFAULT_RULES};
use crate::report::{count, log, render};
use crate::rules::{Loaded, Loader};
use examine::{Health, Login};

/// A longer list of tools is cut short. `--json` has them all.
const MOST_TOOLS_NAMED: usize = 8;

#[derive(clap::Args)]
pub(super) struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    project: ProjectArgs,
}

pub(super) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let config = args.project.resolve(crate::config::Purpose::StartServers)?;
    let Loaded { rules, mut problems, .. } = Loader::new(&config).load_thoroughly();
    let servers = {
        let _log = log::start(Level::ERROR);
        block_on(examine::all(&config))?
    };
    let tools: Vec<KnownTool> = servers.iter().flat_map(|server| server.tools.clone()).collect();
    let failed: Vec<&str> =
        servers.iter().filter(|s| s.failure.is_some()).map(|s| &*s.name).collect();
    let mut mismatches = in_view_of(&failed, rules.lint_against(&tools));
    // The hook judges the servers that a client reaches by itself, and we do not start those.
    let direct = servers_of_clients(&config.root);
    mismatches.retain(|problem| !direct.iter().any(|name| is_about(problem, name)));
    let of_hooks = hooks::examine(&config, &rules);
    let is_well = failed.is_empty()
        && mismatches.is_empty()
        && problems.iter().chain(&of_hooks).all(|problem| problem.severity == Severity::Warning);
    let lints = mismatches.into_iter().chain(rules.lint_optional_arguments(&tools));
    problems.extend(lints.map(|problem| with_excerpt(problem, &config.root)).chain(of_hooks));
    let unguarded = Vec::from_iter(rules.unguarded(&tools).iter().map(|tool| tool.written(true)));
    let clients = clients::examine(&config.root);

    if args.json {
        let problems: Value = config.warnings.iter().chain(&problems).map(problem_json).collect();
        let servers: Value = servers.iter().map(server_json).collect();
        let mut report =
            json!({"servers": servers, "rules": rules.rules().len(), "problems": problems});
        if !clients.is_empty() {
            report["clients"] = clients.iter().map(clients::Status::to_json).collect();
        }
        if !unguarded.is_empty() {
            report["unguarded"] = unguarded.into();
        }
        say_json(report);
        return Ok(exit_code(is_well));
    }
    let width = servers.iter().map(|server| server.name.chars().count()).max().unwrap_or(0).min(30);
    servers.iter().for_each(|server| say(&describe(server, width)));
    if !servers.is_empty() && !clients.is_empty() {
        say("");
    }
    clients.iter().for_each(|client| say(&client.describe()));
    problems.iter().for_each(|problem| say(&format!("\n{}", render(problem))));
    let of_servers = format!(
        "{} of {} working, {}, ",
        servers.len() - failed.len(),
        count(servers.len(), "server"),
        count(tools.len(), "tool"),
    );
    say(&format!(
        "{}{}{}, {} in the rules",
        if servers.is_empty() && clients.is_empty() && problems.is_empty() { "" } else { "\n" },
        if servers.is_empty() { "" } else { &of_servers },
        count(rules.rules().len(), "rule"),
        count(problems.len(), "problem"),
    ));
    advise(&config, !clients.is_empty(), rules.is_empty());
    offer_a_stop(&unguarded);
    Ok(exit_code(is_well))
}

/// A scope that names the tools of a server that failed may well be right.
fn in_view_of(failed: &[&str], mut problems: Vec<Problem>) -> Vec<Problem> {
    problems.retain(|problem| !failed.iter().any(|name| is_about(problem, name)));
    for problem in problems.iter_mut().filter(|_| !failed.is_empty()) {
        problem.help += &format!(" (not checked against {})", failed.join(", "));
    }
    problems
}

fn is_about(problem: &Problem, server: &str) -> bool {
    problem.message.starts_with(&format!("`{server}/"))
}

fn offer_a_stop(unguarded: &[String]) {
    if unguarded.is_empty() {
        return;
    }
    // A server chose the names. As JSON they stay one text each, and `?` keeps each one glob.
    let glob = |name: &String| json!(name.replace(|c| "*[]{},".contains(c), "?")).to_string();
    let tools: String = unguarded.iter().map(|name| format!("  - {}\n", glob(name))).collect();
    say(&format!(
        "\nThese tools say that they destroy, and no rule stops them. To be asked first, save this as \
         {DEFAULT_RULES}/destructive-tools.md:\n\n\
         ---\ntools:\n{tools}action: ask\n---\nThis cannot be undone. Say what it will destroy, and why."
    ));
}

fn advise(config: &Config, has_clients: bool, has_no_rules: bool) {
    // Hooks need no server.
    if config.servers.is_empty() && !has_clients {
        say(
            "There are no servers: add a `[servers.NAME]` table to briefgate.toml, or add one to a client and run `briefgate init`.",
        );
    }
    if has_no_rules {
        say(&format!(
            "There are no rules, so nothing is briefed: write one in {}.",
            super::rules::places(config)
        ));
    }
}

fn describe(server: &Health, width: usize) -> String {
    let indent = format!("\n{:width$}  {:6}  ", "", "");
    let name = &server.name;
    if let Some(failure) = &server.failure {
        let word = if server.login == Login::Needed { "login" } else { "failed" };
        let fix = server.fix.as_ref().map(|fix| format!("\nhelp: {fix}")).unwrap_or_default();
        return format!(
            "{name:width$}  {word:6}  {}",
            (failure.clone() + &fix).replace('\n', &indent)
        );
    }
    let facts = [
        server.software.clone(),
        server.revision.as_ref().map(|revision| format!("revision {revision}")),
        server.start.map(|start| format!("started in {:.2} s", start.as_secs_f64())),
        (server.login == Login::LoggedIn).then(|| "logged in".to_owned()),
        (server.login == Login::Header).then(|| "signed in by its header".to_owned()),
    ];
    let mut tools = count(server.tools.len(), "tool");
    if !server.hidden.is_empty() {
        tools += &format!(" (and {} hidden)", server.hidden.len());
    }
    for (at, tool) in server.tools.iter().enumerate().take(MOST_TOOLS_NAMED + 1) {
        tools += if at == 0 { ": " } else { ", " };
        tools += if at == MOST_TOOLS_NAMED { "…" } else { &tool.name };
    }
    let facts: Vec<String> = facts.into_iter().flatten().collect();
    // A server chose these words, and must not be able to forge a line of the report.
    let [facts, tools] = [facts.join(", "), tools].map(|text| text.replace('\n', " "));
    format!("{name:width$}  {:6}  {facts}{indent}{tools}", "ok")
}

fn server_json(server: &Health) -> Value {
    let login = match server.login {
        Login::None => "none",
        Login::Header => "header",
        Login::LoggedIn => "logged_in",
        Login::Needed => "needed",
    };
    json!({
        "name": server.name,
        "ok": server.failure.is_none(),
        "software": server.software,
        "revision": server.revision,
        "start_ms": server.start.map(|start| start.as_millis() as u64),
        "login": login,
        "tools": server.tools.iter().map(|tool| &*tool.name).collect::<Value>(),
        "hidden_tools": server.hidden,
        "error": server.failure,
        "help": server.fix,
    })
}
