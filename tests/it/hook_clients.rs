//! Each client's events, answers and transcripts, in the forms that the real clients have.

use serde_json::{Value, json};

use crate::hook::HOLD;
use crate::support::{ALWAYS, OK, Pair, Project, Server};

/// A client, its event before a call, its shell tool, and where its answer has a refusal's reason.
const CLIENTS: [(&str, &str, &str, &str); 4] = [
    ("claude", "PreToolUse", "Bash", "/hookSpecificOutput/permissionDecisionReason"),
    ("codex", "PreToolUse", "Bash", "/hookSpecificOutput/permissionDecisionReason"),
    ("gemini", "BeforeTool", "run_shell_command", "/reason"),
    ("opencode", "tool.execute.before", "bash", "/reason"),
];

fn event(name: &str, tool: &str, input: Value) -> Value {
    json!({"hook_event_name": name, "tool_name": tool, "tool_input": input})
}

fn decision(answer: &Value) -> Option<&str> {
    answer["decision"].as_str().or(answer["hookSpecificOutput"]["permissionDecision"].as_str())
}

#[test]
fn one_rule_stops_every_clients_shell_and_only_claude_code_can_ask() {
    for (client, before, shell, reason) in CLIENTS {
        for action in ["hold", "ask", "deny"] {
            let project = Project::new().rule("r", &HOLD.replace("hold", action));
            let answer =
                project.hook(client, &event(before, shell, json!({"command": "git push"})));
            let expected = if (client, action) == ("claude", "ask") { "ask" } else { "deny" };
            assert_eq!(decision(&answer), Some(expected), "{client} {action}");
            assert!(answer.pointer(reason).unwrap().as_str().unwrap().contains("RUN-THE-TESTS"));
        }
    }
}

#[test]
fn one_rule_stops_every_clients_edits() {
    let project = Project::new()
        .rule("r", "---\ntools: [native/edit]\npaths: [db/**]\naction: deny\n---\nNo.");
    let patch = "*** Begin Patch\n*** Update File: db/a.sql\n+x\n*** End Patch\n";
    for ((client, before, ..), (tool, input)) in CLIENTS.into_iter().zip([
        ("Write", json!({"file_path": project.path("db/a.sql"), "content": "x"})),
        ("apply_patch", json!({"command": patch})),
        ("replace", json!({"file_path": "db/a.sql"})),
        ("apply_patch", json!({"patchText": patch})),
    ]) {
        assert_eq!(
            decision(&project.hook(client, &event(before, tool, input))),
            Some("deny"),
            "{client}"
        );
    }
}

#[test]
fn gemini_and_opencode_are_briefed_after_a_call_that_did_not_fail() {
    for ((client, before, shell, _), after) in
        CLIENTS[2..].iter().zip(["AfterTool", "tool.execute.after"])
    {
        let project = Project::new().rule("a", ALWAYS);
        let mut failed = event(after, shell, json!({}));
        failed["tool_response"] = json!({"error": {"message": "no"}});
        for silent in [event(before, shell, json!({})), failed] {
            assert_eq!(project.hook(client, &silent), Value::Null);
        }
        let answer = project.hook(client, &event(after, shell, json!({})));
        assert!(
            answer["hookSpecificOutput"]["additionalContext"]
                .as_str()
                .unwrap()
                .contains("ALWAYS-RULE")
        );
    }
}

#[test]
fn each_clients_mcp_calls_are_linked_to_the_conversation_of_its_hook() {
    for (client, name, before, after, tool, meta) in [
        (
            "codex",
            "codex-mcp-client",
            "PreToolUse",
            "PreToolUse",
            "mcp__briefgate__t",
            json!({"callId": "c1", "windowId": "s:0"}),
        ),
        (
            "gemini",
            "gemini-cli-mcp-client",
            "BeforeTool",
            "AfterTool",
            "mcp_briefgate_t",
            json!({}),
        ),
        (
            "opencode",
            "opencode",
            "tool.execute.before",
            "tool.execute.after",
            "briefgate_t",
            json!({}),
        ),
    ] {
        let project = Project::new().rule("a", ALWAYS);
        let server = Server::new(&project, "s");
        let mut pair = Pair { client: server.behind(&project, &[]), server, project };
        pair.client.initialize_as(name, "2025-11-25");
        let mut call = event(before, tool, json!({"a": 1, "b": "é"}));
        call["tool_use_id"] = "c1".into();
        assert_eq!(pair.project.hook(client, &call), Value::Null);
        let result =
            pair.exchange(json!({"name": "t", "arguments": {"b": "é", "a": 1}, "_meta": meta}), OK);
        assert!(result.text().contains("ALWAYS-RULE"));
        assert_eq!(
            pair.project.hook(client, &event(after, "bash", json!({}))),
            Value::Null,
            "{client}"
        );
    }
}

