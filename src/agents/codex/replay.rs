//! Reading Codex's transcripts for a replay.
//!
//! They have what the model sent and got, and beside that an item for each call that ran. A call
//! that a script makes has only its item.

use std::collections::VecDeque;

use briefgate_gate::Outcome;
use briefgate_wire::Json;
use serde_json::Value;

use super::hook::SCRIPT_ID_PREFIX;
use super::past_calls::{self, BLOCKED};
use crate::agents::replay::{Deed, LineReader, PastCall, ReplayFormat, Story, text_of, update};

pub(super) const FORMAT: ReplayFormat = ReplayFormat {
    home: ("CODEX_HOME", ".codex"),
    folders: &["sessions", "archived_sessions"],
    // A compressed one cannot be read, and is reported as such.
    is_named: |name| name.trim_end_matches(".zst").ends_with(".jsonl"),
    database: None,
    names_every_branch: false,
    is_its_line: |line| {
        matches!(line.text("type").as_deref(), Some("session_meta" | "response_item"))
            && line.get("payload").is_some()
    },
    reader: |_, _| Box::<Reader>::default(),
};

/// The types of the lines that are its own bookkeeping.
const OTHER_LINES: &[&str] =
    &["world_state", "token_usage_record", "inter_agent_communication_metadata"];
/// How the messages begin that it writes in the user's name.
const OWN_MESSAGES: &[&str] = &["<", "# AGENTS.md instructions"];
const MOST_AWAITED: usize = 64;

#[derive(Default)]
struct Reader {
    /// The id of a thread that was forked from another, as a subagent's usually is. Its transcript
    /// begins with copies of the other's turns. Ids are ordered by time, so theirs are the lesser.
    fork: Option<String>,
    is_in_a_copy: bool,
    /// Counts the model's responses. The results of one are written before the next begins.
    response: usize,
    has_had_output: bool,
    /// In its legacy history mode there are none, so a script's calls are taken to have run.
    has_items: bool,
    /// Calls that are taken from their item if they get one, each under the id of the output that
    /// ends the wait. Only the item has a server's and a tool's true names, and shows that a script
    /// really made a call.
    awaited: VecDeque<(String, PastCall)>,
}

impl LineReader for Reader {
    fn read(&mut self, line: Json<'_>, story: &mut Story) -> Option<()> {
        let (kind, payload) = (line.text("type")?, line.get("payload")?);
        story.read_time(line, "timestamp");
        if let Some(fork) = &self.fork
            && payload.text("type").is_some_and(|kind| kind == "task_started")
        {
            self.is_in_a_copy = payload.text("turn_id")?.as_ref() < fork.as_str();
        }
        match &*kind {
            _ if self.is_in_a_copy => {}
            "session_meta" if story.session.is_empty() => {
                read_session(payload, story)?;
                self.fork = payload.text("forked_from_id").and(payload.text("id")).map(Into::into);
            }
            "session_meta" => {}
            "turn_context" => update(&mut story.scene.folder, payload, "cwd"),
            "response_item" => self.read_exchange(payload, story)?,
            "event_msg" => match &*payload.text("type")? {
                "item_completed" => self.read_item(payload.get("item")?, story)?,
                "task_complete" => story.end_turn(),
                "turn_aborted" => story.cancel_words(),
                _ => {}
            },
            "compacted" => {
                // The model's last words were the summary.
                story.cancel_words();
                story.add(Deed::Compaction);
            }
            other => OTHER_LINES.contains(&other).then_some(())?,
        }
        Some(())
    }
}

fn read_session(meta: Json<'_>, story: &mut Story) -> Option<()> {
    let thread = meta.text("id")?;
    let session = meta.text("session_id").or_else(|| meta.text("parent_thread_id"));
    story.session = session.unwrap_or_else(|| thread.clone()).into_owned();
    if story.session != thread {
        story.scene.agent = thread.into_owned();
    }
    update(&mut story.scene.folder, meta, "cwd");
    meta.get("git").into_iter().for_each(|git| update(&mut story.scene.branch, git, "branch"));
    Some(())
}

impl Reader {
    fn read_exchange(&mut self, sent: Json<'_>, story: &mut Story) -> Option<()> {
        match &*sent.text("type")? {
            "message" => match (&*sent.text("role")?, text_of(sent.get("content"))) {
                ("assistant", _) => story.note_words(),
                ("user", text)
                    if story.scene.agent.is_empty()
                        && !OWN_MESSAGES.iter().any(|own| text.starts_with(own)) =>
                {
                    story.add(Deed::Prompt(text));
                }
                _ => {}
            },
            "function_call" | "custom_tool_call" | "local_shell_call" => {
                self.read_call(sent, story)?;
            }
            "function_call_output" | "custom_tool_call_output" => self.read_output(sent, story)?,
            _ => {}
        }
        Some(())
    }

