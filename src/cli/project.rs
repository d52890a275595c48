//! What most commands begin with: finding the project, loading its rules, and reading a call.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Context;
use briefgate_gate::Call;
use briefgate_wire::Json;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use super::console::complain;
use crate::agents::{self, HookClient};
use crate::config::{Config, DEFAULT_RULES, Error, Purpose, Request, RulePath};
use crate::enforce::{call_to, flatten, local_call};
use crate::proxy::split_name;
use crate::report::render;

#[derive(clap::Args, Clone)]
pub(super) struct ProjectArgs {
    /// The config file, ours or a client's [default: briefgate.toml, here or in a folder above]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// A folder or file of rules, in place of the config's; may be repeated [default: .briefgate/rules]
    #[arg(long, value_name = "PATH")]
    rules: Vec<PathBuf>,
}

#[derive(clap::Args, Clone, Default)]
pub(super) struct GatewayArgs {
    /// Use only these of the config's servers
    #[arg(long, value_name = "SERVER,..", value_delimiter = ',', conflicts_with = "command")]
    only: Vec<String>,
    /// Be a plain gateway: no briefings, and no tools of our own
    #[arg(long)]
    no_gate: bool,
    /// One server to start, in place of the config's
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

impl ProjectArgs {
    pub(super) fn resolve(self, purpose: Purpose) -> anyhow::Result<Config> {
        self.resolve_with(GatewayArgs::default(), purpose)
    }

    /// The same, for a command that offers servers, or else the rules alone.
    pub(super) fn resolve_gateway(self, gateway: GatewayArgs) -> anyhow::Result<Config> {
        let config = self.resolve_with(gateway, Purpose::StartServers)?;
        let is_there = |path: &RulePath| !matches!(path, RulePath::Local(it) if it.ends_with(DEFAULT_RULES) && !it.exists());
        let offers_rules = config.gate.enabled
            && (config.rule_paths.iter().any(is_there)
                || !config.packs.is_empty()
                || !config.overrides.is_empty());
        if config.servers.is_empty() && !offers_rules {
            let help = match config.file.filter(|file| file.extension() != Some("toml".as_ref())) {
                Some(file) => format!("{} has none that is enabled, other than briefgate", file.display()),
                None => "give its command after `--`, run `briefgate init`, or add a `[servers.NAME]` table to briefgate.toml".to_owned(),
            };
            return Err(Error::Usage(format!(
                "there is no server to stand in front of, and no rule to offer; {help}"
            ))
            .into());
        }
        Ok(config)
    }

    fn resolve_with(
        self,
        GatewayArgs { only, no_gate, command }: GatewayArgs,
        purpose: Purpose,
    ) -> anyhow::Result<Config> {
        let cwd = std::env::current_dir().context("cannot find the working directory")?;
        let request =
            Request { config: self.config, rules: self.rules, only, no_gate, command, purpose };
        let config = request.resolve(&cwd)?;
        config.warnings.iter().for_each(|warning| complain(&(render(warning) + "\n")));
        Ok(config)
    }
}

/// The `ARGS` of the command line.
pub(super) fn parse_arguments<'a>(text: &'a str, config: &Config) -> Result<Json<'a>, Error> {
    let mistake = |reason: String| {
        Error::Usage(format!(
            r#"the arguments {reason}; write one JSON object in single quotes, as in '{{"path": "a.txt"}}'"#
        ))
    };
    match Json::parse(text.as_bytes(), config.limits.json_depth) {
        Ok(arguments) if arguments.is_object() => Ok(arguments),
        Ok(_) => Err(mistake("are not an object".to_owned())),
        Err(error) => Err(mistake(format!("are {error}"))),
    }
}

/// A call as the gateway would see it, for commands that ask no server and so take any name.
pub(super) fn imagine_call<'a>(
    name: &'a str,
    arguments: Option<Json<'a>>,
    config: &'a Config,
) -> Call<'a> {
    let arguments = flatten(arguments);
    if let Some((server, tool)) = split_name(name, config.servers.iter()) {
        return call_to(&config.servers[server], tool, arguments);
    }
    match (name.split_once('/').or_else(|| name.split_once("__")), &config.servers[..]) {
        (Some((server, tool)), _) => {
            let mut call = local_call(Some(server), tool, arguments);
            call.folder = config
                .started_in
                .to_str()
                .filter(|_| call.is_native() && config.started_in.starts_with(&config.root));
            call
        }
        (None, [only]) if !only.prefix => call_to(only, name, arguments),
        (None, _) => local_call(None, name, arguments),
    }
}

/// Reads the name of a client that has hooks.
pub(super) fn client_parser() -> impl TypedValueParser<Value = HookClient> {
    let protocols = agents::hook_clients().map(|client| client.protocol);
    let names = protocols.map(|protocol| PossibleValue::new(protocol.name).help(protocol.help));
    PossibleValuesParser::new(names).try_map(|name| {
        agents::hook_clients().find(|client| client.protocol.name == name).ok_or("unknown client")
    })
}
