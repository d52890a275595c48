//! `briefgate explain`: what a call or task would be briefed, and why.

use std::process::ExitCode;

use briefgate_gate::{RuleSet, Severity};
use briefgate_shell::{Analysis, CommandPattern, NoSystem};
use serde_json::json;

use super::console::{exit_code, say, say_json};
use super::explanation::Explanation;
use super::project::{ProjectArgs, parse_arguments};
use super::rules;
use crate::agents;
use crate::config::{Error, Purpose};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("subject").required(true).args(["tool", "task"]))]
pub(super) struct Args {
    /// A shell line in quotes; or a tool, as `server/name` or a bare name, which need not exist
    #[arg(value_name = "LINE|TOOL")]
    tool: Option<String>,
    /// The tool's arguments, as a JSON object; for `native/shell`, the line will do
    #[arg(value_name = "ARGS")]
    arguments: Option<String>,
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
    let loaded = rules::load(&config)?;
    let rules = &loaded.rules;
    let (tool, arguments) = as_call(args.tool, args.arguments, rules);
    let arguments = parse_arguments(&arguments, &config)?;
    let asked: Vec<usize> =
        args.why.iter().map(|name| rules::find(rules, name)).collect::<Result<_, _>>()?;

    let explanation = match &tool {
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

/// The tool, and its arguments as JSON. No tool's name has a blank or a shell's operator in it.
fn as_call(
    first: Option<String>,
    second: Option<String>,
    rules: &RuleSet,
) -> (Option<String>, String) {
    let is_shell = |tool: &str| {
        let name = tool.strip_prefix("native/").unwrap_or_default();
        agents::tool_kind(name).is_some_and(|kind| kind.name() == "shell")
    };
    let is_object = |text: &str| {
        text.trim_start()
            .strip_prefix('{')
            .is_some_and(|it| it.trim_start().starts_with(['"', '}']))
    };
    let as_json = |line| json!({"command": line}).to_string();
    match (first, second) {
        (Some(line), None)
            if line.contains(|c: char| c.is_whitespace() || ";|&<>$`".contains(c))
                || is_a_known_command(&line, rules) =>
        {
            (Some("native/shell".to_owned()), as_json(line))
        }
        (Some(tool), Some(line)) if is_shell(&tool) && !is_object(&line) => {
            (Some(tool), as_json(line))
        }
        (tool, arguments) => (tool, arguments.unwrap_or_else(|| "{}".to_owned())),
    }
}

/// A single word may be a tool or a command. It is taken for a command if a rule is about that.
fn is_a_known_command(word: &str, rules: &RuleSet) -> bool {
    let mut analysis = Analysis::new(&NoSystem);
    analysis.shell_line("/", word);
    let commands = analysis.finish().commands;
    let lists = rules.rules().iter().flat_map(|rule| rule.scope.lists());
    let written = lists.filter(|(key, _)| *key == "commands").flat_map(|(_, patterns)| patterns);
    let mut patterns = written.filter_map(|pattern| CommandPattern::parse(pattern).ok());
    patterns.any(|pattern| commands.iter().any(|command| pattern.matches(command, None)))
}
