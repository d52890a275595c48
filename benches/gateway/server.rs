//! An MCP server that does next to nothing, so that what is measured is the gateway. It is this
//! program again, with one of two arguments.

use std::io::{BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::process::Command;

use anyhow::Context;
use briefgate_wire::{Json, Message, quote};
use serde_json::{Value, json};

use crate::http::Socket;
use crate::synthetic::{TOOLS, file_of};

/// A number of further tools to list may follow.
pub(crate) const ON_STDIO: &str = "be-the-server";
/// A port follows.
pub(crate) const ON_HTTP: &str = "be-the-server-on";
pub(crate) const REVISION: &str = "2025-11-25";
/// The text of a result, unless the arguments ask for another.
pub(crate) const DONE: &str = "done";

struct Server {
    tools: String,
    /// The last large result, and the size that was asked for.
    large: (usize, String),
}

pub(crate) fn command() -> std::io::Result<Command> {
    let mut command = Command::new(std::env::current_exe()?);
    command.arg(ON_STDIO);
    Ok(command)
}

pub(crate) fn serve_stdio(arguments: &[String]) -> anyhow::Result<()> {
    let mut server = Server::new(arguments.first().map_or(Ok(0), |count| count.parse())?);
    let mut output = std::io::stdout().lock();
    for line in BufReader::with_capacity(1 << 16, std::io::stdin()).split(b'\n') {
        if let Some(response) = server.respond(line?) {
            output.write_all((response + "\n").as_bytes())?;
        }
    }
    Ok(())
}

pub(crate) fn serve_http(arguments: &[String]) -> anyhow::Result<()> {
    let port: u16 = arguments.first().context("no port")?.parse()?;
    for stream in TcpListener::bind((Ipv4Addr::LOCALHOST, port))?.incoming() {
        let (mut socket, mut server) = (Socket::new(stream?)?, Server::new(0));
        std::thread::spawn(move || {
            while let Ok((.., body)) = socket.read() {
                let response = server.respond(body.into()).unwrap_or_default();
                _ = socket
                    .write("HTTP/1.1 200 OK\r\ncontent-type: application/json\r\n", &response);
            }
        });
    }
    Ok(())
}

impl Server {
    fn new(further_tools: usize) -> Self {
        let tools = TOOLS.map(|name| json!({"name": name, "inputSchema": {"type": "object"}}));
        let tools: Value = tools.into_iter().chain((0..further_tools).map(made_up_tool)).collect();
        Self { tools: json!({"tools": tools}).to_string(), large: (0, String::new()) }
    }

    fn respond(&mut self, request: Vec<u8>) -> Option<String> {
        let request = Message::parse(request, 64).ok()?;
        let id = request.id()?.raw();
        let reply = |key, value: &str| format!(r#"{{"jsonrpc":"2.0","id":{id},"{key}":{value}}}"#);
        Some(match request.method() {
            "tools/call" => reply("result", &self.call(request.params()?)),
            "tools/list" => reply("result", &self.tools),
            "initialize" => {
                let info = json!({"name": "bench", "version": "1"});
                let greeting = json!({"protocolVersion": REVISION, "capabilities": {"tools": {}}, "serverInfo": info});
                reply("result", &greeting.to_string())
            }
            "ping" => reply("result", "{}"),
            _ => reply("error", r#"{"code":-32601,"message":"unknown method"}"#),
        })
    }

    /// `bytes` asks for a file of that size, `result` for that very result, and `echo` for the
    /// request's `params` as they arrived.
    fn call(&mut self, params: Json<'_>) -> String {
        let result =
            |text: &str| format!(r#"{{"content":[{{"type":"text","text":{}}}]}}"#, quote(text));
        for (name, value) in params.get("arguments").into_iter().flat_map(Json::members) {
            match (name.bytes(), value.as_u64()) {
                (br#""bytes""#, Some(bytes)) => {
                    if self.large.0 != bytes as usize {
                        self.large = (bytes as usize, result(&file_of(bytes as usize)));
                    }
                    return self.large.1.clone();
                }
                (br#""result""#, _) => return value.as_str().unwrap_or_default().into_owned(),
                (br#""echo""#, _) => return result(&params.raw()),
                _ => {}
            }
        }
        result(DONE)
    }
}

/// Of about 600 bytes.
fn made_up_tool(number: usize) -> Value {
    let text = json!({"type": "string", "description": "What it is for. ".repeat(6)});
    let schema = json!({"type": "object", "properties": {"path": text, "query": text}});
    json!({"name": format!("made_up_{number}"), "description": "What it does. ".repeat(15), "inputSchema": schema})
}
