//! Putting a text in front of a tool's result so that every client shows it to its model.
//!
//! Some clients show the text blocks and ignore `structuredContent`; others show only
//! `structuredContent` when there is one. So the text goes into both.

use crate::edit::Edits;
use crate::json::Json;
use crate::output_schema::free_key;
use crate::rpc::text_block;
use crate::text::quote;

const SEPARATOR: &str = "\n\n---\n\n";

/// The finished result of a `tools/call`.
#[derive(Clone, Copy)]
pub struct ToolResult<'a> {
    result: Json<'a>,
    content: Option<Json<'a>>,
    structured: Option<Json<'a>>,
    is_error: bool,
}

impl<'a> ToolResult<'a> {
    /// `None` for what no model will read as a result: the handle of a task, a round that asks for
    /// input, or something malformed.
    pub fn read(result: Json<'a>) -> Option<Self> {
        let mut read = Self { result, content: None, structured: None, is_error: false };
        let (mut is_task, mut is_complete) = (false, true);
        for (key, value) in result.members() {
            match key.decoded()?.as_ref() {
                b"content" => read.content = Some(value),
                b"structuredContent" => read.structured = Some(value).filter(|v| !v.is_null()),
                b"isError" => read.is_error = value.is_true(),
                b"resultType" => is_complete = value.is_text("complete"),
                b"task" => is_task = value.get("taskId").is_some(),
                _ => {}
            }
        }
        let has_blocks = read.content.is_none_or(|content| content.is_array() || content.is_null());
        (result.is_object() && has_blocks && is_complete && !is_task).then_some(read)
    }

    pub fn is_error(self) -> bool {
        self.is_error
    }

    pub fn structured(self) -> Option<Json<'a>> {
        self.structured
    }

    /// The characters that the result will take up in a client, with the separator before it: its
    /// text or its structured form, whichever is longer. Images and audio are not shown as text.
    pub fn shown_characters(self) -> usize {
        let texts = self
            .blocks()
            .filter_map(|block| block.text("text").or_else(|| block.get("resource")?.text("text")));
        let text: usize = texts.map(|text| text.chars().count()).sum();
        let structured = self.structured.map_or(0, |value| value.raw().chars().count());
        SEPARATOR.len() + text.max(structured)
    }

    /// The edits that put `preface` first. With a `key`, it is also the first member of a
    /// `structuredContent` object. That object is never created, as it would hide the real text.
    pub fn preface(self, preface: &str, key: Option<&str>) -> Edits {
        let mut edits = Edits::new();
        let opening = format!("{preface}{SEPARATOR}");
        match (self.content, self.blocks().next()) {
            (Some(content), Some(first)) => match text_for_model(first) {
                Some(text) => edits.prepend_text(text, &opening),
                None => edits.prepend(content, text_block(&opening)),
            },
            _ => {
                // Clients fall back on the structured form only while there is no text at all.
                let structured = self.structured.map(Json::raw).unwrap_or_default();
                edits.set(
                    self.result,
                    "content",
                    &format!("[{}]", text_block(&(opening + &structured))),
                );
            }
        }
        if let (Some(key), Some(object)) = (key, self.structured.filter(|v| v.is_object())) {
            let key = free_key(key, Some(object));
            edits.prepend(object, format!("{}:{}", quote(&key), quote(preface)));
        }
        edits
    }

    fn blocks(self) -> impl Iterator<Item = Json<'a>> {
        self.content.into_iter().flat_map(Json::elements)
    }
}

/// A text block's text, unless the block is marked for the user's eyes alone.
fn text_for_model(block: Json<'_>) -> Option<Json<'_>> {
    let audience = block.get("annotations").and_then(|annotations| annotations.get("audience"));
    let for_model = audience.is_none_or(|roles| roles.elements().any(|r| r.is_text("assistant")));
    block.get("text").filter(|text| for_model && text.is_string() && is_text_block(block))
}

fn is_text_block(block: Json<'_>) -> bool {
    block.get("type").is_some_and(|kind| kind.is_text("text"))
}
