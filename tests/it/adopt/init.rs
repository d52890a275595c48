//! `init` moves servers, and every client can do afterwards what it could before.

use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use super::{
    busy_project, command, connect, project, read, read_json, run, server, servers, snapshot, start,
};
use crate::support::{Output, Project};

#[test]
fn each_client_keeps_just_its_servers_and_a_taken_name_gets_a_suffix() {
    let project = project()
        .file(
            ".mcp.json",
            &servers(json!({"same": server("1"), "db": server("claude"), "a,b/c": server("odd")})),
        )
        .file(
            ".cursor/mcp.json",
            &servers(json!({"same": server("1"), "db": server("${workspaceFolder}")})),
        );
    run(&project, &["init", "--yes"])
        .expect(0, &["+[servers.db-2]", "`db` of .cursor/mcp.json is now `db-2`"]);

    let mut claude = start(&project, ".mcp.json", "mcpServers");
    assert_eq!(claude.list_tools().each("tools", "name").len(), 3 * 4);
    assert_eq!(claude.call("db__show", json!({})).text(), "claude none none");
    assert_eq!(claude.call("a_b_c__show", json!({})).text(), "odd none none");
    let mut cursor = start(&project, ".cursor/mcp.json", "mcpServers");
    assert_eq!(cursor.list_tools().each("tools", "name").len(), 2 * 4);
    assert_eq!(cursor.call("same__show", json!({})).text(), "1 none none");
    let root = project.path("").components().as_path().display().to_string();
    assert_eq!(cursor.call("db-2__show", json!({})).text(), format!("{root} none none"));
    assert!(!read(&project, "briefgate.toml").contains(&root));
}

#[test]
fn a_server_named_native_moves_under_another_name() {
    let project = project().file(".mcp.json", &servers(json!({"native": server("moved")})));
    run(&project, &["init", "--yes"]).expect(0, &["`native` of .mcp.json is now `native-2`"]);
    let mut client = start(&project, ".mcp.json", "mcpServers");
    assert_eq!(client.call("native-2__show", json!({})).text(), "moved none none");
}

#[test]
fn the_config_that_init_writes_lifts_no_deny_wherever_it_is_cut_short() {
    let deny = "---\ntools: [t, native/shell]\naction: deny\n---\nNEVER";
    let project = project()
        .file(".claude/rules/no.md", deny)
        .file(".mcp.json", &servers(json!({"a": server("1")})));
    run(&project, &["init", "--yes"]).expect(0, &[]);
    let whole = read(&project, "briefgate.toml");
    for length in (0..=whole.len()).rev() {
        let cut = &whole[..length];
        project.write("briefgate.toml", cut);
        let answer = project.hook("claude", &json!({"tool_name": "Bash"}));
        assert_eq!(answer["hookSpecificOutput"]["permissionDecision"], "deny", "{cut:?}");
        if cut.ends_with("\n\n") || cut.ends_with("[rules]\n") {
            let mut client = connect(&mut command(&project, &["serve", "--", "sh", "server.sh"]));
            assert!(client.call("t", json!({})).text().contains("NEVER"), "{cut:?}");
        }
    }
}

#[test]
fn a_dry_run_shows_the_same_diff_and_writes_nothing_and_a_second_run_changes_nothing() {
    let project = busy_project();
    let before = snapshot(&project);
    let dry = run(&project, &["init", "--dry-run"]);
    dry.expect(0, &["--- /dev/null\n+++ briefgate.toml", "--- .mcp.json", "Nothing was written"]);
    assert_eq!(snapshot(&project), before);
    assert!(!project.path(".home").exists());

    let diff = dry.stdout.split("This would change").next().unwrap();
    run(&project, &["init", "--yes"]).expect(0, &[diff]);
    let after = snapshot(&project);
    run(&project, &["init", "--yes"]).expect(0, &["nothing to change"]);
    assert_eq!(snapshot(&project), after);
    run(&project, &["check"]).expect(0, &["1 rule, 0 errors"]);
}

