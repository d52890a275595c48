//! A test plays both ends: the client on briefgate's stdio, and the servers behind it. Every wait is
//! for an event, and the deadline only turns a hang into a failure.

mod client;
mod hook;
mod project;
mod server;

use std::time::{Duration, Instant};

use serde_json::{Value, json};

pub(crate) use client::Client;
pub(crate) use hook::{before, context, deny, refusal, shell, with};
pub(crate) use project::{Output, Project};
pub(crate) use server::Server;

const DEADLINE: Duration = Duration::from_secs(30);

pub(crate) const OK: &str = r#"{"content":[{"type":"text","text":"ok"}]}"#;
pub(crate) const ALWAYS: &str = "---\nalways: true\n---\nALWAYS-RULE";

/// A message as it was on the wire, and as JSON (null if serde_json cannot read it).
#[derive(Debug, Clone)]
pub(crate) struct Line {
    pub(crate) raw: String,
    pub(crate) json: Value,
}

impl Line {
    fn new(raw: String) -> Self {
        Self { json: serde_json::from_str(&raw).unwrap_or_default(), raw }
    }

    /// The first text of a tool's result.
    #[track_caller]
    pub(crate) fn text(&self) -> &str {
        self.json["result"]["content"][0]["text"]
            .as_str()
            .unwrap_or_else(|| panic!("no text in {}", self.raw))
    }

    #[track_caller]
    pub(crate) fn error(&self) -> &str {
        self.json["error"]["message"].as_str().unwrap_or_else(|| panic!("no error in {}", self.raw))
    }

    /// One field of each item of a list result.
    #[track_caller]
    pub(crate) fn each(&self, list: &str, field: &str) -> Vec<&str> {
        let items = self.json["result"][list]
            .as_array()
            .unwrap_or_else(|| panic!("no {list} in {}", self.raw));
        items.iter().map(|item| item[field].as_str().unwrap()).collect()
    }
}

/// An initialized client, and the one server behind briefgate.
pub(crate) struct Pair {
    pub(crate) client: Client,
    pub(crate) server: Server,
    pub(crate) project: Project,
}

impl Pair {
    /// With the server given after `--`.
    pub(crate) fn new(project: Project) -> Self {
        Self::with(project, &[], |_| ())
    }

    pub(crate) fn with(project: Project, flags: &[&str], prepare: impl FnOnce(&Server)) -> Self {
        let server = Server::new(&project, "s");
        prepare(&server);
        let mut client = server.behind(&project, flags);
        client.initialize();
        Self { client, server, project }
    }

    /// With the server in `briefgate.toml` as `s`, followed by `more`.
    pub(crate) fn configured(project: Project, more: &str) -> Self {
        let server = Server::new(&project, "s");
        let project = project.config(&format!("{}{more}", server.entry()));
        let mut client = project.serve(&[]);
        client.initialize();
        Self { client, server, project }
    }

    /// A whole call, to which the server answers `result`.
    pub(crate) fn exchange(&mut self, params: Value, result: &str) -> Line {
        let id = self.client.send("tools/call", params);
        self.server.respond(&self.server.next(), result);
        self.client.response(id)
    }

    pub(crate) fn call(&mut self, tool: &str, arguments: Value) -> Line {
        self.exchange(json!({"name": tool, "arguments": arguments}), OK)
    }
}

/// One of our texts, without the mark that it must begin with.
#[track_caller]
pub(crate) fn unmarked(text: &str) -> &str {
    &text.strip_prefix("[briefgate] ").unwrap_or_else(|| panic!("no mark in {text}"))
        ["xxxxxxxx ".len()..]
}

pub(crate) fn tools(names: &[&str]) -> String {
    let tools: Value =
        names.iter().map(|name| json!({"name": name, "inputSchema": {"type": "object"}})).collect();
    json!({"tools": tools}).to_string()
}

/// For what gives no event to wait on, such as the end of a process that is not our child.
#[track_caller]
pub(crate) fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < DEADLINE, "it never came to be that {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}
