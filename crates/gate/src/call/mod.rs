//! A tool call as the gate sees it: a name, its `arguments`, and what it would do.
//!
//! `meaning` tells what each argument is by its name, and `actions` hands the arguments to the shell
//! crate accordingly. That happens once for a call, and only if something asks. `topic` parts what it
//! does from the data in it.

mod actions;
mod arguments;
mod meaning;
mod root;
mod tool_call;
mod topic;

pub(crate) use actions::{Actions, Form};
pub(crate) use arguments::Value;
pub use arguments::{Arguments, KeyId};
pub(crate) use meaning::{Meaning, as_path};
pub use root::Root;
pub use tool_call::Call;
