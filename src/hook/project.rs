//! Which project an event is from, and its config. A hook has nobody to ask, so it goes on with
//! what it knows where a command would end with an error.

use std::path::{Path, PathBuf};

use briefgate_gate::Problem;

use crate::checkout::Checkout;
use crate::config::{Config, DEFAULT_RULES, Error, FILE_NAME, Request, RulePath};
use crate::rules::{has_had_stops, places_of};

/// `folders` may be in the project, the likeliest first. `file` and `rules` are from the command line.
/// If the config cannot be used, this says why, and gives one with the rules that are known.
pub(crate) fn configure(
    folders: &[&Path],
    file: Option<&Path>,
    rules: &[PathBuf],
) -> (Config, Option<String>) {
    let own = std::env::current_dir().unwrap_or_default();
    let folder = &folder_in_project(&[folders, &[&own]].concat()).unwrap_or_else(|| own.clone());
    let from_here =
        |path: &Path| if own.join(path).exists() { own.join(path) } else { path.into() };
    let (file, rules) = (file.map(from_here), Vec::from_iter(rules.iter().map(|it| from_here(it))));

    let request = Request { config: file.clone(), rules: rules.clone(), ..Request::default() };
    let reason = match request.resolve(folder) {
        Ok(config) => return (with_earlier_root(config, folder), None),
        Err(Error::InFiles(problems)) => {
            Vec::from_iter(problems.iter().map(Problem::to_string)).join("\n")
        }
        Err(error) => error.to_string(),
    };
    let root = file.as_deref().and_then(Path::parent).filter(|root| root.is_absolute());
    let root = root.or_else(|| root_above(folder)).unwrap_or(folder).to_owned();
    let places = rules.into_iter().chain(places_of(&root)).chain([root.join(DEFAULT_RULES)]);
    let rule_paths = places.map(|place| RulePath::Local(root.join(place))).collect();
    let failure = format!(
        "{reason}. Until then, only {DEFAULT_RULES} and the rules that stopped calls before apply."
    );
    (Config { root, rule_paths, are_rules_given: true, ..Config::default() }, Some(failure))
}

/// A linked worktree lacks the rules if they are not committed, or if it is on an older commit. It
/// then has those of the main one.
fn folder_in_project(folders: &[&Path]) -> Option<PathBuf> {
    let mut folders = folders.iter().copied().filter(|it| it.is_absolute() && it.is_dir());
    let in_main_worktree = |folder: &Path| {
        let checkout = Checkout::around(folder)?;
        let twin = checkout.main_top()?.join(folder.strip_prefix(&checkout.top).ok()?);
        root_above(&twin).map(Path::to_owned)
    };
    (folders.clone().find(|folder| root_above(folder).is_some()).map(Path::to_owned))
        .or_else(|| folders.clone().find_map(in_main_worktree))
        .or_else(|| folders.next().map(Path::to_owned))
}

fn root_above(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|above| {
        [FILE_NAME, DEFAULT_RULES].iter().any(|name| above.join(name).exists())
            || has_had_stops(above)
    })
}

/// With no config file, a folder above that has had stops is the root. Its config may be away for a
/// moment, and a folder of rules further down must not lift its stops.
fn with_earlier_root(mut config: Config, folder: &Path) -> Config {
    let earlier = folder.ancestors().filter(|_| config.file.is_none()).find(|it| has_had_stops(it));
    if let Some(root) = earlier.filter(|root| *root != config.root) {
        config.root = root.to_owned();
        let usual = (!config.are_rules_given).then(|| RulePath::Local(root.join(DEFAULT_RULES)));
        config.rule_paths.splice(..0, usual);
    }
    config
}
