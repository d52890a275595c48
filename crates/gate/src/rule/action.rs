//! The `action` of a rule.

use serde::{Deserialize, Serialize};

use crate::problem::nearest;

/// What a rule does to a call in its scope, from the mildest to the strictest.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Action {
    #[default]
    Brief,
    Hold,
    Ask,
    Deny,
}

impl Action {
    pub(crate) const ALL: [Self; 4] = [Self::Brief, Self::Hold, Self::Ask, Self::Deny];

    pub fn name(self) -> &'static str {
        ["brief", "hold", "ask", "deny"][self as usize]
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|action| name.eq_ignore_ascii_case(action.name()))
    }
}

/// Whether a value names one of the actions that keep a call from running.
pub(super) fn stops_calls(value: &str) -> bool {
    let word = value.split('#').next().unwrap_or(value).trim_matches(|c: char| !c.is_alphabetic());
    Action::named(word).is_some_and(|action| action != Action::Brief)
}

/// Whether a value is one of our actions, or a slip for one that stops calls.
pub(super) fn is_meant_as_action(value: &str) -> bool {
    /// These are one letter away, and no slips.
    const WORDS: &[&str] = &["task", "mask", "fold", "bold", "old"];
    let stops = Action::ALL[1..].iter().map(|action| action.name());
    Action::named(value).is_some()
        || nearest(value, stops).is_some() && !WORDS.contains(&&*value.to_lowercase())
}
