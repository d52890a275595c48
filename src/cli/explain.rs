//! `briefgate explain`: what a call or task would be briefed, and why.

use std::process::ExitCode;

use briefgate_gate::{RuleSet, Severity};

use super::console::{exit_code, say, say_json};
use super::explanation::Explanation;
use super::project::{ProjectArgs, parse_arguments};
use super::rules;
use crate::config::{Error, Purpose};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("subject").required(true).args(["tool", "task"]))]
pub(super) struct Args {
    /// The tool, as `server/name` or a bare name; it need not exist
    tool: Option<String>,
    /// Its arguments, as a JSON object
    #[arg(value_name = "ARGS", default_value = "{}")]
    arguments: String,
    /// Explain `begin_session` with this task instead
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    task: Option<String>,
    /// Also say why this rule was or was not chosen; may be repeated
    #[arg(long, value_name = "RULE")]
    why: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    project: ProjectArgs,
}

pub(super) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let config = args.project.resolve(Purpose::Read)?;
    let arguments = parse_arguments(&args.arguments, &config)?;
    let loaded = rules::load(&config)?;
    let rules = &loaded.rules;
    let asked: Vec<usize> =
        args.why.iter().map(|name| find(rules, name)).collect::<Result<_, _>>()?;

    let explanation = match &args.tool {
        Some(tool) => Explanation::of_call(&config, rules, tool, Some(arguments))
            .map_err(|reason| Error::Usage(format!("the call would be refused: {reason}")))?,
        None => Explanation::of_task(&config, rules, &args.task.unwrap_or_default()),
    };
    if args.json {
        say_json(explanation.to_json(&asked));
    } else {
        say(&explanation.account(&asked));
        say(&explanation.ending(&config));
    }
    Ok(exit_code(!loaded.has(Severity::Error)))
}

fn find(rules: &RuleSet, name: &str) -> Result<usize, Error> {
    rules.find(name).ok_or_else(|| {
        let help = rules::help_with_name(name, rules);
        Error::Usage(format!("there is no rule named `{name}`; {help}"))
    })
}
