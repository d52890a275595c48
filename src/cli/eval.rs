//! `briefgate eval`: a team's regression test of its rules.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use briefgate_gate::{Action, MatchKind, Problem, RuleSet, Severity, decode, nearest};
use briefgate_wire::Json;
use serde_json::{Value, json};

use super::console::{complain, exit_code, say, say_json};
use super::explanation::Explanation;
use super::project::ProjectArgs;
use super::rules;
use crate::config::{Config, Error, Purpose};
use crate::report::{count, render};

const MOST_RANKED: usize = 10;
const KEYS: [&str; 7] = ["tool", "arguments", "task", "expect", "reject", "action", "comment"];
const SHAPE: &str = r#"each line is {"tool": "…", "arguments": {…}, "expect": ["rule"]} or {"task": "…", "expect": []}"#;

#[derive(clap::Args)]
pub(super) struct Args {
    /// A file with one JSON case a line
    #[arg(value_name = "CASES.jsonl")]
    cases: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    project: ProjectArgs,
}

struct Outcome<'a> {
    line: usize,
    is_task: bool,
    /// The tool or task, shortened.
    subject: String,
    expected: Vec<String>,
    /// The rules that must not come in full.
    rejected: Vec<String>,
    action: Action,
    expected_action: Option<Action>,
    /// Otherwise the case is only about the action, or about what must not come.
    tests_rules: bool,
    ranked: Vec<&'a str>,
    full: Vec<&'a str>,
    /// Those that get a line.
    index: Vec<&'a str>,
    /// Those in full that do not come with every call.
    chosen: Vec<&'a str>,
}

pub(super) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let config = args.project.resolve(Purpose::Read)?;
    let loaded = rules::load(&config)?;
    let (source, text) = (args.cases.to_string_lossy(), read(&args.cases)?);
    let place = |problem: Problem| Problem { excerpt: None, ..problem.in_file(&source, "") };

    let lines = text.lines().zip(1..).filter(|(text, _)| !text.trim().is_empty());
    let outcomes = lines.map(|(text, line)| try_case(text, line, &loaded.rules, &config));
    let outcomes: Vec<Outcome<'_>> =
        outcomes.collect::<Result<_, _>>().map_err(|p| Error::from(place(p)))?;
    if outcomes.is_empty() {
        return Err(Error::from(place(Problem::error(1, "there are no cases", SHAPE))).into());
    }
    let unknown = outcomes.iter().flat_map(|outcome| outcome.unknown_names(&loaded.rules));
    unknown.take(10).for_each(|problem| complain(&(render(&place(problem)) + "\n")));

    if args.json {
        let result = |outcome: &Outcome<'_>| json!({"ranked": outcome.ranked, "full": outcome.full, "index": outcome.index, "action": outcome.action.name()});
        say_json(json!({"results": outcomes.iter().map(result).collect::<Value>()}));
    } else {
        print_misses(&outcomes, &source);
        print_table(&outcomes);
    }
    Ok(exit_code(outcomes.iter().all(Outcome::passes) && !loaded.has(Severity::Error)))
}

fn read(path: &Path) -> Result<String, Error> {
    let unreadable =
        |reason: String| Error::Usage(format!("cannot read {}: {reason}", path.display()));
    let bytes = std::fs::read(path).map_err(|error| unreadable(error.to_string()))?;
    let decoded = decode(&bytes).ok_or_else(|| unreadable("it is not text".to_owned()))?;
    if let Some(warning) = decoded.warning {
        complain(&render(&warning.in_file(&path.to_string_lossy(), "")));
    }
    Ok(decoded.text)
}

