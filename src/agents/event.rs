//! What a client tells its hook and what the hook answers, in a form that is the same for all.

use std::borrow::Cow;
use std::time::Duration;

use briefgate_wire::Json;

use super::transcript::{self, Transcript};

/// How a turn's mark begins where the client names the model's response.
const RESPONSE: &str = "response";

pub(crate) struct Event<'a> {
    /// The client's name for the event, which the answer repeats.
    pub(super) name: Cow<'a, str>,
    pub(crate) moment: Moment<'a>,
    pub(crate) session: Cow<'a, str>,
    /// Tells apart the contexts in one session, such as a subagent's. Empty for the main one.
    pub(crate) context: Cow<'a, str>,
    /// A name that all the calls in one of the model's responses share, if there is one.
    pub(super) response: Option<Cow<'a, str>>,
    /// Whether a script made the call, so that the model sees only what the script prints.
    pub(super) is_from_script: bool,
    /// Where the call runs.
    pub(crate) folder: Option<Cow<'a, str>>,
    pub(super) transcript: Option<Transcript>,
    /// The names of the rules that the client has taken out of the model's context.
    pub(crate) lost_rules: Vec<String>,
}

pub(crate) enum Moment<'a> {
    /// Before a call, when it may be stopped, or after it.
    Call {
        tool: Tool<'a>,
        may_stop: bool,
        may_brief: bool,
    },
    /// A context begins: a session's, a subagent's, or one that has been compacted or cleared. The
    /// client trusts what is added now.
    Start {
        is_forgetting: bool,
    },
    /// The context is being compacted, and nothing can be added yet.
    Forgetting,
    /// The user has written this to the agent.
    Prompt(Cow<'a, str>),
    Other,
}

pub(crate) struct Tool<'a> {
    pub(crate) name: Cow<'a, str>,
    pub(crate) arguments: Option<Json<'a>>,
    /// Once it has run.
    pub(crate) result: Option<Json<'a>>,
    /// For an MCP server's tool, only if the server will be sent the same one.
    pub(crate) id: Option<Cow<'a, str>>,
    /// Whether its name has the form of an MCP server's tool.
    pub(crate) is_mcp: bool,
    /// Its server, and its own name there, if the event gives them apart.
    pub(crate) origin: Option<(Cow<'a, str>, Cow<'a, str>)>,
}

/// What the client is to do. Nothing here approves a call: that stays the client's own business.
#[derive(Debug, Default)]
pub(crate) struct Answer {
    pub(crate) stop: Option<Stop>,
    /// For the model.
    pub(crate) context: Option<String>,
    /// For the user.
    pub(crate) warnings: Vec<String>,
}

#[derive(Debug)]
pub(crate) enum Stop {
    Refuse(String),
    Ask(String),
}

impl<'a> Event<'a> {
    pub(crate) fn precedes_a_call(&self) -> bool {
        matches!(self.moment, Moment::Call { may_stop: true, .. })
    }

    pub(super) fn tool(&self) -> Option<&Tool<'a>> {
        match &self.moment {
            Moment::Call { tool, .. } => Some(tool),
            _ => None,
        }
    }

    /// Marks the model's present turn, to be stored with a hold. It names the response that made the
    /// call, or else gives the transcript's length and the call's id.
    pub(crate) fn turn_mark(&self) -> String {
        match &self.response {
            Some(response) => format!("{RESPONSE} {response}"),
            None => {
                let length = self.transcript.as_ref().map_or(0, Transcript::length);
                format!("{length} {}", self.call_id())
            }
        }
    }

    /// Whether the model has had a turn since a call was refused with this `mark`, `age` ago, and so
    /// has seen the rule. Calls that it sent along with the refused one must not pass for repeats.
    /// This may wait briefly for the client to write its transcript.
    pub(crate) fn has_had_a_turn(&self, mark: &str, age: Duration) -> bool {
        let (offset, refused) = mark.split_once(' ').unwrap_or_default();
        match (&self.response, &self.transcript) {
            (Some(response), _) if offset == RESPONSE => response != refused,
            (_, Some(transcript)) => {
                transcript.shows_a_turn(offset.parse().ok(), refused, self.call_id(), age)
            }
            (_, None) => age >= transcript::A_TURN,
        }
    }

    fn call_id(&self) -> &str {
        self.tool().and_then(|tool| tool.id.as_deref()).unwrap_or_default()
    }
}
