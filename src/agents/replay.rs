//! What a client's transcripts say of a past conversation, in a form that is the same for all.

use std::collections::VecDeque;
use std::path::Path;
use std::time::{Duration, SystemTime};

use briefgate_gate::Outcome;
use briefgate_wire::Json;

/// Where a client keeps its transcripts, and how they are read.
pub(crate) struct ReplayFormat {
    /// The variable that moves the client's files, and where they are in the home folder without it.
    pub(crate) home: (&'static str, &'static str),
    /// The folders in there that have transcripts.
    pub(crate) folders: &'static [&'static str],
    /// Whether a file of this name may be one.
    pub(crate) is_named: fn(&str) -> bool,
    /// Set if such a file is a SQLite database with many transcripts.
    pub(crate) database: Option<Queries>,
    /// Whether each step comes with the branch of its moment.
    pub(crate) names_every_branch: bool,
    /// Whether this line shows that a file is this client's.
    pub(crate) is_its_line: fn(Json<'_>) -> bool,
    /// The reader for a file, given the project's root.
    pub(crate) reader: fn(&Path, &Path) -> Box<dyn LineReader>,
}

pub(crate) struct Queries {
    /// Gives each transcript's id and size.
    pub(crate) transcripts: &'static str,
    /// For an id and the key of a line, gives the next line's key and its JSON.
    pub(crate) next_line: &'static str,
}

pub(crate) trait LineReader {
    /// Adds what the line says to the story. `None` for a line that is damaged or unknown.
    fn read(&mut self, line: Json<'_>, story: &mut Story) -> Option<()>;
}

/// What has been read of one transcript.
#[derive(Default)]
pub(crate) struct Story {
    /// The session of the agent at the top, also in a subagent's transcript.
    pub(crate) session: String,
    /// That of the latest line.
    pub(crate) scene: Scene,
    /// The steps that have been read and not yet taken.
    pub(crate) steps: VecDeque<Step>,
    /// Set while the model's last act was to answer in words. Most transcripts do not mark the end
    /// of a turn, and only what follows shows whether that was one.
    last_words: Option<Scene>,
}

/// Who took a step, where and when.
#[derive(Default, Clone)]
pub(crate) struct Scene {
    /// Since 1970.
    pub(crate) time: Duration,
    /// Empty but for a subagent.
    pub(crate) agent: String,
    /// Each of these two is empty if the transcript does not tell.
    pub(crate) folder: String,
    pub(crate) branch: String,
}

pub(crate) struct Step {
    pub(crate) scene: Scene,
    pub(crate) deed: Deed,
}

pub(crate) enum Deed {
    Prompt(String),
    Call(PastCall),
    /// `text` is the call's result or error.
    End {
        id: String,
        outcome: Outcome,
        text: String,
    },
    /// The agent has ended its turn.
    Finish,
    Compaction,
}

/// A call as the client's hook would have been told of it.
#[derive(Default)]
pub(crate) struct PastCall {
    pub(crate) id: String,
    /// The same for all the calls in one of the model's responses.
    pub(crate) response: String,
    pub(crate) name: String,
    /// As JSON.
    pub(crate) arguments: String,
    pub(crate) is_mcp: bool,
    /// Its server, and its own name there, if the transcript gives them apart.
    pub(crate) origin: Option<(String, String)>,
    /// Whether it was left running, so that a success means only that it has started.
    pub(crate) goes_on: bool,
}

impl Story {
    /// No later time can be printed as a date.
    const LATEST: Duration = Duration::from_secs(253_402_300_799);

    pub(super) fn add(&mut self, deed: Deed) {
        match deed {
            Deed::Prompt(_) => self.end_turn(),
            Deed::Call(_) => self.cancel_words(),
            Deed::End { .. } | Deed::Finish | Deed::Compaction => {}
        }
        self.steps.push_back(Step { scene: self.scene.clone(), deed });
    }

    /// The model has answered in words, which ends its turn unless it goes on to make a call.
    pub(super) fn note_words(&mut self) {
        if self.scene.agent.is_empty() {
            self.last_words = Some(self.scene.clone());
        }
    }

    /// The model's last words did not end its turn.
    pub(super) fn cancel_words(&mut self) {
        self.last_words.take_if(|_| self.scene.agent.is_empty());
    }

    /// Nothing more comes of the present turn.
    pub(crate) fn end_turn(&mut self) {
        let finish = |scene| Step { scene, deed: Deed::Finish };
        self.steps.extend(self.last_words.take().map(finish));
    }

    /// Takes the time from a key with an RFC 3339 date. Without one, the time stays as it was.
    pub(super) fn read_time(&mut self, json: Json<'_>, key: &str) {
        let time = json.text(key).and_then(|text| humantime::parse_rfc3339_weak(&text).ok());
        let time = time.and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
        time.into_iter().for_each(|time| self.set_time(time));
    }

    pub(super) fn set_time(&mut self, time: Duration) {
        self.scene.time = time.min(Self::LATEST);
    }
}

/// Sets `field` to the text under a key, if there is one.
pub(super) fn update(field: &mut String, json: Json<'_>, key: &str) {
    if let Some(text) = json.text(key) {
        text.as_ref().clone_into(field);
    }
}

/// The text of a message's content, which is a string or a list of blocks.
pub(super) fn text_of(content: Option<Json<'_>>) -> String {
    let blocks = content.into_iter().flat_map(Json::elements).filter_map(|it| it.text("text"));
    Vec::from_iter(content.and_then(Json::as_str).into_iter().chain(blocks)).join("\n")
}

/// A text without the passages that a client has put between `<tag>` and `</tag>`.
pub(super) fn without_tag(text: &str, tag: &str) -> String {
    let (opening, closing) = (format!("<{tag}>"), format!("</{tag}>"));
    let mut parts = text.split(&opening);
    let first = parts.next();
    let others = parts.map(|part| part.split_once(&closing).map_or(part, |(_, after)| after));
    first.into_iter().chain(others).collect()
}
