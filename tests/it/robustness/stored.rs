//! What briefgate stores opens whole after a kill, and in every later release. The fixtures are each
//! format as it was released, and never change. Logins are tested in `tests/peers`, and `init`'s
//! edits in `adopt::undo`.

use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::Instant;

use rusqlite::Connection;
use rustix::process::Signal;
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

use super::cap;
use crate::holds::{HOLD, dropping, stopped};
use crate::support::{ALWAYS, Pair, Project};

const KILLS: u64 = 40;
const FOR_EVER: &str = "[gate]\nidle = '1000years'\n[journal]\nmax_age = '1000years'";

/// Large, so that writing it takes many pages.
fn deny(edition: u64) -> String {
    let text = format!("EDITION-{edition}. ").repeat(500);
    format!("---\ntools: [native/shell]\naction: deny\n---\n{text}THE-END")
}

fn shell(session: u64) -> Value {
    json!({"session_id": session.to_string(), "hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "ls"}})
}

fn journal(project: &Project) -> Vec<Value> {
    let output = project.run(&["log", "--all", "--json", "-n", "1000"]);
    output.expect(0, &[]);
    output.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// One hook writes the kept rules, the cache, the conversations and the journal.
#[test]
fn after_a_kill_at_any_point_the_kept_rules_the_conversations_and_the_journal_open_whole() {
    let project = Project::new().rule("no", &deny(0));
    let began = Instant::now();
    project.hook("claude", &shell(0));
    let (usual, mut entries) = (began.elapsed(), 1);
    for round in 1..=KILLS {
        let dice = xxh3_64(&round.to_le_bytes());
        project.write(".briefgate/rules/no.md", &deny(round));
        // A limit on the size of files cuts a write in its midst, which a timer seldom does.
        let blocks = if round % 2 == 0 { (dice % 100).to_string() } else { "unlimited".into() };
        let prelude = format!("ulimit -c 0 && ulimit -f {blocks}");
        let mut command = cap::after(&prelude, &project, &["hook", "claude"]);
        command.env_remove("CLAUDE_PROJECT_DIR").stdout(Stdio::null()).stderr(Stdio::null());
        let mut hook = command.stdin(Stdio::piped()).spawn().unwrap();
        write!(hook.stdin.take().unwrap(), "{}", shell(round)).unwrap();
        if round % 2 == 1 {
            std::thread::sleep(usual * (dice % 100) as u32 / 100);
            hook.kill().unwrap();
        }
        assert_ne!(hook.wait().unwrap().signal(), Some(Signal::XFSZ.as_raw()));

        project.write(".briefgate/rules/no.md", "");
        let answer = project.hook("claude", &shell(round)).to_string();
        assert!(answer.contains("THE-END") && !answer.contains("cannot use"), "{round}: {answer}");
        let recorded = journal(&project);
        assert!(recorded.len() > entries, "{round}: entries were lost");
        assert!(recorded.iter().all(|entry| entry["text"].as_str().unwrap().contains("THE-END")));
        entries = recorded.len();
    }
    for name in ["journal", "conversations"] {
        let database = Connection::open(project.path(&format!(".home/{name}.sqlite3"))).unwrap();
        let verdict =
            database.query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0));
        assert_eq!(verdict.unwrap(), "ok");
        assert!(!project.path(&format!(".home/{name}.sqlite3.damaged")).exists());
    }
}

fn with_database(name: &str, statements: &str) -> Project {
    let project = Project::new().config(FOR_EVER).rule("always", ALWAYS).file(".home/empty", "");
    let database = Connection::open(project.path(&format!(".home/{name}.sqlite3"))).unwrap();
    database.execute_batch(statements).unwrap();
    project
}

#[test]
fn a_journal_in_each_format_is_read_and_added_to() {
    for statements in
        [include_str!("../formats/journal-1.sql"), include_str!("../formats/journal-2.sql")]
    {
        let project = with_database("journal", statements);
        project.hook("claude", &shell(0));
        let entries = journal(&project);
        let old = ["tool", "kind", "outcome", "text"].map(|key| entries[0][key].as_str().unwrap());
        assert_eq!(old, ["db/query", "briefing", "tool_error", "From format 1."]);
        assert_eq!(entries[0]["rules"][0]["reasons"], json!(["always: true"]));
        let subjects = Value::from_iter(entries.iter().map(|entry| entry["subject"].clone()));
        assert_eq!(subjects, json!(["", "ls"]));
        let database = Connection::open(project.path(".home/journal.sqlite3")).unwrap();
        let query = "SELECT (SELECT sum(weight) FROM projects) = sum(weight) FROM entries";
        assert!(database.query_row(query, [], |row| row.get::<_, bool>(0)).unwrap());
    }
}

#[test]
fn a_conversation_and_a_link_in_format_1_still_count() {
    let mut pair =
        Pair::new(with_database("conversations", include_str!("../formats/conversations-1.sql")));
    let mut call = |id: &str| {
        let params = json!({"name": "t", "_meta": {"claudecode/toolUseId": id}});
        pair.exchange(params, crate::support::OK).text().contains("ALWAYS-RULE")
    };
    assert!(!call("1") && call("2"));
}

#[test]
fn a_history_in_format_1_still_counts() {
    let rule =
        "commands: [git commit]\nrequires: [{commands: [make test]}, {commands: [make lint]}]";
    let project = with_database("history", include_str!("../formats/history-1.sql"));
    let project = project.rule("r", &crate::support::deny(rule));
    let answer = project.hook("claude", &crate::support::shell("git commit")).to_string();
    assert!(answer.contains("succeeded: `make lint` (the last attempt did not count: it failed)."));
}

#[test]
fn a_key_in_format_1_gives_the_receipts_that_it_always_gave() {
    let key = include_str!("../formats/receipt-key-1");
    let project =
        Project::new().config(FOR_EVER).rule("hold", HOLD).file(".home/receipt-key-1", key);
    assert!(
        stopped(&Pair::new(project).client.call("t", dropping())).ends_with(r#""bg987vt9w9yz""#)
    );
}
