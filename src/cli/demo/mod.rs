//! `briefgate demo`: the example rules, a real gateway, and a small real server as its child.

pub(super) mod server;

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Context;
use briefgate_wire::Json;

use super::call::{Client, as_text};
use super::console::say;
use super::explanation::Explanation;
use super::rules;
use crate::config::Request;
use crate::report::count;

macro_rules! examples {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../../examples/rules/", $name)))),*]
    };
}

const RULES: [(&str, &str); 6] = examples![
    "checkout.md",
    "conventions.md",
    "disk-full.md",
    "migrations.md",
    "production-flags.md",
    "production-tables.md"
];

const TOOL: &str = "flags__set_flag";
const FIRST_CALL: &str =
    r#"{"flag": "one-click-checkout", "environment": "production", "percent": 5}"#;
const SECOND_CALL: &str =
    r#"{"flag": "one-click-checkout", "environment": "production", "percent": 25}"#;

pub(super) fn run() -> anyhow::Result<ExitCode> {
    let project = tempfile::tempdir().context("cannot make a folder for the demo")?;
    let folder = project.path().join(".briefgate/rules");
    std::fs::create_dir_all(&folder)?;
    for (name, text) in RULES {
        std::fs::write(folder.join(name), text)?;
    }
    let program =
        toml::Value::from(std::env::current_exe()?.to_string_lossy().replace("${", "$${"));
    let servers = format!("[servers.flags]\ncommand = {program}\nargs = [\"demo-server\"]\n");
    std::fs::write(project.path().join("briefgate.toml"), servers)?;

    let mut config = Request::default().resolve(project.path())?;
    config.journal.enabled = false;

    let rules = rules::load(&config)?.rules;
    let (first, second) =
        (Json::parse(FIRST_CALL.as_bytes(), 1)?, Json::parse(SECOND_CALL.as_bytes(), 1)?);
    let why = Explanation::of_call(&config, &rules, TOOL, Some(first))
        .map_err(anyhow::Error::msg)?
        .account(&[]);

    say(&format!(
        "A team has {} in .briefgate/rules, and briefgate in front of its feature-flag server.\n\
         An agent connects, reads nothing, and goes straight to work.",
        count(rules.rules().len(), "rule")
    ));
    Client::run(config, Arc::clone(&rules), async |client| {
        for (title, arguments) in [
            ("1. The first call runs, and the rules that apply come with its result", first),
            ("2. The agent has those rules now, so the second result passes untouched", second),
        ] {
            let result = as_text(client.call(TOOL, arguments).await?.json());
            let quoted: Vec<String> =
                result.lines().map(|line| format!("  │ {line}").trim_end().to_owned()).collect();
            say(&format!("\n{title}\n\n  {TOOL} {}\n\n{}", arguments.raw(), quoted.join("\n")));
        }
        Ok(())
    })?;
    let why: Vec<String> =
        why.lines().map(|line| format!("  {line}").trim_end().to_owned()).collect();
    say(&format!("\n3. Why those rules, as `briefgate explain` tells it\n\n{}", why.join("\n")));
    Ok(ExitCode::SUCCESS)
}
