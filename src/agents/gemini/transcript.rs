//! What Gemini CLI's events leave out and its transcripts show: that a subagent is making the call,
//! which of the model's responses the call is in, and that the context has been compacted.
//!
//! A response is written down, with its calls, before their hooks run. Subagents' transcripts are
//! in a folder beside the main one, named after the session.

use std::cmp::Reverse;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use briefgate_wire::Json;
use serde_json::Value;

use crate::agents::event::Tool;
use crate::agents::transcript::{Step, Timing, TranscriptFormat, open, start_of_last_lines};

pub(super) const FORMAT: TranscriptFormat = TranscriptFormat { read_line, timing: Timing::Unknown };

/// The end of the line that follows a summary, in words that Gemini CLI gives the model.
const COMPACTED: &[u8] =
    br#""type":"gemini","content":[{"text":"Got it. Thanks for the additional context!"}]}"#;
/// How many lines from a transcript's end its last response is looked for.
const LAST_LINES: usize = 32;
/// Only the subagents that wrote last can be at work.
const MOST_SUBAGENTS: usize = 16;

fn read_line(line: Json<'_>) -> Option<Step> {
    match &*line.text("type")? {
        "gemini" => {
            Some(Step::Model { response: line.text("id").map(Into::into), calls: Vec::new() })
        }
        "user" => Some(Step::Result),
        _ => None,
    }
}

/// Where a call comes from.
pub(super) struct Origin {
    /// Names the agent and its context. Empty for the main one, until it is compacted.
    pub(super) context: String,
    /// The response that made the call, if it was found.
    pub(super) response: Option<String>,
}

impl Origin {
    /// Where two agents are making the very same call, it is put down to the main one, or else the one
    /// that has waited longest.
    pub(super) fn of(tool: &Tool<'_>, main: &Path, session: &str) -> Self {
        let subagents = subagents(&main.with_file_name(session));
        let found = [main]
            .into_iter()
            .chain(subagents.iter().rev().map(PathBuf::as_path))
            .filter_map(|path| Some((path, waiting_for(tool, path)?)))
            .min_by_key(|(_, waiting)| !waiting.has_same_arguments);
        let path = found.as_ref().map_or(main, |&(path, _)| path);

        let name = path.file_stem().filter(|_| path != main).unwrap_or_default().to_string_lossy();
        let compactions = "+".repeat(compactions(path));
        Self {
            context: format!("{name}{compactions}"),
            response: found.map(|(_, waiting)| waiting.response),
        }
    }
}

/// The latest first.
fn subagents(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort_by_cached_key(|path| Reverse(path.metadata().and_then(|file| file.modified()).ok()));
    paths.truncate(MOST_SUBAGENTS);
    paths
}

/// A transcript's last response, which has a call to the tool and no result for it yet.
struct Waiting {
    response: String,
    /// They may differ even for the right call, since a hook or the user can change them.
    has_same_arguments: bool,
}

fn waiting_for(tool: &Tool<'_>, path: &Path) -> Option<Waiting> {
    let mut file = open(path)?;
    let length = file.metadata().ok()?.len();
    let mut end = Vec::new();
    let start = start_of_last_lines(&mut file, length, LAST_LINES).ok()?;
    file.seek(SeekFrom::Start(start)).ok()?;
    file.take(length - start).read_to_end(&mut end).ok()?;
    let response = (end.rsplit(|&byte| byte == b'\n'))
        .filter_map(|line| Json::parse(line, 512).ok())
        .find(|line| line.text("type").is_some_and(|kind| kind == "gemini"))?;
    let value = |json: Option<Json<'_>>| serde_json::from_slice::<Value>(json?.bytes()).ok();
    let has_same_arguments = (response.get("toolCalls")?.elements())
        .filter(|call| call.text("name").is_some_and(|name| name == tool.name))
        .filter(|call| call.get("result").is_none())
        .map(|call| value(call.get("args")) == value(tool.arguments))
        .max()?;
    Some(Waiting { response: response.text("id")?.into_owned(), has_same_arguments })
}

fn compactions(path: &Path) -> usize {
    let lines = open(path).map(|file| BufReader::with_capacity(1 << 16, file).split(b'\n'));
    lines
        .into_iter()
        .flatten()
        .map_while(Result::ok)
        .filter(|line| line.ends_with(COMPACTED))
        .count()
}
