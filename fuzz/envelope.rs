//! The JSON checker, the envelope and every splice, against serde_json.

#![no_main]

use briefgate_wire::{
    Edits, Frame, Framer, Incoming, Json, Kind, Message, SyntaxError, Token, ToolResult, round,
    translate, widen_output_schema,
};
use serde::de::IgnoredAny;
use serde_json::{Value, json};

const DEPTH: usize = 100;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (ours, incoming) = (Json::parse(bytes, DEPTH), Incoming::parse(bytes.to_vec(), DEPTH));
    if !matches!(ours, Err(SyntaxError::TooDeep { .. })) {
        assert_eq!(ours.is_ok(), is_json(bytes));
    }
    let outlined_id = outlined_id(bytes);
    let Ok(json) = ours else { return };
    let message = if let Incoming::Single(Ok(message)) = incoming { Some(message) } else { None };
    if let Some(message) = &message {
        translations_stay_json(message);
    }

    // serde_json has no value for a lone surrogate, invalid UTF-8 or 1e999, all of which we carry.
    let Ok(value) = serde_json::from_slice::<Value>(bytes) else { return };
    assert_eq!(decode(json), value);
    if has_repeated_keys(json) {
        return;
    }
    assert_eq!(json.tokens().count(), tokens(&value));
    assert_eq!(message.as_ref().map(Message::kind), kind(&value));
    splices_agree(json, &value);
    let Some(message) = message else { return };
    assert_eq!(message.meta().map(decode).as_ref(), value.pointer("/params/_meta"));
    if let Some(id) = message.id() {
        assert_eq!(message.readdress(id.bytes(), Edits::new()), bytes.trim_ascii());
        let is_plain = !bytes.contains(&b'\\') && !bytes.contains(&b'\n') && bytes.len() < 256;
        if is_plain && (id.is_string() || id.is_number()) {
            assert_eq!(outlined_id.as_deref(), Some(id.bytes()));
        }
    }
});

fn is_json(bytes: &[u8]) -> bool {
    serde_json::from_slice::<IgnoredAny>(bytes).is_ok()
}

/// The id that is found when the message is too large to keep.
fn outlined_id(bytes: &[u8]) -> Option<Vec<u8>> {
    let mut framer = Framer::new(4);
    let early = bytes.chunks(7).find_map(|mut piece| framer.next(&mut piece));
    let Frame::Oversize(outline) = early.or_else(|| framer.end_line())? else { return None };
    Some(outline.id()?.json().bytes().to_vec())
}

fn decode(json: Json<'_>) -> Value {
    match json.as_str() {
        Some(text) => text.into(),
        None if json.is_array() => json.elements().map(decode).collect(),
        None if json.is_object() => {
            json.members().map(|(key, value)| (key.as_str().unwrap(), decode(value))).collect()
        }
        None => serde_json::from_slice(json.bytes()).unwrap(),
    }
}

fn has_repeated_keys(json: Json<'_>) -> bool {
    fn keys(value: &Value) -> usize {
        match value {
            Value::Array(items) => items.iter().map(keys).sum(),
            Value::Object(members) => members.len() + members.values().map(keys).sum::<usize>(),
            _ => 0,
        }
    }
    json.tokens().filter(|token| matches!(token, Token::Key(_))).count() != keys(&decode(json))
}

fn tokens(value: &Value) -> usize {
    match value {
        Value::Array(items) => 2 + items.iter().map(tokens).sum::<usize>(),
        Value::Object(members) => 2 + members.len() + members.values().map(tokens).sum::<usize>(),
        _ => 1,
    }
}

fn kind(value: &Value) -> Option<Kind> {
    let has_outcome = value.get("result").or(value.get("error")).is_some();
    match (value.get("method"), value.get("id")) {
        _ if value.get("jsonrpc") != Some(&json!("2.0")) => None,
        (Some(Value::String(_)), None) => Some(Kind::Notification),
        (Some(Value::String(_)), Some(Value::String(_) | Value::Number(_))) => Some(Kind::Request),
        (Some(_), _) => None,
        (None, _) => has_outcome.then_some(Kind::Response),
    }
}

/// Changes every value of the document at once, by edits and in the tree.
fn splices_agree(json: Json<'_>, value: &Value) {
    fn change(json: Json<'_>, value: &mut Value, edits: &mut Edits) {
        match value {
            Value::String(text) => {
                edits.prepend_text(json, "\"\n");
                text.insert_str(0, "\"\n");
            }
            Value::Array(items) => {
                json.elements().zip(&mut *items).for_each(|(own, item)| change(own, item, edits));
                edits.prepend(json, "1");
                edits.append(json, "2");
                items.insert(0, 1.into());
                items.push(2.into());
            }
            Value::Object(members) => {
                let keys = members.keys().filter(|key| key.len() % 2 == 1);
                let gone: Vec<String> = keys.cloned().collect();
                edits.remove(json, &gone.iter().map(String::as_str).collect::<Vec<_>>());
                members.retain(|key, _| !gone.contains(key));
                for (key, member) in members.iter_mut().filter(|(key, _)| *key != "id") {
                    change(json.get(key).unwrap(), member, edits);
                }
                if gone.is_empty() || !members.is_empty() {
                    edits.set(json, "id", "3");
                    members.insert("id".into(), 3.into());
                }
            }
            _ => {
                edits.replace(json, "null");
                *value = Value::Null;
            }
        }
    }
    let (mut expected, mut edits) = (value.clone(), Edits::new());
    change(json, &mut expected, &mut edits);
    assert_eq!(serde_json::from_slice::<Value>(&edits.apply(json)).unwrap(), expected);
}

fn translations_stay_json(message: &Message) {
    let check = |make: &dyn Fn(&mut Edits)| {
        let mut edits = Edits::new();
        make(&mut edits);
        assert!(is_json(&message.readdress(b"7", edits)));
    };
    check(&|edits| translate::add_meta(message, r#""a":1"#, edits));
    check(&|edits| translate::request_to_legacy(message, edits));
    check(&|edits| translate::response_to_modern(message, "tools/list", edits));
    check(&|edits| *edits = translate::response_to_legacy(message));
    assert!(is_json(&translate::for_subscription(message, None)));
    assert!(is_json(&translate::for_subscription(message, Some(b"7"))));
    assert!(is_json(round::result([("key", message)].into_iter(), "state").as_bytes()));

    let Some(result) = message.result() else { return };
    check(&|edits| widen_output_schema(result, "briefing", "", edits));
    if let Some(result) = ToolResult::read(result) {
        let briefed = message.edited(result.preface("Rule.", Some("briefing"))).unwrap();
        let blocks = briefed.result().unwrap().get("content").unwrap();
        assert!(blocks.elements().next().unwrap().text("text").unwrap().starts_with("Rule."));
    }
}
