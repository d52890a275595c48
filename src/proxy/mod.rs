//! A faithful MCP gateway between one client and its servers. It knows no rule, and does not know
//! how messages travel.
//!
//! [`Proxy`] holds the state of one session. Each kind of request has a file, and [`answer`] picks
//! among them. Whoever stands in front may add to the greeting and the lists, and sends a tool call
//! on with [`forward`].

mod catalogue;
mod client;
mod dispatch;
mod eras;
mod greeting;
mod handshake;
mod links;
mod lists;
mod logging;
mod names;

mod questions;
mod relay;
mod request;
mod resources;
mod rounds;
mod state;
mod subscriptions;
mod task_ids;
mod tasks;

pub(crate) use catalogue::Route;
pub(crate) use client::Audience;
pub(crate) use dispatch::{answer, check};
pub(crate) use eras::forward;
pub(crate) use greeting::{Introduction, absences, greet};
pub(crate) use handshake::{admit, resume};
pub(crate) use lists::{Additions, list, page, refresh};
pub(crate) use names::{OUR_SCHEME, encode, qualified, split_name};
pub(crate) use relay::{hear, hear_broken_response};
pub(crate) use request::{Reply, Request};
pub(crate) use resources::not_found;
pub(crate) use state::{Proxy, Setup};
