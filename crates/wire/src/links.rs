//! Where messages refer to resources that a client may go on to read.

use crate::json::{Json, Token};

/// The scheme of an MCP App's page. A host refuses a page with any other.
pub const APP_SCHEME: &str = "ui://";

/// The URIs of the links and embedded resources in a tool's result or a prompt, and of its pages.
pub fn in_result(result: Json<'_>) -> impl Iterator<Item = Json<'_>> {
    let in_messages = result.items("messages").filter_map(|message| message.get("content"));
    let blocks = result.items("content").chain(in_messages);
    let uris = blocks.filter_map(|block| block.get("resource").unwrap_or(block).get("uri"));
    uris.filter(|uri| uri.is_string()).chain(pages(result))
}

/// The pages that a tool or a result names. Hosts differ in the key, so all of `_meta` is searched.
pub fn pages(owner: Json<'_>) -> impl Iterator<Item = Json<'_>> {
    owner.get("_meta").into_iter().flat_map(Json::tokens).filter_map(|token| match token {
        Token::Scalar(uri) if uri.as_str()?.starts_with(APP_SCHEME) => Some(uri),
        _ => None,
    })
}
