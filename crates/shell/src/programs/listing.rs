//! The paths that a search would list. No folder is walked: they are taken to be its starting
//! points, with the names that it asks for below them.

use super::arguments::Arguments;
use super::row::{Habit, Role};
use super::setting::Setting;
use crate::effects::UNKNOWN;
use crate::limits::Limit;
use crate::recorder::AT_ANY_DEPTH;
use crate::system::Entry;

/// As `grep -l`, `git ls-files` or `fd` would print them.
pub(super) fn listed(
    arguments: &Arguments<'_>,
    setting: &Setting<'_>,
) -> Result<Vec<String>, Limit> {
    let starts = (arguments.operands())
        .filter(|it| matches!(it.role, Role::Name | Role::Read | Role::Search | Role::Revision));
    let mut starts = Vec::from_iter(starts.map(|start| start.text));
    starts.extend(starts.is_empty().then_some("."));
    let globs = arguments.with_role(Role::Filter).filter(|glob| !glob.starts_with('!'));
    let mut names =
        Vec::from_iter(globs.flat_map(names_for).map(|name| name.replace('*', UNKNOWN)));
    if arguments.habit() == Habit::Fd {
        // Its pattern is a regex, which is most often a plain name.
        let plain =
            arguments.with_role(Role::Text).map(|regex| regex.replace(['^', '$', '\\'], ""));
        names.extend(plain.filter(|name| name.contains(char::is_alphanumeric)));
        let ending = arguments.flag("-e --extension").and_then(|flag| flag.value);
        names.extend(ending.map(|ending| format!("{UNKNOWN}.{ending}")));
    }
    let mut listed = Vec::new();
    for start in starts {
        setting
            .budget
            .spend_on_text(names.iter().map(|name| start.len() + name.len() + 16).sum())?;
        match setting.entry(start) {
            Some(Entry::File) => listed.push(start.to_owned()),
            _ if names.is_empty() => listed.push(format!("{start}/{UNKNOWN}")),
            _ => listed.extend(names.iter().map(|name| format!("{start}{AT_ANY_DEPTH}{name}"))),
        }
    }
    Ok(listed)
}

/// The names that a glob asks for. `.env*` asks for `.env` as much as for any longer one.
pub(super) fn names_for(glob: &str) -> impl Iterator<Item = &str> {
    let shortest = glob.strip_suffix('*').filter(|name| !name.is_empty() && !name.contains('*'));
    [glob].into_iter().chain(shortest)
}
