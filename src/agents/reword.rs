//! Putting an event into the words of `hook_json.rs`, for a client that has words of its own.

use briefgate_wire::Json;
use serde_json::Value;

/// The members that some clients give as JSON inside a string.
const MAY_BE_QUOTED: &[&str] = &["tool_input", "tool_response"];

/// The event with its keys changed as `renamed` says, and with those of `added` that it lacks.
pub(super) fn reworded(
    event: Json<'_>,
    renamed: &[(&str, &str)],
    added: &[(&str, Value)],
) -> Vec<u8> {
    let mut members = Vec::new();
    for (key, value) in event.members() {
        let key = key.as_text();
        let key = renamed.iter().find(|(old, _)| *old == key).map_or(&*key, |(_, new)| new);
        // The limit on depth is applied to the whole event afterward, so that it cannot be evaded here.
        let is_object = |text: &[u8]| Json::parse(text, usize::MAX).is_ok_and(Json::is_object);
        let unquoted = MAY_BE_QUOTED.contains(&key).then(|| value.decoded()).flatten();
        let unquoted = unquoted.filter(|text| is_object(text));
        members.push(member(key, unquoted.as_deref().unwrap_or(value.bytes())));
    }
    let lacking = added.iter().filter(|(key, _)| event.get(key).is_none());
    members.extend(lacking.map(|(key, value)| member(key, value.to_string().as_bytes())));
    [b"{", &members.join(&b',')[..], b"}"].concat()
}

fn member(key: &str, value: &[u8]) -> Vec<u8> {
    [Value::from(key).to_string().as_bytes(), b":", value].concat()
}
