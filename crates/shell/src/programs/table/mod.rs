//! The table of common programs, written from their manuals. A row lists only what matters here:
//! which words are paths and what becomes of them, which are free text, and which are commands.

mod files;
mod git;
mod text;
mod tools;
mod wrappers;

use std::sync::LazyLock;

use foldhash::HashMap;

use super::row::{Program, Role, program};
use crate::path;

/// Stands in for a program that is not in the table. It may have subcommands.
pub(crate) static UNLISTED: Program = program("", &[Role::Guess])
    .options(&[(
        "--message --body --title --description --exclude --exclude-dir --extend-exclude --ignore --ignore-dir",
        Role::Text,
    )])
    .subcommands(&[])
    .hides_status();

static BY_NAME: LazyLock<HashMap<&str, &Program>> = LazyLock::new(|| {
    let rows =
        [files::ROWS, text::ROWS, git::ROWS, tools::ROWS, wrappers::ROWS].into_iter().flatten();
    rows.flat_map(|row| row.names.split(' ').map(move |name| (name, row))).collect()
});

/// A program's name in the word that starts a command: its file name, with no `.exe`, and with no
/// version such as `npx prisma@6` asks for. It is in lower case, as macOS and Windows ignore case.
pub(crate) fn name_of(word: &str) -> String {
    let name = path::file_name(word).to_ascii_lowercase();
    let name = name.split_once('@').filter(|(name, _)| !name.is_empty()).map_or(&*name, |s| s.0);
    name.strip_suffix(".exe").unwrap_or(name).to_owned()
}

/// The row for a name. `python3.13` has that of `python`.
pub(crate) fn row_of(name: &str) -> Option<&'static Program> {
    names_of(name).find_map(|name| BY_NAME.get(name)).copied()
}

/// A name, and the same with less of its version: `pip3.11`, `pip3` and `pip`.
pub(crate) fn names_of(name: &str) -> impl Iterator<Item = &str> {
    let plain = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let is_versioned = !BY_NAME.contains_key(name) && BY_NAME.contains_key(plain);
    let shorter = [name.split('.').next().unwrap_or(name), plain];
    [name].into_iter().chain(shorter.into_iter().filter(move |_| is_versioned))
}

/// The subcommands that the table knows of a program, which may have more.
pub fn subcommands_of(program: &str) -> impl Iterator<Item = &'static str> + Clone + use<> {
    let rows = row_of(program).and_then(|row| row.subcommands).unwrap_or_default();
    rows.iter().flat_map(|row| row.names.split(' '))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_program_has_two_rows() {
        let rows = [files::ROWS, text::ROWS, git::ROWS, tools::ROWS, wrappers::ROWS].concat();
        let names = rows.iter().flat_map(|row| row.names.split(' '));
        assert_eq!(names.count(), BY_NAME.len());
    }
}
