//! `requires`, `since` and `at: finish`, through the hook and the gateway.

use serde_json::{Value, json};

use crate::holds::{receipt_in, stopped};
use crate::support::{OK, Pair, Project, before, context, refusal, shell, with};

const OWED: &str = "requires: {commands: [cargo test]}\nsince: {writes: ['src/**']}";
const FAILED: &str = r#"{"content":[{"type":"text","text":"no"}],"isError":true}"#;

fn tests_first(action: &str) -> Project {
    let rule = format!("---\ncommands: [git commit]\n{OWED}\naction: {action}\n---\nTEST-FIRST");
    Project::new().rule("tests", &rule)
}

fn edit(path: &str) -> Value {
    before("Write", json!({"file_path": path, "content": "canary"}))
}

/// A whole call in Claude Code, which succeeds unless `ending` says otherwise.
fn run(project: &Project, call: Value, ending: Value) {
    assert_eq!(refusal(&project.hook("claude", &call)), None);
    project.hook("claude", &with(with(call, json!({"hook_event_name": "PostToolUse"})), ending));
}

fn commit(project: &Project, client: &str, fields: Value) -> Option<String> {
    refusal(&project.hook(client, &with(shell("git commit -m x"), fields))).map(str::to_owned)
}

#[track_caller]
fn assert_refused(project: &Project, phrase: &str) {
    let text = commit(project, "claude", json!({})).unwrap_or_default();
    assert!(text.contains(phrase), "`{phrase}` is not in: {text}");
}

#[test]
fn a_commit_is_refused_from_an_edit_until_the_tests_have_passed_and_the_refusal_says_why() {
    let project = tests_first("deny");
    run(&project, edit("docs/a.md"), json!({}));
    assert_eq!(commit(&project, "claude", json!({})), None);
    run(&project, edit("src/a.rs"), json!({}));
    assert_refused(
        &project,
        "Since `Write` on `src/a.rs`, this is owed and has not succeeded: `cargo test`.",
    );
    for (line, ending, why) in [
        ("cargo test", json!({"hook_event_name": "PostToolUseFailure", "error": "1"}), "it failed"),
        ("cargo test", json!({"tool_response": {"backgroundTaskId": "b"}}), "in the background"),
        ("cargo test", json!({"tool_response": {"interrupted": true}}), "it failed"),
        ("cargo test | tail", json!({}), "pipefail"),
        ("cargo test || true", json!({}), "`||`"),
        ("cargo test && touch src/b.rs", json!({}), "Since `touch` on `src/b.rs`"),
    ] {
        run(&project, shell(line), ending);
        assert_refused(&project, why);
    }
    run(&project, shell("cargo test --all"), json!({"tool_response": {"interrupted": false}}));
    assert_eq!(commit(&project, "claude", json!({})), None);
    run(&project, edit("src/a.rs"), json!({}));
    assert_refused(&project, "TEST-FIRST");
    let history = std::fs::read(project.path(".home/history.sqlite3")).unwrap();
    assert!(!String::from_utf8_lossy(&history).contains("canary"));
}

#[test]
fn what_is_owed_outlasts_idle_time_compaction_a_new_conversation_and_a_renamed_rule() {
    let project = tests_first("deny").config("[gate]\nidle = '1ms'");
    run(&project, edit("src/a.rs"), json!({}));
    project.hook("claude", &json!({"hook_event_name": "SessionStart", "source": "compact"}));
    let rules = project.path(".briefgate/rules");
    std::fs::rename(rules.join("tests.md"), rules.join("renamed.md")).unwrap();
    assert!(commit(&project, "codex", json!({"session_id": "new"})).is_some());
}

#[test]
fn a_refused_edit_leaves_nothing_owed_and_each_worktree_owes_for_itself() {
    let project = tests_first("deny").rule("no", &crate::support::deny("writes: [src/frozen.rs]"));
    let project = project.committed();
    project.git(&["worktree add .claude/worktrees/fix"]);
    assert!(refusal(&project.hook("claude", &edit("src/frozen.rs"))).is_some());
    run(&project, edit(".claude/worktrees/fix/src/a.rs"), json!({}));
    assert_eq!(commit(&project, "claude", json!({})), None);
    run(&project, shell("cargo test"), json!({}));
    let there = json!({"cwd": project.path(".claude/worktrees/fix")});
    assert!(commit(&project, "claude", there.clone()).is_some());
    run(&project, shell("cd .claude/worktrees/fix && cargo test"), json!({}));
    assert_eq!(commit(&project, "claude", there), None);
}

