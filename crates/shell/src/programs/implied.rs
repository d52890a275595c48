//! The files that a program writes although none of its words is their path.

use super::arguments::Arguments;
use super::row::{Habit, Role};
use crate::effects::{Access, Extent};
use crate::path;
use crate::recorder::Mention;

const PACKED_ENDINGS: &[&str] = &[".gz", ".bz2", ".xz", ".lzma"];

pub(super) fn writes(arguments: &Arguments<'_>) -> Vec<Mention> {
    let write = |path: &str| Mention::new(path, Access::Write);
    let mut folders =
        arguments.values.iter().filter(|it| it.role == Role::Rewrite && !it.is_operand());
    let folder = folders.next().map(|folder| folder.text).filter(|it| it.len() <= path::LONGEST);
    let operands = || arguments.operands().map(|operand| operand.text);
    match arguments.habit() {
        Habit::Unpacks if folder.is_none() => vec![write(".").reaching(Extent::Part)],
        Habit::Downloads => {
            let paths = operands().filter_map(|address| {
                let address = address.split(['?', '#']).next()?.rsplit("://").next()?;
                Some(format!("{}/{}", folder.unwrap_or("."), address.rsplit_once('/')?.1))
            });
            paths.map(|path| write(&path)).collect()
        }
        Habit::Decompresses => {
            let unpacked =
                |name| PACKED_ENDINGS.iter().find_map(|end| str::strip_suffix(name, end));
            operands().filter_map(unpacked).map(write).collect()
        }
        Habit::Links if arguments.values.len() == 1 => {
            operands().map(path::file_name).map(write).collect()
        }
        _ => Vec::new(),
    }
}
