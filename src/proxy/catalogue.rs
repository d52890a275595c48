//! What each server offers, and so where a name leads.
//!
//! A client's list request always asks the servers afresh. What they last said is kept for routing,
//! and stands in for a server that is slow or down. A reading that fails is repeated by itself,
//! and the client is told if that changes the list.

use std::sync::Arc;
use std::time::Duration;

use briefgate_gate::nearest;
use briefgate_wire::rpc::Refusal;
use briefgate_wire::{Edits, Json, quote};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared, join_all};
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::client::Client;
use super::names::{Entry, View, split_name};
use crate::config::{Limits, Member};
use crate::upstream::{Failure, Item, ListKind, Listing, Upstream};

/// How long the other servers' answers wait for a slow one's. Some clients give up after 5 s.
pub(super) const PATIENCE: Duration = Duration::from_millis(2500);
/// How long a client that lists only once waits for a remote server's failure to pass.
const RECOVERY_PATIENCE: Duration = Duration::from_secs(4);

pub(crate) struct Catalogue {
    /// Those that the caller may use. In a session, a server is known by its place here.
    pub(crate) upstreams: Vec<Arc<Upstream>>,
    /// Tools that are hidden from this member never reach the shelves.
    member: Option<Arc<Member>>,
    client: Arc<Client>,
    start_patience: Duration,
    /// The names of tools that are not the servers' to take.
    reserved: Mutex<&'static [&'static str]>,
    /// One for each [`ListKind`].
    lists: [Mutex<List>; 4],
}

struct List {
    /// One for each upstream.
    shelves: Vec<Shelf>,
    /// Built when it is needed.
    view: Option<Arc<View>>,
}

/// One server's part of one list, and the state of our reading it.
#[derive(Default)]
struct Shelf {
    known: Option<Arc<Listing>>,
    /// The server has announced no change since the last reading began.
    is_fresh: bool,
    /// The reading under way, and when it began.
    reading: Option<(Reading, Instant)>,
    /// The client's list was made without this server's latest one, so a change must be announced.
    owes_announcement: bool,
    /// How many readings in a row have failed, and since when.
    failures: Option<(u32, Instant)>,
    /// The task that waits to read again. Dropping it calls that off.
    retry: JoinSet<()>,
}

type Reading = Shared<BoxFuture<'static, Result<(), Failure>>>;

/// Where a tool's or prompt's exposed name leads.
pub(crate) struct Route {
    pub(crate) upstream: Arc<Upstream>,
    /// Its name at that server.
    pub(crate) name: String,
    /// `None` if the server does not list it. The server still gets to answer for itself.
    pub(super) item: Option<Arc<Item>>,
}

impl Catalogue {
    pub(super) fn new(
        upstreams: Vec<Arc<Upstream>>,
        member: Option<Arc<Member>>,
        client: Arc<Client>,
        start_patience: Duration,
    ) -> Arc<Self> {
        let shelves = || upstreams.iter().map(|_| Shelf::default()).collect();
        let list = |_| Mutex::new(List { shelves: shelves(), view: None });
        let (lists, reserved) = (ListKind::ALL.map(list), Mutex::default());
        Arc::new(Self { upstreams, member, client, start_patience, reserved, lists })
    }

