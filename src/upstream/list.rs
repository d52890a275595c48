//! Reading one of a server's lists to its last page.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use briefgate_wire::mirror::Mirror;
use briefgate_wire::rpc::Code;
use briefgate_wire::{Era, JsonBuf, Message};
use tokio::time::{sleep, timeout};

use super::greet::refused;
use super::list_kind::{ListKind, Spelling};
use super::policy::{FIRST_BACKOFF, MOST_RETRIES};
use super::{Cause, Failure, Ready, Upstream};

const MOST_PAGES: usize = 1000;
/// A page that has not come after this long is asked for a second time.
const PAGE_PATIENCE: Duration = Duration::from_secs(10);

pub(crate) struct Listing {
    pub(crate) era: Era,
    /// The server's first page, or the error with which it answered any page.
    pub(crate) response: Option<Message>,
    pub(crate) items: Vec<Arc<Item>>,
    /// Why there are only the items of the pages before that error.
    pub(crate) refusal: Option<Failure>,
}

#[derive(PartialEq, Eq)]
pub(crate) struct Item {
    /// Its name or URI at the server.
    pub(crate) handle: String,
    pub(crate) json: JsonBuf,
}

impl Upstream {
    pub(crate) async fn list(self: &Arc<Self>, kind: ListKind) -> Result<Listing, Failure> {
        let mut listing = match self.read_in_time(kind).await {
            Err(failure) if failure.cause == Cause::Stale => self.read_in_time(kind).await,
            outcome => outcome,
        }?;
        if kind == ListKind::Tools {
            self.note_mirrors(&mut listing);
        }
        Ok(listing)
    }

    /// When to read a list again that has failed this many times in a row, if at all. Tools are
    /// worth asking for until they come, but a program that will not start is not run for ever.
    pub(crate) fn pause_before_listing(
        &self,
        kind: ListKind,
        failure: &Failure,
        failures: u32,
    ) -> Option<Duration> {
        let is_up = self.started().is_some_and(|ready| ready.connection.end().is_none());
        let persists = kind == ListKind::Tools && (self.peer.is_remote() || is_up);
        let can_start = self.server.reach.is_ok() && !*self.peer.stop.borrow();
        (can_start && (persists || failures <= MOST_RETRIES)).then(|| failure.pause(failures))
    }

    async fn read_in_time(self: &Arc<Self>, kind: ListKind) -> Result<Listing, Failure> {
        // A request of our own sits out only the shortest backoff.
        let ready = self.ready_within(FIRST_BACKOFF).await?;
        let ready = ready.on_behalf_of(Arc::clone(&self.state.lock().hello));
        let listing = timeout(self.peer.start_timeout(), self.read_pages(&ready, kind)).await;
        listing.map_err(|_| self.peer.too_slow(&format!("answer `{}`", kind.spelling().method)))?
    }

    async fn read_pages(&self, ready: &Ready, kind: ListKind) -> Result<Listing, Failure> {
        let Spelling { method, array, handle, capability, .. } = kind.spelling();
        let label = &self.peer.label;
        let mut listing =
            Listing { era: ready.era, response: None, items: Vec::new(), refusal: None };
        // A server that announces nothing at all is sloppy rather than empty.
        let announces_any = ["tools", "prompts", "resources"].iter().any(|any| ready.offers(any));
        if !ready.offers(capability) && (announces_any || kind != ListKind::Tools) {
            return Ok(listing);
        }

        let (mut handles, mut cursors) = (HashSet::new(), HashSet::new());
        let (mut params, mut bytes) = (String::new(), 0);
        loop {
            let page = ask_for_page(ready, method, &params).await?;
            if page.error().is_some() {
                // Many servers announce a capability, and lack one of its lists.
                let has_none = page.error_code() == Some(Code::MethodNotFound as i32)
                    && listing.response.is_none()
                    && (kind != ListKind::Tools || !announces_any);
                listing.refusal = (!has_none).then(|| refused(&ready.connection, method, &page));
                return Ok(Listing { response: Some(page), ..listing });
            }
            for item in page.result().into_iter().flat_map(|result| result.items(array)) {
                let is_whole = kind != ListKind::Tools
                    || item.get("inputSchema").is_some_and(|s| s.is_object());
                match item.text(handle).filter(|_| is_whole) {
                    Some(name) if handles.insert(name.to_string()) => {
                        let item = Item { handle: name.into_owned(), json: item.to_buf() };
                        listing.items.push(Arc::new(item));
                    }
                    Some(_) => {}
                    // Clients reject a whole list for one such item, and ours has every server's.
                    None => tracing::warn!(
                        "{label} lists a malformed item in `{method}`, which is left out"
                    ),
                }
            }
            bytes += page.json().bytes().len();
            let cursor = page.result().and_then(|result| result.get("nextCursor"));
            let cursor = cursor.filter(|cursor| !cursor.is_null()).map(|c| c.raw().into_owned());
            listing.response.get_or_insert(page);
            let Some(cursor) = cursor else { return Ok(listing) };
            params = format!(r#""cursor":{cursor}"#);
            if !cursors.insert(cursor)
                || cursors.len() >= MOST_PAGES
                || bytes > self.peer.limits.message_bytes
            {
                tracing::warn!(
                    "{label} repeats a cursor or never ends `{method}`; using the pages read so far"
                );
                return Ok(listing);
            }
        }
    }

    /// A tool whose headers cannot be written is left out, if they would have to be.
    fn note_mirrors(&self, tools: &mut Listing) {
        let needs_them = tools.era == Era::Modern && self.peer.is_remote();
        let mut all = HashMap::new();
        tools.items.retain(|tool| match Mirror::of_tool(tool.json.json()) {
            Ok(mirrors) => {
                all.extend((!mirrors.is_empty()).then(|| (tool.handle.clone(), mirrors)));
                true
            }
            Err(reason) if needs_them => {
                let (name, label) = (self.peer.secrets.excerpt(&tool.handle), &self.peer.label);
                tracing::warn!("the tool `{name}` of {label} is left out: {reason}");
                false
            }
            Err(_) => true,
        });
        match tools.refusal {
            Some(_) => self.peer.mirrors.lock().extend(all),
            None => *self.peer.mirrors.lock() = all,
        }
    }
}

/// The first request stays open beside the second, since the server may only be slow.
async fn ask_for_page(ready: &Ready, method: &str, params: &str) -> Result<Message, Failure> {
    let again = async {
        sleep(PAGE_PATIENCE).await;
        ready.ask(method, params).await
    };
    tokio::select! {
        page = ready.ask(method, params) => page,
        Ok(page) = again => Ok(page),
    }
}
