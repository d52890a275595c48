//! What Gemini CLI's events leave out and its transcripts show: that a subagent is making the call,
//! which of the model's responses the call is in, that the context has been compacted, and that
//! old results have been cut short.
//!
//! A response is written down, with its calls, before their hooks run. Subagents' transcripts are
//! in a folder beside the main one, named after the session.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use briefgate_wire::Json;
use memchr::memmem::Finder;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use crate::agents::event::Tool;
use crate::agents::transcript::{Step, Timing, TranscriptFormat, find_in_last_lines, open};
use crate::disk;

pub(super) const FORMAT: TranscriptFormat = TranscriptFormat { read_line, timing: Timing::Unknown };

/// The end of the line that follows a summary, in words that Gemini CLI gives the model.
pub(super) const COMPACTED: &[u8] =
    br#""type":"gemini","content":[{"text":"Got it. Thanks for the additional context!"}]}"#;
/// What it leaves in a result that it has cut short, or has taken out.
const CUTS: [&str; 2] = ["[Tool output collapsed from previous turn", "<tool_output_masked>"];
/// Fewer bytes of a transcript are quicker to read again than to note.
const WORTH_REMEMBERING: u64 = 256 << 10;
/// So many bytes tell a transcript that has grown from another of the same name.
const ENDING: usize = 256;
const RULE_HEADING: &str = "## Rule: ";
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
    /// The names of the rules that last came with a result which has been cut since.
    pub(super) lost_rules: Vec<String>,
}

impl Origin {
    /// Where two agents are making the very same call, it is put down to the main one, or else the one
    /// that has waited longest.
    pub(super) fn of(tool: Option<&Tool<'_>>, main: &Path, session: &str) -> Self {
        let subagents = subagents(&main.with_file_name(session));
        let found = [main]
            .into_iter()
            .chain(subagents.iter().rev().map(PathBuf::as_path))
            .filter_map(|path| Some((path, waiting_for(tool?, path)?)))
            .min_by_key(|(_, waiting)| !waiting.has_same_arguments);
        let path = found.as_ref().map_or(main, |&(path, _)| path);

        let name = path.file_stem().filter(|_| path != main).unwrap_or_default().to_string_lossy();
        let past = Past::of(path).unwrap_or_default();
        Self {
            context: format!("{name}{}", "+".repeat(past.compactions)),
            lost_rules: past.lost_rules(),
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
    let response =
        find_in_last_lines(path, |line| (line.text("type")? == "gemini").then(|| line.to_buf()))?;
    let response = response.json();
    let value = |json: Option<Json<'_>>| serde_json::from_slice::<Value>(json?.bytes()).ok();
    let has_same_arguments = (response.get("toolCalls")?.elements())
        .filter(|call| call.text("name").is_some_and(|name| name == tool.name))
        .filter(|call| call.get("result").is_none())
        .map(|call| value(call.get("args")) == value(tool.arguments))
        .max()?;
    Some(Waiting { response: response.text("id")?.into_owned(), has_same_arguments })
}

/// What has happened to a context.
#[derive(Default, Serialize, Deserialize)]
struct Past {
    /// How many bytes of the transcript this goes by, and the last of them.
    read: (u64, Vec<u8>),
    compactions: usize,
    /// For each rule's name, the id of the latest result that had it.
    carriers: HashMap<String, String>,
    /// The ids of the results that have been cut.
    cut: HashSet<String>,
}

impl Past {
    /// A transcript only grows, so of a long one only the new lines are read.
    fn of(path: &Path) -> Option<Self> {
        let mut file = BufReader::with_capacity(1 << 16, open(path)?);
        let name = format!("transcript-{:016x}", xxh3_64(path.as_os_str().as_encoded_bytes()));
        let goes_on = |past: &Self| {
            let (length, mut ending) = (past.read.0, vec![0; past.read.1.len()]);
            let start = SeekFrom::Start(length.saturating_sub(ending.len() as u64));
            file.seek(start).and_then(|_| file.read_exact(&mut ending)).is_ok()
                && ending == past.read.1
        };
        let mut past = disk::recall(&name).filter(goes_on).unwrap_or_default();
        let start = file.seek(SeekFrom::Start(past.read.0)).ok()?;

        let (mut line, signs) = (Vec::new(), [CUTS[0], CUTS[1], RULE_HEADING].map(Finder::new));
        while file.read_until(b'\n', &mut line).is_ok() && line.ends_with(b"\n") {
            past.compactions += usize::from(line.trim_ascii_end().ends_with(COMPACTED));
            if signs.iter().any(|sign| sign.find(&line).is_some()) {
                Json::parse(&line, 64).into_iter().for_each(|json| past.note_results(json));
            }
            past.read = (
                past.read.0 + line.len() as u64,
                line.split_off(line.len().saturating_sub(ENDING)),
            );
            line.clear();
        }
        if past.read.0 - start > WORTH_REMEMBERING {
            disk::remember(&name, &past);
        }
        Some(past)
    }

    /// A result is written again, under the same id, when it is cut.
    fn note_results(&mut self, json: Json<'_>) {
        let Some(result) = json.get("functionResponse") else {
            let inner = json.members().map(|(_, value)| value).chain(json.elements());
            return inner.for_each(|value| self.note_results(value));
        };
        let (id, text) = (result.text("id").unwrap_or_default().into_owned(), result.raw());
        if CUTS.iter().any(|sign| text.contains(sign)) {
            self.cut.insert(id);
        } else if !self.cut.contains(&id) {
            let names = text.split(RULE_HEADING).skip(1).filter_map(|rest| rest.split_once(" ("));
            self.carriers.extend(names.map(|(name, _)| (name.to_owned(), id.clone())));
        }
    }

    fn lost_rules(&self) -> Vec<String> {
        let lost = self.carriers.iter().filter(|(_, id)| self.cut.contains(*id));
        lost.map(|(name, _)| name.clone()).collect()
    }
}
