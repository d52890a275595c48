//! `briefgate check`: load everything, start nothing, and say what is wrong.

use std::path::Path;
use std::process::ExitCode;

use briefgate_gate::{Action, Problem, Rule, Severity, decode};
use serde_json::{Value, json};

use super::console::{exit_code, say, say_json};
use super::project::ProjectArgs;
use super::rule_tests;
use crate::config::{Config, Purpose};
use crate::report::{count, render};
use crate::rules::{Loaded, Loader, lints};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    project: ProjectArgs,
}

pub(super) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let config = args.project.resolve(Purpose::Read)?;
    let Loaded { rules, mut problems, .. } = load_and_lint(&config);
    let (tests, failures) = rule_tests::run(&rules, &config);
    problems.extend(failures.into_iter().map(|problem| with_excerpt(problem, &config.root)));
    let rules = Vec::from_iter(rules.all().map(|(.., rule)| rule));
    // Rules are often checked on a machine that has neither the servers nor their secrets.
    let unlaunchable = config.servers.iter().filter_map(|server| server.reach.clone().err());
    let of_this_machine = unlaunchable.chain(config.team.problems());
    problems
        .extend(of_this_machine.map(|problem| Problem { severity: Severity::Warning, ..problem }));
    let errors = problems.iter().filter(|problem| problem.severity >= Severity::Error).count();

    if args.json {
        let rules: Value = rules.iter().map(|rule| rule_json(rule)).collect();
        let problems: Value = problems.iter().map(problem_json).collect();
        say_json(json!({"rules": rules, "tests": tests, "problems": problems}));
    } else {
        let width = rules.iter().map(|rule| rule.name.chars().count()).max().unwrap_or(0).min(40);
        rules.iter().for_each(|rule| say(&format!("{:width$}  {}", rule.name, trigger(rule))));
        let mut gap = if rules.is_empty() { "" } else { "\n" };
        for problem in &problems {
            say(&format!("{}{}", std::mem::replace(&mut gap, "\n"), render(problem)));
        }
        let mut totals = vec![count(rules.len(), "rule")];
        totals.extend((tests > 0).then(|| count(tests, "test")));
        totals.extend([count(errors, "error"), count(problems.len() - errors, "warning")]);
        say(&format!("{gap}{}", totals.join(", ")));
    }
    Ok(exit_code(errors == 0))
}

/// The rules, with all that can be found wrong with them while no server runs.
pub(super) fn load_and_lint(config: &Config) -> Loaded {
    let mut loaded = Loader::new(config).load_thoroughly();
    let lints = lints(config, &loaded.rules, &loaded.problems);
    loaded.problems.extend(lints.into_iter().map(|problem| with_excerpt(problem, &config.root)));
    loaded
}

/// A rule does not keep its front matter, so the line is read again.
pub(super) fn with_excerpt(problem: Problem, root: &Path) -> Problem {
    let source = problem.source.clone();
    let text = std::fs::read(root.join(&source)).ok().and_then(|bytes| decode(&bytes));
    problem.in_file(&source, &text.unwrap_or_default().text)
}

/// What brings a rule, in a few words.
fn trigger(rule: &Rule) -> &'static str {
    match rule {
        Rule { manual: true, .. } => "by name only",
        Rule { is_observed: true, .. } => "observed only",
        Rule { action: Action::Brief, .. } if rule.scope.is_at_finish() => "after a turn ends",
        _ if rule.scope.is_at_finish() => "holds the end of a turn",
        Rule { action: Action::Hold, .. } => "holds, by scope",
        Rule { action: Action::Ask, .. } => "asks, by scope",
        Rule { action: Action::Deny, .. } => "denies, by scope",
        _ if !rule.scope.is_empty() => "by scope",
        Rule { always: true, .. } => "always",
        _ if !rule.keywords.is_empty() => "by keywords and text",
        _ => "by text",
    }
}

fn rule_json(rule: &Rule) -> Value {
    let mut json = json!({
        "name": rule.name,
        "source": rule.source,
        "description": rule.description,
        "always": rule.always,
        "action": rule.action.name(),
        "groups": rule.groups,
    });
    if rule.is_observed {
        json["observe"] = true.into();
    }
    for (key, items) in rule.scope.lists() {
        if !items.is_empty() || ["paths", "tools"].contains(&key) {
            json[key] = items.into();
        }
    }
    json
}

pub(super) fn problem_json(problem: &Problem) -> Value {
    let severity = if problem.severity == Severity::Warning { "warning" } else { "error" };
    let message = format!("{}; {}", problem.message, problem.help);
    json!({"source": problem.source, "line": problem.line, "severity": severity, "message": message})
}