#[test]
fn comments_other_keys_line_endings_permissions_and_links_are_kept() {
    let project = busy_project().config("# Ours.\n[gate]\nbudget = 900 # small\n");
    std::fs::set_permissions(project.path(".mcp.json"), PermissionsExt::from_mode(0o640)).unwrap();
    std::fs::rename(project.path("opencode.json"), project.path("real.json")).unwrap();
    symlink("real.json", project.path("opencode.json")).unwrap();
    run(&project, &["init", "--yes"]).expect(0, &[]);

    assert!(
        read(&project, "briefgate.toml").starts_with("# Ours.\n[gate]\nbudget = 900 # small\n")
    );
    assert!(read(&project, ".vscode/mcp.json").contains("/* why */"));
    let codex = read(&project, ".codex/config.toml");
    assert!(codex.starts_with("model = 'm'\n") && codex.contains("\n\n# why\n[mcp_servers."));
    let claude = read(&project, ".mcp.json");
    assert!(claude.starts_with('\u{feff}') && !claude.replace("\r\n", "").contains(['\r', '\n']));
    assert_eq!(project.path(".mcp.json").metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert!(project.path("opencode.json").is_symlink());
    let entry = json!({"type": "local", "command": ["briefgate", "serve", "--only", "o"]});
    assert_eq!(read_json(&project, "real.json"), json!({"mcp": {"briefgate": entry}}));
}

#[test]
fn a_secret_stays_in_its_file_is_never_shown_and_still_reaches_its_server() {
    let config = servers(json!({
        "a": {"command": "sh", "args": ["server.sh", "--token", "canary-a"], "env": {"KEY": "canary-b", "MODE": "plain"}},
        "b": {"command": "sh", "args": ["server.sh", "pg://u:canary-c@db"], "env": {"KEY": "${NOT_SET:-canary-d}"}},
        "c": {"url": "http://127.0.0.1:1/?key=canary-e", "headers": {"X-Id": "canary-f"}, "oauth": {"clientId": "id", "clientSecret": "canary-g"}},
        "stays": {"command": "sh", "env": {"TOKEN": "canary-h"}, "disabled": true},
    }));
    let project = project().file(".mcp.json", &config);
    let output = run(&project, &["init", "--yes"]);
    output.expect(
        0,
        &["stay in .mcp.json as BRIEFGATE_A_TOKEN, BRIEFGATE_A_KEY", "MODE = \"plain\""],
    );
    assert!(!format!("{output:?}").contains("canary"), "{}", output.stdout);
    let mut files = snapshot(&project).into_iter();
    assert!(files.all(|(path, text)| path == ".mcp.json" || !text.unwrap_or_default().contains("canary")));
    assert_eq!(read(&project, ".mcp.json").matches("canary").count(), 8);

    let text = "--token canary-a plain canary-b";
    assert_eq!(start(&project, ".mcp.json", "mcpServers").call("a__show", json!({})).text(), text);
    run(&project, &["call", "b/show"]).expect(0, &["pg://u:canary-c@db none canary-d"]);
}

#[test]
fn our_entry_gets_the_variables_and_settings_that_its_client_needs() {
    let codex = "[mcp_servers.a]\nurl = 'http://127.0.0.1:1'\nbearer_token_env_var = 'TOKEN'\n\
        startup_timeout_sec = 90\ntool_timeout_sec = 5\n[mcp_servers.a.tools.drop]\napproval_mode = 'prompt'\n";
    let project = project()
        .file(".codex/config.toml", codex)
        .file(".gemini/settings.json", &servers(json!({"g": server("$TOKEN")})))
        .file(
            ".vscode/mcp.json",
            r#"{"servers": {"v": {"command": "sh", "env": {"A": "${input:a}", "B": "${env:B}"}}}}"#,
        );
    run(&project, &["init", "--yes"]).expect(0, &["/hooks", "Bearer ${TOKEN}", "timeout = \"5s\""]);

    let codex: Value = toml::from_str(&read(&project, ".codex/config.toml")).unwrap();
    let entry = json!({
        "command": "briefgate", "args": ["serve", "--only", "a"], "omit_tools_from": ["code_mode"],
        "env_vars": ["BRIEFGATE_HOME", "XDG_STATE_HOME", "TOKEN"],
        "startup_timeout_sec": 95, "tools": {"a__drop": {"approval_mode": "prompt"}},
    });
    assert_eq!(
        codex,
        json!({"mcp_optional_startup_grace_ms": 0, "mcp_servers": {"briefgate": entry}})
    );
    let env = |file, table: &str| read_json(&project, file)[table]["briefgate"]["env"].clone();
    assert_eq!(
        env(".gemini/settings.json", "mcpServers"),
        json!({"BRIEFGATE_PASS_TOKEN": "${TOKEN}"})
    );
    assert_eq!(
        env(".vscode/mcp.json", "servers"),
        json!({"BRIEFGATE_V_A": "${input:a}", "BRIEFGATE_PASS_B": "${env:B}"})
    );
}

#[test]
fn an_entry_that_cannot_be_converted_stays_as_it_is_with_a_note() {
    let stay = json!({
        "off": {"command": "sh", "disabled": true},
        "helper": {"url": "http://127.0.0.1:1", "headersHelper": "./get"},
        "socket": {"type": "ws", "url": "ws://127.0.0.1:1"},
        "broken": {"command": "sh", "args": "-c"},
    });
    let mut all = stay.clone();
    all["moves"] = server("x");
    let project = project().file(".mcp.json", &servers(all));
    let notes =
        ["`off` stays in .mcp.json: it is disabled", "`headersHelper`", "`ws`", "must be a list"];
    run(&project, &["init", "--yes"]).expect(0, &notes);
    let mut left = read_json(&project, ".mcp.json")["mcpServers"].take();
    let ours = left.as_object_mut().unwrap().remove("briefgate").unwrap();
    assert_eq!((left, &ours["args"]), (stay, &json!(["serve", "--only", "moves"])));
}

#[test]
fn a_server_that_is_added_later_joins_and_no_other_client_gains_it() {
    let project = project()
        .config("[servers.old]\ncommand = 'sh'\n")
        .file(".mcp.json", &servers(json!({"gate": {"command": "briefgate", "args": ["serve"]}})))
        .file(".gemini/settings.json", &servers(json!({"a": server("a")})));
    run(&project, &["init", "--yes"]).expect(0, &[]);
    let mut gemini = read_json(&project, ".gemini/settings.json");
    gemini["mcpServers"]["b"] = server("b");
    project.write(".gemini/settings.json", &gemini.to_string());
    run(&project, &["init", "--yes"]).expect(0, &[]);
    let args = |file, name: &str| read_json(&project, file)["mcpServers"][name]["args"].clone();
    assert_eq!(args(".gemini/settings.json", "briefgate"), json!(["serve", "--only", "a,b"]));
    assert_eq!(args(".mcp.json", "gate"), json!(["serve", "--only", "old"]));
}

#[test]
fn our_entry_is_known_even_if_the_program_has_another_name() {
    let ours = json!({"command": "/opt/gate-x64", "args": ["serve", "--only", "old"]});
    let project = project()
        .config("[servers.old]\ncommand = 'sh'\n")
        .file(".mcp.json", &servers(json!({"briefgate": ours, "a": server("stdio")})));
    run(&project, &["init", "--yes"]).expect(0, &["(.mcp.json): a\n"]);
    let ours = json!({"command": "/opt/gate-x64", "args": ["serve", "--only", "old,a"]});
    assert_eq!(read_json(&project, ".mcp.json")["mcpServers"], json!({"briefgate": ours}));
}

#[test]
fn a_file_outside_the_project_changes_only_when_it_is_named() {
    let (outside, config) = (Project::new(), servers(json!({"a": server("a")})));
    outside.write("mcp.json", &config);
    let project = project().file(".user/.cursor/mcp.json", &config);
    symlink(outside.path("mcp.json"), project.path(".mcp.json")).unwrap();
    run(&project, &["init", "--yes"])
        .expect(0, &["~/.cursor/mcp.json has servers too", "`a` stays in"]);
    assert_eq!(
        [read(&outside, "mcp.json"), read(&project, ".user/.cursor/mcp.json")],
        [&*config; 2]
    );

    run(&project, &["init", "--yes", ".user/.cursor/mcp.json"]).expect(0, &[]);
    let mut cursor = start(&project, ".user/.cursor/mcp.json", "mcpServers");
    assert_eq!(cursor.call("a__show", json!({})).text(), "a none none");
    assert!(read(&project, ".user/.cursor/mcp.json").contains("/briefgate.toml"));
    run(&project, &["init", "--undo"]).expect(0, &[]);
    assert_eq!(read(&project, ".user/.cursor/mcp.json"), config);
}

#[test]
fn in_the_home_folder_the_settings_for_every_project_are_left_alone() {
    let project = project().file(".gemini/settings.json", &servers(json!({"a": server("a")})));
    let before = read(&project, ".gemini/settings.json");
    Output::of(command(&project, &["init", "--yes"]).env("HOME", project.path("")))
        .expect(0, &["`a` stays in ~/.gemini"]);
    assert_eq!(read(&project, ".gemini/settings.json"), before);
}

#[test]
fn a_file_that_does_not_parse_stops_it_before_anything_is_written() {
    for (path, text, phrase) in [
        ("opencode.json", "{\n\"mcp\": [}", "opencode.json:2"),
        (".claude/settings.json", "{\n\"permissions\" {}}", ".claude/settings.json:2"),
        ("briefgate.toml", "\n[gates]", "briefgate.toml:2"),
        (
            ".mcp.json",
            "{\"mcpServers\": {},\n\"mcpServers\": {\"a\": {\"command\": \"sh\"}}}",
            "given twice",
        ),
        (".mcp.json", "{\0}\0", "not UTF-8"),
    ] {
        let project = busy_project().file(path, text);
        let before = snapshot(&project);
        run(&project, &["init", "--yes"]).expect(2, &[phrase]);
        assert_eq!(snapshot(&project), before);
    }
}

#[test]
fn rule_files_are_listed_from_the_repositorys_root_unless_a_clone_would_lack_them() {
    let project = project().file(".gitignore", "private/\n");
    for path in [
        ".cursor/rules/a.mdc",
        "CLAUDE.md",
        "api/AGENTS.md",
        "private/AGENTS.md",
        "node_modules/x/AGENTS.md",
    ] {
        project.write(path, path);
    }
    std::fs::create_dir_all(project.path(".kiro/steering")).unwrap();
    let git = std::process::Command::new("git")
        .args(["init", "-q"])
        .current_dir(project.path(""))
        .status();
    assert!(git.unwrap().success());
    Output::of(command(&project, &["init", "--yes"]).current_dir(project.path("api")))
        .expect(0, &[".claude/settings.json"]);
    let config: Value = toml::from_str(&read(&project, "briefgate.toml")).unwrap();
    assert_eq!(
        config["rules"]["paths"],
        json!([".briefgate/rules", ".cursor/rules", "**/AGENTS.md", "**/CLAUDE.md"])
    );
}

#[test]
fn the_hooks_that_it_installs_refuse_a_denied_command_and_join_the_users_own() {
    let own = json!({"matcher": "Bash", "hooks": [{"type": "command", "command": "./lint"}]});
    let project = busy_project()
        .file(".claude/settings.json", &json!({"hooks": {"PreToolUse": [own]}}).to_string())
        .rule("push", "---\naction: deny\nwhen: {command: 'git push'}\n---\nNEVER-PUSH");
    // Without briefgate on the PATH, the hooks must name it in full.
    Output::of(command(&project, &["init", "--yes"]).env("PATH", "/usr/bin:/bin"))
        .expect(0, &["not on your PATH"]);
    assert_eq!(read_json(&project, ".claude/settings.json")["hooks"]["PreToolUse"][0], own);
    for (file, event, tool) in [
        (".claude/settings.json", "PreToolUse", "Bash"),
        (".codex/hooks.json", "PreToolUse", "Bash"),
        (".gemini/settings.json", "BeforeTool", "run_shell_command"),
    ] {
        let hooks = read_json(&project, file)["hooks"].take();
        let ours = hooks[event].as_array().unwrap().last().unwrap();
        assert_eq!(hooks["SessionStart"].as_array().unwrap().len(), 1);
        let event = json!({"hook_event_name": event, "session_id": "s", "tool_name": tool, "tool_input": {"command": "git push"}});
        project.write("event.json", &event.to_string());
        let mut shell = std::process::Command::new("/bin/sh");
        shell
            .arg("-c")
            .arg(format!("{} <event.json", ours["hooks"][0]["command"].as_str().unwrap()));
        shell
            .env_clear()
            .env("BRIEFGATE_HOME", project.path(".home"))
            .current_dir(project.path(""));
        Output::of(&mut shell).expect(0, &["\"deny\"", "NEVER-PUSH"]);
    }
    let start = format!("[{:?}, \"hook\", \"opencode\"]", env!("CARGO_BIN_EXE_briefgate"));
    assert!(read(&project, ".opencode/plugins/briefgate.js").contains(&start));
    run(&project, &["init", "--yes"]).expect(0, &["nothing to change"]);
}

#[test]
fn on_a_terminal_it_asks_and_only_a_yes_writes() {
    const ON_A_TERMINAL: &str = "import os, pty, subprocess, sys\n\
        ours, theirs = pty.openpty()\n\
        os.write(ours, sys.argv[1].encode() + b'\\n')\n\
        sys.exit(subprocess.call(sys.argv[2:], stdin=theirs))";
    for (answer, code) in [("", 1), ("no", 1), ("Y", 0), ("p", 0)] {
        let project = project().file(".mcp.json", &servers(json!({"a": server("a")})));
        let init = command(&project, &[]);
        let mut python = std::process::Command::new("python3");
        python.args(["-c", ON_A_TERMINAL, answer]).arg(init.get_program()).arg("init");
        python.envs(init.get_envs().filter_map(|(name, value)| Some((name, value?))));
        Output::of(python.current_dir(project.path(""))).expect(code, &["[y/N]"]);
        assert_eq!(project.path("briefgate.toml").exists(), code == 0);
        assert_eq!(code == 0 && read(&project, "briefgate.toml").contains("packs"), answer == "p");
    }
}

#[test]
fn with_no_terminal_it_shows_the_diff_and_writes_only_with_yes() {
    let project = busy_project();
    let before = snapshot(&project);
    run(&project, &["init"]).expect(2, &["+++ briefgate.toml", "briefgate init --yes"]);
    assert_eq!(snapshot(&project), before);
    run(&project, &["init", "--yes"]).expect(0, &["Changed"]);
    run(&project, &["init"]).expect(0, &["nothing to change"]);
    run(&project, &["init", "--undo", "--yes"]).expect(0, &["Restored"]);
    assert_eq!(snapshot(&project), before);
}

#[test]
fn thousands_of_servers_and_permissions_all_move() {
    let names = Vec::from_iter((0..1000).map(|number| format!("s{number}")));
    let all: Value = names.iter().map(|name| (name, server(name))).collect();
    let tools = |stem: &str| -> Vec<String> {
        names
            .iter()
            .flat_map(|name| ["a", "b"].map(|tool| format!("{stem}{name}__{tool}")))
            .collect()
    };
    let project = project().file(".mcp.json", &servers(all)).file(
        ".claude/settings.json",
        &format!("{:#}", json!({"permissions": {"deny": tools("mcp__")}})),
    );
    run(&project, &["init", "--yes"]).expect(0, &[]);
    let denied = read_json(&project, ".claude/settings.json")["permissions"]["deny"].take();
    assert_eq!(denied, json!([tools("mcp__"), tools("mcp__briefgate__")].concat()));
    run(&project, &["call", "--only", "s999", "s999/show"]).expect(0, &["s999 none none"]);
}

#[test]
fn a_rule_on_a_server_covers_each_clients_spelling_of_it() {
    let project = project()
        .rule("no", "---\ntools: [db/delete]\naction: deny\n---\nNEVER-DELETE")
        .rule("wait", "---\ntools: [db/purge]\naction: hold\n---\nTHINK-FIRST")
        .rule("own", "---\ntools: [db-2/show]\n---\nONLY-THE-SECOND")
        .file(".mcp.json", &servers(json!({"db": server("one")})))
        .file(".cursor/mcp.json", &servers(json!({"db": server("two")})))
        .file(".gemini/settings.json", &servers(json!({"DB": server("one")})));
    run(&project, &["init", "--yes"]).expect(0, &["rules for `db` cover both"]);
    for server in ["db", "db-2", "DB"] {
        run(&project, &["call", &format!("{server}/delete")]).expect(1, &["NEVER-DELETE"]);
        run(&project, &["explain", &format!("{server}/purge")]).expect(0, &["Action: hold"]);
        let shown = run(&project, &["explain", &format!("{server}/show"), "--json"]).json();
        assert_eq!(shown["full"][0]["name"] == "own", server == "db-2");
    }
    let listed = start(&project, ".cursor/mcp.json", "mcpServers").list_tools();
    assert_eq!(listed.raw.matches(r#""briefing":"#).count(), 1, "{}", listed.raw);
    run(&project, &["doctor"]).expect(0, &["0 problems"]);
}

#[test]
fn a_note_says_what_differs_and_speaks_of_a_new_name_only_if_there_is_one() {
    let project = project()
        .file(".mcp.json", &servers(json!({"GitHub": server("x"), "db": server("x")})))
        .file(".cursor/mcp.json", &servers(json!({"github": server("run"), "db": server("run")})));
    let notes = [
        "`github` of .cursor/mcp.json differs from `GitHub` in `args`;",
        "is now `db-2`, as it differs from `db` in `args`;",
    ];
    run(&project, &["init", "--dry-run"]).expect(0, &notes);
}

#[test]
fn a_disabled_server_is_called_so_even_where_the_others_are_approved() {
    let lists = json!({"enabledMcpjsonServers": ["on"], "disabledMcpjsonServers": ["off"]});
    let project = project()
        .file(".mcp.json", &servers(json!({"on": server("x"), "off": server("x")})))
        .file(".claude/settings.local.json", &lists.to_string());
    run(&project, &["init", "--dry-run"]).expect(0, &["`off` stays in .mcp.json: it is disabled"]);
}

#[test]
fn a_program_that_is_named_after_its_repository_is_no_secret() {
    let args = json!(["--from", "git+https://github.com/oraios/serena", "serena"]);
    let project =
        project().file(".mcp.json", &servers(json!({"a": {"command": "uvx", "args": args}})));
    run(&project, &["init", "--yes"]).expect(0, &[]);
    assert_eq!(super::read_toml(&project, "briefgate.toml")["servers"]["a"]["args"], args);
}
