//! Lines are text for the crate to read. Only `generated` runs any, and those call a stand-in.

mod commands;
mod files;
mod generated;
mod limits;
mod patterns;
mod success;

use briefgate_shell::{Analysis, Checkout, Effects, Entry, System, path};

/// The files of a made-up machine. The project is `/home/me/p`, and is on the branch `main`.
const FILES: &[&str] = &[
    "/home/me/.ssh/id_rsa",
    "/home/me/p/.env",
    "/home/me/p/Makefile",
    "/home/me/p/app/a.rs",
    "/home/me/p/app/b.rs",
    "/home/me/p/app/vault/key",
    "/home/me/p/docs/my notes.md",
    "/home/me/p/vendor/lib/x.c",
];
const LINKS: &[(&str, &str)] = &[("/home/me/p/short", "app/vault"), ("/loop", "/loop")];
const PROJECT: &str = "/home/me/p";

struct Machine;

impl System for Machine {
    fn home(&self) -> Option<&str> {
        Some("/home/me")
    }

    fn entry(&self, at: &str) -> Option<Entry> {
        let below = FILES.iter().find_map(|file| path::below(file, at))?;
        Some(if below.is_empty() { Entry::File } else { Entry::Folder })
    }

    fn names_in(&self, folder: &str, most: usize) -> Vec<String> {
        let below = FILES.iter().filter_map(|file| path::below(file, folder)?.split('/').next());
        let mut names = Vec::from_iter(below.filter(|name| !name.is_empty()).map(str::to_owned));
        names.dedup();
        names.truncate(most);
        names
    }

    fn link(&self, at: &str) -> Option<String> {
        LINKS.iter().find(|(link, _)| *link == at).map(|(_, target)| (*target).to_owned())
    }

    fn checkout(&self, folder: &str) -> Option<Checkout> {
        let checkouts = [("/home/me/p/vendor/lib", "stable"), (PROJECT, "main")];
        let (top, branch) = checkouts.iter().find(|(top, _)| path::below(folder, top).is_some())?;
        let (top, branch) = ((*top).to_owned(), Some((*branch).to_owned()));
        Some(Checkout { top, branch })
    }

    fn twins(&self, _: &str) -> Vec<String> {
        Vec::new()
    }

    fn text(&self, _: &str) -> Option<String> {
        None
    }
}

fn effects(line: &str) -> Effects {
    let mut analysis = Analysis::new(&Machine);
    analysis.shell_line(PROJECT, line);
    analysis.finish()
}

/// Compares what `describe` says of each line with what is expected, and reports all that differ.
#[track_caller]
fn check(describe: fn(&Effects) -> Vec<String>, cases: &[(&str, &str)]) {
    let wrong = cases.iter().filter_map(|(line, expected)| {
        let effects = effects(line);
        assert_eq!(effects.passed_limit, None, "{line}");
        let found = briefgate_shell::readable(&describe(&effects).join("; "));
        (found != *expected)
            .then(|| format!("{line}\n  expected: {expected}\n     found: {found}\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "\n{wrong}");
}

/// A path as it is written from the project.
fn short(absolute: &str) -> &str {
    path::below(absolute, PROJECT).map_or(absolute, |rest| if rest.is_empty() { "." } else { rest })
}
