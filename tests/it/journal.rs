//! The journal, as `briefgate log` shows it.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::approvals;
use crate::holds::{HOLD, dropping, receipt_in};
use crate::support::{ALWAYS, OK, Pair, Project, Server, before, deny, eventually, shell, with};

fn entries(project: &Project, flags: &[&str]) -> Vec<Value> {
    let output = project.run(&[&["log", "--json"], flags].concat());
    output.expect(0, &[]);
    output.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn column(entries: &[Value], key: &str) -> String {
    entries.iter().map(|entry| entry[key].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

/// Ends the gateway, which writes all that it has recorded.
fn finish(Pair { client, project, .. }: Pair) -> Project {
    drop(client);
    project
}

fn busy_project() -> Project {
    let deny = "---\nwhen: {sql: SHUTDOWN}\naction: deny\n---\nNo.";
    let mut pair =
        Pair::configured(Project::new().rule("a", ALWAYS).rule("hold", HOLD).rule("no", deny), "");
    pair.call("s__t", json!({"note": "CANARY-IN"}));
    pair.exchange(
        json!({"name": "s__t"}),
        r#"{"content":[{"type":"text","text":"CANARY-OUT"}],"isError":true}"#,
    );
    let receipt = receipt_in(pair.client.call("s__t", dropping()).text());
    pair.call("s__t", json!({"sql": "DROP CANARY", "briefing": receipt}));
    pair.client.call("s__t", json!({"sql": "SHUTDOWN CANARY"}));
    pair.client.call("read_rules", json!({"names": ["hold"]}));
    pair.client.call("nobodys", json!({}));
    let id = pair.client.send_call("s__t");
    pair.server.next();
    pair.client.notify("notifications/cancelled", json!({"requestId": id}));
    pair.server.next();
    finish(pair)
}

#[test]
fn each_call_is_recorded_with_what_the_agent_was_told_and_why_and_with_no_value_or_result() {
    let project = busy_project();
    let all = entries(&project, &[]);
    assert_eq!(column(&all, "kind"), "briefing call hold call deny briefing call call");
    assert_eq!(column(&all, "outcome"), "ok tool_error stopped ok stopped ok error cancelled");
    assert_eq!(column(&all[4..7], "tool"), "s/t read_rules nobodys");
    assert!(
        all.iter()
            .all(|own| own["conversation"] == all[0]["conversation"] && own["client"] == "test")
    );
    let text = all[0]["text"].as_str().unwrap();
    assert!(
        text.starts_with("[briefgate]")
            && text.contains("ALWAYS-RULE")
            && all[0]["bytes"] == text.len()
    );
    assert_eq!(
        all[2]["rules"][0]["reasons"].as_array().unwrap()[..2],
        ["action: hold", "scope: the tool matches `t`"]
    );

    for file in
        project.path(".home").read_dir().unwrap().flatten().filter(|own| own.path().is_file())
    {
        let bytes = std::fs::read(file.path()).unwrap().to_ascii_lowercase();
        assert!(!bytes.windows(6).any(|own| own == b"canary"), "{file:?}");
    }
}

#[test]
fn log_filters_and_prints_a_line_for_each_call() {
    let project = busy_project();
    let conversation = entries(&project, &[])[0]["conversation"].as_str().unwrap()[..6].to_owned();
    for (flags, kinds) in [
        (&["--kind", "deny"][..], "deny"),
        (&["--rule", "hold"], "hold briefing"),
        (&["--tool", "read_*"], "briefing"),
        (&["--tool", "t", "-n", "2"], "deny call"),
        (&["--conversation", &conversation, "--since", "1h", "-n", "1"], "call"),
        (&["--conversation", "x' OR 1 --"], ""),
        (&["--since", "0s"], ""),
    ] {
        assert_eq!(column(&entries(&project, flags), "kind"), kinds, "{flags:?}");
    }
    assert_eq!(project.run(&["log"]).stdout.lines().count(), 8);
    project.run(&["log", "--full"]).expect(0, &["a: always: true", "│ TAKE-A-SNAPSHOT"]);
    Project::new().run(&["log"]).expect(0, &["no such calls"]);
}

#[test]
fn log_follows_gateways_and_hooks_that_write_at_once_and_keeps_projects_apart() {
    let mut pair = Pair::new(Project::new().rule("a", ALWAYS).file("other/briefgate.toml", ""));
    let mut log = pair
        .project
        .command(&["log", "--follow", "--json"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(log.stdout.take().unwrap()).lines().map(Result::unwrap);
    let in_folder = |folder| json!({"tool_name": "Bash", "cwd": pair.project.path(folder)});
    let (ours, others) = (in_folder(""), in_folder("other"));
    pair.call("t", json!({}));
    assert!(lines.next().unwrap().contains(r#""tool":"t""#));
    pair.project.hook("claude", &others);
    pair.project.hook("claude", &ours);
    assert!(lines.next().unwrap().contains("ALWAYS-RULE"));
    assert_eq!([&[][..], &["--all"]].map(|flags| entries(&pair.project, flags).len()), [2, 3]);

    std::fs::remove_file(pair.project.path(".home/journal.sqlite3")).unwrap();
    pair.call("anew", json!({}));
    assert!(lines.next().unwrap().contains(r#""tool":"anew""#));
    log.kill().and_then(|()| log.wait()).unwrap();
}

#[test]
fn log_finds_built_in_tools_by_the_names_that_rules_use() {
    let project = Project::new().rule("a", ALWAYS);
    for tool in ["Bash", "Edit", "Write"] {
        project.hook("claude", &json!({"tool_name": tool}));
    }
    let found = |name| column(&entries(&project, &["--tool", name]), "tool");
    assert_eq!(found("native/shell"), "native/Bash");
    assert_eq!(found("native/edit"), "native/Edit native/Write");
    assert_eq!(found("native/Edit"), "native/Edit");
    assert_eq!(found("other/edit"), "");
}

#[test]
fn many_calls_in_a_row_are_all_recorded_in_their_order() {
    let mut pair = Pair::new(Project::new().rule("a", ALWAYS));
    let tools = Vec::from_iter((0..150).map(|number| format!("t{number}")));
    tools.iter().for_each(|tool| _ = pair.call(tool, json!({})));
    assert_eq!(column(&entries(&finish(pair), &["-n", "1000"]), "tool"), tools.join(" "));
}

#[test]
fn the_journal_keeps_to_its_size_and_age() {
    let project = Project::new()
        .rule("big", &"A line of the rule.\n\n".repeat(300))
        .config("[journal]\nmax_bytes = 1048576");
    let mut pair = Pair::new(project);
    (0..400).for_each(|_| _ = pair.client.call("read_rules", json!({"names": ["big"]})));
    let project = finish(pair);
    let kept = entries(&project, &["-n", "1000"]);
    assert!((50..200).contains(&kept.len()) && kept.last().unwrap()["id"] == 400, "{}", kept.len());
    assert!(project.path(".home/journal.sqlite3").metadata().unwrap().len() <= 1 << 20);

    project.write("briefgate.toml", "[journal]\nmax_age = '1ms'");
    project.hook("claude", &json!({"tool_name": "Bash"}));
    assert_eq!(column(&entries(&project, &[]), "tool"), "native/Bash");
}

#[test]
fn a_journal_that_is_off_or_unusable_stops_no_call() {
    let mut pair = Pair::new(Project::new().config("[journal]\nenabled = false"));
    pair.call("t", json!({}));
    assert!(!finish(pair).path(".home").exists());

    let mut pair = Pair::new(Project::new().file(".home/journal.sqlite3/a-folder", ""));
    pair.call("t", json!({}));
    pair.client.log_until("calls go on, and are not recorded");
    assert_eq!(pair.call("t", json!({})).text(), "ok");
    pair.project.run(&["log"]).expect(1, &["cannot use", "journal.sqlite3"]);
}

#[test]
fn a_damaged_journal_is_reported_by_log_and_set_aside_by_the_next_writer() {
    let project = Project::new().file(".home/journal.sqlite3", &"garbage".repeat(1000));
    project.run(&["log"]).expect(1, &["not a database"]);
    let server = Server::new(&project, "s");
    server.answer("tools/call", OK);
    server.behind(&project, &[]).call("t", json!({}));
    eventually("the call is recorded", || column(&entries(&project, &[]), "tool") == "t");
    assert!(project.path(".home/journal.sqlite3.damaged").exists());
}

#[test]
fn a_projects_limits_remove_only_its_own_entries() {
    let big = format!("---\ntools: [native/shell]\naction: deny\n---\n{}", "A line.\n".repeat(700));
    let project = Project::new()
        .file("other/.briefgate/rules/no.md", &big)
        .rule("big", &"A line of the rule.\n\n".repeat(300))
        .config("[journal]\nmax_bytes = 1048576");
    let in_other = json!({"tool_name": "Bash", "cwd": project.path("other")});
    project.write("other/briefgate.toml", "[rules]\npaths = ['.briefgate/rules']");
    (0..5).for_each(|_| _ = project.hook("claude", &in_other));
    let count = |project: &Project, flags: &[&str]| {
        entries(project, &[&["-n", "1000"], flags].concat()).len()
    };
    let of_other = ["--config", "other/briefgate.toml"];

    let mut pair = Pair::new(project);
    (0..400).for_each(|_| _ = pair.client.call("read_rules", json!({"names": ["big"]})));
    let project = finish(pair);
    assert!((50..200).contains(&count(&project, &[])));
    assert_eq!(count(&project, &of_other), 5);

    project.write("briefgate.toml", "[journal]\nmax_age = '1ms'");
    project.hook("claude", &json!({"tool_name": "Bash"}));
    assert_eq!([count(&project, &[]), count(&project, &of_other)], [1, 5]);

    // The entries of a project that writes no more still go, by its own limit.
    project.write("third/briefgate.toml", "");
    project.hook("claude", &json!({"tool_name": "Bash", "cwd": project.path("third")}));
    assert_eq!([count(&project, &[]), count(&project, &of_other)], [0, 5]);
}

#[test]
fn a_config_that_is_blank_or_broken_does_not_shorten_the_journal() {
    let project = Project::new().rule("a", ALWAYS).config("[journal]\nmax_age = '100years'");
    let call = |session: &str| {
        project.hook("claude", &json!({"tool_name": "Bash", "session_id": session}))
    };
    call("first");
    database(&project).execute("UPDATE entries SET time_ms = 1", []).unwrap();
    for config in ["[jour", ""] {
        project.write("briefgate.toml", config);
        call(config);
    }
    assert_eq!(entries(&project, &[])[0]["time_ms"], 1);
}

fn database(project: &Project) -> rusqlite::Connection {
    rusqlite::Connection::open(project.path(".home/journal.sqlite3")).unwrap()
}

#[track_caller]
fn wait_for_tools(project: &Project, tools: &str) {
    eventually(&format!("the journal has {tools}"), || {
        column(&entries(project, &[]), "tool") == tools
    });
}

#[test]
fn a_journal_that_is_deleted_under_two_gateways_is_begun_again() {
    let mut pair = Pair::new(Project::new());
    let server = Server::new(&pair.project, "second");
    server.answer("tools/call", OK);
    let mut second = server.behind(&pair.project, &[]);
    let deletions: [fn(&Project) -> std::io::Result<()>; 3] = [
        |_| Ok(()),
        |project| std::fs::remove_file(project.path(".home/journal.sqlite3")),
        |project| std::fs::rename(project.path(".home"), project.path("trash")),
    ];
    for (round, delete) in deletions.iter().enumerate() {
        delete(&pair.project).unwrap();
        pair.call(&format!("a{round}"), json!({}));
        wait_for_tools(&pair.project, &format!("a{round}"));
        second.call(&format!("b{round}"), json!({}));
        wait_for_tools(&pair.project, &format!("a{round} b{round}"));
    }
}

#[test]
fn entries_wait_for_a_journal_that_another_process_has_locked() {
    let mut pair = Pair::new(Project::new());
    pair.call("before", json!({}));
    wait_for_tools(&pair.project, "before");
    let lock = database(&pair.project);
    lock.execute_batch("BEGIN EXCLUSIVE").unwrap();
    for tool in ["first", "second"] {
        pair.call(tool, json!({}));
        std::thread::sleep(std::time::Duration::from_secs(1));
    }
    drop(lock);
    wait_for_tools(&pair.project, "before first second");
}

#[test]
fn an_entry_says_which_command_or_file_unless_the_config_forbids_it() {
    let project =
        Project::new().rule("no", &deny("commands: ['git push --force']")).file("src/a", "");
    let calls = [
        shell("ls src CANARY && git push --force origin CANARY"),
        before("Write", json!({"file_path": project.path("src/b"), "content": "CANARY"})),
    ];
    calls.iter().for_each(|call| _ = project.hook("claude", call));
    let mut pair = Pair::new(project);
    pair.call("t", json!({"path": "docs/c.md", "note": "CANARY"}));
    let project = finish(pair);
    let subjects = "ls src; git push --force src/b docs/c.md";
    assert_eq!(column(&entries(&project, &[]), "subject"), subjects);
    project.run(&["log"]).expect(0, &["‹ls src; git push --force›"]);
    assert_eq!(column(&entries(&project, &["--search", "SRC/"]), "subject"), "src/b");
    assert_eq!(column(&entries(&project, &["--stops"]), "kind"), "deny");

    project.write("briefgate.toml", "[journal]\nsubjects = false");
    project.hook("claude", &calls[0]);
    let server = Server::new(&project, "second");
    server.answer("tools/call", OK);
    server.behind(&project, &[]).call("t", json!({"path": "docs/c.md"}));
    eventually("the call is recorded", || entries(&project, &[]).len() == 5);
    assert_eq!(column(&entries(&project, &["-n", "2"]), "subject"), " ");
}

#[test]
fn a_hooks_ask_has_the_masked_call_and_is_approved_once_that_very_call_has_run() {
    let project = Project::new().rule("ask", "---\ncommands: [deploy]\naction: ask\n---\nSure?");
    let event = |name: &str, id: &str| {
        let fields = json!({"hook_event_name": name, "tool_use_id": id});
        project.hook("claude", &with(shell("deploy prod --token CANARY"), fields));
    };
    ["1", "2", "3"].iter().for_each(|id| event("PreToolUse", id));
    event("PostToolUse", "1");
    event("PostToolUseFailure", "3");
    let all = entries(&project, &[]);
    let answers = Value::from_iter(all.iter().map(|entry| entry["answer"].clone()));
    assert_eq!(answers, json!(["approved", null, "approved"]));
    assert_eq!(all[0]["subject"], "deploy prod --token [secret]");
    project.run(&["log"]).expect(0, &["approved"]);
}

#[test]
fn a_large_call_that_is_asked_about_leaves_a_small_entry() {
    let project = Project::new().rule("ask", "---\nwrites: [a]\naction: ask\n---\nSure?");
    let content = "login é='x' ".repeat(20_000);
    project.hook("claude", &before("Write", json!({"content": content, "file_path": "a"})));
    let subject = column(&entries(&project, &[]), "subject");
    assert!(subject.len() < 4100 && subject.ends_with(r#""file_path":"a"}"#), "{subject}");
}

#[test]
fn a_gateways_ask_has_the_masked_call_and_the_persons_answer() {
    let mut pair = approvals::legacy(json!({}));
    let arguments = json!({
        "sql": "DROP TABLE a",
        "password": {"new": "CANARY"},
        "env": [{"name": "API_TOKEN", "value": "CANARY"}],
        "args": ["--token", "CANARY", 7],
    });
    for approve in [true, false] {
        let id = pair.client.send("tools/call", json!({"name": "t", "arguments": arguments}));
        let answer = json!({"action": "accept", "content": {"approve": approve}});
        approvals::answer(&mut pair.client, "result", answer);
        if approve {
            pair.server.respond(&pair.server.next(), OK);
        }
        pair.client.response(id);
    }
    let all = entries(&finish(pair), &[]);
    assert_eq!(column(&all, "answer"), "approved declined");
    let masked = arguments.to_string().replace(r#"{"new":"CANARY"}"#, r#""CANARY""#);
    assert_eq!(all[1]["subject"], masked.replace("CANARY", "[secret]"));
}