#[test]
fn without_since_all_that_is_listed_is_owed_once_in_each_conversation_with_its_subagents() {
    let rule = "---\ncommands: [git commit]\nrequires:\n  - commands: [cargo test]\n  - reads: [GUIDE.md]\n\
        action: deny\n---\nBoth.";
    let project = Project::new().rule("both", rule);
    assert_refused(&project, "`cargo test`; reading `GUIDE.md`");
    run(&project, with(shell("cargo test"), json!({"agent_id": "sub"})), json!({}));
    assert_refused(&project, "succeeded: reading `GUIDE.md`");
    run(&project, before("Read", json!({"file_path": "GUIDE.md"})), json!({}));
    assert_eq!(commit(&project, "claude", json!({"agent_id": "another"})), None);
    assert!(commit(&project, "claude", json!({"session_id": "new"})).is_some());
}

#[test]
fn each_client_tells_in_its_own_way_how_a_command_ended() {
    let codex = |code| json!({"payload": {"item": {"id": "c", "exit_code": code}}}).to_string();
    let gemini =
        |text| json!({"tool_name": "run_shell_command", "tool_response": {"llmContent": text}});
    let opencode = |code| json!({"tool_name": "bash", "tool_response": {"exit_code": code}});
    for (client, name, ending, transcript, counts) in [
        ("codex", "PostToolUse", json!({}), codex(0), true),
        ("codex", "PostToolUse", json!({}), codex(101), false),
        ("gemini", "AfterTool", gemini("Output: ok\nProcess Group PGID: 7"), String::new(), true),
        (
            "gemini",
            "AfterTool",
            gemini("Output: no\nExit Code: 101\nProcess Group PGID: 7"),
            String::new(),
            false,
        ),
        (
            "gemini",
            "AfterTool",
            gemini("Command moved to background (PID: 7)."),
            String::new(),
            false,
        ),
        ("opencode", "tool.execute.after", opencode(json!(0)), String::new(), true),
        ("opencode", "tool.execute.after", opencode(json!(101)), String::new(), false),
        ("opencode", "tool.execute.after", opencode(Value::Null), String::new(), false),
    ] {
        let project = tests_first("deny").file("chat.jsonl", &transcript);
        project.hook(client, &edit("src/a.rs"));
        let event = json!({"hook_event_name": name, "tool_use_id": "c", "transcript_path": project.path("chat.jsonl")});
        project.hook(client, &with(with(shell("cargo test"), event), ending.clone()));
        let text = commit(&project, client, json!({}));
        assert_eq!(text.is_none(), counts, "{client} {ending}");
        assert!(text.is_none_or(|text| text.contains("denies it until")), "{client} {ending}");
    }
}

#[test]
fn where_success_cannot_be_learnt_the_stop_is_a_hold_and_doctor_names_the_missing_event() {
    let hooks =
        json!({"hooks": {"PreToolUse": [{"hooks": [{"command": "briefgate hook claude"}]}]}});
    let project = tests_first("deny").file(".claude/settings.json", &hooks.to_string());
    project.hook("claude", &edit("src/a.rs"));
    assert_refused(&project, "repeat it, and it will run");
    project
        .run(&["doctor"])
        .expect(1, &["`tests` needs a hook for `PostToolUse`", "briefgate init"]);
    project.run(&["init", "--yes"]).expect(0, &[]);
    assert_refused(&project, "denies it until");

    project.hook("codex", &with(shell("cargo test"), json!({"hook_event_name": "PostToolUse"})));
    assert_refused(&project, "did not say how it ended");
    assert_refused(&project, "repeat it, and it will run");
}

#[test]
fn a_hold_holds_again_after_each_change() {
    let project = tests_first("hold");
    let in_response = |id: u8| commit(&project, "opencode", json!({"response_id": id.to_string()}));
    for first in [0, 10] {
        run(&project, edit("src/a.rs"), json!({}));
        assert_eq!(
            [first, first + 1, first + 2].map(|id| in_response(id).is_some()),
            [true, false, false]
        );
    }
}

#[test]
fn history_that_is_damaged_counts_as_owed() {
    let project = tests_first("deny").file(".home/history.sqlite3", &"damage".repeat(1000));
    assert_refused(&project, "lost or cannot be read");
    run(&project, shell("cargo test"), json!({}));
    assert_eq!(commit(&project, "claude", json!({})), None);
}

