//! Whether the model has had a turn since a refusal, and so has seen the rule in it. Calls that it
//! sent together with the refused one must not pass for repeats.

pub(super) mod gemini;

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::time::{Duration, Instant};

use briefgate_wire::Json;

use super::clients::{Client, Event, Tool};

/// Where there is no transcript, this long stands for a turn.
const A_TURN: Duration = Duration::from_secs(2);
/// A transcript that shows nothing for this long is not this agent's, or is in a form that we do not know.
const SILENCE: Duration = Duration::from_secs(20);
/// Claude Code writes its transcript about ten times a second.
const LAG: Duration = Duration::from_millis(300);
/// How much is read on each side of the refusal.
const REACH: u64 = 4 << 20;

/// What a mark starts with in place of a length.
const RESPONSE: &str = "response";

/// A line of a transcript that bears on turns.
struct Line {
    is_new: bool,
    step: Step,
}

enum Step {
    /// The model has said something. Where there is an id, all of one response has the same.
    Model { response: Option<String>, calls: Vec<String> },
    /// A tool's result has gone back to it.
    Result,
}

/// The response that made the call. Failing that, how long the transcript is, and the call's id.
pub(super) fn mark(event: &Event<'_>, tool: &Tool<'_>) -> String {
    if let Some(response) = &event.response {
        return format!("{RESPONSE} {response}");
    }
    let length = event
        .transcript
        .as_ref()
        .and_then(|path| path.metadata().ok())
        .map_or(0, |file| file.len());
    format!("{length} {}", tool.id.as_deref().unwrap_or_default())
}

/// `mark` is that of the refusal, which was `age` ago.
pub(super) fn has_had_a_turn(
    event: &Event<'_>,
    tool: &Tool<'_>,
    mark: &str,
    age: Duration,
) -> bool {
    let (offset, refused) = mark.split_once(' ').unwrap_or_default();
    if let Some(response) = event.response.as_ref().filter(|_| offset == RESPONSE) {
        return response != refused;
    }
    let Some(path) = &event.transcript else { return age >= A_TURN };
    let look = || offset.parse().ok().and_then(|offset| read(path, offset)).unwrap_or_default();
    watch(event.client, look, refused, tool.id.as_deref().unwrap_or_default(), age)
}

fn watch(
    client: Client,
    mut look: impl FnMut() -> Vec<Line>,
    refused: &str,
    repeat: &str,
    age: Duration,
) -> bool {
    let began = Instant::now();
    loop {
        let lines = look();
        let is_last_look = client != Client::Claude || began.elapsed() >= LAG;
        match judge(&lines, refused, repeat, is_last_look) {
            Some(has_had) => return has_had,
            // In a session's first moments, the file itself is still to come.
            None if lines.is_empty() && (is_last_look || age >= A_TURN) => return age >= A_TURN,
            // Codex has written the turn down by now, so this is a script that tries again.
            None if client == Client::Codex => return false,
            None if is_last_look => return age >= SILENCE,
            None => std::thread::sleep(LAG / 30),
        }
    }
}

/// `None` if the transcript does not tell yet.
fn judge(lines: &[Line], refused: &str, repeat: &str, is_last_look: bool) -> Option<bool> {
    let made = |call: &str| {
        lines.iter().position(|line| matches!(&line.step, Step::Model { calls, .. } if calls.iter().any(|own| own == call)))
    };
    let response = |place: usize| match &lines[place].step {
        Step::Model { response, .. } => response.as_deref(),
        Step::Result => None,
    };
    // Lines of the refused turn may land after the refusal, so its own line is the better mark.
    let first_new = lines.iter().position(|line| line.is_new).unwrap_or(lines.len());
    let start = made(refused).map(|place| place + 1).or(is_last_look.then_some(first_new))?;
    let earlier = (0..start).rev().find_map(response);

    let mut has_result = false;
    for (place, line) in lines.iter().enumerate().skip(start) {
        match (&line.step, response(place).zip(earlier)) {
            (Step::Result, _) => has_result |= line.is_new,
            (_, Some((own, earlier))) if own != earlier => return Some(true),
            (_, None) if has_result => return Some(true),
            _ => {}
        }
    }
    made(repeat).filter(|_| repeat != refused).map(|_| false)
}

fn read(path: &Path, offset: u64) -> Option<Vec<Line>> {
    path.is_file().then_some(())?;
    let (mut file, mut bytes) = (File::open(path).ok()?, Vec::new());
    let mut position = file.seek(SeekFrom::Start(offset.saturating_sub(REACH))).ok()?;
    file.take(2 * REACH).read_to_end(&mut bytes).ok()?;
    let line = |text: &[u8]| {
        position += text.len() as u64;
        Some(Line { is_new: position > offset, step: step(Json::parse(text, 512).ok()?)? })
    };
    Some(bytes.split_inclusive(|&byte| byte == b'\n').filter_map(line).collect())
}

fn step(line: Json<'_>) -> Option<Step> {
    let text = |json: Option<Json<'_>>, key| Some(json?.text(key)?.into_owned());
    match &*line.text("type")? {
        // Claude Code, with a line for each block.
        "assistant" => {
            let message = line.get("message");
            let blocks =
                message.and_then(|own| own.get("content")).into_iter().flat_map(Json::elements);
            let calls = blocks.filter_map(|block| text(Some(block), "id")).collect();
            let response = text(message, "id").or_else(|| Some(line.raw().into_owned()));
            Some(Step::Model { response, calls })
        }
        "gemini" => Some(Step::Model { response: text(Some(line), "id"), calls: Vec::new() }),
        "user" => Some(Step::Result),
        // Codex, which writes the results once the response is complete.
        "response_item" => match text(line.get("payload"), "type")? {
            kind if kind.ends_with("_output") => Some(Step::Result),
            _ if text(line.get("payload"), "role").is_some_and(|role| role != "assistant") => None,
            _ => Some(Step::Model {
                response: None,
                calls: Vec::from_iter(text(line.get("payload"), "call_id")),
            }),
        },
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Claude Code's transcript is missing at the first look, and then has these responses.
    fn is_released_by(responses: [&str; 2]) -> bool {
        let line = |(response, call): (&str, &str)| {
            let (response, calls) = (Some(response.to_owned()), vec![call.to_owned()]);
            Line { is_new: true, step: Step::Model { response, calls } }
        };
        let mut lines = vec![Vec::from_iter(responses.into_iter().zip(["a", "b"]).map(line))];
        lines.push(Vec::new());
        watch(Client::Claude, || lines.pop().unwrap(), "a", "b", Duration::ZERO)
    }

    #[test]
    fn a_transcript_that_is_yet_to_be_written_is_waited_for() {
        assert!(is_released_by(["first", "second"]));
        assert!(!is_released_by(["first", "first"]));
    }
}
