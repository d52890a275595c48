//! Listening for connections, and stopping.

use std::convert::Infallible;
use std::future::pending;
use std::io::{self, IsTerminal};
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, watch};
use tokio::time::{sleep, timeout};

use super::response::{Request, Response};
use super::site::{PATH, Site};
use crate::config::Config;
use crate::intercept::Gateway;
use crate::os::{self, Owner};
use crate::ui::Explain;

const MOST_SOCKETS: usize = 8192;
/// How long a socket may take to send a request's headers, which includes lying idle before it.
const HEADER_PATIENCE: Duration = Duration::from_secs(120);
/// The pause after a failure to accept, which usually means that we are out of descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);
const LAST_WRITES: Duration = Duration::from_millis(50);

/// Serves until we are told to stop. Stops early, and returns what it gave, if `alarm` completes.
///
/// `reload` is given the config in force on SIGHUP, and returns the next if there is to be one.
pub(crate) async fn serve<T>(
    gateway: Arc<Gateway>,
    address: SocketAddr,
    explain: Explain,
    reload: impl Fn(&Config) -> Option<Config>,
    alarm: impl Future<Output = T>,
) -> io::Result<Option<T>> {
    let (mut terminate, mut interrupt, mut hangup) = os::signals()?;
    // On a terminal, SIGHUP means that its window has been closed.
    let may_reload = !io::stderr().is_terminal();
    let spans = gateway.telemetry.as_ref().and_then(|telemetry| telemetry.spans.clone());
    if let Some(redis) = gateway.conversations.redis.clone() {
        redis.check().await;
        tokio::spawn(async move { redis.maintain().await });
    }
    if let Some(spans) = spans.clone() {
        tokio::spawn(spans.run());
    }

    // A call may need a socket to its server too.
    os::allow_open_files(3 * MOST_SOCKETS as u64);
    let listener = TcpListener::bind(address).await.map_err(|error| {
        let text = format!("cannot listen on {address}: {error}; choose another port");
        io::Error::new(error.kind(), text)
    })?;
    tracing::info!("listening on http://{}{PATH}", listener.local_addr()?);
    let (site, closing) = (Arc::new(Site::new(gateway, explain)), watch::Sender::new(false));
    let reloading = async {
        while hangup.recv().await.is_some() && may_reload {
            if let Some(config) = reload(&site.settings().config) {
                site.reload(config);
                tracing::info!("reloaded the config");
            }
        }
    };
    let handler_for = |socket: &TcpStream| {
        let is_stranger = site.settings().config.http.is_for_one_user()
            && !os::owner_of_peer(socket).is_ok_and(|owner| owner == Owner::ThisUser);
        let site = Arc::clone(&site);
        move |request| Arc::clone(&site).respond(request, is_stranger)
    };
    let (alarm, should_drain) = tokio::select! {
        alarm = alarm => (Some(alarm), false),
        _ = terminate.recv() => (None, true),
        _ = interrupt.recv() => (None, false),
        () = reloading => (None, false),
        never = accept(listener, (MOST_SOCKETS, HEADER_PATIENCE), &closing, handler_for) => match never {},
        () = site.sessions.expire() => (None, false),
    };
    if should_drain {
        tokio::select! {
            () = drain(&site, &closing) => {}
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    }
    site.sessions.stop().await;
    sleep(LAST_WRITES).await;
    if let Some(spans) = spans {
        spans.flush().await;
    }
    Ok(alarm)
}

/// Serves HTTP/1 on each socket that comes, with the handler that `handler_for` gives for it.
/// Each socket has a receiver of `closing` for as long as it is open.
pub(crate) async fn accept<H, F>(
    listener: TcpListener,
    (most_sockets, header_patience): (usize, Duration),
    closing: &watch::Sender<bool>,
    handler_for: impl Fn(&TcpStream) -> H,
) -> Infallible
where
    H: Fn(Request) -> F + Send + 'static,
    F: Future<Output = Response> + Send,
{
    let sockets = Arc::new(Semaphore::new(most_sockets));
    let mut has_warned = false;
    while let Ok(room) = Arc::clone(&sockets).acquire_owned().await {
        let socket = match listener.accept().await {
            Ok((socket, _)) => socket,
            Err(error) => {
                if !std::mem::replace(&mut has_warned, true) {
                    tracing::warn!("cannot accept a connection: {error}");
                }
                sleep(ACCEPT_PAUSE).await;
                continue;
            }
        };
        // Otherwise an event that follows another can wait 40 ms for an acknowledgement.
        _ = socket.set_nodelay(true);
        let (handler, mut closing) = (handler_for(&socket), closing.subscribe());
        tokio::spawn(async move {
            let service = service_fn(move |request| handler(request).map(Ok::<_, Infallible>));
            let mut server = http1::Builder::new();
            server.timer(TokioTimer::new()).header_read_timeout(header_patience);
            let mut serving = pin!(server.serve_connection(TokioIo::new(socket), service));
            tokio::select! {
                biased;
                _ = &mut serving => {}
                _ = closing.changed() => {
                    serving.as_mut().graceful_shutdown();
                    _ = serving.await;
                }
            }
            drop(room);
        });
    }
    pending().await
}

/// Lets the requests in flight end. The listener is closed, which sends a balancer elsewhere.
async fn drain(site: &Site, closing: &watch::Sender<bool>) {
    let patience = site.settings().config.limits.drain;
    tracing::info!("draining: requests in flight have {patience:?} to end");
    closing.send_replace(true);
    site.sessions.wind_down();
    let ending = async {
        closing.closed().await;
        // A legacy client's call runs on without its socket.
        site.sessions.idle().await;
    };
    if timeout(patience, ending).await.is_err() {
        tracing::warn!("cutting off the requests that are still in flight (limits.drain)");
    }
}
