//! Loading the rules for a command, and telling the user what is wrong with them.

use std::sync::Arc;

use briefgate_gate::{RuleSet, Severity, nearest};
use tokio::sync::oneshot;

use super::console::complain;
use crate::config::{Config, Error};
use crate::report::{count, render};
use crate::rules::{Live, Loaded, Loader, Watcher};

/// The rules for `serve`, and a future that completes only if they turn out to be ones that we must
/// not run without. A few are loaded at once. Many, or ones to download, load in the background.
pub(super) fn watch(config: &Config) -> Result<(Live, impl Future<Output = Error> + use<>), Error> {
    let (verdict, heard) = oneshot::channel();
    let refusal = async {
        match heard.await {
            Ok(None) => std::future::pending().await,
            Ok(Some(error)) => error,
            Err(_) => Error::Usage("loading the rules stopped unexpectedly".to_owned()),
        }
    };
    if !config.gate.enabled {
        _ = verdict.send(None);
        return Ok((Live::fixed(Arc::default()), refusal));
    }

    let places = places(config);
    let welcome = move |loaded| {
        accept(loaded).inspect(|loaded| {
            tracing::info!(
                "briefgate has {} in {places}",
                count(loaded.rules.rules().len(), "rule")
            );
        })
    };
    let loader = Loader::new(config);
    let (is_quick, mut watcher) = (loader.is_quick(), Watcher::new(loader));
    let live = if is_quick {
        let first = welcome(watcher.load())?;
        _ = verdict.send(None);
        watcher.spawn(first)
    } else {
        watcher.spawn_unloaded(move |loaded| match welcome(loaded) {
            Ok(loaded) => {
                _ = verdict.send(None);
                Some(loaded)
            }
            Err(error) => {
                _ = verdict.send(Some(error));
                None
            }
        })
    };
    Ok((live, refusal))
}

/// The rules for a command that ends.
pub(super) fn load(config: &Config) -> Result<Loaded, Error> {
    accept(Loader::new(config).load_latest())
}

/// The same for a command that must change no state.
pub(super) fn load_without_trace(config: &Config) -> Result<Loaded, Error> {
    accept(Loader::new(config).load_without_trace())
}

/// The number of the rule that the user has named.
pub(super) fn find(rules: &RuleSet, name: &str) -> Result<usize, Error> {
    rules.find(name).ok_or_else(|| {
        let help = help_with_name(name, rules);
        Error::Usage(format!("there is no rule named `{name}`; {help}"))
    })
}

/// Where the rules are looked for, in words.
pub(super) fn places(config: &Config) -> String {
    config.rule_paths.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

/// What to do about a name that no rule has.
pub(super) fn help_with_name(name: &str, rules: &RuleSet) -> String {
    match nearest(name, rules.rules().iter().map(|rule| rule.name.as_str())) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => "`briefgate check` lists the rules".to_owned(),
    }
}

/// Prints the rules' problems, and fails if one of them means that we must not go on.
fn accept(loaded: Loaded) -> Result<Loaded, Error> {
    const MOST_SHOWN: usize = 20;
    if loaded.has(Severity::Fatal) {
        return Err(Error::InFiles(
            loaded.problems.into_iter().filter(|p| p.severity >= Severity::Error).collect(),
        ));
    }
    loaded.problems.iter().take(MOST_SHOWN).for_each(|problem| complain(&(render(problem) + "\n")));
    if let Some(more @ 1..) = loaded.problems.len().checked_sub(MOST_SHOWN) {
        complain(&format!("{more} more problems: `briefgate check` shows them all\n"));
    }
    Ok(loaded)
}
