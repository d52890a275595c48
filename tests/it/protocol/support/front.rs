//! briefgate's own HTTP endpoint, from the side of its clients.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use super::{
    CLIENT, DEADLINE, Head, MODERN, able, hello, legacy_server, line, modern, notification, request,
};
use crate::support::{Client, Line, Project, Server};

/// A running `briefgate serve --http`.
pub(crate) struct Front {
    process: Client,
    address: String,
}

/// One client of a [`Front`]: a legacy one if it has a session.
pub(crate) struct Guest<'a> {
    front: &'a Front,
    name: &'a str,
    pub(crate) session: Option<String>,
}

/// A request that has been sent, on a socket of its own. Dropping it hangs up.
pub(crate) struct Exchange {
    socket: BufReader<TcpStream>,
    head: Option<Head>,
}

impl Front {
    pub(crate) fn start(project: &Project) -> Self {
        let mut process = project.serve(&["--http", "127.0.0.1:0"]);
        let log = process.log_until("listening on http://");
        let (_, url) = log.rsplit_once("http://").unwrap();
        Self { address: url.split('/').next().unwrap().to_owned(), process }
    }

    /// In front of one legacy server, `s`, whose table in the config is followed by `more`.
    pub(crate) fn with_server(project: Project, more: &str) -> (Project, Server, Self) {
        let server = legacy_server(&project, "s");
        let project = project.config(&(server.entry() + more));
        let front = Self::start(&project);
        (project, server, front)
    }

    /// Has it read its config again, and returns what it logged.
    pub(crate) fn reload(&mut self) -> String {
        self.process.signal(rustix::process::Signal::HUP);
        self.process.log_until("reloaded the config")
    }

    pub(crate) fn legacy<'a>(&'a self, name: &'a str) -> Guest<'a> {
        self.legacy_as(name, "2025-11-25", able())
    }

    pub(crate) fn legacy_as<'a>(&'a self, name: &'a str, revision: &str, can: Value) -> Guest<'a> {
        let mut opening = self.post(&[], request(0, "initialize", hello(name, revision, can)));
        let session = opening.head().header("mcp-session-id").unwrap().to_owned();
        assert_eq!(opening.next().json["result"]["protocolVersion"], revision);
        let guest = Guest { front: self, name, session: Some(session) };
        assert_eq!(guest.post(notification("notifications/initialized", json!({}))).status(), 202);
        guest
    }

    pub(crate) fn modern<'a>(&'a self, name: &'a str) -> Guest<'a> {
        Guest { front: self, name, session: None }
    }

    pub(crate) fn post(&self, headers: &[(&str, &str)], body: impl ToString) -> Exchange {
        self.send("POST /mcp", headers, &body.to_string())
    }

    /// The usual headers are added, unless `headers` has them or, for the length, a framing of its own.
    pub(crate) fn send(&self, target: &str, headers: &[(&str, &str)], body: &str) -> Exchange {
        let length = body.len().to_string();
        let has = |name| headers.iter().any(|&(own, _)| own == name);
        let usual = [
            ("host", self.address.as_str()),
            ("content-type", "application/json"),
            ("accept", "application/json, text/event-stream"),
            ("connection", "close"),
            ("content-length", &length),
        ];
        let usual = usual.iter().filter(|&&(name, _)| {
            !(has(name) || name == "content-length" && has("transfer-encoding"))
        });
        let headers = usual.chain(headers).map(|(name, value)| format!("{name}: {value}\r\n"));
        let text = format!("{target} HTTP/1.1\r\n{}\r\n{body}", headers.collect::<String>());
        let mut socket = TcpStream::connect(&self.address).unwrap();
        socket.set_read_timeout(Some(DEADLINE)).unwrap();
        socket.write_all(text.as_bytes()).unwrap();
        Exchange { socket: BufReader::new(socket), head: None }
    }
}

impl Guest<'_> {
    /// Every request has the id 1, as those of clients that know nothing of each other may.
    pub(crate) fn send(&self, method: &str, mut params: Value) -> Exchange {
        if self.session.is_some() {
            return self.post(request(1, method, params));
        }
        params["_meta"][CLIENT] = json!({"name": self.name, "version": "1"});
        let name = params["name"].as_str().or(params["uri"].as_str());
        let mut headers = vec![("mcp-protocol-version", MODERN), ("mcp-method", method)];
        headers.extend(name.map(|name| ("mcp-name", name)));
        self.front.post(&headers, request(1, method, modern(params.clone())))
    }

    pub(crate) fn call(&self, tool: &str) -> Exchange {
        self.send("tools/call", json!({"name": tool}))
    }

    pub(crate) fn post(&self, body: Value) -> Exchange {
        self.in_session("POST /mcp", &body.to_string())
    }

    /// The session's own stream.
    pub(crate) fn stream(&self) -> Exchange {
        let mut stream = self.in_session("GET /mcp", "");
        assert_eq!(stream.status(), 200);
        stream
    }

    pub(crate) fn leave(&self) {
        assert_eq!(self.in_session("DELETE /mcp", "").status(), 200);
    }

    fn in_session(&self, target: &str, body: &str) -> Exchange {
        self.front.send(target, &[("mcp-session-id", self.session.as_ref().unwrap())], body)
    }
}

impl Exchange {
    #[track_caller]
    pub(crate) fn head(&mut self) -> &Head {
        if self.head.is_none() {
            self.head = Head::read(&mut self.socket);
        }
        self.head.as_ref().expect("no response came")
    }

    #[track_caller]
    pub(crate) fn status(&mut self) -> u16 {
        self.head().start[1].parse().unwrap()
    }

    /// The body, or a stream's next message.
    #[track_caller]
    pub(crate) fn next(&mut self) -> Line {
        self.try_next().expect("the stream ended")
    }

    #[track_caller]
    pub(crate) fn try_next(&mut self) -> Option<Line> {
        let head = self.head().clone();
        if head.header("content-type") != Some("text/event-stream") {
            return Some(head.body(&mut self.socket));
        }
        // Each event is one chunk, so the chunks' sizes are lines of their own. Keep-alives would
        // put the socket's timeout off for ever.
        let began = std::time::Instant::now();
        (&mut self.socket).lines().map(Result::unwrap).find_map(|text| {
            assert!(began.elapsed() < DEADLINE, "no message came");
            Some(line(text.strip_prefix("data: ")?.to_owned()))
        })
    }

    /// The response, past whatever comes before it.
    #[track_caller]
    pub(crate) fn response(mut self) -> Line {
        loop {
            let message = self.next();
            if message.json.get("method").is_none() {
                return message;
            }
        }
    }
}
