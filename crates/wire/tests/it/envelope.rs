use briefgate_wire::rpc::Code;
use briefgate_wire::{Edits, Incoming, Json, Kind, Message};
use proptest::prelude::*;

use crate::seeded;

fn kind(text: &str) -> Result<Kind, Code> {
    Message::parse(text.into(), 64).map(|message| message.kind()).map_err(|invalid| invalid.code)
}

/// An object or a list, with `_meta` in many places and spellings.
fn any_part() -> impl Strategy<Value = String> {
    let value = r#"[0-9]|\{"_meta":[0-9]\}|\[\{"_meta":\{\}\}\]"#;
    let member = (r"_meta|_m\\u0065ta|_Meta|a", value);
    let object = prop::collection::vec(member, 0..4).prop_map(|members| {
        let written = members.iter().map(|(key, value)| format!(r#""{key}":{value}"#));
        format!("{{{}}}", Vec::from_iter(written).join(","))
    });
    (object, 0..5).prop_map(|(own, form)| if form == 0 { format!("[{own}]") } else { own })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_meta_that_is_noted_is_that_of_the_params(parts in [any_part(), any_part(), any_part()]) {
        let [before, params, after] = parts;
        let text = format!(
            r#"{{"jsonrpc":"2.0","method":"a","_meta":{before},"params":{params},"x":{after}}}"#
        );
        let message = Message::parse(text.into(), 64).unwrap();
        let place = |value: Json<'_>| value.bytes().as_ptr_range();
        prop_assert_eq!(message.meta().map(place), message.param("_meta").map(place));
    }
}

#[test]
fn messages_are_told_apart() {
    for (text, expected) in [
        (r#"{"jsonrpc":"2.0","id":1,"method":"a"}"#, Ok(Kind::Request)),
        (r#"{"jsonrpc":"2.0","method":"a"}"#, Ok(Kind::Notification)),
        (r#"{"result":null,"jsonrpc":"2.0","id":"x"}"#, Ok(Kind::Response)),
        (r#"{"jsonrpc":"2.0","error":{"code":1}}"#, Ok(Kind::Response)),
        (r#"{"jsonrpc":"2.0","id":null,"method":"a"}"#, Err(Code::InvalidRequest)),
        (r#"{"jsonrpc":"2.0","id":1,"\u0069d":2,"method":"a"}"#, Err(Code::InvalidRequest)),
        (r#"{"jsonrpc":"2.0","id":1,"method":7}"#, Err(Code::InvalidRequest)),
        (r#"{"level":"info","id":1,"method":"GET"}"#, Err(Code::InvalidRequest)),
        (r#"["2.0",1,"a"]"#, Err(Code::InvalidRequest)),
        (r#"{"jsonrpc":"2.0","#, Err(Code::ParseError)),
    ] {
        assert_eq!(kind(text), expected, "{text}");
    }
}

#[test]
fn readdressing_changes_the_id_alone() {
    let with_id = |id| {
        format!(
            r#"{{"result": {{"n":1.0,"id":18446744073709551617}}, "id" : {id},"jsonrpc":"2.0","x":"\ud800"}}"#
        )
    };
    let message = Message::parse(with_id("7").into(), 64).unwrap();
    assert_eq!(message.readdress(br#""seven""#, Edits::new()), with_id(r#""seven""#).as_bytes());
}

#[test]
fn one_bad_member_of_a_batch_leaves_the_others_valid() {
    let Incoming::Batch(members) =
        Incoming::parse(br#"[{"jsonrpc":"2.0","method":"a"},1]"#.into(), 64)
    else {
        panic!("not read as a batch");
    };
    assert_eq!(members.iter().map(Result::is_ok).collect::<Vec<_>>(), [true, false]);
}

#[test]
fn a_broken_response_still_names_its_request() {
    let invalid =
        Message::parse(br#"{"result":{"x":NaN,"id":1},"jsonrpc":"2.0","id":9}"#.into(), 64);
    let outline = invalid.unwrap_err().outline;
    assert!(outline.is_response());
    assert_eq!(outline.id().unwrap().json().as_u64(), Some(9));
}
