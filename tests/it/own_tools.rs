//! `begin_session`, `read_rules`, and rules as resources and prompts.

use serde_json::json;

use crate::support::{Pair, Project, unmarked};

fn team() -> Project {
    Project::new()
        .rule(
            "db/tables",
            "---\ndescription: Dropping tables\ntools: [t]\n---\nTake a snapshot first.",
        )
        .rule("on call", "---\nkeywords: [pager]\n---\nAcknowledge within five minutes.")
}

#[test]
fn begin_session_briefs_for_the_task_and_ungates() {
    let mut pair = Pair::new(team());
    let briefing = pair.client.call("begin_session", json!({"task": "Drop the old tables"}));
    assert!(
        briefing.text().contains("Take a snapshot first.")
            && !briefing.text().contains("Acknowledge")
    );
    pair.client.message("notifications/tools/list_changed");
    assert_eq!(pair.call("t", json!({})).text(), "ok");
}

#[test]
fn begin_session_takes_keywords_and_answers_in_full_each_time() {
    let mut pair = Pair::new(team());
    let arguments =
        json!({"task": "Look into it", "keywords": ["pager"], "wait_for_previous": true});
    assert!((0..2).all(|_| {
        pair.client.call("begin_session", arguments.clone()).text().contains("Acknowledge")
    }));
}

#[test]
fn a_mistake_is_a_tool_error_that_says_what_to_do_and_leaves_the_gate_shut() {
    let mut pair = Pair::new(team());
    for (tool, arguments, advice) in [
        ("begin_session", json!({}), "needs `task`"),
        ("begin_session", json!({"task": 7}), "`task` must be text"),
        ("read_rules", json!({"names": ["tables"]}), "Did you mean `db/tables`?"),
        ("read_rules", json!({"names": ["db/tables"], "page": 2}), "has 1 page"),
    ] {
        let response = pair.client.call(tool, arguments);
        assert!(
            response.json["result"]["isError"] == true && response.text().contains(advice),
            "{}",
            response.raw
        );
    }
    assert!(pair.call("t", json!({})).text().contains("Take a snapshot first."));
}

#[test]
fn read_rules_opens_searches_and_lists() {
    let Pair { client, .. } = &mut Pair::new(team());
    let tables = "## Rule: db/tables (.briefgate/rules/db/tables.md)\nTake a snapshot first.";
    assert_eq!(unmarked(client.call("read_rules", json!({"names": ["db/tables"]})).text()), tables);
    assert_eq!(unmarked(client.call("read_rules", json!({"query": "snapshots"})).text()), tables);
    assert!(
        unmarked(client.call("read_rules", json!({"query": "zebra"})).text())
            .starts_with("No rule matches.")
    );
    let list =
        "## All rules\n- db/tables: Dropping tables\n- on call: Acknowledge within five minutes";
    assert_eq!(unmarked(client.call("read_rules", json!({})).text()), list);
}

#[test]
fn a_rule_that_was_read_is_not_sent_again() {
    let mut pair = Pair::new(team());
    pair.client.call("read_rules", json!({"names": ["db/tables"]}));
    let first = pair.call("t", json!({}));
    assert!(
        first.text().starts_with("[briefgate]") && !first.text().contains("snapshot"),
        "{}",
        first.text()
    );
}

#[test]
fn read_rules_pages_through_a_long_rule() {
    let text: String =
        (0..40).map(|n| format!("## Part {n}\n{}\n\n", "Words. ".repeat(100))).collect();
    let Pair { client, .. } = &mut Pair::new(Project::new().rule("long", &text));
    let pages =
        (1..).map(|page| client.call("read_rules", json!({"names": ["long"], "page": page})));
    let pages: Vec<_> = pages.take_while(|page| page.json["result"]["isError"] != true).collect();
    assert!(pages.iter().all(|page| page.text().len() <= 8192));
    assert_eq!(pages.iter().map(|page| page.text().matches("## Part").count()).sum::<usize>(), 40);
}

