//! What a client says, on any transport.

use anyhow::{Context, ensure};
use briefgate_wire::Message;
use serde_json::{Map, Value, json};

use crate::process::Process;
use crate::server::{self, REVISION};
use crate::synthetic::{Call, TOOLS};

/// Rules that find no room in one briefing come with a later one.
const MOST_BRIEFINGS_A_CALL: usize = 10;

pub(crate) trait Transport {
    fn notify(&mut self, message: &str) -> anyhow::Result<()>;

    /// Any number of requests may be in flight.
    fn send(&mut self, request: &str) -> anyhow::Result<()>;

    /// The response to one of them. Notifications are passed over.
    fn receive(&mut self) -> anyhow::Result<String>;

    /// Lets go of connections, which a server may close while they lie idle.
    fn rest(&mut self) {}
}

pub(crate) struct Client {
    pub(crate) transport: Box<dyn Transport>,
    pub(crate) process: Process,
    /// What the gateway puts before a tool's name.
    pub(crate) prefix: &'static str,
    last_id: u64,
}

impl Client {
    pub(crate) fn greet(transport: Box<dyn Transport>, process: Process) -> anyhow::Result<Self> {
        let mut client = Self { transport, process, prefix: "", last_id: 0 };
        let info = json!({"name": "bench", "version": "1"});
        let params = json!({"protocolVersion": REVISION, "capabilities": {}, "clientInfo": info});
        let response = client.request("initialize", &params.to_string())?;
        ensure!(response.contains("protocolVersion"), "the handshake failed: {response}");
        client.transport.notify(r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#)?;
        Ok(client)
    }

    /// A request and its id.
    pub(crate) fn prepare(&mut self, method: &str, params: &str) -> (u64, String) {
        self.last_id += 1;
        let id = self.last_id;
        (id, format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{params}}}"#))
    }

    pub(crate) fn request(&mut self, method: &str, params: &str) -> anyhow::Result<String> {
        let (_, request) = self.prepare(method, params);
        self.transport.send(&request)?;
        self.transport.receive()
    }

    /// The `params` of a call, in the session's own conversation or in a numbered one.
    pub(crate) fn params(&self, call: &Call, conversation: Option<usize>) -> String {
        let arguments: Map<_, _> =
            call.arguments.iter().map(|(name, value)| ((*name).to_owned(), json!(value))).collect();
        let mut params = self.params_with(call.tool, arguments.into());
        if let Some(number) = conversation {
            params["_meta"] = json!({"briefgate/conversation": number.to_string()});
        }
        params.to_string()
    }

    pub(crate) fn params_with(&self, tool: &str, arguments: Value) -> Value {
        json!({"name": format!("{}{tool}", self.prefix), "arguments": arguments})
    }

    /// A conversation's first call, which must bring the rule that it was made from.
    pub(crate) fn call_gated(&mut self, call: &Call) -> anyhow::Result<()> {
        check_briefed(&self.request("tools/call", &self.params(call, None))?, call)
    }

    /// A call that nothing may be added to.
    pub(crate) fn call_plain(&mut self) -> anyhow::Result<()> {
        let params = self.params_with(TOOLS[0], json!({})).to_string();
        check_text(self.request("tools/call", &params)?, server::DONE).map(drop)
    }

    /// Repeats a call until nothing comes with its result.
    pub(crate) fn settle(&mut self, params: &str) -> anyhow::Result<()> {
        for _ in 0..MOST_BRIEFINGS_A_CALL {
            if !self.request("tools/call", params)?.contains("[briefgate]") {
                return Ok(());
            }
        }
        anyhow::bail!("the briefings do not end")
    }
}

pub(crate) fn check_briefed(response: &str, call: &Call) -> anyhow::Result<()> {
    let is_whole = response.contains(&format!(r"---\n\n{}", server::DONE));
    let has_rule = response.contains(&format!("## Rule: {}", call.rule));
    ensure!(is_whole && has_rule, "not briefed: {response}");
    Ok(())
}

/// The id of a response whose result is just this text.
pub(crate) fn check_text(response: String, expected: &str) -> anyhow::Result<u64> {
    let response = Message::parse(response.into(), 16).ok().context("the reply is no message")?;
    let block = response.result().and_then(|result| result.get("content")?.elements().next());
    let is_right = block.and_then(|block| block.text("text")).is_some_and(|own| own == expected);
    ensure!(is_right, "the reply is wrong: {:.300}", response.json().raw());
    response.id().and_then(|id| id.as_u64()).context("the reply has no id")
}
