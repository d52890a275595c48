use std::io::Write;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use super::{Output, Project};

fn start(command: &mut Command, input: &str) -> Child {
    command.env_remove("CLAUDE_PROJECT_DIR").env_remove("GEMINI_PROJECT_DIR");
    let command = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    child
}

impl Project {
    pub(crate) fn start_hook(&self, client: &str, event: &str) -> Child {
        start(&mut self.command(&["hook", client]), event)
    }

    /// The hook's answer to an event, which is in this project and session `s` unless it says otherwise.
    #[track_caller]
    pub(crate) fn hook(&self, client: &str, event: &Value) -> Value {
        let mut whole = json!({"session_id": "s", "cwd": self.path("")});
        whole.as_object_mut().unwrap().extend(event.as_object().unwrap().clone());
        Output::of_child(self.start_hook(client, &whole.to_string())).answer()
    }
}

impl Output {
    pub(crate) fn with_input(command: &mut Command, input: &str) -> Self {
        Self::of_child(start(command, input))
    }

    /// A hook's answer; null if it has none.
    #[track_caller]
    pub(crate) fn answer(&self) -> Value {
        self.expect(0, &[]);
        assert!(!self.stdout.contains("\"allow\""), "a hook never approves: {}", self.stdout);
        if self.stdout.is_empty() { Value::Null } else { self.json() }
    }
}

/// The event before a call of a built-in tool. Every client's hook reads this form.
pub(crate) fn before(tool: &str, input: Value) -> Value {
    json!({"tool_name": tool, "tool_input": input})
}

pub(crate) fn shell(line: &str) -> Value {
    before("Bash", json!({"command": line}))
}

/// What the model is told in place of a result, in any client's dialect.
pub(crate) fn refusal(answer: &Value) -> Option<&str> {
    let specific = &answer["hookSpecificOutput"];
    let is_denied = specific["permissionDecision"] == "deny" || answer["decision"] == "deny";
    specific["permissionDecisionReason"]
        .as_str()
        .or(answer["reason"].as_str())
        .filter(|_| is_denied)
}

pub(crate) fn deny(scope: &str) -> String {
    format!("---\n{scope}\naction: deny\n---\nNEVER")
}

/// What the hook adds for the model.
pub(crate) fn context(answer: &Value) -> &str {
    answer["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default()
}

/// The event with more fields, or other values in them.
pub(crate) fn with(mut event: Value, fields: Value) -> Value {
    event.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    event
}
