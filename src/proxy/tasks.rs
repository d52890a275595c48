//! Requests about tasks, which pass through within an era.

use std::sync::Arc;

use briefgate_wire::rpc::{self, Code, Refusal};
use briefgate_wire::{Era, Json, tasks};

use super::eras::pass;
use super::request::{Reply, Request};
use super::state::Proxy;

use crate::upstream::{Ready, Upstream};

const MOST_PAGES: usize = 100;

/// A server repeats the ids that it is sent, and we would seal those as this caller's.
pub(super) fn check_ids(proxy: &Proxy, request: &Request) -> Result<(), Refusal> {
    if proxy.task_ids.seal_key.is_none() {
        return Ok(());
    }
    let mut ids = tasks::ids(&request.message).filter_map(Json::as_str);
    ids.find(|id| owner_of_task(proxy, id).is_none()).map_or(Ok(()), |id| Err(no_task(&id)))
}

fn owner_of_task<'a>(proxy: &'a Proxy, id: &str) -> Option<&'a Arc<Upstream>> {
    proxy.upstreams().iter().find(|upstream| proxy.task_ids.prefix(upstream).strip(id).is_some())
}

pub(super) async fn pass_on(proxy: &Proxy, request: &Request) -> Result<Reply, Refusal> {
    if request.message.method() == "tasks/list" && !proxy.task_ids.pass_unchanged() {
        return list_tasks(proxy, request).await;
    }
    let id = request.message.param("taskId").and_then(Json::as_str).unwrap_or_default();
    let owner = owner_of_task(proxy, &id).ok_or_else(|| no_task(&id))?;
    if !has_tasks(owner, &owner.ready().await?, request.era) {
        let reason = format!("{} has no tasks for this client", owner.peer.label);
        return Err(Refusal::new(Code::MethodNotFound, reason));
    }
    pass(proxy, owner, request, proxy.task_ids.prefix(owner).remove(&request.message)).await
}

async fn list_tasks(proxy: &Proxy, request: &Request) -> Result<Reply, Refusal> {
    if request.era == Era::Modern {
        return Err(Refusal::new(Code::MethodNotFound, "unknown method `tasks/list`"));
    }
    let mut all = Vec::new();
    for upstream in proxy.upstreams() {
        let lists = |ready: &Ready| {
            has_tasks(upstream, ready, request.era)
                && ready.capability("tasks").is_some_and(|tasks| tasks.get("list").is_some())
        };
        let Some(ready) = upstream.started().filter(lists) else {
            continue;
        };
        let mut params = String::new();
        for _ in 0..MOST_PAGES {
            let page =
                proxy.task_ids.expose(upstream, &ready, ready.ask("tasks/list", &params).await?)?;
            let Some(result) = page.result() else { break };
            all.extend(result.items("tasks").map(|task| task.bytes().to_vec()));
            let Some(cursor) = result.get("nextCursor").filter(|c| c.is_string()) else { break };
            params = format!(r#""cursor":{}"#, cursor.raw());
        }
    }
    request.answer([br#"{"tasks":"#, &rpc::array(&all)[..], b"}"].concat())
}

fn no_task(id: &str) -> Refusal {
    Refusal::invalid_params(format!("there is no task `{id}`"))
}

/// Whether a client of this era may use the server's tasks. The two eras' tasks are different
/// protocols, and a legacy server shows all of its tasks to everyone who shares its session.
pub(super) fn has_tasks(upstream: &Upstream, ready: &Ready, era: Era) -> bool {
    ready.era == era && (era == Era::Modern || !upstream.peer.is_shared)
}
