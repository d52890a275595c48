//! Editing JSON and TOML so that comments, layout and all other keys stay.
//!
//! An edit changes a plain value. The text is written once at the end, from what has changed.

mod json;
mod layout;
mod toml;

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use briefgate_gate::Problem;
use serde_json::{Map, Value};

use crate::agents::Format;
use crate::config::client::Node;
use layout::comment_length;

pub(super) struct Document {
    format: Format,
    text: String,
    tree: Node,
    value: Value,
    /// The key above which the comments go of whatever is removed.
    anchor: Vec<String>,
}

impl Document {
    pub(super) fn parse(format: Format, text: String) -> Result<Self, Problem> {
        let tree = format.parse(&text)?;
        Ok(Self { format, text, value: tree.to_json(), tree, anchor: Vec::new() })
    }

    pub(super) fn get(&self, path: &[&str]) -> Option<&Value> {
        path.iter().try_fold(&self.value, |value, key| value.get(key))
    }

    /// Makes the tables on the way, as do `table` and `list`.
    pub(super) fn set(&mut self, path: &[&str], value: Value) -> Result<(), Problem> {
        *slot(&mut self.value, path).ok_or_else(|| wrong_kind(&self.tree, path))? = value;
        Ok(())
    }

    pub(super) fn table(&mut self, path: &[&str]) -> Result<&mut Map<String, Value>, Problem> {
        let table =
            slot(&mut self.value, path).and_then(|slot| filled(slot, Map::new()).as_object_mut());
        table.ok_or_else(|| wrong_kind(&self.tree, path))
    }

    pub(super) fn list(&mut self, path: &[&str]) -> Result<&mut Vec<Value>, Problem> {
        let empty = Vec::<Value>::new();
        let list = slot(&mut self.value, path).and_then(|slot| filled(slot, empty).as_array_mut());
        list.ok_or_else(|| wrong_kind(&self.tree, path))
    }

    /// Adds to a list the texts that it lacks.
    pub(super) fn include<'a>(
        &mut self,
        path: &[&str],
        texts: impl IntoIterator<Item = &'a str>,
    ) -> Result<(), Problem> {
        let list = self.list(path)?;
        let mut present: HashSet<Value> = list.iter().cloned().collect();
        list.extend(texts.into_iter().map(Value::from).filter(|text| present.insert(text.clone())));
        Ok(())
    }

    /// The comments of whatever is removed will go above this key.
    pub(super) fn keep_comments_at(&mut self, path: &[&str]) {
        self.anchor = path.iter().map(|&key| key.to_owned()).collect();
    }

    pub(super) fn into_text(self) -> Result<String, Problem> {
        let old = self.tree.to_json();
        let mut text = match self.format {
            _ if old == self.value => return Ok(self.text),
            Format::Json => json::rewrite(&self.text, &self.tree, &self.value)?,
            Format::Toml => toml::rewrite(&self.text, &old, &self.value).ok_or_else(|| {
                let help = "write its lists of tables as lists in brackets";
                Problem::error(1, "cannot edit this file", help)
            })?,
        };
        let tree = self.format.parse(&text)?;
        let mut kept = HashMap::<&str, usize>::new();
        for span in comments(self.format, &text, &tree) {
            *kept.entry(&text[span]).or_default() += 1;
        }
        let all =
            comments(self.format, &self.text, &self.tree).into_iter().map(|span| &self.text[span]);
        let lost = all.filter(|comment| match kept.get_mut(comment) {
            Some(count @ 1..) => {
                *count -= 1;
                false
            }
            _ => true,
        });

        let key = tree.at(&self.anchor).map_or(0, |node| node.key_span.start);
        let line = text[..key].rfind('\n').map_or(0, |at| at + 1);
        let start = key - text[line..key].trim_start().len();
        let indent = &text[line..start];
        let lost: String = lost.map(|comment| format!("{comment}\n{indent}")).collect();
        text.insert_str(if self.format == Format::Json { key } else { start }, &lost);
        Ok(text)
    }
}

/// `None` if something on the way is no table.
fn slot<'a>(value: &'a mut Value, path: &[&str]) -> Option<&'a mut Value> {
    path.iter().try_fold(value, |value, &key| {
        Some(filled(value, Map::new()).as_object_mut()?.entry(key).or_insert(Value::Null))
    })
}

