//! The hook, in Claude Code's dialect. `hook_clients` has what differs for the others.

use std::path::Path;

use serde_json::{Value, json};

use crate::holds::stopped;
use crate::support::{ALWAYS, OK, Output, Pair, Project, context, eventually, refusal};

pub(crate) const HOLD: &str =
    "---\ntools: [native/shell, t]\nwhen: {command: push}\naction: hold\n---\nRUN-THE-TESTS";

fn bash(command: &str) -> Value {
    json!({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": command}})
}

fn with(mut event: Value, key: &str, value: impl Into<Value>) -> Value {
    event[key] = value.into();
    event
}

fn is_refused(project: &Project, event: &Value) -> bool {
    refusal(&project.hook("claude", event)).is_some()
}

#[test]
fn a_conversation_is_briefed_once_until_it_is_compacted_and_a_subagent_for_itself() {
    let project = Project::new().rule("a", ALWAYS);
    let is_briefed =
        |event: &Value| context(&project.hook("claude", event)).contains("ALWAYS-RULE");
    let start = |source| {
        project.hook("claude", &json!({"hook_event_name": "SessionStart", "source": source}))
    };
    assert!(is_briefed(&bash("ls")));
    start("resume");
    assert_eq!(project.hook("claude", &bash("ls")), Value::Null);
    assert!(
        is_briefed(&with(bash("ls"), "agent_id", "sub"))
            && is_briefed(&with(bash("ls"), "session_id", "other"))
    );
    for source in ["compact", "clear"] {
        start(source);
        assert!(is_briefed(&bash("ls")) && !is_briefed(&bash("ls")));
    }
}

#[test]
fn parallel_hooks_deliver_a_rule_once() {
    let project = Project::new().rule("a", ALWAYS);
    let hooks: Vec<_> =
        (0..4).map(|_| project.start_hook("claude", &bash("ls").to_string())).collect();
    let answers: Vec<Value> =
        hooks.into_iter().map(|hook| Output::of_child(hook).answer()).collect();
    // On a machine that stalls, one may give up on the lock. It says so, and briefs.
    let briefed =
        answers.iter().filter(|own| !context(own).is_empty() && own["systemMessage"].is_null());
    assert_eq!(briefed.count(), 1, "{answers:#?}");
}

#[test]
fn paths_are_read_from_the_folder_that_the_agent_is_in() {
    let project = Project::new()
        .rule("no", "---\npaths: [db/migrations/**]\naction: deny\n---\nNo.")
        .file("db/a", "");
    let in_db = |command| with(bash(command), "cwd", project.path("db").to_str());
    assert!(is_refused(&project, &in_db("rm migrations/1.sql")));
    assert!(is_refused(&project, &bash("cd db && rm migrations/1.sql")));
    assert!(!is_refused(&project, &in_db("rm db/migrations/1.sql")));
    let from_outside = bash(&format!("rm {}", project.path("db/migrations/1.sql").display()));
    assert!(is_refused(&project, &with(from_outside, "cwd", "/")));
}

#[test]
fn with_no_transcript_a_hold_lets_the_call_through_after_two_seconds_and_opens_no_gateway_hold() {
    let mut pair = Pair::new(Project::new().rule("hold", HOLD));
    let began = std::time::Instant::now();
    let held = pair.project.hook("claude", &bash("git push"));
    assert!(
        refusal(&held)
            .is_some_and(|text| text.contains("RUN-THE-TESTS") && !text.contains("briefing:"))
    );
    eventually("the call passes", || !is_refused(&pair.project, &bash("git push")));
    assert!(began.elapsed().as_secs() >= 2);
    assert!(is_refused(&pair.project, &with(bash("git push"), "session_id", "other")));

    let call =
        json!({"name": "t", "arguments": {"command": "push"}, "_meta": link(&pair.project, "1")});
    stopped(&pair.client.request("tools/call", call));
    pair.project.write(".briefgate/rules/hold.md", &format!("{HOLD}, all"));
    assert!(is_refused(&pair.project, &bash("git push")));
}

/// Runs the hook for an MCP call, and returns the `_meta` of that call.
fn link(project: &Project, id: &str) -> Value {
    let event = json!({"hook_event_name": "PreToolUse", "tool_name": "mcp__briefgate__t", "tool_use_id": id, "tool_input": {"command": "push"}});
    assert_eq!(project.hook("claude", &event), Value::Null);
    json!({"claudecode/toolUseId": id})
}

#[test]
fn the_hook_and_the_gateway_share_what_a_conversation_has_seen() {
    let mut pair = Pair::new(Project::new().rule("a", ALWAYS));
    assert!(context(&pair.project.hook("claude", &bash("ls"))).contains("ALWAYS-RULE"));
    let meta = link(&pair.project, "1");
    assert!(!pair.exchange(json!({"name": "t", "_meta": meta}), OK).text().contains("ALWAYS-RULE"));

    pair.project.hook("claude", &json!({"hook_event_name": "SessionStart", "source": "compact"}));
    let meta = link(&pair.project, "2");
    assert!(pair.exchange(json!({"name": "t", "_meta": meta}), OK).text().contains("ALWAYS-RULE"));
    assert_eq!(pair.project.hook("claude", &bash("ls")), Value::Null);
}

#[test]
fn a_file_that_the_client_loads_by_itself_is_not_sent_to_it() {
    let project = Project::new().file("CLAUDE.md", "FOR-CLAUDE").file("AGENTS.md", "FOR-CODEX");
    let project = project.config("[rules]\npaths = ['CLAUDE.md', 'AGENTS.md']");
    let briefed = project.hook("claude", &bash("ls"));
    assert!(context(&briefed).contains("FOR-CODEX") && !context(&briefed).contains("FOR-CLAUDE"));

    let server = crate::support::Server::new(&project, "s");
    let mut pair = Pair { client: server.behind(&project, &[]), server, project };
    pair.client.initialize_as("codex-mcp-client", "2025-06-18");
    let briefed = pair.call("t", json!({}));
    assert!(briefed.text().contains("FOR-CLAUDE") && !briefed.text().contains("FOR-CODEX"));
}

#[test]
fn a_deny_with_no_good_version_refuses_what_it_might_cover_and_names_its_file() {
    let project = Project::new().rule("no", "---\ncommands: [ls]\nactoin: deny\n---\nNo.");
    assert!(
        refusal(&project.hook("claude", &bash("ls"))).unwrap().contains(".briefgate/rules/no.md:3")
    );
}

#[test]
fn an_event_that_cannot_be_read_is_reported_and_blocks_nothing_unless_the_model_could_have_made_it_so()
 {
    let project = Project::new().rule("hold", HOLD);
    for event in ["", "{", "[]", r#"{"hook_event_name": "PreToolUse"}"#] {
        let output = Output::of_child(project.start_hook("claude", event));
        output.expect(1, &["cannot read this event"]);
        assert_eq!(output.stdout, "");
    }
    let deep =
        format!(r#"{{"tool_name": "Bash", "tool_input": {}{}}}"#, "[".repeat(300), "]".repeat(300));
    assert!(refusal(&Output::of_child(project.start_hook("claude", &deep)).answer()).is_some());
}

fn nested(levels: usize) -> Value {
    with(bash("ls"), "tool_input", (0..levels).fold(json!(1), |inner, _| json!([inner])))
}

#[test]
fn a_call_past_a_configured_limit_is_refused_if_any_rule_stops_calls_and_otherwise_reported() {
    let limited = || Project::new().config("[limits]\nmessage_bytes = 1000\njson_depth = 8");
    let (guarded, unguarded) = (limited().rule("hold", HOLD), limited().rule("a", ALWAYS));
    assert!(!is_refused(&guarded, &bash(&"x".repeat(500))) && !is_refused(&guarded, &nested(7)));
    for (event, limit) in
        [(bash(&"x".repeat(1000)), "limits.message_bytes"), (nested(8), "limits.json_depth")]
    {
        assert!(refusal(&guarded.hook("claude", &event)).unwrap().contains(limit));
        let output = Output::of_child(unguarded.start_hook("claude", &event.to_string()));
        output.expect(1, &["no rules apply", limit]);
        assert_eq!(output.stdout, "");
    }
}

#[test]
fn a_result_past_a_limit_is_not_taken_for_a_call_that_did_not_run() {
    let project = Project::new().config("[limits]\nmessage_bytes = 1000").rule("hold", HOLD);
    let event = json!({
        "hook_event_name": "AfterTool", "tool_name": "run_shell_command",
        "tool_response": {"llmContent": "x".repeat(1000)},
    });
    let output = Output::of_child(project.start_hook("gemini", &event.to_string()));
    output.expect(1, &["limits.message_bytes"]);
    assert_eq!(output.stdout, "");
}

#[test]
fn a_call_within_raised_limits_is_checked_against_the_rules() {
    let project = Project::new().config("[limits]\nmessage_bytes = 70_000_000\njson_depth = 400");
    let project = project.rule("hold", HOLD);
    assert!(!is_refused(&project, &nested(300)));
    let large = " ".repeat(65 << 20) + &bash("git push").to_string();
    let answer = Output::of_child(project.start_hook("claude", &large)).answer();
    assert!(refusal(&answer).unwrap().contains("RUN-THE-TESTS"));
}

#[test]
fn with_a_broken_config_the_work_goes_on_and_a_deny_stays_a_deny() {
    let project = Project::new()
        .file("mine/no.md", &HOLD.replace("hold", "deny"))
        .config("[rules]\npaths = ['mine']");
    assert!(is_refused(&project, &bash("git push")));
    project.write("briefgate.toml", "[rules]\npahts = ['mine']");
    let answer = project.hook("claude", &bash("ls"));
    assert!(
        refusal(&answer).is_none()
            && answer["systemMessage"].as_str().unwrap().contains("briefgate.toml:2")
    );
    assert!(is_refused(&project, &bash("git push")));
}

#[test]
fn while_the_database_is_locked_or_unusable_calls_go_on_with_one_warning_and_no_hold_opens() {
    for is_locked in [true, false] {
        let mut pair = Pair::new(Project::new().rule("a", ALWAYS).rule("hold", HOLD));
        let meta = link(&pair.project, "1");
        let path = pair.project.path(".home/conversations.sqlite3");
        let other = rusqlite::Connection::open(&path).unwrap();
        other
            .execute_batch(if is_locked { "BEGIN IMMEDIATE" } else { "PRAGMA user_version = 99" })
            .unwrap();

        let answer = pair.project.hook("claude", &bash("ls"));
        assert!(
            context(&answer).contains("ALWAYS-RULE")
                && answer["systemMessage"].as_str().unwrap().contains("cannot use")
        );
        assert!(is_refused(&pair.project, &bash("git push")));
        for _ in 0..2 {
            assert!(pair.exchange(json!({"name": "t", "_meta": meta}), OK).text().ends_with("ok"));
        }
        stopped(&pair.client.request(
            "tools/call",
            json!({"name": "t", "arguments": {"command": "push"}, "_meta": meta}),
        ));
        pair.project.write(".briefgate/rules/b.md", "Text");
        assert_eq!(pair.client.log_until("reloaded").matches("conversations.sqlite3").count(), 1);
    }
}

#[test]
fn rules_from_the_cache_give_the_same_answers_as_from_their_files() {
    let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/rules");
    let project = Project::new()
        .rule("hold", HOLD)
        .config(&format!("[rules]\npaths = ['.briefgate/rules', '{}']", examples.display()));
    let cache = project.path(".home/cache");
    let is_cached = || cache.read_dir().is_ok_and(|mut all| all.next().is_some());
    eventually("the rules are cached", || is_refused(&project, &bash("push")) && is_cached());
    for command in ["git push", "psql -f migrations/0042_add_index.sql", "cat .env"] {
        let answer = |session| {
            project
                .hook("claude", &with(bash(command), "session_id", format!("{session} {command}")))
        };
        std::fs::remove_dir_all(&cache).unwrap();
        let from_files = answer("a");
        assert!(is_cached() && from_files.to_string().contains("## Rule: "), "{from_files}");
        assert_eq!(answer("b"), from_files);
    }
}

#[test]
fn damaged_state_is_replaced_and_a_stale_cache_never_serves() {
    let project = Project::new().rule("a", ALWAYS).rule("no", &HOLD.replace("hold", "deny"));
    let cache = || project.path(".home/cache").read_dir().ok()?.next()?.ok();
    eventually("the rules are cached", || is_refused(&project, &bash("push")) && cache().is_some());
    assert!(is_refused(&project, &bash("push")));
    let mut bytes = std::fs::read(cache().unwrap().path()).unwrap();
    let at = bytes.windows(4).position(|own| own == b"push").unwrap();
    bytes[at] = b'b';
    std::fs::write(cache().unwrap().path(), bytes).unwrap();
    std::fs::write(project.path(".home/conversations.sqlite3"), "garbage".repeat(1000)).unwrap();
    assert!(is_refused(&project, &bash("push")));
    assert!(context(&project.hook("claude", &bash("ls"))).contains("ALWAYS-RULE"));
    assert_eq!(project.hook("claude", &bash("ls")), Value::Null);

    // In place, and to the same length.
    std::fs::write(
        project.path(".briefgate/rules/no.md"),
        HOLD.replace("hold", "deny").replace("push", "pull"),
    )
    .unwrap();
    assert!(is_refused(&project, &bash("pull")) && !is_refused(&project, &bash("push")));
}
