//! A hook of the user's fires after `init` as it did before, or its server stays.

use serde_json::{Value, json};

use super::{project, run, server, servers};
use crate::support::Project;

const CLAUDE: &str = ".claude/settings.json";

fn hooks(event: &str, groups: Value) -> String {
    json!({"hooks": {event: groups}}).to_string()
}

fn matching(matcher: &str) -> Value {
    json!({"matcher": matcher, "hooks": [{"type": "command", "command": "guard"}]})
}

/// The servers that move, of `db` and `web-ui`.
#[track_caller]
fn moved(project: &Project) -> String {
    let output = run(project, &["init", "--dry-run"]);
    output.expect(0, &[]);
    let line =
        output.stdout.split("behind briefgate:\n").nth(1).and_then(|rest| rest.lines().next());
    line.map_or("", |line| line.rsplit("): ").next().unwrap()).to_owned()
}

fn with_servers(file: &str) -> Project {
    project().file(file, &servers(json!({"db": server("x"), "web-ui": server("x")})))
}

#[test]
fn a_server_moves_only_if_each_matcher_still_takes_its_tools() {
    for (matcher, expected) in [
        ("mcp__[^_]+__delete.*", ""),
        ("mcp__(db|crm)__.*", "web-ui"),
        ("^mcp__d", "web-ui"),
        ("Bash, mcp__web-ui__click", "db"),
        ("^(?!Read)", ""),
        ("mcp__.*__delete.*", "db, web-ui"),
        ("mcp__.*", "db, web-ui"),
        ("*", "db, web-ui"),
        ("Edit|Write", "db, web-ui"),
        ("mcp__dbx__.*", "db, web-ui"),
        ("mcp__(briefgate__)?db__.*", "db, web-ui"),
    ] {
        let project = with_servers(".mcp.json")
            .file(CLAUDE, &hooks("PreToolUse", json!([matching(matcher)])));
        assert_eq!(moved(&project), expected, "{matcher}");
    }
    let both = json!([matching("mcp__db__drop"), matching("mcp__briefgate__db__drop")]);
    assert_eq!(
        moved(&with_servers(".mcp.json").file(CLAUDE, &hooks("PostToolUse", both))),
        "db, web-ui"
    );
}

#[test]
fn a_guard_is_found_wherever_it_picks_tools_by_name() {
    let running = |matcher: &str, hook: Value| {
        hooks("PreToolUse", json!([{"matcher": matcher, "hooks": [hook]}]))
    };
    let script =
        |matcher| running(matcher, json!({"command": "\"$CLAUDE_PROJECT_DIR\"/bin/guard.sh"}));
    let plugin = ".user/.claude/plugins/cache/market/name/1.0/hooks/hooks.json";
    let agent = "---\nhooks:\n  PreToolUse:\n    - matcher: \"mcp__(db|crm)__.*\"\n---\n";
    for (files, expected) in [
        (
            vec![(CLAUDE, running("*", json!({"command": "guard", "if": "mcp__db__delete_row"})))],
            "web-ui",
        ),
        (
            vec![(CLAUDE, running("*", json!({"command": "guard", "if": "Bash(git *)"})))],
            "db, web-ui",
        ),
        (
            vec![(
                CLAUDE,
                running("Write", json!({"type": "mcp_tool", "server": "db", "tool": "log"})),
            )],
            "web-ui",
        ),
        (
            vec![
                (CLAUDE, script("mcp__.*")),
                ("bin/guard.sh", "case $t in mcp__db__*) exit 2;; esac".into()),
            ],
            "web-ui",
        ),
        (
            vec![(CLAUDE, script("")), ("bin/guard.sh", "if 'mcp' in t: t.split('__')[1]".into())],
            "",
        ),
        (
            vec![(CLAUDE, script("")), ("bin/guard.sh", "t.startswith('mcp__')".into())],
            "db, web-ui",
        ),
        (
            vec![(CLAUDE, script("Bash")), ("bin/guard.sh", "echo Use mcp__db__query".into())],
            "db, web-ui",
        ),
        (
            vec![(
                ".user/.claude/settings.json",
                hooks("PermissionRequest", json!([matching("^mcp__db")])),
            )],
            "web-ui",
        ),
        (vec![(plugin, hooks("PreToolUse", json!([matching("mcp__db__.*")])))], "web-ui"),
        (vec![(".claude/agents/a.md", agent.into())], "web-ui"),
        (vec![(".claude/agents/a.md", "---\nmcpServers: [db]\n---\n".into())], "web-ui"),
    ] {
        let project = with_servers(".mcp.json");
        files.iter().for_each(|(path, text)| project.write(path, text));
        assert_eq!(moved(&project), expected, "{files:?}");
    }
}

