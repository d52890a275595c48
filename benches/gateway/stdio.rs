//! A client on a child's stdin and stdout. Python gives its children pipes, and Node sockets.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Command;

use anyhow::ensure;

use crate::client::{Client, Transport};
use crate::process::{PATIENCE, Process};

struct Stdio {
    input: File,
    output: BufReader<File>,
}

/// The end that reads, and the end that writes.
type Ends = std::io::Result<(OwnedFd, OwnedFd)>;

pub(crate) fn over_pipes(command: Command) -> anyhow::Result<Client> {
    connect(command, || std::io::pipe().map(|(reader, writer)| (reader.into(), writer.into())))
}

pub(crate) fn over_sockets(command: Command) -> anyhow::Result<Client> {
    let sockets = |patience| {
        let (reader, writer) = UnixStream::pair()?;
        reader.set_read_timeout(patience)?;
        Ok((reader.into(), writer.into()))
    };
    let mut patience = [None, Some(PATIENCE)].into_iter();
    connect(command, || sockets(patience.next().flatten()))
}

fn connect(mut command: Command, mut ends: impl FnMut() -> Ends) -> anyhow::Result<Client> {
    let ((stdin, input), (output, stdout)) = (ends()?, ends()?);
    command.stdin(stdin).stdout(stdout);
    let output = BufReader::with_capacity(1 << 16, output.into());
    Client::greet(Box::new(Stdio { input: input.into(), output }), Process::spawn(command)?)
}

impl Transport for Stdio {
    fn notify(&mut self, message: &str) -> anyhow::Result<()> {
        self.send(message)
    }

    fn send(&mut self, request: &str) -> anyhow::Result<()> {
        Ok(self.input.write_all([request, "\n"].concat().as_bytes())?)
    }

    fn receive(&mut self) -> anyhow::Result<String> {
        loop {
            let mut line = String::new();
            ensure!(self.output.read_line(&mut line)? > 0, "the other side has ended");
            if !line[..line.floor_char_boundary(64)].contains(r#""method":"notifications/"#) {
                line.pop();
                return Ok(line);
            }
        }
    }
}
