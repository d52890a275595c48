//! Following a line as the shell would run it, down every path that it could take.
//!
//! `lists` follows lists and compound commands. `simple` expands one command and applies its
//! redirections, `invoke` records it and follows what it runs, and `builtins` are the commands that
//! change the shell itself. `status` keeps what is known to have succeeded. They call each other as
//! the shell's grammar nests, all on one `Walk`.

mod builtins;
mod invoke;
mod known;
mod lists;
mod redirect;
mod simple;
mod state;
mod status;
mod unparsed;

pub(crate) use state::Walk;
