//! Which files are rules, what a bad one does, and what happens when they change.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::holds::stopped;
use crate::support::{ALWAYS, OK, Pair, Project, Server, eventually};

fn names(project: &Project, flags: &[&str]) -> Vec<String> {
    let rules = project.run(&[&["check", "--json"], flags].concat()).json()["rules"].take();
    rules.as_array().unwrap().iter().map(|rule| rule["name"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_rule_is_named_by_its_path_and_a_skill_by_its_folder() {
    let project = [
        "db/tables.md",
        "Loud.MD",
        "c.mdc",
        "notes.txt",
        "pdf/SKILL.md",
        "pdf/forms.md",
        "pdf/inner/SKILL.md",
        "pdf/z.md",
    ]
    .iter()
    .fold(Project::new(), |project, file| {
        project.file(&format!(".briefgate/rules/{file}"), "Text.")
    });
    assert_eq!(names(&project, &[]), ["Loud", "c", "db/tables", "pdf", "pdf/inner"]);
    assert_eq!(
        names(
            &project,
            &["--rules", ".briefgate/rules/pdf", "--rules", ".briefgate/rules/notes.txt"]
        ),
        ["inner", "notes", "pdf"]
    );
}

#[test]
fn colliding_names_are_qualified_and_a_file_given_twice_counts_once() {
    let project =
        Project::new().file("a/style.md", "A").file("b/style.md", "B").file("b/style.mdc", "C");
    assert_eq!(
        names(&project, &["--rules", "a", "--rules", "b", "--rules", "a/style.md"]),
        ["b/style", "b/style.mdc", "style"]
    );
}

#[test]
fn a_link_is_followed_only_while_it_stays_among_the_rules() {
    let project = Project::new().rule("a", "Text.").file("private/key.md", "PRIVATE");
    symlink(project.path("private/key.md"), project.path(".briefgate/rules/out.md")).unwrap();
    symlink(project.path(".briefgate/rules"), project.path(".briefgate/rules/loop")).unwrap();
    assert_eq!(names(&project, &[]), ["a"]);
    project.run(&["check"]).expect(0, &["leads out of the rules", "leads back"]);
    assert_eq!(
        names(&project, &["--rules", ".briefgate/rules", "--rules", "private"]),
        ["a", "out"]
    );
}

#[test]
fn a_bad_regex_or_glob_names_the_file_and_line_and_stops_no_other_rule() {
    let project = (Project::new().rule("good", ALWAYS))
        .rule("regex", "---\ntools: [t]\nwhen: { sql: '(drop' }\n---\nText")
        .rule("glob", "---\npaths: ['a/{b']\n---\nText");
    let phrases = [
        ".briefgate/rules/regex.md:3",
        "unclosed group",
        ".briefgate/rules/glob.md:2",
        "bad glob `a/{b`",
        "help:",
    ];
    project.run(&["explain", "t"]).expect(1, &phrases);
    let mut pair = Pair::new(project);
    assert!(pair.call("t", json!({})).text().contains("ALWAYS-RULE"));
    pair.client.log_until("regex.md:3");
}

#[test]
fn rules_past_a_limit_are_refused_by_name() {
    let project =
        Project::new().rule("a", "Short.").rule("b", &"Long. ".repeat(50)).rule("c", "Short.");
    project.write("briefgate.toml", "[limits]\nrule_file_bytes = 100\nrules = 2");
    project
        .run(&["check"])
        .expect(1, &["b.md", "limits.rule_file_bytes", "c.md", "limits.rules", "1 rule, 2 errors"]);
}

#[test]
fn a_saved_rule_reaches_a_running_conversation() {
    let mut pair = Pair::new(Project::new().rule("a", ALWAYS));
    pair.call("t", json!({}));
    pair.project.write(".briefgate/rules/a.md", "---\nalways: true\n---\nNEW-TEXT");
    pair.client.log_until("reloaded 1 rule");
    assert!(pair.call("t", json!({})).text().contains("changed since it was sent\nNEW-TEXT"));

    pair.project.write(".briefgate/rules/new/folder/b.md", ALWAYS);
    pair.client.log_until("reloaded 2 rules");
    pair.client.message("notifications/resources/list_changed");
    assert!(pair.call("t", json!({})).text().contains("## Rule: new/folder/b"));

    std::fs::remove_file(pair.project.path(".briefgate/rules/a.md")).unwrap();
    eventually("the rule is gone", || {
        pair.client.call("read_rules", json!({"names": ["a"]})).text().contains("no rule named")
    });
}

const DENY: &str = "---\ntools: [t]\naction: deny\n---\nNEVER";

#[test]
fn rules_follow_a_link_that_is_swapped_to_another_release() {
    for path in ["current/app/rules", "live/app/rules"] {
        let project = (Project::new().file("1/app/rules/a.md", "A."))
            .file("2/app/rules/a.md", "A.")
            .file("2/app/rules/no.md", DENY);
        symlink("1", project.path("current")).unwrap();
        symlink("current", project.path("live")).unwrap();
        let mut pair = Pair::with(project, &["--rules", path], |_| ());
        pair.call("t", json!({}));
        symlink("2", pair.project.path("next")).unwrap();
        std::fs::rename(pair.project.path("next"), pair.project.path("current")).unwrap();
        pair.client.log_until("reloaded 2 rules");
        assert!(stopped(&pair.client.call("t", json!({}))).contains("NEVER"));

        pair.project.write("2/app/rules/b.md", "B.");
        pair.client.log_until("reloaded 3 rules");
    }
}

/// A write through a hard link in another folder is not reported, just as one by another NFS client.
#[test]
fn a_change_that_sends_no_event_is_still_loaded() {
    let project = Project::new().rule("a", "Nothing yet.").file("far/away/.keep", "");
    let other_name = project.path("far/away/a.md");
    std::fs::hard_link(project.path(".briefgate/rules/a.md"), &other_name).unwrap();
    let mut pair = Pair::with(project, &[], |server| server.answer("tools/call", OK));
    pair.client.call("t", json!({}));
    std::fs::write(other_name, DENY).unwrap();
    eventually("the call is denied", || pair.client.call("t", json!({})).text().contains("NEVER"));
}

#[test]
fn a_half_written_rule_serves_its_last_good_version() {
    let mut pair = Pair::new(Project::new().rule("a", ALWAYS));
    for (text, problem) in [("---\nalways: tr", "never closed"), ("", "is empty")] {
        pair.project.write(".briefgate/rules/a.md", text);
        pair.client.log_until(problem);
        assert!(
            pair.client.call("read_rules", json!({"names": ["a"]})).text().ends_with("ALWAYS-RULE")
        );
    }
}

#[test]
fn the_first_rule_turns_the_gate_on_without_breaking_a_schema_that_the_client_holds() {
    let list = r#"{"tools":[{"name":"t","inputSchema":{},"outputSchema":{"additionalProperties":false}}]}"#;
    let mut pair = Pair::with(Project::new(), &[], |server| server.answer("tools/list", list));
    pair.client.list_tools();
    pair.project.write(".briefgate/rules/a.md", ALWAYS);
    pair.client.message("notifications/tools/list_changed");

    let result = OK.replace("]}", r#"],"structuredContent":{}}"#);
    assert_eq!(
        pair.exchange(json!({"name": "t"}), &result).json["result"]["structuredContent"],
        json!({})
    );
    assert_eq!(
        pair.client.list_tools().each("tools", "name"),
        ["t", "begin_session", "read_rules"]
    );
    assert!(pair.exchange(json!({"name": "t"}), &result).json["result"]["structuredContent"]["briefing"].is_string());
}

/// More rules than are loaded before the handshake.
fn many() -> Project {
    (0..500).fold(Project::new(), |project, n| project.rule(&format!("r{n}"), &format!("Word{n}.")))
}

#[test]
fn while_many_rules_load_the_handshake_has_their_template_and_the_first_call_waits_for_them() {
    let project = many().rule("z", ALWAYS);
    project.write(".briefgate/rules/gate-instructions.Md", "OWN-INSTRUCTIONS");
    let server = Server::new(&project, "s");
    let mut client = server.behind(&project, &[]);
    assert!(client.initialize().raw.contains("OWN-INSTRUCTIONS"));
    assert!(client.list_tools().each("tools", "name").contains(&"begin_session"));
    assert!(Pair { client, server, project }.call("t", json!({})).text().contains("ALWAYS-RULE"));
}

#[test]
fn a_rule_that_must_stop_calls_ends_the_gateway_also_when_it_is_one_of_many() {
    let project = many().rule("z", "---\ntools: [t]\nactoin: deny\n---\nNo.");
    let mut client = project.serve(&["--", "cat"]);
    client.log_until(".briefgate/rules/z.md:3");
    assert_eq!(client.exit_code(), Some(2));
}

#[test]
fn files_that_cannot_be_renamed_are_told_apart_without_a_warning() {
    let project = Project::new().file("AGENTS.md", "Top.").file("api/AGENTS.md", "Nested.");
    let checked = project.run(&["check", "--rules", "AGENTS.md", "--rules", "api/AGENTS.md"]);
    checked.expect(0, &["api/AGENTS", "2 rules, 0 errors, 0 warnings"]);
}
