//! The four list requests: the servers' items under their exposed names, then ours.

use std::sync::atomic::Ordering::Relaxed;

use briefgate_gate::RuleSet;
use briefgate_wire::rpc::{self, Refusal};
use briefgate_wire::{Edits, Era, Json, Message, free_key, quote, translate, widen_output_schema};

use super::names::Entry;
use super::own_tools::OwnTool;
use super::{Reply, Request, Session, known_tool, prompts, resources, schemas};
use crate::upstream::ListKind;

const KEY_DESCRIPTION: &str = "Project rules that apply to this call, added by briefgate";

impl Session {
    pub(super) async fn list(&self, request: &Request, kind: ListKind) -> Result<Reply, Refusal> {
        if request
            .message
            .param("cursor")
            .and_then(Json::as_str)
            .is_some_and(|cursor| !cursor.is_empty())
        {
            return Err(Refusal::invalid_params("unknown cursor: every list comes as one page"));
        }
        let hides = || {
            self.config.gate.hide_tools
                && request.era == Era::Legacy
                && self.can_hide_tools()
                && !self.has_opened.load(Relaxed)
        };
        if kind == ListKind::Tools && self.rules().is_some() && hides() {
            return page(request, kind, &OwnTool::definitions());
        }

        if kind == ListKind::Tools
            && let Some(patience) = self.agent().mcp.wait_for_only_list
        {
            self.catalogue.wait_for_all(kind, patience).await;
        }
        let refreshed = self.catalogue.refresh(kind).await;
        let rules = self.rules();
        let ours = rules.as_deref().map(|rules| self.own_items(kind, rules)).unwrap_or_default();
        refreshed.or_else(|failure| if ours.is_empty() { Err(failure) } else { Ok(()) })?;
        if kind == ListKind::Tools {
            self.has_plain_schemas.store(rules.is_none(), Relaxed);
            self.record_servers();
        }
        let view = self.catalogue.view(kind, rules.is_some());
        let theirs = view
            .entries
            .iter()
            .map(|entry| self.expose(kind, entry, request.era, rules.as_deref()));
        let items: Vec<Vec<u8>> = theirs.chain(ours).collect();

        let listing = self.sole_upstream().and_then(|_| self.catalogue.listing(kind, 0));
        let own_page = listing
            .as_ref()
            .filter(|listing| listing.era == request.era)
            .and_then(|listing| listing.response.as_ref());
        // The resources capability may be ours alone, and then so is the answer.
        let own_page = own_page.filter(|page| page.error().is_none() || rules.is_none());
        own_page
            .and_then(|own| refill(own, request, kind, &items, rules.is_some()))
            .map_or_else(|| page(request, kind, &items), Ok)
    }

    fn own_items(&self, kind: ListKind, rules: &RuleSet) -> Vec<Vec<u8>> {
        let each = rules.rules().iter();
        match kind {
            ListKind::Tools => OwnTool::definitions(),
            ListKind::Resources => each.map(|rule| resources::definition(rule)).collect(),
            ListKind::Prompts if self.config.rules_as_prompts => {
                each.map(|rule| prompts::definition(rule)).collect()
            }
            ListKind::Prompts | ListKind::Templates => Vec::new(),
        }
    }

    /// A server's item as the client is to see it.
    fn expose(&self, kind: ListKind, entry: &Entry, era: Era, rules: Option<&RuleSet>) -> Vec<u8> {
        let item = entry.item.json.json();
        let mut edits = Edits::new();
        if entry.exposed != entry.item.handle {
            edits.set(item, kind.spelling().handle, &quote(&entry.exposed));
        }
        let crosses_eras = || {
            let listing = self.catalogue.listing(kind, entry.upstream);
            era == Era::Legacy && listing.is_some_and(|listing| listing.era == Era::Modern)
        };
        if kind == ListKind::Tools && translate::has_modern_schema(item) && crosses_eras() {
            edits.remove(item, &["outputSchema"]);
        } else if kind == ListKind::Tools
            && rules.is_some()
            && self.upstreams[entry.upstream].server.brief
        {
            widen_output_schema(
                item,
                &briefing_key(item.get("outputSchema")),
                KEY_DESCRIPTION,
                &mut edits,
            );
        }
        let tool = || known_tool(&self.upstreams[entry.upstream].server, item);
        let may_hold =
            |rules: &RuleSet| rules.stopping().next().is_some() && rules.may_hold(&tool());
        if kind == ListKind::Tools && rules.is_some_and(may_hold) {
            schemas::add_receipt_argument(item, &mut edits);
        }
        edits.apply(item)
    }
}

/// The key for a briefing in the structured results of a tool with this output schema.
pub(super) fn briefing_key(schema: Option<Json<'_>>) -> String {
    free_key("briefing", schema.and_then(|schema| schema.get("properties")))
}

fn page(request: &Request, kind: ListKind, items: &[Vec<u8>]) -> Result<Reply, Refusal> {
    let key = format!("{{{}:", quote(kind.spelling().array));
    request.answer([key.as_bytes(), &rpc::array(items), b"}"].concat())
}

/// A lone server's own response with `items` in it, so that all else in it arrives as it was sent.
fn refill(
    own: &Message,
    request: &Request,
    kind: ListKind,
    items: &[Vec<u8>],
    has_rules: bool,
) -> Option<Reply> {
    let mut edits = Edits::new();
    if let Some(result) = own.result() {
        let array = result.get(kind.spelling().array).filter(|array| array.is_array())?;
        if has_rules {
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
    Some(request.relay(own, edits))
}
