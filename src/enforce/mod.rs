//! The one pipeline between a call and the rules. The gateway, the hook and `explain` only
//! translate for it. Start at `pipeline`, which has the steps of a call.
//!
//! It must not know how a call arrives or is answered. The rules, the conversation's store and its
//! clock are passed in.

mod arguments;
mod context;
mod defaults;
mod judge;
mod loaded;
mod machine;
mod order;
mod pipeline;
mod release;
mod words;

pub(crate) use arguments::{call_to, flatten, flatten_without, local_call};
pub(crate) use context::{Briefed, Pipeline};
pub(crate) use defaults::{add_defaults, default_of};
pub(crate) use loaded::Reader;
pub(crate) use machine::spelt;
pub(crate) use pipeline::{Brought, Decision, ScopedCall};
pub(crate) use release::{Release, Turns};
