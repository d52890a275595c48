//! Leaving out what briefgate itself said at the time. A rule's own text in an old briefing would
//! otherwise set off its `output` or its keywords.

use serde_json::Value;

/// Every text of ours has this, and then a mark of eight characters.
const OPENING: &str = "[briefgate] ";
const MARK_LENGTH: usize = 8;
/// Stands between a briefing and the result.
const DIVIDER: &str = "\n\n---\n\n";

pub(super) fn has_ours(text: &str) -> bool {
    start_of_ours(text).is_some()
}

/// A call's result or error as its tool gave it. Nothing is left of a refusal.
pub(super) fn without_ours(text: String) -> String {
    let Some(start) = start_of_ours(&text) else { return text };
    // Some clients record a server's structured result, in which the briefing has a key.
    if let Ok(Value::Object(mut result)) = serde_json::from_str(&text) {
        result.retain(|_, value| !value.as_str().is_some_and(has_ours));
        return Value::Object(result).to_string();
    }
    let after = text[start..].split_once(DIVIDER).map_or("", |(_, after)| after);
    format!("{}{after}", &text[..start])
}

fn start_of_ours(text: &str) -> Option<usize> {
    memchr::memmem::find_iter(text.as_bytes(), OPENING).find(|&start| {
        let rest = text.as_bytes()[start + OPENING.len()..].iter();
        rest.take_while(|it| it.is_ascii_lowercase() || it.is_ascii_digit()).count() == MARK_LENGTH
    })
}
