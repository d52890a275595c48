//! Reading Gemini CLI's transcripts for a replay. They do not name the branch.
//!
//! A response is written again whenever one of its calls changes, and after a compaction the
//! messages that were kept are written again too.

use std::num::NonZeroUsize;
use std::path::Path;

use aws_lc_rs::digest::{SHA256, digest};
use briefgate_gate::Outcome;
use briefgate_wire::Json;
use lru::LruCache;

use super::hook::outcome_of_command;
use super::transcript::COMPACTED;
use crate::agents::replay::{
    Deed, LineReader, PastCall, ReplayFormat, Story, text_of, update, without_tag,
};

pub(super) const FORMAT: ReplayFormat = ReplayFormat {
    home: ("GEMINI_CLI_HOME", ""),
    folders: &[".gemini/tmp"],
    // Early releases wrote a whole conversation as one JSON value.
    is_named: |name| {
        name.ends_with(".jsonl") || name.starts_with("session-") && name.ends_with(".json")
    },
    database: None,
    names_every_branch: false,
    is_its_line: |line| line.get("sessionId").is_some() && line.get("projectHash").is_some(),
    reader: |path, root| Box::new(Reader::new(path, root)),
};

/// In the first message, the folder in which it was started follows this.
const WORKSPACE: &str = "**Workspace Directories:**\n  - ";
const MOST_CALLS: NonZeroUsize = NonZeroUsize::new(1024).expect("it is not zero");

struct Reader {
    /// The name of the transcript's folder, which for a subagent is that of its parent's session.
    folder_name: String,
    root: String,
    /// A prompt counts once the model answers it. Until then it may be a summary, or a copy.
    prompt: Option<String>,
    /// For each of the latest calls, whether it has ended.
    calls: LruCache<String, bool>,
}

impl LineReader for Reader {
    fn read(&mut self, line: Json<'_>, story: &mut Story) -> Option<()> {
        if line.get("type").is_some() {
            return self.read_message(line, story);
        } else if !(FORMAT.is_its_line)(line) {
            return line.members().next()?.0.as_text().starts_with('$').then_some(());
        }
        self.read_header(line, story)?;
        let unread = line.items("messages").filter(|&it| self.read_message(it, story).is_none());
        (unread.count() == 0).then_some(())
    }
}

impl Reader {
    fn new(path: &Path, root: &Path) -> Self {
        let folder_name = path.parent().and_then(Path::file_name).unwrap_or_default();
        Self {
            folder_name: folder_name.to_string_lossy().into_owned(),
            root: root.to_string_lossy().into_owned(),
            prompt: None,
            calls: LruCache::sparse(MOST_CALLS),
        }
    }

    fn read_header(&self, header: Json<'_>, story: &mut Story) -> Option<()> {
        story.read_time(header, "startTime");
        update(&mut story.session, header, "sessionId");
        if header.text("kind").is_some_and(|kind| kind == "subagent") {
            story.scene.agent = std::mem::replace(&mut story.session, self.folder_name.clone());
        }
        let hash = digest(&SHA256, self.root.as_bytes());
        let hash = String::from_iter(hash.as_ref().iter().map(|byte| format!("{byte:02x}")));
        if header.text("projectHash")? == hash {
            story.scene.folder.clone_from(&self.root);
        } else if let Some(folder) = header.items("directories").find_map(Json::as_str) {
            story.scene.folder = folder.into_owned();
        }
        Some(())
    }

    fn read_message(&mut self, message: Json<'_>, story: &mut Story) -> Option<()> {
        story.read_time(message, "timestamp");
        let content = message.get("content");
        match &*message.text("type")? {
            "user" => self.read_prompt(&text_of(content), story),
            // The model's own response has a string here, and a copy has a list.
            "gemini" if content.is_some_and(Json::is_array) => {
                self.prompt = None;
                if message.bytes().ends_with(COMPACTED) {
                    story.add(Deed::Compaction);
                }
            }
            "gemini" => {
                self.prompt.take().into_iter().for_each(|text| story.add(Deed::Prompt(text)));
                let response = message.text("id")?;
                match message.items("toolCalls").next() {
                    None if text_of(content).is_empty() => {}
                    None => story.note_words(),
                    Some(_) => self.read_calls(message, &response, story)?,
                }
            }
            "info" | "warning" | "error" => {}
            _ => return None,
        }
        Some(())
    }

    fn read_prompt(&mut self, text: &str, story: &mut Story) {
        story.end_turn();
        if text.starts_with("<session_context>") {
            let folder = text.split_once(WORKSPACE).and_then(|(_, rest)| rest.lines().next());
            folder.into_iter().for_each(|folder| folder.clone_into(&mut story.scene.folder));
        } else if story.scene.agent.is_empty() && !text.is_empty() {
            self.prompt = Some(without_tag(text, "hook_context"));
        }
    }

    /// All the calls of a response begin before any of them ends.
    fn read_calls(&mut self, message: Json<'_>, response: &str, story: &mut Story) -> Option<()> {
        for call in message.items("toolCalls") {
            let (id, name) = (call.text("id")?.into_owned(), call.text("name")?.into_owned());
            let arguments = call.get("args")?;
            if !self.calls.contains(&id) {
                self.calls.put(id.clone(), false);
                // Before 0.33, a server's tool had no prefix, and its server's name only on a clash.
                let origin = name.split_once("__").filter(|_| !name.starts_with("mcp_"));
                let origin = origin.map(|(server, tool)| (server.into(), tool.into()));
                story.add(Deed::Call(PastCall {
                    id,
                    response: response.to_owned(),
                    is_mcp: name.starts_with("mcp_") || origin.is_some(),
                    goes_on: arguments.flag("is_background"),
                    name,
                    arguments: arguments.raw().into_owned(),
                    origin,
                }));
            }
        }
        for call in message.items("toolCalls") {
            let (id, status) = (call.text("id")?.into_owned(), call.text("status")?);
            let has_ended = matches!(&*status, "success" | "error" | "cancelled");
            if has_ended && self.calls.put(id.clone(), true) != Some(true) {
                let text = result_of(call);
                let outcome = match (&*status, &*call.text("name")?) {
                    ("success", "run_shell_command") => outcome_of_command(&text),
                    ("success", _) => None,
                    _ => Some(Outcome::Failed),
                };
                story.read_time(call, "timestamp");
                story.add(Deed::End { id, outcome: outcome.unwrap_or(Outcome::Succeeded), text });
            }
        }
        Some(())
    }
}

fn result_of(call: Json<'_>) -> String {
    let response = call.items("result").find_map(|it| it.get("functionResponse")?.get("response"));
    let text = response.and_then(|it| it.text("output").or_else(|| it.text("error")));
    without_tag(&text.unwrap_or_default(), "hook_context").trim_end().to_owned()
}
