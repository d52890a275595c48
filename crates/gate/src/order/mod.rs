//! Rules about order: `requires` says what must have succeeded first, and `since` after what.
//!
//! `progress` finds what one call does toward those, a `history` records that, and `debt` tells from
//! the history and from the call's own line what is owed.

mod debt;
mod history;
mod progress;

pub(crate) use debt::Debt;
pub use history::{History, Outcome};
pub use progress::{Owner, Progress};
