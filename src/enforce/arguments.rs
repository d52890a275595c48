//! A call's arguments, from JSON to the flat form that the gate reads.

use std::collections::HashSet;

use briefgate_gate::{Arguments, Call, KeyId, NATIVE};
use briefgate_wire::{Json, Token};

use crate::agents;
use crate::config::{Reach, Server};

/// Of the names, values and brackets in a call's arguments. Each takes memory, however short it is.
const MOST_TOKENS: usize = 1_000_000;

/// Why the rules might read these arguments otherwise than their tool would, if they might.
pub(super) fn objection(call: &Call<'_>, arguments: Option<Json<'_>>) -> Option<&'static str> {
    let given = arguments.filter(|given| !given.is_null())?;
    if given.bytes().len() > MOST_TOKENS && given.tokens().nth(MOST_TOKENS).is_some() {
        return Some(
            "its arguments have more than 1,000,000 names and values, which is the most that can be checked against the rules",
        );
    }
    // A built-in tool may take a bare text.
    let is_misshapen = !given.is_object() && call.server != Some(NATIVE);
    (is_misshapen || repeats_a_key(given)).then_some(
        "rules guard this tool, so `arguments` must be an object with no key in it twice",
    )
}

/// A call of one of a configured server's tools. Its paths are read from that server's folder.
pub(crate) fn call_to<'a>(
    server: &'a Server,
    tool: &'a str,
    mut arguments: Arguments<'a>,
) -> Call<'a> {
    if let Ok(Reach::Launch(launch)) = &server.reach {
        arguments.folder = launch.cwd.to_str();
    }
    Call {
        server: server.name.as_deref(),
        alias: server.alias.as_deref(),
        tool,
        kind: None,
        arguments,
    }
}

/// A call of one of a client's built-in tools.
pub(crate) fn native_call<'a>(tool: &'a str, arguments: Arguments<'a>) -> Call<'a> {
    Call { server: Some(NATIVE), alias: None, tool, kind: agents::tool_kind(tool), arguments }
}

pub(crate) fn flatten(json: Option<Json<'_>>) -> Arguments<'_> {
    flatten_without(json, None)
}

/// Leaves out the argument `ours`, and the flags that a client adds for its own use. What lies past the
/// limit is left out too, and [`objection`] then keeps the call from running past a stop.
pub(crate) fn flatten_without<'a>(json: Option<Json<'a>>, ours: Option<&str>) -> Arguments<'a> {
    let (mut arguments, mut room) = (Arguments::default(), MOST_TOKENS);
    for (name, value) in json.into_iter().flat_map(Json::members).take(MOST_TOKENS / 2) {
        let name = name.as_str().unwrap_or_default();
        let is_flag = matches!(value.bytes(), b"true" | b"false");
        if ours != Some(&name) && !(is_flag && agents::is_added_argument(&name)) {
            let key = arguments.push_key(None, name);
            push(value, Some(key), &mut room, &mut arguments);
        }
    }
    if let Some(bare) = json.filter(|json| !json.is_object()) {
        push(bare, None, &mut room, &mut arguments);
    }
    arguments
}

fn push<'a>(
    value: Json<'a>,
    mut key: Option<KeyId>,
    room: &mut usize,
    arguments: &mut Arguments<'a>,
) {
    // The key that each open object or array stands under. `key` is that of the next value.
    let mut open: Vec<Option<KeyId>> = Vec::new();
    for token in value.tokens().take(*room) {
        *room -= 1;
        match token {
            Token::Open => open.push(key),
            Token::Close => key = open.pop().flatten(),
            Token::Key(name) => {
                let parent = open.last().copied().flatten();
                key = Some(arguments.push_key(parent, name.as_str().unwrap_or_default()));
            }
            Token::Scalar(value) => match value.as_str() {
                Some(text) => arguments.push_string(key, text),
                None if value.is_null() => {}
                None => arguments.push_literal(key, value.raw()),
            },
        }
    }
}

/// Whether some object has a key twice. Servers disagree about which of the two counts.
fn repeats_a_key(json: Json<'_>) -> bool {
    let mut open = Vec::new();
    json.tokens().any(|token| {
        match token {
            Token::Open => open.push(HashSet::new()),
            Token::Close => _ = open.pop(),
            Token::Key(key) => {
                return open.last_mut().is_some_and(|keys| !keys.insert(key.as_str()));
            }
            Token::Scalar(_) => {}
        }
        false
    })
}
