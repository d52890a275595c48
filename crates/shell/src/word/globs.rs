//! Pathname expansion: `src/*.rs`. Only the folders that the pattern spells out are listed.

use super::letter::{Letter, pattern_of, text_of};
use crate::effects::UNKNOWN;
use crate::limits::{Budget, Limit};
use crate::system::{Entry, System};
use crate::{path, wildcard};

/// The paths that a word matches, or the word itself if there are none.
pub(super) fn expand(
    word: &[Letter],
    folder: &str,
    system: &dyn System,
    budget: &Budget,
) -> Result<Vec<String>, Limit> {
    let text = text_of(word);
    if !has_wildcard(word) || text.contains(UNKNOWN) || text.len() > path::LONGEST {
        return Ok(vec![text]);
    }
    // Each is a match for the parts so far, with a slash after it.
    let mut matches = vec![String::new()];
    for part in word.split(|letter| letter.character() == Some('/')) {
        let (name, pattern) = (text_of(part), pattern_of(part));
        // Where `**` crosses folders, it also stands for none. Deeper ones are not walked.
        let mut longer = if pattern == "**" { matches.clone() } else { Vec::new() };
        for start in &matches {
            budget.spend_on_text(start.len())?;
            if !has_wildcard(part) {
                longer.push(format!("{start}{name}/"));
                continue;
            }
            let mut names = system.names_in(&path::join(folder, start), budget.steps_left());
            budget.spend(names.len() * (1 + pattern.len() / 16))?;
            names.retain(|found| name.starts_with('.') || !found.starts_with('.'));
            names.retain(|found| wildcard::matches(&pattern, found));
            names.sort_unstable();
            longer.extend(names.iter().map(|found| format!("{start}{found}/")));
        }
        matches = longer;
    }
    matches.retain_mut(|found| {
        found.pop();
        let entry = || system.entry(&path::join(folder, found));
        let wants_folder = found.ends_with('/');
        !found.is_empty() && entry().is_some_and(|entry| !wants_folder || entry == Entry::Folder)
    });
    Ok(if matches.is_empty() { vec![text] } else { matches })
}

fn has_wildcard(letters: &[Letter]) -> bool {
    let has = |wanted| {
        letters.contains(&Letter::Bare(wanted)) || letters.contains(&Letter::Expanded(wanted))
    };
    has('*') || has('?') || has('[') && has(']')
}
