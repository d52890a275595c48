//! Which unusual but valid messages each gateway passes unchanged. briefgate has its 1,000 rules, and
//! the call is a later one.

use anyhow::ensure;
use briefgate_wire::{Message, quote};

use crate::client::Client;
use crate::route::Link::Sockets;
use crate::route::Program::Relay;
use crate::route::{OURS, Route, with_peers};
use crate::synthetic::{TOOLS, Team};

/// Where the unusual bytes stand.
#[derive(Clone, Copy)]
enum Place {
    /// They are the whole result.
    Whole,
    /// Among a result's members.
    Result,
    /// Among a result's blocks.
    Blocks,
    /// Among the members of a request's `params`.
    Params,
    /// Among a call's arguments.
    Arguments,
}

const CASES: [(&str, Place, &str); 14] = [
    ("a plain result, byte for byte", Place::Whole, r#"{"content":[{"type":"text","text":"a"}]}"#),
    ("spaces in a result", Place::Whole, r#"{ "content": [ ], "isError": false }"#),
    ("an unknown field in a result", Place::Result, r#""x-vendor":{"a":1}"#),
    ("an unknown field in a block", Place::Blocks, r#"{"type":"text","text":"a","x-vendor":1}"#),
    ("an unknown kind of block", Place::Blocks, r#"{"type":"video","uri":"file:///a.mp4"}"#),
    ("the order of keys", Place::Result, r#""structuredContent":{"b":1,"a":2,"10":3}"#),
    ("a null", Place::Result, r#""structuredContent":{"a":null}"#),
    ("an integer past 2^53", Place::Result, r#""structuredContent":{"a":9007199254740993}"#),
    ("an integer past 2^64", Place::Result, r#""structuredContent":{"a":123456789012345678901}"#),
    ("a decimal's digits", Place::Result, r#""structuredContent":{"a":0.10000000000000000010}"#),
    ("a lone surrogate", Place::Result, r#""structuredContent":{"a":"\ud83d"}"#),
    ("an unknown field in a request", Place::Params, r#""x-vendor":1"#),
    ("an integer past 2^64, as an argument", Place::Arguments, r#""a":123456789012345678901"#),
    ("an escape in an argument", Place::Arguments, r#""a":"caf\u00e9""#),
];

pub(crate) fn measure() -> anyhow::Result<()> {
    // The relay changes nothing, so it shows that each case can be passed.
    let (team, routes) = (Team::new(1_000)?, with_peers([Route(Relay, Sockets), OURS]));
    let mut columns = Vec::new();
    for route in &routes {
        let (mut client, mut column) = (route.start(&team)?, Vec::new());
        for (title, place, bytes) in CASES {
            let outcome = arrives(&mut client, place, bytes);
            let is_same = matches!(outcome, Ok(true));
            ensure!(is_same || !routes[..2].contains(route), "{route}, {title}: {outcome:?}");
            column.push(outcome.as_ref().map_or("fails", |_| if is_same { "yes" } else { "no" }));
            if outcome.is_err() {
                client = route.start(&team)?;
            }
        }
        columns.push(column);
    }
    let names: String = routes.iter().map(|route| format!("{:>17}", route.0.name())).collect();
    println!("\n{:44}{names}", "passes unchanged");
    for (number, (title, ..)) in CASES.iter().enumerate() {
        let cells: String = columns.iter().map(|own| format!("{:>17}", own[number])).collect();
        println!("  {title:42}{cells}");
    }
    Ok(())
}

/// Whether the bytes get to the other side as they are. It is an error if the call fails.
fn arrives(client: &mut Client, place: Place, bytes: &str) -> anyhow::Result<bool> {
    let asking_for = |result: &str| (format!(r#""result":{}"#, quote(result)), String::new());
    let (arguments, more) = match place {
        Place::Whole => asking_for(bytes),
        Place::Result => asking_for(&format!(r#"{{"content":[],{bytes}}}"#)),
        Place::Blocks => asking_for(&format!(r#"{{"content":[{bytes}]}}"#)),
        Place::Params => (r#""echo":true"#.to_owned(), format!(",{bytes}")),
        Place::Arguments => (format!(r#""echo":true,{bytes}"#), String::new()),
    };
    let name = format!("{}{}", client.prefix, TOOLS[0]);
    let params = format!(r#"{{"name":"{name}","arguments":{{{arguments}}}{more}}}"#);
    client.settle(&params)?;
    let response = Message::parse(client.request("tools/call", &params)?.into(), 16);
    let result = response.as_ref().ok().and_then(Message::result);
    let result = result.filter(|own| !own.get("isError").is_some_and(|flag| flag.is_true()));
    let result = result.ok_or_else(|| anyhow::anyhow!("the call failed"))?;
    let echoed = || result.get("content")?.elements().next()?.text("text");
    Ok(match place {
        Place::Whole => result.raw() == bytes,
        Place::Result | Place::Blocks => result.raw().contains(bytes),
        Place::Params | Place::Arguments => echoed().is_some_and(|text| text.contains(bytes)),
    })
}
