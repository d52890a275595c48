//! `briefgate ui`: serves the page on loopback, to whoever has the token in its address.

use std::io::IsTerminal;
use std::net::SocketAddr;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Context;
use aws_lc_rs::constant_time::verify_slices_are_equal;

use futures_util::FutureExt;
use http::header::{HOST, LOCATION};
use http::{HeaderValue, StatusCode};
use http_body_util::BodyExt;
use parking_lot::Mutex;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tracing::Level;

use super::console::say;
use super::live_page::LivePage;
use super::login;
use super::project::ProjectArgs;
use super::runtime::block_on;
use crate::downstream::http::accept;
use crate::os::{Owner, owner_of_peer, stop_signal};
use crate::report::log;
use crate::token;
use crate::ui::{Page, Response, refusal, with_body};

const MOST_SOCKETS: usize = 64;
const HEADER_PATIENCE: Duration = Duration::from_secs(30);
/// How long a browser may take to start.
const TICKET_LIFETIME: Duration = Duration::from_secs(120);

#[derive(clap::Args)]
pub(super) struct Args {
    /// The port to listen on, at 127.0.0.1 [default: any free one]
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    port: u16,
    /// Only print the address, and open no browser
    #[arg(long)]
    no_open: bool,
    #[command(flatten)]
    project: ProjectArgs,
}

struct Site {
    page: LivePage,
    token: String,
    /// What a browser is started with, and when it was made. Other users can read a command line,
    /// so it is good only for being traded for the token, once.
    ticket: Mutex<Option<(String, Instant)>>,
}

pub(super) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let _log = log::start(Level::WARN);
    let site = Arc::new(Site {
        page: LivePage::new(args.project)?,
        token: token::fresh()?,
        ticket: Mutex::default(),
    });
    block_on(async {
        let stop = stop_signal()?;
        let address = SocketAddr::from(([127, 0, 0, 1], args.port));
        let listener = TcpListener::bind(address)
            .await
            .with_context(|| format!("cannot listen on {address}"))?;
        let (url, token) = (format!("http://{}/", listener.local_addr()?), &site.token);
        say(&format!("The page is at {url}?token={token}\nIt is there until you press Ctrl-C."));
        if !args.no_open && std::io::stdout().is_terminal() {
            let ticket = token::fresh()?;
            login::open_browser(&format!("{url}?ticket={ticket}").parse()?);
            *site.ticket.lock() = Some((ticket, Instant::now()));
        }
        let handler_for = |socket: &TcpStream| {
            let is_stranger = owner_of_peer(socket).is_ok_and(|owner| owner == Owner::AnotherUser);
            let site = Arc::clone(&site);
            move |request| {
                Arc::clone(&site)
                    .respond(request, is_stranger)
                    .map(|response| response.map(BodyExt::boxed_unsync))
            }
        };
        let closing = watch::Sender::new(false);
        tokio::select! {
            () = stop => Ok(ExitCode::SUCCESS),
            never = accept(listener, (MOST_SOCKETS, HEADER_PATIENCE), &closing, handler_for) => match never {},
        }
    })
}

impl Site {
    /// The token is in the address, and in no cookie: a browser sends those to every port.
    async fn respond(
        self: Arc<Self>,
        request: http::Request<hyper::body::Incoming>,
        is_stranger: bool,
    ) -> Response {
        let (parts, body) = request.into_parts();
        let host = parts.headers.get(HOST).and_then(|host| host.to_str().ok()?.split(':').next());
        if !matches!(host, Some("127.0.0.1" | "localhost")) {
            let reason = "The page is served only at 127.0.0.1 and localhost.";
            return refusal(StatusCode::FORBIDDEN, reason);
        }
        let query = parts.uri.query().unwrap_or_default();
        if !is_stranger && let Some(response) = self.redeem_ticket(query) {
            return response;
        }
        let path = parts.uri.path().trim_start_matches('/').to_owned();
        if !Page::is_public(&path) && !has_secret(query, "token", &self.token) {
            let reason = "Open the address that `briefgate ui` printed, with its token.";
            return refusal(StatusCode::UNAUTHORIZED, reason);
        }
        with_body(body, move |body| self.page.current().respond(&parts, &path, body)).await
    }

    /// Sends a browser that has the ticket on to the address with the token.
    fn redeem_ticket(&self, query: &str) -> Option<Response> {
        self.ticket.lock().take_if(|(ticket, made)| {
            made.elapsed() < TICKET_LIFETIME && has_secret(query, "ticket", ticket)
        })?;
        let address = HeaderValue::try_from(format!("/?token={}", self.token)).ok()?;
        let mut response = refusal(StatusCode::SEE_OTHER, "");
        response.headers_mut().insert(LOCATION, address);
        Some(response)
    }
}

fn has_secret(query: &str, name: &str, secret: &str) -> bool {
    let wanted = format!("{name}={secret}");
    query.split('&').any(|pair| verify_slices_are_equal(pair.as_bytes(), wanted.as_bytes()).is_ok())
}
