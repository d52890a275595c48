//! Starting a server so that it, and whatever it starts, can always be ended.
//!
//! `npx`, `uvx` and shells fork, so each server gets a process group of its own and signals go to
//! the group. If we are killed outright, a watchdog sends them in our place.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::time::{sleep, timeout};

use crate::config::Launch;
use crate::os::Group;

/// How long a server gets after its input closes, and again after SIGTERM.
const GRACE: Duration = Duration::from_secs(1);

pub(super) struct Process {
    pub(super) child: Child,
    group: Group,
    watchdog: Option<Child>,
}

impl Process {
    pub(super) fn spawn(
        launch: &Launch,
    ) -> io::Result<(Self, ChildStdin, ChildStdout, ChildStderr)> {
        let mut command = Command::new(&launch.program);
        Group::prepare(command.as_std_mut());
        let mut child = command
            .args(&launch.args)
            .env_clear()
            .envs(launch.env.iter().cloned())
            .current_dir(&launch.cwd)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let group = child.id().and_then(Group::of);
        let (Some(group), Some(stdin), Some(stdout), Some(stderr)) =
            (group, child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(io::Error::other("the process has no id or no pipes"));
        };
        let watchdog = group.watchdog().map(|command| Command::from(command).spawn()).transpose();
        let watchdog = watchdog.unwrap_or_else(|error| {
            tracing::warn!("no watchdog, so a server may outlive a SIGKILL of briefgate: {error}");
            None
        });
        Ok((Self { child, group, watchdog }, stdin, stdout, stderr))
    }

    /// Completes a sentence that begins with the server's name.
    pub(super) fn how_it_ended(&mut self) -> String {
        match self.child.try_wait() {
            Ok(Some(status)) => format!("ended ({status})"),
            _ => "closed its input or output".to_owned(),
        }
    }

    /// The server's input must have been closed, which is how MCP asks a server to exit.
    pub(super) async fn stop(mut self) {
        _ = timeout(GRACE, self.child.wait()).await;
        if self.group.terminate() && timeout(GRACE, self.gone()).await.is_err() {
            self.group.kill();
            _ = timeout(GRACE, self.child.wait()).await;
        }
        if let Some(watchdog) = &mut self.watchdog {
            _ = watchdog.kill().await;
        }
    }

    /// There is no event for a group becoming empty, so it is polled.
    async fn gone(&mut self) {
        _ = self.child.wait().await;
        while self.group.is_running() {
            sleep(Duration::from_millis(10)).await;
        }
    }
}
