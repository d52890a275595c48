//! Writing a changed value over the JSON text that it was read from.
//!
//! The parser's own editor takes time for the whole list with each item that it adds, and a list of
//! permissions can have thousands. So each table or list is written out once, from its old pieces.

use std::collections::{HashMap, HashSet};

use briefgate_gate::Problem;
use serde_json::Value;

use super::layout::{LONGEST_LIST, comment_length};
use crate::config::client::Node;

pub(super) fn rewrite(text: &str, tree: &Node, value: &Value) -> Result<String, Problem> {
    let indents = text.lines().map(indent_of).filter(|indent| indent.len() > 1 || *indent == "\t");
    let writer = Writer { text, step: indents.min_by_key(|indent| indent.len()).unwrap_or("  ") };
    if tree.span.is_empty() {
        let gap = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
        return Ok(format!("{text}{gap}{}\n", writer.new_value(value, Some(""))));
    }
    Ok([&text[..tree.span.start], &writer.value(tree, value)?, &text[tree.span.end..]].concat())
}

struct Writer<'a> {
    text: &'a str,
    /// One level of the file's indentation.
    step: &'a str,
}

/// A member or element, with the space and comments that belong to it.
#[derive(Default)]
struct Piece<'a> {
    before: String,
    body: String,
    before_comma: &'a str,
    rest_of_line: &'a str,
}

impl<'a> Writer<'a> {
    fn value(&self, node: &Node, value: &Value) -> Result<String, Problem> {
        let written = &self.text[node.span.clone()];
        match value {
            _ if node.to_json() == *value => Ok(written.to_owned()),
            Value::Object(_) if written.starts_with('{') => {
                self.container(node, node.members(), value)
            }
            Value::Array(_) if written.starts_with('[') => {
                self.container(node, node.elements(), value)
            }
            _ => Ok(self.new_value(value, Some(self.indent_at(node.span.start)))),
        }
    }

    fn container(&self, node: &Node, children: &[Node], value: &Value) -> Result<String, Problem> {
        let (open, close) = (node.span.start + 1, node.span.end - 1);
        let ends = [open].into_iter().chain(children.iter().map(|child| child.span.end));
        let starts = children.iter().map(start_of).chain([close]);
        let gaps: Vec<Gap<'_>> = ends.zip(starts).map(|(a, b)| Gap::of(&self.text[a..b])).collect();
        let last = &gaps[children.len()];

        let outer = self.indent_at(start_of(node));
        let inner = gaps[..children.len()].iter().find_map(|gap| gap.next.rsplit_once('\n'));
        let inner = inner.map(|(_, line)| indent_of(line).to_owned());
        let is_opened = children.is_empty() && value.is_object();
        let inner = inner.or_else(|| is_opened.then(|| format!("{outer}{}", self.step)));
        let new = |(key, value): (Option<&String>, &Value)| Piece {
            before: inner.as_ref().map_or(" ".to_owned(), |indent| format!("\n{indent}")),
            body: self.new_member(key, value, inner.as_deref()),
            ..Piece::default()
        };

        let mut added = additions(children, value);
        let mut pieces = Vec::from_iter(added.remove(&None).into_iter().flatten().map(new));
        let counted: HashSet<usize> = node.last_members().into_iter().map(start_of).collect();
        let mut repeated = HashSet::new();
        for (place, child) in children.iter().enumerate() {
            let wanted = if value.is_object() { value.get(&child.key) } else { value.get(place) };
            let Some(wanted) = wanted else { continue };
            let (key, old) =
                (&self.text[start_of(child)..child.span.start], &self.text[child.span.clone()]);
            let is_replaced = value.is_object() && !counted.contains(&start_of(child));
            repeated.extend(is_replaced.then_some(&child.key));
            let body = if is_replaced { old.to_owned() } else { self.value(child, wanted)? };
            if body != old && repeated.contains(&child.key) {
                let message = format!("`{}` is given twice", child.key);
                return Err(Problem::error(child.line, message, "keep one"));
            }
            let Gap { before_comma, rest_of_line, .. } = gaps[place + 1];
            let (before, body) = (gaps[place].next.to_owned(), format!("{key}{body}"));
            pieces.push(Piece { before, body, before_comma, rest_of_line });
            pieces.extend(added.remove(&Some(place)).into_iter().flatten().map(new));
        }

        let mut text = format!("{}{}", &self.text[open - 1..open], gaps[0].rest_of_line);
        let mut is_in_comment = gaps[0].rest_of_line.contains("//");
        for (place, piece) in pieces.iter().enumerate() {
            let breaks = if is_in_comment && !piece.before.starts_with('\n') { "\n" } else { "" };
            let is_bare = place == 0 && piece.before == " " && gaps[0].next.is_empty();
            let before = if is_bare { "" } else { &piece.before };
            let comma = if place + 1 < pieces.len() || last.has_comma { "," } else { "" };
            text.extend([
                breaks,
                before,
                &piece.body,
                piece.before_comma,
                comma,
                piece.rest_of_line,
            ]);
            is_in_comment = piece.rest_of_line.contains("//");
        }
        if (is_opened || is_in_comment) && !last.next.starts_with('\n') {
            text.extend(["\n", outer]);
        }
        Ok(text + last.next + &self.text[close..=close])
    }

