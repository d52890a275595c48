//! The URIs by which a client knows the servers' resources.
//!
//! They pass unchanged, so that links in results stay valid. Only one that an earlier server also
//! has gets an alias, in lists and results alike.

use std::sync::Arc;

use briefgate_wire::rpc::Refusal;
use briefgate_wire::{Edits, Json, Message, links, quote};

use super::catalogue::Catalogue;
use super::names::{self, name_of};
use crate::upstream::{ListKind, Upstream};

/// The edit that gives a server's `notifications/resources/updated` the URI that the client knows.
pub(super) fn expose_update(
    catalogue: &Arc<Catalogue>,
    upstream: usize,
    notification: &Message,
) -> Edits {
    let mut edits = Edits::new();
    if let Some(uri) = notification.param("uri")
        && let Some(alias) = alias_if_taken(catalogue, upstream, uri)
    {
        edits.replace(uri, quote(&alias));
    }
    edits
}

/// A server's response in which each link leads back to that server, and not to an earlier one.
pub(super) async fn expose_links(
    catalogue: &Arc<Catalogue>,
    upstream: &Upstream,
    response: Message,
) -> Result<Message, Refusal> {
    let links = || response.result().into_iter().flat_map(links::in_result);
    if catalogue.place(upstream.number) == 0
        || !upstream.offers("resources")
        || links().next().is_none()
    {
        return Ok(response);
    }
    catalogue.update_all(ListKind::Resources).await;
    let mut edits = None;
    for uri in links() {
        if let Some(alias) = alias_if_taken(catalogue, catalogue.place(upstream.number), uri) {
            edits.get_or_insert_with(Edits::new).replace(uri, quote(&alias));
        }
    }
    match edits {
        Some(edits) => response.edited(edits),
        None => Ok(response),
    }
}

fn alias_if_taken(catalogue: &Arc<Catalogue>, upstream: usize, uri: Json<'_>) -> Option<String> {
    let (uri, view) = (uri.as_str()?, |kind| catalogue.view(kind));
    let is_listed_so = view(ListKind::Resources).find(&alias(catalogue, upstream, &uri)).is_some();
    let is_later_page =
        || view(ListKind::Tools).page_owners(&uri).iter().skip(1).any(|&owner| owner == upstream);
    (is_listed_so || is_later_page()).then(|| alias(catalogue, upstream, &uri))
}

pub(super) fn alias(catalogue: &Arc<Catalogue>, upstream: usize, uri: &str) -> String {
    names::alias(name_of(&catalogue.upstreams[upstream].server), uri)
}

/// A lone server's URIs are all its own, even if it is another briefgate.
pub(super) fn unalias(catalogue: &Arc<Catalogue>, uri: &str) -> Option<(usize, String)> {
    let mut upstreams = catalogue.upstreams.iter().filter(|_| catalogue.sole_upstream().is_none());
    upstreams.find_map(|upstream| {
        Some((catalogue.place(upstream.number), names::unalias(name_of(&upstream.server), uri)?))
    })
}
