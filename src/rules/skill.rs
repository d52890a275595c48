//! The files beside a skill, which its text points to. They are not rules, and nothing but them can
//! be opened this way.

use std::path::Path;

use briefgate_gate::{Decoded, Rule, decode};
use walkdir::WalkDir;

use super::kinds::is_skill;
use super::read;

const MOST_FILES_LISTED: usize = 50;

/// The text of `file`, a path from the skill's folder. The error is written for the agent.
pub(crate) fn read_neighbour(
    root: &Path,
    skill: &Rule,
    file: &str,
    limit: usize,
) -> Result<String, String> {
    let skill_file = root.join(&skill.source);
    let folder = skill_file
        .parent()
        .filter(|_| is_skill(&skill_file))
        .and_then(|folder| folder.canonicalize().ok());
    let folder =
        folder.ok_or_else(|| format!("`{}` is not a skill, so it has no files.", skill.name))?;

    // Links and `..` are resolved before the check. A link in Markdown may end in an anchor.
    let real =
        [file, file.split('#').next().unwrap_or(file)].map(|file| folder.join(file).canonicalize());
    let path =
        real.into_iter().flatten().find(|path| inside(path, &folder).is_some() && path.is_file());
    let path = path.ok_or_else(|| {
        let files = WalkDir::new(&folder).sort_by_file_name().into_iter().flatten();
        let files = files.filter(|entry| entry.file_type().is_file());
        let names: Vec<String> = files
            .filter_map(|entry| inside(entry.path(), &folder))
            .take(MOST_FILES_LISTED)
            .collect();
        format!(
            "The skill `{}` has no such file in its folder. It has: {}.",
            skill.name,
            names.join(", ")
        )
    })?;
    let (bytes, failure) = read::beginning(&path, limit);
    if let Some((message, _)) = failure {
        return Err(message);
    }
    let Decoded { text, warning } = decode(&bytes).ok_or("That file is not text.")?;
    Ok(match warning {
        Some(warning) => format!("[{}]\n\n{text}", warning.in_file(file, "")),
        None => text,
    })
}

/// The path from `folder`, unless it lies outside or is hidden, as `.env` and `.git` are.
fn inside(path: &Path, folder: &Path) -> Option<String> {
    let relative = path.strip_prefix(folder).ok()?;
    let is_hidden = relative.iter().any(|part| part.as_encoded_bytes().starts_with(b"."));
    (!is_hidden).then(|| relative.to_string_lossy().into_owned())
}
