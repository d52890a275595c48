//! A scripted server behind a URL. It answers the handshake and the tool list by itself, and hands
//! the test the rest.

use std::io::{BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};

use parking_lot::Mutex;
use serde_json::json;

use super::{DEADLINE, Head, VERSION, discovery, error, greeting};
use crate::support::{Line, tools};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Speaks {
    /// With sessions, which it numbers from `s1`.
    Legacy,
    Modern,
    /// Nothing by itself: the test gets every request.
    Nothing,
}

pub(crate) struct Remote {
    pub(crate) origin: String,
    state: Arc<Mutex<State>>,
    visits: Receiver<Visit>,
}

struct State {
    speaks: Speaks,
    tools: String,
    /// Every request, whoever answered it.
    seen: Vec<(Head, Line)>,
    interceptor: Box<dyn FnMut(Visit) -> Option<Visit> + Send>,
}

/// One request, on a socket of its own. Dropping it hangs up.
pub(crate) struct Visit {
    pub(crate) head: Head,
    pub(crate) body: Line,
    socket: TcpStream,
}

impl Remote {
    pub(crate) fn new(speaks: Speaks) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new(State {
            speaks,
            tools: tools(&["t"]),
            seen: Vec::new(),
            interceptor: Box::new(Some),
        }));
        let (sender, visits) = mpsc::channel();
        let shared = Arc::clone(&state);
        std::thread::spawn(move || {
            for socket in listener.incoming().map_while(Result::ok) {
                let (state, sender) = (Arc::clone(&shared), sender.clone());
                std::thread::spawn(move || {
                    let visit = Visit::read(socket)?;
                    sender.send(state.lock().answer(visit)?).ok()
                });
            }
        });
        Self { origin, state, visits }
    }

    /// Its table for `briefgate.toml`, as the server `s`.
    pub(crate) fn entry(&self) -> String {
        format!("[servers.s]\nurl = \"{}/mcp\"\n", self.origin)
    }

    pub(crate) fn speak(&self, speaks: Speaks) {
        self.state.lock().speaks = speaks;
    }

    /// From now on this sees each request first, and gives back those that it does not deal with.
    pub(crate) fn intercept(&self, first: impl FnMut(Visit) -> Option<Visit> + Send + 'static) {
        self.state.lock().interceptor = Box::new(first);
    }

    pub(crate) fn list(&self, tools: impl ToString) {
        self.state.lock().tools = tools.to_string();
    }

    /// The next request that it did not answer by itself.
    #[track_caller]
    pub(crate) fn next(&self) -> Visit {
        self.visits.recv_timeout(DEADLINE).expect("the remote server got nothing")
    }

    /// The requests so far with this method, of HTTP or of MCP.
    pub(crate) fn seen(&self, method: &str) -> Vec<Head> {
        self.state.lock().with(method).cloned().collect()
    }
}

impl State {
    /// Gives the request back if it is for the test.
    fn answer(&mut self, visit: Visit) -> Option<Visit> {
        self.seen.push((visit.head.clone(), visit.body.clone()));
        let visit = (self.interceptor)(visit)?;
        let is_modern = visit.body.json["params"]["_meta"][VERSION].is_string();
        let method = visit.asks().to_owned();
        match (self.speaks, method.as_str()) {
            (Speaks::Nothing, _) => return Some(visit),
            (_, "GET") => visit.reply(405, &[], ""),
            (Speaks::Legacy, "initialize") => {
                let session = format!("s{}", self.with("initialize").count());
                let body = visit.response(&greeting(json!({"tools": {}, "logging": {}})));
                visit.reply(200, &[("mcp-session-id", &session)], body);
            }
            (Speaks::Legacy, _) if visit.head.header("mcp-session-id").is_none() => {
                visit.reply(400, &[], "No session");
            }
            (Speaks::Legacy, "notifications/initialized") => visit.reply(202, &[], ""),
            (Speaks::Legacy, "DELETE") => visit.reply(200, &[], ""),
            (Speaks::Modern, _) if !is_modern => {
                let body = error(&visit.body, -32020).to_string();
                visit.reply(400, &[], body);
            }
            (Speaks::Modern, "server/discover") => visit.respond(&discovery(json!({"tools": {}}))),
            (_, "tools/list") => visit.respond(&self.tools),
            _ => return Some(visit),
        }
        None
    }

    fn with(&self, method: &str) -> impl Iterator<Item = &Head> {
        let has_it = move |(head, body): &&(Head, Line)| {
            head.start[0] == method || body.json["method"] == method
        };
        self.seen.iter().filter(has_it).map(|(head, _)| head)
    }
}

impl Visit {
    fn read(socket: TcpStream) -> Option<Self> {
        socket.set_read_timeout(Some(DEADLINE)).unwrap();
        let mut reader = BufReader::new(&socket);
        let head = Head::read(&mut reader)?;
        Some(Self { body: head.body(&mut reader), head, socket })
    }

    pub(crate) fn method(&self) -> &str {
        &self.head.start[0]
    }

    /// Its MCP method, or else its HTTP method.
    pub(crate) fn asks(&self) -> &str {
        self.body.json["method"].as_str().unwrap_or(self.method())
    }

    pub(crate) fn path(&self) -> &str {
        &self.head.start[1]
    }

    /// The response to this request that has this result.
    pub(crate) fn response(&self, result: &str) -> String {
        format!(r#"{{"jsonrpc":"2.0","id":{},"result":{result}}}"#, self.body.json["id"])
    }

    pub(crate) fn respond(self, result: &str) {
        let body = self.response(result);
        self.reply(200, &[("content-type", "application/json")], body);
    }

    pub(crate) fn reply(mut self, status: u16, headers: &[(&str, &str)], body: impl AsRef<[u8]>) {
        let length = body.as_ref().len().to_string();
        self.begin(status, &[headers, &[("content-length", &length)]].concat());
        self.write(body);
    }

    /// Answers with an event stream, which lasts until this is dropped.
    pub(crate) fn stream(mut self) -> Self {
        self.begin(200, &[("content-type", "text/event-stream")]);
        self
    }

    pub(crate) fn event(&mut self, message: impl std::fmt::Display) {
        self.write(format!("data: {message}\n\n"));
    }

    pub(crate) fn write(&mut self, bytes: impl AsRef<[u8]>) {
        _ = self.socket.write_all(bytes.as_ref());
    }

    /// Returns when briefgate has hung up.
    #[track_caller]
    pub(crate) fn expect_hang_up(mut self) {
        let read = self.socket.read(&mut [0]).map_err(|error| error.kind());
        assert!(matches!(read, Ok(0) | Err(std::io::ErrorKind::ConnectionReset)), "{read:?}");
    }

    fn begin(&mut self, status: u16, headers: &[(&str, &str)]) {
        let headers: String =
            headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        self.write(format!("HTTP/1.1 {status} Scripted\r\nconnection: close\r\n{headers}\r\n"));
    }
}
