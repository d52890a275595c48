//! Today's rules, run over past conversations.
//!
//! `find` lists the transcripts, `transcript` reads the steps of one, and `schedule` says which are
//! played together. `player` takes each step through the pipeline, and `tally` counts what comes of it.
//!
//! It must not know any one client. It runs no call, and its store, clock and `System` are its own.

mod calls;
mod find;
mod lines;
mod our_text;
mod past;
mod player;
mod sample;
mod schedule;
mod scorer;
mod tally;
mod transcript;

pub(crate) use find::{Found, has_transcripts};
pub(crate) use schedule::Replay;
pub(crate) use tally::{Effect, Occasion, RuleTally, Tally};
