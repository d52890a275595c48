//! Each client's events, and where it reads each part of an answer. Copilot CLI's are as it sends
//! them. Cursor's are built from its documentation, and VS Code's from its source.

use serde_json::{Value, json};

use crate::support::{Project, with};

pub(super) const GUESTS: [Guest; 3] = [COPILOT, CURSOR, VSCODE];

pub(super) struct Guest {
    pub(super) name: &'static str,
    pub(super) in_journal: &'static str,
    /// Its own file of hooks.
    pub(super) file: &'static str,
    /// What all its events have, in a project at this path.
    common: fn(&str) -> Value,
    /// The event before a command.
    pub(super) before: fn(&str) -> Value,
    /// The event after one, with its output and status.
    pub(super) after: fn(&str, &str, u8) -> Value,
    // The names of other events.
    pub(super) start: &'static str,
    pub(super) compaction: &'static str,
    pub(super) finish: &'static str,
    // Pointers into an answer.
    pub(super) decision: &'static str,
    pub(super) reason: &'static str,
    pub(super) context: &'static str,
    pub(super) sent_back: &'static str,
}

impl Guest {
    pub(super) fn event(&self, project: &Project, fields: Value) -> Value {
        with((self.common)(project.path("").to_str().unwrap()), fields)
    }
}

pub(super) fn call(event: &str, tool: &str, input: Value) -> Value {
    json!({"hook_event_name": event, "tool_name": tool, "tool_input": input})
}

pub(super) const COPILOT: Guest = Guest {
    name: "copilot",
    in_journal: "copilot-cli",
    file: ".github/hooks/briefgate.json",
    common: |root| json!({"session_id": "s", "timestamp": "2026-01-01T00:00:00.000Z", "cwd": root}),
    before: |line| call("PreToolUse", "Bash", json!({"command": line, "description": "Run it"})),
    after: |line, output, status| {
        let text = format!("{output}\n<shellId: 0 completed with exit code {status}>");
        let result = json!({"result_type": "success", "text_result_for_llm": text});
        let event = json!({"hook_event_name": "PostToolUse", "tool_result": result});
        with((COPILOT.before)(line), event)
    },
    start: "SessionStart",
    compaction: "PreCompact",
    finish: "Stop",
    decision: "/permissionDecision",
    reason: "/permissionDecisionReason",
    context: "/additionalContext",
    sent_back: "/reason",
};

pub(super) const CURSOR: Guest = Guest {
    name: "cursor",
    in_journal: "cursor",
    file: ".cursor/hooks.json",
    common: |root| {
        json!({
            "conversation_id": "s", "generation_id": "g", "cursor_version": "3.9.16",
            "workspace_roots": [root], "cwd": "", "transcript_path": null,
        })
    },
    before: |line| {
        let event = call("preToolUse", "Shell", json!({"command": line, "cwd": ""}));
        with(event, json!({"tool_use_id": "1"}))
    },
    after: |line, output, status| {
        let result = json!({"output": output, "exitCode": status}).to_string();
        with(
            (CURSOR.before)(line),
            json!({"hook_event_name": "postToolUse", "tool_output": result}),
        )
    },
    start: "sessionStart",
    compaction: "preCompact",
    finish: "stop",
    decision: "/permission",
    reason: "/agent_message",
    context: "/additional_context",
    sent_back: "/followup_message",
};

pub(super) const VSCODE: Guest = Guest {
    name: "vscode",
    in_journal: "visual studio code",
    file: COPILOT.file,
    common: |root| {
        json!({
            "timestamp": "2026-01-01T00:00:00.000Z", "session_id": "s", "cwd": root,
            "transcript_path": format!("{root}/transcripts/s.jsonl"),
        })
    },
    before: |line| {
        let input = json!({"command": line, "explanation": "Run it", "isBackground": false});
        with(call("PreToolUse", "run_in_terminal", input), json!({"tool_use_id": "a__vscode-1"}))
    },
    after: |line, output, status| {
        let text = match status {
            0 => output.to_owned(),
            _ => format!("{output}\n\nCommand exited with code {status}"),
        };
        with(
            (VSCODE.before)(line),
            json!({"hook_event_name": "PostToolUse", "tool_response": text}),
        )
    },
    start: "SessionStart",
    compaction: "PreCompact",
    finish: "Stop",
    decision: "/hookSpecificOutput/permissionDecision",
    reason: "/hookSpecificOutput/permissionDecisionReason",
    context: "/hookSpecificOutput/additionalContext",
    sent_back: "/hookSpecificOutput/reason",
};
