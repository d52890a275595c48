//! Finding the files that a hook runs, and those that they name in turn. Nothing is run, so this
//! is a guess from their words, and it errs toward reading too much.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::draft::{Draft, real};
use crate::agents::Setup;

const MOST_FILES: usize = 32;
const MOST_WORDS: usize = 2000;

pub(super) struct Script {
    /// `None` for the command itself.
    pub(super) file: Option<String>,
    pub(super) text: String,
}

/// The command of a hook in `settings`, and then the files that it leads to.
pub(super) fn find(command: &str, settings: &Path, client: &Setup, draft: &Draft) -> Vec<Script> {
    let beside = settings.ancestors().skip(1).take(2).map(Path::to_owned);
    let mut folders: BTreeSet<_> = beside.chain(["", "~/"].map(|f| draft.locate(f))).collect();
    // The command may go to another folder first, as with `cd` or `--directory`.
    let words = words_of(command);
    folders.extend(paths(words.iter(), &folders).into_iter().filter(|path| path.is_dir()));

    let mut text = command.to_owned();
    for manifest in folders.iter().filter_map(|f| Draft::small_text(&f.join("package.json"))) {
        let manifest: Value = serde_json::from_str(&manifest).unwrap_or_default();
        let lines = words.iter().filter_map(|word| manifest["scripts"][word].as_str());
        text.extend(lines.flat_map(|line| ["\n", line]));
    }

    // A hook may mention the client's settings or a manual, whose tool names are not its own.
    let mut seen: HashSet<_> = client.settings.iter().map(|file| draft.locate(file)).collect();
    seen.insert(settings.to_owned());
    let (mut scripts, mut next) = (vec![Script { file: None, text }], 0);
    while let Some(Script { file, text }) = scripts.get(next) {
        let words = words_of(text);
        let named = words.iter().filter(|word| file.is_none() || word.contains(['/', '.']));
        for path in paths(named.take(MOST_WORDS), &folders) {
            if scripts.len() <= MOST_FILES
                && path.extension().is_none_or(|ending| ending != "md")
                && seen.insert(path.clone())
                && let Some(text) = Draft::small_text(&path)
            {
                folders.extend(path.parent().map(Path::to_owned));
                scripts.push(Script { file: Some(draft.name(&path)), text });
            }
        }
        next += 1;
    }
    scripts
}

/// The words as a shell reads them and as other languages do, and the files of Python's modules.
fn words_of(text: &str) -> BTreeSet<String> {
    let is_gap = |c: char| c.is_whitespace() || "\"'`;&|<>()[],=".contains(c);
    let plain = Vec::from_iter(text.split(is_gap).filter(|word| !word.is_empty()));
    let modules = plain.windows(2).filter(|pair| ["-m", "import", "from"].contains(&pair[0]));
    let modules = modules.flat_map(|pair| {
        [".py", "/__main__.py", "/__init__.py"].map(|file| pair[1].replace('.', "/") + file)
    });
    let quoted = text.lines().flat_map(shlex::Shlex::new).map(|w| w.trim_matches(is_gap).into());
    plain.iter().map(|&word| word.to_owned()).chain(modules).chain(quoted).collect()
}

/// What these words name from any of the folders.
fn paths<'a>(words: impl Iterator<Item = &'a String>, folders: &BTreeSet<PathBuf>) -> Vec<PathBuf> {
    // A path may begin with a variable for the project's folder, the user's or a plugin's.
    let names = words.flat_map(|word| [&**word, word.split_once('/').map_or("", |(_, rest)| rest)]);
    let paths = names.flat_map(|name| folders.iter().map(move |folder| folder.join(name)));
    paths.filter(|path| path.exists()).map(|path| real(&path)).collect()
}