#[test]
fn each_clients_guards_are_read_by_its_own_names() {
    let codex = "[mcp_servers.db]\ncommand = 'sh'\n[mcp_servers.web-ui]\ncommand = 'sh'\n";
    let guard = hooks("PreToolUse", json!([matching("mcp__web_ui__.*")]));
    assert_eq!(
        moved(&project().file(".codex/config.toml", codex).file(".codex/hooks.json", &guard)),
        "db"
    );

    let guard = hooks("BeforeTool", json!([matching("mcp_db_drop")]));
    assert_eq!(
        moved(&with_servers(".gemini/settings.json").file(".user/.gemini/settings.json", &guard)),
        "web-ui"
    );

    let guard = hooks("beforeMCPExecution", json!([{"command": "guard"}]));
    assert_eq!(moved(&with_servers(".cursor/mcp.json").file(".cursor/hooks.json", &guard)), "");

    let local = json!({"type": "local", "command": ["sh"]});
    let project = project()
        .file("opencode.json", &json!({"mcp": {"db": local, "web-ui": local}}).to_string())
        .file(".opencode/plugins/guard.ts", r#"if (input.tool === "db_drop") throw new Error();"#);
    assert_eq!(moved(&project), "web-ui");
}

fn running(command: &str) -> Project {
    let group = json!({"matcher": "mcp__.*", "hooks": [{"command": command}]});
    with_servers(".mcp.json").file(CLAUDE, &hooks("PreToolUse", json!([group])))
}

#[test]
fn a_guards_script_is_found_however_it_is_started_and_the_note_names_it() {
    for (command, script) in [
        (r#""$CLAUDE_PROJECT_DIR/my hooks/g.sh""#, "my hooks/g.sh"),
        (r#""$CLAUDE_PROJECT_DIR"/my\ hooks/g.sh; true"#, "my hooks/g.sh"),
        ("cd tools && python3 g.py", "tools/g.py"),
        ("uv run --directory $CLAUDE_PROJECT_DIR/tools g.py", "tools/g.py"),
        ("python3 -m tools.g", "tools/g.py"),
        ("python3 -m tools", "tools/__main__.py"),
        ("npm run guard", "tools/g.js"),
        ("python3 bin/reader.py", "bin/denied.json"),
        ("python3 bin/reader.py", "bin/policy.py"),
    ] {
        let project = running(command)
            .file("package.json", r#"{"scripts": {"guard": "node tools/g.js"}}"#)
            .file("bin/reader.py", "import policy\nopen(here / 'denied.json')")
            .file(script, r#"t.startswith("mcp__") and t in ["mcp__db__drop"]"#);
        assert_eq!(moved(&project), "web-ui", "{command}");
        run(&project, &["init", "--dry-run"]).expect(0, &[&format!(", in {script}, picks")]);
    }
}

#[test]
fn a_server_stays_if_a_guard_puts_names_together() {
    for text in [r#"f"mcp__{s}__""#, "`mcp__${s}__drop`", "'mcp__%s__' % s", "'mcp__' + s"] {
        assert_eq!(moved(&running("./g").file("g", text)), "", "{text}");
    }
}

#[test]
fn a_hook_that_sees_a_moved_servers_tools_is_named_with_what_was_read_of_it() {
    let hook = "a hook at .claude/settings.json:1 is given the tools of `db`, `web-ui`";
    run(&running("guard"), &["init", "--dry-run"]).expect(0, &[hook, "no script", "old names"]);
    run(&running("./g").file("g", "true"), &["init", "--dry-run"]).expect(0, &[hook, "only g,"]);

    let ours = running("briefgate hook claude");
    let other = running("").file(CLAUDE, &hooks("PreToolUse", json!([matching("Bash")])));
    for project in [ours, other] {
        assert!(!run(&project, &["init", "--dry-run"]).stdout.contains("a hook at"));
    }
}

#[test]
fn the_scripts_of_vs_codes_hooks_are_read() {
    let config = json!({"servers": {"db": server("x"), "web-ui": server("x")}}).to_string();
    let guard = hooks("preToolUse", json!([{"bash": "./g.sh", "cwd": "tools"}]));
    for name in ["mcp_db_drop", "mcp__db__drop"] {
        let project = project()
            .file(".vscode/mcp.json", &config)
            .file(".github/hooks/guard.json", &guard)
            .file("tools/g.sh", name);
        assert_eq!(moved(&project), "web-ui", "{name}");
    }
}
