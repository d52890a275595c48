//! A tool call as the gate sees it: a name, and the arguments flattened to their scalar values.

use std::borrow::Cow;

use crate::native::{NATIVE, ToolKind};

#[derive(Debug, Default)]
pub struct Call<'a> {
    /// `None` for a server that has no name.
    pub server: Option<&'a str>,
    /// A further name by which rules know the server.
    pub alias: Option<&'a str>,
    pub tool: &'a str,
    /// Set only for a client's built-in tool.
    pub kind: Option<ToolKind>,
    pub arguments: Arguments<'a>,
}

/// The strings, numbers and booleans in a call's arguments, in order, each with the keys that lead
/// to it. Arrays add no key: their elements belong to the array's own.
#[derive(Debug, Default)]
pub struct Arguments<'a> {
    keys: Vec<Key<'a>>,
    values: Vec<Value<'a>>,
    /// The folder in which the call runs, if that is known and may not be the project's root.
    pub folder: Option<&'a str>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct KeyId(usize);

#[derive(Debug)]
struct Key<'a> {
    parent: Option<KeyId>,
    name: Cow<'a, str>,
}

#[derive(Debug)]
pub(crate) struct Value<'a> {
    pub(crate) key: Option<KeyId>,
    /// A string with its escapes decoded, or the JSON text of a number or boolean.
    pub(crate) text: Cow<'a, str>,
    pub(crate) is_string: bool,
}

impl Call<'_> {
    pub(crate) fn is_native(&self) -> bool {
        self.server == Some(NATIVE)
    }
}

impl<'a> Arguments<'a> {
    pub fn push_key(&mut self, parent: Option<KeyId>, name: Cow<'a, str>) -> KeyId {
        self.keys.push(Key { parent, name });
        KeyId(self.keys.len() - 1)
    }

    pub fn push_string(&mut self, key: Option<KeyId>, text: Cow<'a, str>) {
        self.values.push(Value { key, text, is_string: true });
    }

    /// Adds a number or boolean, as its JSON text.
    pub fn push_literal(&mut self, key: Option<KeyId>, text: Cow<'a, str>) {
        self.values.push(Value { key, text, is_string: false });
    }

    pub(crate) fn values(&self) -> &[Value<'a>] {
        &self.values
    }

    pub(crate) fn strings(&self) -> impl Iterator<Item = &Value<'a>> {
        self.values.iter().filter(|value| value.is_string)
    }

    pub fn key_names(&self) -> impl Iterator<Item = &str> {
        self.keys.iter().map(|key| key.name.as_ref())
    }

    /// The keys that lead to a value, innermost first.
    pub(crate) fn keys_of(&self, value: &Value<'_>) -> impl Iterator<Item = &str> {
        let key = |id: Option<KeyId>| self.keys.get(id?.0);
        std::iter::successors(key(value.key), move |inner| key(inner.parent)).map(|key| &*key.name)
    }

    /// Whether the keys that lead to a value, joined by dots, spell `path`.
    pub(crate) fn is_at(&self, value: &Value<'_>, path: &str) -> bool {
        let mut keys = self.keys_of(value);
        let rest = keys.next().and_then(|innermost| path.strip_suffix(innermost));
        rest.and_then(|rest| keys.try_fold(rest, |r, key| r.strip_suffix('.')?.strip_suffix(key)))
            == Some("")
    }
}
