//! Rules on disk: finding the files, reading them, and reading them again when they change. Start
//! at `loader`. This module must not know MCP.

mod absence;
mod cache;
mod dropped;
mod find;
mod found;
mod git;
mod globs;
mod ignored;
mod instructions;
mod kinds;
mod last_good;
mod lints;
mod live;
mod loader;
mod overlooked;
mod overrides;
mod projects;
mod read;
mod skill;
mod source;
mod stamps;
mod startup;
mod versions;
mod watch;

pub(crate) use dropped::has_had_stops;
pub(crate) use globs::globs_with_matches;
pub(crate) use instructions::imported_by;
pub(crate) use last_good::places_of;
pub(crate) use lints::lints;
pub(crate) use live::Live;
pub(crate) use loader::{Loaded, Loader};
pub(crate) use projects::{has_hook_run, note_hook_run};
pub(crate) use skill::read_neighbour;
pub(crate) use watch::Watcher;
