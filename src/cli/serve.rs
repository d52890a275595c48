//! `briefgate serve`.

use std::mem::discriminant;
use std::net::SocketAddr;
use std::process::ExitCode;
use std::sync::Arc;

use tracing::Level;

use super::console::complain;
use super::project::{GatewayArgs, ProjectArgs};
use super::runtime::block_on;
use super::{explanation, rules};
use crate::config::{Config, Error, listen_address};
use crate::downstream::{http, stdio};
use crate::intercept::{Gateway, START_PATIENCE};
use crate::os;
use crate::report::{log, render};
use crate::rules::Live;
use crate::state::Redis;
use crate::telemetry::{Exporter, Metrics, Telemetry};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Serve Streamable HTTP at /mcp on this address or port, in place of stdio
    #[arg(long, value_name = "ADDR", value_parser = listen_address)]
    http: Option<SocketAddr>,
    #[command(flatten)]
    project: ProjectArgs,
    #[command(flatten)]
    gateway: GatewayArgs,
}

pub(super) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let resolve = || args.project.clone().resolve_gateway(args.gateway.clone());
    let config = resolve()?;
    let address = args.http.or(config.http.listen);
    if let Some(address) = address {
        let refuse = |help| Error::Usage(format!("cannot listen on {address}: {help}"));
        config.http.check(address).map_err(refuse)?;
        if config.http.is_for_one_user() && !os::can_tell_owners() {
            let help = "this system cannot tell which user a connection is from; add an \
                `[http.auth]` table, or let every user of the machine in with `[http] auth = \"none\"`";
            return Err(refuse(help).into());
        }
    }
    let _log = match config.team.has_json_logs {
        true => log::start_json(Level::INFO),
        false => log::start(Level::INFO),
    };
    report_unreachable(&config);

    let (rules, refusal) = rules::watch(&config)?;
    let gateway = match address {
        Some(_) => for_many(config, rules)?,
        None => Gateway::new(config, rules, START_PATIENCE),
    };
    let journal = Arc::clone(&gateway.journal);
    let refusal = block_on(async {
        let reload = |current: &Config| successor(current, resolve());
        match address {
            Some(address) => {
                http::serve(gateway, address, explanation::case_as_json, reload, refusal).await
            }
            None => stdio::serve(&gateway, refusal).await,
        }
        .map_err(anyhow::Error::from)
    });
    journal.close();
    refusal?.map_or(Ok(ExitCode::SUCCESS), |error| Err(error.into()))
}

fn for_many(config: Config, rules: Live) -> anyhow::Result<Arc<Gateway>> {
    let unusable = |why| Error::Usage(format!("cannot use `[state] url`: {why}"));
    let redis = config.team.redis.clone().transpose().map_err(Error::from)?;
    let redis =
        redis.map(|url| Redis::new(&url, config.gate.idle)).transpose().map_err(unusable)?;
    let spans = config.team.collector.clone().transpose().map_err(Error::from)?.map(Exporter::new);
    let telemetry = Arc::new(Telemetry { metrics: Metrics::new()?, spans });
    Ok(Gateway::for_many(config, rules, redis, telemetry))
}

/// The config that was read again, unless it has a mistake or a change that needs a restart.
fn successor(current: &Config, read: anyhow::Result<Config>) -> Option<Config> {
    let refuse = |why: String| tracing::warn!("the config stays as it was: {why}");
    let next = read.map_err(|error| refuse(error.to_string())).ok()?;
    let changes = [
        ("`[http] listen`", current.http.listen != next.http.listen),
        // A file that is half-written must not open the door.
        (
            "whether there is `auth`",
            discriminant(&current.http.auth) != discriminant(&next.http.auth),
        ),
        ("`[state]` or `[telemetry]`", current.team != next.team),
        ("`[journal]`", current.journal != next.journal),
        ("`[rules] paths`", rules::places(current) != rules::places(&next)),
        ("`[rules] packs`", current.packs != next.packs),
        ("`[[rules.overrides]]`", current.overrides != next.overrides),
        ("`[gate] enabled`", current.gate.enabled != next.gate.enabled),
        ("`[gate] idle`", current.gate.idle != next.gate.idle),
        ("`[limits] conversations`", current.limits.conversations != next.limits.conversations),
        ("`[limits] rules`", current.limits.rules != next.limits.rules),
        (
            "`[limits] rule_file_bytes`",
            current.limits.rule_file_bytes != next.limits.rule_file_bytes,
        ),
    ];
    if let Some((what, _)) = changes.iter().find(|(_, has_changed)| *has_changed) {
        refuse(format!("a change to {what} needs a restart"));
        return None;
    }
    report_unreachable(&next);
    Some(next)
}

fn report_unreachable(config: &Config) {
    for problem in config.servers.iter().filter_map(|server| server.reach.as_ref().err()) {
        match config.team.has_json_logs {
            true => log::problem(problem),
            false => complain(&(render(problem) + "\n")),
        }
    }
}
