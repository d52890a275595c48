use briefgate_wire::{Edits, Json, SyntaxError, Token, quote};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{any_json, any_text, request, seeded};

fn parse(text: &str) -> Json<'_> {
    Json::parse(text.as_bytes(), 64).unwrap()
}

fn rebuild(json: Json<'_>) -> Value {
    if json.is_object() {
        json.members().map(|(key, value)| (key.as_str().unwrap(), rebuild(value))).collect()
    } else if json.is_array() {
        json.elements().map(rebuild).collect()
    } else {
        json.as_str().map_or_else(|| serde_json::from_slice(json.bytes()).unwrap(), Value::from)
    }
}

fn count_keys_and_scalars(value: &Value) -> usize {
    match value {
        Value::Array(items) => items.iter().map(count_keys_and_scalars).sum(),
        Value::Object(members) => members.values().map(|v| 1 + count_keys_and_scalars(v)).sum(),
        _ => 1,
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn views_read_what_serde_json_wrote(value in any_json()) {
        for text in [value.to_string(), format!(" {value:#}\n")] {
            prop_assert_eq!(&rebuild(parse(&text)), &value);
            let leaves = parse(&text).tokens().filter(|t| matches!(t, Token::Key(_) | Token::Scalar(_)));
            prop_assert_eq!(leaves.count(), count_keys_and_scalars(&value));
        }
    }

    /// A message remembers where its long values end.
    #[test]
    fn long_values_are_read_like_short_ones(
        value in any_json(),
        text in any_text(),
        depth in 0..9_usize,
    ) {
        let long = json!([text.repeat(300), vec![&value; 40], value]);
        let params = (0..depth).fold(long, |inner, _| json!({"a": value, "b": inner, "c": 1}));
        let message = request("m", params.clone());
        prop_assert_eq!(&rebuild(message.params().unwrap()), &params);
        let tokens = message.params().unwrap().tokens();
        let leaves = tokens.filter(|t| matches!(t, Token::Key(_) | Token::Scalar(_)));
        prop_assert_eq!(leaves.count(), count_keys_and_scalars(&params));
    }

    #[test]
    fn damaged_text_is_accepted_exactly_when_serde_json_accepts_it(
        value in any_json(),
        at in any::<prop::sample::Index>(),
        byte in prop::sample::select(b"\"\\{}[],:0-.e u\x1f".to_vec()),
    ) {
        let mut bytes = value.to_string().into_bytes();
        let at = at.index(bytes.len());
        prop_assume!(bytes[at].is_ascii());
        bytes[at] = byte;
        let theirs = serde_json::from_slice::<serde::de::IgnoredAny>(&bytes);
        prop_assert_eq!(Json::parse(&bytes, 64).is_ok(), theirs.is_ok());
    }

    #[test]
    fn quoting_is_the_inverse_of_reading(text in any::<String>()) {
        let quoted = quote(&text);
        prop_assert_eq!(&serde_json::from_str::<String>(&quoted).unwrap(), &text);
        prop_assert_eq!(parse(&quoted).decoded().unwrap(), text.as_bytes());
        prop_assert_eq!(parse(&quoted).as_str().unwrap(), text);
    }

    #[test]
    fn a_whole_number_is_read_if_it_fits(
        text in r#"-?(0|[1-9][0-9]{0,21}|1844674407370955161[0-9])(\.0|e1)?|"7"|null"#,
    ) {
        prop_assert_eq!(parse(&text).as_u64(), text.parse().ok());
    }

    #[test]
    fn bytes_outside_an_edit_are_unchanged(before in any_json(), old in any_json(), after in any_json()) {
        let document = |middle: &str| format!("{{ \"a\" :{before:#},\t\"b\": {middle} ,\"c\":{after} }}");
        let text = document(&old.to_string());
        let mut edits = Edits::new();
        edits.set(parse(&text), "b", "1.0");
        prop_assert_eq!(edits.apply(parse(&text)), document("1.0").into_bytes());
    }

    #[test]
    fn removing_any_members_leaves_the_others_as_they_were_written(
        members in prop::collection::vec(("[a-d]", any_json()), 0..7),
        keys in prop::sample::subsequence(vec!["a", "b", "c", "d"], 0..=4),
        space in "[ \n]{0,2}",
    ) {
        let write = |(key, value): &(String, Value)| format!("\"{key}\"{space}:{value:#}");
        let written = Vec::from_iter(members.iter().map(write));
        let text = format!("{{{space}{}{space}}}", written.join(&format!("{space},{space}")));
        let mut edits = Edits::new();
        edits.remove(parse(&text), &keys);
        let edited = String::from_utf8(edits.apply(parse(&text))).unwrap();
        let left = parse(&edited).members().map(|(key, value)| format!("{key:?}{space}:{value:?}"));
        let kept = members.iter().filter(|(key, _)| !keys.contains(&key.as_str())).map(write);
        prop_assert_eq!(Vec::from_iter(left), Vec::from_iter(kept));
    }
}

#[test]
fn several_additions_to_an_empty_object_are_separated() {
    let object = parse("{ }");
    let mut edits = Edits::new();
    edits.set(object, "a", "1");
    edits.set(object, "b", "2");
    assert_eq!(edits.apply(object), br#"{ "a":1,"b":2}"#);
}

#[test]
fn a_lone_surrogate_is_read_as_a_replacement_character() {
    assert_eq!(
        parse(r#""\ud83d\ude00 \ud83d\u0041 \ude00""#).as_str().unwrap(),
        "😀 \u{fffd}A \u{fffd}"
    );
}

#[test]
fn an_escaped_key_is_the_same_key_and_the_last_one_counts() {
    assert_eq!(parse(r#"{"name":1,"n\u0061me":2}"#).get("name").unwrap().as_u64(), Some(2));
}

#[test]
fn nesting_is_accepted_up_to_the_limit() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert!(Json::parse(nested(256).as_bytes(), 256).is_ok());
    let error = Json::parse(nested(1_000_000).as_bytes(), 256).unwrap_err();
    assert_eq!(error, SyntaxError::TooDeep { limit: 256 });
}
