//! How each client spells its hook's events, and the answers that it takes.

use std::borrow::Cow;
use std::path::PathBuf;

use briefgate_wire::Json;
use serde_json::{Value, json};

use super::transcript::gemini::Caller;
use super::{Answer, Stop};
use crate::report::printable;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Client {
    /// Claude Code
    Claude,
    Codex,
    /// Gemini CLI
    Gemini,
    /// Through the plugin that `init` installs
    Opencode,
}

/// What differs between the clients, as far as a table can say it.
struct Dialect {
    name: &'static str,
    /// How it names itself to MCP servers.
    mcp_name: &'static str,
    before: &'static str,
    /// The event after a call, if context can be added only then.
    after: Option<&'static str>,
    /// Codex runs the call when told to ask, and Gemini CLI waits for ever if nobody is there.
    can_ask: bool,
    /// Whether its MCP requests carry the id that the hook is given for the call.
    shares_call_ids: bool,
    /// The variable in which it names the project, wherever the agent has gone since.
    project_variable: Option<&'static str>,
}

const DIALECTS: [Dialect; 4] = [
    Dialect {
        name: "claude",
        mcp_name: "claude-code",
        before: "PreToolUse",
        after: None,
        can_ask: true,
        shares_call_ids: true,
        project_variable: Some("CLAUDE_PROJECT_DIR"),
    },
    Dialect {
        name: "codex",
        mcp_name: "codex",
        before: "PreToolUse",
        after: None,
        can_ask: false,
        shares_call_ids: true,
        project_variable: None,
    },
    Dialect {
        name: "gemini",
        mcp_name: "gemini",
        before: "BeforeTool",
        after: Some("AfterTool"),
        can_ask: false,
        shares_call_ids: false,
        project_variable: Some("GEMINI_PROJECT_DIR"),
    },
    Dialect {
        name: "opencode",
        mcp_name: "opencode",
        before: "tool.execute.before",
        after: Some("tool.execute.after"),
        can_ask: false,
        shares_call_ids: false,
        project_variable: None,
    },
];

/// opencode names a server's tool `server_tool`. These of its own have that form too.
const OPENCODE_LOOKALIKES: &[&str] = &[
    "apply_patch",
    "read_mcp_resource",
    "list_mcp_resources",
    "list_mcp_resource_templates",
    "plan_enter",
    "plan_exit",
];

pub(crate) struct Event<'a> {
    pub(super) client: Client,
    name: Cow<'a, str>,
    pub(super) moment: Moment<'a>,
    pub(super) session: Cow<'a, str>,
    /// Empty but in a subagent, or where a new name is all that shows a compaction.
    pub(super) agent: Cow<'a, str>,
    /// Where it is known, a name that all the calls in one of the model's responses share.
    pub(super) response: Option<Cow<'a, str>>,
    /// In Codex's code mode a script makes the call, and the model sees only what that prints.
    is_from_script: bool,
    /// Where the call runs.
    pub(crate) folder: Option<Cow<'a, str>>,
    pub(super) transcript: Option<PathBuf>,
}

pub(super) enum Moment<'a> {
    /// Before or after a built-in tool.
    Native {
        tool: Tool<'a>,
        may_stop: bool,
        may_brief: bool,
    },
    BeforeMcp(Tool<'a>),
    /// The context has been compacted or cleared.
    Forgetting,
    Other,
}

pub(super) struct Tool<'a> {
    pub(super) name: Cow<'a, str>,
    pub(super) arguments: Option<Json<'a>>,
    pub(super) id: Option<Cow<'a, str>>,
}