fn filled(slot: &mut Value, empty: impl Into<Value>) -> &mut Value {
    if slot.is_null() {
        *slot = empty.into();
    }
    slot
}

fn wrong_kind(tree: &Node, path: &[&str]) -> Problem {
    let deepest = (0..=path.len()).rev().find_map(|depth| tree.at(&path[..depth]));
    let message = format!("cannot add to `{}`", path.join("."));
    Problem::error(deepest.map_or(1, |node| node.line), message, "this value is of the wrong kind")
}

/// Where the comments are in a text that has been parsed as `tree`.
pub(super) fn comments(format: Format, text: &str, tree: &Node) -> Vec<Range<usize>> {
    fn add_quoted(node: &Node, spans: &mut Vec<Range<usize>>) {
        spans.push(node.key_span.clone());
        spans.extend(node.text().map(|_| node.span.clone()));
        node.members().iter().chain(node.elements()).for_each(|inner| add_quoted(inner, spans));
    }
    let mut quoted = Vec::new();
    add_quoted(tree, &mut quoted);
    quoted.sort_by_key(|span| span.start);

    let opener = if format == Format::Json { '/' } else { '#' };
    let (mut comments, mut at) = (Vec::new(), 0);
    while let Some(start) = text[at..].find(opener).map(|offset| at + offset) {
        let earlier = &quoted[..quoted.partition_point(|span| span.start <= start)];
        let around = earlier.last().filter(|span| span.contains(&start));
        at = around.map_or_else(|| start + comment_length(&text[start..]), |span| span.end);
        comments.extend(around.is_none().then_some(start..at));
    }
    comments
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    /// At each `@` there may be a comment.
    const LAYOUTS: &[(Format, &str)] = &[
        (Format::Json, "@{@\"x/\": \"//\",@\"s\": {@\"a\": {@\"k\": [@1@]@}@,@\"b\": 2@}@}@"),
        (Format::Json, "{\"s\": {\n\t\"b\": 2,@\t\"a\": {@},@}, \"x/\": \"//\"}"),
        (Format::Json, "{\"l\": [@\"1\"@,@],@\"s\": {\"b\": 2@,@\"a\": 1@},\"x/\": \"//\"@}"),
        (Format::Json, "{\"l\": [@],@\"s\": {@\"a\": 1,@\"b\": 2,@},\"x/\": \"//\"}"),
        (Format::Toml, "@'x/' = '//'@\n[s]@\nb = 2\n@[s.a]@\nk = ['#',@1]\n@[s.a.env]\n@"),
        (Format::Toml, "'x/' = '//'\n@s = { a = { k = 1 }, b = 2 }@"),
        (Format::Toml, "'x/' = '//'\n@s.a.k = 1@\n@s.b = 2@"),
    ];

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 500, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn replacing_an_entry_keeps_every_comment_and_every_other_key(
            (format, layout) in prop::sample::select(LAYOUTS),
            kinds in prop::collection::vec(0..3, 16),
            value in "(\\\\|\"|'|\n|\r|\t|\u{1}|é|#|/){0,6}",
        ) {
            let comment = |at: usize| match (format, kinds[at]) {
                (_, 0) => String::new(),
                (Format::Toml, _) => format!(" # \"c{at}.\n"),
                (_, 1) => format!(" // \"c{at}.\n"),
                _ => format!("/* c{at}.\n */"),
            };
            let pieces = layout.split('@').enumerate();
            let text: String = pieces.map(|(at, piece)| if at == 0 { piece.into() } else { comment(at) + piece }).collect();
            let mut document = Document::parse(format, text.clone()).unwrap();
            let entry = json!({"args": [value], "env": {&value: value}});
            document.set(&["s", "new"], entry.clone()).unwrap();
            document.table(&["s"]).unwrap().shift_remove("a");
            document.include(&["l"], ["1", "2"]).unwrap();
            document.keep_comments_at(&["s", "new"]);
            let document = Document::parse(format, document.into_text().unwrap()).unwrap();
            let expected = json!({"x/": "//", "s": {"b": 2, "new": entry}, "l": ["1", "2"]});
            prop_assert_eq!(document.get(&[]), Some(&expected));
            for mark in (0..16).map(|at| format!("c{at}.")) {
                prop_assert_eq!(document.text.matches(&mark).count(), text.matches(&mark).count());
            }
        }
    }
}
