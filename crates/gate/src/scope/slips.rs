//! Items of a scope that are written in another notation: a regex or a shell's braces for a pattern,
//! say. Each kind is a row, with the likely meaning.

use briefgate_shell::subcommands_of;

use super::glob::Item;
use crate::problem::Severity::{self, Error, Warning};
use crate::problem::{Problem, nearest};

/// Subcommands with which a package's own scripts often begin, as in `yarn test:unit`.
const SCRIPT_NAMES: &[&str] = &["test", "publish"];

/// A test on the item as it is written, and the help. It is an error only if it can never match.
pub(super) type Slip = (Severity, fn(&str) -> bool, &'static str);

#[rustfmt::skip]
pub(super) const IN_COMMANDS: &[Slip] = &[
    (Error, |it| program(it).contains('(') || program(it).ends_with(":*"), "write the command's words alone, as in `git push`"),
    (Error, |it| it.starts_with('^') || it.contains(r"\s+") || it.contains(".*--"), "a pattern is words and not a regex: `git push --force`"),
    (Error, |it| program(it).contains('='), "begin with the program; for a variable, add `when: {command: NAME=}`"),
    (Error, |it| has_word(it, |word| is_group(word, "(|)") || is_group(word, "{,}")), "for either of two words, write `a|b`"),
    (Error, |it| has_word(it, |word| word.starts_with(['—', '–'])), "a flag begins with plain hyphens: `--force`"),
    (Error, rules_out_its_own_word, "it rules out a word that it asks for; remove one of the two"),
    (Warning, |it| has_word(it, |word| word.starts_with(['"', '\''])), "words are compared after the shell has removed their quotes, so leave those out"),
    (Warning, repeats_its_program, "`|` parts single words; list each command by itself: `[git push, git pull]`"),
    (Warning, ends_a_subcommand_with_a_colon, "further words are always allowed, so leave out the `:*`"),
];

#[rustfmt::skip]
pub(super) const IN_PATHS: &[Slip] = &[
    (Error, |it| it.contains('|') && it.contains('('), "for either of two names, write `{a,b}`"),
    (Error, |it| it.contains("/!("), "to leave files out, add a glob that starts with `!`"),
    (Warning, |it| it.contains("* ") && it.rsplit(' ').next().is_some_and(|last| last.contains('/')), "put commas between globs"),
    (Warning, |it| it.strip_suffix("/.*").is_some_and(|folder| folder.chars().all(char::is_alphanumeric)), "in a glob, `.*` is names that begin with a dot; for all files, write `**`"),
    (Warning, |it| matches!(it, "true" | "false"), r#"this key takes globs; for any file, write `["**"]`"#),
];

#[rustfmt::skip]
pub(super) const IN_TOOLS: &[Slip] = &[
    (Error, |it| it.contains('|'), "put commas between tools"),
    (Error, |it| it.starts_with("native:") || it == "native.shell", "write `native/shell`, with a slash"),
    (Warning, |it| it == "native" || it.starts_with("native."), "write `native/*` for all of a client's own tools, or one such as `native/shell`"),
    (Warning, |it| it.starts_with("builtin/") || it.starts_with("built-in/"), "a client's own tools are `native/shell` and the like"),
    (Warning, |it| matches!(it, "native/terminal" | "native/command" | "native/exec"), "did you mean `native/shell`?"),
];

#[rustfmt::skip]
pub(super) const IN_ADDS: &[Slip] = &[
    (Warning, |it| it.starts_with('/') && ["/i", "/g", "/gi"].iter().any(|end| it.ends_with(end)), "write the regex without slashes, and begin it with `(?i)` to ignore case"),
];

pub(super) const IN_BRANCH: &[Slip] = &[(
    Warning,
    |it| it.starts_with("origin/"),
    "write the local branch's name, without `origin/`",
)];

/// The first slip that each item has.
pub(super) fn slips<T>(items: &[Item<T>], slips: &[Slip]) -> Vec<Problem> {
    let problem = |Item { written, line, .. }: &Item<T>| {
        let &(severity, _, help) = slips.iter().find(|(_, has_it, _)| has_it(written))?;
        let verdict = if severity == Error { "can never match" } else { "is unlikely to match" };
        Some(Problem::new(severity, *line, format!("`{written}` {verdict}"), help))
    };
    items.iter().filter_map(problem).collect()
}

/// Our list of subcommands is not complete, so only two swapped letters count as a slip.
pub(super) fn misspelt_subcommand<T>(Item { written, line, .. }: &Item<T>) -> Option<Problem> {
    let word = written.split_whitespace().nth(1)?;
    let meant = nearest(word, subcommands_of(program(written)))?;
    let is_swapped =
        meant != word && meant.len() == word.len() && meant.chars().all(|it| word.contains(it));
    let help = format!("did you mean `{meant}`?");
    is_swapped.then(|| Problem::warning(*line, format!("`{written}` is unlikely to match"), help))
}

fn program(pattern: &str) -> &str {
    pattern.split_whitespace().next().unwrap_or_default()
}

fn has_word(pattern: &str, test: impl Fn(&str) -> bool) -> bool {
    pattern.split_whitespace().any(test)
}

/// Whether it is plain words between these three marks, as `{a,b}` is.
fn is_group(word: &str, marks: &str) -> bool {
    let inside = word.strip_prefix(&marks[..1]).and_then(|rest| rest.strip_suffix(&marks[2..]));
    inside.is_some_and(|it| it.contains(&marks[1..2]) && !it.contains([':', '*', '"']))
}

fn rules_out_its_own_word(pattern: &str) -> bool {
    let mut ruled_out = pattern.split_whitespace().filter_map(|word| word.strip_prefix('!'));
    // A flag can also be met by an abbreviation or a value, which `!` does not rule out.
    ruled_out
        .any(|word| word.len() == 2 && word.starts_with('-') && has_word(pattern, |it| it == word))
}

fn repeats_its_program(pattern: &str) -> bool {
    let is_program = |word: &str| word.rsplit_once('|').is_some_and(|it| it.1 == program(pattern));
    has_word(pattern, is_program)
}

fn ends_a_subcommand_with_a_colon(pattern: &str) -> bool {
    let word = pattern.split_whitespace().nth(1).and_then(|word| word.strip_suffix(":*"));
    subcommands_of(program(pattern)).any(|name| Some(name) == word && !SCRIPT_NAMES.contains(&name))
}
