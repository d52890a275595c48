//! A rule's scope: the conditions on a call under which the rule applies, whatever its text says.

mod lint;
mod matching;
mod paths;
mod pattern;
mod reach;
mod shell;

pub use matching::Scope;
pub(crate) use matching::{Condition, PathGlob, ScopeInput, ToolGlob};
pub use paths::Root;
pub(crate) use pattern::Pattern;
pub use reach::KnownTool;
