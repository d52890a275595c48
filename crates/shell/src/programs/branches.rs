//! The git commands that leave a working tree on another branch.

use super::arguments::Arguments;
use super::files::rewritten;
use super::row::{Habit, Role};
use super::setting::Setting;
use crate::effects::UNKNOWN;
use crate::path;
use crate::recorder::Mention;
use crate::system::Entry;

pub(crate) struct BranchChange {
    /// The path of a working tree that the command adds. `None` for the one that it runs in.
    pub(crate) new_worktree: Option<String>,
    pub(crate) branch: NewBranch,
}

pub(crate) enum NewBranch {
    Named(String),
    Previous,
    Detached,
}

/// `git checkout` restores files when it does not switch, and those are added to `mentions`.
pub(super) fn change(
    arguments: &Arguments<'_>,
    setting: &Setting<'_>,
    mentions: &mut Vec<Mention>,
) -> Option<BranchChange> {
    let operands = || arguments.operands().map(|operand| operand.text);
    let value = |flags| arguments.flag(flags).and_then(|flag| flag.value);
    let mut new_worktree = None;
    let name = match arguments.habit() {
        Habit::SwitchesBranch => {
            value("-c -C --create --force-create --orphan").or(operands().next())
        }
        Habit::Checkout => match restored_paths(arguments, setting) {
            paths if paths.is_empty() => value("-b -B --orphan").or(operands().next()),
            paths => {
                mentions.extend(
                    paths.iter().flat_map(|path| rewritten(path, Role::RewriteAll, setting)),
                );
                return None;
            }
        },
        Habit::ChecksOutRequest => value("-b --branch").or(Some(UNKNOWN)),
        Habit::Rebase => Some(operands().nth(1)?),
        Habit::RenamesBranch => match (operands().next(), operands().nth(1)) {
            (new, None) => new,
            (old, new) => new.filter(|_| old == setting.branch),
        },
        Habit::AddsWorktree => {
            let folder = operands().next()?;
            new_worktree = Some(path::join(setting.folder, folder));
            value("-b -B").or(operands().nth(1)).or(Some(path::file_name(folder)))
        }
        _ => return None,
    };
    let is_created = value("-b -B -c -C --create --force-create").is_some();
    let branch = match name {
        _ if arguments.flag("-d --detach").is_some() => NewBranch::Detached,
        None | Some("HEAD" | "@") => return None,
        Some("-" | "@{-1}") => NewBranch::Previous,
        // Tracking `origin/fix` makes the local branch `fix`.
        Some(remote) if !is_created && arguments.flag("-t --track").is_some() => {
            NewBranch::Named(remote.split_once('/').map_or(remote, |(_, name)| name).to_owned())
        }
        Some(name) => NewBranch::Named(name.to_owned()),
    };
    Some(BranchChange { new_worktree, branch })
}

/// Paths follow `--`, or a revision. A first operand that is on the disk is one too.
fn restored_paths<'a>(arguments: &Arguments<'a>, setting: &Setting<'_>) -> Vec<&'a str> {
    let dashes = arguments.flag("--").map(|flag| flag.word);
    let is_created = arguments.flag("-b -B --orphan").is_some();
    let paths = arguments.operands().enumerate().filter(|(position, operand)| match dashes {
        Some(dashes) => operand.word > dashes,
        None => !is_created && (*position > 0 || is_path(operand.text, setting)),
    });
    paths.map(|(_, operand)| operand.text).collect()
}

/// A name such as `fix/a.sql` could be either, but few branches end in an extension.
fn is_path(name: &str, setting: &Setting<'_>) -> bool {
    let extension = path::file_name(name).rsplit_once('.').map(|(_, extension)| extension);
    let has_extension =
        extension.is_some_and(|text| text.len() > 1 && text.chars().all(char::is_alphabetic));
    // Git prefers a branch to a folder of the same name.
    let is_branch =
        |top| setting.entry(&format!("{top}/.git/refs/heads/{name}")) == Some(Entry::File);
    (has_extension || name.contains('*') || setting.entry(name).is_some())
        && !setting.top_of_checkout.is_some_and(is_branch)
}
