//! Linux, macOS and their like.

use std::ffi::OsString;
use std::fs::{DirBuilder, File, Metadata, OpenOptions};
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, MetadataExt, OpenOptionsExt};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use rustix::fs::{AtFlags, OFlags, fcntl_getfl, fcntl_setfl, statat};
use rustix::process::{Pid, Signal, geteuid, kill_process_group, test_kill_process_group};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::UnixStream;
use tokio::net::unix::pipe;
use tokio::signal::unix::{self, SignalKind, signal};

use super::files::{FileId, Stamp};

/// Waits on a pipe that only we hold, and that the kernel closes however we die. It is a shell
/// rather than a copy of briefgate so that it costs little, and outlives a `killall briefgate`.
const WATCHDOG: &str =
    r#"read -r _; sleep 1; kill -s TERM -- "-$1" || exit; sleep 1; kill -s KILL -- "-$1""#;

/// A process and all that it starts.
#[derive(Clone, Copy)]
pub(crate) struct Group(Pid);

impl Group {
    /// Makes the command's process the first of a group.
    pub(crate) fn prepare(command: &mut Command) {
        command.process_group(0);
    }

    pub(crate) fn of(first: u32) -> Option<Self> {
        Pid::from_raw(first.try_into().ok()?).map(Self)
    }

    /// Asks them to end, and returns whether there were any.
    pub(crate) fn terminate(self) -> bool {
        kill_process_group(self.0, Signal::TERM).is_ok()
    }

    pub(crate) fn kill(self) {
        _ = kill_process_group(self.0, Signal::KILL);
    }

    pub(crate) fn is_running(self) -> bool {
        test_kill_process_group(self.0).is_ok()
    }

    /// A process that ends the group when its own input closes.
    pub(crate) fn watchdog(self) -> Option<Command> {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", WATCHDOG, "watchdog", &self.0.as_raw_nonzero().to_string()]);
        command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Some(command)
    }
}

pub(crate) fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Creates the file if need be, and never empties it.
pub(crate) fn private_file(path: &Path) -> io::Result<File> {
    OpenOptions::new().create(true).append(true).mode(0o600).open(path)
}

pub(crate) fn link_folder(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// Whether a file is neither ours nor root's. A link counts too, since it can lead to any file of ours.
pub(crate) fn is_another_users(path: &Path) -> bool {
    let mut files = [path.symlink_metadata(), path.metadata()].into_iter().flatten();
    files.any(|file| ![0, geteuid().as_raw()].contains(&file.uid()))
}

pub(crate) fn file_id(path: &Path) -> Option<FileId> {
    path.metadata().ok().map(|file| FileId { disk: file.dev(), number: file.ino() })
}

pub(crate) fn stamp(file: &Metadata) -> Stamp {
    let changed = Duration::new(file.ctime().max(0) as u64, file.ctime_nsec() as u32);
    Stamp { identity: file.ino(), size: file.size(), changed }
}

/// Stamps many files. It keeps the latest folder open, which halves the time for that folder's next.
#[derive(Default)]
pub(crate) struct Stamper(Option<(OsString, File)>);

impl Stamper {
    #[allow(clippy::unnecessary_cast, reason = "these types differ between systems")]
    pub(crate) fn stamp(&mut self, path: &Path) -> Option<Stamp> {
        let (parent, name) = (path.parent()?.as_os_str(), path.file_name()?);
        if self.0.as_ref().is_none_or(|(latest, _)| latest != parent) {
            self.0 = File::open(parent).ok().map(|folder| (parent.to_owned(), folder));
        }
        let Some((_, folder)) = &self.0 else { return path.metadata().ok().as_ref().map(stamp) };
        let file = statat(folder, name, AtFlags::empty()).ok()?;
        let changed = Duration::new(file.st_ctime.max(0) as u64, file.st_ctime_nsec as u32);
        Some(Stamp { identity: file.st_ino as u64, size: file.st_size as u64, changed })
    }
}

/// Under `ulimit -f`, a write past the limit then fails like any other. It would else kill us, and a
/// client runs the call if its hook dies.
pub(crate) fn survive_file_size_limits() {
    _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::new(AtomicBool::new(false)));
}

/// Each socket is an open file, and the usual soft limit on those is 1,024 or less.
pub(crate) fn allow_open_files(wanted: u64) {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let current = current.map(|soft| soft.max(wanted.min(maximum.unwrap_or(wanted))));
    _ = setrlimit(Resource::Nofile, Rlimit { current, maximum });
}

/// SIGTERM, SIGINT and SIGHUP. They are caught from the moment that this returns.
pub(crate) fn signals() -> io::Result<(unix::Signal, unix::Signal, unix::Signal)> {
    Ok((
        signal(SignalKind::terminate())?,
        signal(SignalKind::interrupt())?,
        signal(SignalKind::hangup())?,
    ))
}

/// Python gives its children pipes and Node gives them sockets. Both can be polled, which makes a
/// round trip about three times quicker than the helper threads that a terminal or file needs.
enum Stream {
    Pipe(OwnedFd),
    Socket(UnixStream),
    Other,
}

impl Stream {
    fn of(descriptor: BorrowedFd<'_>) -> io::Result<Self> {
        let file = File::from(descriptor.try_clone_to_owned()?);
        let kind = file.metadata()?.file_type();
        if kind.is_socket() {
            let socket = std::os::unix::net::UnixStream::from(OwnedFd::from(file));
            socket.set_nonblocking(true)?;
            return UnixStream::from_std(socket).map(Self::Socket);
        }
        Ok(if kind.is_fifo() { Self::Pipe(file.into()) } else { Self::Other })
    }
}

pub(crate) fn input() -> io::Result<Box<dyn AsyncRead + Unpin + Send>> {
    Ok(match Stream::of(io::stdin().as_fd())? {
        Stream::Pipe(descriptor) => Box::new(pipe::Receiver::from_owned_fd(descriptor)?),
        Stream::Socket(socket) => Box::new(socket),
        Stream::Other => Box::new(tokio::io::stdin()),
    })
}

pub(crate) fn output() -> io::Result<Box<dyn AsyncWrite + Unpin + Send>> {
    Ok(match Stream::of(io::stdout().as_fd())? {
        Stream::Pipe(descriptor) => Box::new(pipe::Sender::from_owned_fd(descriptor)?),
        Stream::Socket(socket) => Box::new(socket),
        Stream::Other => Box::new(tokio::io::stdout()),
    })
}

/// Non-blocking mode is shared with every process that has the same pipe, so it is put back on drop.
pub(crate) struct Modes([Option<OFlags>; 2]);

impl Modes {
    pub(crate) fn save() -> Self {
        Self([fcntl_getfl(io::stdin()).ok(), fcntl_getfl(io::stdout()).ok()])
    }
}

impl Drop for Modes {
    fn drop(&mut self) {
        let [input, output] = self.0;
        input.map(|flags| fcntl_setfl(io::stdin(), flags));
        output.map(|flags| fcntl_setfl(io::stdout(), flags));
    }
}
