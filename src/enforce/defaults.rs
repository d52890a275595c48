//! What a tool assumes for the arguments that a call leaves out, by the tool's schema.

use briefgate_gate::{Arguments, KeyId};
use briefgate_wire::Json;

use super::arguments::push;

/// A schema may refer to itself, so the depth and the work are bounded.
const DEEPEST: usize = 6;
const MOST_TOKENS: usize = 10_000;

struct Defaults<'a, 'b> {
    /// The whole schema, which a `$ref` points into.
    document: Json<'a>,
    room: usize,
    arguments: &'b mut Arguments<'a>,
}

pub(crate) fn add_defaults<'a>(
    arguments: &mut Arguments<'a>,
    schema: Json<'a>,
    given: Option<Json<'a>>,
) {
    if memchr::memmem::find(schema.bytes(), br#""default""#).is_some() {
        arguments.begin_defaults();
        Defaults { document: schema, room: MOST_TOKENS, arguments }
            .add(schema, given, None, DEEPEST);
    }
}

impl<'a> Defaults<'a, '_> {
    fn add(&mut self, schema: Json<'a>, given: Option<Json<'a>>, key: Option<KeyId>, depth: usize) {
        let Some(room) = self.room.checked_sub(1).filter(|_| depth > 0) else { return };
        self.room = room;
        let choices = ["allOf", "anyOf", "oneOf"].into_iter().filter_map(|key| schema.get(key));
        let mut objects = Vec::new();
        for (name, property) in schema.get("properties").into_iter().flat_map(Json::members) {
            let name = name.as_str().unwrap_or_default();
            let value = given.and_then(|given| given.get(&name)).filter(|value| !value.is_null());
            match (value, default_of(property, self.document)) {
                (None, Some(default)) => {
                    let key = self.arguments.push_key(key, name);
                    push(default, Some(key), &mut self.room, self.arguments);
                }
                _ if has_defaults_inside(property) => objects.push((name, property, value)),
                _ => {}
            }
        }
        let referred = referred_to(schema, self.document);
        for other in referred.into_iter().chain(choices.flat_map(Json::elements)) {
            self.add(other, given, key, depth - 1);
        }
        // These come last, so that a long list cannot use up the room of the defaults beside it.
        for (name, property, value) in objects {
            let own =
                self.arguments.given_under(key).find(|(_, it)| *it == Some(&name)).map(|it| it.0);
            let key = own.unwrap_or_else(|| self.arguments.push_key(key, name));
            self.add(property, value, Some(key), depth - 1);
        }
        // A default joins its own element, so that it excuses no other.
        if let Some((items, list)) = schema.get("items").zip(given) {
            let keys = Vec::from_iter(self.arguments.given_under(key).take(room).map(|it| it.0));
            for (key, element) in keys.into_iter().zip(list.elements()) {
                self.add(items, Some(element), Some(key), depth - 1);
            }
        }
    }
}

/// `document` is the whole schema.
pub(crate) fn default_of<'a>(property: Json<'a>, document: Json<'a>) -> Option<Json<'a>> {
    property.get("default").or_else(|| referred_to(property, document)?.get("default"))
}

fn has_defaults_inside(schema: Json<'_>) -> bool {
    let has = |key: &[u8]| memchr::memmem::find(schema.bytes(), key).is_some();
    has(br#""$ref""#) || has(br#""default""#) && has(br#""properties""#)
}

fn referred_to<'a>(schema: Json<'a>, document: Json<'a>) -> Option<Json<'a>> {
    let pointer = schema.text("$ref")?;
    pointer.strip_prefix("#/")?.split('/').try_fold(document, Json::get)
}
