//! Serving one client on our own stdin and stdout, until it leaves or we are told to stop.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::timeout;

use super::connection::{Connection, Return};
use crate::intercept::{Caller, Gateway, Session};
use crate::os::{Modes, input, output, stop_signal};
use crate::pipe::{Inbox, Outbox};

/// How long requests may still take once stdin has closed, so that `echo … | briefgate serve` works.
/// With the two seconds that a stubborn server gets, we are gone within five.
const LAST_REQUESTS: Duration = Duration::from_secs(2);
const LAST_WRITES: Duration = Duration::from_millis(500);

/// Stops early, and returns what it gave, if `alarm` completes.
pub(crate) async fn serve<T>(
    gateway: &Arc<Gateway>,
    alarm: impl Future<Output = T>,
) -> io::Result<Option<T>> {
    let stop = stop_signal()?;
    let _modes = Modes::save();
    let outbox = Outbox::spawn(output()?);
    let connection = Connection::new(Session::open(gateway, None, Caller::Piped, outbox.clone()));
    let mut inbox = Inbox::new(input()?, gateway.config.limits);

    let (reader, back) = (Arc::clone(&connection), outbox.clone());
    let reading = async move {
        while let Some(incoming) = inbox.next().await {
            reader.accept(incoming, Return::Pipe(back.clone()), None).await;
        }
        reader.session.proxy.wind_down();
        _ = timeout(LAST_REQUESTS, reader.idle()).await;
    };
    // A task is woken at less cost than the future that the runtime blocks on.
    let mut reading = tokio::spawn(reading);
    let alarm = tokio::select! {
        biased;
        alarm = alarm => Some(alarm),
        _ = &mut reading => None,
        () = outbox.closed() => None,
        () = stop => None,
    };
    reading.abort();
    connection.stop().await;
    outbox.close();
    _ = timeout(LAST_WRITES, outbox.closed()).await;
    Ok(alarm)
}
