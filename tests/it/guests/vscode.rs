//! What only VS Code has: its tools, its transcript, and results that are only text.

use serde_json::{Value, json};

use super::events::{VSCODE, call};
use super::{ALL, set_up, text};
use crate::support::{Project, deny, with};

#[test]
fn its_tools_are_judged_by_what_they_do() {
    let patch = "*** Begin Patch\n*** Add File: .env\n+A=1\n*** End Patch";
    let change = json!({"filePath": ".env", "oldString": "A=0", "newString": "A=1"});
    for (scope, tool, input) in [
        ("reads: [.env]", "read_file", json!({"filePath": ".env", "startLine": 1})),
        ("reads: [.env]", "grep_search", json!({"query": "A", "includePattern": ".env"})),
        ("adds: A=1", "create_file", json!({"filePath": ".env", "content": "A=1"})),
        ("adds: A=1", "replace_string_in_file", change.clone()),
        ("adds: A=1", "multi_replace_string_in_file", json!({"replacements": [change]})),
        ("adds: A=1", "insert_edit_into_file", json!({"filePath": ".env", "code": "A=1"})),
        ("adds: A=1", "apply_patch", json!({"input": patch, "explanation": "Set it"})),
        (
            "commands: [git push]",
            "create_and_run_task",
            json!({"task": {"command": "git", "args": ["push"]}}),
        ),
        ("tools: [db/drop_table]", "mcp_db_drop_table", json!({})),
        ("tools: [my-production-db/drop]", "mcp_my-production_drop", json!({})),
        ("tools: [Prod/wipe]", "mcp_prod_wipe", json!({})),
        ("tools: [Prod/wipe]", "mcp_its_own_name_wipe", json!({})),
        ("reads: ['**/.env', /srv/key]", "fetch_webpage", json!({"urls": ["file:///srv/key"]})),
    ] {
        let servers =
            json!({"servers": {"my-production-db": {"command": "a"}, "Prod": {"command": "b"}}});
        let project = Project::new().file(".env", "A=0").rule("no", &deny(scope));
        project.write(".vscode/mcp.json", &servers.to_string());
        let event = with(call("PreToolUse", tool, input), json!({"tool_use_id": "1"}));
        let answer = project.hook("vscode", &VSCODE.event(&project, event));
        assert_eq!(text(&answer, VSCODE.decision), "deny", "{tool}");
    }
}

#[test]
fn a_hold_opens_when_the_transcript_has_a_later_response() {
    let rule = "---\ncommands: [git push]\naction: hold\n---\nLOOK-FIRST";
    let project = set_up(Project::new().rule("push", rule), &ALL);
    let response = |id: &str, calls: &[&str]| {
        let calls = Value::from_iter(calls.iter().map(|id| json!({"toolCallId": id})));
        json!({"type": "assistant.message", "data": {"messageId": id, "toolRequests": calls}})
    };
    let is_held = |id: &str| {
        let event = with((VSCODE.before)("git push"), json!({"tool_use_id": id}));
        text(&VSCODE.send(&project, event), VSCODE.decision) == "deny"
    };
    let first = response("first", &["a", "b"]);
    project.write("transcripts/s.jsonl", &format!("{first}\n"));
    assert!(is_held("a") && is_held("b"));
    project.write("transcripts/s.jsonl", &format!("{first}\n{}\n", response("second", &["c"])));
    assert!(!is_held("c"));
}

#[test]
fn a_command_that_goes_on_or_is_skipped_does_not_meet_requires() {
    let rule = deny("commands: [git commit]\nrequires: {commands: [make]}");
    let project = set_up(Project::new().rule("test", &rule), &ALL);
    for note in [
        "Command is running in terminal with ID=1",
        "Note: Command timed out after 5ms and was moved to the background.",
        "The user chose to skip the tool call, they want to proceed without running it",
    ] {
        VSCODE.run(&project, "make", note, 0);
        assert!(VSCODE.refusal(&project, "git commit").contains("NEVER"), "{note}");
    }
}
