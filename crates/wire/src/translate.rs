//! One message, from one era to the other. Each function adds or drops what one era has and the
//! other lacks, and touches nothing else.

use crate::edit::Edits;
use crate::envelope::{CAPABILITIES, CLIENT, LOG_LEVEL, VERSION};
use crate::json::Json;
use crate::message::Message;
use crate::rpc::{Code, text_block};

const ENVELOPE: &[&str] = &[VERSION, CAPABILITIES, CLIENT, LOG_LEVEL];
const SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";

/// The methods whose modern results say how long they may be kept.
const CACHEABLE: &[&str] = &[
    "server/discover",
    "tools/list",
    "prompts/list",
    "resources/list",
    "resources/templates/list",
    "resources/read",
];

const UNCACHED: [(&str, &str); 2] = [("ttlMs", "0"), ("cacheScope", r#""private""#)];

/// The codes that the modern era has retired, each with the one that stands for it.
const RETIRED: &[(i32, Code)] =
    &[(Code::ResourceNotFound as i32, Code::InvalidParams), (-32042, Code::InternalError)];

pub fn request_to_legacy(request: &Message, edits: &mut Edits) {
    remove_meta(request, ENVELOPE, &["inputResponses", "requestState"], edits);
}

/// Adds what a modern client requires and the response lacks. Nothing is known of how long a legacy
/// result holds or for whom, so it may not be kept.
pub fn response_to_modern(response: &Message, method: &str, edits: &mut Edits) {
    if let Some(&(_, code)) = RETIRED.iter().find(|(old, _)| Some(*old) == response.error_code())
        && let Some(error) = response.error()
    {
        edits.set(error, "code", &(code as i32).to_string());
    }
    let Some(result) = response.result().filter(|result| result.is_object()) else { return };
    if result.get("resultType").is_none() {
        edits.prepend(result, r#""resultType":"complete""#);
        for (key, value) in UNCACHED.into_iter().filter(|_| CACHEABLE.contains(&method)) {
            edits.set(result, key, value);
        }
    }
}

/// For a modern server's result to which we add: its cache hints do not speak for our part.
pub fn forbid_caching(result: Json<'_>, edits: &mut Edits) {
    for (key, value) in UNCACHED {
        if let Some(hint) = result.get(key) {
            edits.replace(hint, value);
        }
    }
}

/// A legacy client rejects `structuredContent` that is not an object, so that becomes text.
pub fn response_to_legacy(response: &Message) -> Edits {
    let mut edits = Edits::new();
    let Some(result) = response.result() else { return edits };
    let mut modern = vec!["resultType", "ttlMs", "cacheScope"];
    if let Some(value) = result.get("structuredContent").filter(|value| !value.is_object()) {
        modern.push("structuredContent");
        let content = result.get("content").filter(|blocks| blocks.elements().next().is_none());
        if let Some(blocks) = content {
            edits.replace(blocks, format!("[{}]", text_block(&value.raw())));
        }
    }
    edits.remove(result, &modern);
    edits
}

/// Whether a legacy client would reject a whole list for this tool's `outputSchema`.
pub fn has_modern_schema(tool: Json<'_>) -> bool {
    let is_for_objects =
        |schema: Json<'_>| schema.text("type").is_some_and(|kind| kind == "object");
    tool.get("outputSchema").is_some_and(|schema| !is_for_objects(schema))
}

/// The id of the `subscriptions/listen` that a notification belongs to.
pub fn subscription(notification: &Message) -> Option<Json<'_>> {
    notification.meta()?.get(SUBSCRIPTION)
}

/// A notification as part of the subscription with this id, or with `None` as a legacy one.
pub fn for_subscription(notification: &Message, id: Option<&[u8]>) -> Vec<u8> {
    let mut edits = Edits::new();
    match (subscription(notification), id) {
        (Some(old), Some(id)) => edits.replace(old, id),
        (None, Some(id)) => add_meta(notification, &subscription_member(id), &mut edits),
        (Some(_), None) => remove_meta(notification, &[SUBSCRIPTION], &[], &mut edits),
        (None, None) => {}
    }
    edits.apply(notification.json())
}

/// The member of `_meta` that names a subscription.
pub fn subscription_member(id: &[u8]) -> String {
    format!(r#""{SUBSCRIPTION}":{}"#, String::from_utf8_lossy(id))
}

/// Adds members to `params._meta`, such as those of [`crate::Hello::envelope`].
pub fn add_meta(message: &Message, members: &str, edits: &mut Edits) {
    match (message.params().filter(|params| params.is_object()), message.meta()) {
        (_, Some(meta)) if meta.is_object() => edits.append(meta, members),
        (Some(params), _) => edits.set(params, "_meta", &format!("{{{members}}}")),
        (None, _) => edits.set(message.json(), "params", &format!(r#"{{"_meta":{{{members}}}}}"#)),
    }
}

/// Removes `keys` from `_meta`, itself if that empties it, and `beside` from the params.
fn remove_meta(message: &Message, keys: &[&str], beside: &[&str], edits: &mut Edits) {
    let (Some(params), Some(meta)) = (message.params(), message.meta()) else { return };
    if meta.members().all(|(key, _)| keys.iter().any(|name| key.is_text(name))) {
        return edits.remove(params, &[beside, &["_meta"]].concat());
    }
    edits.remove(meta, keys);
    edits.remove(params, beside);
}
