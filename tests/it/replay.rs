//! `briefgate replay`. The files in `transcripts` are trimmed from what the real clients wrote of one
//! scripted conversation in `/home/dev/shop`, and `tests/agents` compares a replay with a live run.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{Output, Project};

const TESTED: &str = "commands: [git commit]\nrequires: {commands: [cargo test]}\nsince: {writes: ['src/**']}\naction: deny";

pub(crate) fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/transcripts").join(name)
}

pub(crate) fn project(rules: &[(&str, &str)]) -> Project {
    rules.iter().fold(Project::new(), |project, (name, keys)| {
        project.rule(name, &format!("---\n{keys}\n---\nThe text of {name}."))
    })
}

pub(crate) fn run(project: &Project, args: &[&str]) -> Output {
    Output::of(project.command(args).env("HOME", project.path(".user")))
}

pub(crate) fn replay(project: &Project, args: &[&str]) -> Value {
    run(project, &[&["replay", "--json"], args].concat()).json()
}

/// Such as "a briefed 2, b held 1".
fn counts(report: &Value) -> String {
    let of_rule = |rule: &Value| {
        let effects = ["briefed", "held", "asked", "denied"].into_iter().filter(|it| rule[it] != 0);
        let name = rule["name"].as_str().unwrap();
        Vec::from_iter(effects.map(|effect| format!("{name} {effect} {}", rule[effect])))
    };
    Vec::from_iter(report["rules"].as_array().unwrap().iter().flat_map(of_rule)).join(", ")
}

fn samples(report: &Value) -> Vec<&str> {
    let samples = report["rules"][0]["samples"].as_array().unwrap();
    samples.iter().map(|sample| sample["call"].as_str().unwrap()).collect()
}

/// A transcript of Claude Code's, with a second between its lines.
struct Claude {
    session: &'static str,
    folder: PathBuf,
    branch: &'static str,
    second: u64,
    lines: Vec<String>,
}

impl Claude {
    fn new(project: &Project, session: &'static str) -> Self {
        Self { session, folder: project.path(""), branch: "main", second: 0, lines: Vec::new() }
    }

    fn line(mut self, kind: &str, message: Value) -> Self {
        self.second += 1;
        let time = std::time::UNIX_EPOCH + std::time::Duration::from_secs(self.second);
        let time = humantime::format_rfc3339(time).to_string();
        let (session, folder, branch) = (self.session, &self.folder, self.branch);
        let line = json!({"type": kind, "sessionId": session, "cwd": folder, "gitBranch": branch, "timestamp": time, "message": message});
        self.lines.push(line.to_string());
        self
    }

    fn at(self, second: u64) -> Self {
        Self { second, ..self }
    }

    fn prompt(self, text: &str) -> Self {
        self.line("user", json!({"content": text}))
    }

    fn words(self) -> Self {
        self.line("assistant", json!({"content": [{"type": "text", "text": "Done."}]}))
    }

    /// One response with these calls, which all get this result.
    fn calls(self, calls: &[(&str, Value)], result: Result<&str, &str>) -> Self {
        let response = self.second.to_string();
        let id = |place: usize| format!("{response}-{place}");
        let uses = calls.iter().enumerate().map(|(place, (name, input))| json!({"type": "tool_use", "id": id(place), "name": name, "input": input}));
        let results = (0..calls.len()).map(|place| json!({"type": "tool_result", "tool_use_id": id(place), "content": result.unwrap_or_else(|it| it), "is_error": result.is_err()}));
        self.line("assistant", json!({"id": response, "content": Value::from_iter(uses)}))
            .line("user", json!({"content": Value::from_iter(results)}))
    }

    fn ending(self, command: &str, result: Result<&str, &str>) -> Self {
        self.calls(&[("Bash", json!({"command": command}))], result)
    }

    fn shell(self, commands: &[&str]) -> Self {
        commands.iter().fold(self, |transcript, command| transcript.ending(command, Ok("")))
    }

    fn save(self, project: &Project) {
        let path = format!(".user/.claude/projects/any/{}.jsonl", self.session);
        project.write(&path, &self.lines.join("\n"));
    }
}

