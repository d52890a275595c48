//! The JSON for events and answers that most clients have, with small changes, from Claude Code.

use briefgate_gate::Outcome;
use briefgate_wire::Json;
use serde_json::{Value, json};

use super::event::{Answer, Event, Moment, Phase, Stop, Tool};
use super::transcript::{Transcript, TranscriptFormat};
use crate::report::printable;

/// What differs between the clients that use this JSON.
pub(super) struct HookJson {
    pub(super) before_tool: &'static str,
    /// The events after a call.
    pub(super) after_tool: &'static [&'static str],
    /// Whether context can be added only then.
    pub(super) briefs_after: bool,
    /// How the call of such an event has ended.
    pub(super) outcome: fn(&Event<'_>, &Tool<'_>) -> Outcome,
    /// Whether the tool of this name, in this event, is an MCP server's.
    pub(super) is_mcp_tool: fn(&str, Json<'_>) -> bool,
    /// What an event of this name is, if it is not about a call.
    pub(super) other_moment: for<'a> fn(&str, Json<'a>) -> Moment<'a>,
    /// Whether a stop is a `decision` at the top of the answer, which can only refuse, rather than
    /// a `permissionDecision`.
    pub(super) decides_at_top: bool,
    pub(super) transcript: Option<&'static TranscriptFormat>,
}

impl HookJson {
    pub(super) const USUAL: Self = Self {
        before_tool: "PreToolUse",
        after_tool: &["PostToolUse", "PostToolUseFailure"],
        briefs_after: false,
        outcome: usual_outcome,
        is_mcp_tool: |tool, _| tool.starts_with("mcp__"),
        other_moment: |name, event| match name {
            "SessionStart" | "SubagentStart" => {
                let source = event.text("source").unwrap_or_default();
                Moment::Start { is_forgetting: matches!(&*source, "compact" | "clear") }
            }
            "Stop" | "AfterAgent" => {
                Moment::Finish { was_sent_back: event.flag("stop_hook_active") }
            }
            "UserPromptSubmit" => Moment::Prompt(event.text("prompt").unwrap_or_default()),
            _ => Moment::Other,
        },
        decides_at_top: false,
        transcript: None,
    };

    pub(super) fn read<'a>(&self, json: Json<'a>) -> Result<Event<'a>, &'static str> {
        let text = |key| json.text(key).filter(|text| !text.is_empty());
        let name =
            text("hook_event_name").or_else(|| text("tool_name").map(|_| self.before_tool.into()));
        let name = name.ok_or("it has no `hook_event_name`")?;

        let is_before = name == self.before_tool;
        let moment = if is_before || self.after_tool.contains(&&*name) {
            let name = text("tool_name").ok_or("it has no `tool_name`")?;
            let (is_mcp, arguments) = ((self.is_mcp_tool)(&name, json), json.get("tool_input"));
            let (id, result) =
                (text("tool_use_id"), json.get("tool_response").or_else(|| json.get("error")));
            let tool = Tool { name, arguments, result, id, is_mcp, origin: None };
            self.moment_of_call(tool, is_before)
        } else {
            (self.other_moment)(&name, json)
        };
        let transcript = text("transcript_path").zip(self.transcript);
        Ok(Event {
            name,
            moment,
            session: text("session_id").unwrap_or_default(),
            main_session: text("main_session_id")
                .or_else(|| text("session_id"))
                .unwrap_or_default(),
            read_outcome: self.outcome,
            context: text("agent_id").unwrap_or_default(),
            response: text("response_id"),
            is_from_script: false,
            lost_rules: Vec::new(),
            judged_at: None,
            asks_at: None,
            folder: text("cwd"),
            transcript: transcript
                .map(|(path, format)| Transcript { path: path.into_owned().into(), format }),
        })
    }

    fn moment_of_call<'a>(&self, tool: Tool<'a>, is_before: bool) -> Moment<'a> {
        let phase = match is_before {
            true => Phase::Before { takes_briefing: !self.briefs_after },
            // Such clients drop the context that is added to a failure.
            false => Phase::After {
                takes_briefing: self.briefs_after,
                is_heard: !(self.briefs_after && tool.says("error")),
            },
        };
        Moment::Call { tool, phase }
    }

    pub(super) fn spell(&self, event: Option<&Event<'_>>, mut answer: Answer) -> Option<Value> {
        // A script can catch a refusal and print nothing, but added context always reaches the model.
        if let Some(Stop::Refuse(reason)) = &answer.stop
            && event.is_some_and(|event| event.is_from_script)
        {
            answer.context = Some(reason.clone());
        }
        let name = event.map_or(self.before_tool, |event| &event.name);
        let (mut top, mut specific) = (json!({}), json!({"hookEventName": name}));
        let mut decide = |decision: &str, reason: String| {
            specific["permissionDecision"] = decision.into();
            specific["permissionDecisionReason"] = reason.into();
        };
        match answer.stop {
            None => {}
            Some(Stop::SendBack(reason)) => top = json!({"decision": "block", "reason": reason}),
            Some(Stop::Refuse(reason) | Stop::Ask(reason)) if self.decides_at_top => {
                top = json!({"decision": "deny", "reason": reason});
            }
            Some(Stop::Refuse(reason)) => decide("deny", reason),
            Some(Stop::Ask(reason)) => decide("ask", printable(&reason)),
        }
        if let Some(context) = answer.context {
            specific["additionalContext"] = context.into();
        }
        if specific.as_object().is_some_and(|members| members.len() > 1) {
            top["hookSpecificOutput"] = specific;
        }
        if !answer.warnings.is_empty() {
            top["systemMessage"] =
                printable(&format!("briefgate: {}", answer.warnings.join("\n"))).into();
        }
        Some(top).filter(|top| *top != json!({}))
    }
}

/// A call has succeeded unless the event or its result says otherwise.
pub(super) fn usual_outcome(event: &Event<'_>, tool: &Tool<'_>) -> Outcome {
    let failures = ["error", "isError", "is_error", "interrupted", "exit_code", "exitCode"];
    match event.name.ends_with("Failure") || failures.iter().any(|key| tool.says(key)) {
        true => Outcome::Failed,
        false => Outcome::Succeeded,
    }
}
