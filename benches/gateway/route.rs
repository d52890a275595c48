//! The ways from a client to the server, and how to start each.

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Context;

use crate::client::Client;
use crate::synthetic::Team;
use crate::{http, relay, server, stdio};

/// What stands between the client and the server.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Program {
    Direct,
    Relay,
    Briefgate,
    /// briefgate with `--no-gate`.
    Plain,
    ProxyCrate,
    Supergateway,
    ProxyPypi,
    Fastmcp,
}

/// How the client reaches it. The server is on stdio, unless it is reached directly.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Link {
    Pipes,
    Sockets,
    Http,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Route(pub(crate) Program, pub(crate) Link);

/// The quickest peer that serves several servers as one. It sets most targets.
pub(crate) const REFERENCE: Route = Route(Program::ProxyCrate, Link::Http);
pub(crate) const OURS: Route = Route(Program::Briefgate, Link::Http);
pub(crate) const OURS_ON_PIPES: Route = Route(Program::Briefgate, Link::Pipes);
const PEERS: [Route; 4] = [
    REFERENCE,
    Route(Program::Supergateway, Link::Http),
    Route(Program::ProxyPypi, Link::Http),
    Route(Program::Fastmcp, Link::Sockets),
];

/// The folder that `scripts/bench` has installed the peers in.
pub(crate) fn peers() -> Option<PathBuf> {
    std::env::var_os("BENCH_PEERS").map(PathBuf::from)
}

pub(crate) fn with_peers(own: impl IntoIterator<Item = Route>) -> Vec<Route> {
    own.into_iter().chain(PEERS.into_iter().filter(|_| peers().is_some())).collect()
}

/// briefgate, in the team's folder. `BRIEFGATE` may name another build.
pub(crate) fn briefgate(team: &Team) -> Command {
    let ours = env!("CARGO_BIN_EXE_briefgate");
    let mut command = Command::new(std::env::var_os("BRIEFGATE").unwrap_or(ours.into()));
    command.current_dir(team.folder()).env("BRIEFGATE_HOME", team.folder().join(".home"));
    command
}

/// briefgate on pipes, in front of servers `s0`, `s1` and so on, each with that many further tools.
pub(crate) fn with_servers(team: &Team, servers: usize, tools: usize) -> anyhow::Result<Client> {
    let (program, args) = (std::env::current_exe()?, [server::ON_STDIO, &tools.to_string()]);
    let entry = |number| format!("[servers.s{number}]\ncommand = {program:?}\nargs = {args:?}\n");
    let config = team.folder().join("servers.toml");
    std::fs::write(&config, String::from_iter((0..servers).map(entry)))?;
    let mut command = briefgate(team);
    command.args(["serve", "--config"]).arg(config);
    let mut client = stdio::over_pipes(command)?;
    client.prefix = "s0__";
    Ok(client)
}

impl Route {
    /// Returns when the handshake is done.
    pub(crate) fn start(self, team: &Team) -> anyhow::Result<Client> {
        let port = http::free_port()?;
        let command = self.command(team, &port.to_string())?;
        let (path, prefix) = if self == REFERENCE { ("/", "up_") } else { ("/mcp", "") };
        let client = match self.1 {
            Link::Pipes => stdio::over_pipes(command),
            Link::Sockets => stdio::over_sockets(command),
            Link::Http => http::connect(command, port, path),
        };
        let mut client = client.with_context(|| format!("cannot start {self}"))?;
        client.prefix = prefix;
        Ok(client)
    }

    fn command(self, team: &Team, port: &str) -> anyhow::Result<Command> {
        let this = std::env::current_exe()?.to_string_lossy().into_owned();
        let server = ["--", &this, server::ON_STDIO];
        let run = |program: &Path, args: &[&str]| {
            let mut command = Command::new(program);
            command.args(args).current_dir(team.folder()).env("HOME", team.folder());
            command
        };
        let peer = |path: &str| peers().unwrap_or_default().join(path);
        let Self(program, link) = self;
        Ok(match program {
            Program::Direct if link == Link::Http => run(this.as_ref(), &[server::ON_HTTP, port]),
            Program::Direct => server::command()?,
            Program::Relay => run(this.as_ref(), &[relay::ARGUMENT]),
            Program::Briefgate | Program::Plain => {
                let mut command = briefgate(team);
                command.arg("serve").args((program == Program::Plain).then_some("--no-gate"));
                command.args((link == Link::Http).then(|| format!("--http={port}"))).args(server);
                command
            }
            Program::ProxyCrate => {
                let config = format!(
                    "proxy = {{ name = 'p', separator = '_', listen = {{ host = '127.0.0.1', port = {port} }} }}\n\
                     observability = {{ log_level = 'warn' }}\n\
                     backends = [{{ name = 'up', transport = 'stdio', command = {this:?}, args = [{:?}] }}]\n",
                    server::ON_STDIO
                );
                std::fs::write(team.folder().join("proxy.toml"), config)?;
                run(&peer(".crate/bin/mcp-proxy"), &["--config", "proxy.toml"])
            }
            Program::Supergateway => {
                let mut command = run(&peer("node_modules/.bin/supergateway"), &["--port", port]);
                // It hands the server's command to a shell.
                command.env("SERVER", &this).arg("--stdio");
                command.arg(format!(r#"exec "$SERVER" {}"#, server::ON_STDIO));
                command.args(["--outputTransport=streamableHttp", "--stateful", "--logLevel=none"]);
                command
            }
            Program::ProxyPypi => {
                let flags = ["--host=127.0.0.1", "--port", port, "--log-level=WARNING"];
                run(&peer(".venv-mcp-proxy/bin/mcp-proxy"), &[&flags[..], &server].concat())
            }
            Program::Fastmcp => {
                let mut command = run(&peer(".venv-fastmcp/bin/python"), &[]);
                command.arg(peer("fastmcp_proxy.py")).args(&server[1..]);
                command.env("FASTMCP_CHECK_FOR_UPDATES", "off");
                command
            }
        })
    }
}

impl Program {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Direct => "direct",
            Self::Relay => "byte relay",
            Self::Briefgate => "briefgate",
            Self::Plain => "briefgate --no-gate",
            Self::ProxyCrate => "crate mcp-proxy",
            Self::Supergateway => "supergateway",
            Self::ProxyPypi => "PyPI mcp-proxy",
            Self::Fastmcp => "fastmcp",
        }
    }
}

impl fmt::Display for Route {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let link = ["pipes", "sockets", "HTTP"][self.1 as usize];
        formatter.pad(&format!("{}, {link}", self.0.name()))
    }
}
