//! What the rules have cost: bytes of the agents' context, and stops.

use std::cmp::Reverse;

use serde_json::{Value, json};

use crate::journal::Digest;

const MOST_BARS: usize = 10;
/// The page shows 30 days, in the time zone of whoever looks.
const MOST_HOURS: usize = 31 * 24;

pub(super) fn of(digest: &Digest) -> Value {
    let mut rules = Vec::from_iter(digest.rules.iter().map(|(name, rule)| (name, rule.bytes)));
    rules.retain(|&(_, bytes)| bytes > 0);
    rules.sort_unstable_by_key(|&(name, bytes)| (Reverse(bytes), name));
    rules.truncate(MOST_BARS);

    let mut conversations = Vec::from_iter(digest.conversations.values());
    conversations.sort_unstable_by_key(|it| Reverse((it.bytes, it.last_id)));
    json!({
        "bytes": conversations.iter().map(|it| it.bytes).sum::<i64>(),
        "conversation_count": conversations.len(),
        "median_bytes": conversations.get(conversations.len() / 2).map_or(0, |it| it.bytes),
        "conversations": conversations[..conversations.len().min(MOST_BARS)],
        "rules": rules,
        "stops": Vec::from_iter(digest.stops.iter().rev().take(MOST_HOURS)),
    })
}
