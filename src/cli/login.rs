//! `briefgate login` and `briefgate logout`.

use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

use anyhow::anyhow;
use briefgate_gate::nearest;
use url::Url;

use super::console::{complain, say};
use super::project::ProjectArgs;
use super::runtime::block_on;
use crate::config::{Error, Purpose, Reach, Remote};
use crate::oauth;

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    server: ServerArgs,
    /// How long to wait for the browser
    #[arg(long, value_name = "TIME", default_value = "5m")]
    timeout: humantime::Duration,
}

#[derive(clap::Args)]
pub(super) struct ServerArgs {
    /// The server's name in the config
    #[arg(value_name = "SERVER")]
    name: String,
    #[command(flatten)]
    project: ProjectArgs,
}

pub(super) fn login(args: Args) -> anyhow::Result<ExitCode> {
    let (name, remote) = args.server.resolve()?;
    let show = |url: &Url| {
        say(&format!("To log in to `{name}`, open this address in a browser:\n\n{url}\n"));
        open_browser(url);
    };
    block_on(async {
        let outcome = oauth::login(&name, &remote, args.timeout.into(), show).await;
        outcome.map_err(|error| anyhow!("cannot log in to `{name}`: {error}"))
    })?;
    say(&format!("Logged in to `{name}`."));
    Ok(ExitCode::SUCCESS)
}

pub(super) fn logout(args: ServerArgs) -> anyhow::Result<ExitCode> {
    let (name, remote) = args.resolve()?;
    let had_login = block_on(async {
        let outcome = oauth::logout(&name, &remote).await;
        outcome.map_err(|error| anyhow!("cannot log out of `{name}`: {error}"))
    })?;
    say(&match had_login {
        true => format!("Logged out of `{name}`."),
        false => format!("There was no login to `{name}`."),
    });
    Ok(ExitCode::SUCCESS)
}

pub(super) fn refresh() -> anyhow::Result<ExitCode> {
    block_on(async { Ok(oauth::refresh_as_ordered().await?) })?;
    Ok(ExitCode::SUCCESS)
}

impl ServerArgs {
    fn resolve(self) -> anyhow::Result<(String, Remote)> {
        let (name, servers) = (self.name, self.project.resolve(Purpose::Read)?.servers);
        let Some(server) = servers.iter().find(|server| server.name.as_ref() == Some(&name)) else {
            let names: Vec<_> =
                servers.iter().filter_map(|server| server.name.as_deref()).collect();
            let help = match nearest(&name, names.iter().copied()) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None if names.is_empty() => "run this in the project, or give --config".to_owned(),
                None => format!("the config has: {}", names.join(", ")),
            };
            return Err(Error::Usage(format!("there is no server `{name}`; {help}")).into());
        };
        match server.reach.clone().map_err(Error::from)? {
            Reach::Remote(remote) => Ok((name, remote)),
            Reach::Launch(_) => Err(Error::Usage(format!(
                "`{name}` is a program, and only a server with a `url` has a login"
            ))
            .into()),
        }
    }
}

/// `$BROWSER` is a program, or a command in which `%s` may stand for the address, or several of
/// them between colons. A server chose the address, so it is one argument and no shell sees it.
pub(super) fn open_browser(url: &Url) {
    let chosen = std::env::var("BROWSER").ok().filter(|chosen| !chosen.trim().is_empty());
    let starts = |command: &str| {
        let is_program = Path::new(command).is_file();
        let words = if is_program { vec![command] } else { command.split_whitespace().collect() };
        let Some((program, args)) = words.split_first() else { return false };
        Command::new(program)
            .args(args.iter().map(|arg| arg.replace("%s", url.as_str())))
            .args((!command.contains("%s")).then_some(url.as_str()))
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .is_ok()
    };
    let is_started = match chosen {
        Some(chosen) => chosen.split(if cfg!(windows) { ';' } else { ':' }).any(starts),
        None => open::that_detached(url.as_str()).is_ok(),
    };
    if !is_started {
        complain("No browser could be started, so open the address yourself.");
    }
}
