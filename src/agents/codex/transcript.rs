//! Codex's transcripts, in which the results of calls follow once the response is complete.

use std::path::Path;
use std::time::Duration;

use briefgate_wire::Json;

use crate::agents::transcript::{Step, Timing, TranscriptFormat, find_in_last_lines};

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

/// The status with which a command ended. Its line may be written just after its hook has started.
pub(super) fn exit_code(path: &Path, call: &str) -> Option<i64> {
    const LOOKS: usize = 30;
    const PAUSE: Duration = Duration::from_millis(10);
    let code_in = |line: Json<'_>| {
        let item =
            line.get("payload")?.get("item").filter(|it| it.text("id").as_deref() == Some(call))?;
        item.get("exit_code")?.raw().parse().ok()
    };
    let looks = (0..LOOKS).take_while(|_| path.is_file());
    looks
        .inspect(|&look| std::thread::sleep(PAUSE * u32::from(look > 0)))
        .find_map(|_| find_in_last_lines(path, code_in))
}
