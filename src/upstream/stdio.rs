//! A server as a child process: its three pipes, and the task that sees it to its end.

use std::sync::Arc;
use std::time::Duration;

use briefgate_wire::Invalid;
use futures_util::future::join3;
use tokio::process::ChildStdout;
use tokio::sync::watch;
use tokio::task::JoinHandle;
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
    let label = &peer.label;
    let (process, stdin, stdout, stderr) = Process::spawn(launch).map_err(|error| {
        let program = peer.secrets.blank(&launch.program.to_string_lossy());
        let failure = Failure::new(format!("{label} cannot start: {program}: {error}"));
        tracing::warn!("{failure}");
        failure
    })?;
    let connection = Connection::new(peer, Outbox::spawn(stdin));
    let stderr = Stderr::spawn(stderr, peer);
    let reading = tokio::spawn(read(Arc::clone(&connection), stdout));
    tokio::spawn(supervise(
        Arc::clone(&connection),
        process,
        reading,
        stderr,
        peer.stop.subscribe(),
    ));
    Ok(connection)
}

async fn supervise(
    connection: Arc<Connection>,
    mut process: Process,
    mut reading: JoinHandle<()>,
    stderr: Stderr,
    mut stop: watch::Receiver<bool>,
) {
    tokio::select! {
        biased;
        _ = stop.wait_for(|&stop| stop) => connection.close(Failure::stopping()),
        _ = &mut reading => {}
        _ = process.child.wait() => {}
        () = connection.outbox.closed() => {}
    }
    if !*stop.borrow() {
        let finish_reading = async { reading.is_finished() || (&mut reading).await.is_ok() };
        _ = timeout(LAST_WORDS, join3(process.child.wait(), finish_reading, stderr.ended())).await;
        let failure = Failure::new(format!("{} {}", connection.peer.label, process.how_it_ended()));
        connection.close(failure.quoting(". Its stderr ended with:\n", &stderr.ending()));
        connection.end().inspect(|(failure, _)| tracing::warn!("{failure}"));
    }
    process.stop().await;
    reading.abort();
}

/// A banner or a log line on stdout is only logged, and never answered.
async fn read(connection: Arc<Connection>, stdout: ChildStdout) {
    let Peer { label, secrets, limits, .. } = &*connection.peer;
    let (mut inbox, mut throttle) = (Inbox::new(stdout, *limits), Throttle::default());
    while let Some(incoming) = inbox.next().await {
        let strays = connection.receive(incoming, None).await;
        for Invalid { reason, outline, excerpt, .. } in
            strays.iter().filter(|_| throttle.allows(label))
        {
            // A broken message may hold anything that a call or its result does.
            if outline.is_request() || outline.is_response() || excerpt.is_empty() {
                tracing::warn!("skipped a message from {label}: {reason}");
            } else {
                tracing::info!("{label}, on stdout: {}", secrets.blank_output(excerpt));
            }
        }
    }
}
