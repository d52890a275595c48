//! A server as a child process: its three pipes, and the task that sees it to its end.

use std::sync::Arc;
use std::time::Duration;

use briefgate_wire::Invalid;
use tokio::process::ChildStdout;
use tokio::sync::watch;
use tokio::time::timeout;

use super::peer::Peer;
use super::process::Process;
use super::stderr::Stderr;
use super::{Connection, Failure};
use crate::config::Launch;
use crate::pipe::{Inbox, Outbox};
use crate::report::log::Throttle;

/// How long a server that is going gets to finish its output and give its exit status. A child that
/// it left behind may hold its pipes open for ever.
const LAST_WORDS: Duration = Duration::from_millis(250);

pub(super) fn connect(peer: &Arc<Peer>, launch: &Launch) -> Result<Arc<Connection>, Failure> {
    let label = peer.label.clone();
    let (process, pipes) = Process::spawn(launch).map_err(|error| {
        let program = peer.secrets.blank(&launch.program.to_string_lossy());
        let failure = Failure::new(format!("{label} cannot start: {program}: {error}"));
        tracing::warn!("{failure}");
        failure
    })?;
    let connection = Connection::new(peer, Outbox::spawn(pipes.stdin));
    let stderr = Stderr::spawn(pipes.stderr, label, Arc::clone(&peer.secrets));
    let running = Running { connection: Arc::clone(&connection), stderr };
    tokio::spawn(running.supervise(process, pipes.stdout, peer.stop.subscribe()));
    Ok(connection)
}

struct Running {
    connection: Arc<Connection>,
    stderr: Stderr,
}

impl Running {
    async fn supervise(
        self,
        mut process: Process,
        stdout: ChildStdout,
        mut stop: watch::Receiver<bool>,
    ) {
        let running = Arc::new(self);
        let mut reading = tokio::spawn(Arc::clone(&running).read(stdout));
        tokio::select! {
            biased;
            _ = stop.wait_for(|&stop| stop) => running.connection.close(Failure::stopping()),
            _ = &mut reading => {}
            _ = process.wait() => {}
            () = running.connection.outbox.closed() => {}
        }
        if !*stop.borrow() {
            let finish_reading = async { reading.is_finished() || (&mut reading).await.is_ok() };
            let last_words =
                async { tokio::join!(process.wait(), finish_reading, running.stderr.ended()) };
            _ = timeout(LAST_WORDS, last_words).await;
            let (label, how) = (&running.connection.peer.label, process.how_it_ended());
            let failure = Failure::new(format!("{label} {how}"));
            running
                .connection
                .close(failure.quoting(". Its stderr ended with:\n", &running.stderr.ending()));
            running.connection.end().inspect(|(failure, _)| tracing::warn!("{failure}"));
        }
        process.stop().await;
        reading.abort();
    }

    async fn read(self: Arc<Self>, stdout: ChildStdout) {
        let mut inbox = Inbox::new(stdout, self.connection.peer.limits);
        let mut throttle = Throttle::default();
        while let Some(incoming) = inbox.next().await {
            for stray in self.connection.receive(incoming, None).await {
                self.log(&stray, &mut throttle);
            }
        }
    }

    /// A banner or a log line on stdout is only logged, and never answered.
    fn log(&self, stray: &Invalid, throttle: &mut Throttle) {
        let (label, Invalid { reason, outline, excerpt, .. }) =
            (&self.connection.peer.label, stray);
        if !throttle.allows(label) {
            return;
        }
        // A broken message may hold anything that a call or its result does.
        if outline.is_request() || outline.is_response() || excerpt.is_empty() {
            tracing::warn!("skipped a message from {label}: {reason}");
        } else {
            tracing::info!(
                "{label}, on stdout: {}",
                self.connection.peer.secrets.blank_output(excerpt)
            );
        }
    }
}
