//! A server that `init` moves keeps its time limits.

use serde_json::{Value, json};

use super::{project, read_json, read_toml, run, servers};
use crate::support::{Project, Server};

fn limits(project: &Project, server: &str) -> Value {
    let table = &read_toml(project, "briefgate.toml")["servers"][server];
    json!([table["start_timeout"], table["timeout"]])
}

#[test]
fn claudes_limit_on_a_call_still_ends_it() {
    let project = project();
    let server = Server::new(&project, "s");
    let mut entry: Value = toml::from_str::<Value>(&server.entry()).unwrap()["servers"]["s"].take();
    entry["timeout"] = json!(1000);
    let ignored = json!({"command": "sh", "timeout": 999});
    project.write(".mcp.json", &servers(json!({"s": entry, "other": ignored})));
    run(&project, &["init", "--yes"]).expect(0, &[]);
    assert_eq!(limits(&project, "other"), json!([null, null]));
    run(&project, &["call", "--only", "s", "s/t"]).expect(1, &["within its `timeout` of 1s"]);
}

#[test]
fn the_client_waits_for_the_slowest_server_and_the_others_keep_its_default() {
    let codex = "[mcp_servers.slow]\ncommand = 'sh'\nstartup_timeout_ms = 120000\ntool_timeout_sec = 900.5\n\
        [mcp_servers.plain]\ncommand = 'sh'\n";
    let opencode = json!({"experimental": {"mcp_timeout": 200_000}, "mcp": {
        "o": {"type": "local", "command": ["sh"], "timeout": 90_000},
    }});
    let project = project()
        .file(".codex/config.toml", codex)
        .file("opencode.json", &opencode.to_string())
        .file(".gemini/settings.json", &servers(json!({"g": {"command": "sh", "timeout": 5000}})))
        .file(
            ".mcp.json",
            &servers(json!({"c": {"command": "sh", "timeout": 600_000}, "d": {"command": "sh"}})),
        )
        .file(
            ".claude/settings.json",
            r#"{"env": {"MCP_TIMEOUT": "180000", "MCP_TOOL_TIMEOUT": "60000"}}"#,
        );
    run(&project, &["init", "--yes"]).expect(0, &[]);
    for (server, expected) in [
        ("slow", json!(["2m", "15m 500ms"])),
        ("plain", json!([null, "5m"])),
        ("o", json!(["1m 30s", "1m 30s"])),
        ("g", json!(["5s", "5s"])),
        ("c", json!(["3m", "10m"])),
        ("d", json!(["3m", "1m"])),
    ] {
        assert_eq!(limits(&project, server), expected, "{server}");
    }
    let codex = &read_toml(&project, ".codex/config.toml")["mcp_servers"]["briefgate"];
    assert_eq!([&codex["startup_timeout_sec"], &codex["tool_timeout_sec"]], [125, 901]);
    let timeout =
        |file, table: &str| read_json(&project, file)[table]["briefgate"]["timeout"].take();
    assert_eq!(timeout("opencode.json", "mcp"), 200_000);
    assert_eq!(timeout(".mcp.json", "mcpServers"), 600_000);
    assert_eq!(timeout(".gemini/settings.json", "mcpServers"), Value::Null);
    run(&project, &["init"]).expect(0, &["nothing to change"]);
}

#[test]
fn a_server_that_two_clients_share_has_the_longer_time_to_start() {
    for (seconds, expected) in [(20, Value::Null), (120, json!("2m"))] {
        let codex = format!("[mcp_servers.a]\ncommand = 'sh'\nstartup_timeout_sec = {seconds}\n");
        let project = project()
            .file(".codex/config.toml", &codex)
            .file(".mcp.json", &servers(json!({"a": {"command": "sh"}})));
        run(&project, &["init", "--yes"]).expect(0, &["(.codex/config.toml): a\n"]);
        assert_eq!(limits(&project, "a")[0], expected);
    }
}

#[test]
fn a_server_that_codex_requires_stays() {
    let project =
        project().file(".codex/config.toml", "[mcp_servers.a]\ncommand = 'sh'\nrequired = true");
    run(&project, &["init", "--yes"])
        .expect(0, &["`a` stays in .codex/config.toml: it is `required`"]);
}
