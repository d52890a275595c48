//! Which file answers each request that passes through as it is.

use briefgate_wire::rpc::{Code, Refusal};
use briefgate_wire::{Edits, Envelope, Json};

use super::eras::pass;
use super::request::{Reply, Request};
use super::state::Proxy;
use super::{logging, resources, subscriptions, tasks};
use crate::upstream::ListKind;

/// Refuses a request that no server may see. Every request must be checked first.
pub(crate) fn check(proxy: &Proxy, request: &Request) -> Result<(), Refusal> {
    Envelope::read(&request.message)?;
    tasks::check_ids(proxy, request)
}

/// Answers any request but a greeting, a list or a tool call. If this is cancelled, so is whatever
/// it had asked of a server.
pub(crate) async fn answer(proxy: &Proxy, request: &Request) -> Result<Reply, Refusal> {
    let method = request.message.method();
    let unknown = || Refusal::new(Code::MethodNotFound, format!("unknown method `{method}`"));
    match method {
        _ if request.era.lacks(method) => Err(unknown()),
        "prompts/get" => pass_prompt(proxy, request, request.message.param("name")).await,
        "completion/complete" => complete(proxy, request).await,
        "resources/read" => resources::read(proxy, request).await,
        "resources/subscribe" => subscriptions::subscribe(proxy, request).await,
        "resources/unsubscribe" => subscriptions::unsubscribe(proxy, request).await,
        "subscriptions/listen" => subscriptions::listen(proxy, request).await,
        "logging/setLevel" => logging::set_level(proxy, request).await,
        "ping" => request.answer("{}"),
        _ if method.starts_with("tasks/") => tasks::pass_on(proxy, request).await,
        // One server can be given methods that we do not know. Among several, we could only guess.
        _ => {
            let upstream = proxy.catalogue.sole_upstream().ok_or_else(unknown)?;
            pass(proxy, upstream, request, Edits::new()).await
        }
    }
}

/// Passes the request to the server that has the prompt of this name.
async fn pass_prompt(
    proxy: &Proxy,
    request: &Request,
    name: Option<Json<'_>>,
) -> Result<Reply, Refusal> {
    let name = name.filter(|name| name.is_string());
    let name = name.ok_or_else(|| Refusal::invalid_params("the prompt's `name` is missing"))?;
    let route = proxy.catalogue.route(ListKind::Prompts, &name.as_text()).await?;
    pass(proxy, &route.upstream, request, route.rename(name)).await
}

/// Passes `completion/complete` to the server that has the prompt or resource which it refers to.
async fn complete(proxy: &Proxy, request: &Request) -> Result<Reply, Refusal> {
    let part = |key| request.message.param("ref")?.get(key);
    if !part("type").is_some_and(|kind| kind.is_text("ref/resource")) {
        return pass_prompt(proxy, request, part("name")).await;
    }
    let answer = resources::ask_owner(proxy, request, part("uri")).await?;
    Ok(request.relay(&answer.response, Edits::new()))
}