    /// From now on, a server's tool that has one of these names gets its server's in front.
    pub(crate) fn reserve(&self, names: &'static [&'static str]) {
        if std::mem::replace(&mut *self.reserved.lock(), names) != names {
            self.lists[ListKind::Tools as usize].lock().view = None;
        }
    }

    /// The place among this session's servers of the one with this place in the config.
    pub(super) fn place(&self, number: usize) -> usize {
        self.upstreams.partition_point(|upstream| upstream.peer.number < number)
    }

    pub(super) fn sole_upstream(&self) -> Option<&Arc<Upstream>> {
        self.upstreams.first().filter(|_| self.upstreams.len() == 1)
    }

    /// The servers that run for this session alone.
    pub(super) fn unshared(&self) -> impl Iterator<Item = &Arc<Upstream>> {
        self.upstreams.iter().filter(|upstream| !upstream.peer.is_shared)
    }

    pub(super) fn prefetch(self: &Arc<Self>, kind: ListKind) {
        (0..self.upstreams.len()).for_each(|upstream| _ = self.reading(kind, upstream));
    }

    /// The server says that this list has changed.
    pub(super) fn invalidate(&self, kind: ListKind, upstream: usize) {
        self.shelf(kind, upstream).is_fresh = false;
    }

    /// Reads again what the client knows of a restarted server, and tells it of any difference.
    pub(super) fn recheck(self: &Arc<Self>, upstream: usize) {
        for kind in ListKind::ALL {
            let mut shelf = self.shelf(kind, upstream);
            shelf.owes_announcement |= shelf.known.is_some() && shelf.reading.is_none();
            shelf.is_fresh &= shelf.reading.is_some();
            if shelf.owes_announcement {
                drop(shelf);
                self.reading(kind, upstream);
            }
        }
    }

    /// Asks every server for its list. The error is a lone server's, when nothing is known of it.
    pub(super) async fn refresh(self: &Arc<Self>, kind: ListKind) -> Result<(), Failure> {
        for shelf in &mut self.lists[kind as usize].lock().shelves {
            shelf.is_fresh &= shelf.reading.is_some();
        }
        // With no other server to hold up, a lone one may take as long as it would without us.
        if self.upstreams.len() == 1
            && self.listing(kind, 0).is_none()
            && let Some((reading, _)) = self.reading(kind, 0)
            && let Err(failure) = reading.await
        {
            // If the server answered with an error, the client gets that instead.
            return self.listing(kind, 0).map(drop).ok_or(failure);
        }
        let finished = self.update_all(kind).await;
        for (shelf, finished) in self.lists[kind as usize].lock().shelves.iter_mut().zip(finished) {
            shelf.owes_announcement = !finished;
        }
        Ok(())
    }

    /// Waits for each server that has yet to give this list, up to its `start_timeout`. Where that
    /// is the default, it is cut to `usual`, so that one hung server does not cost the client all.
    pub(super) async fn wait_for_all(self: &Arc<Self>, kind: ListKind, usual: Duration) {
        let waits = self.upstreams.iter().enumerate().map(|(place, upstream)| {
            let limit = upstream.peer.start_timeout();
            let is_default =
                upstream.server.start_timeout.is_none() && limit == Limits::default().start_timeout;
            timeout(if is_default { usual } else { limit }, self.wait_for_first_list(kind, place))
        });
        join_all(waits).await;
    }

    async fn wait_for_first_list(self: &Arc<Self>, kind: ListKind, place: usize) -> Option<()> {
        let upstream = &self.upstreams[place];
        while !self.shelf(kind, place).is_whole() {
            let failure = self.reading(kind, place)?.0.await.err()?;
            let (failures, since) = self.shelf(kind, place).failures?;
            let pause = upstream.pause_before_listing(kind, &failure, failures)?;
            let may_pass = upstream.peer.is_remote() && failure.is_passing();
            if !may_pass || since.elapsed() + pause > RECOVERY_PATIENCE {
                break;
            }
            sleep(pause).await;
        }
        None
    }

    /// Brings every list of this kind up to date, if the servers are quick about it. Says of each
    /// server whether it was.
    pub(crate) async fn update_all(self: &Arc<Self>, kind: ListKind) -> Vec<bool> {
        join_all((0..self.upstreams.len()).map(|upstream| self.update(kind, upstream))).await
    }

    fn shelf(&self, kind: ListKind, upstream: usize) -> MappedMutexGuard<'_, Shelf> {
        MutexGuard::map(self.lists[kind as usize].lock(), |list| &mut list.shelves[upstream])
    }

    pub(crate) fn listing(&self, kind: ListKind, upstream: usize) -> Option<Arc<Listing>> {
        self.shelf(kind, upstream).known.clone()
    }

    pub(crate) fn view(&self, kind: ListKind) -> Arc<View> {
        let mut list = self.lists[kind as usize].lock();
        if let Some(view) = &list.view {
            return Arc::clone(view);
        }
        let items = list.shelves.iter().map(Shelf::items);
        let lists: Vec<_> =
            self.upstreams.iter().map(|upstream| &*upstream.server).zip(items).collect();
        let view = Arc::new(View::new(kind, &lists, *self.reserved.lock()));
        list.view = Some(Arc::clone(&view));
        view
    }

    /// Where a name leads. It may be spelled `server/name`, or be of a server that has yet to answer.
    pub(crate) async fn route(
        self: &Arc<Self>,
        kind: ListKind,
        name: &str,
    ) -> Result<Route, Refusal> {
        if let Some(entry) = self.view(kind).find(name) {
            return Ok(self.route_to(entry));
        }
        let servers = || self.upstreams.iter().map(|upstream| &*upstream.server);
        let unprefixed: Vec<usize> =
            servers().enumerate().filter(|(_, s)| !s.prefix).map(|(n, _)| n).collect();
        let owner = split_name(name, servers()).or(match unprefixed[..] {
            [only] => Some((only, name)),
            _ => None,
        });
        if let Some((upstream, _)) = owner {
            self.wait_for_start(upstream).await?;
            self.update(kind, upstream).await;
        }
        let lookup = |view: &View| {
            let by_servers_name =
                || owner.and_then(|(upstream, bare)| view.find_at_server(upstream, bare));
            view.find(name).or_else(by_servers_name).map(|entry| self.route_to(entry))
        };
        if let Some(route) = lookup(&self.view(kind)) {
            return Ok(route);
        }
        self.update_all(kind).await;
        let view = self.view(kind);
        let unlisted = || {
            let (upstream, bare) =
                owner.map(|(upstream, bare)| (&self.upstreams[upstream], bare))?;
            let route = Route { upstream: Arc::clone(upstream), name: bare.into(), item: None };
            // A server may take another spelling for the name of a tool that is hidden.
            let sees_all =
                self.member.as_ref().is_none_or(|member| upstream.server.access.shows_all(member));
            (kind != ListKind::Tools || (upstream.server.exposes(bare) && sees_all))
                .then_some(route)
        };
        lookup(&view).or_else(unlisted).ok_or_else(|| unknown(kind, name, &view))
    }

    async fn wait_for_start(&self, upstream: usize) -> Result<(), Failure> {
        let upstream = &self.upstreams[upstream];
        let patience = if self.upstreams.len() == 1 { Duration::MAX } else { self.start_patience };
        let label = &upstream.peer.label;
        let still_starting = |_| {
            Failure::new(format!(
                "{label} is still starting, and has not answered; try again later"
            ))
        };
        timeout(patience, upstream.ready()).await.map_err(still_starting)?.map(drop)
    }

    fn route_to(&self, entry: &Entry) -> Route {
        let upstream = Arc::clone(&self.upstreams[entry.upstream]);
        Route { upstream, name: entry.item.handle.clone(), item: Some(Arc::clone(&entry.item)) }
    }

    /// Reads one list unless it is fresh. Returns whether that finished within our patience.
    async fn update(self: &Arc<Self>, kind: ListKind, upstream: usize) -> bool {
        // A reading that was under way may have been overtaken by a change, so there can be two.
        for _ in 0..2 {
            let Some((reading, began)) = self.reading(kind, upstream) else { break };
            let deadline = || self.upstreams[upstream].waiting_since(began) + PATIENCE;
            loop {
                match timeout_at(deadline(), reading.clone()).await {
                    Ok(Ok(())) => break,
                    Err(_) if deadline() > Instant::now() => {}
                    Ok(Err(_)) | Err(_) => return false,
                }
            }
        }
        true
    }

    /// The reading under way, or a new one if the list is not fresh.
    fn reading(self: &Arc<Self>, kind: ListKind, upstream: usize) -> Option<(Reading, Instant)> {
        let mut shelf = self.shelf(kind, upstream);
        if shelf.reading.is_none() && !std::mem::replace(&mut shelf.is_fresh, true) {
            let reading = Arc::clone(self).read(kind, upstream).boxed().shared();
            tokio::spawn(reading.clone());
            shelf.reading = Some((reading, Instant::now()));
        }
        shelf.reading.clone()
    }

    async fn read(self: Arc<Self>, kind: ListKind, upstream: usize) -> Result<(), Failure> {
        let mut outcome = self.upstreams[upstream].list(kind).await;
        // With no earlier list to stand in, an error is worth a second try at once.
        if outcome.as_ref().is_ok_and(|listing| listing.refusal.is_some())
            && self.listing(kind, upstream).is_none()
        {
            outcome = self.upstreams[upstream].list(kind).await.or(outcome);
        }
        let failure =
            outcome.as_ref().map_or_else(Some, |listing| listing.refusal.as_ref()).cloned();
        let mut list = self.lists[kind as usize].lock();
        if let Ok(listing) = outcome
            && (failure.is_none() || !list.shelves[upstream].is_whole())
        {
            self.shelve(&mut list, kind, upstream, listing);
        }
        let shelf = &mut list.shelves[upstream];
        (shelf.reading, shelf.retry) = (None, JoinSet::new());
        if let Some(failure) = failure {
            self.retry_later(shelf, kind, upstream, &failure);
            return Err(failure);
        }
        if shelf.failures.take().is_some() {
            let (label, method) = (self.upstreams[upstream].server.label(), kind.spelling().method);
            tracing::info!("{label} answers `{method}` again");
        }
        Ok(())
    }

    fn retry_later(
        self: &Arc<Self>,
        shelf: &mut Shelf,
        kind: ListKind,
        upstream: usize,
        failure: &Failure,
    ) {
        (shelf.is_fresh, shelf.owes_announcement) = (false, true);
        let (failures, _) = shelf.failures.get_or_insert((0, Instant::now()));
        *failures += 1;
        let pause = self.upstreams[upstream].pause_before_listing(kind, failure, *failures);
        let Some(pause) = pause else { return };
        if *failures == 1 {
            tracing::warn!("`{}` will be tried again: {failure}", kind.spelling().method);
        }
        let catalogue = Arc::downgrade(self);
        shelf.retry.spawn(async move {
            sleep(pause).await;
            if let Some(catalogue) = catalogue.upgrade() {
                catalogue.reading(kind, upstream);
            }
        });
    }

    fn shelve(&self, list: &mut List, kind: ListKind, upstream: usize, mut listing: Listing) {
        let shelf = &mut list.shelves[upstream];
        if let Some(member) = self.member.as_ref().filter(|_| kind == ListKind::Tools) {
            let access = &self.upstreams[upstream].server.access;
            listing.items.retain(|tool| access.shows(&tool.handle, member));
        }
        let has_changed = shelf.items() != listing.items;
        shelf.known = Some(Arc::new(listing));
        if std::mem::take(&mut shelf.owes_announcement) && has_changed {
            self.client.announce(kind);
        }
        list.view.take_if(|_| has_changed);
    }
}

