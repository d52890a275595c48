//! The command line: a file for each command, and here what they share.

mod call;
mod check;
mod commands;
mod console;
mod demo;
mod doctor;
mod eval;
mod explain;
mod explanation;
mod hook;
mod init;
mod live_page;
mod log;
mod login;
mod project;
mod replay;
mod rule_tests;
mod rules;
mod runtime;
mod serve;
mod ui;
mod understood;

pub(crate) use commands::main;
