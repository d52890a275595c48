//! Paths as text. A normalised path starts with `/`, and has no `.`, no `..` and no final slash.

use crate::effects::UNKNOWN;

/// No system opens a longer path.
pub(crate) const LONGEST: usize = 4096;

/// The normalised path that `written` names when it is read in `folder`, which is normalised.
pub fn join(folder: &str, written: &str) -> String {
    let mut path = start(folder, written);
    parts(written).for_each(|part| step(&mut path, part));
    if path.is_empty() { "/".to_owned() } else { path }
}

/// What follows `folder` in `path`, with no leading slash, if the path is that folder or lies in it.
pub fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder.trim_end_matches('/'))?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

pub(crate) fn file_name(written: &str) -> &str {
    parts(written).next_back().unwrap_or(written)
}

/// A path that begins with unknown text may be anywhere, so it is not placed in the folder.
pub(crate) fn is_absolute(written: &str) -> bool {
    let has_drive =
        matches!(written.as_bytes(), [b'A'..=b'Z' | b'a'..=b'z', b':', b'/' | b'\\', ..]);
    written.starts_with(['/', '\\']) || written.starts_with(UNKNOWN) || has_drive
}

/// Where reading `written` begins. The top folder is the empty text here.
pub(crate) fn start(folder: &str, written: &str) -> String {
    if is_absolute(written) { String::new() } else { folder.trim_end_matches('/').to_owned() }
}

pub(crate) fn parts(written: &str) -> impl DoubleEndedIterator<Item = &str> {
    written.split(['/', '\\']).filter(|part| !matches!(*part, "" | "."))
}

pub(crate) fn step(path: &mut String, part: &str) {
    match part.as_bytes() {
        b".." => path.truncate(path.rfind('/').unwrap_or(0)),
        [_, b':'] if path.is_empty() => path.extend(["/", &part.to_ascii_uppercase()]),
        _ => path.extend(["/", part]),
    }
}
