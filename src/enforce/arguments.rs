//! A call's arguments, from JSON to the flat form that the gate reads.

use std::borrow::Cow;
use std::collections::HashSet;

use briefgate_gate::{Arguments, Call, KeyId};
use briefgate_shell::NoSystem;
use briefgate_wire::{Json, Token};

use super::machine::ThisMachine;
use crate::agents;
use crate::config::{Reach, Server, is_loopback};

/// Of the names, values and brackets in a call's arguments. Each takes memory, however short it is.
const MOST_TOKENS: usize = 1_000_000;

pub(super) fn limit_passed_by(arguments: Option<Json<'_>>) -> Option<&'static str> {
    let given = arguments.filter(|given| given.bytes().len() > MOST_TOKENS)?;
    given.tokens().nth(MOST_TOKENS).map(|_| "the limit of 1,000,000 names and values in a call")
}

/// Why the rules might read these arguments otherwise than their tool would, if they might.
pub(super) fn objection(call: &Call<'_>, arguments: Option<Json<'_>>) -> Option<&'static str> {
    let given = arguments.filter(|given| !given.is_null())?;
    // A built-in tool may take a bare text.
    let is_misshapen = !given.is_object() && !call.is_native();
    (is_misshapen || repeats_a_key(given)).then_some(
        "rules guard this tool, so `arguments` must be an object with no key in it twice",
    )
}

/// A call of one of a configured server's tools. Its paths are read from that server's folder.
pub(crate) fn call_to<'a>(server: &'a Server, tool: &'a str, arguments: Arguments<'a>) -> Call<'a> {
    let mut call = local_call(server.name.as_deref(), tool, arguments);
    call.alias = server.alias.as_deref();
    match &server.reach {
        Ok(Reach::Launch(launch)) => call.folder = launch.cwd.to_str(),
        // What is on our disk says nothing of another machine's.
        Ok(Reach::Remote(remote)) if !is_loopback(&remote.url) => call.system = &NoSystem,
        _ => {}
    }
    call
}

/// A call of a tool on this machine, which may be one of a client's own.
pub(crate) fn local_call<'a>(
    server: Option<&'a str>,
    tool: &'a str,
    arguments: Arguments<'a>,
) -> Call<'a> {
    let mut call = Call::new(server, tool, arguments);
    call.kind = call.is_native().then(|| agents::tool_kind(tool)).flatten();
    call.system = &ThisMachine;
    call
}

pub(crate) fn flatten(json: Option<Json<'_>>) -> Arguments<'_> {
    flatten_without(json, None)
}

/// Leaves out the argument `ours`, and the flags that a client adds for its own use. What lies past the
/// limit is left out too, and the call is then refused if a stop covers its tool.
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

pub(super) fn push<'a>(
    value: Json<'a>,
    mut key: Option<KeyId>,
    room: &mut usize,
    arguments: &mut Arguments<'a>,
) {
    // The key of each open object or list. `key` is that of the next value, unless that is in a list.
    let mut open: Vec<Option<KeyId>> = Vec::new();
    for token in value.tokens().take(*room) {
        *room -= 1;
        let mut key_of_value =
            || key.take().or_else(|| Some(arguments.push_element(*open.last()?)));
        match token {
            Token::Open => {
                let key = key_of_value();
                open.push(key);
            }
            Token::Close => _ = open.pop(),
            Token::Key(name) => {
                let parent = open.last().copied().flatten();
                key = Some(arguments.push_key(parent, name.as_str().unwrap_or_default()));
            }
            Token::Scalar(value) => match (key_of_value(), value.as_str()) {
                (key, Some(text)) => arguments.push_string(key, text),
                _ if value.is_null() => {}
                (key, None) => arguments.push_literal(key, value.raw()),
            },
        }
    }
}

/// The strings in a result or an error, apart from its keys, the types of its blocks and encoded data.
pub(super) fn texts_of(result: Option<Json<'_>>) -> Vec<Cow<'_, str>> {
    let (mut texts, mut is_left_out) = (Vec::new(), false);
    for token in result.into_iter().flat_map(Json::tokens).take(MOST_TOKENS) {
        match token {
            Token::Scalar(value) if !is_left_out => texts.extend(value.as_str()),
            _ => {}
        }
        is_left_out = matches!(token, Token::Key(key) if key.as_str().is_some_and(|it| ["type", "blob", "base64"].contains(&&*it)));
    }
    texts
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
