//! Tests of the real binary, in temporary projects. Those with the official SDKs and the reference
//! servers are in `tests/peers`.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod adopt;
mod approvals;
mod catalogue;
mod commands;
mod config;
mod delivery;
mod framing;
mod front_ends;
mod git_rules;
mod gone_projects;
mod guests;
mod holds;
mod hook;
mod hook_clients;
mod hook_servers;
mod intercept;
mod journal;
mod lapses;
mod layers;
mod lints;
mod lock_outs;
mod order;
mod outcomes;
mod outlasting;
mod own_tools;
mod passthrough;
mod processes;
mod protocol;
mod replay;
mod replay_damage;
mod result_shape;
mod robustness;
mod rule_loading;
mod rule_places;
mod rule_tests;
mod scopes;
mod support;
mod ui;
