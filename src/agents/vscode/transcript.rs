//! VS Code's transcripts, which have a line for each response of the model.

use briefgate_wire::Json;

use crate::agents::transcript::{Step, Timing, TranscriptFormat};

/// It writes before it runs a hook, but waits only half a second for that.
pub(super) const FORMAT: TranscriptFormat = TranscriptFormat { read_line, timing: Timing::Unknown };

fn read_line(line: Json<'_>) -> Option<Step> {
    let data = line.get("data")?;
    match &*line.text("type")? {
        "assistant.message" => {
            let calls = data.items("toolRequests").filter_map(|call| call.text("toolCallId"));
            let response = data.text("messageId").map(Into::into);
            Some(Step::Model { response, calls: calls.map(Into::into).collect() })
        }
        "tool.execution_complete" => Some(Step::Result),
        _ => None,
    }
}
