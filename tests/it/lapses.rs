//! A rule that holds, asks or denies never lapses by accident.

use crate::holds::{assert_nothing_ran, dropping, stopped};
use crate::support::{ALWAYS, OK, Pair, Project, deny, eventually, refusal, shell};

const FILE: &str = ".briefgate/rules/no.md";
const DENY: &str = "---\ndescription: No\ntools: [t]\nwhen: {sql: DROP}\naction: deny\n---\nNEVER";

fn action(project: &Project) -> String {
    project.run(&["explain", "t", &dropping().to_string(), "--json"]).json()["action"].to_string()
}

#[test]
fn a_file_cut_short_at_any_byte_still_denies_after_a_restart() {
    let project = Project::new().rule("no", DENY);
    assert_eq!(action(&project), r#""deny""#);
    for length in 0..DENY.len() {
        project.write(FILE, &DENY[..length]);
        assert_eq!(action(&project), r#""deny""#, "{:?}", &DENY[..length]);
    }
}

#[test]
fn a_file_that_turns_unreadable_or_wrong_serves_its_last_good_version() {
    let project = Project::new().rule("no", DENY);
    action(&project);
    let check = |what: &str| {
        assert_eq!(action(&project), r#""deny""#, "{what}");
        project.run(&["check"]).expect(1, &["no.md", "last good version serves"]);
    };
    for text in
        ["\0\0\0\0", "\u{feff}", &DENY.replace("action", "actoin"), &DENY.replace("DROP", "'('")]
    {
        project.write(FILE, text);
        check(text);
    }
    std::fs::remove_file(project.path(FILE)).unwrap();
    std::fs::create_dir(project.path(FILE)).unwrap();
    check("a folder");
    std::fs::remove_dir(project.path(FILE)).unwrap();
    std::os::unix::fs::symlink("nowhere", project.path(FILE)).unwrap();
    check("a dangling link");
}

#[test]
fn a_finished_file_without_the_action_or_no_file_lifts_it_for_good() {
    for edit in [Some(DENY.replace("action: deny\n", "")), Some("Plain advice.".to_owned()), None] {
        let project = Project::new().rule("no", DENY);
        action(&project);
        match edit {
            Some(text) => project.write(FILE, &text),
            None => std::fs::remove_file(project.path(FILE)).unwrap(),
        }
        eventually("the deny ends", || action(&project) == r#""brief""#);
        project.write(FILE, "");
        assert_eq!(action(&project), r#""brief""#);
    }
}

#[test]
fn with_no_good_version_the_gateway_does_not_start() {
    let large = format!("{DENY}{}", "x".repeat(500));
    for (text, phrase) in [
        (&*DENY.replace("action", "actoin"), "no.md:5"),
        (&DENY.replace("deny", "dney"), "did you mean `deny`?"),
        (&DENY.replace("action", "  action"), "indented"),
        (&DENY.replace("DROP", "'('"), "bad regex"),
        (&DENY.replace("\n---\nNEVER", ""), "never closed"),
        ("---\ntools: [t]\naction: hold\n---\n", "is empty"),
        ("---\nkeywords: [drop]\naction: hold\n---\nText", "needs a scope"),
        ("---\npaths: ['**/*']\naction: ask\n---\nText", "needs a scope"),
        (&DENY.replace("NEVER", "NE\0VER"), "not a text file"),
        (&large, "limits.rule_file_bytes"),
    ] {
        let project = Project::new().rule("no", text).config("[limits]\nrule_file_bytes = 400");
        project.run(&["serve", "--", "cat"]).expect(2, &[FILE, phrase]);
    }
}

#[test]
fn a_running_gateway_keeps_denying_while_the_file_is_half_written_and_stops_once_it_is_deleted() {
    let mut pair = Pair::new(Project::new().rule("no", DENY).rule("always", ALWAYS));
    for text in ["", "--", "---\ntools: [t]\nact"] {
        pair.project.write(FILE, text);
        pair.client.log_until("last good version serves");
        assert!(stopped(&pair.client.call("t", dropping())).contains("NEVER"));
    }
    assert_nothing_ran(&mut pair);
    pair.server.answer("tools/call", OK);
    std::fs::remove_file(pair.project.path(FILE)).unwrap();
    eventually("the call runs", || pair.client.call("t", dropping()).text() == "ok");
}

#[test]
fn a_running_gateway_refuses_what_a_new_deny_with_a_mistake_might_cover() {
    let mut pair = Pair::new(Project::new());
    pair.project.write(FILE, &DENY.replace("action", "actoin"));
    pair.client.log_until("reloaded");
    assert!(stopped(&pair.client.call("t", dropping())).contains("no.md:5"));
    pair.project.write(FILE, DENY);
    pair.client.log_until("reloaded 1 rule");
    assert_nothing_ran(&mut pair);
}

/// The fixture is format 1 as it was released. It must open in every later release.
#[test]
fn a_kept_version_in_format_1_opens_and_a_damaged_one_fails_closed() {
    let project = Project::new().rule("no", DENY);
    action(&project);
    let kept = project.path(".home/kept").read_dir().unwrap().next().unwrap().unwrap().path();
    let root = project.path("").canonicalize().unwrap();
    std::fs::write(
        &kept,
        include_str!("formats/kept-1.json").replace("ROOT", root.to_str().unwrap()),
    )
    .unwrap();
    project.write(FILE, "");
    project.run(&["explain", "t"]).expect(1, &["From format 1."]);

    std::fs::write(&kept, "{").unwrap();
    project.run(&["serve", "--", "cat"]).expect(2, &[FILE, "is damaged"]);
}

#[test]
fn check_finds_a_stop_that_git_ignores_but_not_a_builds_copy_of_one() {
    let (stop, config) = (deny("commands: [git push]"), "[rules]\npaths = ['docs']");
    let project = Project::new().config(config).file(".gitignore", "*.txt\nout/");
    let project = project.file("docs/a.md", &stop).file("docs/out/a.md", &stop);
    project.run(&["check"]).expect(0, &["1 rule"]);
    project.write("docs/b.md.txt", &stop);
    project.write("docs/out/c.md", &stop);
    project.run(&["check"]).expect(1, &["b.md.txt", "out/c.md", "2 errors"]);
}

#[test]
fn a_stop_holds_beside_an_endless_gitignore_and_a_time_that_overflows() {
    let paths = "[rules]\npaths = ['.briefgate/rules', '**/AGENTS.md']";
    for config in [paths, "[gate]\nidle = '18446744073709551615s 1000000000ns'"] {
        let project = Project::new().config(config).file("sub/AGENTS.md", "Be brief.");
        let project = project.rule("push", &deny("commands: [git push]"));
        let pipe =
            std::process::Command::new("mkfifo").arg(project.path("sub/.gitignore")).status();
        assert!(pipe.unwrap().success());
        assert!(refusal(&project.hook("claude", &shell("git push"))).is_some(), "{config}");
    }
}
