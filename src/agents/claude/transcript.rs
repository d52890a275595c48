//! Claude Code's transcripts, which have a line for each block of a response.

use std::time::Duration;

use briefgate_wire::Json;

use crate::agents::transcript::{Step, Timing, TranscriptFormat};

/// It writes about ten times a second.
pub(super) const FORMAT: TranscriptFormat =
    TranscriptFormat { read_line, timing: Timing::Lags(Duration::from_millis(300)) };

fn read_line(line: Json<'_>) -> Option<Step> {
    match &*line.text("type")? {
        "assistant" => {
            let message = line.get("message");
            let blocks = message
                .and_then(|message| message.get("content"))
                .into_iter()
                .flat_map(Json::elements);
            let calls = blocks.filter_map(|block| Some(block.text("id")?.into_owned())).collect();
            let response =
                message.and_then(|message| message.text("id")).unwrap_or_else(|| line.raw());
            Some(Step::Model { response: Some(response.into_owned()), calls })
        }
        "user" => Some(Step::Result),
        _ => None,
    }
}
