//! What the common support lacks: modern peers, and both ends of HTTP.

mod front;
mod remote;

use std::io::BufRead;
use std::time::Duration;

use serde_json::{Value, json};

pub(super) use front::{Exchange, Front, Guest};
pub(super) use remote::{Remote, Speaks, Visit};

use crate::support::{Client, Line, Project, Server};

pub(super) const DEADLINE: Duration = Duration::from_secs(30);

pub(super) const MODERN: &str = "2026-07-28";
pub(super) const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
pub(super) const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
pub(super) const CLIENT: &str = "io.modelcontextprotocol/clientInfo";
pub(super) const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
pub(super) const SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";

pub(super) const DONE: &str =
    r#"{"resultType":"complete","content":[{"type":"text","text":"ok"}]}"#;

/// Stands for a result in [`Server::answer`], and makes the response an error.
const UNKNOWN_METHOD: &str = r#"null,"error":{"code":-32601,"message":"Method not found"}"#;

/// The capabilities of a client that can answer every question.
pub(super) fn able() -> Value {
    json!({"sampling": {}, "elicitation": {}, "roots": {}})
}

/// `params` with what a modern request needs and they lack.
pub(super) fn modern(mut params: Value) -> Value {
    let client = json!({"name": "test", "version": "1"});
    for (key, value) in [(VERSION, MODERN.into()), (CAPABILITIES, able()), (CLIENT, client)] {
        if params["_meta"][key].is_null() {
            params["_meta"][key] = value;
        }
    }
    params
}

/// A server on stdio that knows only `initialize`.
pub(super) fn legacy_server(project: &Project, name: &str) -> Server {
    let server = Server::new(project, name);
    server.answer("server/discover", UNKNOWN_METHOD);
    server
}

/// A server on stdio that knows only `server/discover`.
pub(super) fn modern_server(project: &Project, name: &str) -> Server {
    let server = Server::new(project, name);
    server.answer("initialize", UNKNOWN_METHOD);
    let all = json!({"tools": {}, "resources": {"subscribe": true}, "logging": {}});
    server.answer("server/discover", &discovery(all));
    server
}

pub(super) fn discovery(capabilities: Value) -> String {
    json!({"resultType": "complete", "supportedVersions": [MODERN], "capabilities": capabilities})
        .to_string()
}

pub(super) fn greeting(capabilities: Value) -> String {
    let info = json!({"name": "legacy", "version": "1"});
    json!({"protocolVersion": "2025-11-25", "capabilities": capabilities, "serverInfo": info})
        .to_string()
}

/// Opens a legacy session on stdio.
pub(super) fn initialize(client: &mut Client, capabilities: Value) -> Line {
    let response = client.request("initialize", hello("test", "2025-11-25", capabilities));
    client.notify("notifications/initialized", json!({}));
    response
}

pub(super) fn hello(name: &str, revision: &str, capabilities: Value) -> Value {
    let info = json!({"name": name, "version": "1"});
    json!({"protocolVersion": revision, "capabilities": capabilities, "clientInfo": info})
}

pub(super) fn request(id: impl Into<Value>, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "method": method, "params": params})
}

pub(super) fn notification(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "method": method, "params": params})
}

pub(super) fn log(level: &str) -> Value {
    notification("notifications/message", json!({"level": level, "data": "a line"}))
}

pub(super) fn result(request: &Line, result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": request.json["id"], "result": result})
}

pub(super) fn error(request: &Line, code: i32) -> Value {
    let error = json!({"code": code, "message": "it went wrong", "data": {"n": 1}});
    json!({"jsonrpc": "2.0", "id": request.json["id"], "error": error})
}

fn line(raw: String) -> Line {
    Line { json: serde_json::from_str(&raw).unwrap_or_default(), raw }
}

/// An HTTP message up to its body.
#[derive(Debug, Clone)]
pub(super) struct Head {
    /// The words of the first line.
    start: Vec<String>,
    headers: Vec<(String, String)>,
}

impl Head {
    fn read(reader: &mut impl BufRead) -> Option<Self> {
        let mut lines = reader.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let start = lines.next()?.split(' ').map(str::to_owned).collect();
        let header = |line: String| {
            let (name, value) = line.split_once(':')?;
            Some((name.to_lowercase(), value.trim().to_owned()))
        };
        Some(Self { start, headers: lines.filter_map(header).collect() })
    }

    pub(super) fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    /// As many bytes as `Content-Length` says, so a wrong length fails every test that reads one.
    fn body(&self, reader: &mut impl BufRead) -> Line {
        let mut body = vec![0; self.header("content-length").map_or(0, |own| own.parse().unwrap())];
        reader.read_exact(&mut body).unwrap();
        line(String::from_utf8(body).unwrap())
    }
}
