//! Windows. This is compiled and has not been run: docs/install.md says what is missing.

use std::fs::{File, Metadata, OpenOptions};
use std::io;
use std::os::windows::fs::MetadataExt;
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::SystemTime;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::signal::windows::{CtrlBreak, CtrlC, CtrlClose, ctrl_break, ctrl_c, ctrl_close};

use super::files::{FileId, Stamp};

const CREATE_NO_WINDOW: u32 = 0x0800_0000;

/// A process and all that it starts, for as long as the first is there.
#[derive(Clone, Copy)]
pub(crate) struct Group(u32);

impl Group {
    pub(crate) fn prepare(command: &mut Command) {
        command.creation_flags(CREATE_NO_WINDOW);
    }

    pub(crate) fn of(first: u32) -> Option<Self> {
        Some(Self(first))
    }

    /// A program with no window cannot be asked to end.
    pub(crate) fn terminate(self) -> bool {
        self.kill();
        true
    }

    pub(crate) fn kill(self) {
        let mut command = Command::new("taskkill");
        command.args(["/T", "/F", "/PID", &self.0.to_string()]).creation_flags(CREATE_NO_WINDOW);
        _ = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status();
    }

    pub(crate) fn is_running(self) -> bool {
        false
    }

    pub(crate) fn watchdog(self) -> Option<Command> {
        None
    }
}

/// What is under a user's profile is that user's alone already.
pub(crate) fn create_private_folder(path: &Path) -> io::Result<()> {
    std::fs::create_dir_all(path)
}

pub(crate) fn private_file(path: &Path) -> io::Result<File> {
    OpenOptions::new().create(true).read(true).append(true).open(path)
}

pub(crate) fn link_folder(target: &Path, link: &Path) -> io::Result<()> {
    std::os::windows::fs::symlink_dir(target, link)
}

/// The standard library does not tell a file's owner, so all outside the user's profile counts.
pub(crate) fn is_another_users(path: &Path) -> bool {
    std::env::home_dir().is_none_or(|home| !path.starts_with(home))
}

/// The standard library tells neither a file's volume nor its number.
pub(crate) fn file_id(path: &Path) -> Option<FileId> {
    path.metadata().ok().map(|file| FileId { disk: 0, number: file.creation_time() })
}

pub(crate) fn stamp(file: &Metadata) -> Stamp {
    let changed =
        file.modified().ok().and_then(|at| at.duration_since(SystemTime::UNIX_EPOCH).ok());
    Stamp { identity: file.creation_time(), size: file.len(), changed: changed.unwrap_or_default() }
}

#[derive(Default)]
pub(crate) struct Stamper(());

impl Stamper {
    pub(crate) fn stamp(&mut self, path: &Path) -> Option<Stamp> {
        path.metadata().ok().as_ref().map(stamp)
    }
}

/// There are none.
pub(crate) fn survive_file_size_limits() {}

pub(crate) fn allow_open_files(_: u64) {}

/// What stands for SIGTERM, SIGINT and SIGHUP.
pub(crate) fn signals() -> io::Result<(CtrlBreak, CtrlC, CtrlClose)> {
    Ok((ctrl_break()?, ctrl_c()?, ctrl_close()?))
}

pub(crate) fn input() -> io::Result<Box<dyn AsyncRead + Unpin + Send>> {
    Ok(Box::new(tokio::io::stdin()))
}

pub(crate) fn output() -> io::Result<Box<dyn AsyncWrite + Unpin + Send>> {
    Ok(Box::new(tokio::io::stdout()))
}

/// No mode is changed here, so there is none to put back.
pub(crate) struct Modes;

impl Modes {
    pub(crate) fn save() -> Self {
        Self
    }
}