impl Client {
    pub(crate) fn name(self) -> &'static str {
        self.dialect().name
    }

    pub(super) fn mcp_name(self) -> &'static str {
        self.dialect().mcp_name
    }

    pub(super) fn can_ask(self) -> bool {
        self.dialect().can_ask
    }

    pub(crate) fn project_variable(self) -> Option<&'static str> {
        self.dialect().project_variable
    }

    /// What to print, if anything. With no event, the answer is one to a call that is about to run.
    pub(crate) fn spell(self, event: Option<&Event<'_>>, mut answer: Answer) -> Option<Value> {
        // A script can catch a refusal and print nothing, but added context always reaches the model.
        if let Some(Stop::Refuse(reason)) = &answer.stop
            && event.is_some_and(|event| event.is_from_script)
        {
            answer.context = Some(reason.clone());
        }
        let event = event.map_or(self.dialect().before, |event| &event.name);
        let (mut all, mut specific) = (json!({}), json!({"hookEventName": event}));
        match (self, answer.stop) {
            (_, None) => {}
            (Self::Gemini | Self::Opencode, Some(Stop::Refuse(reason) | Stop::Ask(reason))) => {
                all = json!({"decision": "deny", "reason": reason});
            }
            (_, Some(stop)) => {
                let (decision, reason) = match stop {
                    Stop::Refuse(reason) => ("deny", reason),
                    Stop::Ask(reason) => ("ask", printable(&reason)),
                };
                specific["permissionDecision"] = decision.into();
                specific["permissionDecisionReason"] = reason.into();
            }
        }
        if let Some(context) = answer.context {
            specific["additionalContext"] = context.into();
        }
        if specific.as_object().is_some_and(|members| members.len() > 1) {
            all["hookSpecificOutput"] = specific;
        }
        if !answer.warnings.is_empty() {
            all["systemMessage"] =
                printable(&format!("briefgate: {}", answer.warnings.join("\n"))).into();
        }
        Some(all).filter(|all| *all != json!({}))
    }

    fn dialect(self) -> &'static Dialect {
        &DIALECTS[self as usize]
    }

    fn is_mcp(self, tool: &str, event: Json<'_>) -> bool {
        match self {
            Self::Claude | Self::Codex => tool.starts_with("mcp__"),
            Self::Gemini => {
                tool.starts_with("mcp_") || event.get("mcp_context").is_some_and(Json::is_object)
            }
            Self::Opencode => tool.contains('_') && !OPENCODE_LOOKALIKES.contains(&tool),
        }
    }
}

impl<'a> Event<'a> {
    /// The error says what is missing.
    pub(crate) fn read(client: Client, json: Json<'a>) -> Result<Self, &'static str> {
        let text = |key| json.text(key).filter(|text| !text.is_empty());
        let dialect = client.dialect();
        let name =
            text("hook_event_name").or_else(|| text("tool_name").map(|_| dialect.before.into()));
        let name = name.ok_or("it has no `hook_event_name`")?;
        let is = |key, values: &[&str]| text(key).is_some_and(|own| values.contains(&&*own));

        let is_before = name == dialect.before;
        let moment = match &*name {
            _ if is_before || Some(&*name) == dialect.after => {
                let name = text("tool_name").ok_or("it has no `tool_name`")?;
                let mut tool =
                    Tool { name, arguments: json.get("tool_input"), id: text("tool_use_id") };
                // Gemini CLI drops the context that is added to a failure.
                let error = json.get("tool_response").and_then(|response| response.get("error"));
                let has_failed = error.is_some_and(|error| !error.is_null());
                match (client.is_mcp(&tool.name, json), is_before) {
                    (true, false) => Moment::Other,
                    (true, true) => {
                        tool.id.take_if(|_| !dialect.shares_call_ids);
                        Moment::BeforeMcp(tool)
                    }
                    (false, _) => {
                        let may_brief = is_before == dialect.after.is_none() && !has_failed;
                        Moment::Native { tool, may_stop: is_before, may_brief }
                    }
                }
            }
            "SessionStart" if is("source", &["compact", "clear"]) => Moment::Forgetting,
            // With `auto`, it comes before every request.
            "PreCompress" if is("trigger", &["manual"]) => Moment::Forgetting,
            "session.compacted" => Moment::Forgetting,
            _ => Moment::Other,
        };

        let (mut agent, mut response) = (text("agent_id").unwrap_or_default(), text("response_id"));
        let transcript = text("transcript_path").map(|path| PathBuf::from(&*path)).map(|path| {
            let own = path.with_extension("").join(format!("subagents/agent-{agent}.jsonl"));
            if client == Client::Claude && !agent.is_empty() && own.exists() { own } else { path }
        });
        let session = text("session_id").unwrap_or_default();
        if client == Client::Gemini
            && let Some((tool, main)) = moment.tool().zip(transcript.as_deref())
        {
            let caller = Caller::of(tool, main, &session);
            (agent, response) = (caller.agent.into(), caller.response.map(Cow::Owned));
        }
        // A patch in a shell command is a call within a call.
        let id = text("parent_tool_use_id").or_else(|| text("tool_use_id"));
        let is_from_script =
            client == Client::Codex && id.is_some_and(|id| id.starts_with("exec-"));
        Ok(Self {
            client,
            name,
            moment,
            session,
            agent,
            response,
            is_from_script,
            folder: text("cwd"),
            transcript,
        })
    }

    pub(crate) fn precedes_a_call(&self) -> bool {
        self.name == self.client.dialect().before
    }
}

impl<'a> Moment<'a> {
    fn tool(&self) -> Option<&Tool<'a>> {
        match self {
            Self::Native { tool, .. } | Self::BeforeMcp(tool) => Some(tool),
            Self::Forgetting | Self::Other => None,
        }
    }
}