fn try_case<'a>(
    text: &str,
    line: usize,
    rules: &'a RuleSet,
    config: &Config,
) -> Result<Outcome<'a>, Problem> {
    let malformed = |message: &str| Problem::error(line, message, SHAPE);
    let case = Json::parse(text.as_bytes(), config.limits.json_depth)
        .map_err(|e| malformed(&e.to_string()))?;
    let read_action = |name: Json<'_>| name.as_str().and_then(|name| Action::named(&name));
    let action = case.get("action").map(|name| {
        read_action(name)
            .ok_or_else(|| malformed("`action` must be `brief`, `hold`, `ask` or `deny`"))
    });
    let mut keys = case.members().map(|(key, _)| key.as_text());
    if let Some(key) = keys.find(|key| !KEYS.contains(&&**key)) {
        let help = nearest(&key, KEYS).map_or_else(
            || format!("the keys are {}", KEYS.join(", ")),
            |meant| format!("did you mean `{meant}`?"),
        );
        return Err(Problem::error(line, format!("unknown key `{key}`"), help));
    }
    let names = |key: &str| {
        let names = |list: Json<'_>| {
            let each = list.elements().map(|name| Some(name.as_str()?.into_owned()));
            let names = each.collect::<Option<Vec<_>>>().filter(|_| list.is_array());
            names.ok_or_else(|| malformed(&format!("`{key}` must be a list of rule names")))
        };
        case.get(key).map(names).transpose()
    };
    let (action, expected, rejected) = (action.transpose()?, names("expect")?, names("reject")?);
    if action.is_none() && expected.is_none() && rejected.is_none() {
        return Err(malformed("a case needs `expect`, a list of rule names"));
    }
    let read =
        |own: Explanation<'_>| (own.full(), own.briefing.index, own.action, own.selection.matches);
    let (full, index, taken, matches) =
        Explanation::of_case(config, rules, case, read).map_err(|why| malformed(&why))?;
    let ranked = matches.iter().filter(|found| found.kind != MatchKind::Excluded);
    let full = full.into_iter().map(|rule| &rules[rule]);
    let (tool, task) = (case.text("tool"), case.text("task"));
    let subject = tool.as_deref().or(task.as_deref()).unwrap_or_default();
    Ok(Outcome {
        line,
        is_task: task.is_some(),
        subject: subject.chars().take(60).map(|c| if c.is_control() { ' ' } else { c }).collect(),
        tests_rules: expected.is_some(),
        expected: expected.unwrap_or_default(),
        rejected: rejected.unwrap_or_default(),
        action: taken,
        expected_action: action,
        ranked: ranked.take(MOST_RANKED).map(|found| rules[found.rule].name.as_str()).collect(),
        full: full.clone().map(|rule| rule.name.as_str()).collect(),
        index: index.into_iter().map(|rule| rules[rule].name.as_str()).collect(),
        chosen: full
            .filter(|rule| !rule.always || !rule.scope.is_empty())
            .map(|rule| rule.name.as_str())
            .collect(),
    })
}

impl Outcome<'_> {
    fn passes(&self) -> bool {
        let has_rules = if self.expected.is_empty() {
            self.chosen.is_empty()
        } else {
            self.is_among(&self.full)
        };
        (has_rules || !self.tests_rules)
            && !self.rejected.iter().any(|name| self.full.contains(&name.as_str()))
            && self.expected_action.is_none_or(|expected| expected == self.action)
    }

    fn is_among(&self, names: &[&str]) -> bool {
        self.expected.iter().any(|name| names.contains(&name.as_str()))
    }

    fn unknown_names(&self, rules: &RuleSet) -> impl Iterator<Item = Problem> {
        self.expected.iter().chain(&self.rejected).filter(|name| rules.find(name).is_none()).map(
            |name| {
                let help = rules::help_with_name(name, rules);
                Problem::warning(self.line, format!("there is no rule named `{name}`"), help)
            },
        )
    }
}

fn print_misses(outcomes: &[Outcome<'_>], source: &str) {
    let list = |names: String| if names.is_empty() { "nothing".to_owned() } else { names };
    for miss in outcomes.iter().filter(|outcome| !outcome.passes()) {
        say(&format!("miss at {source}:{}: {}", miss.line, miss.subject));
        if let Some(expected) = miss.expected_action {
            say(&format!("  action    {}, expected {}", miss.action.name(), expected.name()));
        }
        if miss.tests_rules {
            say(&format!("  expected  {}", list(miss.expected.join(" or "))));
        }
        if !miss.rejected.is_empty() {
            say(&format!("  rejected  {}", miss.rejected.join(", ")));
        }
        say(&format!("  in full   {}", list(miss.full.join(", "))));
        say(&format!("  ranked    {}\n", list(miss.ranked[..miss.ranked.len().min(5)].join(", "))));
    }
}

fn print_table(outcomes: &[Outcome<'_>]) {
    say(&format!("{:24}{:>7}{:>8}{:>15}", "", "cases", "passed", "in the best 3"));
    for (title, is_task, is_silent) in [
        ("calls", false, false),
        ("tasks", true, false),
        ("calls that expect none", false, true),
        ("tasks that expect none", true, true),
    ] {
        let group = outcomes.iter().filter(|o| {
            o.tests_rules && o.is_task == is_task && o.expected.is_empty() == is_silent
        });
        let (cases, passed) = (group.clone().count(), group.clone().filter(|o| o.passes()).count());
        let near_top = group.filter(|o| o.is_among(&o.ranked[..o.ranked.len().min(3)])).count();
        if cases > 0 {
            let near_top = if is_silent { "-".to_owned() } else { near_top.to_string() };
            say(&format!("{title:24}{cases:>7}{passed:>8}{near_top:>15}"));
        }
    }
    let actions = outcomes.iter().filter(|outcome| !outcome.tests_rules);
    if let cases @ 1.. = actions.clone().count() {
        let passed = actions.filter(|outcome| outcome.passes()).count();
        say(&format!("{:24}{cases:>7}{passed:>8}{:>15}", "others", "-"));
    }
    let missed = outcomes.iter().filter(|outcome| !outcome.passes()).count();
    say(&format!("\n{}, {missed} missed", count(outcomes.len(), "case")));
}