#[test]
fn a_servers_tool_is_owed_until_it_succeeds_by_a_history_that_the_hook_shares() {
    let rule = "---\ntools: ['*']\nrequires: {tools: [snapshot]}\nsince: {writes: ['db/**']}\naction: deny\n---\nNo.";
    let mut pair = Pair::new(Project::new().rule("snapshot", rule));
    pair.call("migrate", json!({}));
    pair.project.hook("claude", &edit("db/1.sql"));
    assert!(stopped(&pair.client.call("migrate", json!({}))).contains("a call of `snapshot`"));
    pair.exchange(json!({"name": "snapshot"}), FAILED);
    assert!(stopped(&pair.client.call("migrate", json!({}))).contains("it failed"));
    pair.exchange(json!({"name": "snapshot"}), OK);
    assert_eq!(pair.call("migrate", json!({})).text(), "ok");
}

#[test]
fn a_receipt_is_good_for_one_change_and_a_restarted_gateway_has_a_new_conversation() {
    let rule = "---\ntools: [apply]\nsince: {tools: [use], when: {name: prod}}\naction: hold\n---\nProduction.";
    let once = "---\ntools: [drop]\nrequires: {tools: [snapshot]}\naction: deny\n---\nNo.";
    let mut pair = Pair::new(Project::new().rule("production", rule).rule("once", once));
    let mut receipt = String::new();
    for _ in 0..2 {
        pair.call("use", json!({"name": "prod"}));
        receipt = receipt_in(stopped(&pair.client.call("apply", json!({"briefing": receipt}))))
            .to_owned();
        assert_eq!(pair.call("apply", json!({"briefing": receipt})).text(), "ok");
    }
    pair.call("snapshot", json!({}));
    pair.call("drop", json!({}));
    let mut restarted = pair.server.behind(&pair.project, &[]);
    restarted.initialize();
    stopped(&restarted.call("drop", json!({})));
    stopped(&restarted.call("apply", json!({})));
}

#[test]
fn an_agent_that_finishes_with_something_owed_is_sent_back_once_a_turn() {
    let project = Project::new()
        .rule("done", &format!("---\nat: finish\n{OWED}\naction: hold\n---\nTEST-FIRST"));
    let finish = |client, name, is_active| {
        let answer =
            project.hook(client, &json!({"hook_event_name": name, "stop_hook_active": is_active}));
        answer["decision"] == "block" && answer["reason"].as_str().unwrap().contains("`cargo test`")
    };
    assert!(!finish("claude", "Stop", false));
    run(&project, edit("src/a.rs"), json!({}));
    for (client, name) in [("claude", "Stop"), ("codex", "Stop"), ("gemini", "AfterAgent")] {
        let turns =
            [false, true, true, false, false].map(|is_active| finish(client, name, is_active));
        assert_eq!(turns, [true, false, false, true, false], "{client}");
    }
    assert!(finish("claude", "Stop", false));
    project.hook("claude", &json!({"hook_event_name": "UserPromptSubmit", "prompt": "again"}));
    assert!(finish("claude", "Stop", false));
    run(&project, shell("cargo test"), json!({}));
    assert!(!finish("claude", "Stop", true) && !finish("claude", "Stop", false));
}

#[test]
fn a_rule_at_the_finish_that_only_briefs_comes_with_the_next_prompt() {
    let project = Project::new().rule("done", &format!("---\nat: finish\n{OWED}\n---\nTEST-FIRST"));
    let prompt = json!({"hook_event_name": "UserPromptSubmit", "prompt": "test first"});
    run(&project, edit("src/a.rs"), json!({}));
    assert!(!context(&project.hook("claude", &prompt)).contains("TEST-FIRST"));
    assert_eq!(project.hook("claude", &json!({"hook_event_name": "Stop"})), Value::Null);
    assert!(context(&project.hook("claude", &prompt)).contains("TEST-FIRST"));
}

#[test]
fn a_mistake_in_the_keys_of_order_is_named() {
    for (keys, phrase) in [
        ("commands: [a]\nrequires: cargo test\naction: deny", "`requires` must be a scope"),
        ("commands: [a]\nrequires: {command: [b]}\naction: deny", "did you mean `commands`?"),
        ("commands: [a]\nsince: [{writes: [a]}, {writes: [b]}]", "one scope, not a list"),
        ("commands: [a]\nsince: {tools: [native/edti]}\naction: deny", "native/edit"),
        ("at: end\naction: hold", "write `at: finish`"),
        ("at: finish\naction: deny", "write `action: hold`"),
        ("at: finish\nwrites: [a]\naction: hold", "under `since` or `requires`"),
        ("output: oops\naction: deny", "cannot stop a call"),
    ] {
        Project::new()
            .rule("r", &format!("---\n{keys}\n---\nText."))
            .run(&["check"])
            .expect(1, &[phrase]);
    }
    let document = Project::new().rule("r", "---\nsince: 2.1\nrequires: [node]\n---\nText.");
    document.run(&["check"]).expect(0, &["1 rule, 0 errors"]);
}
