//! Rules on disk: finding the files, reading them, and reading them again when they change. Start
//! at `loader`. This module must not know MCP.

mod absence;
mod cache;
mod dropped;
mod find;
mod git;
mod ignored;
mod last_good;
mod live;
mod loader;
mod overlooked;
mod projects;
mod read;
mod skill;
mod source;
mod stamps;
mod startup;
mod versions;
mod watch;

pub(crate) use dropped::has_had_stops;
pub(crate) use last_good::places_of;
pub(crate) use live::Live;
pub(crate) use loader::{Loaded, Loader};
pub(crate) use skill::read_neighbour;
pub(crate) use watch::Watcher;
