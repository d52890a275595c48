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

/// A server's response in which each link leads back to that server, and not to an earlier one.
pub(super) async fn expose_links(
    catalogue: &Arc<Catalogue>,
    upstream: &Upstream,
    response: Message,
) -> Result<Message, Refusal> {
    let links = || response.result().into_iter().flat_map(links::in_result);
    let place = catalogue.place(upstream.peer.number);
    if place == 0 || !upstream.offers("resources") || links().next().is_none() {
        return Ok(response);
    }
    catalogue.update_all(ListKind::Resources).await;
    match aliases(catalogue, place, links()) {
        Some(edits) => response.edited(edits),
        None => Ok(response),
    }
}

/// The edits that put an alias for each of a server's `uris` that an earlier server has, if any does.
pub(super) fn aliases<'a>(
    catalogue: &Catalogue,
    upstream: usize,
    uris: impl IntoIterator<Item = Json<'a>>,
) -> Option<Edits> {
    let (resources, tools) = (catalogue.view(ListKind::Resources), catalogue.view(ListKind::Tools));
    let mut edits = None;
    for (written, uri) in uris.into_iter().filter_map(|uri| Some((uri, uri.as_str()?))) {
        let alias = alias(catalogue, upstream, &uri);
        let is_later_page = tools.page_owners(&uri).iter().skip(1).any(|&owner| owner == upstream);
        if resources.find(&alias).is_some() || is_later_page {
            edits.get_or_insert_with(Edits::new).replace(written, quote(&alias));
        }
    }
    edits
}

pub(super) fn alias(catalogue: &Catalogue, upstream: usize, uri: &str) -> String {
    names::alias(name_of(&catalogue.upstreams[upstream].server), uri)
}

/// A lone server's URIs are all its own, even if it is another briefgate.
pub(super) fn unalias(catalogue: &Catalogue, uri: &str) -> Option<(usize, String)> {
    let mut upstreams =
        catalogue.upstreams.iter().enumerate().filter(|_| catalogue.sole_upstream().is_none());
    upstreams.find_map(|(place, upstream)| {
        Some((place, names::unalias(name_of(&upstream.server), uri)?))
    })
}
