//! A rule's scope: the conditions on a call under which the rule applies, whatever its text says.
//! Start at `matching`.

mod condition;
mod glob;
mod lint;
mod matching;
mod paths;
mod reach;
mod regex;
mod sieve;
mod slips;
mod tools;
mod unless;

pub(crate) use self::regex::Pattern;
pub(crate) use condition::Condition;
pub(crate) use glob::{Glob, Item};
pub use lint::KnownNames;
pub use matching::Scope;
pub(crate) use matching::{Order, Step, Trial};
pub(crate) use paths::{GlobStyle, PathGlob};
pub use reach::KnownTool;
pub(crate) use sieve::Sieve;
pub(crate) use tools::ToolGlob;
