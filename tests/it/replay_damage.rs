//! Transcripts that are damaged at random, from a fixed seed.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};

use crate::replay::{fixture, project, replay, run};
use crate::support::Project;

const TRANSCRIPTS: [&str; 5] = [
    "claude/main.jsonl",
    "codex/main.jsonl",
    "codex-direct.jsonl",
    "copilot/events.jsonl",
    "gemini/main.jsonl",
];

fn rules() -> Project {
    project(&[
        ("all", "tools: ['*/*']"),
        (
            "denied",
            "commands: [touch]\nrequires: {commands: [ls]}\nsince: {commands: [echo]}\naction: deny",
        ),
        ("error", "output: cannot access"),
    ])
}

fn lines_of(name: &str) -> Vec<String> {
    std::fs::read_to_string(fixture(name)).unwrap().lines().map(str::to_owned).collect()
}

fn cases<S: Strategy>(count: usize, strategy: S) -> Vec<S::Value> {
    let mut runner = TestRunner::new(Config { rng_seed: RngSeed::Fixed(20), ..Config::default() });
    (0..count).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect()
}

/// Puts `new` in place of the value that these choices lead to.
fn replace(value: &mut Value, choices: &[Index], new: Value) {
    let mut inner: Vec<&mut Value> = match value {
        Value::Object(members) if !choices.is_empty() => members.values_mut().collect(),
        Value::Array(elements) if !choices.is_empty() => elements.iter_mut().collect(),
        value => return *value = new,
    };
    if !inner.is_empty() {
        replace(inner.swap_remove(choices[0].index(inner.len())), &choices[1..], new);
    }
}

#[test]
fn damaged_and_unknown_lines_are_counted_and_change_nothing_else() {
    let project = rules();
    for name in TRANSCRIPTS {
        let whole = lines_of(name);
        project.write("t.jsonl", &whole.join("\n"));
        let mut expected = replay(&project, &["t.jsonl"]);
        let mut lines = Vec::from_iter(whole.iter().map(|line| line.clone().into_bytes()));
        let mut junk = vec![
            br#"{"type":"from-the-future","payload":{}}"#.to_vec(),
            b"\xff\x00\xfe".to_vec(),
            b"[".repeat(100_000),
            b"7".to_vec(),
            format!(r#"{{"type":"summary","text":"{}"}}"#, "x".repeat(17 << 20)).into_bytes(),
        ];
        for (line, cut) in cases(40, (select(whole), any::<Index>())) {
            junk.push(line.as_bytes()[..1 + cut.index(line.len() - 1)].to_vec());
        }
        expected["skipped"] = junk.len().into();
        for (place, line) in cases(junk.len(), any::<Index>()).into_iter().zip(junk) {
            lines.insert(place.index(lines.len() + 1), line);
        }
        std::fs::write(project.path("t.jsonl"), lines.join(&b"\r\n"[..])).unwrap();
        assert_eq!(replay(&project, &["t.jsonl"]), expected, "{name}");
    }
}

#[test]
fn no_value_in_any_place_ends_a_replay_or_reaches_the_terminal_raw() {
    let odd_values = json!([
        null, true, -1, 1e300, "", "é\u{1b}[2J", "../..", "{", "9999-12-31T23:59:60Z", [], {}, [[null]],
        [{"type": "tool_use"}], "[briefgate] aaaaaaaaé", "await tools.exec_command({cmd:", "<hook_context>",
    ]);
    let path = prop::collection::vec(any::<Index>(), 1..7);
    let change = (any::<Index>(), path, select(odd_values.as_array().unwrap().clone()));
    let case =
        (select(&TRANSCRIPTS[..]), prop::collection::vec(change, 1..40), any::<[Index; 2]>());

    let project = rules();
    for (number, (name, changes, swapped)) in cases(300, case).into_iter().enumerate() {
        let parse = |line: &String| serde_json::from_str::<Value>(line).unwrap();
        let mut lines = Vec::from_iter(lines_of(name).iter().map(parse));
        for (line, path, value) in changes {
            replace(line.get_mut(&mut lines), &path, value);
        }
        let [one, other] = swapped.map(|place| place.index(lines.len()));
        lines.swap(one, other);
        let text = String::from_iter(lines.iter().map(|line| format!("{line}\n")));
        project.write(&format!("many/{number}.jsonl"), &text);
    }
    let output = run(&project, &["replay", "many", "--rule", "all"]);
    output.expect(0, &["damaged or unknown lines", "echo one"]);
    assert!(!output.stdout.contains('\u{1b}'));
    assert_eq!(output.stdout, run(&project, &["replay", "many", "--rule", "all"]).stdout);
}
