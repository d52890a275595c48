//! A client with a session, and a kept-alive connection for each request in flight. It is written by
//! hand, since a library's own threads would compete with the gateway for the cores.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};

use crate::client::{Client, Transport};
use crate::process::{PATIENCE, Process};
use crate::server::REVISION;

pub(crate) struct Socket(BufReader<TcpStream>);

struct Http {
    port: u16,
    /// The request line, and every header but the length.
    head: String,
    idle: Vec<Socket>,
    /// Those that wait for a response, the earliest first.
    busy: VecDeque<Socket>,
}

pub(crate) fn free_port() -> std::io::Result<u16> {
    Ok(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port())
}

/// No two programs announce in the same way that they listen, so all are tried until they do.
pub(crate) fn connect(mut command: Command, port: u16, path: &str) -> anyhow::Result<Client> {
    command.stdin(Stdio::piped()).stdout(Stdio::null());
    let (began, process) = (Instant::now(), Process::spawn(command)?);
    let socket = loop {
        match Socket::open(port) {
            Err(_) if began.elapsed() < 4 * PATIENCE => {
                std::thread::sleep(Duration::from_micros(250));
            }
            socket => break socket.context("it does not listen")?,
        }
    };
    let head = format!(
        "POST {path} HTTP/1.1\r\nhost: 127.0.0.1:{port}\r\ncontent-type: application/json\r\n\
         accept: application/json, text/event-stream\r\n"
    );
    Client::greet(Box::new(Http { port, head, idle: vec![socket], busy: VecDeque::new() }), process)
}

impl Transport for Http {
    fn notify(&mut self, message: &str) -> anyhow::Result<()> {
        self.send(message)?;
        self.receive().map(drop)
    }

    fn send(&mut self, request: &str) -> anyhow::Result<()> {
        let mut socket = self.idle.pop().map_or_else(|| Socket::open(self.port), Ok)?;
        socket.write(&self.head, request)?;
        self.busy.push_back(socket);
        Ok(())
    }

    /// In a stream of events, the response is the last.
    fn receive(&mut self) -> anyhow::Result<String> {
        let mut socket = self.busy.pop_front().context("no request is in flight")?;
        let (status, session, body) = socket.read()?;
        ensure!(status.starts_with("HTTP/1.1 20"), "{status}: {body:.300}");
        if let Some(session) = session.filter(|own| !self.head.contains(own)) {
            self.head +=
                &format!("mcp-session-id: {session}\r\nmcp-protocol-version: {REVISION}\r\n");
        }
        self.idle.push(socket);
        if body.starts_with('{') {
            return Ok(body);
        }
        Ok(body
            .lines()
            .rev()
            .find_map(|line| line.strip_prefix("data:"))
            .unwrap_or_default()
            .into())
    }

    fn rest(&mut self) {
        self.idle.clear();
    }
}

impl Socket {
    fn open(port: u16) -> std::io::Result<Self> {
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
        stream.set_read_timeout(Some(PATIENCE))?;
        Self::new(stream)
    }

    pub(crate) fn new(stream: TcpStream) -> std::io::Result<Self> {
        stream.set_nodelay(true)?;
        Ok(Self(BufReader::new(stream)))
    }

    pub(crate) fn write(&mut self, head: &str, body: &str) -> std::io::Result<()> {
        let message = format!("{head}content-length: {}\r\n\r\n{body}", body.len());
        self.0.get_mut().write_all(message.as_bytes())
    }

    /// A request or a response: its first line, its session, and its body.
    pub(crate) fn read(&mut self) -> anyhow::Result<(String, Option<String>, String)> {
        let (first, mut session, mut length) = (self.line()?, None, None);
        while let Some((name, value)) = self.line()?.split_once(": ") {
            match &*name.to_ascii_lowercase() {
                "content-length" => length = Some(value.parse()?),
                "mcp-session-id" => session = Some(value.to_owned()),
                _ => {}
            }
        }
        let mut body = Vec::new();
        match length {
            Some(length) => _ = self.0.by_ref().take(length).read_to_end(&mut body)?,
            None => while self.read_chunk(&mut body)? > 0 {},
        }
        Ok((first, session, String::from_utf8(body)?))
    }

    fn read_chunk(&mut self, body: &mut Vec<u8>) -> anyhow::Result<u64> {
        let length = u64::from_str_radix(&self.line()?, 16)?;
        self.0.by_ref().take(length).read_to_end(body)?;
        self.line()?;
        Ok(length)
    }

    fn line(&mut self) -> anyhow::Result<String> {
        let mut line = String::new();
        ensure!(self.0.read_line(&mut line)? > 0, "the connection was closed");
        line.truncate(line.trim_end().len());
        Ok(line)
    }
}
