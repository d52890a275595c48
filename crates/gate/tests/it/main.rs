#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod briefing;
mod conversation;
mod keywords;
mod order;
mod pages;
mod ranking;
mod rule_files;
mod scopes;
mod stops;
mod subjects;

use std::sync::Arc;

use briefgate_gate::{
    Arguments, Briefing, BriefingContext, BriefingInput, Budget, Call, Conversation, KeyId,
    Problem, ResultSpace, Root, Rule, RuleFile, RuleSet, Selection, ToolKind,
};
use proptest::prelude::ProptestConfig;
use proptest::test_runner::RngSeed;
use serde_json::Value;

fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() }
}

fn call<'a>(name: &'a str, json: &Value) -> Call<'a> {
    fn flatten(value: &Value, key: Option<KeyId>, into: &mut Arguments<'_>) {
        match value {
            Value::Null => {}
            Value::String(text) => into.push_string(key, text.clone().into()),
            Value::Array(items) => {
                items.iter().for_each(|item| flatten(item, Some(into.push_element(key)), into))
            }
            Value::Object(members) => {
                for (name, member) in members {
                    flatten(member, Some(into.push_key(key, name.clone().into())), into);
                }
            }
            other => into.push_literal(key, other.to_string().into()),
        }
    }
    let (server, tool) = name.split_once('/').map_or((None, name), |(s, t)| (Some(s), t));
    let mut arguments = Arguments::default();
    flatten(json, None, &mut arguments);
    let mut call = Call::new(server, tool, arguments);
    call.kind = match name {
        "native/Bash" | "native/run_shell_command" => Some(ToolKind::Shell),
        "native/Write" | "native/apply_patch" => Some(ToolKind::Edit),
        _ => None,
    };
    call
}

/// Parses a file at `location`, a path from the project's root.
fn parse(location: &str, bytes: &[u8]) -> (Option<Rule>, Vec<Problem>) {
    let (folder, file) = location.rsplit_once('/').unwrap_or(("", location));
    let name = file.trim_end_matches(".md");
    Rule::parse(RuleFile { name, source: location, location, folder, bytes, ..RuleFile::default() })
}

fn rules(files: &[(&str, &str)]) -> RuleSet {
    let rule = |&(name, text): &(&str, &str)| {
        let (rule, problems) = parse(&format!("{name}.md"), text.as_bytes());
        assert_eq!(problems, []);
        Arc::new(rule.unwrap())
    };
    RuleSet::new(files.iter().map(rule).collect(), Root::new(["/project"]))
}

fn context(budget: usize) -> BriefingContext {
    BriefingContext::stateless(Budget::new(budget).unwrap())
}

fn briefing(
    rules: &RuleSet,
    selection: &Selection,
    conversation: &Conversation,
    context: BriefingContext,
    space: impl FnOnce() -> Option<ResultSpace>,
) -> Option<Briefing> {
    let input = BriefingInput::new(rules, selection, conversation, context);
    Briefing::of(&input, space, || false)
}

fn for_task(rules: &RuleSet, task: &str, context: BriefingContext) -> Briefing {
    let (selection, gated) = (rules.select_for_task(task, &[]), Conversation::default());
    briefing(rules, &selection, &gated, context, || Some(ResultSpace::UNLIMITED)).unwrap()
}

fn first_briefing(rules: &RuleSet, call: &Call<'_>, budget: usize) -> Briefing {
    let (selection, gated) = (rules.select(call), Conversation::default());
    briefing(rules, &selection, &gated, context(budget), || Some(ResultSpace::UNLIMITED)).unwrap()
}

fn full<'a>(rules: &'a RuleSet, briefing: &Briefing) -> Vec<&'a str> {
    briefing.full.iter().map(|sent| rules[sent.rule].name.as_str()).collect()
}

/// A rule with a section of about a kilobyte for each subject, each with a code block.
fn long_rule(front_matter: &str, subjects: &[&str]) -> String {
    let section = |subject: &&str| {
        let steps = format!("step-{subject} --carefully\n").repeat(40);
        format!("## {subject}\n\nAbout {subject}.\n\n```sh\n{steps}```\n\n")
    };
    format!(
        "---\n{front_matter}\n---\n# Handbook\n\n{}",
        subjects.iter().map(section).collect::<String>()
    )
}
