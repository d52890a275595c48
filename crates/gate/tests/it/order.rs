use std::time::Duration;

use briefgate_gate::{History, Outcome, Owner, RuleSet};
use proptest::prelude::*;
use serde_json::json;

use crate::{call, parse, rules, seeded};

const TESTS_FIRST: &str = "---\ncommands: [git commit]\nrequires: {commands: [cargo test]}\n\
    since: {writes: ['src/**']}\naction: deny\n---\nTest first.";

fn record(rules: &RuleSet, history: &mut History, line: &str, id: u64, outcome: Option<Outcome>) {
    for progress in rules.progress_of(&call("native/Bash", &json!({"command": line}))) {
        match outcome {
            None => history.begin(&progress, id, Duration::ZERO),
            Some(outcome) => history.end(&progress, id, outcome, Duration::ZERO),
        }
    }
}

fn is_stopped(rules: &RuleSet, history: &History, line: &str) -> bool {
    let call = call("native/Bash", &json!({"command": line}));
    let mut matches = rules.match_scopes(&call);
    let histories = [(Owner::Worktree("/project".to_owned()), history.clone())];
    matches.settle(rules, &call, &histories, || true);
    !matches.lets_run(rules)
}

#[test]
fn a_line_meets_a_rule_only_where_the_required_command_must_succeed_first() {
    let (rules, mut history) = (rules(&[("r", TESTS_FIRST)]), History::default());
    assert!(!is_stopped(&rules, &history, "git commit"));
    assert!(is_stopped(&rules, &history, "touch src/a && git commit"));
    record(&rules, &mut history, "touch src/a", 0, None);
    for (line, expected) in [
        ("git commit", true),
        ("cargo test && git commit", false),
        ("set -e; cargo test; git commit", false),
        ("set -o pipefail; cargo test | tail && git commit", false),
        ("touch src/a && cargo test && git add . && git commit", false),
        ("cargo test; git commit", true),
        ("cargo test || true && git commit", true),
        ("cargo test | tail && git commit", true),
        ("git commit && cargo test", true),
        ("cargo test && touch src/a && git commit", true),
        ("echo cargo test && git commit", true),
    ] {
        assert_eq!(is_stopped(&rules, &history, line), expected, "{line}");
    }
}

#[test]
fn everything_is_owed_in_a_history_that_cannot_be_read_until_it_succeeds() {
    let (rules, mut history) = (rules(&[("r", TESTS_FIRST)]), History::unreadable());
    assert!(is_stopped(&rules, &history, "git commit"));
    record(&rules, &mut history, "cargo test", 0, Some(Outcome::Succeeded));
    assert!(!is_stopped(&rules, &history, "git commit"));
}

proptest! {
    #![proptest_config(seeded())]

    /// Each step edits, begins a run of the tests, or ends one of the runs that are under way.
    #[test]
    fn a_commit_runs_only_if_tests_that_began_after_the_last_edit_have_passed(
        steps in prop::collection::vec((0..4_u8, any::<prop::sample::Index>()), 0..24),
    ) {
        let (rules, mut history) = (rules(&[("r", TESTS_FIRST)]), History::default());
        let (mut running, mut last_edit, mut is_owed) = (Vec::new(), None, false);
        for ((step, pick), id) in steps.into_iter().zip(0..) {
            match step {
                0 => {
                    record(&rules, &mut history, "touch src/a", id, None);
                    (last_edit, is_owed) = (Some(id), true);
                }
                1 => {
                    record(&rules, &mut history, "cargo test", id, None);
                    running.push(id);
                }
                _ if running.is_empty() => {}
                _ => {
                    let began = running.remove(pick.index(running.len()));
                    let outcome = if step == 2 { Outcome::Succeeded } else { Outcome::Failed };
                    record(&rules, &mut history, "cargo test", began, Some(outcome));
                    is_owed &= !(step == 2 && Some(began) > last_edit);
                }
            }
            history = serde_json::from_str(&serde_json::to_string(&history).unwrap()).unwrap();
            prop_assert_eq!(is_stopped(&rules, &history, "git commit"), is_owed);
        }
    }

    #[test]
    fn whatever_stands_under_the_nested_keys_each_problem_is_on_a_line_of_the_file(
        key in "(requires|since|tests|output|at)",
        value in r"(\{|\}|\[|\]|, |: |\n  |\n  - |'|!|\*|commands|matches|tool|git push|é){0,14}",
    ) {
        let text = format!("---\ntools: [t]\n{key}: {value}\naction: deny\n---\nText.");
        let (rule, mut problems) = parse("r.md", text.as_bytes());
        prop_assert!(rule.is_some() || !problems.is_empty());
        problems.extend(rule.and_then(|rule| rule.tests?.err()));
        prop_assert!(problems.iter().all(|problem| (1..=text.lines().count()).contains(&problem.line)));
    }
}
