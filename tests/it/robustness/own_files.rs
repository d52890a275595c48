//! A config that is being saved, and a database that takes no more.

use serde_json::{Value, json};

use super::cap;
use crate::holds::{HOLD, assert_nothing_ran, dropping, stopped};
use crate::support::{ALWAYS, Client, OK, Pair, Project, Server, eventually};

const DENY: &str = "---\ntools: [t, native/shell]\nwhen: {'*': DROP}\naction: deny\n---\nNEVER";
const RULES: &str = "[rules]\npaths = ['mine']\n";

fn shell(command: &str) -> Value {
    json!({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": command}})
}

fn is_refused(project: &Project) -> bool {
    project.hook("claude", &shell("DROP"))["hookSpecificOutput"]["permissionDecision"] == "deny"
}

#[test]
fn while_the_config_is_empty_or_broken_the_rules_that_it_named_still_deny() {
    let mut pair = Pair::configured(
        Project::new().file("mine/no.md", DENY),
        &format!("prefix = false\n{RULES}"),
    );
    stopped(&pair.client.call("t", dropping()));
    for text in ["", "[rul", "[rules]\npaths = ['mi"] {
        pair.project.write("briefgate.toml", text);
        assert!(is_refused(&pair.project), "{text:?}");
        stopped(&pair.client.call("t", dropping()));
    }
    assert_nothing_ran(&mut pair);
    pair.project.run(&["serve"]).expect(2, &["briefgate.toml:2"]);

    pair.project.write("briefgate.toml", "");
    assert_eq!(
        pair.project.run(&["explain", "t", r#"{"a": "DROP"}"#, "--json"]).json()["action"],
        "deny"
    );
    pair.project.write("briefgate.toml", "[rules]\npaths = []");
    eventually("the deny ends", || !is_refused(&pair.project));
}

#[test]
fn rules_that_two_projects_share_still_deny_in_each_while_its_config_is_broken() {
    let outer = Project::new().file("team/no.md", DENY);
    for config in ["[rules]\npaths = ['TEAM']", "[rul"] {
        for name in ["first", "second"] {
            let config = config.replace("TEAM", outer.path("team").to_str().unwrap());
            outer.write(&format!("{name}/briefgate.toml"), &config);
            let mut event = shell("DROP");
            event["cwd"] = json!(outer.path(name));
            let answer = outer.hook("claude", &event);
            assert_eq!(answer["hookSpecificOutput"]["permissionDecision"], "deny", "{name}");
        }
    }
}

#[test]
fn while_the_database_is_full_or_read_only_calls_go_on_with_one_warning_and_no_hold_opens() {
    for is_full in [true, false] {
        let project = Project::new().rule("always", ALWAYS).rule("hold", HOLD);
        let link = json!({"hook_event_name": "PreToolUse", "tool_name": "mcp__briefgate__t", "tool_use_id": "1", "tool_input": {}});
        project.hook("claude", &link);
        let path = project.path(".home/conversations.sqlite3");
        if !is_full {
            // Permissions would not bind root. SQLite only reads a file whose write version is above 2.
            let mut bytes = std::fs::read(&path).unwrap();
            bytes[18] = 3;
            std::fs::write(&path, bytes).unwrap();
        }
        let prelude = if is_full { "trap '' XFSZ && ulimit -f 0" } else { "true" };
        let server = Server::new(&project, "s");
        server.answer("tools/call", OK);
        let mut client =
            Client::spawn(cap::after(prelude, &project, &["serve", "--"]).args(server.command()));
        client.initialize();

        let mut call = |arguments: Value| {
            let meta = json!({"claudecode/toolUseId": "1"});
            client
                .request("tools/call", json!({"name": "t", "arguments": arguments, "_meta": meta}))
        };
        assert!(call(json!({})).text().contains("ALWAYS-RULE"));
        assert!(call(json!({})).text().ends_with("ok"));
        stopped(&call(dropping()));
        stopped(&call(dropping()));
        assert_eq!(server.answered("tools/call").len(), 2);
        project.write(".briefgate/rules/last.md", "Text.");
        assert_eq!(client.log_until("reloaded").matches("conversations.sqlite3").count(), 1);
    }
}
