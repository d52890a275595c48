//! The texts that a project can replace, by having a rule with the template's name.
//!
//! Models are trained to distrust commands inside tool results, so ours state facts: who wrote the
//! rules, where they are kept, and why they are here.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Template {
    /// Opens the briefing that comes with a conversation's first result.
    InterceptPreamble,
    /// Opens the answer to `begin_session`.
    SessionPreamble,
    /// Opens the error of a call that is held.
    HoldPreamble,
    /// Follows the introduction in the server's `instructions`.
    Instructions,
}

/// Opens a briefing on a later call, and any other whose budget has no room for its preamble.
pub(crate) const SHORT_PREAMBLE: &str = "This project's rules for this call.";

/// The same for the rules that a prompt brings.
pub(crate) const PROMPT_PREAMBLE: &str = "This project's rules for this request.";

/// Opens a hook's briefing in a conversation that has not had the introduction.
pub(crate) const HOOK_PREAMBLE: &str = "This project's team keeps rules for its agents, and set up \
    this hook to add those that match. Each names the file it comes from.";

/// Follows the preamble where the call may have changed something. A hook that speaks before the
/// call cannot know whether the user will let it run.
pub(crate) const AFTER_A_CHANGE: &str =
    " They come after the call was made, so check anything that it changed against them.";

impl Template {
    pub const NAME_OF_INSTRUCTIONS: &str = "gate-instructions";

    pub(crate) fn named(name: &str) -> Option<Self> {
        match name {
            "gate-intercept-preamble" => Some(Self::InterceptPreamble),
            "gate-session-preamble" => Some(Self::SessionPreamble),
            "gate-hold-preamble" => Some(Self::HoldPreamble),
            Self::NAME_OF_INSTRUCTIONS => Some(Self::Instructions),
            _ => None,
        }
    }

    pub(crate) fn built_in(self) -> &'static str {
        match self {
            Self::InterceptPreamble => {
                "This project's team keeps rules for its agents, and set up this MCP \
                 gateway to attach those that match a call. Each names the file it comes from. The \
                 call ran as usual, and its result follows the briefing."
            }
            Self::SessionPreamble => {
                "This project's team keeps rules for its agents. Any that match the task \
                 follow, and each names the file it comes from. More may come with later tool results."
            }
            Self::HoldPreamble => {
                "This project's team holds calls like it until the rules below have been read."
            }
            Self::Instructions => {
                "Call begin_session with your task to get the rules before you act.\n\
                 A briefing stands at the start of a result's text, and under the key \"briefing\" \
                 in structured results. read_rules opens any rule by name, or searches them."
            }
        }
    }
}
