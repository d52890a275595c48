//! The one pipeline between a call and the rules. The gateway, the hook and `explain` only
//! translate for it.
//!
//! It must not know how a call arrives or is answered. The rules, the conversation's store and its
//! clock are passed in.

mod arguments;
mod defaults;
mod loaded;
mod machine;
mod pipeline;
mod release;

pub(crate) use arguments::{call_to, flatten, flatten_without, local_call};
pub(crate) use defaults::add_defaults;
pub(crate) use loaded::Reader;
pub(crate) use pipeline::{Briefed, Decision, Pipeline, ScopedCall};
pub(crate) use release::{Release, Turns};
