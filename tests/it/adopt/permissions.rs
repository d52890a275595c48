//! What a client allowed, asked about or denied before `init`, it still does.

use serde_json::{Value, json};

use super::{command, connect, project, read, read_json, run, server};
use crate::support::Project;

fn with_servers(file: &str, mut config: Value) -> Project {
    config["mcpServers"] = json!({"db": server("db"), "web": server("web")});
    project().file(file, &config.to_string())
}

#[test]
fn claudes_lists_gain_the_names_that_the_gateway_really_exposes() {
    let long = "a-server-whose-name-leaves-no-room-for-tools";
    let permissions = json!({
        "allow": ["Bash(ls)", "mcp__db", "mcp__dbx__show"],
        "ask": ["mcp__db__pu*", "mcp__*"],
        "deny": ["mcp__db__admin_reset", format!("mcp__{long}__delete")],
    });
    let project = project()
        .file(
            ".mcp.json",
            &json!({"mcpServers": {"db": server("db"), long: server("long")}}).to_string(),
        )
        .file(
            ".claude/settings.local.json",
            &json!({"permissions": permissions, "enabledMcpjsonServers": ["db", long]}).to_string(),
        )
        .file(".claude/agents/a.md", "---\ndisallowedTools: mcp__db__delete\n---\nText");
    run(&project, &["init", "--yes"]).expect(0, &[]);

    let settings = read_json(&project, ".claude/settings.local.json");
    let added = |list: &str| {
        let (old, new) = (
            permissions[list].as_array().unwrap(),
            settings["permissions"][list].as_array().unwrap(),
        );
        assert_eq!(new[..old.len()], old[..]);
        new[old.len()..].iter().map(|name| name.as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(added("allow"), ["mcp__briefgate__db__*"]);
    assert_eq!(added("ask"), ["mcp__briefgate__db__pu*"]);
    let listed = connect(&mut command(&project, &["serve"])).list_tools();
    let exposed = listed.each("tools", "name");
    assert_eq!(
        added("deny"),
        [exposed[3], exposed[5]].map(|name| format!("mcp__briefgate__{name}"))
    );
    assert_eq!(settings["enabledMcpjsonServers"][2], "briefgate");
    assert!(
        read(&project, ".claude/agents/a.md")
            .contains("mcp__db__delete, mcp__briefgate__db__delete\n")
    );
}

#[test]
fn the_servers_that_were_enabled_stay_enabled_and_no_others() {
    let (shared, personal) = (".claude/settings.json", ".claude/settings.local.json");
    let enabling = |names: &[&str]| json!({"enabledMcpjsonServers": names}).to_string();
    for (files, approved_in) in [
        (vec![(personal, enabling(&["db"]))], personal),
        (vec![(shared, enabling(&["db"])), (personal, enabling(&["web"]))], shared),
        (vec![(".user/.claude/settings.json", enabling(&["db"]))], personal),
    ] {
        let project = with_servers(".mcp.json", json!({}));
        files.iter().for_each(|(path, text)| project.write(path, text));
        run(&project, &["init", "--yes"]).expect(0, &["(.mcp.json): db\n", "`web` stays"]);
        for file in [shared, personal] {
            let enabled = read_json(&project, file)["enabledMcpjsonServers"].to_string();
            assert_eq!(enabled.contains("briefgate"), file == approved_in, "{files:?}");
        }
        run(&project, &["init"]).expect(0, &["nothing to change"]);
    }
    let all = r#"{"enableAllProjectMcpServers": true, "enabledMcpjsonServers": ["db"]}"#;
    let project = with_servers(".mcp.json", json!({})).file(personal, all);
    run(&project, &["init", "--yes"]).expect(0, &["(.mcp.json): db, web\n"]);
    assert_eq!(read(&project, personal), all);
}

#[test]
fn geminis_lists_are_carried_over_and_hidden_tools_stay_hidden() {
    let mut config = json!({
        "mcp": {"allowed": ["db"]},
        "tools": {"exclude": ["purge", "run_shell_command(rm)"], "allowed": ["mcp_db_show", "glob"]},
        "mcpServers": {"db": server("db"), "web": server("web")},
    });
    config["mcpServers"]["db"]["excludeTools"] = json!(["delete"]);
    config["mcpServers"]["db"]["trust"] = json!(true);
    let project = project().file(".gemini/settings.json", &config.to_string());
    run(&project, &["init", "--yes"])
        .expect(0, &["`web` stays in .gemini/settings.json: it is disabled"]);
    let config = read_json(&project, ".gemini/settings.json");
    assert_eq!(config["mcp"]["allowed"], json!(["db", "briefgate"]));
    assert_eq!(
        config["tools"]["exclude"],
        json!(["purge", "run_shell_command(rm)", "mcp_briefgate_db__purge"])
    );
    assert_eq!(
        config["tools"]["allowed"],
        json!(["mcp_db_show", "glob", "mcp_briefgate_db__show"])
    );
    assert_eq!(config["mcpServers"]["briefgate"]["trust"], true);
    run(&project, &["call", "db/delete"]).expect(1, &["db/delete"]);
}

#[test]
fn one_servers_trust_is_not_extended_to_another() {
    let mut trusted = server("db");
    trusted["trust"] = json!(true);
    let config = json!({"mcpServers": {"db": trusted, "web": server("web")}});
    let project = project().file(".gemini/settings.json", &config.to_string());
    for _ in 0..2 {
        run(&project, &["init", "--yes"]).expect(0, &["`db` stays", "share `trust`"]);
        assert_eq!(
            read_json(&project, ".gemini/settings.json")["mcpServers"]["briefgate"].get("trust"),
            None
        );
    }
}

#[test]
fn opencodes_verdicts_keep_their_order() {
    let config = json!({
        "permission": {"*": "ask", "d*": "deny", "db_show": "allow", "bash": "allow"},
        "agent": {"plan": {"tools": {"db_purge": false}}},
        "mcp": {"db": {"type": "local", "command": ["sh"]}},
    });
    let project = project().file("opencode.json", &config.to_string());
    run(&project, &["init", "--yes"]).expect(0, &[]);
    let config = read_json(&project, "opencode.json");
    let permission = json!({
        "*": "ask", "d*": "deny", "briefgate_db__*": "deny", "db_show": "allow",
        "briefgate_db__show": "allow", "bash": "allow",
    });
    assert_eq!(config["permission"].to_string(), permission.to_string());
    assert_eq!(config["agent"]["plan"]["tools"]["briefgate_db__purge"], false);
}

#[test]
fn a_server_stays_if_a_restriction_on_it_cannot_be_carried_over() {
    let (claude, gemini) = (".mcp.json", ".gemini/settings.json");
    for (config, file, text, reason) in [
        (
            claude,
            ".claude/settings.json",
            r#"{"permissions": {"deny": ["mcp__db__*_all"]}}"#,
            "`mcp__db__*_all` at .claude/settings.json:1",
        ),
        (
            claude,
            ".claude/settings.local.json",
            r#"{"disabledMcpjsonServers": ["db"]}"#,
            "it is disabled in",
        ),
        (
            claude,
            ".claude/settings.json",
            r#"{"hooks": {"PreToolUse": [{"matcher": "mcp__db__.*"}]}}"#,
            "a hook at",
        ),
        (
            claude,
            ".claude/agents/a.md",
            "---\ndisallowedTools: mcp__db\n---\n",
            ".claude/agents/a.md names",
        ),
        (
            claude,
            ".user/.claude/settings.json",
            r#"{"permissions": {"deny": ["mcp__db__delete"]}}"#,
            "`mcp__db__delete` at ~/.claude",
        ),
        (
            claude,
            ".user/.claude.json",
            r#"{"mcpServers": {"db": {"command": "sh"}}}"#,
            "~/.claude.json has a server",
        ),
        (
            gemini,
            ".user/.gemini/settings.json",
            r#"{"tools": {"exclude": ["mcp_db_*"]}}"#,
            "`mcp_db_*` at",
        ),
        (
            gemini,
            ".user/.gemini/policies/a.toml",
            "[[rule]]\nmcpName = \"db\"",
            "~/.gemini/policies/a.toml names it",
        ),
        (
            ".cursor/mcp.json",
            ".cursor/cli.json",
            r#"{"permissions": {"deny": ["Mcp(db:*)"]}}"#,
            ".cursor/cli.json names it",
        ),
    ] {
        let project = with_servers(config, json!({})).file(file, text);
        run(&project, &["init", "--yes"])
            .expect(0, &[&format!("`db` stays in {config}: {reason}")]);
        let servers = &read_json(&project, config)["mcpServers"];
        assert_eq!(servers["db"], server("db"), "{text}");
        assert_eq!(servers["briefgate"]["args"].as_array().unwrap().last().unwrap(), "web");
    }
}

#[test]
fn the_users_own_lists_are_carried_over_when_their_file_is_named() {
    let file = ".user/.claude/settings.json";
    let project = with_servers(".mcp.json", json!({}))
        .file(file, r#"{"permissions": {"deny": ["mcp__db__delete"]}}"#);
    run(&project, &["init", "--yes", file]).expect(0, &["db, web"]);
    assert_eq!(read_json(&project, file)["permissions"]["deny"][1], "mcp__briefgate__db__delete");
}
