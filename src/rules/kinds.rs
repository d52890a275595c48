//! What a path's name says of its file, and how people are shown the path.

use std::ffi::OsStr;
use std::path::Path;

const EXTENSIONS: &[&str] = &["md", "mdc", "markdown"];
/// A rule has this one only under `.clinerules`.
const CLINE_EXTENSION: &str = "txt";
const BARE_NAMES: &[&str] = &[".cursorrules", ".windsurfrules", ".clinerules"];
pub(super) const SKILL: &str = "skill.md";
const SKIPPED_FOLDERS: &[&str] = &[".git", "node_modules", ".venv"];

pub(super) fn is_skill(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(SKILL))
}

pub(super) fn is_rule(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let is_cline_text =
        extension == CLINE_EXTENSION && path.iter().any(|part| part == ".clinerules");
    let is_editor_litter = name.starts_with(".#") || name.starts_with("._");
    !is_editor_litter
        && (EXTENSIONS.iter().any(|known| extension == *known)
            || BARE_NAMES.contains(&&*name)
            || is_cline_text)
}

/// Kubernetes keeps a mounted folder's real files under names that begin with two dots.
pub(super) fn is_skipped(folder: &OsStr) -> bool {
    SKIPPED_FOLDERS.iter().any(|name| folder == *name)
        || folder.as_encoded_bytes().starts_with(b"..")
}

pub(super) fn source(path: &Path, root: &Path) -> String {
    with_slashes(path.strip_prefix(root).unwrap_or(path))
}

pub(super) fn without_extension(path: &Path) -> String {
    with_slashes(&path.with_extension(""))
}

/// Names and sources are the same on every system.
pub(super) fn with_slashes(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}
