//! briefgate: an MCP gateway that briefs agents on a team's rules. ARCHITECTURE.md has the map.

mod agents;
mod checkout;
mod cli;
mod config;
mod database;
mod disk;
mod downstream;
mod enforce;
mod hook;
mod intercept;
mod journal;
mod net;
mod oauth;
mod os;
mod pipe;
mod proxy;
mod replay;
mod report;
mod rules;
mod setup;
mod signin;
mod state;
mod telemetry;
mod token;
mod ui;
mod upstream;

fn main() -> std::process::ExitCode {
    cli::main()
}