#[test]
fn every_clients_transcript_shows_prompts_calls_results_subagents_and_compaction() {
    let project = project(&[
        ("always", "always: true"),
        ("denied", "commands: [touch denied]\naction: deny"),
        ("echo", "commands: [echo]"),
        ("error", "tools: [native/shell]\noutput: cannot access"),
        ("failed", "commands: [touch denied]\nrequires: {commands: [ls]}\naction: deny"),
        ("met", "commands: [touch denied]\nrequires: {commands: [echo one]}\naction: deny"),
        ("ours", "output: 'Echo well|Other rules'"),
        ("server", "tools: [files/read_text_file]\npaths: [a/none.sql]\naction: ask"),
        ("written", "writes: [a/2.sql]\nadds: select\naction: hold"),
    ]);
    let database = project.path("opencode.db");
    let rows = std::fs::read_to_string(fixture("opencode.sql")).unwrap();
    rusqlite::Connection::open(&database).unwrap().execute_batch(&rows).unwrap();

    // opencode's conversation ends with its compaction.
    let clients = [("claude", 9, 3), ("codex", 10, 3), ("gemini", 13, 3), ("copilot", 9, 3)];
    let clients = clients.map(|(client, calls, contexts)| (fixture(client), calls, contexts));
    for (path, calls, contexts) in clients.into_iter().chain([(database, 10, 2)]) {
        let report = replay(&project, &[path.to_str().unwrap()]);
        let expected = format!(
            "always briefed {contexts}, denied denied 1, echo briefed {contexts}, error briefed 1, failed denied 1, server asked 1, written held 1"
        );
        assert_eq!(counts(&report).replace("server briefed 1, ", ""), expected, "{path:?}");
        let totals = ["conversations", "calls", "skipped"].map(|key| report[key].clone());
        assert_eq!(totals, [1, calls, 0], "{path:?}");
    }
}

#[test]
fn codex_commands_outside_code_mode_have_their_folder_and_late_outcome() {
    let project = project(&[
        ("folder", "commands: [ls]\npaths: [a/nothing]"),
        ("late", "at: finish\nrequires: {commands: [echo late]}\naction: hold"),
        ("never", "at: finish\nrequires: {commands: [touch]}\naction: hold"),
        ("patch", "writes: [x.txt]\nadds: hi"),
    ]);
    let report = replay(&project, &[fixture("codex-direct.jsonl").to_str().unwrap()]);
    assert_eq!(counts(&report), "folder briefed 1, never held 1, patch briefed 1");
}

#[test]
fn a_transcript_that_names_the_branch_once_follows_the_switches_that_succeeded() {
    let project = project(&[("main", "commands: [git commit]\nbranch: [main]\naction: deny")]);
    let meta = json!({"id": "s", "cwd": "/home/dev/shop", "git": {"branch": "main"}});
    let mut lines = vec![json!({"type": "session_meta", "payload": meta})];
    let steps = [
        ("git switch nowhere", 1),
        ("git commit -m first", 0),
        ("git checkout -b topic", 0),
        ("git commit -m second", 0),
        ("git switch main && git pull", 0),
        ("git commit -m third", 0),
    ];
    for (line, status) in steps {
        let arguments = json!({"command": ["bash", "-lc", line]}).to_string();
        let output = json!({"output": "", "metadata": {"exit_code": status}}).to_string();
        let call = json!({"type": "function_call", "name": "shell", "call_id": line, "arguments": arguments});
        let result = json!({"type": "function_call_output", "call_id": line, "output": output});
        lines.extend([call, result].map(|it| json!({"type": "response_item", "payload": it})));
    }
    project.write("t.jsonl", &String::from_iter(lines.iter().map(|line| format!("{line}\n"))));
    let report = replay(&project, &["t.jsonl", "--rule", "main"]);
    assert_eq!(samples(&report), ["git commit -m first", "git commit -m third"]);
}

#[test]
fn a_gemini_conversation_that_is_one_json_value_is_read() {
    let project = project(&[("push", "commands: [git push]\naction: deny")]);
    let call = json!({"id": "1", "name": "run_shell_command", "args": {"command": "git push"}, "status": "success"});
    let messages = json!([{"type": "user", "content": "Go."}, {"id": "m", "type": "gemini", "content": "", "toolCalls": [call]}]);
    let whole = json!({"sessionId": "s", "projectHash": "0", "messages": messages});
    project.write("chats/session-1.json", &format!("{whole:#}"));
    assert_eq!(counts(&replay(&project, &["chats"])), "push denied 1");
}

#[test]
fn the_branch_is_the_transcripts_and_todays_files_play_no_part() {
    let project = project(&[
        ("main", "commands: [git commit]\nbranch: [main]\naction: deny"),
        ("secret", "reads: [secret.txt]\naction: deny"),
    ]);
    let project = project.file("secret.txt", "").committed();
    let transcript = Claude { branch: "topic", ..Claude::new(&project, "s") };
    let transcript = transcript.shell(&["git commit -m one", "cat *.txt"]);
    Claude { branch: "main", ..transcript }.shell(&["git commit -m two"]).save(&project);
    let report = replay(&project, &[]);
    assert_eq!((&*counts(&report), samples(&report)), ("main denied 1", vec!["git commit -m two"]));
}

