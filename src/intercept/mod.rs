//! The rules' side of the gateway. It stands in front of the proxy: it takes each tool call through
//! the pipeline, adds our tools and the rules to the lists, and lets all else pass.
//!
//! [`Session::answer`], in `door.rs`, is where every request comes in, and `tool_call.rs` has the
//! steps of a call. This module must not know how a client's messages travel.

mod approval;
mod changes;
mod door;
mod gateway;
mod identity;
mod members;
mod observe;
mod offers;
mod own_tools;
mod params;
mod record;
mod schemas;
mod session;
mod tool_call;

pub(crate) use gateway::{Gateway, START_PATIENCE};
pub(crate) use own_tools::NAMES as OWN_TOOLS;
pub(crate) use schemas::known_tool;
pub(crate) use session::{Caller, Session};
