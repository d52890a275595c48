//! What rules add to every request but a tool call: our part of the greeting and of the lists, and
//! the rules themselves as resources and prompts.

use std::sync::atomic::Ordering::Relaxed;

use briefgate_gate::{Rule, RuleSet, Template};
use briefgate_wire::rpc::Refusal;
use briefgate_wire::{Edits, Era, Json};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::session::Session;
use super::{own_tools, record, schemas};
use crate::config::Server;
use crate::proxy::{self, Additions, Introduction, OUR_SCHEME, Reply, Request};
use crate::upstream::ListKind;

const PROMPT_PREFIX: &str = "rule__";

pub(super) async fn answer(session: &Session, request: &Request) -> Result<Reply, Refusal> {
    let method = request.message.method();
    if let Some(kind) = ListKind::ALL.into_iter().find(|kind| kind.spelling().method == method) {
        return list(session, request, kind).await;
    }
    if !request.era.lacks(method) {
        if ["initialize", "server/discover"].contains(&method) {
            return proxy::greet(&session.proxy, request, || introduction(session)).await;
        }
        let about_a_rule = session.rules().map(|rules| result_for_rule(session, &rules, request));
        if let Some(result) = about_a_rule.transpose()?.flatten() {
            return request.answer(result.to_string());
        }
    }
    proxy::answer(&session.proxy, request).await
}

fn introduction(session: &Session) -> Option<Introduction> {
    let rules = session.rules()?;
    let instructions =
        format!("{} {}", session.mark().introduction(), rules.template(Template::Instructions));
    let capabilities: &[&str] = match session.gateway.config.rules_as_prompts {
        true => &["tools", "resources", "prompts"],
        false => &["tools", "resources"],
    };
    Some(Introduction { instructions, capabilities })
}

async fn list(session: &Session, request: &Request, kind: ListKind) -> Result<Reply, Refusal> {
    let (proxy, config) = (&session.proxy, &session.gateway.config);
    if request
        .message
        .param("cursor")
        .and_then(Json::as_str)
        .is_some_and(|cursor| !cursor.is_empty())
    {
        return Err(Refusal::invalid_params("unknown cursor: every list comes as one page"));
    }
    let hides =
        config.gate.hide_tools && request.era == Era::Legacy && !session.has_briefed.load(Relaxed);
    if kind == ListKind::Tools && hides && session.can_hide_tools() && session.rules().is_some() {
        return proxy::page(request, kind, &own_tools::definitions());
    }

    let refreshed = proxy::refresh(proxy, kind).await;
    let rules = session.rules();
    let each_rule = |item: fn(&Rule) -> Value| {
        let all = rules.iter().flat_map(|rules| rules.rules());
        all.map(|rule| item(rule).to_string().into_bytes()).collect()
    };
    let items = match kind {
        ListKind::Tools if rules.is_some() => own_tools::definitions(),
        ListKind::Resources => each_rule(as_resource),
        ListKind::Prompts if config.rules_as_prompts => each_rule(as_prompt),
        _ => Vec::new(),
    };
    refreshed.or_else(|failure| if items.is_empty() { Err(failure) } else { Ok(()) })?;
    if kind == ListKind::Tools {
        session.has_plain_schemas.store(rules.is_none(), Relaxed);
        record::servers(session);
    }
    let Some(rules) = rules else { return proxy::list(proxy, request, kind, None) };
    let edit_tool = |server: &Server,
                     tool: Json<'_>,
                     output: Option<Json<'_>>,
                     edits: &mut Edits| {
        if output.is_some() && server.brief {
            schemas::add_briefing_key(tool, edits);
        }
        if rules.stopping().next().is_some() && rules.may_hold(&schemas::known_tool(server, tool)) {
            schemas::add_receipt_argument(tool, edits);
        }
    };
    proxy::list(proxy, request, kind, Some(&Additions { items, edit_tool: &edit_tool }))
}

fn as_resource(rule: &Rule) -> Value {
    let uri = format!("{OUR_SCHEME}rules/{}", proxy::encode(&rule.name));
    json!({"uri": uri, "name": rule.name, "description": rule.summary(), "mimeType": "text/markdown"})
}

fn as_prompt(rule: &Rule) -> Value {
    let name = format!("{PROMPT_PREFIX}{}", rule.name);
    json!({"name": name, "title": rule.name, "description": rule.summary()})
}

/// The result of a request that names a rule as a resource or a prompt. Reading a rule in this way
/// does not count as its delivery, since a person may be browsing.
fn result_for_rule(
    session: &Session,
    rules: &RuleSet,
    request: &Request,
) -> Result<Option<Value>, Refusal> {
    let (message, method) = (&request.message, request.message.method());
    let named =
        if method == "completion/complete" { message.param("ref") } else { message.params() };
    let text = |key| named.and_then(|named| named.text(key)).unwrap_or_default();
    let (uri, name) = (text("uri"), text("name"));
    let by_uri = || {
        let name = uri.strip_prefix(OUR_SCHEME)?.strip_prefix("rules/")?;
        Some(
            rules
                .find(&percent_decode_str(name).decode_utf8_lossy())
                .ok_or_else(|| proxy::not_found(&uri)),
        )
    };
    let by_name = || {
        let name =
            name.strip_prefix(PROMPT_PREFIX).filter(|_| session.gateway.config.rules_as_prompts)?;
        rules.find(name)
    };
    Ok(match method {
        "resources/read" => by_uri().transpose()?.map(|rule| {
            json!({"contents": [{"uri": uri, "mimeType": "text/markdown", "text": rules[rule].body}]})
        }),
        "resources/subscribe" if by_uri().transpose()?.is_some() => {
            let reason = "a rule cannot be subscribed to; changes come with tool results";
            return Err(Refusal::invalid_params(reason));
        }
        "prompts/get" => by_name().map(|rule| {
            let message = json!({"role": "user", "content": {"type": "text", "text": rules[rule].body}});
            json!({"description": rules[rule].summary(), "messages": [message]})
        }),
        "completion/complete" => {
            by_uri().transpose()?.or_else(by_name).map(|_| json!({"completion": {"values": []}}))
        }
        _ => None,
    })
}