#[test]
fn the_responses_that_a_fork_has_copied_count_once() {
    let project = project(&[("push", "commands: [git push]\naction: deny")]);
    Claude::new(&project, "first").shell(&["git push old"]).save(&project);
    let mut fork = Claude::new(&project, "fork").shell(&["git push old", "git push new"]);
    fork.lines[0].replace_range(..1, r#"{"requestSessionId":"first","#);
    fork.save(&project);
    assert_eq!(samples(&replay(&project, &["--rule", "push"])), ["git push old", "git push new"]);
}

#[test]
fn a_hold_lasts_for_its_response_and_is_released_by_the_next() {
    let project = project(&[("push", "commands: [git push]\naction: hold")]);
    let push = || ("Bash", json!({"command": "git push"}));
    Claude::new(&project, "s").calls(&[push(), push()], Ok("")).shell(&["git push"]).save(&project);
    assert_eq!(counts(&replay(&project, &[])), "push held 2");
}

#[test]
fn only_a_call_that_would_have_run_and_succeeded_meets_a_requirement() {
    let project =
        project(&[("tested", TESTED), ("z", "commands: [cargo test --all]\naction: deny")]);
    let in_background = json!({"command": "cargo test", "run_in_background": true});
    Claude::new(&project, "s")
        .shell(&["touch src/a.rs"])
        .ending("cargo test", Err("Exit code 1"))
        .shell(&["git commit -m failed", "cargo test --all", "git commit -m stopped"])
        .calls(&[("Bash", in_background)], Ok(""))
        .shell(&["git commit -m running", "cargo test", "git commit -m passed"])
        .save(&project);
    let expected = ["git commit -m failed", "git commit -m stopped", "git commit -m running"];
    assert_eq!(samples(&replay(&project, &["--rule", "tested"])), expected);
}

#[test]
fn a_worktrees_conversations_share_what_is_owed_in_order_of_time() {
    let project = project(&[("tested", TESTED)]);
    let first = Claude::new(&project, "b").shell(&["touch src/a.rs"]);
    first.at(200).shell(&["cargo test"]).save(&project);
    let second = Claude::new(&project, "a").at(100).shell(&["git commit -m early"]);
    second.at(300).shell(&["git commit -m late"]).save(&project);
    let elsewhere = Claude { folder: "/home/dev/shop".into(), ..Claude::new(&project, "c") };
    elsewhere.at(100).shell(&["git commit -m elsewhere"]).save(&project);
    assert_eq!(samples(&replay(&project, &[".user"])), ["git commit -m early"]);
}

#[test]
fn a_conversation_that_was_idle_by_the_transcripts_clock_is_briefed_again() {
    let project = project(&[("list", "commands: [ls]")]).config("[gate]\nidle = \"1h\"");
    Claude::new(&project, "s").shell(&["ls", "ls"]).at(4000).shell(&["ls"]).save(&project);
    assert_eq!(counts(&replay(&project, &[])), "list briefed 2");
}

#[test]
fn prompts_bring_their_keywords_and_the_end_of_a_turn_is_judged() {
    let project = project(&[
        ("lint", "at: finish\nrequires: {commands: [lint]}\naction: hold"),
        ("refunds", "keywords: [refund]"),
        ("reminded", "keywords: [invoice]"),
    ]);
    Claude::new(&project, "s")
        .prompt("<system-reminder>An invoice.</system-reminder>Add a refund to Ada's order.")
        .words()
        .shell(&["ls"])
        .words()
        .prompt("Go on.")
        .words()
        .prompt("[Request interrupted by user]")
        .shell(&["lint"])
        .words()
        .save(&project);
    let report = replay(&project, &[]);
    assert_eq!(counts(&report), "lint held 1, refunds briefed 1");
    assert!(!report.to_string().contains("Ada"), "{report}");
}

#[test]
fn calls_to_servers_count_with_and_without_the_gateway_and_so_do_observed_rules() {
    let project = project(&[
        ("drop", "tools: [db/query]\nwhen: {sql: DROP}\naction: deny\nobserve: true"),
        ("task", "keywords: [rollback]"),
    ]);
    let calls = ["mcp__briefgate__db__query", "mcp__db__query", "mcp__other__query"];
    Claude::new(&project, "s")
        .calls(&calls.map(|name| (name, json!({"sql": "DROP TABLE t"}))), Ok(""))
        .calls(&[("mcp__briefgate__begin_session", json!({"task": "Do a rollback"}))], Ok(""))
        .save(&project);
    let report = replay(&project, &[]);
    assert_eq!(counts(&report), "drop denied 2, task briefed 1");
    assert_eq!(samples(&report), ["db/query sql=DROP TABLE t"]);
    run(&project, &["replay"]).expect(0, &["drop (observed)"]);
}

#[test]
fn the_report_has_costs_and_samples_and_one_rule_has_every_call() {
    let project =
        project(&[("push", "commands: [git push]\naction: deny"), ("idle", "commands: [x]")]);
    let pushes = ["git push a", "git push b", "git push c", "git push d", "git push d"];
    Claude::new(&project, "s").shell(&pushes).save(&project);
    let phrases =
        ["1 conversation with 5 calls", "denied   git push d", "and 2 more", "never came up: idle"];
    run(&project, &["replay"]).expect(0, &phrases);

    let report = replay(&project, &["--rule", "push"]);
    assert_eq!(samples(&report), pushes);
    let bytes = [&report["rules"][0], &report].map(|it| it["bytes"].as_u64().unwrap());
    assert!(5 * "The text of push.".len() < bytes[0] as usize && bytes[0] < bytes[1], "{report}");
    run(&project, &["replay", "--rule", "psuh"]).expect(2, &["did you mean `push`?"]);
}

#[test]
fn samples_have_no_secret_and_cannot_steer_a_terminal() {
    let project = project(&[("all", "tools: ['*/*']\naction: deny")]);
    Claude::new(&project, "s")
        .shell(&[
            "curl -H 'Authorization: Bearer hunter1' https://me:hunter2@example.com",
            "API_TOKEN=hunter3 deploy --password hunter4 ghp_hunter5aaaaaaaaaaaaaaaaaaaa \u{1b}[2J\u{9b}",
        ])
        .calls(&[("mcp__db__login", json!({"password": "hunter6", "env": {"A": "hunter7"}}))], Ok(""))
        .save(&project);
    for flags in [&[][..], &["--json"], &["--rule", "all"]] {
        let output = run(&project, &[&["replay"], flags].concat());
        output.expect(0, &["curl", "deploy", "db/login", "[secret]"]);
        let text = output.stdout;
        assert!(!text.contains("hunter") && !text.contains(['\u{1b}', '\u{9b}']), "{text}");
    }
}

#[test]
fn by_default_only_the_conversations_of_the_project_and_its_worktrees_are_played() {
    let project = project(&[("src", "writes: ['src/**']\naction: deny")]).committed();
    run(&project, &["replay"]).expect(0, &["no past conversation", ".codex/sessions"]);
    let outside = tempfile::tempdir().unwrap();
    let linked = outside.path().join("linked");
    project.git(&[&format!("worktree add {}", linked.display())]);
    for (session, folder, line) in [
        ("below", project.path("src"), "touch a"),
        ("linked", linked, "touch src/b"),
        ("other", outside.path().join("other"), "touch src/c"),
    ] {
        Claude { folder, ..Claude::new(&project, session) }.shell(&[line]).save(&project);
    }
    assert_eq!(samples(&replay(&project, &[])), ["touch a", "touch src/b"]);
    assert_eq!(counts(&replay(&project, &[".user", ".user/.claude"])), "src denied 3");
}

#[test]
fn a_path_that_is_missing_or_no_transcript_is_reported() {
    let project = project(&[]).file("notes.txt", "words");
    run(&project, &["replay", "gone"]).expect(2, &["there is no gone"]);
    run(&project, &["replay", "notes.txt"]).expect(0, &["cannot replay notes.txt"]);
}

#[test]
fn a_replay_runs_no_call_and_leaves_no_state() {
    let project = project(&[("tested", TESTED)]).config("[rules]\npacks = [\"git\"]");
    Claude::new(&project, "s").shell(&["touch ran src/a.rs", "git commit"]).save(&project);
    assert_eq!(counts(&replay(&project, &[])), "tested denied 1");
    assert!(!project.path("ran").exists() && !project.path(".home").exists());
}

#[test]
fn init_offers_a_replay_only_where_there_are_transcripts() {
    for has_transcripts in [false, true] {
        let project = project(&[]);
        if has_transcripts {
            Claude::new(&project, "s").shell(&["ls"]).save(&project);
        }
        let output = run(&project, &["init", "--yes", "--client", "claude"]);
        output.expect(0, &[]);
        assert_eq!(output.stdout.trim_end().ends_with("`briefgate replay`."), has_transcripts);
    }
}
