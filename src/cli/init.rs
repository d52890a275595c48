//! `briefgate init`: show what it takes to put briefgate in front of the clients, and do it.

use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;

use super::console::{exit_code, say};
use super::project::client_parser;
use crate::agents::HookClient;
use crate::config::{Error, FILE_NAME, packs};
use crate::report::count;
use crate::setup::{Plan, Record, Undo, find_root, with_packs};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Show what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Write without asking; with no terminal, nothing is written without it
    #[arg(long, short)]
    yes: bool,
    /// Set up this client, whether or not the project has its files; may be repeated
    #[arg(long, value_name = "NAME", value_parser = client_parser(), conflicts_with = "undo")]
    client: Vec<HookClient>,
    /// Restore the files that init changed
    #[arg(long, conflicts_with = "files")]
    undo: bool,
    /// A client's config or settings outside the project that may change too, such as ~/.codex/config.toml
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
}

pub(super) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let root = find_root(&std::env::current_dir().context("cannot find the working directory")?);
    if args.undo {
        return undo(&root, args.dry_run);
    }
    let Plan { changes, moves, notes } = Plan::new(&root, &args.files, &args.client)?;
    changes.iter().for_each(|change| say(&change.diff()));
    if !moves.is_empty() {
        say(&format!("Servers that go behind briefgate:\n  {}\n", moves.join("\n  ")));
    }
    notes.iter().for_each(|note| say(&format!("note: {note}")));
    let gap = if notes.is_empty() { "" } else { "\n" };
    let files = format!("{} in {}", count(changes.len(), "file"), root.display());
    if changes.is_empty() {
        say(&format!("{gap}There is nothing to change in {}.", root.display()));
    } else if args.dry_run {
        say(&format!("{gap}This would change {files}. Nothing was written."));
    } else if !args.yes && !std::io::stdin().is_terminal() {
        say(&format!("{gap}This would change {files}. Nothing was written."));
        let help = "run `briefgate init --yes` to make these changes";
        return Err(Error::Usage(format!("there is no terminal to ask on; {help}")).into());
    } else if args.yes || agrees(&format!("{gap}Change {files}?"))? {
        Record::open(&root)?.apply(&changes)?;
        say(&format!("{gap}Changed {files}; `briefgate init --undo` takes that back."));
        offer_packs(&root, !args.yes)?;
        let next =
            if moves.is_empty() { "check` to see the rules" } else { "doctor` to try the servers" };
        say(&format!("Next, run `briefgate {next}, and restart your agent."));
    } else {
        say("Nothing was written.");
        return Ok(ExitCode::FAILURE);
    }
    Ok(ExitCode::SUCCESS)
}

/// Only a person's own answer turns them on.
fn offer_packs(root: &Path, may_ask: bool) -> anyhow::Result<()> {
    let changes = with_packs(root).unwrap_or_default();
    if changes.is_empty() {
        return Ok(());
    }
    say(
        "\nThe built-in packs ask you before an agent loses work in git, reads credentials or deletes a home folder.",
    );
    if may_ask && agrees("Turn them on?")? {
        Record::open(root)?.apply(&changes)?;
    } else {
        say(&format!(
            "To turn them on, add `packs = {:?}` under [rules] in {FILE_NAME}.\n",
            packs::names()
        ));
    }
    Ok(())
}

fn undo(root: &Path, is_dry_run: bool) -> anyhow::Result<ExitCode> {
    if !Record::exists(root) {
        say(&format!(
            "There is nothing to undo: init has no record of changes in {}.",
            root.display()
        ));
        return Ok(ExitCode::SUCCESS);
    }
    let record = Record::open(root)?;
    let undo = record.plan_undo()?;
    if !is_dry_run {
        record.undo(&undo)?;
    }
    report(&undo, is_dry_run);
    Ok(exit_code(undo.edited.is_empty()))
}

fn report(undo: &Undo, is_dry_run: bool) {
    for (path, text) in &undo.restored {
        let verb = match (is_dry_run, text) {
            (false, Some(_)) => "Restored",
            (false, None) => "Removed",
            (true, Some(_)) => "Would restore",
            (true, None) => "Would remove",
        };
        say(&format!("{verb} {}", path.display()));
    }
    for edited in &undo.edited {
        let path = edited.path.display();
        say(&format!("\n{path} was edited since init, and those edits are left:\n{}", edited.diff));
        match &edited.copy {
            Some(_) if is_dry_run => {}
            Some((copy, _)) => {
                say(&format!("The file as it was before init is {}", copy.display()))
            }
            None => say("There was no such file before init."),
        }
    }
    for path in &undo.needed {
        say(&format!("{} is left too, since a client may still start briefgate.", path.display()));
    }
    if !undo.edited.is_empty() {
        say(
            "\nTo finish, take the edits back or put each file as it was, and run `briefgate init --undo` again.",
        );
    } else if undo.restored.is_empty() {
        say("Every file is as it was before init.");
    }
}

fn agrees(question: &str) -> anyhow::Result<bool> {
    write!(std::io::stderr(), "{} [y/N] ", crate::report::printable(question))?;
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer)?;
    Ok(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
}
