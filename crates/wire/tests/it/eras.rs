//! The modern envelope, translation to and from it, and `input_required` rounds.

use briefgate_wire::round::{self, Round};
use briefgate_wire::rpc::Code;
use briefgate_wire::{Edits, Envelope, Hello, Json, LogLevel, Message, Revision, translate};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{any_json, any_object, any_text, message, request, seeded};

const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";

fn value(json: Json<'_>) -> Value {
    serde_json::from_slice(json.bytes()).unwrap()
}

fn edited(message: &Message, edit: impl FnOnce(&mut Edits)) -> Message {
    let mut edits = Edits::new();
    edit(&mut edits);
    message.edited(edits).unwrap()
}

fn response(result: &Value) -> Message {
    message(json!({"jsonrpc": "2.0", "id": 1, "result": result}))
}

/// With a `_meta` that has something in it, or with none.
fn any_params() -> impl Strategy<Value = Value> {
    (any_object(), any_object()).prop_map(|(mut params, meta)| {
        if meta != json!({}) {
            params["_meta"] = meta;
        }
        params
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_request_is_modern_exactly_when_its_envelope_is_whole(
        version in prop::option::of(prop_oneof![Just(json!("2026-07-28")), Just(json!("2025-06-18")), any_json()]),
        capabilities in prop_oneof![any_object(), any_json()],
        level in prop::option::of(prop_oneof![Just(json!("info")), any_json()]),
        method in "tools/call|server/discover",
    ) {
        let expected = match version.as_ref().map(Value::as_str) {
            None if method == "tools/call" => Ok(None),
            None | Some(None) => Err(Code::InvalidParams),
            Some(Some("2025-06-18")) => Ok(None),
            Some(Some("2026-07-28")) if capabilities.is_object() && level.as_ref().is_none_or(|own| own == "info") => {
                Ok(Some((capabilities.clone(), level.as_ref().map(|_| LogLevel::INFO))))
            }
            Some(Some("2026-07-28")) => Err(Code::InvalidParams),
            Some(Some(_)) => Err(Code::UnsupportedVersion),
        };
        let members = [(VERSION, version), (CAPABILITIES, Some(capabilities)), (LOG_LEVEL, level)];
        let meta: Value = members.into_iter().filter_map(|(key, own)| Some((key, own?))).collect();
        let request = request(&method, json!({"_meta": meta}));
        let read = Envelope::read(&request).map_err(|refusal| refusal.code);
        prop_assert_eq!(read.map(|own| own.map(|own| (value(own.capabilities), own.log_level))), expected);
    }

    #[test]
    fn a_legacy_request_made_modern_names_its_client_and_can_be_made_legacy_again(
        params in any_params(),
        capabilities in any_object(),
        name in any_text(),
    ) {
        let opening = request("initialize", json!({"capabilities": capabilities, "clientInfo": {"name": name}}));
        let members = Hello::legacy(opening.params().unwrap()).envelope(Some(LogLevel::INFO));
        let legacy = request("tools/call", params);
        let modern = edited(&legacy, |edits| translate::add_meta(&legacy, &members, edits));

        let envelope = Envelope::read(&modern).unwrap().unwrap();
        prop_assert_eq!((envelope.revision, envelope.log_level), (Revision::LATEST, Some(LogLevel::INFO)));
        prop_assert_eq!(value(envelope.capabilities), capabilities);
        prop_assert_eq!(Hello::modern(&envelope).name().to_owned(), name);
        let back = edited(&modern, |edits| translate::request_to_legacy(&modern, edits));
        prop_assert_eq!(value(back.json()), value(legacy.json()));
    }

    #[test]
    fn a_legacy_result_made_modern_says_what_it_must_and_can_be_made_legacy_again(
        result in any_object(),
        method in "tools/call|tools/list|resources/read",
    ) {
        let legacy = response(&result);
        let modern = edited(&legacy, |edits| translate::response_to_modern(&legacy, &method, edits));
        let mut expected = result.clone();
        expected["resultType"] = "complete".into();
        if method != "tools/call" {
            (expected["ttlMs"], expected["cacheScope"]) = (json!(0), json!("private"));
        }
        prop_assert_eq!(value(modern.result().unwrap()), expected);
        let again = edited(&modern, |edits| translate::response_to_modern(&modern, &method, edits));
        prop_assert_eq!(again.json().bytes(), modern.json().bytes());
        let back = modern.edited(translate::response_to_legacy(&modern)).unwrap();
        prop_assert_eq!(value(back.result().unwrap()), result);
    }

    #[test]
    fn a_notification_joins_a_subscription_and_leaves_it_unchanged(params in any_params(), id in any_text()) {
        let plain = message(json!({"jsonrpc": "2.0", "method": "a", "params": params}));
        let moved = |notice: &Message, id: Option<&[u8]>| Message::ours(translate::for_subscription(notice, id)).unwrap();
        let joined = moved(&moved(&plain, Some(b"7")), Some(json!(id).to_string().as_bytes()));
        prop_assert_eq!(translate::subscription(&joined).map(value), Some(json!(id)));
        prop_assert_eq!(value(moved(&joined, None).json()), value(plain.json()));
    }

    #[test]
    fn a_request_of_any_shape_stays_valid_in_translation(params in any_json(), meta in any_json()) {
        for params in [params, json!({"_meta": meta})] {
            let odd = request("tools/call", params);
            let modern = edited(&odd, |edits| translate::add_meta(&odd, &Hello::ours().envelope(None), edits));
            prop_assert!(Envelope::read(&modern).unwrap().is_some());
            let legacy = edited(&odd, |edits| translate::request_to_legacy(&odd, edits));
            prop_assert!(Envelope::read(&legacy).unwrap().is_none());
        }
    }

    #[test]
    fn requests_survive_a_round_and_the_retry_has_each_answer_under_its_key(
        asked in prop::collection::btree_map(any_text(), (any_object(), any_object()), 0..4),
        state in any_text(),
        params in any_params(),
    ) {
        let requests = Vec::from_iter(asked.values().map(|(params, _)| request("roots/list", params.clone())));
        let result = round::result(asked.keys().map(String::as_str).zip(&requests), &state);
        let asking = response(&serde_json::from_str(&result).unwrap());
        let round = Round::read(&asking).unwrap();
        let mut answers = Vec::new();
        for (key, question) in round.questions() {
            let (params, answer) = &asked[&*key.as_str().unwrap()];
            let sent = Message::ours(round::request(question, 1)).unwrap();
            prop_assert_eq!(value(sent.json()), value(request("roots/list", params.clone()).json()));
            answers.push(response(answer));
        }

        let (call, mut expected) = (request("tools/call", params.clone()), params);
        let answers = Vec::from_iter(answers.iter().filter_map(Message::result));
        let retry = edited(&call, |edits| round.retry(&call, &answers, edits));
        expected["requestState"] = state.into();
        if !asked.is_empty() {
            expected["inputResponses"] = asked.into_iter().map(|(key, (_, answer))| (key, answer)).collect();
        }
        prop_assert_eq!(value(retry.params().unwrap()), expected);
    }

    #[test]
    fn no_other_result_is_a_round(mut result in any_object(), kind in any_json()) {
        result["resultType"] = kind;
        prop_assert!(Round::read(&response(&result)).is_none());
    }
}
