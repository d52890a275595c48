//! The `tests` in rules, which `check` runs, and the packs, which have their own.

use serde_json::json;

use crate::support::{Project, refusal, shell};

fn check(keys: &str) -> crate::support::Output {
    Project::new().rule("r", &format!("---\n{keys}\n---\nText.")).run(&["check"])
}

#[test]
fn check_runs_lines_calls_and_sequences() {
    for keys in [
        "commands: [git push -f]\ntests:\n  matches: ['git push -uf a, b']\n  ignores: [git push]",
        "when: {rows: '^9'}\ntests:\n  matches: {tool: db/drop, arguments: {rows: 90}}\n  ignores: [{tool: db/drop}]",
        "output: oops\ntests:\n  matches: [{tool: t, output: oops}]\n  ignores: [echo oops]",
        "commands: [git commit]\nrequires: {commands: [make]}\nsince: {writes: [a]}\naction: deny\ntests:\n  \
         matches:\n    - [touch a, {tool: native/shell, arguments: {command: make}, failed: true}, git commit]\n  \
         ignores:\n    - [touch a, make, git commit]",
        "at: finish\nsince: {writes: [a]}\naction: hold\ntests: {matches: [touch a], ignores: [touch b]}",
    ] {
        check(keys).expect(0, &["1 rule, 2 tests, 0 errors, 0 warnings"]);
    }
}

#[test]
fn a_test_that_fails_or_cannot_be_read_is_an_error_on_its_line_and_the_rule_still_holds() {
    for (tests, phrases) in [
        ("matches:\n    - mv a", ["r.md:6", "`commands` does not match"]),
        ("ignores:\n    - sudo rm a", ["r.md:6", "should ignore this"]),
        ("matchs: [rm a]", ["r.md:5", "did you mean `matches`?"]),
        ("matches:\n    - rm fix: a", ["r.md:6", "in single quotes"]),
    ] {
        let rule = format!("---\ncommands: [rm]\naction: deny\ntests:\n  {tests}\n---\nNo.");
        let project = Project::new().rule("r", &rule);
        project.run(&["check"]).expect(1, &phrases);
        assert!(refusal(&project.hook("claude", &shell("rm a"))).is_some());
        assert_eq!(project.hook("claude", &shell("ls")), json!(null));
    }
}

#[test]
fn every_rule_of_the_packs_asks_and_has_tests_that_pass() {
    let project =
        Project::new().config("[rules]\npacks = ['git', 'secrets', 'filesystem']").committed();
    project.run(&["check"]).expect(0, &["0 errors, 0 warnings"]);
    let rules = project.run(&["check", "--json"]).json()["rules"].take();
    assert!(rules.as_array().unwrap().len() >= 3);
    for rule in rules.as_array().unwrap() {
        let file = rule["source"].as_str().unwrap().replace("pack:", "packs/") + ".md";
        let text =
            std::fs::read_to_string(format!("{}/{file}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        assert!(
            rule["action"] == "ask" && text.contains("matches:") && text.contains("ignores:"),
            "{file}"
        );
    }
}

#[test]
fn a_pack_is_off_until_it_is_named_and_an_override_applies_to_it() {
    let project = Project::new();
    let decision = |config: &str| {
        project.write("briefgate.toml", config);
        project.hook("claude", &shell("git reset --hard"))["hookSpecificOutput"]["permissionDecision"].take()
    };
    let with_override = |keys| {
        format!("[rules]\npacks = ['git']\n[[rules.overrides]]\nfiles = ['pack:git/*']\n{keys}")
    };
    assert_eq!(decision("[rules]\npacks = ['secrets']"), json!(null));
    assert_eq!(decision(&with_override("enabled = false")), json!(null));
    assert_eq!(decision("[rules]\npacks = ['git']"), "ask");
    let for_codex = project.hook("codex", &shell("git reset --hard"));
    assert!(refusal(&for_codex).unwrap().contains("to run the command, themselves"));
    assert_eq!(decision(&with_override("action = 'deny'")), "deny");
    project
        .config("[rules]\npacks = ['secret']")
        .run(&["check"])
        .expect(2, &["did you mean `secrets`?"]);
}