impl Shelf {
    fn items(&self) -> &[Arc<Item>] {
        self.known.as_ref().map_or(&[], |known| &known.items)
    }

    /// Whether it has a list that the server gave to its end.
    fn is_whole(&self) -> bool {
        self.known.as_ref().is_some_and(|known| known.refusal.is_none())
    }
}

impl Route {
    pub(crate) fn server(&self) -> Option<&str> {
        self.upstream.server.name.as_deref()
    }

    /// The tool or prompt as its server lists it.
    pub(crate) fn listed(&self) -> Option<Json<'_>> {
        self.item.as_ref().map(|item| item.json.json())
    }

    /// The edit that turns `written`, the name in a request, into the server's own.
    pub(crate) fn rename(&self, written: Json<'_>) -> Edits {
        let mut edits = Edits::new();
        if !written.is_text(&self.name) {
            edits.replace(written, quote(&self.name));
        }
        edits
    }
}

fn unknown(kind: ListKind, name: &str, view: &View) -> Refusal {
    let noun = if kind == ListKind::Tools { "tool" } else { "prompt" };
    let unprefixed =
        view.entries.iter().find(|entry| entry.item.handle == name).map(|entry| &*entry.exposed);
    let meant =
        unprefixed.or_else(|| nearest(name, view.entries.iter().map(|entry| &*entry.exposed)));
    let help = meant.map(|meant| format!("; did you mean `{meant}`?")).unwrap_or_default();
    Refusal::invalid_params(format!("unknown {noun} `{name}`{help}"))
}
