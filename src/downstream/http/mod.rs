//! Serving many clients over Streamable HTTP, in both eras, at `/mcp`.

mod guard;
mod legacy;
mod listen;
mod operations;
mod post;
mod response;
mod revocation;
mod session;
mod sessions;
mod settings;
mod site;

pub(crate) use listen::{accept, serve};
