//! One request as a span, and W3C's `traceparent`, which ties it to those before and after it.

use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

/// OTLP's numbers.
const SERVER: u8 = 2;
const ERROR: u8 = 2;

pub(crate) struct Span {
    trace: u128,
    id: u64,
    parent: Option<u64>,
    began: Duration,
}

/// The trace, the span, and whether its sender records it.
type Context = (u128, u64, bool);

impl Span {
    /// `None` if the client has chosen not to record this trace. A bad `traceparent` begins a new one.
    pub(crate) fn begin(traceparent: Option<&str>) -> Option<Self> {
        let random = || getrandom::u64().ok().map(|number| number.max(1));
        let (trace, parent) = match traceparent.and_then(parse) {
            Some((_, _, false)) => return None,
            Some((trace, parent, true)) => (trace, Some(parent)),
            None => (u128::from(random()?) << 64 | u128::from(random()?), None),
        };
        let began = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Some(Self { trace, id: random()?, parent, began })
    }

    /// What makes a server's spans the children of this one.
    pub(crate) fn traceparent(&self) -> String {
        format!("00-{:032x}-{:016x}-01", self.trace, self.id)
    }

    /// The span in OTLP's JSON. Empty attributes are left out, and `error.type` marks it as failed.
    pub(crate) fn end(&self, name: &str, took: Duration, attributes: &[(&str, &str)]) -> Value {
        let given = || attributes.iter().filter(|(_, value)| !value.is_empty());
        let mut span = json!({
            "traceId": format!("{:032x}", self.trace),
            "spanId": format!("{:016x}", self.id),
            "name": name,
            "kind": SERVER,
            "startTimeUnixNano": self.began.as_nanos().to_string(),
            "endTimeUnixNano": (self.began + took).as_nanos().to_string(),
            "attributes": given().map(|(key, value)| attribute(key, value)).collect::<Value>(),
        });
        if let Some(parent) = self.parent {
            span["parentSpanId"] = format!("{parent:016x}").into();
        }
        if given().any(|&(key, _)| key == "error.type") {
            span["status"] = json!({"code": ERROR});
        }
        span
    }
}

pub(super) fn attribute(key: &str, value: &str) -> Value {
    json!({"key": key, "value": {"stringValue": value}})
}

/// A later version may have more fields.
fn parse(traceparent: &str) -> Option<Context> {
    let mut fields = traceparent.split('-');
    let mut next = |digits: usize| {
        let is_hex = |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
        let field =
            fields.next().filter(|field| field.len() == digits && field.bytes().all(is_hex))?;
        u128::from_str_radix(field, 16).ok()
    };
    let (version, trace, span, flags) = (next(2)?, next(32)?, next(16)?, next(2)?);
    let is_valid = version != 0xff && (version != 0 || fields.next().is_none());
    (is_valid && trace != 0 && span != 0).then_some((trace, span as u64, flags & 1 == 1))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::parse;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn a_traceparent_is_read_unless_a_character_is_wrong(
            trace in 1..=u128::MAX, span in 1..=u64::MAX, flags: u8, at in 0..55_usize,
            wrong in "[^0-9a-f-]",
        ) {
            let mut text = format!("00-{trace:032x}-{span:016x}-{flags:02x}");
            prop_assert_eq!(parse(&text), Some((trace, span, flags % 2 == 1)));
            text.replace_range(at..=at, &wrong);
            prop_assert_eq!(parse(&text), None);
        }
    }
}
