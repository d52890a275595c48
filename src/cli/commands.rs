//! The command line, and which file runs each command.

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use super::console::{complain, exit_code};
use super::{call, check, demo, doctor, eval, explain, hook, init, log, login, replay, serve, ui};
use crate::config;
use crate::oauth;

/// An MCP gateway that briefs agents on your team's rules at the moment they call a tool.
#[derive(Parser)]
#[command(name = "briefgate", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the gateway, on stdin and stdout or over HTTP
    Serve(serve::Args),
    /// Show a real intercept on a built-in example
    Demo,
    /// Make one call through the gateway, as a new conversation would see it
    Call(call::Args),
    /// Show what a call or task would be briefed, and why; starts no server
    Explain(explain::Args),
    /// Load the rules and config, and report what is wrong with them
    Check(check::Args),
    /// Test that calls and tasks bring the rules that they should
    Eval(eval::Args),
    /// Show what today's rules would have done in past conversations; runs no call
    Replay(replay::Args),
    /// Put briefgate in front of this project's agent clients
    Init(init::Args),
    /// Start every server, and check the rules' scopes against its real tools
    Doctor(doctor::Args),
    /// Log in to a remote server, in a browser
    Login(login::Args),
    /// Forget the login to a remote server
    Logout(login::ServerArgs),
    /// Show the calls that were made, and what each agent was told
    Log(log::Args),
    /// Open a local page that shows what each agent was told, and why
    Ui(ui::Args),
    /// Apply the rules to a client's built-in tools; the client runs this, with an event on stdin
    Hook(hook::Args),
    /// Print a script that completes briefgate's commands in a shell
    Completions { shell: clap_complete::Shell },
    /// The small server behind `demo`
    #[command(hide = true)]
    DemoServer,
    /// Refreshes one login for a gateway, which may not live to see the answer
    #[command(name = oauth::REFRESH_COMMAND, hide = true)]
    RefreshLogin,
}

const USAGE_ERROR: u8 = 2;

pub(crate) fn main() -> ExitCode {
    crate::os::survive_file_size_limits();
    let outcome = match Cli::parse().command {
        Command::Serve(args) => serve::run(args),
        Command::Demo => demo::run(),
        Command::Call(args) => call::run(args),
        Command::Explain(args) => explain::run(args),
        Command::Check(args) => check::run(args),
        Command::Eval(args) => eval::run(args),
        Command::Replay(args) => replay::run(args),
        Command::Init(args) => init::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Login(args) => login::login(args),
        Command::Logout(args) => login::logout(args),
        Command::Log(args) => log::run(args),
        Command::Ui(args) => ui::run(args),
        Command::Hook(args) => hook::run(args),
        Command::Completions { shell } => Ok(completions(shell)),
        Command::DemoServer => demo::server::run(),
        Command::RefreshLogin => login::refresh(),
    };
    outcome.unwrap_or_else(|error| match error.downcast::<config::Error>() {
        Ok(error) => {
            complain(&error.to_string());
            ExitCode::from(USAGE_ERROR)
        }
        Err(error) => {
            complain(&format!("error: {error:#}"));
            ExitCode::FAILURE
        }
    })
}

fn completions(shell: clap_complete::Shell) -> ExitCode {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "briefgate", &mut script);
    exit_code(std::io::stdout().write_all(&script).is_ok())
}
