//! `demo`, `call`, `explain`, `check` and `eval`.

use serde_json::json;

use crate::support::{ALWAYS, Output, Pair, Project, Server, unmarked};

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples");

fn team() -> Project {
    Project::new()
        .rule("tables", "---\ndescription: Dropping tables\ntools: [db/query]\nwhen: { sql: DROP }\n---\nTake a snapshot.")
        .rule("orders", "The orders service owns its data.")
        .rule("other", "Unrelated.")
}

#[test]
fn the_demo_shows_a_briefed_call_an_untouched_one_and_why() {
    let output = Output::of(Project::new().command(&["demo"]).env_clear());
    output.expect(
        0,
        &["## Rule: production-flags", "## Rule: checkout", "0% → 5%", "scope: the tool matches"],
    );
    let second = output.stdout.split("\n2. ").nth(1).unwrap().split("\n3. ").next().unwrap();
    assert!(second.contains("5% → 25%") && !second.contains("[briefgate]"), "{second}");
}

#[test]
fn the_examples_are_clean_and_pass_their_own_cases() {
    let run = |args| Output::of(Project::new().command(args).current_dir(EXAMPLES));
    run(&["check"]).expect(0, &["0 errors"]);
    run(&["eval", "cases.jsonl"]).expect(0, &[" 0 missed"]);
}

