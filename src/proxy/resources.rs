//! Requests that name a resource, and finding the server that has it.

use std::borrow::Cow;

use briefgate_wire::rpc::{Code, Refusal};
use briefgate_wire::{Edits, Json, Message, quote};
use futures_util::future::join_all;

use super::eras::forward;
use super::links::{alias, unalias};
use super::request::{Reply, Request};
use super::state::Proxy;
use crate::upstream::ListKind;

/// A server's response to a request about a resource.
pub(super) struct Answer {
    pub(super) upstream: usize,
    pub(super) response: Message,
    /// The URI by which that server knows the resource.
    pub(super) servers_uri: String,
}

pub(super) async fn read(proxy: &Proxy, request: &Request) -> Result<Reply, Refusal> {
    let uri = request.message.param("uri");
    let Answer { upstream, response, servers_uri } = ask_owner(proxy, request, uri).await?;
    let is_aliased = uri.is_some_and(|uri| !uri.is_text(&servers_uri));
    let mut edits = Edits::new();
    let parts = response
        .result()
        .filter(|_| is_aliased)
        .into_iter()
        .flat_map(|result| result.items("contents"));
    for uri in parts.filter_map(|part| part.get("uri")) {
        let alias = alias(&proxy.catalogue, upstream, &uri.as_str().unwrap_or_default());
        edits.replace(uri, quote(&alias));
    }
    Ok(request.relay(&response, edits))
}

/// Asks the servers that may have the resource, likeliest first, until one does.
pub(super) async fn ask_owner(
    proxy: &Proxy,
    request: &Request,
    uri: Option<Json<'_>>,
) -> Result<Answer, Refusal> {
    let (uri, text) = read_uri(uri)?;
    let mut first_refusal = None;
    for (upstream, servers_uri) in owners(proxy, &text).await {
        let mut edits = Edits::new();
        if servers_uri != text {
            edits.replace(uri, quote(&servers_uri));
        }
        let response = forward(proxy, &proxy.upstreams()[upstream], request, edits).await;
        match response.map(|response| Answer { upstream, response, servers_uri }) {
            Ok(answer) if answer.response.error().is_none() => return Ok(answer),
            refusal => _ = first_refusal.get_or_insert(refusal),
        }
    }
    first_refusal.ok_or_else(|| not_found(&text))?
}

/// The servers that may have a resource, each with its own URI for it.
pub(super) async fn owners(proxy: &Proxy, uri: &str) -> Vec<(usize, String)> {
    if let Some(owner) = unalias(&proxy.catalogue, uri) {
        return vec![owner];
    }
    possible_owners(proxy, uri).await.into_iter().map(|place| (place, uri.to_owned())).collect()
}

/// The server that lists the URI; failing that, since a tool's result can link to a resource
/// that is listed nowhere, each that has resources, those with the most similar URIs first.
async fn possible_owners(proxy: &Proxy, uri: &str) -> Vec<usize> {
    if proxy.catalogue.sole_upstream().is_some() {
        return vec![0];
    }
    let tools = proxy.catalogue.view(ListKind::Tools);
    if let Some(&owner) = tools.page_owners(uri).first() {
        return vec![owner];
    }
    let kinds = [ListKind::Resources, ListKind::Templates];
    let views = || kinds.map(|kind| proxy.catalogue.view(kind));
    let listed = || views().iter().find_map(|view| Some(vec![view.find(uri)?.upstream]));
    if listed().is_none() {
        join_all(kinds.map(|kind| proxy.catalogue.update_all(kind))).await;
    }
    listed().unwrap_or_else(|| {
        let mut likeness = vec![0; proxy.upstreams().len()];
        for entry in views().iter().flat_map(|view| &view.entries) {
            let shared = entry.exposed.bytes().zip(uri.bytes()).take_while(|(a, b)| a == b).count();
            likeness[entry.upstream] = likeness[entry.upstream].max(shared);
        }
        let mut owners = Vec::from_iter(0..likeness.len());
        owners.retain(|&place| proxy.upstreams()[place].offers("resources"));
        owners.sort_by_key(|&upstream| std::cmp::Reverse(likeness[upstream]));
        owners
    })
}

pub(super) fn read_uri(uri: Option<Json<'_>>) -> Result<(Json<'_>, Cow<'_, str>), Refusal> {
    let read = uri.and_then(|uri| Some((uri, uri.as_str()?)));
    read.ok_or_else(|| Refusal::invalid_params("the resource's `uri` is missing"))
}

pub(crate) fn not_found(uri: &str) -> Refusal {
    Refusal::new(Code::ResourceNotFound, format!("there is no resource `{uri}`"))
        .with_data(format!(r#"{{"uri":{}}}"#, quote(uri)))
}