#[test]
fn a_hold_is_released_by_a_new_turn_in_the_transcript_and_not_by_a_call_of_the_same_turn() {
    let claude = |message, call| json!({"type": "assistant", "message": {"id": message, "content": [{"type": "tool_use", "id": call}]}});
    let codex =
        |kind, call| json!({"type": "response_item", "payload": {"type": kind, "call_id": call}});
    let gemini = |message| json!({"type": "gemini", "id": message});
    // What is written before the first call, before one sent with it, and before the repeat.
    let transcripts = [
        [
            vec![claude("m0", "c0")],
            vec![claude("m1", "c1"), json!({"type": "user"}), claude("m1", "c2")],
            vec![claude("m2", "c3")],
        ],
        [
            vec![codex("function_call", "c1")],
            vec![codex("function_call", "c2")],
            vec![codex("function_call_output", "c1"), codex("function_call", "c3")],
        ],
        [vec![gemini("m1")], vec![gemini("m1")], vec![gemini("m1"), gemini("m2")]],
    ];
    for ((client, before, shell, _), additions) in CLIENTS.into_iter().zip(transcripts) {
        let (project, mut transcript) = (Project::new().rule("hold", HOLD), String::new());
        for (lines, (call, expected)) in
            additions.iter().zip([("c1", Some("deny")), ("c2", Some("deny")), ("c3", None)])
        {
            transcript.extend(lines.iter().map(|line| format!("{line}\n")));
            project.write("transcript.jsonl", &transcript);
            let mut event = event(before, shell, json!({"command": "git push"}));
            (event["tool_use_id"], event["transcript_path"]) =
                (json!(call), json!(project.path("transcript.jsonl")));
            assert_eq!(decision(&project.hook(client, &event)), expected, "{client} {call}");
        }
    }
}

/// Events that the versions in tests/agents sent, by the kind of tool.
fn recorded(client: &str) -> serde_json::Map<String, Value> {
    let events = match client {
        "claude" => include_str!("hook_events/claude.json"),
        "codex" => include_str!("hook_events/codex.json"),
        _ => include_str!("hook_events/gemini.json"),
    };
    serde_json::from_str(events).unwrap()
}

#[test]
fn recorded_events_are_stopped_by_a_rule_for_their_kind_of_tool_and_by_no_other() {
    for guarded in ["shell", "read", "edit"] {
        let rule = format!("---\ntools: [native/{guarded}]\naction: deny\n---\nNo.");
        let project = Project::new().rule("r", &rule);
        for client in ["claude", "codex", "gemini"] {
            for (kind, event) in recorded(client) {
                let is_denied = decision(&project.hook(client, &event)) == Some("deny");
                assert_eq!(is_denied, kind == guarded, "{client} {kind} under {guarded}");
            }
        }
    }
}

#[test]
fn a_refusal_that_a_codex_script_could_catch_is_also_added_as_context() {
    let rule = "---\ntools: [native/shell, native/edit]\naction: hold\n---\nRUN-THE-TESTS";
    let mut direct = recorded("codex")["shell"].clone();
    direct["tool_use_id"] = "call_1".into();
    let scripted = recorded("codex").into_values().map(|event| (event, true));
    for (event, is_added) in scripted.chain([(direct, false)]) {
        let answer = &Project::new().rule("r", rule).hook("codex", &event)["hookSpecificOutput"];
        assert!(answer["permissionDecisionReason"].as_str().unwrap().contains("RUN-THE-TESTS"));
        assert_eq!(answer["additionalContext"] == answer["permissionDecisionReason"], is_added);
    }
}

