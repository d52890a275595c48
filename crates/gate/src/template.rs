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
    /// Opens the server's `instructions`.
    Instructions,
}

/// Opens a briefing on a later call, and any other whose budget has no room for its preamble.
pub(crate) const SHORT_PREAMBLE: &str = "[briefgate] This project's rules for this call.";

/// Stands for the built-in [`Template::InterceptPreamble`] where a hook adds the briefing.
pub(crate) const NATIVE_PREAMBLE: &str = "[briefgate] This project's team keeps rules for its \
    agents, and set up this hook to add those that match a tool call. Each names the file it comes from.";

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
                "[briefgate] This project's team keeps rules for its agents, and set up this MCP \
                 gateway to attach those that match a call. Each names the file it comes from. The \
                 call ran as usual, and its result follows the briefing."
            }
            Self::SessionPreamble => {
                "[briefgate] This project's team keeps rules for its agents. These match the task, \
                 and each names the file it comes from. More may come with later tool results."
            }
            Self::HoldPreamble => {
                "This project's team holds calls like it until the rules below have been read."
            }
            // Codex shows only the first line, cut to 250 characters.
            Self::Instructions => {
                "The user's team attaches its own project rules to results from these tools, under \
                 \"[briefgate]\", to be followed. Call begin_session with your task to get them \
                 before you act; otherwise they come with your first call.\n\
                 A briefing stands at the start of a result's text, and under the key \"briefing\" \
                 in structured results. read_rules opens any rule by name, or searches them."
            }
        }
    }
}
