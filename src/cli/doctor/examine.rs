//! Starting each server once, as `serve` would, and noting how it went.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::anyhow;
use briefgate_gate::KnownTool;
use futures_util::future::join_all;

use super::progress::Progress;
use crate::config::{Config, Reach};
use crate::intercept::known_tool;
use crate::oauth::Credentials;
use crate::os::stop_signal;
use crate::upstream::{Cause, Failure, ListKind, Upstream};

#[derive(Default)]
pub(super) struct Health {
    pub(super) name: String,
    /// Its own name and version.
    pub(super) software: Option<String>,
    /// The newest that it and briefgate both speak.
    pub(super) revision: Option<String>,
    pub(super) start: Option<Duration>,
    pub(super) login: Login,
    pub(super) tools: Vec<KnownTool>,
    /// Those that the config keeps from clients.
    pub(super) hidden: Vec<String>,
    pub(super) failure: Option<String>,
    pub(super) fix: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Login {
    #[default]
    None,
    /// The config has an `Authorization` header.
    Header,
    LoggedIn,
    Needed,
}

/// All at once. The servers are gone when this returns, however it ends.
pub(super) async fn all(config: &Config) -> anyhow::Result<Vec<Health>> {
    let stop = stop_signal()?;
    // A shared server is offered the newest revision first.
    let servers = config.servers.iter().cloned().enumerate();
    let upstreams: Vec<_> =
        servers.map(|(at, server)| Upstream::new(server, at, config.limits, true)).collect();
    let progress = Progress::new(config.servers.iter().filter_map(|server| server.name.clone()));
    let examinations = upstreams.iter().map(async |upstream| {
        let health = one(upstream, config).await;
        progress.finish(&health.name);
        health
    });
    let outcome = tokio::select! {
        all = join_all(examinations) => Ok(all),
        never = progress.show() => match never {},
        () = stop => Err(anyhow!("interrupted")),
    };
    join_all(upstreams.iter().map(|upstream| upstream.stop())).await;
    outcome
}

async fn one(upstream: &Arc<Upstream>, config: &Config) -> Health {
    let server = &upstream.server;
    let mut health = Health { name: server.name.clone().unwrap_or_default(), ..Health::default() };
    let reach = match &server.reach {
        Ok(reach) => reach,
        Err(problem) => {
            health.failure =
                Some(format!("{} ({}:{})", problem.message, problem.source, problem.line));
            health.fix = Some(problem.help.clone());
            return health;
        }
    };
    let outcome = ask(upstream, &mut health).await;
    if let Reach::Remote(remote) = reach {
        health.login = match &outcome {
            _ if remote.headers.contains_key(http::header::AUTHORIZATION) => Login::Header,
            Err(failure)
                if failure.cause == Cause::Denied
                    && failure.to_string().contains("briefgate login") =>
            {
                Login::Needed
            }
            _ if Credentials::new(&health.name, remote).header().await.is_some() => Login::LoggedIn,
            _ => Login::None,
        };
    }
    if let Err(failure) = outcome {
        let text = failure.to_string();
        health.failure =
            Some(text.strip_prefix(&(server.label() + " ")).unwrap_or(&text).to_owned());
        // A refusal of access comes with its own.
        health.fix = (!failure.bars_all()).then(|| {
            let file = config.file.as_deref().and_then(|file| file.strip_prefix(&config.root).ok());
            let file = file.map_or("the config".into(), |file| file.display().to_string());
            match reach {
                Reach::Launch(launch) => format!(
                    "run its command by hand in {}, and check its `args` and `env` in {file}{}",
                    launch.cwd.display(),
                    if launch.inherits_little {
                        ": it gets few of your other variables"
                    } else {
                        ""
                    }
                ),
                Reach::Remote(_) => format!("check that it is running, and its `url` in {file}"),
            }
        });
    }
    health
}

async fn ask(upstream: &Arc<Upstream>, health: &mut Health) -> Result<(), Failure> {
    let began = Instant::now();
    let ready = upstream.ready().await?;
    health.start = Some(began.elapsed());
    health.revision = ready.revision();
    health.software = ready.info().and_then(|info| {
        let software =
            format!("{} {}", info.text("name")?, info.text("version").unwrap_or_default());
        Some(upstream.secrets().excerpt(&software).trim().chars().take(80).collect())
    });

    let listing = upstream.list(ListKind::Tools).await?;
    if let Some(refusal) = listing.refusal.filter(|_| ready.offers("tools")) {
        return Err(refusal);
    }
    for item in listing.items {
        match upstream.server.exposes(&item.handle) {
            true => health.tools.push(known_tool(&upstream.server, item.json.json())),
            false => health.hidden.push(item.handle.clone()),
        }
    }
    Ok(())
}
