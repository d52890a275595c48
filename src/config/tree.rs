//! A config's JSON or TOML as one kind of tree, in which every value knows where it was written.

use std::collections::HashSet;
use std::ops::Range;

use briefgate_gate::Problem;
use jsonc_parser::ast::Value as Json;
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::agents::Format;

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

/// The offset of each line's start.
struct Lines(Vec<usize>);

impl Format {
    /// The root is always a table. An empty file is an empty one.
    pub(crate) fn parse(self, text: &str) -> Result<Node, Problem> {
        let lines = Lines::of(text);
        let invalid = |offset, message: String| {
            let line = lines.at(offset);
            let help = self.advice(text, text.lines().nth(line - 1).unwrap_or_default());
            Problem::error(line, message, help)
        };
        if self == Self::Toml {
            let table = DeTable::parse(text).map_err(|error| {
                let message = format!("invalid TOML: {}", error.message().trim_end());
                invalid(error.span().map_or(0, |span| span.start), message)
            })?;
            return Ok(lines.toml(
                "",
                0..0,
                &Spanned::new(0..0, DeValue::Table(table.into_inner())),
            ));
        }
        // A lost comma is more likely a mistake than a style, and `C:\code` must not become `C:code`.
        let options = ParseOptions {
            allow_missing_commas: false,
            allow_extended_string_escapes: false,
            ..ParseOptions::default()
        };
        let parsed = jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &options)
            .map_err(|e| invalid(e.range().start, format!("invalid JSON: {}", e.kind())))?;
        match parsed.value {
            None => Ok(lines.node("", 0..0, 0..0, Value::Table(Vec::new()))),
            Some(object @ Json::Object(_)) => Ok(lines.json("", 0..0, &object)),
            Some(other) => {
                let help = "put `{` and `}` around it";
                Err(Problem::error(lines.at(other.start()), "the file is not a JSON object", help))
            }
        }
    }

    /// What to do about a line of `text` that does not parse, perhaps copied from a page or a chat.
    fn advice(self, text: &str, line: &str) -> &'static str {
        match self {
            _ if line.contains(['“', '”', '‘', '’']) => "write straight quotes",
            _ if line.contains('\u{a0}') => "replace the no-break space with a plain one",
            _ if line.trim_start().starts_with("```") => {
                "remove the Markdown fence around the text"
            }
            Self::Json if line.contains('\\') => "write each backslash twice",
            Self::Json => "check the commas, quotes and brackets here and on the line before",
            Self::Toml if line.contains('\\') => "put text that has backslashes in single quotes",
            Self::Toml if text.trim_start().starts_with('{') => {
                "this looks like JSON; briefgate.toml has a `[servers.NAME]` table for each server"
            }
            Self::Toml => "each line is a `[table]` or `key = value`, with text in quotes",
        }
    }
}

impl Lines {
    fn of(text: &str) -> Self {
        let ends = text.trim_end().match_indices('\n').map(|(at, _)| at + 1);
        Self([0].into_iter().chain(ends).collect())
    }

    /// The number of the line that has this offset.
    fn at(&self, offset: usize) -> usize {
        self.0.partition_point(|&start| start <= offset)
    }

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
