//! `find`, whose arguments are an expression. No folder is walked: what it finds is taken to be its
//! starting points, with the names that it asks for below them.

use super::listing::names_for;
use super::runs::Run;
use crate::effects::{Access, Extent, UNKNOWN};
use crate::limits::{Budget, Limit};
use crate::recorder::{AT_ANY_DEPTH, Mention};

/// Options and tests that leave out no file.
const UNSELECTIVE: &[&str] =
    &["-depth", "-xdev", "-mount", "-mindepth", "-type", "-print", "-print0", "-follow"];

pub(super) struct Search {
    pub(super) mentions: Vec<Mention>,
    pub(super) runs: Vec<Run>,
    pub(super) found: Vec<String>,
}

#[derive(Default)]
struct Expression<'a> {
    /// What `-name` and `-path` ask for. The second is a whole path.
    names: Vec<String>,
    paths: Vec<&'a str>,
    is_selective: bool,
    /// Whether it leaves some folders out, or stays near its starting points.
    is_confined: bool,
    deletes: bool,
    commands: Vec<&'a [String]>,
    written: Vec<&'a str>,
}

pub(super) fn search(words: &[String], budget: &Budget) -> Result<Search, Limit> {
    let is_option =
        |word: &&String| matches!(word.as_str(), "-H" | "-L" | "-P" | "-E" | "-x" | "--");
    let words = &words[1 + words[1..].iter().take_while(is_option).count()..];
    let is_start = |word: &&String| !word.starts_with(['-', '(', '!']);
    let (starts, words) = words.split_at(words.iter().take_while(is_start).count());
    let starts = starts.iter().map(String::as_str).chain(starts.is_empty().then_some("."));
    let expression = Expression::read(words);

    let mut mentions =
        Vec::from_iter(starts.clone().map(|start| Mention::new(start, Access::Name)));
    let mut found = Vec::from_iter(expression.paths.iter().map(|path| path.replace('*', UNKNOWN)));
    let between = if expression.is_confined { "/" } else { AT_ANY_DEPTH };
    for start in starts {
        for name in expression.names.iter().flat_map(|glob| names_for(glob)) {
            budget.spend_on_text(start.len() + name.len())?;
            found.push(format!("{start}{between}{}", name.replace('*', UNKNOWN)));
        }
        match (expression.is_selective, expression.names.len() + expression.paths.len()) {
            (false, _) => found.extend([start.to_owned(), format!("{start}/{UNKNOWN}")]),
            (true, 0) => found.push(format!("{start}/{UNKNOWN}")),
            (true, _) => {}
        }
    }
    mentions.extend(expression.written.iter().map(|path| Mention::new(path, Access::Write)));
    if expression.deletes {
        // `-delete` leaves a folder that still has files.
        let extent = if expression.names.is_empty() { Extent::Whole } else { Extent::Itself };
        mentions
            .extend(found.iter().map(|path| Mention::new(path, Access::Delete).reaching(extent)));
    }
    let mut runs = Vec::new();
    for command in expression.commands {
        let times = if command.iter().any(|word| word.contains("{}")) { found.len() } else { 1 };
        for path in found.iter().take(times) {
            runs.push(Run::with_marker_replaced(command, "{}", path, budget)?);
        }
    }
    Ok(Search { mentions, runs, found })
}

impl<'a> Expression<'a> {
    fn read(mut words: &'a [String]) -> Self {
        let mut expression = Self::default();
        let mut is_negated = false;
        while let [word, rest @ ..] = words {
            words = rest;
            let is_pruned = rest.get(1).is_some_and(|action| action == "-prune");
            let value = rest.first().map(String::as_str);
            match word.as_str() {
                "-exec" | "-execdir" | "-ok" | "-okdir" => {
                    let length =
                        rest.iter().take_while(|word| *word != ";" && *word != "+").count();
                    expression
                        .commands
                        .extend(Some(&rest[..length]).filter(|words| !words.is_empty()));
                    words = &rest[length..];
                }
                "-delete" => expression.deletes = true,
                "-fprint" | "-fprint0" | "-fprintf" | "-fls" => expression.written.extend(value),
                test if test.starts_with('-') && !UNSELECTIVE.contains(&test) => {
                    expression.is_selective = true;
                    let wanted = value.filter(|_| !is_negated && !is_pruned);
                    expression.is_confined |=
                        matches!(test, "-maxdepth" | "-prune" | "-path" | "-ipath");
                    match test {
                        "-name" => expression.names.extend(wanted.map(str::to_owned)),
                        "-iname" => {
                            let lower =
                                wanted.map(str::to_lowercase).filter(|it| Some(&**it) != wanted);
                            expression
                                .names
                                .extend(wanted.into_iter().map(str::to_owned).chain(lower));
                        }
                        "-path" | "-ipath" | "-wholename" => expression.paths.extend(wanted),
                        _ => {}
                    }
                }
                _ => {}
            }
            is_negated = word == "!" || word == "-not";
        }
        expression
    }
}
