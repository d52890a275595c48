//! Reading Claude Code's transcripts for a replay. Each message says its own session, agent, folder
//! and branch.

use briefgate_gate::Outcome;
use briefgate_wire::Json;

use super::hook;
use crate::agents::replay::{
    Deed, LineReader, PastCall, ReplayFormat, Story, text_of, update, without_tag,
};

pub(super) const FORMAT: ReplayFormat = ReplayFormat {
    home: ("CLAUDE_CONFIG_DIR", ".claude"),
    folders: &["projects"],
    is_named: |name| name.ends_with(".jsonl"),
    database: None,
    names_every_branch: true,
    is_its_line: |line| {
        matches!(line.text("type").as_deref(), Some("user" | "assistant"))
            && line.get("message").is_some()
    },
    reader: |_, _| Box::new(Reader),
};

/// The types of the lines that are its own bookkeeping.
const OTHER_LINES: &str = "agent-name ai-title api-request api-request-blob api-request-route \
    api-request-shape atis-latch attachment call-started cost-state custom-title \
    file-history-snapshot last-prompt mode permission-mode pr-link progress queue-operation \
    summary tag tools-used";
/// The tags around what it writes in the user's name.
const OWN_TAGS: &str = "system-reminder ide_opened_file ide_selection command-name command-message \
    local-command-stdout local-command-stderr bash-input bash-stdout bash-stderr task-notification";
const INTERRUPTED: &str = "[Request interrupted";

struct Reader;

impl LineReader for Reader {
    fn read(&mut self, line: Json<'_>, story: &mut Story) -> Option<()> {
        let kind = line.text("type")?;
        if !matches!(&*kind, "user" | "assistant" | "system") {
            return OTHER_LINES.split(' ').any(|other| other == kind).then_some(());
        }
        read_scene(line, story);
        match &*kind {
            "user" => read_user(line, story)?,
            "assistant" => read_model(line, story)?,
            _ if line.text("subtype").is_some_and(|it| it == "compact_boundary") => {
                story.end_turn();
                story.add(Deed::Compaction);
            }
            _ => {}
        }
        Some(())
    }
}

fn read_scene(line: Json<'_>, story: &mut Story) {
    story.read_time(line, "timestamp");
    if story.session.is_empty() {
        update(&mut story.session, line, "sessionId");
    }
    update(&mut story.scene.folder, line, "cwd");
    update(&mut story.scene.branch, line, "gitBranch");
    if story.scene.branch == "HEAD" {
        story.scene.branch.clear();
    }
    // Early releases wrote a subagent's lines into the main transcript, and gave it no id.
    story.scene.agent = match line.flag("isSidechain") {
        true => line.text("agentId").unwrap_or("subagent".into()).into_owned(),
        false => String::new(),
    };
}

fn read_model(line: Json<'_>, story: &mut Story) -> Option<()> {
    // A forked session begins with copies of another's responses.
    if line.text("requestSessionId").is_some_and(|session| session != story.session) {
        return Some(());
    }
    let message = line.get("message")?;
    let response = message.text("id").or_else(|| line.text("uuid")).unwrap_or_default();
    for block in message.get("content")?.elements() {
        match &*block.text("type")? {
            "tool_use" => {
                let (name, arguments) = (block.text("name")?, block.get("input")?);
                story.add(Deed::Call(PastCall {
                    id: block.text("id")?.into_owned(),
                    response: response.to_string(),
                    is_mcp: name.starts_with("mcp__"),
                    goes_on: hook::is_left_running(&name, Some(arguments)),
                    name: name.into_owned(),
                    arguments: arguments.raw().into_owned(),
                    origin: None,
                }));
            }
            "text" if !line.flag("isApiErrorMessage") => story.note_words(),
            _ => {}
        }
    }
    Some(())
}

fn read_user(line: Json<'_>, story: &mut Story) -> Option<()> {
    let content = line.get("message")?.get("content")?;
    let mut results = content.elements().filter(|it| it.get("tool_use_id").is_some()).peekable();
    if results.peek().is_none() {
        read_prompt(line, text_of(Some(content)), story);
    }
    for result in results {
        let details = line.get("toolUseResult");
        let says = |key| details.and_then(|it| it.get(key)).is_some_and(|it| it.is_string());
        let outcome = if result.flag("is_error")
            || details.is_some_and(|it| it.flag("interrupted"))
            || says("returnCodeInterpretation")
        {
            Outcome::Failed
        } else if says("backgroundTaskId") {
            Outcome::InBackground
        } else {
            Outcome::Succeeded
        };
        let text = without_tag(&text_of(result.get("content")), "system-reminder");
        story.add(Deed::End { id: result.text("tool_use_id")?.into_owned(), outcome, text });
    }
    Some(())
}

fn read_prompt(line: Json<'_>, text: String, story: &mut Story) {
    if text.starts_with(INTERRUPTED) {
        return story.cancel_words();
    }
    // No hook is told of the task that a subagent is given.
    if !story.scene.agent.is_empty() {
        return;
    }
    story.end_turn();
    // Early releases mark a compaction only by its summary.
    if line.flag("isCompactSummary") {
        return story.add(Deed::Compaction);
    }
    let typed = OWN_TAGS.split(' ').fold(text, |text, tag| without_tag(&text, tag));
    let typed = typed.replace("<command-args>", "").replace("</command-args>", "");
    if !line.flag("isMeta") && !typed.trim().is_empty() {
        story.add(Deed::Prompt(typed));
    }
}
