//! `briefgate hook CLIENT`: one event on stdin, and the answer on stdout.
//!
//! To the clients, exit 2 refuses the call, and exit 1 lets it run with a note to the user. So our
//! own failures never exit 2, and do not keep the rules that can still be read from applying.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, anyhow};
use briefgate_gate::{Problem, Severity};
use briefgate_wire::{Json, SyntaxError};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use super::console::say_json;
use crate::agents::{self, Answer, Event, HookClient, Stop};
use crate::config::{Config, DEFAULT_RULES, Error, FILE_NAME, Limits, Request, RulePath};
use crate::hook::{self, Handled};
use crate::journal::Journal;
use crate::os::Group;
use crate::report::printable_json;
use crate::rules::{Loader, has_had_stops, places_of};
use crate::state::Claim;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The client that runs the hook
    #[arg(value_parser = client_parser())]
    client: HookClient,
    /// The config file [default: briefgate.toml, in the agent's folder or one above]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// A folder or file of rules, in place of the config's; may be repeated
    #[arg(long, value_name = "PATH")]
    rules: Vec<PathBuf>,
    /// Only fetch the git sources of the project in this folder
    #[arg(long, hide = true)]
    fetch_for: Option<PathBuf>,
}

fn client_parser() -> impl TypedValueParser<Value = HookClient> {
    let protocols = agents::hook_clients().map(|client| client.protocol);
    let names = protocols.map(|protocol| PossibleValue::new(protocol.name).help(protocol.help));
    PossibleValuesParser::new(names).try_map(|name| {
        agents::hook_clients().find(|client| client.protocol.name == name).ok_or("unknown client")
    })
}

pub(super) fn run(args: Args) -> anyhow::Result<ExitCode> {
    if let Some(root) = &args.fetch_for {
        Loader::new(&args.configure(Some(root)).0).fetch_all();
        return Ok(ExitCode::SUCCESS);
    }
    let (client, input) = (args.client, args.read_input().context("cannot read the event")?);
    // The event says which project it is from, so it is read before that project's limits are known.
    let event = parse(&input, Limits::DEEPEST_JSON)
        .map_err(|error| error.to_string())
        .and_then(|json| Ok(client.read(json)?));
    let folder = event.as_ref().ok().and_then(|event| event.folder.as_deref());
    let (config, failure) = args.configure(folder.map(Path::new));

    let excess = excess(&input, config.limits);
    // The model chooses a call's size and depth, and must not get past a rule that way.
    if let Some(excess) = &excess
        && event.as_ref().map_or(true, Event::precedes_a_call)
        && has_stops(&config)
    {
        let reason = format!(
            "[briefgate] This call did not run: {excess}, so it cannot be checked against the rules."
        );
        let refusal = Answer { stop: Some(Stop::Refuse(reason)), ..Answer::default() };
        if let Some(json) = client.spell(None, refusal) {
            say_json(json);
        }
        return Ok(ExitCode::SUCCESS);
    }
    let event = excess.map_or(event, Err).map_err(|reason| {
        let name = client.protocol.name;
        anyhow!(
            "briefgate cannot read this event as one of {name}'s, so no rules apply to it: {reason}"
        )
    })?;
    if !config.gate.enabled {
        return Ok(ExitCode::SUCCESS);
    }
    let loader = Loader::new(&config);
    if loader.claims_a_refresh() {
        _ = fetch_in_background(&config.root);
    }
    let (mut problems, mut news) = (Vec::new(), Vec::new());
    let Handled { mut answer, entry, claim } = hook::handle(client, &event, &config, || {
        let loaded = loader.load_quickly();
        (problems, news) = (loaded.problems, loaded.news);
        // The process is about to end, and freeing them all takes a tenth of its time.
        std::mem::forget(std::sync::Arc::clone(&loaded.rules));
        loaded.rules
    });
    // A mistake in a rule is not news at every call.
    let least = if answer.context.is_some() { Severity::Error } else { Severity::Fatal };
    let problems = news
        .iter()
        .chain(problems.iter().filter(|it| it.severity >= least).take(3))
        .map(Problem::to_string);
    answer.warnings.extend(failure.into_iter().chain(problems));
    answer
        .warnings
        .iter()
        .for_each(|warning| super::console::complain(&format!("warning: {warning}")));

    if let Some(json) = client.spell(Some(&event), answer) {
        writeln!(std::io::stdout(), "{}", printable_json(&json.to_string()))
            .context("cannot answer")?;
    }
    claim.into_iter().for_each(Claim::commit);
    if let Some(Err(failure)) = entry.map(|entry| Journal::write_one(&config, entry)) {
        super::console::complain(&format!("warning: {failure}"));
    }
    Ok(ExitCode::SUCCESS)
}

