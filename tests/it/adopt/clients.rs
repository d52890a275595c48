//! Setting up all seven clients, and what `doctor` says of each.

use serde_json::{Value, json};

use super::{command, project, read, read_json, read_toml, run, server, servers, snapshot};
use crate::support::{Output, Project, deny, shell};

fn status(project: &Project, client: &str) -> Value {
    let output = Output::of(command(project, &["doctor", "--json"]).env_remove("CODEX_HOME"));
    let report = output.json();
    let mut clients = report["clients"].as_array().unwrap().iter();
    clients.find(|it| it["name"] == client).cloned().unwrap_or_default()
}

#[test]
fn a_repository_with_only_an_agents_file_gets_a_working_deny_and_can_go_back() {
    let project = project().file("AGENTS.md", "Be brief.").file(".user/.profile", "");
    let before = snapshot(&project);
    run(&project, &["init", "--yes"]).expect(0, &[]);
    run(&project, &["init"]).expect(0, &["nothing to change"]);
    for client in ["claude", "codex", "gemini", "opencode", "copilot", "cursor", "vscode"] {
        assert_eq!(status(&project, client)["installed"], true, "{client}");
    }
    run(&project, &["init", "--undo"]).expect(0, &[]);
    assert_eq!(snapshot(&project), before);

    run(&project, &["init", "--yes"]).expect(0, &[]);
    let project = project.rule("push", &deny("commands: ['git push --force|-f']"));
    for client in ["claude", "codex", "gemini", "opencode", "copilot", "cursor", "vscode"] {
        assert!(project.hook(client, &shell("git push -f")).to_string().contains("NEVER"));
    }
}

#[test]
fn cursors_own_hooks_are_kept_and_ours_keep_no_later_server_from_moving() {
    let hooks = json!({"version": 1, "hooks": {"stop": [{"command": "./notify"}]}});
    let project = project().file(".cursor/hooks.json", &hooks.to_string());
    run(&project, &["init", "--yes"]).expect(0, &[]);
    let stop = read_json(&project, ".cursor/hooks.json")["hooks"]["stop"].take();
    assert_eq!((&stop[0], stop.as_array().unwrap().len()), (&hooks["hooks"]["stop"][0], 2));

    project.write(".cursor/mcp.json", &servers(json!({"notes": server("a")})));
    run(&project, &["init", "--yes"]).expect(0, &[]);
    assert!(read_toml(&project, "briefgate.toml")["servers"].get("notes").is_some());
}

#[test]
fn copilots_servers_move_unless_it_reads_claude_codes_config_too() {
    let mut notes = server("a");
    notes["tools"] = json!(["*"]);
    let with_config = || project().file(".github/mcp.json", &servers(json!({"notes": notes})));
    let project = with_config();
    run(&project, &["init", "--yes"]).expect(0, &[]);
    let moved = read_toml(&project, "briefgate.toml")["servers"]["notes"].take();
    assert_eq!((&moved["command"], moved.get("allow")), (&json!("sh"), None));

    let project = with_config().file(".mcp.json", &servers(json!({"other": server("b")})));
    run(&project, &["init", "--yes"]).expect(0, &["the servers in .github/mcp.json stay there"]);
    assert_eq!(read_json(&project, ".github/mcp.json")["mcpServers"], json!({"notes": notes}));
}

#[test]
fn doctor_says_whether_hooks_are_installed_and_have_run_and_which_events_they_lack() {
    let project = project().file(".cursorrules", "Be brief.").rule("a", "Be kind.");
    run(&project, &["doctor"]).expect(0, &["Cursor: hooks are not installed", "--client cursor"]);
    assert_eq!(status(&project, "gemini"), Value::Null);

    run(&project, &["init", "--yes", "--client", "claude"]).expect(0, &[]);
    run(&project, &["doctor"]).expect(0, &["that file is another client's"]);

    run(&project, &["init", "--yes"]).expect(0, &[]);
    run(&project, &["doctor"]).expect(0, &[".cursor/hooks.json, and have never run", "you trust"]);
    project.hook("cursor", &shell("ls"));
    let expected = json!({
        "name": "cursor", "installed": true, "files": [".cursor/hooks.json"], "has_run": true,
        "obstacles": [],
    });
    assert_eq!(status(&project, "cursor"), expected);
    assert_eq!(status(&project, "claude")["has_run"], false);

    let hooks = read(&project, ".cursor/hooks.json");
    project.write(".cursor/hooks.json", &hooks.replace("preCompact", "sessionEnd"));
    run(&project, &["doctor"]).expect(0, &["there is no hook for preCompact"]);
}

#[test]
fn doctor_names_the_hooks_that_codex_has_not_been_told_to_trust() {
    let project = project();
    run(&project, &["init", "--yes", "--client", "codex"]).expect(0, &[]);
    let file = project.path(".codex/hooks.json").canonicalize().unwrap();
    let approval = format!("[hooks.state.\"{}:pre_tool_use:0:0\"]", file.display());
    project.write(".user/.codex/config.toml", &approval);
    let obstacles = status(&project, "codex")["obstacles"].to_string();
    assert!(obstacles.contains("not trusted the hook for SessionStart,"), "{obstacles}");
    assert!(obstacles.contains("/hooks") && !obstacles.contains("PreToolUse"), "{obstacles}");
}
