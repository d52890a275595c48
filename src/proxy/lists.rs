//! The four list requests: the servers' items under their exposed names, and then any of ours.

use briefgate_wire::rpc::{self, Refusal};
use briefgate_wire::{Edits, Era, Json, Message, quote, translate};

use super::names::Entry;
use super::request::{Reply, Request};
use super::state::Proxy;
use crate::config::Server;
use crate::upstream::{Failure, ListKind};

/// What briefgate adds to a list.
pub(crate) struct Additions<'a> {
    pub(crate) items: Vec<Vec<u8>>,
    pub(crate) edit_tool: &'a EditTool<'a>,
}

/// Is given a server's tool, and its output schema if the client will see that.
type EditTool<'a> = dyn Fn(&Server, Json<'_>, Option<Json<'_>>, &mut Edits) + 'a;

/// Asks the servers for a list. The error is a lone server's, when nothing is known of its list.
pub(crate) async fn refresh(proxy: &Proxy, kind: ListKind) -> Result<(), Failure> {
    if kind == ListKind::Tools
        && let Some(patience) = proxy.client.agent().mcp.wait_for_only_list
    {
        proxy.catalogue.wait_for_all(kind, patience).await;
    }
    proxy.catalogue.refresh(kind).await
}

/// Answers with the list as it is known now.
pub(crate) fn list(
    proxy: &Proxy,
    request: &Request,
    kind: ListKind,
    ours: Option<&Additions<'_>>,
) -> Result<Reply, Refusal> {
    let (catalogue, view) = (&proxy.catalogue, proxy.catalogue.view(kind));
    let theirs = view.entries.iter().map(|entry| expose(proxy, kind, entry, request.era, ours));
    let items = Vec::from_iter(theirs.chain(ours.into_iter().flat_map(|ours| ours.items.clone())));

    let listing = catalogue.sole_upstream().and_then(|_| catalogue.listing(kind, 0));
    let response = listing.as_ref().filter(|listing| listing.era == request.era);
    let response = response.and_then(|listing| listing.response.as_ref());
    // The resources capability may be ours alone, and then so is the answer.
    let response = response.filter(|response| response.error().is_none() || ours.is_none());
    response
        .and_then(|response| refill(response, request, kind, &items, ours.is_some()))
        .map_or_else(|| page(request, kind, &items), Ok)
}

/// A server's item as the client is to see it.
fn expose(
    proxy: &Proxy,
    kind: ListKind,
    entry: &Entry,
    era: Era,
    ours: Option<&Additions<'_>>,
) -> Vec<u8> {
    let (item, mut edits) = (entry.item.json.json(), Edits::new());
    if entry.exposed != entry.item.handle {
        edits.set(item, kind.spelling().handle, &quote(&entry.exposed));
    }
    if kind == ListKind::Tools {
        let crosses_eras = || {
            let listing = proxy.catalogue.listing(kind, entry.upstream);
            era == Era::Legacy && listing.is_some_and(|listing| listing.era == Era::Modern)
        };
        let mut schema = item.get("outputSchema");
        if translate::has_modern_schema(item) && crosses_eras() {
            edits.remove(item, &["outputSchema"]);
            schema = None;
        }
        let server = &proxy.upstreams()[entry.upstream].server;
        ours.inspect(|ours| (ours.edit_tool)(server, item, schema, &mut edits));
    }
    edits.apply(item)
}

pub(crate) fn page(request: &Request, kind: ListKind, items: &[Vec<u8>]) -> Result<Reply, Refusal> {
    let key = format!("{{{}:", quote(kind.spelling().array));
    request.answer([key.as_bytes(), &rpc::array(items), b"}"].concat())
}

/// A lone server's own response with `items` in it, so that all else in it arrives as it was sent.
fn refill(
    response: &Message,
    request: &Request,
    kind: ListKind,
    items: &[Vec<u8>],
    has_additions: bool,
) -> Option<Reply> {
    let mut edits = Edits::new();
    if let Some(result) = response.result() {
        let array = result.get(kind.spelling().array).filter(|array| array.is_array())?;
        if has_additions {
            translate::forbid_caching(result, &mut edits);
        }
        let count = array.elements().count();
        if count > items.len() {
            edits.replace(array, rpc::array(items));
        } else {
            array.elements().zip(items).for_each(|(old, new)| edits.replace(old, new.as_slice()));
            items[count..].iter().for_each(|item| edits.append(array, item.as_slice()));
        }
        if result.get("nextCursor").is_some_and(|cursor| !cursor.is_null()) {
            edits.remove(result, &["nextCursor"]);
        }
    }
    Some(request.relay(response, edits))
}
