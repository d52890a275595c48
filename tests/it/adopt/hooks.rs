//! The hooks that `init` writes do no harm where briefgate is missing, and older ones are renewed.

use std::process::Command;

use serde_json::{Value, json};

use super::{busy_project, project, read, read_json, read_toml, run, servers};
use crate::support::Output;

const FILES: [&str; 3] = [".claude/settings.json", ".codex/hooks.json", ".gemini/settings.json"];
const PLUGIN: &str = ".opencode/plugins/briefgate.js";

fn without_briefgate(shell: &str, hook: &Value) -> Output {
    let mut command = Command::new(shell);
    Output::of(
        command.env_clear().env("PATH", "/nowhere").args(["-c", hook["command"].as_str().unwrap()]),
    )
}

#[test]
fn without_briefgate_a_hook_succeeds_in_silence_and_a_sessions_start_says_how_to_install() {
    let project = busy_project();
    run(&project, &["init", "--yes"]).expect(0, &[]);
    let mut count = 0;
    for (file, shell) in FILES.into_iter().zip(["/bin/sh", "/bin/sh", "/bin/bash"]) {
        for (event, groups) in read_json(&project, file)["hooks"].as_object().unwrap() {
            let output = without_briefgate(shell, &groups[0]["hooks"][0]);
            assert_eq!((output.code, &*output.stderr), (0, ""), "{file} {event}");
            match &**event {
                "SessionStart" => {
                    assert!(output.json()["systemMessage"].to_string().contains("cargo install"))
                }
                _ => assert_eq!(output.stdout, ""),
            }
            count += 1;
        }
    }
    assert!(count >= 8);
    assert_eq!(
        read_toml(&project, ".codex/config.toml")["mcp_servers"]["briefgate"].get("required"),
        None
    );
}

#[test]
fn an_older_hook_gets_the_guard_and_keeps_what_the_user_changed() {
    for (old, is_guarded) in [
        ("briefgate hook claude", true),
        ("'/opt/my tools/briefgate' hook claude --rules docs 2>>log", true),
        ("BRIEFGATE_HOME=/tmp/state briefgate hook claude", true),
        ("npx -y briefgate hook claude", false),
    ] {
        let own = json!({"type": "command", "command": "./lint"});
        let group = json!({"matcher": "Bash", "hooks": [own, {"type": "command", "command": old, "timeout": 7}]});
        let project =
            project().file(FILES[0], &json!({"hooks": {"PreToolUse": [group]}}).to_string());
        run(&project, &["init", "--yes"]).expect(0, &[]);
        let mut groups = read_json(&project, FILES[0])["hooks"]["PreToolUse"].take();
        let new = groups[0]["hooks"][1].clone();
        assert!(new["command"].as_str().unwrap().trim_end_matches("\n}").ends_with(old));
        assert_eq!(without_briefgate("/bin/sh", &new).code == 0, is_guarded, "{new}");
        groups[0]["hooks"][1]["command"] = json!(old);
        assert_eq!(groups, json!([group]));
        run(&project, &["init"]).expect(0, &["nothing to change"]);
    }
}

#[test]
fn an_older_codex_entry_is_no_longer_required() {
    let entry = "[mcp_servers.briefgate]\ncommand = 'briefgate'\nargs = ['serve']\nrequired = true\ntool_timeout_sec = 7\n";
    let project = project().config("[servers.a]\ncommand = 'sh'").file(".codex/config.toml", entry);
    run(&project, &["init", "--yes"]).expect(0, &[]);
    let entry = json!({"command": "briefgate", "args": ["serve"], "tool_timeout_sec": 7, "startup_timeout_sec": 65});
    let expected = json!({"mcp_optional_startup_grace_ms": 0, "mcp_servers": {"briefgate": entry}});
    assert_eq!(read_toml(&project, ".codex/config.toml"), expected);
}

#[test]
fn an_older_plugin_is_replaced_with_its_command_kept_unless_it_has_other_edits() {
    let with_path = |text: &str| text.replace(r#"["briefgate", "#, r#"["/opt/briefgate", "#);
    let old = with_path(include_str!("fixtures/plugin-1.js.txt"));
    let project = project().file(".mcp.json", &servers(json!({}))).file(PLUGIN, &old);
    run(&project, &["init", "--yes"]).expect(0, &[]);
    assert_eq!(
        read(&project, PLUGIN),
        with_path(include_str!("../../../src/agents/opencode/plugin.js"))
    );

    let edited = old + "console.log('mine');\n";
    project.write(PLUGIN, &edited);
    run(&project, &["init", "--yes"]).expect(0, &["has edits of yours"]);
    assert_eq!(read(&project, PLUGIN), edited);
}

#[test]
fn an_edited_hook_gets_the_guard_or_a_note() {
    for (old, is_guarded) in [
        ("briefgate  hook  claude", true),
        ("cd \"$CLAUDE_PROJECT_DIR\" && briefgate hook claude", false),
        ("mise exec -- briefgate hook claude", false),
    ] {
        let hooks = json!({"hooks": {"PreToolUse": [{"hooks": [{"command": old}]}]}});
        let project = project().file(FILES[0], &hooks.to_string());
        let said = run(&project, &["init", "--yes"]).stdout;
        let groups = read_json(&project, FILES[0])["hooks"]["PreToolUse"].take();
        assert_eq!(groups.as_array().unwrap().len(), 1);
        let new = groups[0]["hooks"][0]["command"].as_str().unwrap();
        assert_eq!(new.contains("command -v briefgate >"), is_guarded, "{new}");
        assert_eq!(said.contains("hook for PreToolUse in .claude/settings.json"), !is_guarded);
    }
}
