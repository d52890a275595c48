//! MCP messages as spans and edits over raw bytes. Internal to briefgate: nothing here is a
//! stable API.
//!
//! A message is checked once and never decoded into a tree. Reading gives [`Json`] views into its
//! bytes, and every change is a list of [`Edits`], so what we do not touch arrives as it was sent:
//! unknown fields, key order, spacing, `1.0`, and integers of any size.
//!
//! This crate knows MCP. It must not know rules, and it has no clock, file or socket.

#![forbid(unsafe_code)]

mod edit;
mod envelope;
mod frame;
mod hello;
mod json;
pub mod links;
mod message;
pub mod mirror;
mod outline;
mod output_schema;
mod refusal;
mod revision;
pub mod round;
pub mod rpc;
pub mod sse;
mod syntax;
pub mod tasks;
mod text;
mod tool_result;
pub mod translate;

pub use edit::Edits;
pub use envelope::{Envelope, LogLevel, SERVER_INFO};
pub use frame::{Frame, Framer, flatten};
pub use hello::{Hello, OUR_INFO, is_input_request, lacking};
pub use json::{Json, JsonBuf, Token};
pub use message::{Incoming, Invalid, Kind, Message};
pub use outline::Outline;
pub use output_schema::{free_key, widen_output_schema};
pub use revision::{Era, Revision};
pub use syntax::SyntaxError;
pub use text::quote;
pub use tool_result::ToolResult;
