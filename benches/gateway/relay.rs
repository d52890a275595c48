//! The floor: a process between client and server that copies bytes and understands nothing.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::process::Stdio;

use anyhow::Context;

use crate::server;

pub(crate) const ARGUMENT: &str = "be-the-relay";

pub(crate) fn run() -> anyhow::Result<()> {
    let mut child = server::command()?.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (input, output) = child.stdin.take().zip(child.stdout.take()).context("no pipes")?;
    // The standard handles would add a buffer each.
    let stdin = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let stdout = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    std::thread::spawn(|| copy(stdin, input));
    copy(output, stdout)?;
    child.wait()?;
    Ok(())
}

/// `io::copy` would splice, which nothing that reads the bytes can.
fn copy(mut from: impl Read, mut to: impl Write) -> io::Result<()> {
    let mut buffer = vec![0; 1 << 16];
    while let length @ 1.. = from.read(&mut buffer)? {
        to.write_all(&buffer[..length])?;
    }
    Ok(())
}
