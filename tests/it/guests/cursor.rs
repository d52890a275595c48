//! What only Cursor has: two events before one call, and servers' tools with no server's name.

use serde_json::{Value, json};

use super::events::{CURSOR, call};
use super::{ALL, journal, set_up, text};
use crate::support::{Project, deny, eventually, with};

const ASK: &str = "---\ncommands: [git push]\naction: ask\n---\nASK-FIRST";

fn before_command(line: &str) -> Value {
    json!({"hook_event_name": "beforeShellExecution", "command": line, "sandbox": false})
}

#[test]
fn a_command_is_asked_about_on_its_own_event_and_refused_where_that_has_no_hook() {
    let project = set_up(Project::new().rule("push", ASK), &ALL);
    assert_eq!(CURSOR.refusal(&project, "git push"), "");
    let answer = CURSOR.send(&project, before_command("git push"));
    assert_eq!(answer["permission"], "ask");
    assert!(text(&answer, "/user_message").contains("ASK-FIRST"));
    assert_eq!(journal(&project).len(), 1);

    let project = set_up(Project::new().rule("push", ASK), &["claude"]);
    assert!(CURSOR.refusal(&project, "git push").contains("ASK-FIRST"));
}

#[test]
fn a_command_that_passes_both_events_is_one_call_to_the_journal_and_the_history() {
    let project = Project::new()
        .rule("watch", "---\ncommands: [make]\naction: deny\nobserve: true\n---\nNot yet.")
        .rule("test", &deny("commands: [git commit]\nrequires: {commands: [make]}"));
    let project = set_up(project, &ALL);
    for event in [(CURSOR.before)("make"), before_command("make"), (CURSOR.after)("make", "", 0)] {
        assert_eq!(CURSOR.send(&project, event), Value::Null);
    }
    assert_eq!(project.run(&["log", "--json"]).stdout.matches("\"watch\"").count(), 1);
    assert_eq!(CURSOR.refusal(&project, "git commit"), "");
}

#[test]
fn a_hold_opens_after_a_pause_and_its_echo_as_a_failure_is_no_call() {
    let project = set_up(Project::new().rule("push", &ASK.replace("ask", "hold")), &ALL);
    assert!(CURSOR.refusal(&project, "git push").contains("ASK-FIRST"));
    let echo =
        json!({"hook_event_name": "postToolUseFailure", "failure_type": "permission_denied"});
    CURSOR.send(&project, with((CURSOR.before)("git push"), echo));
    assert_eq!(journal(&project).len(), 1);
    eventually("the hold opens", || CURSOR.refusal(&project, "git push").is_empty());
    assert_eq!(CURSOR.send(&project, before_command("git push")), Value::Null);
}

fn with_servers(clients: &[&str]) -> Project {
    let project = set_up(Project::new().rule("db", &deny("tools: [db/drop, '*/db__*']")), clients);
    let gateway = json!({"command": "briefgate", "args": ["serve"]});
    let servers = json!({"db": {"command": "db"}, "ui": {"command": "ui"}, "briefgate": gateway});
    project.file(".cursor/mcp.json", &json!({"mcpServers": servers}).to_string())
}

#[test]
fn a_servers_tool_is_judged_on_the_event_that_names_the_server() {
    let project = with_servers(&ALL);
    assert_eq!(CURSOR.send(&project, call("preToolUse", "MCP:drop", json!({}))), Value::Null);
    for (server, tool, decision) in
        [("db", "drop", "deny"), ("ui", "drop", ""), ("briefgate", "db__drop", "")]
    {
        let event = call("beforeMCPExecution", tool, json!(r#"{"table": "users"}"#));
        let answer = CURSOR.send(&project, with(event, json!({"mcp_server_name": server})));
        assert_eq!(text(&answer, "/permission"), decision, "{server}");
    }
}

#[test]
fn without_that_event_a_stop_tries_each_server_but_the_gateway() {
    let project = with_servers(&["claude"]);
    for (tool, decision) in [("MCP:drop", "deny"), ("MCP:list", ""), ("MCP:db__drop", "")] {
        let answer = CURSOR.send(&project, call("preToolUse", tool, json!({})));
        assert_eq!(text(&answer, "/permission"), decision, "{tool}");
    }
}

#[test]
fn its_file_tools_read_write_and_delete() {
    for (scope, stopped) in
        [("reads", ["Read", "Grep"]), ("writes", ["Write", "Delete"]), ("deletes", ["Delete"; 2])]
    {
        let project = Project::new().rule("env", &deny(&format!("{scope}: [.env]")));
        for tool in ["Read", "Grep", "Write", "Delete"] {
            let event = call("preToolUse", tool, json!({"file_path": project.path(".env")}));
            let answer = project.hook("cursor", &CURSOR.event(&project, event));
            assert_eq!(answer != json!({}), stopped.contains(&tool), "{scope} {tool}");
        }
    }
}

#[test]
fn an_agent_that_was_interrupted_is_not_sent_back() {
    let rule = "---\nat: finish\nrequires: {commands: [make]}\naction: hold\n---\nBUILD-IT";
    let project = set_up(Project::new().rule("build", rule), &ALL);
    let stop = json!({"hook_event_name": "stop", "status": "aborted", "loop_count": 0});
    assert_eq!(CURSOR.send(&project, stop), Value::Null);
}
