//! A call's arguments, flattened to their strings, numbers and booleans.

use std::borrow::Cow;

/// The values in order, each with the keys that lead to it.
#[derive(Debug, Default)]
pub struct Arguments<'a> {
    /// Each comes after its parent.
    keys: Vec<Key<'a>>,
    values: Vec<Value<'a>>,
    /// How many keys and values the call itself has, if defaults follow them.
    given: Option<(usize, usize)>,
}

/// A member of an object, or an element of a list.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct KeyId(pub(crate) usize);

#[derive(Debug)]
pub(crate) struct Key<'a> {
    pub(crate) parent: Option<KeyId>,
    /// `None` for an element of a list.
    pub(crate) name: Option<Cow<'a, str>>,
}

#[derive(Debug)]
pub(crate) struct Value<'a> {
    pub(crate) key: Option<KeyId>,
    /// A string with its escapes decoded, or the JSON text of a number or boolean.
    pub(crate) text: Cow<'a, str>,
    pub(crate) is_string: bool,
}

impl<'a> Arguments<'a> {
    pub fn push_key(&mut self, parent: Option<KeyId>, name: Cow<'a, str>) -> KeyId {
        self.keys.push(Key { parent, name: Some(name) });
        KeyId(self.keys.len() - 1)
    }

    /// Adds an element to the list that is at `list`.
    pub fn push_element(&mut self, list: Option<KeyId>) -> KeyId {
        self.keys.push(Key { parent: list, name: None });
        KeyId(self.keys.len() - 1)
    }

    pub fn push_string(&mut self, key: Option<KeyId>, text: Cow<'a, str>) {
        self.values.push(Value { key, text, is_string: true });
    }

    /// Adds a number or boolean, as its JSON text.
    pub fn push_literal(&mut self, key: Option<KeyId>, text: Cow<'a, str>) {
        self.values.push(Value { key, text, is_string: false });
    }

    /// What is added from here on is not in the call, and is what the tool assumes in its place.
    pub fn begin_defaults(&mut self) {
        self.given.get_or_insert((self.keys.len(), self.values.len()));
    }

    /// The members or elements that the call has directly under a key, in order, with their names.
    pub fn given_under(&self, key: Option<KeyId>) -> impl Iterator<Item = (KeyId, Option<&str>)> {
        let given = self.given.map_or(self.keys.len(), |(keys, _)| keys);
        let first = key.map_or(0, |key| key.0 + 1);
        let is_inside =
            move |at: &usize| self.keys[*at].parent.map(|it| it.0) >= key.map(|it| it.0);
        let children =
            (first..given).take_while(is_inside).filter(move |at| self.keys[*at].parent == key);
        children.map(|at| (KeyId(at), self.keys[at].name.as_deref()))
    }

    /// The values that the call has, and then the defaults.
    pub(crate) fn values(&self) -> &[Value<'a>] {
        &self.values
    }

    pub(crate) fn given_values(&self) -> &[Value<'a>] {
        &self.values[..self.given.map_or(self.values.len(), |(_, values)| values)]
    }

    pub(crate) fn strings(&self) -> impl Iterator<Item = &Value<'a>> {
        self.given_values().iter().filter(|value| value.is_string)
    }

    pub(crate) fn keys(&self) -> &[Key<'a>] {
        &self.keys
    }

    pub fn key_names(&self) -> impl Iterator<Item = &str> {
        let given = self.given.map_or(self.keys.len(), |(keys, _)| keys);
        self.keys[..given].iter().filter_map(|key| key.name.as_deref())
    }

    /// The names that lead to a value, innermost first.
    pub(crate) fn keys_of(&self, value: &Value<'_>) -> impl Iterator<Item = &str> {
        self.above(value).filter_map(|id| self.keys[id.0].name.as_deref())
    }

    /// The innermost element of a list that a value is in.
    pub(crate) fn element_of(&self, value: &Value<'_>) -> Option<KeyId> {
        self.above(value).find(|id| self.keys[id.0].name.is_none())
    }

    /// Whether the names that lead to a value, joined by dots, spell `path`. `is_same` compares two
    /// characters.
    pub(crate) fn is_at(
        &self,
        value: &Value<'_>,
        path: &str,
        is_same: impl Fn(char, char) -> bool,
    ) -> bool {
        let mut rest = path.chars().rev();
        let mut spelt =
            self.keys_of(value).flat_map(|key| ['.'].into_iter().chain(key.chars().rev())).skip(1);
        spelt.all(|a| rest.next().is_some_and(|b| is_same(a, b))) && rest.next().is_none()
    }

    fn above(&self, value: &Value<'_>) -> impl Iterator<Item = KeyId> {
        std::iter::successors(value.key, |id| self.keys[id.0].parent)
    }
}
