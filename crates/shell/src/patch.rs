//! The files that a patch changes, and the lines that it adds to each.

use foldhash::HashMap;

use crate::effects::Access;
use crate::recorder::Mention;

/// The lines that name a file, with what becomes of it.
const HEADERS: &[(&str, Access)] = &[
    ("*** Add File:", Access::Write),
    ("*** Update File:", Access::Write),
    ("*** Delete File:", Access::Delete),
    ("rename from ", Access::Delete),
    ("rename to ", Access::Write),
    ("copy to ", Access::Write),
];

const BEGIN_PATCH: &str = "*** Begin Patch";

pub fn is_patch(text: &str) -> bool {
    [BEGIN_PATCH, "diff -", "--- "].iter().any(|start| text.trim_start().starts_with(start))
        && text.contains('\n')
}

pub(crate) fn mentions(patch: &str) -> Vec<Mention> {
    let is_unified = !patch.trim_start().starts_with(BEGIN_PATCH);
    let mut files: Vec<(&str, Access, String)> = Vec::new();
    let mut lines = patch.lines().peekable();
    let mut is_among_changes = false;
    while let Some(line) = lines.next() {
        // A header may be indented, except among changes, where a blank begins a line of context.
        let header = if !is_among_changes && line.trim_start().starts_with("*** ") {
            line.trim()
        } else {
            line
        };
        if header.starts_with("*** ") || header.starts_with("@@") {
            is_among_changes =
                ["@@", "*** Update", "*** Move"].iter().any(|it| header.starts_with(it));
        }
        let named = |(start, access): &(&str, Access)| Some((header.strip_prefix(start)?, *access));
        if let Some((name, access)) = HEADERS.iter().find_map(named) {
            files.push((name.trim(), access, String::new()));
        } else if let Some(name) = header.strip_prefix("*** Move to:") {
            files.last_mut().into_iter().for_each(|(_, access, _)| *access = Access::Delete);
            files.push((name.trim(), Access::Write, String::new()));
        } else if let Some(old) = line.strip_prefix("--- ").filter(|_| is_unified)
            && let Some(new) = lines.next_if(|next| next.starts_with("+++ "))
        {
            let (old, new) = (diff_name(old, "a/"), diff_name(&new[4..], "b/"));
            if old != new {
                let access = if new == "/dev/null" { Access::Delete } else { Access::Write };
                files.push((old, access, String::new()));
            }
            files.push((new, Access::Write, String::new()));
        } else if let (Some(added), Some((.., lines))) = (line.strip_prefix('+'), files.last_mut())
        {
            lines.extend([added, "\n"]);
        }
    }
    files
        .into_iter()
        .map(|(name, access, added)| Mention::new(name, access).adding(added))
        .collect()
}

/// A unified diff may quote a name, put a side's prefix before it, and follow it with a time.
fn diff_name<'a>(header: &'a str, side: &str) -> &'a str {
    let name = header.split('\t').next().unwrap_or_default().trim().trim_matches('"');
    name.strip_prefix(side).unwrap_or(name)
}

/// The lines of `new` that are left after each line of `old` has cancelled one that equals it.
pub(crate) fn added_lines(old: &str, new: &str) -> String {
    let mut kept: HashMap<&str, usize> = HashMap::default();
    old.lines().for_each(|line| *kept.entry(line).or_default() += 1);
    let mut added = String::new();
    for line in new.lines() {
        match kept.get_mut(line) {
            Some(count @ 1..) => *count -= 1,
            _ => added.extend([line, "\n"]),
        }
    }
    added
}
