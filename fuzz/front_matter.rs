//! A rule file, from its bytes to the briefing and the pages made of it.

#![no_main]

use std::sync::Arc;

use briefgate_gate::{
    Action, Briefing, BriefingContext, BriefingInput, Budget, Conversation, KnownNames, Page, Root,
    Rule, RuleFile, RuleSet, Severity, decode, is_unfinished,
};

#[allow(unused)]
#[path = "../src/report/mod.rs"]
mod report;

const LOCATIONS: [&str; 4] = ["r.md", "s/SKILL.md", ".cursor/rules/r.mdc", "src/AGENTS.md"];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let location = LOCATIONS[bytes.len() % LOCATIONS.len()];
    let file = RuleFile {
        name: "r",
        source: location,
        location,
        folder: "src",
        bytes,
        ..RuleFile::default()
    };
    let (rule, problems) = Rule::parse(file);
    let text = decode(bytes).unwrap_or_default().text;
    is_unfinished(&text);
    for problem in &problems {
        assert!((1..=text.lines().count().max(1)).contains(&problem.line), "{problem:?}");
        assert!(!report::render(problem).contains('\x1b'));
    }
    let Some(rule) = rule else {
        return assert!(!problems.is_empty(), "a rule is left out without a word");
    };
    assert!(problems.iter().all(|problem| problem.severity == Severity::Warning));
    assert!(rule.action == Action::Brief || !rule.scope.is_empty());

    let rules = RuleSet::new(vec![Arc::new(rule)], Root::new(["/project"]));
    // An observed rule is never sent.
    let rules = rules.observed().unwrap_or(&rules);
    let budget = Budget::new(Budget::SMALLEST).unwrap();
    let context = BriefingContext::stateless(budget);
    rules.lint(budget, KnownNames { servers: &["server"], native: &[] });
    let (selection, conversation) = (rules.select_for_task(&text, &[]), Conversation::default());
    let input = BriefingInput::new(rules, &selection, &conversation, context);
    let briefing = Briefing::by_itself(&input).unwrap();
    assert!(briefing.text.len() <= budget.bytes());
    assert!(Page::of_rules(rules, &[(0, None)], 1, context).is_ok());
});
