//! The front end for the calls that no gateway sees: those of a client's built-in tools, and of the
//! servers that it reaches by itself. The client runs us for each call, and `agents` has turned its
//! event into a form that is the same for all.

mod handle;
mod installed;
mod names;
mod project;
mod sender;

pub(crate) use handle::{Handled, budget, handle};
pub(crate) use installed::{file_that_lacks, files_run_by, own_files};
pub(crate) use names::{Reading, only_reads, readings};
pub(crate) use project::configure;
pub(crate) use sender::is_left_to_another;
