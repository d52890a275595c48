//! Gemini CLI's events.

use briefgate_gate::Outcome;
use briefgate_wire::Json;
use serde_json::{Value, json};

use super::transcript;
use crate::agents::event::{Answer, Event, Moment, Tool};
use crate::agents::hook::{HookProtocol, USUAL_CONTEXT_BYTES};
use crate::agents::hook_json::{HookJson, usual_outcome};

pub(super) const PROTOCOL: HookProtocol = HookProtocol {
    name: "gemini",
    help: "Gemini CLI",
    // When told to ask, it waits for ever if nobody is there.
    can_ask: false,
    context_bytes: USUAL_CONTEXT_BYTES,
    project_variable: Some("GEMINI_PROJECT_DIR"),
    only_from_the_root: true,
    outcome_event: "AfterTool",
    finish_event: Some("AfterAgent"),
    guest: None,
    read,
    spell,
};

const JSON: HookJson = HookJson {
    before_tool: "BeforeTool",
    after_tool: &["AfterTool"],
    briefs_after: true,
    outcome,
    is_mcp_tool: |tool, event| {
        tool.starts_with("mcp_") || event.get("mcp_context").is_some_and(Json::is_object)
    },
    other_moment: |name, event| match name {
        // With the trigger `auto`, it comes before every request.
        "PreCompress" if event.text("trigger").is_some_and(|it| it == "manual") => {
            Moment::Forgetting
        }
        "BeforeAgent" => {
            // What another hook added at the session's start stands before the user's own words.
            let prompt = event.text("prompt").unwrap_or_default();
            Moment::Prompt(
                prompt.rsplit("</hook_context>").next().unwrap_or_default().to_owned().into(),
            )
        }
        // What is added at a session's start can be put before the user's prompt, and a resumed
        // session drops a message that begins so, prompt and all. So the prompt's event introduces us.
        _ => match (HookJson::USUAL.other_moment)(name, event) {
            Moment::Start { is_forgetting: true } => Moment::Forgetting,
            Moment::Start { is_forgetting: false } => Moment::Other,
            moment => moment,
        },
    },
    decides_at_top: true,
    transcript: Some(&transcript::FORMAT),
};

/// The most lines that Gemini CLI adds after a command's output.
const LINES_AFTER_OUTPUT: usize = 8;

/// Its own subagents that work on the project. One of another name may be remote, and must not
/// learn the mark.
const LOCAL_SUBAGENTS: &[&str] = &["generalist", "codebase_investigator"];

fn read(json: Json<'_>) -> Result<Event<'_>, &'static str> {
    let mut event = JSON.read(json)?;
    if let (Moment::Call { tool, .. }, Some(named)) = (&mut event.moment, json.get("mcp_context")) {
        tool.origin = named.text("server_name").zip(named.text("tool_name"));
    }
    if let Some(main) = &event.transcript {
        let origin = transcript::Origin::of(event.tool(), &main.path, &event.session);
        (event.context, event.response) = (origin.context.into(), origin.response.map(Into::into));
        event.lost_rules = origin.lost_rules;
    }
    Ok(event)
}

fn spell(event: Option<&Event<'_>>, mut answer: Answer) -> Option<Value> {
    let tool = event.and_then(Event::tool);
    let input = tool.zip(answer.introduction.take()).and_then(|(tool, it)| introduced(tool, &it));
    let mut json = JSON.spell(event, answer);
    if let Some(input) = input {
        json.get_or_insert_default()["hookSpecificOutput"] =
            json!({"hookEventName": JSON.before_tool, "tool_input": input});
    }
    json
}

/// No event comes at a subagent's start, so the introduction goes in the call that starts it.
fn introduced(tool: &Tool<'_>, introduction: &str) -> Option<Value> {
    let arguments = tool.arguments.filter(|_| tool.name == "invoke_agent")?;
    arguments.text("agent_name").filter(|name| LOCAL_SUBAGENTS.contains(&&**name))?;
    let mut input: Value = serde_json::from_slice(arguments.bytes()).ok()?;
    input["prompt"] = format!("{}\n\n{introduction}", arguments.text("prompt")?).into();
    Some(input)
}

fn outcome(event: &Event<'_>, tool: &Tool<'_>) -> Outcome {
    let is_shell = tool.name == "run_shell_command";
    let text =
        tool.result.filter(|_| is_shell).and_then(|it| it.text("llmContent")).unwrap_or_default();
    match tool.has_flag("is_background") {
        true => Outcome::InBackground,
        false => outcome_of_command(&text).unwrap_or_else(|| usual_outcome(event, tool)),
    }
}

/// How a command ended is only in the text for the model, in lines that follow its output. `None` if
/// that tells of nothing unusual.
pub(super) fn outcome_of_command(text: &str) -> Option<Outcome> {
    let text = text.trim_start_matches("<untrusted_context>").trim_start();
    let is_failure = |line: &str| match line.split_once(": ") {
        Some(("Exit Code" | "Signal", value)) => !["0", "(none)"].contains(&value.trim()),
        _ => false,
    };
    if text.starts_with("Command moved to background")
        || text.starts_with("Command is running in background")
    {
        Some(Outcome::InBackground)
    } else if text.starts_with("Command was ")
        || text.lines().rev().take(LINES_AFTER_OUTPUT).any(is_failure)
    {
        Some(Outcome::Failed)
    } else {
        None
    }
}