    fn new_member(&self, key: Option<&String>, value: &Value, indent: Option<&str>) -> String {
        let key = key.map(|key| format!("{}: ", Value::from(key.as_str())));
        key.unwrap_or_default() + &self.new_value(value, indent)
    }

    /// With no `indent`, on one line.
    fn new_value(&self, value: &Value, indent: Option<&str>) -> String {
        let (open, close, members): (_, _, Vec<_>) = match value {
            Value::Object(members) => {
                ('{', '}', members.iter().map(|(k, v)| (Some(k), v)).collect())
            }
            Value::Array(items) => ('[', ']', items.iter().map(|item| (None, item)).collect()),
            scalar => return scalar.to_string(),
        };
        let is_short = members.iter().all(|(key, item)| key.is_none() && !item.is_object())
            && value.to_string().len() <= LONGEST_LIST;
        let indent = indent.filter(|_| !is_short);
        let inner = indent.map(|indent| format!("{indent}{}", self.step));
        let members = members.into_iter().map(|(k, v)| self.new_member(k, v, inner.as_deref()));
        let members: Vec<String> = members.collect();
        match indent.zip(inner) {
            Some((outer, inner)) => {
                format!("{open}\n{inner}{}\n{outer}{close}", members.join(&format!(",\n{inner}")))
            }
            None => format!("{open}{}{close}", members.join(", ")),
        }
    }

    fn indent_at(&self, offset: usize) -> &'a str {
        indent_of(self.text[..offset].rsplit('\n').next().unwrap_or_default())
    }
}

type Member<'a> = (Option<&'a String>, &'a Value);

/// What `value` has and `children` lack, under the place of the child that it is to follow.
fn additions<'a>(children: &[Node], value: &'a Value) -> HashMap<Option<usize>, Vec<Member<'a>>> {
    let (mut added, mut previous) = (HashMap::<_, Vec<_>>::new(), None);
    let places: HashMap<&str, usize> = children.iter().map(|child| &*child.key).zip(0..).collect();
    for (key, member) in value.as_object().into_iter().flatten() {
        match places.get(key.as_str()) {
            Some(&place) => previous = Some(place),
            None => added.entry(previous).or_default().push((Some(key), member)),
        }
    }
    let items = value.as_array().into_iter().flatten().skip(children.len());
    added.entry(children.len().checked_sub(1)).or_default().extend(items.map(|item| (None, item)));
    added
}

/// The text between two members or elements, or between one and a bracket.
#[derive(Clone, Copy)]
struct Gap<'a> {
    before_comma: &'a str,
    has_comma: bool,
    rest_of_line: &'a str,
    /// What belongs to the next one.
    next: &'a str,
}

impl<'a> Gap<'a> {
    fn of(text: &'a str) -> Self {
        let comma = outside_comments(text, ',');
        let (before_comma, after) = comma.map_or(("", text), |at| (&text[..at], &text[at + 1..]));
        let (rest_of_line, next) = after.split_at(outside_comments(after, '\n').unwrap_or(0));
        Self { before_comma, has_comma: comma.is_some(), rest_of_line, next }
    }
}

fn outside_comments(text: &str, wanted: char) -> Option<usize> {
    let mut at = 0;
    loop {
        at += text[at..].find([wanted, '/'])?;
        if text[at..].starts_with(wanted) {
            return Some(at);
        }
        at += comment_length(&text[at..]);
    }
}

fn start_of(node: &Node) -> usize {
    if node.key_span.is_empty() { node.span.start } else { node.key_span.start }
}

fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}
