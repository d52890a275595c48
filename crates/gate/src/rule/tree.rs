//! A value of the front matter, parsed as YAML. Scalars stay text, so `no` and `1.10` are not turned
//! into something else, and aliases are not expanded.

use granit_parser::{Event, Parser, ScalarStyle};

const DEEPEST: usize = 32;

#[derive(Debug)]
pub(super) struct Node {
    /// In the rule's file.
    pub(super) line: usize,
    pub(super) value: Value,
}

#[derive(Debug)]
pub(super) enum Value {
    Text {
        text: String,
        has_quotes: bool,
        /// It began with `!` and had no quotes, so YAML has taken its first word for a tag.
        has_tag: bool,
    },
    List(Vec<Node>),
    /// Each key, with its line.
    Map(Vec<(String, usize, Node)>),
}

impl Node {
    /// `text` follows a key on `first_line`. The error is the line and reason why it is not YAML.
    pub(super) fn parse(text: &str, first_line: usize) -> Result<Self, (usize, String)> {
        let (document, lines) = (format!("k: {text}"), text.lines().count().max(1));
        let line_in_file = |line: usize| first_line + line.clamp(1, lines) - 1;
        // For each open collection: its line, and what it has so far. A map has keys and values in turn.
        let (mut open, mut inside) = (Vec::new(), Vec::new());
        for step in Parser::new_from_str(&document) {
            let (event, span) =
                step.map_err(|error| (line_in_file(error.marker().line()), error.info()))?;
            let line = line_in_file(span.start.line());
            match event {
                Event::Scalar { value, style, tag, .. } => {
                    let (text, has_tag) = (value.into_owned(), tag.is_some());
                    let has_quotes = !matches!(style, ScalarStyle::Plain { .. });
                    inside.push(Self { line, value: Value::Text { text, has_quotes, has_tag } });
                }
                Event::MappingStart { .. } | Event::SequenceStart { .. } => {
                    if open.len() > DEEPEST {
                        return Err((
                            line,
                            format!("it is nested more than {DEEPEST} levels deep"),
                        ));
                    }
                    open.push((line, std::mem::take(&mut inside)));
                }
                Event::MappingEnd { .. } | Event::SequenceEnd { .. } => {
                    let (line, around) = open.pop().unwrap_or_default();
                    let items = std::mem::replace(&mut inside, around);
                    let is_map = matches!(event, Event::MappingEnd { .. });
                    inside.push(Self {
                        line,
                        value: if is_map { paired(items) } else { Value::List(items) },
                    });
                }
                Event::Alias { .. } | Event::UnresolvedAlias { .. } => {
                    return Err((line, "aliases are not supported".to_owned()));
                }
                _ => {}
            }
        }
        match inside.pop().map(|document| document.value) {
            Some(Value::Map(mut only)) if only.len() == 1 => Ok(only.remove(0).2),
            _ => Err((first_line, "a line is indented too little".to_owned())),
        }
    }

    /// `None` for a collection, and for nothing at all.
    pub(super) fn text(&self) -> Option<&str> {
        let Value::Text { text, has_quotes, .. } = &self.value else { return None };
        (*has_quotes || !matches!(&**text, "" | "~" | "null")).then_some(text)
    }

    /// The items of a list, or else the value itself unless there is none.
    pub(super) fn items(&self) -> &[Self] {
        match &self.value {
            Value::List(items) => items,
            Value::Text { .. } if self.text().is_none() => &[],
            _ => std::slice::from_ref(self),
        }
    }

    /// A scalar with no quotes is a number or a flag if JSON would take it for one.
    pub(super) fn to_json(&self) -> serde_json::Value {
        match &self.value {
            Value::Text { text, has_quotes, .. } => {
                let literal = serde_json::from_str(text).ok().filter(|_| !has_quotes);
                literal.unwrap_or_else(|| self.text().into())
            }
            Value::List(items) => items.iter().map(Self::to_json).collect(),
            Value::Map(members) => members.iter().map(|(key, _, it)| (key, it.to_json())).collect(),
        }
    }

    /// The line of the first scalar in it that YAML has taken for a tag.
    pub(super) fn line_of_a_tag(&self) -> Option<usize> {
        match &self.value {
            Value::Text { has_tag, .. } => has_tag.then_some(self.line),
            Value::List(items) => items.iter().find_map(Self::line_of_a_tag),
            Value::Map(members) => members.iter().find_map(|(.., it)| it.line_of_a_tag()),
        }
    }
}

fn paired(items: Vec<Node>) -> Value {
    let (mut items, mut members) = (items.into_iter(), Vec::new());
    while let Some((key, value)) = items.next().zip(items.next()) {
        members.push((key.text().unwrap_or("~").to_owned(), key.line, value));
    }
    Value::Map(members)
}