#[test]
fn call_prints_what_a_new_conversation_would_see() {
    let project = Project::new().rule("always", ALWAYS);
    let server = Server::new(&project, "s");
    let project = project.config(&server.entry());
    server.answer("tools/call", r#"{"content":[{"type":"text","text":"done\u001b[2J"},{"type":"image","mimeType":"image/png"}]}"#);
    project
        .run(&["call", "s/t", "{\n\"a\": 1.0}"])
        .expect(0, &["ALWAYS-RULE\n\n---\n\ndone\u{fffd}[2J\n[image image/png]"]);
    assert!(server.answered("tools/call")[0].raw.contains(r#""arguments":{ "a": 1.0}"#));

    server.answer("tools/call", r#"{"content":[],"isError":true}"#);
    let output = project.run(&["call", "s__t", "--json", "--no-gate"]);
    assert_eq!((output.code, output.json()), (1, json!({"content": [], "isError": true})));
}

#[test]
fn explain_gives_the_keywords_each_rules_score_and_reason_the_bytes_and_the_briefing() {
    team().run(&["explain", "db/query", r#"{"sql": "DROP TABLE orders"}"#]).expect(
        0,
        &[
            "Keywords: query drop table orders",
            "tables (.briefgate/rules/tables.md), score ",
            "scope: `sql` matches its `when`",
            "Remaining: other",
            " of 8192 bytes",
            "Take a snapshot.",
        ],
    );
}

#[test]
fn explain_shows_exactly_the_briefing_that_the_gateway_sends() {
    let arguments = json!({"sql": "DROP TABLE orders"});
    let explained = team().run(&["explain", "query", &arguments.to_string(), "--json"]).json();
    let mut pair = Pair::new(team());
    assert_eq!(
        unmarked(pair.call("query", arguments).text()),
        format!("{}\n\n---\n\nok", unmarked(explained["briefing"].as_str().unwrap()))
    );
    assert_eq!(
        (&explained["action"], &explained["remaining"]),
        (&json!("brief"), &json!(["other"]))
    );
    assert_eq!(explained["keywords"], json!(["query", "drop", "table", "orders"]));
    let first = &explained["full"][0];
    assert!(
        first["name"] == "tables" && first["score"].is_number() && first["reasons"][0].is_string()
    );

    let for_task = team().run(&["explain", "--task", "drop some tables", "--json"]).json();
    assert_eq!(
        unmarked(pair.client.call("begin_session", json!({"task": "drop some tables"})).text()),
        unmarked(for_task["briefing"].as_str().unwrap())
    );
}

#[test]
fn explain_says_why_a_named_rule_was_not_chosen() {
    let output = team().run(&[
        "explain",
        "db/query",
        r#"{"sql": "SELECT 1"}"#,
        "--why",
        "tables",
        "--why",
        "other",
    ]);
    output.expect(0, &["out of scope: `when` does not match this call", "no word in common"]);
    team()
        .run(&["explain", "print_service_manual_cover_sheet_large_glossy", "--why", "orders"])
        .expect(0, &["text (weak): service", "too little in common"]);
    team().run(&["explain", "t", "--why", "tabels"]).expect(2, &["did you mean `tables`?"]);
    Project::new().run(&["explain", "t"]).expect(0, &["There are no rules in"]);
}

#[test]
fn check_lists_the_rules_and_the_problems() {
    let output = team()
        .rule("typo", "---\npath: a\n---\nText")
        .rule("bad", "---\nalways: maybe\n---\nText")
        .run(&["check", "--json"]);
    let report = output.json();
    let tables = json!({
        "name": "tables", "source": ".briefgate/rules/tables.md", "description": "Dropping tables",
        "always": false, "paths": [], "tools": ["db/query"], "action": "brief", "groups": [],
    });
    assert_eq!((output.code, &report["rules"][2]), (1, &tables));
    let typo = json!({"source": ".briefgate/rules/typo.md", "line": 2, "severity": "warning", "message": "unknown key `path`; did you mean `paths`?"});
    assert_eq!(
        (&report["problems"][0]["severity"], &report["problems"][1]),
        (&json!("error"), &typo)
    );
}

#[test]
fn check_says_which_groups_a_rule_is_for() {
    let project = Project::new().rule("pay", "---\ngroups: [finance, audit]\n---\nText");
    let report = project.run(&["check", "--json"]).json();
    assert_eq!(report["rules"][0]["groups"], json!(["finance", "audit"]));
}

#[test]
fn eval_prints_the_misses_and_exits_1_on_one() {
    let hit = r#"{"tool": "db/query", "arguments": {"sql": "DROP x"}, "expect": ["tables"]}"#;
    let cases = format!("{hit}\n\n{{\"task\": \"bake a cake\", \"expect\": []}}\n");
    let project = team()
        .file("good.jsonl", &cases)
        .file("miss.jsonl", &hit.replace("DROP", "SELECT"))
        .file("bad.jsonl", "\n{}");
    let output = project.run(&["eval", "good.jsonl", "--json"]);
    let results = json!([{"ranked": ["tables"], "full": ["tables"], "index": [], "action": "brief"}, {"ranked": [], "full": [], "index": [], "action": "brief"}]);
    assert_eq!((output.code, &output.json()["results"]), (0, &results));
    project
        .run(&["eval", "miss.jsonl"])
        .expect(1, &["miss at miss.jsonl:1: db/query", "expected  tables", "1 case, 1 missed"]);
    for (case, code, phrase) in [
        (r#""expect": ["tables"], "reject": ["other"]"#, 0, "0 missed"),
        (r#""reject": ["tables"]"#, 1, "rejected  tables"),
        (r#""action": "brief", "expected": []"#, 2, "did you mean `expect`?"),
    ] {
        project.write(
            "one.jsonl",
            &format!(r#"{{"tool": "db/query", "arguments": {{"sql": "DROP"}}, {case}}}"#),
        );
        project.run(&["eval", "one.jsonl"]).expect(code, &[phrase]);
    }
    project.run(&["eval", "bad.jsonl"]).expect(2, &["bad.jsonl:2", "needs `expect`"]);
}

#[test]
fn bash_completes_commands_and_flags() {
    let project = Project::new();
    project.write("completions", &project.run(&["completions", "bash"]).stdout);
    let script = "source completions; COMP_WORDS=(briefgate log --fo); COMP_CWORD=2
        _briefgate briefgate --fo log; echo ${COMPREPLY[@]}";
    let mut bash = std::process::Command::new("bash");
    let output =
        crate::support::Output::of(bash.args(["-c", script]).current_dir(project.path("")));
    assert_eq!(output.stdout, "--follow\n");
}