/// Runs this same command once more, to outlive the call. It holds none of the client's pipes.
fn fetch_in_background(root: &Path) -> std::io::Result<()> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(std::env::args_os().skip(1)).arg("--fetch-for").arg(root);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    Group::prepare(&mut command);
    command.spawn().map(drop)
}

impl Args {
    /// An event past the default size is read only as far as the config in our own folder allows.
    fn read_input(&self) -> std::io::Result<Vec<u8>> {
        let read_past = |limit: usize, input: &mut Vec<u8>| {
            let more = limit.saturating_add(1).saturating_sub(input.len());
            std::io::stdin().take(more as u64).read_to_end(input)
        };
        let (mut input, usual) = (Vec::new(), Limits::default().message_bytes);
        if read_past(usual, &mut input)? > usual {
            read_past(self.configure(None).0.limits.message_bytes, &mut input)?;
        }
        Ok(input)
    }

    /// If the config cannot be used, this says why, and gives one with the rules that are known.
    fn configure(&self, agent_folder: Option<&Path>) -> (Config, Option<String>) {
        let own = std::env::current_dir().unwrap_or_default();
        let named =
            self.client.protocol.project_variable.and_then(std::env::var_os).map(PathBuf::from);
        let folders = named.as_deref().into_iter().chain(agent_folder).chain([&*own]);
        let is_root = |folder: &&Path| {
            [FILE_NAME, DEFAULT_RULES].iter().any(|name| folder.join(name).exists())
                || has_had_stops(folder)
        };
        let mut folders = folders.filter(|folder| folder.is_absolute() && folder.is_dir());
        let project =
            folders.clone().find(|folder| folder.ancestors().any(|above| is_root(&above)));
        let folder = project.or_else(|| folders.next()).unwrap_or(&own);

        let from_here =
            |path: &PathBuf| if own.join(path).exists() { own.join(path) } else { path.clone() };
        let (config, rules) =
            (self.config.as_ref().map(from_here), Vec::from_iter(self.rules.iter().map(from_here)));
        let request =
            Request { config: config.clone(), rules: rules.clone(), ..Request::default() };
        let reason = match request.resolve(folder) {
            Ok(mut config) => {
                // While the config is away, nothing else may show where the project is.
                let earlier = || folder.ancestors().find(|above| has_had_stops(above));
                if let Some(root) = config.file.is_none().then(earlier).flatten() {
                    config.root = root.to_owned();
                }
                return (config, None);
            }
            Err(Error::InFiles(problems)) => {
                problems.iter().map(Problem::to_string).collect::<Vec<_>>().join("\n")
            }
            Err(error) => error.to_string(),
        };
        let root = config.as_deref().and_then(Path::parent).filter(|root| root.is_absolute());
        let root = root.or_else(|| folder.ancestors().find(is_root)).unwrap_or(folder).to_owned();
        let places = rules.into_iter().chain(places_of(&root)).chain([root.join(DEFAULT_RULES)]);
        let rule_paths = places.map(|place| RulePath::Local(root.join(place))).collect();
        let failure = format!(
            "{reason}. Until then, only {DEFAULT_RULES} and the rules that stopped calls before apply."
        );
        (Config { root, rule_paths, are_rules_given: true, ..Config::default() }, Some(failure))
    }
}

fn parse(input: &[u8], depth: usize) -> Result<Json<'_>, SyntaxError> {
    Json::parse(input.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(input), depth)
}

/// Which limit an event is past, if any.
fn excess(input: &[u8], Limits { message_bytes, json_depth, .. }: Limits) -> Option<String> {
    if input.len() > message_bytes {
        return Some(format!("it is larger than {message_bytes} bytes (limits.message_bytes)"));
    }
    matches!(parse(input, json_depth), Err(SyntaxError::TooDeep { .. }))
        .then(|| format!("it is nested more than {json_depth} levels deep (limits.json_depth)"))
}

fn has_stops(config: &Config) -> bool {
    config.gate.enabled && Loader::new(config).load_quickly().rules.has_stops()
}
