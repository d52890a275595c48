//! How a client talks to `briefgate hook`.

use briefgate_wire::Json;
use serde_json::Value;

use super::event::{Answer, Event};

/// Two clients cut added context at about 10,000 bytes, and the others get no more than they do.
pub(super) const USUAL_CONTEXT_BYTES: usize = 9600;

pub(crate) struct HookProtocol {
    /// The word after `briefgate hook`. Stored conversations are known by it.
    pub(crate) name: &'static str,
    /// What `--help` says of that word.
    pub(crate) help: &'static str,
    /// Whether a hook can have it ask the user before a call runs.
    pub(crate) can_ask: bool,
    /// How much added context reaches the model uncut.
    pub(crate) context_bytes: usize,
    /// The variable in which it names the project, wherever the agent has gone since.
    pub(crate) project_variable: Option<&'static str>,
    /// Whether it finds a project's hooks only when it is started in the project's root.
    pub(crate) only_from_the_root: bool,
    /// Its event once a call has succeeded.
    pub(crate) outcome_event: &'static str,
    /// Its event at the end of a turn, if the agent can be sent back then.
    pub(crate) finish_event: Option<&'static str>,
    /// Set if it runs the hooks in other clients' files too.
    pub(super) guest: Option<Guest>,
    pub(super) read: fn(Json<'_>) -> Result<Event<'_>, &'static str>,
    pub(super) spell: fn(Option<&Event<'_>>, Answer) -> Option<Value>,
}

/// A client whose events may come to a hook that was installed under another's name.
pub(super) struct Guest {
    /// Those names.
    pub(super) hosts: &'static [&'static str],
    /// Whether an event has the form of this client's.
    pub(super) is_sender: fn(Json<'_>) -> bool,
    /// Puts an event into the words that `read` takes, if the client has others.
    pub(super) reword: Option<fn(Json<'_>) -> Vec<u8>>,
}
