//! The messages that we write ourselves. Ids, params and results are given as JSON text.

use crate::edit::Edits;
use crate::message::Message;
pub use crate::refusal::{Code, Refusal};
use crate::text::quote;

pub fn request(id: u64, method: &str, params: &[u8]) -> Vec<u8> {
    let head = format!(r#"{{"jsonrpc":"2.0","id":{id},"method":{},"params":"#, quote(method));
    [head.as_bytes(), params, b"}"].concat()
}

pub fn notification(method: &str, params: Option<&str>) -> Vec<u8> {
    let params = params.map(|params| format!(r#","params":{params}"#)).unwrap_or_default();
    format!(r#"{{"jsonrpc":"2.0","method":{}{params}}}"#, quote(method)).into_bytes()
}

/// Cancels the request with this id. If a `notice` asked for that, it goes on with all its fields.
pub fn cancellation(id: u64, notice: Option<&Message>) -> Vec<u8> {
    let Some((notice, theirs)) =
        notice.and_then(|notice| Some((notice, notice.param("requestId")?)))
    else {
        return notification("notifications/cancelled", Some(&format!(r#"{{"requestId":{id}}}"#)));
    };
    let mut edits = Edits::new();
    edits.replace(theirs, id.to_string());
    edits.apply(notice.json())
}

pub fn result(id: &[u8], result: &[u8]) -> Vec<u8> {
    [br#"{"jsonrpc":"2.0","id":"#, id, br#","result":"#, result, b"}"].concat()
}

pub fn error(id: Option<&[u8]>, code: Code, message: &str) -> Vec<u8> {
    Refusal::new(code, message).response(id)
}

/// A JSON array of values that are JSON already.
pub fn array(items: &[Vec<u8>]) -> Vec<u8> {
    [b"[", items.join(&b',').as_slice(), b"]"].concat()
}

/// The result of a tool call that consists of one text.
pub fn text_result(text: &str, is_error: bool) -> String {
    let flag = if is_error { r#","isError":true"# } else { "" };
    format!(r#"{{"content":[{}]{flag}}}"#, text_block(text))
}

pub(crate) fn text_block(text: &str) -> String {
    format!(r#"{{"type":"text","text":{}}}"#, quote(text))
}
