//! The commands and scripts that a wrapper or a shell runs.

use super::arguments::Arguments;
use super::listing::listed;
use super::row::{Habit, Role};
use super::setting::Setting;
use crate::effects::UNKNOWN;
use crate::limits::{Budget, Limit};

/// Paths at which a shell finds its input, or what a `<(…)` prints.
const INPUTS: &[&str] = &["/dev/stdin", "/dev/fd/0", "/dev/fd/63"];

pub(crate) enum Run {
    /// A program and its arguments, perhaps after assignments for its environment.
    Words(Vec<String>),
    /// Text for a shell, and that shell's `$0`, `$1` and so on.
    Script(String, Vec<String>),
    /// A script that is the command's input.
    Input(Vec<String>),
}

pub(super) fn runs(arguments: &Arguments<'_>, setting: &Setting<'_>) -> Result<Vec<Run>, Limit> {
    let mut runs = Vec::from_iter(git_alias(arguments).or_else(|| new_script(arguments, setting)));
    let is_shell = matches!(arguments.habit(), Habit::Shell | Habit::RemoteShell);
    for value in arguments.values.iter().filter(|value| value.role.takes_the_rest()) {
        let after = &arguments.words[value.word + 1..];
        let words = || -> Vec<String> {
            [value.text.to_owned()].into_iter().chain(after.iter().cloned()).collect()
        };
        match value.role {
            Role::Command if arguments.habit() == Habit::Xargs => {
                runs.extend(xargs(words(), arguments, setting)?)
            }
            Role::Command if arguments.habit() == Habit::Fd => {
                let mut words = words();
                words.extend(
                    (!words.iter().any(|word| word.contains("{}"))).then(|| "{}".to_owned()),
                );
                for path in listed(arguments, setting)? {
                    runs.push(Run::with_marker_replaced(&words, "{}", &path, setting.budget)?);
                }
            }
            Role::Script if value.is_operand() && arguments.habit() == Habit::RunsEach => {
                runs.extend(
                    arguments.operands().map(|it| Run::Script(it.text.to_owned(), Vec::new())),
                );
            }
            Role::CommandFile if is_shell && INPUTS.contains(&value.text) => {
                runs.push(Run::Input(words()))
            }
            Role::Command | Role::CommandFile => runs.push(Run::Words(words())),
            Role::Script if value.is_operand() => {
                runs.push(Run::Script(value.text.to_owned(), after.to_vec()))
            }
            Role::Script => runs.push(Run::Script(value.text.to_owned(), Vec::new())),
            _ => runs.push(Run::Script(words().join(" "), Vec::new())),
        }
    }
    if is_shell && runs.is_empty() {
        let operands = arguments.operands().map(|operand| operand.text.to_owned());
        runs.push(Run::Input([UNKNOWN.to_owned()].into_iter().chain(operands).collect()));
    }
    Ok(runs)
}

/// With `-I`, each line of the input takes the place of a marker. Otherwise its words are appended.
fn xargs(
    mut words: Vec<String>,
    arguments: &Arguments<'_>,
    setting: &Setting<'_>,
) -> Result<Vec<Run>, Limit> {
    let given = arguments.flag("-I -J").and_then(|flag| flag.value);
    let Some(marker) =
        given.or(arguments.flag("-i --replace").map(|_| "{}")).filter(|m| !m.is_empty())
    else {
        setting.budget.spend_on_text(setting.input.len() * 8)?;
        words.extend(
            setting.input.split_whitespace().map(|word| word.trim_matches(['"', '\'']).to_owned()),
        );
        return Ok(vec![Run::Words(words)]);
    };
    let lines = setting.input.lines().chain(setting.input.is_empty().then_some(UNKNOWN));
    lines.map(|line| Run::with_marker_replaced(&words, marker, line, setting.budget)).collect()
}

impl Run {
    pub(super) fn with_marker_replaced(
        words: &[String],
        marker: &str,
        replacement: &str,
        budget: &Budget,
    ) -> Result<Self, Limit> {
        let replace = |word: &String| {
            budget.spend_on_text(word.len() + word.matches(marker).count() * replacement.len())?;
            Ok(word.replace(marker, replacement))
        };
        words.iter().map(replace).collect::<Result<_, _>>().map(Self::Words)
    }
}

/// A shell script that the line itself has written.
fn new_script(arguments: &Arguments<'_>, setting: &Setting<'_>) -> Option<Run> {
    let name = arguments.words.first()?;
    let text = setting.text_written_to(name)?;
    let interpreter = text.lines().next().filter(|line| line.starts_with("#!"));
    let is_shell = interpreter.unwrap_or(name).split(' ').any(|word| word.ends_with("sh"));
    is_shell.then(|| Run::Script(text.to_owned(), arguments.words.to_vec()))
}

/// `git -c alias.up='push -f' up` runs `git push -f`. An alias that starts with `!` is a script.
fn git_alias(arguments: &Arguments<'_>) -> Option<Run> {
    let used = arguments.operands().next().filter(|_| arguments.program.names == "git")?;
    let mut settings =
        arguments.flags.iter().filter(|flag| flag.is("-c")).filter_map(|flag| flag.value);
    let alias = settings
        .find_map(|set| set.strip_prefix("alias.")?.strip_prefix(used.text)?.strip_prefix('='))?;
    let command = alias.strip_prefix('!').map_or_else(|| format!("git {alias}"), str::to_owned);
    Some(Run::Script(format!("{command} \"$@\""), arguments.words[used.word..].to_vec()))
}
