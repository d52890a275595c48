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

#[derive(PartialEq)]
enum Answer {
    No,
    Yes,
    WithPacks,
}

pub(super) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let root = find_root(&std::env::current_dir().context("cannot find the working directory")?);
    if args.undo {
        return undo(&root, args.dry_run);
    }
    let Plan { changes, moves, mut notes } = Plan::new(&root, &args.files, &args.client)?;
    changes.iter().for_each(|change| say(&change.diff()));
    if !moves.is_empty() {
        say(&format!("Servers that go behind briefgate:\n  {}\n", moves.join("\n  ")));
    }
    // Only a person's own answer turns the packs on.
    let offers_packs = !changes.is_empty() && with_packs(&root).is_ok_and(|it| !it.is_empty());
    notes.extend(offers_packs.then(|| format!(
        "built-in packs can ask you before an agent loses work in git, reads credentials or deletes a home folder; `packs = {:?}` under [rules] in {FILE_NAME} turns them on",
        packs::names()
    )));
    let answer_to =
        |question: &str| if args.yes { Ok(Answer::Yes) } else { ask(question, offers_packs) };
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
    } else if let answer @ (Answer::Yes | Answer::WithPacks) =
        answer_to(&format!("{gap}Change {files}?"))?
    {
        let mut record = Record::open(&root)?;
        record.apply(&changes)?;
        if answer == Answer::WithPacks {
            record.apply(&with_packs(&root)?)?;
        }
        say(&format!("{gap}Changed {files}; `briefgate init --undo` takes that back."));
        let next =
            if moves.is_empty() { "check` to see the rules" } else { "doctor` to try the servers" };
        say(&format!("Next, run `briefgate {next}, and restart your agent."));
        super::replay::offer(&root);
    } else {
        say("Nothing was written.");
        return Ok(ExitCode::FAILURE);
    }
    Ok(ExitCode::SUCCESS)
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

fn ask(question: &str, offers_packs: bool) -> anyhow::Result<Answer> {
    let or_packs = if offers_packs { ", or p for yes with the packs:" } else { "" };
    write!(std::io::stderr(), "{} [y/N]{or_packs} ", crate::report::printable(question))?;
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer)?;
    Ok(match answer.trim().to_lowercase().as_str() {
        "y" | "yes" => Answer::Yes,
        "p" | "packs" if offers_packs => Answer::WithPacks,
        _ => Answer::No,
    })
}
