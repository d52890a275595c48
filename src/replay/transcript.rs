//! One transcript, and the reading of its steps. No more of it is in memory than one line's worth.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use briefgate_wire::Json;

use super::lines::Lines;
use crate::agents::{HookClient, LineReader, ReplayFormat, Step, Story};

/// A client writes its own bookkeeping before the first message, and this is how far we look past it.
const FIRST_LINES: usize = 1000;
const DEEPEST_JSON: usize = 256;

/// Where a transcript is, and whose.
#[derive(Clone)]
pub(super) struct Source {
    pub(super) client: HookClient,
    pub(super) format: &'static ReplayFormat,
    pub(super) path: Arc<Path>,
    /// Its id, if the file is a database.
    pub(super) id: Option<String>,
    pub(super) size: u64,
}

pub(super) struct Transcript {
    pub(super) source: Source,
    /// The same for a conversation and its subagents.
    pub(super) session: String,
    pub(super) began: Duration,
    /// Where the agent was started. Empty if the transcript does not tell.
    pub(super) folder: String,
}

pub(super) struct Steps {
    lines: Lines,
    reader: Box<dyn LineReader>,
    story: Story,
    /// Since they were last taken: the bytes that were read, and the lines that were skipped.
    pub(super) bytes: u64,
    pub(super) skipped: u64,
}

impl Transcript {
    /// Reads as far as it takes to learn where the conversation began.
    pub(super) fn at(source: Source, root: &Path) -> io::Result<Self> {
        let mut steps = Steps::of(&source, root)?;
        for _ in 0..FIRST_LINES {
            let is_known = !steps.story.scene.folder.is_empty() || !steps.story.steps.is_empty();
            if is_known || !steps.read_line()? {
                break;
            }
        }
        let Story { mut session, scene, steps, .. } = steps.story;
        let scene = steps.into_iter().next().map_or(scene, |first| first.scene);
        if session.is_empty() {
            session = source.path.to_string_lossy().into_owned();
        }
        Ok(Self { source, session, began: scene.time, folder: scene.folder })
    }
}

impl Steps {
    pub(super) fn of(source: &Source, root: &Path) -> io::Result<Self> {
        let lines = match source.format.database.as_ref().zip(source.id.as_deref()) {
            Some((queries, id)) => Lines::of_database(&source.path, queries, id)?,
            None => Lines::of_file(&source.path)?,
        };
        let reader = (source.format.reader)(&source.path, root);
        Ok(Self { lines, reader, story: Story::default(), bytes: 0, skipped: 0 })
    }

    pub(super) fn next(&mut self) -> io::Result<Option<Step>> {
        while self.story.steps.is_empty() {
            if !self.read_line()? {
                self.story.end_turn();
                break;
            }
        }
        Ok(self.story.steps.pop_front())
    }

    /// Says whether there was one.
    fn read_line(&mut self) -> io::Result<bool> {
        let Some(line) = self.lines.next()? else { return Ok(false) };
        let is_read = line.text.trim_ascii().is_empty()
            || parse(&line.text).and_then(|it| self.reader.read(it, &mut self.story)).is_some();
        self.bytes += line.size;
        self.skipped += u64::from(!is_read);
        Ok(true)
    }
}

/// The first answer that `recognise` gives for one of a file's first lines.
pub(super) fn by_first_lines<T>(
    path: &Path,
    recognise: impl Fn(Json<'_>) -> Option<T>,
) -> io::Result<Option<T>> {
    let mut lines = Lines::of_file(path)?;
    for _ in 0..FIRST_LINES {
        let Some(line) = lines.next()? else { break };
        if let Some(answer) = parse(&line.text).and_then(&recognise) {
            return Ok(Some(answer));
        }
    }
    Ok(None)
}

fn parse(line: &[u8]) -> Option<Json<'_>> {
    let line = line.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(line);
    Json::parse(line.trim_ascii(), DEEPEST_JSON).ok()
}
