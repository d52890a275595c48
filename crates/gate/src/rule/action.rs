//! The `action` of a rule.

use serde::{Deserialize, Serialize};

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
