//! Rules, their selection for a call, and the briefing. Internal to briefgate: nothing here is a
//! stable API.
//!
//! ```text
//! Call ──▶ Keywords ──▶ RuleSet::select ──▶ Selection ──┬──▶ Verdict, before the call
//!                                        Conversation ──┴──▶ Briefing, with its result
//! ```
//!
//! This crate knows rules. It must not know MCP, and it has no clock, file or socket: the caller
//! reads the files and says what time it is.

#![forbid(unsafe_code)]

mod briefing;
mod call;
mod conversation;
mod flat;
mod keywords;
mod lint;
mod native;
mod packed;
mod pages;
mod problem;
mod rank;
mod rule;
mod rule_set;
mod scope;
mod secrets;
mod select;
mod stop;
mod words;

pub use briefing::{Briefing, BriefingContext, Budget, ResultSpace, SentRule, Template};
pub use call::{Arguments, Call, KeyId};
pub use conversation::{Conversation, Delivery, DeliveryUndo};
pub use keywords::Keywords;
pub use native::{NATIVE, ToolKind};
pub use pages::Page;
pub use problem::{Problem, Severity, nearest};
pub use rule::{Rule, RuleFile, decode, is_unfinished};
pub use rule_set::RuleSet;
pub use scope::{KnownTool, Root, Scope};
pub use secrets::is_secret_name;
pub use select::{Match, MatchKind, ScopeMatches, Selection};
pub use stop::{
    Action, Notice, ProofOfReading, RECEIPT_ARGUMENT, Receipts, ReleaseOptions, StopReason, Verdict,
};
