//! What a program prints, where that follows from its words and its input. It decides what a
//! substitution stands for, what a redirection adds to a file, and what a shell in a pipe runs.

use super::arguments::Arguments;
use super::listing::listed;
use super::row::{Habit, Prints, Role};
use super::sed;
use super::setting::Setting;
use crate::effects::UNKNOWN;
use crate::limits::{Budget, Limit};
use crate::system::Entry;
use crate::{escapes, path};

/// What `mktemp` makes.
pub(crate) const TEMPORARY_PATH: &str = "/tmp/\0";

pub(super) fn printed(arguments: &Arguments<'_>, setting: &Setting<'_>) -> Result<String, Limit> {
    let first = arguments.operands().next().map_or("", |operand| operand.text);
    let line = match arguments.prints() {
        Prints::Nothing => return Ok(String::new()),
        Prints::Matches if arguments.flag("-l --files-with-matches --files").is_none() => {
            return Ok(filtered(arguments, setting));
        }
        Prints::Matches | Prints::Paths => listed(arguments, setting)?.join("\n"),
        Prints::Input => return Ok(filtered(arguments, setting)),
        Prints::Echo => return Ok(echo(&arguments.words[1..])),
        Prints::Printf => return printf(&arguments.words[1..], setting.budget),
        Prints::Operands if !first.is_empty() => {
            let shown = arguments.operands().map(|operand| match setting.entry(operand.text) {
                Some(Entry::Folder) if arguments.flag("-d").is_none() => UNKNOWN,
                _ => operand.text,
            });
            shown.collect::<Vec<_>>().join("\n")
        }
        Prints::FileName => {
            let (name, suffix) = (path::file_name(first), arguments.with_role(Role::Value).next());
            suffix.and_then(|suffix| name.strip_suffix(suffix)).unwrap_or(name).to_owned()
        }
        Prints::ParentFolder => match first.trim_end_matches('/').rsplit_once('/') {
            Some((parent, _)) => if parent.is_empty() { "/" } else { parent }.to_owned(),
            None => if first.contains(UNKNOWN) { UNKNOWN } else { "." }.to_owned(),
        },
        Prints::AbsolutePath => path::join(setting.folder, first),
        Prints::TemporaryPath => TEMPORARY_PATH.to_owned(),
        Prints::TopOfCheckout => setting.top_of_checkout.unwrap_or(UNKNOWN).to_owned(),
        Prints::Branch if matches!(first, "" | "HEAD") => {
            setting.branch.unwrap_or(UNKNOWN).to_owned()
        }
        Prints::Unknown | Prints::Operands | Prints::Branch => UNKNOWN.to_owned(),
    };
    Ok(line + "\n")
}

/// A filter is taken to let everything through, which errs toward a stop.
fn filtered(arguments: &Arguments<'_>, setting: &Setting<'_>) -> String {
    let files =
        arguments.operands().filter(|value| matches!(value.role, Role::Read | Role::Search));
    let files = Vec::from_iter(files.filter(|file| !file.text.starts_with("/dev/")));
    let has_files = !files.is_empty();
    let has_input = !has_files || arguments.operands().any(|operand| operand.text == "-");
    let mut output = if has_input { setting.input.to_owned() } else { String::new() };
    output.extend(files.iter().filter_map(|file| setting.text_written_to(file.text)));
    if has_files {
        output.extend([UNKNOWN, "\n"]);
    }
    if arguments.habit() == Habit::Sed {
        output += &sed::read(arguments).added;
    }
    output
}

fn echo(words: &[String]) -> String {
    let is_flag = |word: &&String| {
        word.strip_prefix('-')
            .is_some_and(|rest| !rest.is_empty() && rest.chars().all(|c| "neE".contains(c)))
    };
    let (flags, text) = words.split_at(words.iter().take_while(is_flag).count());
    let has = |letter| flags.iter().any(|flag| flag.contains(letter));
    let text = if has('e') { escapes::decode(&text.join(" ")) } else { text.join(" ") };
    if has('n') { text } else { text + "\n" }
}

/// Widths and precisions are ignored.
fn printf(words: &[String], budget: &Budget) -> Result<String, Limit> {
    let words = match words {
        [option, _, rest @ ..] if option == "-v" => rest,
        _ => words,
    };
    let mut words = words.iter().skip_while(|word| *word == "--").map(String::as_str).peekable();
    let format = escapes::decode(words.next().unwrap_or_default());
    let mut output = String::new();
    // The format is used again until the words run out.
    loop {
        budget.spend_on_text(format.len())?;
        let (mut rest, mut has_taken_word) = (format.as_str(), false);
        while let Some((before, after)) = rest.split_once('%') {
            output += before;
            let mut after = after
                .trim_start_matches(|c: char| c.is_ascii_digit() || "-+ #.".contains(c))
                .chars();
            match after.next() {
                Some('%') | None => output.push('%'),
                Some(conversion) => {
                    let word = words.next().unwrap_or_default();
                    output +=
                        &if conversion == 'b' { escapes::decode(word) } else { word.to_owned() };
                    has_taken_word = true;
                }
            }
            rest = after.as_str();
        }
        output += rest;
        if !has_taken_word || words.peek().is_none() {
            return Ok(output);
        }
    }
}
