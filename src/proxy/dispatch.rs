//! Which file answers each request that passes through as it is.

use briefgate_wire::rpc::{Code, Refusal};
use briefgate_wire::{Edits, Envelope};

use super::eras::pass;
use super::request::{Reply, Request};
use super::state::Proxy;
use super::{logging, prompts, resources, subscriptions, tasks};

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
        "prompts/get" => prompts::get(proxy, request, request.message.param("name")).await,
        "completion/complete" => prompts::complete(proxy, request).await,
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
