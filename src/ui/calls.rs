//! Calls and conversations, a page at a time, the latest first.

use std::cmp::Reverse;

use clap::ValueEnum;
use serde_json::{Value, json};

use super::query::Query;
use crate::journal::{Digest, Filter, Kind, Reader};

const CALLS_A_PAGE: u32 = 50;
const CONVERSATIONS_A_PAGE: usize = 30;

pub(super) fn entries(journal: &Reader, query: &Query) -> anyhow::Result<Value> {
    let kind = query.text("kind").unwrap_or_default();
    let filter = match query.number::<i64>("entry") {
        Some(id) => Filter {
            after_id: id.saturating_sub(1),
            before_id: Some(id.saturating_add(1)),
            ..Filter::default()
        },
        None => Filter {
            before_id: query.number("before"),
            conversation: query.text("conversation"),
            rule: query.text("rule"),
            search: query.text("search"),
            kind: Kind::from_str(&kind, false).ok(),
            stops: kind == "stops",
            observed: kind == "observed",
            ..Filter::default()
        },
    };
    let mut entries = journal.entries(&filter, CALLS_A_PAGE + 1)?;
    entries.retain(|entry| entry.id > filter.after_id);
    entries.reverse();
    let has_older = entries.len() > CALLS_A_PAGE as usize;
    entries.truncate(CALLS_A_PAGE as usize);
    Ok(json!({"entries": entries, "has_older": has_older}))
}

pub(super) fn conversations(digest: &Digest, query: &Query) -> Value {
    let mut all = Vec::from_iter(digest.conversations.values());
    all.sort_unstable_by_key(|conversation| Reverse(conversation.last_id));
    let page = all.chunks(CONVERSATIONS_A_PAGE).nth(query.number("page").unwrap_or(0));
    json!({
        "conversations": page.unwrap_or_default(),
        "total": all.len(),
        "pages": all.len().div_ceil(CONVERSATIONS_A_PAGE),
    })
}
