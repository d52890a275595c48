//! The clients that run other clients' hook files too: Copilot CLI, Cursor and VS Code.

mod cursor;
mod events;
mod vscode;

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Output, Project, deny};
use events::{COPILOT, CURSOR, GUESTS, Guest, VSCODE};

const ALL: [&str; 7] = ["claude", "codex", "gemini", "opencode", "copilot", "cursor", "vscode"];

/// A process in the project, for a user who has installed briefgate and nothing else.
fn in_project(project: &Project, program: &str) -> Command {
    let installed = Path::new(env!("CARGO_BIN_EXE_briefgate")).parent().unwrap();
    let mut command = Command::new(program);
    command.current_dir(project.path("")).env_clear().env("PATH", installed);
    command.env("HOME", project.path(".user")).env("BRIEFGATE_HOME", project.path(".home"));
    command
}

fn set_up(project: Project, clients: &[&str]) -> Project {
    let mut init = in_project(&project, "briefgate");
    init.args(["init", "--yes"]).args(clients.iter().flat_map(|client| ["--client", client]));
    Output::of(&mut init).expect(0, &[]);
    project
}

impl Guest {
    /// The commands that it would run on an event, from all the files that it reads.
    fn commands(&self, project: &Project, event: &str) -> Vec<String> {
        let mut commands = Vec::new();
        for file in [self.file, ".claude/settings.json"] {
            let Ok(text) = std::fs::read_to_string(project.path(file)) else { continue };
            let settings: Value = serde_json::from_str(&text).unwrap();
            let events = settings["hooks"].as_object().unwrap().iter();
            for (_, hooks) in events.filter(|(name, _)| name.eq_ignore_ascii_case(event)) {
                let hook = hooks[0].get("hooks").map_or(&hooks[0], |group| &group[0]);
                commands.push(hook["command"].as_str().unwrap().to_owned());
            }
        }
        commands
    }

    /// The one answer that its hooks give to an event, or null if none has anything to say.
    #[track_caller]
    fn send(&self, project: &Project, fields: Value) -> Value {
        let event = self.event(project, fields);
        let answer = |line: String| {
            let mut shell = in_project(project, "/bin/sh");
            Output::with_input(shell.args(["-c", &line]), &event.to_string()).answer()
        };
        let commands = self.commands(project, event["hook_event_name"].as_str().unwrap());
        let mut answers = Vec::from_iter(commands.into_iter().map(answer));
        answers.retain(|answer| !answer.is_null() && *answer != json!({}));
        assert!(answers.len() <= 1, "{}: {answers:?}", self.name);
        answers.pop().unwrap_or_default()
    }

    /// The reason for which a command is refused, or nothing.
    #[track_caller]
    fn refusal(&self, project: &Project, line: &str) -> String {
        let answer = self.send(project, (self.before)(line));
        assert!(answer.is_null() || text(&answer, self.decision) == "deny", "{answer}");
        text(&answer, self.reason).to_owned()
    }

    /// What is added for the model before and after a command.
    fn run(&self, project: &Project, line: &str, output: &str, status: u8) -> String {
        let events = [(self.before)(line), (self.after)(line, output, status)];
        events.map(|event| text(&self.send(project, event), self.context).to_owned()).concat()
    }
}

fn text<'a>(answer: &'a Value, pointer: &str) -> &'a str {
    answer.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}

/// The client of each entry in the journal.
fn journal(project: &Project) -> Vec<String> {
    let client = |line| text(&serde_json::from_str(line).unwrap(), "/client").to_owned();
    project.run(&["log", "--json"]).stdout.lines().map(client).collect()
}

#[test]
fn a_call_is_judged_once_in_its_clients_dialect_whichever_files_have_the_hook() {
    for guest in GUESTS {
        for clients in [&ALL[..], &["claude"], &[guest.name]] {
            let project = Project::new().rule("push", &deny("commands: [git push]"));
            let project = set_up(project, clients);
            assert!(guest.refusal(&project, "git push").contains("NEVER"), "{}", guest.name);
            assert_eq!(guest.run(&project, "true", "", 0), "");
            assert_eq!(journal(&project), [guest.in_journal; 2], "{clients:?}");
        }
    }
}

