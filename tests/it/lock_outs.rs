//! A stop with a mistake is never silent, and never keeps the agent from putting it right.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::holds::{receipt_in, stopped};
use crate::support::{OK, Output, Pair, Project, Server, before, deny, refusal, shell};

const FILE: &str = ".briefgate/rules/no.md";

#[test]
fn a_stop_that_could_never_match_is_an_error_with_the_likely_meaning() {
    for (front_matter, meaning) in [
        ("description: No\naction = deny\ntools: [t]", "`action: deny`"),
        ("tools: [native/shel]\naction: deny", "`native/shell`"),
        ("tools: [natve/shell]\naction: ask", "`native`"),
        ("tools: ['Bash(git push:*)']\naction: deny", "`commands`"),
        ("tools: [native/shell]\nwhen: {cmd: rm}\naction: deny", "`command`"),
        ("tools: [native/edit]\nfiles: [a]\naction: deny", "`paths`"),
        ("tools: [native/edit]\ncommands: [rm]\naction: hold", "remove `tools`"),
        ("command: [rm]\naction: deny", "`commands`"),
        ("commands: ['curl | sh']\naction: deny", "`when`"),
        ("writes: ['!docs/**']\naction: deny", r#"["**", "!docs/**"]"#),
        ("branch: [refs/heads/main]\naction: deny", "short name"),
        ("commands: ['^git push']\naction: deny", "not a regex"),
        ("commands: ['Bash(git push:*)']\naction: deny", "words alone"),
        ("commands: ['git {push,pull}']\naction: deny", "`a|b`"),
        ("paths: [../a]\naction: deny", "can match no path"),
    ] {
        let project = Project::new().rule("no", &format!("---\n{front_matter}\n---\nNo."));
        project.run(&["check"]).expect(1, &[FILE, meaning]);
    }
}

#[test]
fn a_stop_in_a_file_that_is_not_read_is_an_error_and_a_backup_is_not() {
    let stop = deny("commands: [rm]");
    let project =
        Project::new().file("elsewhere.md", &stop).file(".briefgate/rules/old.md.bak", &stop);
    project.run(&["check"]).expect(0, &[]);
    symlink("../../elsewhere.md", project.path(FILE)).unwrap();
    project.run(&["check"]).expect(1, &[FILE, "elsewhere.md to `[rules] paths`"]);
    let project = Project::new().file(".briefgate/rules/deny.md.txt", &stop);
    project.run(&["check"]).expect(1, &["deny.md.txt", "ends with `.md`"]);
}

#[test]
fn a_stop_past_the_limit_on_rules_is_in_force() {
    let project = Project::new().rule("a", "A").rule("b", "B").rule("z", &deny("commands: [rm]"));
    let project = project.config("[limits]\nrules = 1");
    assert!(refusal(&project.hook("claude", &shell("rm a"))).is_some());
    project.run(&["check"]).expect(1, &["limits.rules", "2 rules"]);
}

#[test]
fn a_broken_stop_refuses_what_it_might_cover_apart_from_its_own_repair() {
    let is_refused = |project: &Project, event| refusal(&project.hook("claude", &event)).is_some();
    for action in ["actoin: deny", "action = deny", "action deny", "  action: deny"] {
        let project =
            Project::new().rule("no", &format!("---\ncommands: [git push]\n{action}\n---\nNo."));
        assert!(
            is_refused(&project, shell("git push")) && !is_refused(&project, shell("ls")),
            "{action}"
        );
    }
    let project = Project::new().rule("no", &deny("when: {command: '('}"));
    assert!(
        is_refused(&project, shell("ls")) && !is_refused(&project, before("TodoWrite", json!({})))
    );

    let project = Project::new().rule("no", "---\ncommands: [\"git push]\naction: deny\n---\nNo.");
    let edit = || {
        before(
            "Edit",
            json!({"file_path": project.path(FILE), "old_string": "a", "new_string": "b"}),
        )
    };
    for line in ["ls", &format!("cat {FILE}; git push"), &format!("cat {FILE} .env")] {
        assert!(is_refused(&project, shell(line)), "{line}");
    }
    for line in [&format!("cat {FILE} | head"), &format!("sed -i s/a/b/ {FILE}"), "briefgate check"]
    {
        assert!(!is_refused(&project, shell(line)), "{line}");
    }
    assert!(!is_refused(&project, before("Read", json!({"file_path": FILE}))));
    assert!(!is_refused(&project, edit()));
    project.write(".briefgate/rules/sound.md", &deny("writes: [.briefgate/**]"));
    assert!(is_refused(&project, edit()));
}

#[test]
fn git_can_repair_a_stop_that_has_a_conflict() {
    let conflict = format!("<<<<<<< HEAD\n{}\n=======\nText\n>>>>>>> b\n", deny("commands: [rm]"));
    let project = Project::new().rule("no", &conflict);
    let told = |line: &str| {
        refusal(&project.hook("claude", &shell(&line.replace("FILE", FILE)))).map(str::to_owned)
    };
    for line in [
        "git status",
        "git merge --abort",
        "git diff FILE",
        "git checkout --theirs FILE && git add FILE",
        "rm FILE",
        "bash -lc 'cat FILE'",
    ] {
        assert_eq!(told(line), None, "{line}");
    }
    for line in [
        "git push FILE",
        "git checkout dev; cat FILE",
        "rm -r src FILE",
        "bash -c 'make; cat FILE'",
    ] {
        assert!(
            told(line).is_some_and(|it| it.contains("merge conflict") && !it.contains("outside")),
            "{line}"
        );
    }
}

#[test]
fn a_stop_on_a_section_is_repaired_in_its_file_or_in_the_config() {
    let config = "[[rules.overrides]]\nfiles = ['AGENTS.md#gone']\ntools = ['*']\naction = 'deny'";
    let project = Project::new().file("AGENTS.md", "# Here\nText").config(config);
    let is_refused = |line| refusal(&project.hook("claude", &shell(line))).is_some();
    assert!(is_refused("ls") && !is_refused("cat AGENTS.md") && !is_refused("cat briefgate.toml"));
}

#[test]
fn another_tools_keys_are_that_tools_unless_they_are_beside_our_action() {
    let action = |front_matter: &str| {
        let project =
            Project::new().file("skills/a/SKILL.md", &format!("---\n{front_matter}\n---\nText"));
        let check = project.run(&["check", "--json", "--rules", "skills"]);
        let rule = &check.json()["rules"][0];
        (check.code, rule["action"].as_str().map(str::to_owned), rule["commands"].is_array())
    };
    for theirs in
        ["action: review", "action: task", "triggers:\n  a: [b]", "commands: [rm]", "when: asked"]
    {
        assert_eq!(action(theirs), (0, Some("brief".to_owned()), false), "{theirs}");
    }
    assert_eq!(action("commands: [rm]\naction: deny"), (0, Some("deny".to_owned()), true));
    assert_eq!(action("commands: [rm]\naction: dney"), (1, None, false));
}

#[test]
fn under_a_limit_on_the_size_of_files_the_hook_still_answers() {
    for blocks in [0, 1, 8, 32] {
        let project = Project::new().rule("no", &deny("commands: [rm]"));
        let mut hook = std::process::Command::new("sh");
        hook.args([
            "-c",
            &format!("ulimit -f {blocks} && exec \"$0\" hook claude"),
            env!("CARGO_BIN_EXE_briefgate"),
        ]);
        hook.current_dir(project.path("")).env("BRIEFGATE_HOME", project.path(".home"));
        let answer = Output::with_input(&mut hook, &shell("rm a").to_string()).answer();
        assert!(refusal(&answer).is_some(), "{blocks}");
    }
}

#[test]
fn where_no_state_can_be_kept_a_hold_and_doctor_name_the_cause() {
    let project = Project::new().rule("r", "---\ncommands: [rm]\naction: hold\n---\nLook first.");
    let project = project.file(".home", "A file, where a folder should be.");
    let answer = project.hook("claude", &shell("rm a"));
    let text = refusal(&answer).unwrap();
    assert!(text.contains("conversations.sqlite3") && !text.contains("it will run"), "{text}");
    project.run(&["doctor"]).expect(1, &["conversations.sqlite3", "BRIEFGATE_HOME"]);
}

#[test]
fn a_hold_opens_after_a_turn_however_large_the_results_around_it() {
    let call = |id: &str| json!({"type": "response_item", "payload": {"type": "function_call", "call_id": id}});
    let result = |megabytes: usize| json!({"type": "response_item", "payload": {"type": "function_call_output", "output": "x".repeat(megabytes << 20)}});
    let project = Project::new().rule("r", "---\ncommands: [rm]\naction: hold\n---\nLook first.");
    let is_held = |id: &str, transcript: &str| {
        project.write("transcript.jsonl", transcript);
        let mut event = shell("rm a");
        (event["tool_use_id"], event["transcript_path"]) =
            (id.into(), json!(project.path("transcript.jsonl")));
        refusal(&project.hook("codex", &event)).is_some()
    };
    let first = format!("{}\n{}\n{}\n", call("0"), result(5), call("a"));
    assert!(is_held("a", &first) && is_held("a", &first));
    assert!(!is_held("b", &format!("{first}{}\n{}\n", result(9), call("b"))));
}

#[test]
fn of_two_conversations_that_make_the_same_call_neither_opens_a_hold_for_the_other() {
    let project = Project::new().rule("r", "---\ntools: [t]\naction: hold\n---\nLook first.");
    let server = Server::new(&project, "s");
    server.answer("tools/call", OK);
    let mut pair = Pair { client: server.behind(&project, &[]), server, project };
    pair.client.initialize_as("opencode", "2025-11-25");
    let mut call = |sessions: &[&str], arguments: serde_json::Value| {
        for session in sessions {
            let mut event = before("briefgate_t", arguments.clone());
            event["session_id"] = json!(session);
            pair.project.hook("opencode", &event);
        }
        pair.client.call("t", arguments)
    };
    let receipt = receipt_in(stopped(&call(&["reader"], json!({}))));
    assert!(call(&["reader"], json!({"briefing": receipt})).text().ends_with("ok"));
    assert!(call(&["reader"], json!({})).text().ends_with("ok"));
    stopped(&call(&["other", "reader"], json!({})));
}

#[test]
fn doctor_says_which_clients_run_no_hook_in_a_subfolder() {
    let project = Project::new()
        .rule("a", "A")
        .file("app/a", "")
        .file(".claude/settings.json", "briefgate hook claude");
    let said = "Claude Code runs no hook when it is started in a subfolder";
    Output::of(project.command(&["doctor"]).current_dir(project.path("app"))).expect(0, &[said]);
}

#[test]
fn the_whole_project_as_a_rule_path_leaves_out_what_git_ignores() {
    let project =
        Project::new().file(".gitignore", "build/\nlocal.md\n.cursor/\n").file("docs/a.md", "A");
    let project =
        project.file("build/b.md", "B").file("local.md", "C").file(".cursor/rules/mine/d.md", "D");
    let project = project.config("[rules]\npaths = ['.', '.cursor/rules']");
    let rules = project.run(&["check", "--json"]).json()["rules"].clone();
    let sources = Vec::from_iter(rules.as_array().unwrap().iter().map(|rule| &rule["source"]));
    assert_eq!(sources, ["docs/a.md", ".cursor/rules/mine/d.md"]);
}
