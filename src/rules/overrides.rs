//! Giving the files that were found what the config's overrides say of them.

use std::path::{Path, PathBuf};

use briefgate_gate::{Overrides, Problem, Severity, nearest};

use super::found::FoundFile;
use crate::config::{Files, Override, is_glob, path_glob};

/// The files that overrides name one by one. They are rules even if no rule path leads to them.
pub(super) fn named_files(overrides: &[Override], root: &Path) -> Vec<PathBuf> {
    let items = overrides.iter().filter(|it| it.is_enabled).flat_map(|it| &it.files);
    let paths =
        items.filter(|it| !it.is_negated && !is_glob(&it.glob)).map(|it| root.join(&it.glob));
    paths.filter(|path| path.is_file()).collect()
}

/// A file may give no rule, or one more for each section that is named. Later overrides replace the
/// keys of earlier ones. The problems are those of the config, which is shown as `config`.
pub(super) fn apply(
    overrides: &[Override],
    files: Vec<FoundFile>,
    config: &str,
    problems: &mut Vec<Problem>,
) -> Vec<FoundFile> {
    let mut said: Vec<Vec<(&Override, Option<&str>)>> = vec![Vec::new(); files.len()];
    for table in overrides {
        let matches = Vec::from_iter(table.files.iter().map(|item| (item, matching(item, &files))));
        let is_taken_away = |file| {
            matches.iter().any(|(item, it)| item.is_negated && it.binary_search(file).is_ok())
        };
        for (item, numbers) in matches.iter().filter(|(item, _)| !item.is_negated) {
            for &file in numbers.iter().filter(|file| !is_taken_away(file)) {
                said[file].push((table, item.section.as_deref()));
            }
            if numbers.is_empty() && table.is_enabled {
                problems.push(matches_nothing(table, item, &files).in_file(config, ""));
            }
        }
    }
    files.into_iter().zip(said).flat_map(|(found, said)| rules_of(found, &said)).collect()
}

fn rules_of(mut found: FoundFile, said: &[(&Override, Option<&str>)]) -> Vec<FoundFile> {
    // `None` if that part is left out.
    let keys_of = |section: Option<&str>| {
        let tables = said.iter().filter(|(_, about)| *about == section).map(|&(table, _)| table);
        let is_enabled = tables.clone().next_back().is_none_or(|last| last.is_enabled);
        is_enabled.then(|| Vec::from_iter(tables.flat_map(|table| table.keys.clone())))
    };
    let mut sections = Vec::from_iter(said.iter().filter_map(|&(_, section)| section));
    sections.sort_unstable();
    sections.dedup();
    let of_section = |&section: &&str| {
        let (keys, without) = (keys_of(Some(section))?, Vec::new());
        Some(FoundFile {
            name: format!("{}#{section}", found.name),
            source: format!("{}#{section}", found.source),
            overrides: Some(Overrides { keys, section: Some(section.to_owned()), without }),
            ..found.clone()
        })
    };
    let mut rules = Vec::from_iter(sections.iter().filter_map(of_section));

    let is_wanted = !found.is_unlisted || said.iter().any(|(_, section)| section.is_none());
    if let Some(keys) = keys_of(None).filter(|_| is_wanted) {
        let without = sections.into_iter().map(str::to_owned).collect();
        found.overrides = (!said.is_empty())
            .then_some(Overrides { keys, section: None, without })
            .or(found.overrides);
        rules.insert(0, found);
    }
    rules
}

/// The numbers of the files that an item matches, or whose folder it names.
fn matching(item: &Files, files: &[FoundFile]) -> Vec<usize> {
    let glob = is_glob(&item.glob).then(|| path_glob(&item.glob).ok()).flatten();
    let glob = glob.map(|glob| glob.compile_matcher());
    let matches = |source: &str| match &glob {
        Some(glob) => glob.is_match(source),
        None => Path::new(source).starts_with(&item.glob),
    };
    (0..files.len()).filter(|&number| matches(&files[number].source)).collect()
}

fn matches_nothing(table: &Override, item: &Files, files: &[FoundFile]) -> Problem {
    let has_an_action = table.keys.iter().any(|(key, _)| key == "action");
    let severity = if has_an_action { Severity::Error } else { Severity::Warning };
    let help = match nearest(&item.glob, files.iter().map(|found| found.source.as_str())) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None if is_glob(&item.glob) => "a glob matches only what `[rules] paths` leads to".into(),
        None => "give the file's path from the project's root".to_owned(),
    };
    Problem::new(severity, item.line, format!("`{}` matches no rule", item.glob), help)
}
