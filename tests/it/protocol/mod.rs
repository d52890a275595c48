//! Transports and eras, in each pairing.

mod capabilities;
mod conversations;
mod extensions;
mod fault_sweep;
mod guards;
mod headers;
mod many_clients;
mod questions;
mod reloads;
mod remote_failures;
mod remote_recovery;
mod remote_transports;
mod sessions;
mod subscriptions;
mod support;
