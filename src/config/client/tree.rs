//! A client's JSON or TOML as one kind of tree, in which every value knows where it was written.

use std::collections::HashSet;
use std::ops::Range;

use briefgate_gate::Problem;
use jsonc_parser::ast::Value as Json;
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions};
use toml::Spanned;
use toml::de::DeValue;

use crate::agents::Format;
use crate::config::table::{self, Lines};

#[derive(Debug, Clone)]
pub(crate) struct Node {
    /// Empty for the root, and for an element of a list.
    pub(crate) key: String,
    pub(crate) key_span: Range<usize>,
    pub(crate) span: Range<usize>,
    pub(crate) line: usize,
    pub(crate) value: Value,
}

#[derive(Debug, Clone)]
pub(crate) enum Value {
    Null,
    Flag(bool),
    Number(String),
    Text(String),
    List(Vec<Node>),
    /// JSON may repeat a key, and clients take the last.
    Table(Vec<Node>),
}

impl Format {
    fn json_options() -> ParseOptions {
        // A lost comma is more likely a mistake than a style, and `C:\code` must not become `C:code`.
        ParseOptions {
            allow_missing_commas: false,
            allow_extended_string_escapes: false,
            ..ParseOptions::default()
        }
    }

    /// The root is always a table. An empty file is an empty one.
    pub(crate) fn parse(self, text: &str) -> Result<Node, Problem> {
        let lines = Lines::of(text);
        if self == Self::Toml {
            return Ok(lines.toml("", 0..0, &Spanned::new(0..0, table::parse(text)?)));
        }
        let parsed =
            jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &Self::json_options());
        let parsed = parsed.map_err(|error| {
            let line = lines.at(error.range().start);
            let source = text.lines().nth(line - 1).unwrap_or_default();
            let help = table::pasting_mistake(source).unwrap_or(match source.contains('\\') {
                true => "write each backslash twice",
                false => "check the commas, quotes and brackets here and on the line before",
            });
            Problem::error(line, format!("invalid JSON: {}", error.kind()), help)
        })?;
        match parsed.value {
            None => Ok(lines.node("", 0..0, 0..0, Value::Table(Vec::new()))),
            Some(object @ Json::Object(_)) => Ok(lines.json("", 0..0, &object)),
            Some(other) => Err(Problem::error(
                lines.at(other.start()),
                "the file is not a JSON object",
                "put `{` and `}` around it",
            )),
        }
    }
}

impl Lines {
    fn node(&self, key: &str, key_span: Range<usize>, span: Range<usize>, value: Value) -> Node {
        let line = self.at(if key_span.is_empty() { span.start } else { key_span.start });
        Node { key: key.to_owned(), key_span, span, line, value }
    }

    fn json(&self, key: &str, key_span: Range<usize>, json: &Json<'_>) -> Node {
        let value = match json {
            Json::NullKeyword(_) => Value::Null,
            Json::BooleanLit(flag) => Value::Flag(flag.value),
            Json::NumberLit(number) => Value::Number(number.value.to_owned()),
            Json::StringLit(text) => Value::Text(text.value.to_string()),
            Json::Array(list) => {
                Value::List(list.elements.iter().map(|json| self.json("", 0..0, json)).collect())
            }
            Json::Object(object) => {
                let members = object.properties.iter().map(|member| {
                    let name = &member.name;
                    self.json(name.as_str(), name.start()..name.end(), &member.value)
                });
                Value::Table(members.collect())
            }
        };
        self.node(key, key_span, json.start()..json.end(), value)
    }

    fn toml(&self, key: &str, key_span: Range<usize>, toml: &Spanned<DeValue<'_>>) -> Node {
        let value = match toml.get_ref() {
            DeValue::Boolean(flag) => Value::Flag(*flag),
            DeValue::Integer(number) => Value::Number(number.to_string()),
            DeValue::Float(number) => Value::Number(number.to_string()),
            DeValue::String(text) => Value::Text(text.to_string()),
            DeValue::Datetime(time) => Value::Text(time.to_string()),
            DeValue::Array(list) => {
                Value::List(list.iter().map(|toml| self.toml("", 0..0, toml)).collect())
            }
            DeValue::Table(table) => Value::Table(
                table
                    .iter()
                    .map(|(key, toml)| self.toml(key.get_ref(), key.span(), toml))
                    .collect(),
            ),
        };
        self.node(key, key_span, toml.span(), value)
    }
}

impl Node {
    pub(crate) fn get(&self, key: &str) -> Option<&Self> {
        self.members().iter().rfind(|member| member.key == key)
    }

    pub(crate) fn at(&self, path: &[impl AsRef<str>]) -> Option<&Self> {
        path.iter().try_fold(self, |node, key| node.get(key.as_ref()))
    }

    /// Empty unless this is a table.
    pub(crate) fn members(&self) -> &[Self] {
        if let Value::Table(members) = &self.value { members } else { &[] }
    }

    /// The members that count: of two with one key, the last.
    pub(crate) fn last_members(&self) -> Vec<&Self> {
        let mut keys = HashSet::new();
        let mut last = Vec::from_iter(self.members().iter().rev().filter(|m| keys.insert(&m.key)));
        last.reverse();
        last
    }

    /// Empty unless this is a list.
    pub(crate) fn elements(&self) -> &[Self] {
        if let Value::List(elements) = &self.value { elements } else { &[] }
    }

    pub(crate) fn text(&self) -> Option<&str> {
        if let Value::Text(text) = &self.value { Some(text) } else { None }
    }

    /// A string, or a number or boolean as it is written.
    pub(crate) fn scalar(&self) -> Option<&str> {
        match &self.value {
            Value::Text(text) | Value::Number(text) => Some(text),
            Value::Flag(flag) => Some(if *flag { "true" } else { "false" }),
            _ => None,
        }
    }

    pub(crate) fn to_json(&self) -> serde_json::Value {
        match &self.value {
            Value::Null => serde_json::Value::Null,
            Value::Flag(flag) => (*flag).into(),
            Value::Number(text) => text.parse().unwrap_or_else(|_| text.as_str().into()),
            Value::Text(text) => text.as_str().into(),
            Value::List(elements) => elements.iter().map(Self::to_json).collect(),
            Value::Table(members) => members.iter().map(|m| (&m.key, m.to_json())).collect(),
        }
    }

    /// Whether it says no more than leaving it out would.
    pub(crate) fn is_blank(&self) -> bool {
        match &self.value {
            Value::Null | Value::Flag(false) => true,
            Value::List(nodes) | Value::Table(nodes) => nodes.is_empty(),
            _ => false,
        }
    }
}
