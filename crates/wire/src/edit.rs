//! Changes to a document, as replacements of byte ranges. Bytes outside them are copied as they are.

use std::ops::Range;

use crate::json::Json;
use crate::text::quote;

/// Changes to one document. Every [`Json`] given must be a view into that document, and no change
/// may lie inside a value that another replaces or removes.
#[derive(Debug, Default, Clone)]
pub struct Edits {
    changes: Vec<(Range<usize>, Vec<u8>)>,
    /// Where we have begun to fill an empty object or array: the next addition there needs a comma.
    filled: Vec<usize>,
}

impl Edits {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn replace(&mut self, value: Json<'_>, json: impl Into<Vec<u8>>) {
        self.changes.push((value.span(), json.into()));
    }

    /// Gives an object's member this value, adding it first if it is missing.
    pub fn set(&mut self, object: Json<'_>, key: &str, json: &str) {
        match object.get(key) {
            Some(value) => self.replace(value, json),
            None => self.prepend(object, format!("{}:{json}", quote(key))),
        }
    }

    /// Removes the members with these keys. Once for each object, and if that may empty it, nothing
    /// may be added to it.
    pub fn remove(&mut self, object: Json<'_>, keys: &[&str]) {
        let members: Vec<_> = object.members().collect();
        let goes = |&(key, _): &(Json<'_>, Json<'_>)| keys.iter().any(|name| key.is_text(name));
        // Up to the last member that stays, each takes the comma after it; past that, the one before.
        let kept = members.iter().rposition(|member| !goes(member)).map_or(0, |last| last + 1);
        for pair in members[..kept].windows(2).filter(|pair| goes(&pair[0])) {
            self.changes.push((pair[0].0.span().start..pair[1].0.span().start, Vec::new()));
        }
        if let (Some((first, _)), Some((_, last))) = (members.get(kept), members.last()) {
            let start = members[..kept].last().map_or(first.span().start, |(_, v)| v.span().end);
            self.changes.push((start..last.span().end, Vec::new()));
        }
    }

    /// Adds an element to an array, or a `"key":value` to an object, before those that it has.
    pub fn prepend(&mut self, container: Json<'_>, item: impl Into<Vec<u8>>) {
        if is_empty(container) {
            return self.append(container, item);
        }
        let mut item = item.into();
        item.push(b',');
        self.insert(container.span().start + 1, item);
    }

    /// Adds an element to an array, or a `"key":value` to an object, after those that it has.
    pub fn append(&mut self, container: Json<'_>, item: impl Into<Vec<u8>>) {
        let at = container.span().end - 1;
        if is_empty(container) && !self.filled.contains(&at) {
            self.filled.push(at);
        } else {
            self.insert(at, b",".to_vec());
        }
        self.insert(at, item.into());
    }

    /// Puts `text` at the start of a string, leaving the string's own escapes as they are.
    pub fn prepend_text(&mut self, string: Json<'_>, text: &str) {
        let quoted = quote(text);
        self.insert(string.span().start + 1, quoted.as_bytes()[1..quoted.len() - 1].to_vec());
    }

    fn insert(&mut self, at: usize, bytes: Vec<u8>) {
        self.changes.push((at..at, bytes));
    }

    /// The bytes of `value`, which must enclose every change, with the changes made.
    pub fn apply(mut self, value: Json<'_>) -> Vec<u8> {
        let (source, offset) = (value.bytes(), value.span().start);
        // A stable sort: insertions at one place keep the order in which they were made.
        self.changes.sort_by_key(|(range, _)| (range.start, range.end));
        let added: usize = self.changes.iter().map(|(_, bytes)| bytes.len()).sum();
        let mut output = Vec::with_capacity(source.len() + added);
        let mut copied = 0;
        for (range, bytes) in self.changes {
            output.extend_from_slice(&source[copied..range.start - offset]);
            output.extend_from_slice(&bytes);
            copied = range.end - offset;
        }
        output.extend_from_slice(&source[copied..]);
        output
    }
}

fn is_empty(container: Json<'_>) -> bool {
    let bytes = container.bytes();
    bytes[1..bytes.len() - 1].iter().all(u8::is_ascii_whitespace)
}
