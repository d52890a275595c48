//! A call as a person who is asked about it sees it, with its secrets masked.

use briefgate_gate::{Call, MASK, ToolKind, is_secret_name, masked_line};
use briefgate_wire::{Json, quote};

/// Of a longer call a person is shown the beginning and the end.
const MOST_BYTES_SHOWN: usize = 4000;
/// Of a longer text only the beginning is searched for secrets, and kept.
const LONGEST_SEARCHED: usize = 64 << 10;
const DEEPEST: usize = 32;

/// A shell's line, or else the arguments as JSON.
pub(super) fn as_asked(call: Option<&Call<'_>>, arguments: Option<Json<'_>>) -> String {
    let is_shell =
        |call: &Call<'_>| matches!(call.kind, Some(ToolKind::Shell | ToolKind::PowerShell));
    let line = arguments.filter(|_| call.is_some_and(is_shell)).and_then(|all| all.text("command"));
    shorten_call(&match line {
        Some(line) => masked_text(&line),
        None => arguments.map_or("{}".to_owned(), |arguments| masked_json(arguments, 0)),
    })
}

pub(crate) fn shorten_call(text: &str) -> String {
    if text.len() <= MOST_BYTES_SHOWN {
        return text.to_owned();
    }
    let start = text.floor_char_boundary(MOST_BYTES_SHOWN / 2);
    let end = text.floor_char_boundary(text.len() - MOST_BYTES_SHOWN / 2);
    format!("{} [… {} bytes are not shown …] {}", &text[..start], end - start, &text[end..])
}

fn masked_text(text: &str) -> String {
    if text.len() <= LONGEST_SEARCHED {
        return masked_line(text);
    }
    let start = masked_line(&text[..text.floor_char_boundary(LONGEST_SEARCHED)]);
    let start = &start[..start.floor_char_boundary(MOST_BYTES_SHOWN / 2)];
    format!("{start} [… of {} bytes]", text.len())
}

fn masked_json(value: Json<'_>, depth: usize) -> String {
    if depth > DEEPEST {
        "…".to_owned()
    } else if value.is_object() {
        // A header or a variable is often given as `{"name": "API_TOKEN", "value": …}`.
        let is_secret_pair = ["name", "key"]
            .iter()
            .any(|key| value.text(key).is_some_and(|name| is_secret_name(&name)));
        let member = |(key, value): (Json<'_>, Json<'_>)| {
            let name = key.as_text();
            let is_secret = is_secret_name(&name) || is_secret_pair && name == "value";
            let value = if is_secret { quote(MASK) } else { masked_json(value, depth + 1) };
            format!("{}:{value}", masked_json(key, depth))
        };
        format!("{{{}}}", Vec::from_iter(value.members().map(member)).join(","))
    } else if value.is_array() {
        let mut follows_secret_flag = false;
        let element = |element: Json<'_>| {
            let is_flag = |text: &str| text.starts_with("--") && !text.contains('=');
            let announces = element.as_str().is_some_and(|it| is_flag(&it) && is_secret_name(&it));
            match std::mem::replace(&mut follows_secret_flag, announces) {
                true => quote(MASK),
                false => masked_json(element, depth + 1),
            }
        };
        format!("[{}]", Vec::from_iter(value.elements().map(element)).join(","))
    } else if value.is_string() {
        quote(&masked_text(&value.as_text()))
    } else {
        value.raw().into_owned()
    }
}