    fn read_call(&mut self, sent: Json<'_>, story: &mut Story) -> Option<()> {
        self.response += usize::from(std::mem::take(&mut self.has_had_output));
        story.cancel_words();
        let id = sent.text("call_id")?.into_owned();
        let script = sent.text("input").filter(|_| sent.text("name").as_deref() == Some("exec"));
        let awaited = match script {
            Some(script) => past_calls::in_script(&script, MOST_AWAITED),
            None => match (PastCall { id: id.clone(), ..past_calls::as_sent(sent)? }) {
                call if call.is_mcp => vec![call],
                call => {
                    self.begin(call, story);
                    Vec::new()
                }
            },
        };
        self.awaited.extend(awaited.into_iter().map(|call| (id.clone(), call)));
        self.awaited.drain(..self.awaited.len().saturating_sub(MOST_AWAITED));
        Some(())
    }

    fn read_item(&mut self, item: Json<'_>, story: &mut Story) -> Option<()> {
        let (id, kind) = (item.text("id")?.into_owned(), item.text("type")?);
        self.has_items = true;
        let text = match &*kind {
            "CommandExecution" => text_of(item.get("aggregated_output")),
            "FileChange" => text_of(item.get("stderr")),
            "McpToolCall" => match item.get("error").filter(|error| error.is_object()) {
                Some(error) => text_of(error.get("message")),
                None => text_of(item.get("result").and_then(|result| result.get("content"))),
            },
            _ => return Some(()),
        };
        let call = PastCall { id: id.clone(), ..past_calls::as_run(&kind, item)? };
        let is_from_script = id.starts_with(SCRIPT_ID_PREFIX);
        let place = self.awaited.iter().position(|(_, other)| match is_from_script {
            true => other.id.is_empty() && past_calls::are_alike(other, &call),
            false => other.id == id,
        });
        if place.and_then(|place| self.awaited.remove(place)).is_some() || is_from_script {
            self.begin(call, story);
        }
        let has_succeeded = item.text("status").is_some_and(|it| it == "completed")
            && item.get("exit_code").is_none_or(|code| code.bytes() == b"0");
        let outcome = if has_succeeded { Outcome::Succeeded } else { Outcome::Failed };
        story.add(Deed::End { id, outcome, text });
        Some(())
    }

    fn read_output(&mut self, sent: Json<'_>, story: &mut Story) -> Option<()> {
        self.has_had_output = true;
        let (id, text) = (sent.text("call_id")?.into_owned(), text_of(sent.get("output")));
        let awaited = std::mem::take(&mut self.awaited).into_iter();
        let (without_item, others): (VecDeque<_>, _) = awaited.partition(|(other, _)| *other == id);
        self.awaited = others;
        // A script's call that a hook has refused leaves no item, and the script's error tells of it.
        let mut refusals = text.matches(BLOCKED);
        for (_, call) in without_item {
            if !call.id.is_empty() || !self.has_items || refusals.next().is_some() {
                self.begin(PastCall { id: id.clone(), ..call }, story);
            }
        }
        if let Some(outcome) = outcome_in(&text) {
            story.add(Deed::End { id, outcome, text });
        }
        Some(())
    }

    fn begin(&self, call: PastCall, story: &mut Story) {
        story.add(Deed::Call(PastCall { response: self.response.to_string(), ..call }));
    }
}

/// How a call ended, by what the model was told. `None` while it runs on, and its item is to come.
fn outcome_in(text: &str) -> Option<Outcome> {
    // Early releases gave the model JSON.
    let json = text.starts_with('{').then(|| serde_json::from_str::<Value>(text).ok()).flatten();
    let mut status = json.and_then(|json| json["metadata"]["exit_code"].as_i64());
    for line in text.lines().take_while(|&line| line != "Output:") {
        if line.starts_with("Process running with session ID") {
            return None;
        }
        let code = line.strip_prefix("Process exited with code ");
        let code = code.or_else(|| line.strip_prefix("Exit code: "));
        status = status.or_else(|| code?.parse().ok());
    }
    Some(match status {
        Some(0) => Outcome::Succeeded,
        Some(_) => Outcome::Failed,
        None if text.contains(BLOCKED) => Outcome::Failed,
        None => Outcome::Unknown,
    })
}