#[test]
fn a_skills_neighbours_can_be_opened_and_nothing_else_can() {
    let project = (Project::new().rule("pdf/SKILL", "See references/forms.md."))
        .rule("pdf/references/forms", "FORMS")
        .rule("plain", "Text.")
        .file(".briefgate/rules/pdf/.env", "PRIVATE")
        .file("private.txt", "PRIVATE");
    let private = project.path("private.txt");
    std::os::unix::fs::symlink(&private, project.path(".briefgate/rules/pdf/link.txt")).unwrap();
    let Pair { client, .. } = &mut Pair::new(project);

    assert_eq!(
        unmarked(
            client
                .call("read_rules", json!({"names": ["pdf"], "file": "references/forms.md"}))
                .text()
        ),
        "FORMS"
    );
    assert_eq!(
        unmarked(client.call("read_rules", json!({"names": ["pdf/references/forms.md"]})).text()),
        "FORMS"
    );
    assert!(!client.call("read_rules", json!({})).text().contains("- pdf/references"));
    for file in
        ["../../../private.txt", private.to_str().unwrap(), "link.txt", ".env", "../plain.md"]
    {
        let response = client.call("read_rules", json!({"names": ["pdf"], "file": file}));
        assert!(
            response.text().ends_with("It has: SKILL.md, references/forms.md."),
            "{}",
            response.raw
        );
    }
    assert!(
        client
            .call("read_rules", json!({"names": ["plain"], "file": "pdf/SKILL.md"}))
            .text()
            .contains("not a skill")
    );
}

#[test]
fn our_schemas_are_plain_enough_for_strict_model_apis() {
    let list = Pair::new(team()).client.list_tools();
    let ours = &list.json["result"]["tools"].as_array().unwrap()[1..];
    assert_eq!(ours.len(), 2);
    for tool in ours {
        assert_eq!(
            (&tool["inputSchema"]["type"], &tool["_meta"]["anthropic/alwaysLoad"]),
            (&json!("object"), &json!(true))
        );
        for property in tool["inputSchema"]["properties"].as_object().unwrap().values() {
            assert!(
                property["type"].is_string()
                    && (property["type"] != "array" || property["items"].is_object())
            );
        }
    }
}

#[test]
fn rules_are_resources() {
    let Pair { client, .. } = &mut Pair::new(team());
    let list = client.request("resources/list", json!({}));
    assert_eq!(
        list.each("resources", "uri"),
        ["briefgate://rules/db/tables", "briefgate://rules/on%20call"]
    );
    let read = client.request("resources/read", json!({"uri": "briefgate://rules/on%20call"}));
    assert_eq!(read.each("contents", "text"), ["Acknowledge within five minutes."]);
    assert_eq!(
        client.request("resources/read", json!({"uri": "briefgate://rules/none"})).json["error"]["code"],
        -32002
    );
}

#[test]
fn rules_are_prompts_when_the_config_says_so() {
    assert_eq!(
        Pair::new(team()).client.request("prompts/list", json!({})).each("prompts", "name"),
        [""; 0]
    );
    let Pair { client, .. } = &mut Pair::new(team().config("[rules]\nprompts = true"));
    assert_eq!(
        client.request("prompts/list", json!({})).each("prompts", "name"),
        ["rule__db/tables", "rule__on call"]
    );
    let prompt = client.request("prompts/get", json!({"name": "rule__db/tables"}));
    assert_eq!(prompt.json["result"]["messages"][0]["content"]["text"], "Take a snapshot first.");
}

#[test]
fn read_rules_follows_a_link_as_another_rule_writes_it() {
    let text = "# Postgres\n\nINTRO\n\n## Replication slots\n\nSLOTS\n\n## Vacuum\n\nVACUUM";
    let Pair { client, .. } = &mut Pair::new(Project::new().rule("db/postgres", text));
    for link in ["postgres.md#replication-slots", "../db/postgres.md#Replication-Slots"] {
        let page = client.call("read_rules", json!({"names": [link]}));
        assert!(
            page.text().contains("SLOTS") && !page.text().contains("VACUUM"),
            "{}",
            page.text()
        );
    }
    let missing = client.call("read_rules", json!({"names": ["postgres.md#vacum"]}));
    assert!(missing.text().contains("did you mean `#vacuum`?"), "{}", missing.text());
}
