//! Rules, their selection for a call, and the briefing. Internal to briefgate: nothing here is a
//! stable API.
//!
//! A call goes through the modules in this order:
//!
//! | module | gives |
//! |---|---|
//! | `rule`, `rule_set` | A [`Rule`] from each file, and a [`RuleSet`] of them all |
//! | `call` | The [`Call`]: a tool's name, its arguments, and what it would do |
//! | `scope` | Whether a rule's [`Scope`] matches the call |
//! | `order`, `in_scope` | The [`ScopeMatches`]: those rules, less the ones for which a [`History`] shows nothing owed |
//! | `rank` | How well each rule's text matches the call's [`Keywords`] |
//! | `select` | A [`Selection`] of the rules that came up either way |
//! | `decide` | Whether one of them stops the call, given its [`Conversation`] |
//! | `text` | The [`Notice`] of a stop, or the [`Briefing`] that goes with the result |
//!
//! [`Verdict::of`] runs the last two before a call.
//!
//! This crate knows rules. It must not know MCP, and it has no clock, file or socket: the caller
//! reads the files and says what time it is.

#![forbid(unsafe_code)]

mod call;
mod conversation;
mod decide;
mod in_scope;
mod lint;
mod mark;
mod masking;
mod native;
mod order;
mod problem;
mod rank;
mod rule;
mod rule_set;
mod scope;
mod secrets;
mod select;
mod shorten;
mod subject;
mod template;
mod text;
mod verdict;
mod words;

pub use call::{Arguments, Call, KeyId, Root};
pub use conversation::{Conversation, Delivery, DeliveryUndo};
pub use decide::{ProofOfReading, RECEIPT_ARGUMENT, Receipts, ReleaseOptions, StopReason};
pub use in_scope::ScopeMatches;
pub use mark::Mark;
pub use masking::{MASK, masked_line};
pub use native::{NATIVE, NativeTools, ToolKind};
pub use order::{History, Outcome, Owner, Progress};
pub use problem::{Problem, Severity, nearest};
pub use rank::Keywords;
pub use rule::{
    Action, BrokenStop, Decoded, Overrides, Rule, RuleFile, RuleTest, TestCall, decode, imports,
    is_instruction_file, is_unfinished,
};
pub use rule_set::RuleSet;
pub use scope::{KnownNames, KnownTool, Scope};
pub use secrets::is_secret_name;
pub use select::{Match, MatchKind, Selection};
pub use shorten::shortened;
pub use template::Template;
pub use text::{
    Briefing, BriefingContext, BriefingInput, Budget, LoadedByClient, Notice, Page, ResultSpace,
    SentRule,
};
pub use verdict::Verdict;
