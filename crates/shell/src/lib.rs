//! What a call would do: the commands that it runs, and the files that each reads, writes and
//! deletes. Internal to briefgate: nothing here is a stable API.
//!
//! ```text
//! line ──▶ syntax ──▶ walk ──▶ word ──▶ programs ──┐
//! a file tool's path, edit or patch ───────────────┴──▶ Recorder ──▶ Effects ◀── CommandPattern
//! ```
//!
//! This crate knows shells and programs. It must not know rules or clients, it runs nothing, and it
//! sees the disk only through [`System`].

#![forbid(unsafe_code)]

mod analysis;
mod effects;
mod escapes;
mod limits;
mod outline;
mod patch;
pub mod path;
mod pattern;
mod place;
mod programs;
mod recorder;
mod success;
mod syntax;
mod system;
mod variables;
mod walk;
pub mod wildcard;
mod word;

pub use analysis::Analysis;
pub use effects::{Access, Command, Effects, Extent, File, UNKNOWN, readable};
pub use limits::Limit;
pub use patch::is_patch;
pub use pattern::CommandPattern;
pub use programs::subcommands_of;
pub use recorder::AT_ANY_DEPTH;
pub use success::Doubt;
pub use system::{Checkout, Entry, NoSystem, System, UNKNOWN_HOME};
