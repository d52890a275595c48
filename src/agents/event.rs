//! What a client tells its hook and what the hook answers, in a form that is the same for all.

use std::borrow::Cow;
use std::time::Duration;

use briefgate_gate::Outcome;
use briefgate_wire::Json;

use super::transcript::{self, Transcript};

/// How a turn's mark begins where the client names the model's response.
const RESPONSE: &str = "response";

pub(crate) struct Event<'a> {
    /// The client's name for the event, which the answer repeats.
    pub(crate) name: Cow<'a, str>,
    pub(crate) moment: Moment<'a>,
    pub(crate) session: Cow<'a, str>,
    /// That of the agent at the top, where a subagent has a session of its own.
    pub(crate) main_session: Cow<'a, str>,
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
    /// The event that tells most of this call, and alone judges it if our hook is on that.
    pub(crate) judged_at: Option<&'static str>,
    /// The event on which the user can be asked about this call, if the client cannot always ask.
    pub(crate) asks_at: Option<&'static str>,
    pub(super) read_outcome: fn(&Event<'_>, &Tool<'_>) -> Outcome,
}

pub(crate) enum Moment<'a> {
    /// Before a call, when it may be stopped, or after it.
    Call {
        tool: Tool<'a>,
        phase: Phase,
    },
    /// The agent has ended its turn.
    Finish {
        was_sent_back: bool,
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

/// A client takes a call's briefing either before the call or after it.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Phase {
    Before {
        takes_briefing: bool,
    },
    After {
        takes_briefing: bool,
        /// Whether what is added now reaches the model.
        is_heard: bool,
    },
}

pub(crate) struct Tool<'a> {
    pub(crate) name: Cow<'a, str>,
    pub(crate) arguments: Option<Json<'a>>,
    /// Its result or error, once it has run.
    pub(crate) result: Option<Json<'a>>,
    /// For an MCP server's tool, only if the server will be sent the same one.
    pub(crate) id: Option<Cow<'a, str>>,
    /// Whether its name has the form of an MCP server's tool.
    pub(crate) is_mcp: bool,
    /// Its server, and its own name there, if the event gives them apart. The first is empty if the
    /// event does not say.
    pub(crate) origin: Option<(Cow<'a, str>, Cow<'a, str>)>,
}

/// What the client is to do. Nothing here approves a call: that stays the client's own business.
#[derive(Debug, Default)]
pub(crate) struct Answer {
    pub(crate) stop: Option<Stop>,
    /// For the model.
    pub(crate) context: Option<String>,
    /// For a subagent that the call may start, in a client that has no event for that.
    pub(crate) introduction: Option<String>,
    /// For the user.
    pub(crate) warnings: Vec<String>,
}

#[derive(Debug)]
pub(crate) enum Stop {
    Refuse(String),
    Ask(String),
    /// The agent is to go on, where it has ended its turn.
    SendBack(String),
}

impl<'a> Event<'a> {
    pub(crate) fn precedes_a_call(&self) -> bool {
        matches!(self.moment, Moment::Call { phase: Phase::Before { .. }, .. })
    }

    /// How its call has ended. This may wait briefly for the client to write its transcript.
    pub(crate) fn outcome(&self) -> Outcome {
        self.tool().map_or(Outcome::Unknown, |tool| (self.read_outcome)(self, tool))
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

impl Tool<'_> {
    /// Whether its result has this key, with anything but `null`, `false` or 0.
    pub(super) fn says(&self, key: &str) -> bool {
        let value = self.result.and_then(|result| result.get(key));
        value.is_some_and(|value| !matches!(value.bytes(), b"null" | b"false" | b"0"))
    }

    pub(super) fn has_flag(&self, argument: &str) -> bool {
        self.arguments.is_some_and(|all| all.flag(argument))
    }
}
