//! Finding out from a client's transcript whether the model has had a turn since a refusal.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use briefgate_wire::Json;

/// Where there is no transcript, this long stands for a turn.
pub(super) const A_TURN: Duration = Duration::from_secs(2);
/// A transcript that shows nothing for this long is not this agent's, or is in a form that we do not know.
const SILENCE: Duration = Duration::from_secs(20);
/// The pause between looks at a transcript that lags.
const PAUSE: Duration = Duration::from_millis(10);
/// How many lines are read on each side of the refusal. One line can be a result of many megabytes.
const LINES_AROUND: usize = 256;
const LONGEST_LINES: u64 = 512 << 20;

/// A file with a line of JSON for each thing that happened in a conversation.
pub(super) struct Transcript {
    pub(super) path: PathBuf,
    pub(super) format: &'static TranscriptFormat,
}

pub(super) struct TranscriptFormat {
    /// `None` for a line that has no bearing on turns.
    pub(super) read_line: fn(Json<'_>) -> Option<Step>,
    pub(super) timing: Timing,
}

/// When the client writes a turn down.
#[derive(PartialEq)]
pub(super) enum Timing {
    /// Always before the hooks of its calls run.
    BeforeHooks,
    /// Up to this long after that.
    Lags(Duration),
    Unknown,
}

pub(super) enum Step {
    /// The model has said something. Where there is an id, all of one response has the same.
    Model { response: Option<String>, calls: Vec<String> },
    /// A tool's result has gone back to it.
    Result,
}

struct Line {
    /// Whether it was written after the refusal.
    is_new: bool,
    step: Step,
}

impl Transcript {
    pub(super) fn length(&self) -> u64 {
        self.path.metadata().map_or(0, |file| file.len())
    }

    /// Whether the model had a turn between the call `refused` and the call `repeat`. The refusal was
    /// `age` ago, when the transcript had the length `offset`.
    pub(super) fn shows_a_turn(
        &self,
        offset: Option<u64>,
        refused: &str,
        repeat: &str,
        age: Duration,
    ) -> bool {
        let look = || offset.and_then(|offset| self.lines_around(offset)).unwrap_or_default();
        self.format.watch(look, refused, repeat, age)
    }

    fn lines_around(&self, offset: u64) -> Option<Vec<Line>> {
        let mut file = open(&self.path)?;
        let mut position = start_of_last_lines(&mut file, offset, LINES_AROUND).ok()?;
        file.seek(SeekFrom::Start(position)).ok()?;
        let texts = BufReader::new(file.take(LONGEST_LINES)).split(b'\n').map_while(Result::ok);
        let line = |text: Vec<u8>| {
            position += text.len() as u64 + 1;
            let step = (self.format.read_line)(Json::parse(&text, 512).ok()?)?;
            Some(Line { is_new: position > offset, step })
        };
        Some(texts.filter_map(line).take(2 * LINES_AROUND).collect())
    }
}

impl TranscriptFormat {
    fn watch(
        &self,
        mut look: impl FnMut() -> Vec<Line>,
        refused: &str,
        repeat: &str,
        age: Duration,
    ) -> bool {
        let began = Instant::now();
        loop {
            let lines = look();
            let is_last_look = !matches!(self.timing, Timing::Lags(lag) if began.elapsed() < lag);
            match judge(&lines, refused, repeat, is_last_look) {
                Some(has_had_a_turn) => return has_had_a_turn,
                // In a session's first moments, the file itself is still to come.
                None if lines.is_empty() && (is_last_look || age >= A_TURN) => {
                    return age >= A_TURN;
                }
                // A turn would be there by now, so this is a script that tries again.
                None if self.timing == Timing::BeforeHooks => return false,
                None if is_last_look => return age >= SILENCE,
                None => std::thread::sleep(PAUSE),
            }
        }
    }
}

/// `None` if the transcript does not tell yet.
fn judge(lines: &[Line], refused: &str, repeat: &str, is_last_look: bool) -> Option<bool> {
    let made = |call: &str| {
        lines.iter().position(|line| matches!(&line.step, Step::Model { calls, .. } if calls.iter().any(|id| id == call)))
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
            (_, Some((later, earlier))) if later != earlier => return Some(true),
            (_, None) if has_result => return Some(true),
            _ => {}
        }
    }
    made(repeat).filter(|_| repeat != refused).map(|_| false)
}

/// What `read` makes of the latest line that it can, among those at a transcript's end.
pub(super) fn find_in_last_lines<T>(
    path: &Path,
    mut read: impl FnMut(Json<'_>) -> Option<T>,
) -> Option<T> {
    const LAST_LINES: usize = 64;
    let mut file = open(path)?;
    let mut end = file.metadata().ok()?.len();
    // A line can be a result of many megabytes, so no more of them are read than it takes.
    for _ in 0..LAST_LINES {
        let (start, mut line) = (start_of_last_lines(&mut file, end, 0).ok()?, Vec::new());
        file.seek(SeekFrom::Start(start)).ok()?;
        (&file).take(end - start).read_to_end(&mut line).ok()?;
        if let Some(found) = Json::parse(&line, 512).ok().and_then(&mut read) {
            return Some(found);
        }
        end = start.checked_sub(1)?;
    }
    None
}

/// Where the last `count` lines before `end` begin.
fn start_of_last_lines(file: &mut File, end: u64, mut count: usize) -> std::io::Result<u64> {
    let (mut block, mut start) = (vec![0; 64 << 10], end.min(file.metadata()?.len()));
    while start > end.saturating_sub(LONGEST_LINES / 2) {
        let length = start.min(block.len() as u64);
        start = file.seek(SeekFrom::Start(start - length))?;
        file.read_exact(&mut block[..length as usize])?;
        for at in memchr::memrchr_iter(b'\n', &block[..length as usize]) {
            let Some(left) = count.checked_sub(1) else { return Ok(start + at as u64 + 1) };
            count = left;
        }
    }
    Ok(start)
}

/// Only a plain file, since opening a pipe would wait for ever.
pub(super) fn open(path: &Path) -> Option<File> {
    path.is_file().then(|| File::open(path).ok())?
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The transcript is missing at the first look, and then has these responses.
    fn is_released_by(responses: [&str; 2]) -> bool {
        let line = |(response, call): (&str, &str)| {
            let (response, calls) = (Some(response.to_owned()), vec![call.to_owned()]);
            Line { is_new: true, step: Step::Model { response, calls } }
        };
        let mut lines = vec![Vec::from_iter(responses.into_iter().zip(["a", "b"]).map(line))];
        lines.push(Vec::new());
        let format = TranscriptFormat {
            read_line: |_| None,
            timing: Timing::Lags(Duration::from_millis(300)),
        };
        format.watch(|| lines.pop().unwrap(), "a", "b", Duration::ZERO)
    }

    #[test]
    fn a_transcript_that_is_yet_to_be_written_is_waited_for() {
        assert!(is_released_by(["first", "second"]));
        assert!(!is_released_by(["first", "first"]));
    }
}
