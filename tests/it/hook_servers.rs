//! The hook judges the servers that a client reaches by itself, and leaves the gateway's to it.

use serde_json::{Value, json};

use crate::support::{Output, Project, Server, deny};

fn is_denied(project: &Project, client: &str, mut event: Value) -> bool {
    event["tool_input"] = json!({"sql": "DROP TABLE t"});
    let answer = project.hook(client, &event).to_string();
    answer.contains("\"deny\"") && answer.contains("NEVER")
}

#[test]
fn a_stop_tries_each_reading_of_each_clients_name_for_a_tool() {
    for (tools, client, name, expected) in [
        ("github/delete_repo", "claude", "mcp__github__delete_repo", true),
        ("github/delete_repo", "claude", "mcp__github__get_repo", false),
        ("github/delete_repo", "claude", "mcp__gitlab__delete_repo", false),
        ("my__db/drop", "claude", "mcp__my__db__drop", true),
        ("my/db__drop", "claude", "mcp__my__db__drop", true),
        ("my.db/drop", "claude", "mcp__my_db__drop", true),
        ("web-ui/get-env", "codex", "mcp__web_ui__get_env", true),
        ("web-ui/get_env", "codex", "mcp__web_ui__get_env", true),
        ("my_db/drop_all", "gemini", "mcp_my_db_drop_all", true),
        ("my_db/drop_all", "opencode", "my_db_drop_all", true),
        ("drop_all", "opencode", "my_db_drop_all", true),
        ("native/*", "claude", "mcp__github__delete_repo", false),
    ] {
        let project = Project::new()
            .rule("no", &deny(&format!("tools: ['{tools}']")))
            .file(".mcp.json", r#"{"mcpServers": {"my.db": {"command": "sh"}}}"#);
        assert_eq!(
            is_denied(&project, client, json!({"tool_name": name})),
            expected,
            "{tools} {name}"
        );
    }
    let project = Project::new().rule("no", &deny("tools: [db/drop]"));
    let shortened = json!({"tool_name": "mcp_d...op", "mcp_context": {"server_name": "db", "tool_name": "drop"}});
    assert!(is_denied(&project, "gemini", shortened));
}

#[test]
fn a_call_through_a_gateway_is_judged_there_alone_whatever_its_entry_is_called() {
    let servers =
        json!({"gate": {"command": "briefgate", "args": ["serve"]}, "db": {"command": "sh"}});
    let project = Project::new()
        .rule("no", &deny("when: {sql: DROP}"))
        .file(".mcp.json", &json!({"mcpServers": servers}).to_string());
    for (name, expected) in
        [("mcp__briefgate__db__run", false), ("mcp__gate__db__run", false), ("mcp__db__run", true)]
    {
        assert_eq!(is_denied(&project, "claude", json!({"tool_name": name})), expected, "{name}");
    }
}

#[test]
fn a_rule_in_scope_comes_with_a_call_to_such_a_server_once() {
    let project = Project::new().rule("care", "---\ntools: [db/*]\n---\nTAKE-CARE");
    let told = || project.hook("claude", &json!({"tool_name": "mcp__db__run"})).to_string();
    assert_eq!([told().contains("TAKE-CARE"), told().contains("TAKE-CARE")], [true, false]);
    project.run(&["log"]).expect(0, &["db/run"]);
}

#[test]
fn a_call_with_too_many_values_is_refused_by_that_limit_only_where_a_stop_may_apply() {
    let project =
        Project::new().rule("no", &deny("tools: [native/shell, s/guarded]\nwhen: {ids: '7'}"));
    let arguments = format!(r#"{{"ids": [{}7]}}"#, "0,".repeat(1_000_000));
    let hook = |tool: &str| {
        let event = format!(r#"{{"tool_name": "{tool}", "tool_input": {arguments}}}"#);
        Output::of_child(project.start_hook("claude", &event)).answer().to_string()
    };
    assert!(hook("Bash").contains("the limit of 1,000,000"));
    assert!(!hook("Read").contains("deny"));

    let server = Server::new(&project, "s");
    let project = project.config(&server.entry());
    let mut client = project.serve(&[]);
    client.initialize();
    let refused = client.call("s/guarded", arguments.parse().unwrap());
    assert!(refused.text().contains("the limit of 1,000,000"), "{}", refused.raw);
}
