//! A tool's schemas: what they tell the gate, and what we add to them for receipts and briefings.

use briefgate_gate::{KnownTool, RECEIPT_ARGUMENT};
use briefgate_wire::{Edits, Json, free_key, quote, widen_output_schema};

use crate::config::Server;
use crate::enforce::default_of;

/// Deeper arguments count as undeclared ones that may be there.
const DEEPEST: usize = 6;
/// With one of these, `properties` is not the whole story.
const OPENERS: &[&str] = &["$ref", "allOf", "anyOf", "oneOf", "patternProperties"];

/// `tool` is an item of a server's `tools/list`.
pub(crate) fn known_tool(server: &Server, tool: Json<'_>) -> KnownTool {
    let mut known = KnownTool {
        server: server.name.clone(),
        alias: server.alias.clone(),
        name: tool.text("name").unwrap_or_default().into_owned(),
        is_destructive: hint(tool, "destructiveHint") && !hint(tool, "readOnlyHint"),
        ..KnownTool::default()
    };
    if let Some(schema) = tool.get("inputSchema") {
        collect(schema, schema, "", DEEPEST, &mut known);
    }
    known
}

/// Whether a tool says this of itself.
pub(super) fn hint(tool: Json<'_>, name: &str) -> bool {
    tool.get("annotations").is_some_and(|hints| hints.flag(name))
}

/// A tool that has an argument of the usual name keeps it, and takes receipts under another.
pub(super) fn receipt_argument(tool: Option<Json<'_>>) -> String {
    free_key(RECEIPT_ARGUMENT, tool.and_then(|tool| tool.get("inputSchema")?.get("properties")))
}

pub(super) fn add_receipt_argument(tool: Json<'_>, edits: &mut Edits) {
    let Some(schema) = tool.get("inputSchema").filter(|schema| schema.is_object()) else { return };
    let property = format!(
        r#"{}:{{"type":"string","description":"The receipt that briefgate gave with a rule, if it gave one. Otherwise leave this out."}}"#,
        quote(&receipt_argument(Some(tool)))
    );
    match schema.get("properties").filter(|properties| properties.is_object()) {
        Some(properties) => edits.append(properties, property),
        None => edits.set(schema, "properties", &format!("{{{property}}}")),
    }
}

/// The key for a briefing in the structured results of a tool with this output schema.
pub(super) fn briefing_key(schema: Option<Json<'_>>) -> String {
    free_key("briefing", schema.and_then(|schema| schema.get("properties")))
}

pub(super) fn add_briefing_key(tool: Json<'_>, edits: &mut Edits) {
    let description = "Project rules that apply to this call, added by briefgate";
    widen_output_schema(tool, &briefing_key(tool.get("outputSchema")), description, edits);
}

/// `above` is empty, or a path that ends with a dot.
fn collect<'a>(
    schema: Json<'a>,
    document: Json<'a>,
    above: &str,
    depth: usize,
    found: &mut KnownTool,
) {
    if let Some(items) = schema.get("items").filter(|_| depth > 0) {
        return collect(items, document, above, depth - 1, found);
    }
    let properties = schema.get("properties").filter(|_| depth > 0);
    let is_scalar = schema.text("type").is_some_and(|kind| kind != "object" && kind != "array");
    let takes_others = match schema.get("additionalProperties") {
        Some(others) => others.is_true() || others.is_object(),
        None => properties.is_none() && !is_scalar,
    };
    if takes_others || OPENERS.iter().any(|key| schema.get(key).is_some()) {
        found.arguments.push(format!("{above}*"));
    }
    for (key, property) in properties.into_iter().flat_map(Json::members) {
        let path = format!("{above}{}", key.as_str().unwrap_or_default());
        collect(property, document, &format!("{path}."), depth - 1, found);
        let mut required = schema.get("required").into_iter().flat_map(Json::elements);
        let has_default = default_of(property, document).is_some_and(|default| !default.is_null());
        if !has_default && !required.any(|name| name.as_str() == key.as_str()) {
            found.optional.push(path.clone());
        }
        found.arguments.push(path);
    }
}
