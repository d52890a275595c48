//! The layout that the JSON and TOML writers share.

/// A list that would be longer than this on one line gets a line for each item.
pub(super) const LONGEST_LIST: usize = 80;

/// The length of the comment that `text` begins with.
pub(super) fn comment_length(text: &str) -> usize {
    let end = match text.strip_prefix("/*") {
        Some(inside) => inside.find("*/").map(|end| end + 4),
        None => text.find(['\r', '\n']),
    };
    end.unwrap_or(text.len())
}
