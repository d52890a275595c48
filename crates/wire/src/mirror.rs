//! The `Mcp-*` headers in which a modern HTTP request repeats parts of its body. We write them
//! toward servers and check them from clients with the same code.

use std::borrow::Cow;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::envelope::Envelope;
use crate::json::{Json, Token};
use crate::message::Message;

pub const VERSION: &str = "mcp-protocol-version";
const METHOD: &str = "mcp-method";
const ANNOTATION: &str = "x-mcp-header";
const ENCODED: (&str, &str) = ("=?base64?", "?=");

/// The param that `Mcp-Name` repeats, by method.
const NAMED_BY: &[(&str, &str)] = &[
    ("tools/call", "name"),
    ("prompts/get", "name"),
    ("resources/read", "uri"),
    ("tasks/get", "taskId"),
    ("tasks/update", "taskId"),
    ("tasks/cancel", "taskId"),
];

/// An argument that a tool wants repeated.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mirror {
    /// In lower case.
    header: String,
    path: Vec<String>,
}

/// A header's name, and the text that it must stand for; `None` if it must be absent.
pub type Expected<'a> = (&'a str, Option<Cow<'a, str>>);

/// The headers that every request has.
pub fn standard(request: &Message) -> impl Iterator<Item = Expected<'_>> {
    let method = request.method();
    let name = NAMED_BY.iter().find(|(known, _)| *known == method);
    let name = name.map(|(_, key)| ("mcp-name", request.param(key).and_then(Json::as_str)));
    [(VERSION, Envelope::version(request)), (METHOD, Some(method.into()))].into_iter().chain(name)
}

impl Mirror {
    /// The mirrors of a tool, or what is wrong with them.
    pub fn of_tool(tool: Json<'_>) -> Result<Vec<Self>, &'static str> {
        let Some(schema) = tool.get("inputSchema") else { return Ok(Vec::new()) };
        let mut mirrors = Vec::new();
        let written = annotations(schema);
        if written > 0 {
            collect(schema, &[], &mut mirrors)?;
        }
        (mirrors.len() == written)
            .then_some(mirrors)
            .ok_or("an `x-mcp-header` is not on a plain property")
    }

    pub fn expected<'a>(&'a self, call: &'a Message) -> Expected<'a> {
        let value = self.path.iter().fold(call.param("arguments"), |value, key| value?.get(key));
        let value =
            value.filter(|value| !value.is_null() && !value.is_object() && !value.is_array());
        let text = |value: Json<'a>| match value.raw().parse::<f64>() {
            Ok(number) if value.raw().contains(['.', 'e', 'E']) => number.to_string().into(),
            _ => value.as_text(),
        };
        (&self.header, value.map(text))
    }
}

/// A text as a header's value.
pub fn encode(text: &str) -> Cow<'_, str> {
    let is_plain = text.bytes().all(|byte| (0x20..0x7f).contains(&byte)) && text.trim() == text;
    if is_plain && encoded_part(text).is_none() {
        return text.into();
    }
    [ENCODED.0, &BASE64_STANDARD.encode(text), ENCODED.1].concat().into()
}

/// Whether the value of the header `name` stands for this text.
pub fn agrees(name: &str, value: &str, text: &str) -> bool {
    match encoded_part(value) {
        // These two have no encoded form, so whoever routes by them does not decode them.
        _ if [VERSION, METHOD].contains(&name) => value == text,
        Some(part) => BASE64_STANDARD.decode(part).is_ok_and(|bytes| bytes == text.as_bytes()),
        None => {
            value == text
                || value
                    .strip_suffix(".0")
                    .is_some_and(|whole| whole == text && text.parse::<i64>().is_ok())
        }
    }
}

fn encoded_part(value: &str) -> Option<&str> {
    value.strip_prefix(ENCODED.0)?.strip_suffix(ENCODED.1)
}

/// How often the annotation is in a schema. With an object for its value, it is a property's name.
fn annotations(schema: Json<'_>) -> usize {
    let is_annotation = |pair: &(Token<'_>, Token<'_>)| matches!(pair, (Token::Key(key), Token::Scalar(_)) if key.is_text(ANNOTATION));
    schema.tokens().zip(schema.tokens().skip(1)).filter(is_annotation).count()
}

fn collect(schema: Json<'_>, path: &[String], found: &mut Vec<Mirror>) -> Result<(), &'static str> {
    for (key, property) in schema.get("properties").into_iter().flat_map(Json::members) {
        let path = [path, &[key.as_str().unwrap_or_default().into_owned()]].concat();
        collect(property, &path, found)?;
        let Some(name) = property.text(ANNOTATION) else { continue };
        let is_token = |c: char| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c);
        let is_primitive = |kind: Json<'_>| {
            ["string", "integer", "boolean", "null"].iter().any(|name| kind.is_text(name))
        };
        let kind = property.get("type").filter(|kind| !kind.is_text("null"));
        let header = format!("mcp-param-{}", name.to_lowercase());
        if name.is_empty() || !name.chars().all(is_token) {
            return Err("an `x-mcp-header` is not a header's name");
        } else if found.iter().any(|other| other.header == header) {
            return Err("two properties have the same `x-mcp-header`");
        } else if !kind
            .is_some_and(|k| is_primitive(k) || k.is_array() && k.elements().all(is_primitive))
        {
            return Err(
                "an `x-mcp-header` is on something other than a string, integer or boolean",
            );
        }
        found.push(Mirror { header, path });
    }
    Ok(())
}
