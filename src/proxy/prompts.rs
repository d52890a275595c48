//! `prompts/get` and `completion/complete`.

use briefgate_wire::rpc::Refusal;
use briefgate_wire::{Edits, Json};

use super::eras::pass;
use super::request::{Reply, Request};
use super::resources::ask_owner;
use super::state::Proxy;
use crate::upstream::ListKind;

/// Passes the request to the server that has the prompt of this name.
pub(super) async fn get(
    proxy: &Proxy,
    request: &Request,
    name: Option<Json<'_>>,
) -> Result<Reply, Refusal> {
    let (name, text) = name
        .and_then(|name| Some((name, name.as_str()?)))
        .ok_or_else(|| Refusal::invalid_params("the prompt's `name` is missing"))?;
    let route = proxy.catalogue.route(ListKind::Prompts, &text).await?;
    pass(proxy, &route.upstream, request, route.rename(name)).await
}

pub(super) async fn complete(proxy: &Proxy, request: &Request) -> Result<Reply, Refusal> {
    let reference = request.message.param("ref");
    let part = |key| reference.and_then(|reference| reference.get(key));
    if !part("type").is_some_and(|kind| kind.is_text("ref/resource")) {
        return get(proxy, request, part("name")).await;
    }
    Ok(request.relay(&ask_owner(proxy, request, part("uri")).await?.response, Edits::new()))
}
