//! `briefgate hook CLIENT`: one event on stdin, and the answer on stdout.
//!
//! To the clients, exit 2 refuses the call, and exit 1 lets it run with a note to the user. So our
//! own failures never exit 2, and do not keep the rules that can still be read from applying.
//! Copilot CLI refuses on exit 1 too, which we keep for an event that cannot be read.

use std::io::{Read, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, anyhow};
use briefgate_gate::{Call, Problem, Severity};
use briefgate_wire::{Json, SyntaxError};

use super::console::say_json;
use super::project::client_parser;
use crate::agents::{self, Answer, Event, HookClient, Stop};
use crate::config::{Config, Limits};
use crate::hook::{self, Handled};
use crate::journal::Journal;
use crate::os::Group;
use crate::report::printable_json;
use crate::rules::Loader;
use crate::state::{Claim, Conversations};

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

pub(super) fn run(mut args: Args) -> anyhow::Result<ExitCode> {
    if let Some(root) = &args.fetch_for {
        Loader::new(&args.configure(Some(root)).0).fetch_all();
        return Ok(ExitCode::SUCCESS);
    }
    let (named, input) = (args.client, args.read_input().context("cannot read the event")?);
    let (client, input) = identify(named, input);
    args.client = client;
    // The event says which project it is from, so it is read before that project's limits are known.
    let event =
        parse(&input, Limits::DEEPEST_JSON).map_err(|error| error.to_string()).and_then(|json| {
            match agents::is_another_clients_call(json, client) {
                true => {
                    Err("it is another client's; see which name follows `briefgate hook`".into())
                }
                false => Ok(client.read(json)?),
            }
        });
    let folder = event.as_ref().ok().and_then(|event| event.folder.as_deref());
    let (config, failure) = args.configure(folder.map(Path::new));

    let excess = excess(&input, config.limits);
    // The model chooses a call's size and depth, and must not get past a rule that way.
    if let Some(excess) = &excess
        && event.as_ref().map_or(true, Event::precedes_a_call)
        && has_stops(&config)
    {
        refuse_unchecked(client, &config, excess);
        return Ok(ExitCode::SUCCESS);
    }
    let event = excess.map_or(event, Err).map_err(|reason| {
        let name = client.protocol.name;
        anyhow!(
            "briefgate cannot read this event as one of {name}'s, so no rules apply to it: {reason}"
        )
    })?;
    crate::rules::note_hook_run(&config.root, client.protocol.name);
    if !config.gate.enabled || hook::is_left_to_another(&event, client, named) {
        client.spell(Some(&event), Answer::default()).into_iter().for_each(say_json);
        return Ok(ExitCode::SUCCESS);
    }
    let loader = Loader::new(&config);
    if loader.claims_a_refresh() {
        _ = fetch_in_background(&config.root);
    }
    let (mut problems, mut news) = (Vec::new(), Vec::new());
    let load = |call: Option<&Call<'_>>| {
        let loaded = loader.load_quickly(call);
        (problems, news) = (loaded.problems, loaded.news);
        // The process is about to end, and freeing them all takes a tenth of its time.
        std::mem::forget(std::sync::Arc::clone(&loaded.rules));
        loaded.rules
    };
    let handled = catch_unwind(AssertUnwindSafe(|| hook::handle(client, &event, &config, load)));
    let Ok(Handled { mut answer, entry, has_run, claims }) = handled else {
        // Most clients run the call when a hook fails.
        anyhow::ensure!(event.precedes_a_call() && has_stops(&config), "briefgate has failed");
        refuse_unchecked(client, &config, "briefgate has failed on it");
        return Ok(ExitCode::SUCCESS);
    };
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
    claims.into_iter().for_each(Claim::commit);
    let answered = has_run.map_or(Ok(()), |call| Journal::has_run(&config, call));
    if let Err(failure) = entry.map_or(Ok(()), |it| Journal::write_one(&config, it)).and(answered) {
        super::console::complain(&format!("warning: {failure}"));
    }
    Ok(ExitCode::SUCCESS)
}

fn refuse_unchecked(client: HookClient, config: &Config, cause: &str) {
    let mark = Conversations::new(config).mark("");
    let reason = format!(
        "{mark} This call did not run: {cause}, so it cannot be checked against the rules."
    );
    let refusal = Answer { stop: Some(Stop::Refuse(reason)), ..Answer::default() };
    client.spell(None, refusal).into_iter().for_each(say_json);
}

/// The client that has sent an event, and the event in the words that its reader takes.
fn identify(named: HookClient, input: Vec<u8>) -> (HookClient, Vec<u8>) {
    let Ok(json) = parse(&input, Limits::DEEPEST_JSON) else { return (named, input) };
    let sender = agents::sender_of(json, named);
    (sender, sender.reword(json).unwrap_or(input))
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
        let named = self.client.named_project();
        let folders = Vec::from_iter(named.as_deref().into_iter().chain(agent_folder));
        hook::configure(&folders, self.config.as_deref(), &self.rules)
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
    config.gate.enabled && Loader::new(config).load_quickly(None).rules.has_stops()
}