#[test]
fn an_opencode_hold_lasts_until_the_models_next_response() {
    let project = Project::new().rule("hold", HOLD);
    for (response, expected) in [("r1", Some("deny")), ("r1", Some("deny")), ("r2", None)] {
        let mut call = event("tool.execute.before", "bash", json!({"command": "git push"}));
        call["response_id"] = response.into();
        assert_eq!(decision(&project.hook("opencode", &call)), expected, "{response}");
    }
}

#[test]
fn opencodes_own_tools_are_not_taken_for_a_servers() {
    let project = Project::new().rule("r", "---\ntools: [native/*]\naction: deny\n---\nNo.");
    project.write("opencode.json", r#"{"mcp": {"files": {"type": "local", "command": ["a"]}}}"#);
    for (tool, expected) in [("list_mcp_resource_templates", Some("deny")), ("files_list", None)] {
        let answer = project.hook("opencode", &event("tool.execute.before", tool, json!({})));
        assert_eq!(decision(&answer), expected, "{tool}");
    }
}

/// Gemini CLI's transcripts: the main one, and those of its subagents.
struct Chats(Project);

impl Chats {
    const MAIN: &str = "chats/session.jsonl";

    fn add(&self, path: &str, line: &str) {
        let before = std::fs::read_to_string(self.0.path(path)).unwrap_or_default();
        self.0.write(path, &format!("{before}{line}\n"));
    }

    fn respond(&self, path: &str, id: &str, tool: &str, command: &str) {
        let call = json!({"name": tool, "args": {"command": command}, "status": "scheduled"});
        self.add(path, &json!({"id": id, "type": "gemini", "toolCalls": [call]}).to_string());
    }

    /// The event is the same whichever agent makes the call.
    fn hook(&self, name: &str, command: &str) -> Value {
        let mut event = event(name, "run_shell_command", json!({"command": command}));
        event["transcript_path"] = json!(self.0.path(Self::MAIN));
        self.0.hook("gemini", &event)
    }

    fn is_briefed(&self, path: &str, id: &str, command: &str) -> bool {
        self.respond(path, id, "run_shell_command", command);
        self.hook("AfterTool", command).to_string().contains("ALWAYS-RULE")
    }
}

#[test]
fn each_gemini_subagent_is_briefed_for_itself() {
    let chats = Chats(Project::new().rule("a", ALWAYS));
    chats.respond(Chats::MAIN, "m1", "invoke_agent", "");
    assert!(chats.is_briefed("chats/s/one.jsonl", "a1", "ls"));
    assert!(chats.is_briefed("chats/s/two.jsonl", "b1", "pwd"));
    assert!(!chats.is_briefed("chats/s/one.jsonl", "a2", "id"));
    assert!(chats.is_briefed(Chats::MAIN, "m2", "id"));
}

#[test]
fn a_gemini_subagents_hold_is_released_by_its_own_next_response() {
    let chats = Chats(Project::new().rule("hold", HOLD));
    chats.respond(Chats::MAIN, "m1", "invoke_agent", "");
    for (id, expected) in [("a1", Some("deny")), ("a1", Some("deny")), ("a2", None)] {
        chats.respond("chats/s/one.jsonl", id, "run_shell_command", "git push");
        assert_eq!(decision(&chats.hook("BeforeTool", "git push")), expected, "{id}");
    }
}

#[test]
fn each_compaction_in_geminis_transcript_gates_the_conversation_again() {
    let compacted = r#"{"id":"c","type":"gemini","content":[{"text":"Got it. Thanks for the additional context!"}]}"#;
    let chats = Chats(Project::new().rule("a", ALWAYS));
    assert!(chats.is_briefed(Chats::MAIN, "m", "ls"));
    chats.add(Chats::MAIN, &json!({"type": "user", "content": compacted}).to_string());
    assert!(!chats.is_briefed(Chats::MAIN, "m", "ls"), "it was only quoted");

    for _ in 0..2 {
        chats.add(Chats::MAIN, compacted);
        assert!(chats.is_briefed(Chats::MAIN, "m", "ls"));
        assert!(!chats.is_briefed(Chats::MAIN, "m", "ls"));
    }
}
