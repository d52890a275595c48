//! Putting briefgate in front of a project: client configs, `init` and `doctor`.

mod clients;
mod dialects;
mod doctor;
mod environment;
mod guards;
mod hooks;
mod init;
mod limits;
mod permissions;
mod schema;
mod secrets;
mod undo;

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use jsonc_parser::cst::CstRootNode;
use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::support::{Client, Output, Project};

/// A project with the small server in it, and a user whose home folder is `.user` there.
fn project() -> Project {
    Project::new().file("server.sh", include_str!("server.sh"))
}

/// An entry for that server, which answers with `word`.
fn server(word: &str) -> Value {
    json!({"command": "sh", "args": ["server.sh", word]})
}

/// As it runs for a user who has installed briefgate.
fn command(project: &Project, args: &[&str]) -> Command {
    let installed = Path::new(env!("CARGO_BIN_EXE_briefgate")).parent().unwrap().display();
    let mut command = project.command(args);
    command.env("HOME", project.path(".user")).env_remove("MODE").env_remove("KEY");
    command.env("PATH", format!("{installed}:{}", std::env::var("PATH").unwrap()));
    command
}

fn run(project: &Project, args: &[&str]) -> Output {
    Output::of(&mut command(project, args))
}

fn connect(command: &mut Command) -> Client {
    let mut client = Client::spawn(command);
    client.initialize();
    client
}

/// A JSON config with these servers.
fn servers(servers: Value) -> String {
    format!("{:#}\n", json!({"mcpServers": servers}))
}

/// Starts our entry in a JSON config as its client would.
fn start(project: &Project, file: &str, table: &str) -> Client {
    let entry = &read_json(project, file)[table]["briefgate"];
    let is_shared = !file.starts_with(".user");
    assert_eq!(
        entry["command"],
        if is_shared { "briefgate" } else { env!("CARGO_BIN_EXE_briefgate") }
    );
    let root = project.path("").display().to_string();
    let text = |value: &Value| value.as_str().unwrap().replace("${workspaceFolder}", &root);
    let mut command = command(project, &[]);
    command.args(entry["args"].as_array().unwrap().iter().map(text));
    connect(command.envs(entry["env"].as_object().into_iter().flatten().map(|(k, v)| (k, text(v)))))
}

fn read_toml(project: &Project, path: &str) -> Value {
    toml::from_str(&read(project, path)).unwrap()
}

fn read(project: &Project, path: &str) -> String {
    std::fs::read_to_string(project.path(path)).unwrap()
}

fn read_json(project: &Project, path: &str) -> Value {
    let text = read(project, path);
    let root = CstRootNode::parse(text.trim_start_matches('\u{feff}'), &Default::default());
    root.unwrap().to_serde_value().unwrap()
}

/// Every file with its text, and every folder, other than briefgate's own state.
fn snapshot(project: &Project) -> BTreeMap<String, Option<String>> {
    let walk =
        WalkDir::new(project.path("")).into_iter().filter_entry(|e| e.file_name() != ".home");
    let entry = |entry: walkdir::DirEntry| {
        let path = entry.path().strip_prefix(project.path("")).unwrap().display().to_string();
        (path, std::fs::read_to_string(entry.path()).ok())
    };
    walk.map(Result::unwrap).map(entry).collect()
}

/// A project that uses every client, and has a secret.
fn busy_project() -> Project {
    let mut secret = server("claude");
    secret["env"] = json!({"KEY": "canary"});
    let claude = format!("\u{feff}{:#}\n", json!({"mcpServers": {"notes": secret}}));
    project()
        .file(".mcp.json", &claude.replace('\n', "\r\n"))
        .file(".claude/settings.json", r#"{"permissions": {"deny": ["mcp__notes__delete"]}}"#)
        .file(".cursor/mcp.json", &json!({"mcpServers": {"notes": server("cursor")}}).to_string())
        .file(".vscode/mcp.json", r#"{"servers": {"a": {"command": "sh" /* why */},},}"#)
        .file(".gemini/settings.json", &json!({"mcpServers": {"g": server("gemini")}}).to_string())
        .file(".codex/config.toml", "model = 'm'\n\n[mcp_servers.c] # why\ncommand = 'sh'")
        .file("opencode.json", r#"{"mcp": {"o": {"type": "local", "command": ["sh"]}}}"#)
        .file("AGENTS.md", "Be brief.")
}
