//! `output`, which brings a rule with a result, and `observe`, which only tells the journal.

use serde_json::{Value, json};

use crate::support::{Pair, Project, context, deny, refusal, shell, with};

const RUNBOOK: &str = "---\noutput: '^error: deadlock'\n---\nRETRY-ONCE";
const ERROR: &str = "running\nerror: deadlock detected";

#[test]
fn a_runbook_comes_once_with_the_result_or_error_that_it_explains_in_each_client() {
    let project = Project::new().rule("deadlock", RUNBOOK);
    assert_eq!(project.hook("claude", &shell("psql -c 'error: deadlock'")), Value::Null);
    for (client, ending) in [
        ("claude", json!({"hook_event_name": "PostToolUse", "tool_response": {"stdout": ERROR}})),
        (
            "claude",
            json!({"hook_event_name": "PostToolUseFailure", "error": ERROR, "session_id": "2"}),
        ),
        ("codex", json!({"hook_event_name": "PostToolUse", "tool_response": ERROR})),
        ("gemini", json!({"hook_event_name": "AfterTool", "tool_response": {"llmContent": ERROR}})),
        (
            "opencode",
            json!({"hook_event_name": "tool.execute.after", "tool_response": {"output": ERROR}}),
        ),
    ] {
        let event = with(shell("psql"), ending);
        let harmless =
            serde_json::from_str(&event.to_string().replace("deadlock", "none")).unwrap();
        assert_eq!(project.hook(client, &harmless), Value::Null, "{event}");
        assert!(context(&project.hook(client, &event)).contains("RETRY-ONCE"), "{event}");
        assert_eq!(project.hook(client, &event), Value::Null, "{event}");
    }
}

#[test]
fn it_comes_with_the_next_result_where_a_client_drops_what_is_added_to_a_failure() {
    let project = Project::new().rule("deadlock", RUNBOOK);
    let after = |result| {
        with(shell("psql"), json!({"hook_event_name": "AfterTool", "tool_response": result}))
    };
    project.hook("gemini", &after(json!({"error": {"message": ERROR}})));
    assert!(context(&project.hook("gemini", &after(json!({})))).contains("RETRY-ONCE"));
}

#[test]
fn through_the_gateway_it_comes_with_a_tools_error_or_the_protocols_if_the_other_keys_agree() {
    let project =
        || Project::new().rule("deadlock", &RUNBOOK.replace("output", "tools: [query]\noutput"));
    let failed = json!({"content": [{"type": "text", "text": ERROR}], "isError": true}).to_string();
    let mut pair = Pair::new(project());
    assert!(!pair.exchange(json!({"name": "other"}), &failed).text().contains("## Rule"));
    assert!(pair.exchange(json!({"name": "query"}), &failed).text().contains("## Rule: deadlock"));

    let Pair { client, server, .. } = &mut Pair::new(project());
    let id = client.send_call("query");
    let error = json!({"code": -32603, "message": ERROR});
    server.write_line(json!({"jsonrpc": "2.0", "id": server.next().json["id"], "error": error}));
    let response = client.response(id);
    assert!(response.error().contains("RETRY-ONCE") && response.error().ends_with(ERROR));
}

#[test]
fn an_observed_rule_is_in_the_journal_and_no_agent_hears_of_it() {
    let project = Project::new().rule("watched", &deny("commands: [rm]"));
    assert!(refusal(&project.hook("claude", &shell("rm a"))).is_some());
    let watched = deny("commands: [rm]\nobserve: true");
    let mut pair = Pair::new(project.rule("watched", &watched));
    assert_eq!(pair.project.hook("claude", &shell("rm a")), Value::Null);
    assert_eq!(pair.project.hook("gemini", &shell("rm a")), Value::Null);
    assert_eq!(pair.project.hook("claude", &shell("ls")), Value::Null);
    assert_eq!(pair.call("t", json!({"command": "rm a"})).text(), "ok");
    assert!(!pair.client.list_tools().raw.contains("read_rules"));
    pair.client.close_stdin();
    pair.client.exit_code();
    assert_eq!(pair.project.run(&["log"]).stdout.matches("[watched would deny]").count(), 3);
    pair.project.run(&["check"]).expect(0, &["watched  observed only"]);

    let mut beside = Pair::new(Project::new().rule("watched", &watched).rule("other", "Text."));
    assert!(!beside.call("t", json!({"command": "rm a"})).text().contains("watched"));
    assert!(!beside.client.call("read_rules", json!({})).text().contains("watched"));
}
