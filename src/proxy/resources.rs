//! Requests that name a resource, and finding the server that has it.

use std::borrow::Cow;

use briefgate_wire::rpc::{Code, Refusal};
use briefgate_wire::{Edits, Json, Message, quote};

use super::eras::forward;
use super::links::{alias, unalias};
use super::request::{Reply, Request};
use super::state::Proxy;
use crate::upstream::ListKind;

/// A server's response to a request about a resource.
pub(super) struct Answer {
    pub(super) upstream: usize,
    pub(super) response: Message,
    is_aliased: bool,
}

pub(super) async fn read(proxy: &Proxy, request: &Request) -> Result<Reply, Refusal> {
    let uri = request.message.param("uri");
    let Answer { upstream, response, is_aliased } = ask_owner(proxy, request, uri).await?;
    let mut edits = Edits::new();
    let contents =
        response.result().filter(|_| is_aliased).and_then(|result| result.get("contents"));
    for uri in contents.into_iter().flat_map(Json::elements).filter_map(|part| part.get("uri")) {
        edits.replace(
            uri,
            quote(&alias(&proxy.catalogue, upstream, &uri.as_str().unwrap_or_default())),
        );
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
    if let Some((upstream, servers_uri)) = unalias(&proxy.catalogue, &text) {
        let mut edits = Edits::new();
        edits.replace(uri, quote(&servers_uri));
        let response = forward(proxy, &proxy.catalogue.upstreams[upstream], request, edits).await?;
        return Ok(Answer { upstream, response, is_aliased: true });
    }
    let mut first_refusal = None;
    for upstream in possible_owners(proxy, &text).await {
        let response =
            forward(proxy, &proxy.catalogue.upstreams[upstream], request, Edits::new()).await;
        match response.map(|response| Answer { upstream, response, is_aliased: false }) {
            Ok(answer) if answer.response.error().is_none() => return Ok(answer),
            refusal => _ = first_refusal.get_or_insert(refusal),
        }
    }
    first_refusal.ok_or_else(|| not_found(&text))?
}

/// The server that lists the URI; failing that, since a tool's result can link to a resource
/// that is listed nowhere, each that has resources, those with the most similar URIs first.
pub(super) async fn possible_owners(proxy: &Proxy, uri: &str) -> Vec<usize> {
    if proxy.catalogue.sole_upstream().is_some() {
        return vec![0];
    }
    let tools = proxy.catalogue.view(ListKind::Tools);
    if let Some(&owner) = tools.page_owners(uri).first() {
        return vec![owner];
    }
    let views =
        || [ListKind::Resources, ListKind::Templates].map(|kind| proxy.catalogue.view(kind));
    let listed = || views().iter().find_map(|view| Some(vec![view.find(uri)?.upstream]));
    if listed().is_none() {
        tokio::join!(
            proxy.catalogue.update_all(ListKind::Resources),
            proxy.catalogue.update_all(ListKind::Templates)
        );
    }
    listed().unwrap_or_else(|| {
        let mut likeness = vec![0; proxy.catalogue.upstreams.len()];
        for entry in views().iter().flat_map(|view| &view.entries) {
            let shared = entry.exposed.bytes().zip(uri.bytes()).take_while(|(a, b)| a == b).count();
            likeness[entry.upstream] = likeness[entry.upstream].max(shared);
        }
        let mut owners: Vec<usize> = (0..proxy.catalogue.upstreams.len())
            .filter(|&n| proxy.catalogue.upstreams[n].offers("resources"))
            .collect();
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
