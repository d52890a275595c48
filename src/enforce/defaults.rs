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
        for other in self.referred_to(schema).into_iter().chain(choices.flat_map(Json::elements)) {
            self.add(other, given, key, depth - 1);
        }
        for (name, property) in schema.get("properties").into_iter().flat_map(Json::members) {
            let name = name.as_str().unwrap_or_default();
            let value = given.and_then(|given| given.get(&name)).filter(|value| !value.is_null());
            let default =
                property.get("default").or_else(|| self.referred_to(property)?.get("default"));
            match (value, default) {
                (Some(value), _) if value.is_object() => {
                    let key = self.arguments.push_key(key, name);
                    self.add(property, Some(value), Some(key), depth - 1);
                }
                (None, Some(default)) => {
                    let key = self.arguments.push_key(key, name);
                    push(default, Some(key), &mut self.room, self.arguments);
                }
                _ => {}
            }
        }
    }

    fn referred_to(&self, schema: Json<'a>) -> Option<Json<'a>> {
        let pointer = schema.text("$ref")?;
        pointer.strip_prefix("#/")?.split('/').try_fold(self.document, Json::get)
    }
}
