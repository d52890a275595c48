//! Codex's transcripts, in which the results of calls follow once the response is complete.

use briefgate_wire::Json;

use crate::agents::transcript::{Step, Timing, TranscriptFormat};

pub(super) const FORMAT: TranscriptFormat =
    TranscriptFormat { read_line, timing: Timing::BeforeHooks };

fn read_line(line: Json<'_>) -> Option<Step> {
    let item = line
        .get("payload")
        .filter(|_| line.text("type").is_some_and(|kind| kind == "response_item"))?;
    if item.text("type")?.ends_with("_output") {
        return Some(Step::Result);
    }
    let calls = Vec::from_iter(item.text("call_id").map(Into::into));
    let is_models = item.text("role").is_none_or(|role| role == "assistant");
    is_models.then_some(Step::Model { response: None, calls })
}
