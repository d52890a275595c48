//! `briefgate log`: the journal, a line for each call.

use std::fmt::Write as _;
use std::io::Write as _;
use std::process::ExitCode;
use std::time::{Duration, SystemTime};

use super::console::complain;
use super::project::ProjectArgs;
use crate::config::{Config, Purpose, RulePath};
use crate::journal::{Entry, Filter, Kind, Outcome, Reader, Told};
use crate::report::{printable, printable_json};
use crate::state;

const FOLLOW_EVERY: Duration = Duration::from_millis(250);
/// `--full` and `--json` have all of a longer one.
const LONGEST_SUBJECT: usize = 120;

#[derive(clap::Args)]
pub(super) struct Args {
    /// How many of the latest calls to show
    #[arg(short = 'n', long, value_name = "N", default_value_t = 50)]
    limit: u32,
    /// Go on printing calls as they are made
    #[arg(short, long)]
    follow: bool,
    /// Only calls within this long, such as 2h
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    since: Option<Duration>,
    #[command(flatten)]
    filter: Filter,
    /// All projects, as outside of one
    #[arg(long)]
    all: bool,
    /// Also print why each rule was chosen, and exactly what the agent was told
    #[arg(long)]
    full: bool,
    /// Print a JSON object a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    project: ProjectArgs,
}

pub(super) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let config =
        if args.all { None } else { Some(args.project.resolve(Purpose::Read)?).filter(is_project) };
    let since = args.since.map(|since| state::now().saturating_sub(since)).unwrap_or_default();
    let mut filter = Filter { since_ms: since.as_millis() as i64, ..args.filter };

    let (reader, mut most) = (Reader::new(config.as_ref()), args.limit);
    loop {
        // With `-n 0`, the latest entry is still needed, to follow from.
        let mut entries = reader.entries(&filter, most.max(1))?;
        let last_id = entries.last().map_or(filter.after_id, |last| last.id);
        // A gateway writes its entries in batches, so a hook's later one may be stored first.
        entries.sort_by_key(|entry| entry.time_ms);
        for entry in entries.iter().take(most as usize) {
            let line = if args.json {
                printable_json(&serde_json::to_string(entry)?)
            } else {
                describe(entry, args.full)
            };
            if writeln!(std::io::stdout(), "{line}").is_err() {
                return Ok(ExitCode::SUCCESS);
            }
        }
        if !args.follow {
            if entries.is_empty() && !args.json {
                let hint = if config.is_some() {
                    " in this project; --all shows every project's"
                } else {
                    ""
                };
                complain(&format!("The journal has no such calls{hint}."));
            }
            return Ok(ExitCode::SUCCESS);
        }
        (filter.after_id, most) = (last_id, u32::MAX);
        std::thread::sleep(FOLLOW_EVERY);
    }
}

/// Otherwise we are in some folder that has no config and no rules.
fn is_project(config: &Config) -> bool {
    let is_inside = |path: &RulePath| matches!(path, RulePath::Local(path) if path.starts_with(&config.root) && path.exists());
    config.file.is_some() || config.rule_paths.iter().any(is_inside)
}

fn describe(entry: &Entry, in_full: bool) -> String {
    let time =
        SystemTime::UNIX_EPOCH + Duration::from_millis(entry.time_ms.clamp(0, 1 << 47) as u64);
    let names: Vec<&str> =
        entry.rules.iter().filter(|rule| rule.in_full).map(|rule| &*rule.name).collect();
    let line = format!(
        "{}  {:8.8}  {:8}  {:28}  {:10}{:>9.1} ms",
        humantime::format_rfc3339_seconds(time),
        entry.conversation,
        entry.kind.name(),
        entry.tool,
        match (entry.answer, entry.kind, entry.outcome) {
            (Some(answer), ..) => answer.name(),
            // A client tells its hook of a yes, by running the call, and never of a no.
            (None, Kind::Ask, Outcome::Passed) => "asked",
            (None, _, outcome) => outcome.name(),
        },
        entry.duration_us as f64 / 1000.0,
    );
    let told =
        (entry.kind != Kind::Call).then(|| format!("{:>7} B  {}", entry.bytes, names.join(", ")));
    let mut text = line + told.unwrap_or_default().trim_end();
    for rule in &entry.rules {
        text.extend(
            rule.observed.as_ref().map(|action| format!("  [{} would {action}]", rule.name)),
        );
    }
    if !entry.subject.is_empty() {
        let longest = if in_full { usize::MAX } else { LONGEST_SUBJECT };
        _ = write!(text, "  ‹{}›", briefgate_gate::shortened(entry.subject.clone(), longest));
    }
    let mut text = text.replace('\n', " ");
    if in_full && (entry.kind != Kind::Call || !entry.rules.is_empty()) {
        for rule in &entry.rules {
            let tier = match rule {
                Told { observed: Some(_), .. } => ", observed",
                Told { in_full: false, .. } => ", in the index",
                _ => "",
            };
            let why = format!("{}{tier}: {}", rule.name, rule.reasons.join("; "));
            _ = write!(text, "\n  {}", why.replace('\n', " "));
        }
        entry.text.lines().for_each(|line| text += format!("\n  │ {line}").trim_end());
        text.push('\n');
    }
    printable(&text)
}
