//! The gateway, the hook and `explain` treat one call alike.

use serde_json::json;

use crate::support::{Output, Project, Server, unmarked};

#[test]
fn a_key_that_is_given_twice_is_refused_by_all_three_where_a_stop_may_apply() {
    let project = Project::new().rule("no", "---\nwhen: {command: reboot}\naction: deny\n---\nNO");
    let server = Server::new(&project, "s");
    let (project, twice) =
        (project.config(&server.entry()), r#"{"command": "reboot", "command": "ls"}"#);
    project.run(&["call", "s/t", twice]).expect(1, &["no key in it twice"]);
    project.run(&["explain", "s/t", twice]).expect(2, &["no key in it twice"]);
    let event = format!(r#"{{"tool_name": "Bash", "tool_input": {twice}}}"#);
    Output::of_child(project.start_hook("claude", &event))
        .expect(0, &["\"deny\"", "no key in it twice"]);
}

#[test]
fn explain_reads_a_path_from_the_servers_folder_as_the_gateway_does() {
    let project = Project::new().rule("no", "---\npaths: [app/vault/**]\naction: deny\n---\nNEVER");
    let server = Server::new(&project, "s");
    let project = project.file("app/x", "").config(&format!("{}cwd = 'app'", server.entry()));
    project.run(&["call", "s/t", r#"{"path": "vault/key"}"#]).expect(1, &["NEVER"]);
    project.run(&["explain", "s/t", r#"{"path": "vault/key"}"#]).expect(0, &["Action: deny"]);
}

#[test]
fn explain_shows_the_briefing_that_the_hook_sends_under_a_large_budget() {
    let sections: String =
        (0..40).map(|at| format!("## Part {at}\n{}\n", "word ".repeat(100))).collect();
    let rule = format!("---\ntools: [native/shell]\n---\n{sections}");
    let project = Project::new().config("[gate]\nbudget = 50000").rule("long", &rule);
    let sent =
        project.hook("claude", &json!({"tool_name": "Bash", "tool_input": {"command": "ls"}}));
    let shown = project.run(&["explain", "native/Bash", r#"{"command": "ls"}"#, "--json"]).json();
    assert!(shown["briefing"].as_str().unwrap().len() > 1000);
    assert_eq!(
        unmarked(crate::support::context(&sent)),
        unmarked(shown["briefing"].as_str().unwrap())
    );
}