#[test]
fn claude_code_is_still_itself_beside_them_and_when_one_of_them_started_it() {
    let project = set_up(Project::new().rule("push", &deny("commands: [git push]")), &ALL);
    let event = json!({
        "hook_event_name": "PreToolUse", "session_id": "s", "cwd": project.path(""),
        "tool_name": "Bash", "tool_input": {"command": "git push"}, "tool_use_id": "1",
    });
    let mut hook = in_project(&project, "briefgate");
    hook.args(["hook", "claude"]).env("COPILOT_PROJECT_DIR", project.path(""));
    let answer = Output::with_input(hook.env("CURSOR_VERSION", "3"), &event.to_string()).answer();
    assert_eq!(answer["hookSpecificOutput"]["permissionDecision"], "deny");
    assert_eq!(journal(&project), ["claude-code"]);
}

#[test]
fn the_borrowed_hook_judges_where_the_clients_own_file_is_switched_off() {
    let project = set_up(Project::new().rule("push", &deny("commands: [git push]")), &ALL);
    let own = std::fs::read_to_string(project.path(COPILOT.file)).unwrap();
    project.write(COPILOT.file, &own.replacen('{', r#"{"disableAllHooks": true,"#, 1));
    let answer = project.hook("claude", &COPILOT.event(&project, (COPILOT.before)("git push")));
    assert_eq!(answer["permissionDecision"], "deny");
}

#[test]
fn a_call_from_a_client_that_does_not_run_this_hook_is_an_error() {
    let project = Project::new().rule("push", &deny("commands: [git push]"));
    let gemini = json!({
        "hook_event_name": "BeforeTool", "timestamp": "2026-01-01T00:00:00Z", "tool_name": "glob",
    });
    let cursor = CURSOR.event(&project, (CURSOR.before)("git push"));
    let vscode = VSCODE.event(&project, (VSCODE.before)("git push"));
    let nothing = json!({"timestamp": 1});
    for (named, event, reason) in [
        ("claude", &gemini, "another client's"),
        ("copilot", &gemini, "another client's"),
        ("codex", &cursor, "another client's"),
        ("cursor", &vscode, "another client's"),
        ("copilot", &nothing, "no `hook_event_name`"),
    ] {
        let output = Output::of_child(project.start_hook(named, &event.to_string()));
        output.expect(1, &[&format!("as one of {named}'s"), reason]);
    }
}

#[test]
fn each_is_introduced_and_briefed_and_gets_the_rule_that_explains_an_output() {
    for guest in GUESTS {
        let project = Project::new()
            .rule("psql", "---\ncommands: [psql]\n---\nREAD-ONLY")
            .rule("deadlock", "---\noutput: '^deadlock'\n---\nRETRY-ONCE");
        let project = set_up(project, &ALL);
        let start = guest.send(&project, json!({"hook_event_name": guest.start, "source": "new"}));
        assert!(text(&start, guest.context).contains("[briefgate]"), "{}: {start}", guest.name);
        assert!(guest.run(&project, "psql", "", 0).contains("READ-ONLY"), "{}", guest.name);
        let again = guest.run(&project, "psql", "a\ndeadlock", 0);
        assert!(again.contains("RETRY-ONCE") && !again.contains("READ-ONLY"), "{again}");

        guest.send(&project, json!({"hook_event_name": guest.compaction, "trigger": "auto"}));
        assert!(guest.run(&project, "psql", "", 0).contains("READ-ONLY"), "{}", guest.name);
    }
}

#[test]
fn a_prompt_brings_rules_and_an_ask_asks_in_copilot_and_vscode() {
    for guest in [COPILOT, VSCODE] {
        let project = Project::new()
            .rule("tone", "---\nalways: true\n---\nBE-BRIEF")
            .rule("push", "---\ncommands: [git push]\naction: ask\n---\nASK-FIRST");
        let project = set_up(project, &ALL);
        let prompt = json!({"hook_event_name": "UserPromptSubmit", "prompt": "Go."});
        assert!(text(&guest.send(&project, prompt), guest.context).contains("BE-BRIEF"));
        let answer = guest.send(&project, (guest.before)("git push"));
        assert_eq!(text(&answer, guest.decision), "ask");
        assert!(text(&answer, guest.reason).contains("ASK-FIRST"));
    }
}

#[test]
fn only_a_command_that_succeeded_meets_requires() {
    for guest in GUESTS {
        let rule = deny("commands: [git commit]\nrequires: {commands: [make]}");
        let project = set_up(Project::new().rule("test", &rule), &ALL);
        guest.run(&project, "make", "", 2);
        assert!(guest.refusal(&project, "git commit").contains("NEVER"), "{}", guest.name);
        guest.run(&project, "make", "", 0);
        assert_eq!(guest.refusal(&project, "git commit"), "", "{}", guest.name);
    }
}

#[test]
fn each_is_sent_back_once_at_the_end_of_its_turn() {
    for guest in GUESTS {
        let rule = "---\nat: finish\nrequires: {commands: [make]}\naction: hold\n---\nBUILD-IT";
        let project = set_up(Project::new().rule("build", rule), &ALL);
        let finish = || guest.send(&project, json!({"hook_event_name": guest.finish}));
        assert!(text(&finish(), guest.sent_back).contains("BUILD-IT"), "{}", guest.name);
        assert_eq!(finish(), Value::Null, "{}", guest.name);
    }
}

#[test]
fn without_briefgate_no_hook_fails_and_each_prints_what_its_client_can_read() {
    let project = set_up(Project::new(), &ALL);
    for guest in GUESTS {
        let settings = std::fs::read_to_string(project.path(guest.file)).unwrap();
        let settings: Value = serde_json::from_str(&settings).unwrap();
        assert_eq!(settings["version"], 1);
        for event in settings["hooks"].as_object().unwrap().keys() {
            let mut shell = in_project(&project, "/bin/sh");
            let own = &guest.commands(&project, event)[0];
            let output = Output::of(shell.env("PATH", "/nowhere").args(["-c", own]));
            let answer = output.answer();
            match (event == guest.start, guest.name) {
                (true, _) => assert!(answer.to_string().contains("cargo install")),
                (false, "cursor") => assert_eq!(answer, json!({})),
                (false, _) => assert_eq!(answer, Value::Null),
            }
        }
    }
}

#[test]
fn copilots_events_in_camel_case_are_read_too_and_their_time_tells_turns_apart() {
    let project = Project::new().rule("env", "---\nwrites: [.env]\naction: hold\n---\nCAREFUL");
    let patch = "*** Begin Patch\n*** Add File: .env\n+A=1\n*** End Patch\n";
    let is_held = |time: u64, tool: &str, arguments: Value| {
        let event =
            json!({"sessionId": "s", "timestamp": time, "toolName": tool, "toolArgs": arguments});
        project.hook("copilot", &event)["permissionDecision"] == "deny"
    };
    let quoted = json!({"path": ".env", "file_text": "A=1"}).to_string();
    assert!(is_held(1, "create", quoted.into()));
    assert!(is_held(1, "apply_patch", patch.into()));
    assert!(!is_held(1, "str_replace_editor", json!({"command": "view", "path": ".env"})));
    assert!(!is_held(2, "apply_patch", patch.into()));
}

#[test]
fn arguments_in_a_string_do_not_get_past_the_limit_on_depth() {
    let project = Project::new().rule("push", &deny("commands: [git push]"));
    let deep =
        format!(r#"{{"command": "git push", "a": {}{}}}"#, "[".repeat(9999), "]".repeat(9999));
    let event = json!({"sessionId": "s", "timestamp": 1, "toolName": "bash", "toolArgs": deep});
    assert!(text(&project.hook("copilot", &event), COPILOT.reason).contains("json_depth"));
}
