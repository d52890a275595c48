//! `briefgate replay`: what today's rules would have done in past conversations.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::SystemTime;

use anyhow::Context;
use briefgate_gate::{Rule, Severity};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

use super::console::{complain, exit_code, say, say_json};
use super::project::ProjectArgs;
use super::rules;
use crate::config::{Error, Purpose};
use crate::replay::{self, Effect, Found, Occasion, Replay, RuleTally, Tally};
use crate::report::count;

const MOST_WARNINGS: usize = 10;

#[derive(clap::Args)]
pub(super) struct Args {
    /// A transcript, or a folder of them [default: this project's, from each client's usual folder]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// List every call of this rule
    #[arg(long, value_name = "NAME")]
    rule: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    project: ProjectArgs,
}

/// What `--json` prints, so its fields are promised.
#[derive(Serialize)]
struct Report<'a> {
    conversations: u64,
    calls: u64,
    skipped: u64,
    bytes: u64,
    rules: Vec<Row<'a>>,
}

#[derive(Serialize)]
struct Row<'a> {
    name: &'a str,
    source: &'a str,
    observed: bool,
    briefed: u64,
    listed: u64,
    held: u64,
    asked: u64,
    denied: u64,
    bytes: u64,
    samples: Vec<Sample<'a>>,
    #[serde(skip)]
    total: u64,
}

#[derive(Serialize)]
struct Sample<'a> {
    time: String,
    effect: &'static str,
    call: &'a str,
    transcript: std::borrow::Cow<'a, str>,
}

pub(super) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let config = &args.project.resolve(Purpose::Read)?;
    if let Some(missing) = args.paths.iter().find(|path| !path.exists()) {
        let help = "give a transcript or a folder of them, or no path for this project's";
        return Err(Error::Usage(format!("there is no {}; {help}", missing.display())).into());
    }
    let loaded = rules::load_without_trace(config)?;
    let rules = &loaded.rules.with_observed_on();
    let listed = args.rule.map(|name| rules::find(rules, &name)).transpose()?;
    let found = match &args.paths[..] {
        [] => Found::of_project(&config.root),
        paths => Found::at(paths, &config.root),
    };

    let style = ProgressStyle::with_template("{wide_bar} {bytes} of {total_bytes}, {eta} left")?;
    let bar =
        ProgressBar::new(found.size()).with_style(style).with_finish(ProgressFinish::AndClear);
    let replay = Replay { config, rules, listed, progress: &|bytes| bar.inc(bytes) };
    let mut tally = replay.run(found).context("cannot start a thread")?;
    drop(bar);

    warn_of(&mut tally);
    let rows = rules.rules().iter().zip(&tally.rules).enumerate();
    let rows = rows.filter(|(number, _)| listed.is_none_or(|listed| listed == *number));
    let rows = rows.map(|(_, (rule, tally))| Row::new(rule, tally)).collect();
    let Tally { conversations, calls, skipped, bytes, .. } = tally;
    let report = Report { conversations, calls, skipped, bytes, rules: rows };
    if args.json {
        say_json(serde_json::to_string_pretty(&report)?);
    } else if conversations == 0 {
        say_where_we_looked(&args.paths);
    } else {
        report.print(listed.is_some());
    }
    Ok(exit_code(!loaded.has(Severity::Error)))
}

/// For `init` to end with.
pub(super) fn offer(root: &Path) {
    if replay::has_transcripts(root) {
        say(
            "To see what the rules would have done in your past conversations here, run `briefgate replay`.",
        );
    }
}

fn warn_of(tally: &mut Tally) {
    tally.unread.sort_unstable();
    for reason in tally.unread.iter().take(MOST_WARNINGS) {
        complain(&format!("warning: cannot replay {reason}"));
    }
    if let Some(more @ 1..) = tally.unread.len().checked_sub(MOST_WARNINGS) {
        complain(&format!("warning: cannot replay {}", count(more, "more file")));
    }
}

fn say_where_we_looked(paths: &[PathBuf]) {
    if !paths.is_empty() {
        return say("There is no conversation to replay at the paths that were given.");
    }
    say("There is no past conversation of this project in:");
    Found::usual_folders().iter().for_each(|folder| say(&format!("  {}", folder.display())));
    say("For transcripts that are elsewhere, run `briefgate replay PATH`.");
}

impl Report<'_> {
    fn print(mut self, lists_all: bool) {
        let conversations = count(self.conversations as usize, "conversation");
        let calls = count(self.calls as usize, "call");
        say(&format!(
            "In {conversations} with {calls}, the rules would have sent {} bytes.",
            self.bytes
        ));
        if self.skipped > 0 {
            say(&format!("Skipped {}.", count(self.skipped as usize, "damaged or unknown line")));
        }
        self.rules.sort_by_key(|row| Reverse((row.denied, row.asked, row.held, row.bytes)));
        let (used, unused): (Vec<_>, Vec<_>) = self.rules.iter().partition(|row| row.total > 0);
        if !used.is_empty() {
            say("\nbriefed  listed    held   asked  denied     bytes  rule");
            used.iter().for_each(|row| row.print_counts());
            used.iter().for_each(|row| row.print_samples(lists_all));
        }
        if !unused.is_empty() {
            let names = Vec::from_iter(unused.iter().map(|row| row.name)).join(", ");
            say(&format!("\n{} never came up: {names}", count(unused.len(), "rule")));
            say(
                "That includes any that the client loads itself, or that a stricter stop always came before.",
            );
        } else if used.is_empty() {
            say("\nThere are no rules yet; `briefgate check` says where they are looked for.");
        }
    }
}

impl<'a> Row<'a> {
    fn new(rule: &'a Rule, tally: &'a RuleTally) -> Self {
        let mut occasions = Vec::from_iter(&tally.occasions);
        occasions.sort_by_key(|occasion| occasion.time);
        Self {
            name: &rule.name,
            source: &rule.source,
            observed: rule.is_observed,
            briefed: tally.count(Effect::Briefed),
            listed: tally.count(Effect::Listed),
            held: tally.count(Effect::Held),
            asked: tally.count(Effect::Asked),
            denied: tally.count(Effect::Denied),
            bytes: tally.bytes,
            samples: occasions.into_iter().map(Sample::new).collect(),
            total: tally.total(),
        }
    }

    fn print_counts(&self) {
        let Self { name, briefed, listed, held, asked, denied, bytes, .. } = self;
        let note = if self.observed { " (observed)" } else { "" };
        say(&format!(
            "{briefed:7} {listed:7} {held:7} {asked:7} {denied:7} {bytes:9}  {name}{note}"
        ));
    }

    fn print_samples(&self, lists_all: bool) {
        say(&format!("\n{}", self.name));
        let mut last_transcript = "";
        for Sample { time, effect, call, transcript } in &self.samples {
            if lists_all && std::mem::replace(&mut last_transcript, transcript) != transcript {
                say(&format!("  in {transcript}"));
            }
            say(&format!("  {time}  {effect:7}  {call}"));
        }
        if let more @ 1.. = self.total - self.samples.len() as u64 {
            let help = format!("; `briefgate replay --rule {}` lists them", self.name);
            say(&format!("  and {more} more{}", if lists_all { "" } else { &help }));
        }
    }
}

impl<'a> Sample<'a> {
    fn new(occasion: &'a Occasion) -> Self {
        let time = humantime::format_rfc3339_seconds(SystemTime::UNIX_EPOCH + occasion.time);
        Self {
            time: time.to_string(),
            effect: occasion.effect.name(),
            call: &occasion.call,
            transcript: occasion.transcript.to_string_lossy(),
        }
    }
}
