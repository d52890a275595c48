//! What a program does with its words: the files that it touches, the commands that it runs, what
//! it prints, and the branch that it switches to. Nothing here knows the shell's grammar.

mod arguments;
mod branches;
mod files;
mod find;
mod implied;
mod listing;
mod output;
mod row;
mod runs;
mod sed;
mod setting;
mod table;

pub(crate) use arguments::{Arguments, Flag, Kind, Value};
pub(crate) use branches::{BranchChange, NewBranch};
pub(crate) use files::{filtered_to, paths_in_word};
pub(crate) use output::TEMPORARY_PATH;
pub(crate) use row::{Flags, Habit, Role};
pub(crate) use runs::Run;
pub(crate) use setting::Setting;
pub use table::subcommands_of;
pub(crate) use table::{name_of, names_of, row_of};

use crate::effects::UNKNOWN;
use crate::limits::Limit;
use crate::path;
use crate::recorder::Mention;

pub(crate) struct Behaviour {
    /// Relative to the folder that the program works in.
    pub(crate) mentions: Vec<Mention>,
    pub(crate) runs: Vec<Run>,
    /// What it prints itself, apart from what the commands that it runs print.
    pub(crate) output: String,
    pub(crate) branch_change: Option<BranchChange>,
}

/// The folder that a program works in when it is started in `folder`, as after `git -C app`.
pub(crate) fn working_folder(arguments: &Arguments<'_>, folder: &str) -> String {
    let enter = |folder: String, written| {
        Some(path::join(&folder, written))
            .filter(|path| path.len() <= path::LONGEST)
            .unwrap_or(folder)
    };
    arguments.with_role(Role::Folder).fold(folder.to_owned(), enter)
}

pub(crate) fn behaviour(
    arguments: &Arguments<'_>,
    setting: &Setting<'_>,
) -> Result<Behaviour, Limit> {
    if arguments.habit() == Habit::Find {
        let find::Search { mentions, runs, found } = find::search(arguments.words, setting.budget)?;
        let output = if runs.is_empty() { found.join("\n") + "\n" } else { UNKNOWN.to_owned() };
        return Ok(Behaviour { mentions, runs, output, branch_change: None });
    }
    let mut mentions = files::mentions(arguments, setting);
    mentions.extend(implied::writes(arguments));
    let branch_change = branches::change(arguments, setting, &mut mentions);
    let runs = runs::runs(arguments, setting)?;
    let output = if runs.is_empty() { output::printed(arguments, setting)? } else { String::new() };
    Ok(Behaviour { mentions, runs, output, branch_change })
}
