//! Putting briefgate in front of a project's agent clients, and taking it away again.
//!
//! ```text
//! plan ──▶ Draft: the files as they would be ──▶ Change ──▶ Record::apply ──▶ Record::undo
//! ```
//!
//! Planning only reads. A server moves only if all that its client says about it can go along;
//! otherwise it stays, and a note says why. This module must not print, or start a server.

mod convert;
mod diff;
mod document;
mod draft;
mod front_matter;
mod gateway_entry;
mod guards;
mod hooks;
mod limits;
mod matcher;
mod permissions;
mod plan;
mod planner;
mod record;
mod rule_files;
mod scripts;
mod servers;
mod tables;

pub(crate) use draft::Change;
pub(crate) use plan::{Plan, find_root, with_packs};
pub(crate) use record::{Record, Undo};

/// The name of our entry in a client's config, and of the program.
const NAME: &str = "briefgate";
