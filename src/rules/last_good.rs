//! The last good version of each rule that holds, asks or denies, on disk, so that it serves across
//! restarts while its file is broken.
//!
//! `HOME/kept/KEY.json` has the versions from one place, that is, one folder or file of rules.
//! Projects may share a place, so each marks its use with an empty `HOME/projects/PROJECT/KEY.json`.

use std::ffi::{OsStr, OsString};
use std::fs::DirEntry;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use super::found::FoundFile;
use crate::disk;

const VERSION: u32 = 1;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct LastGood {
    #[serde(flatten)]
    pub(super) found: FoundFile,
    pub(super) text: String,
    /// When its file was first seen to be gone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) missing_since: Option<SystemTime>,
}

impl LastGood {
    /// The same text and overrides, under the name that its file has now.
    pub(super) fn in_place_of(self, found: FoundFile) -> Self {
        let found = FoundFile { overrides: self.found.overrides, ..found };
        Self { found, text: self.text, missing_since: None }
    }
}

#[derive(Serialize, Deserialize)]
struct File {
    version: u32,
    /// The project that stored them, for a person who reads the file.
    root: String,
    place: String,
    rules: Vec<LastGood>,
}

/// The error is the path of a file that is there and cannot be used.
pub(super) fn read(place: &Path) -> Result<Vec<LastGood>, PathBuf> {
    let Some(path) = path_for(place) else { return Ok(Vec::new()) };
    match std::fs::read(&path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(Vec::new())
        }
        read => read.ok().and_then(|bytes| parse(&bytes)).map(|file| file.rules).ok_or(path),
    }
}

pub(super) fn write(root: &Path, place: &Path, rules: Vec<LastGood>) -> std::io::Result<()> {
    let path = path_for(place).ok_or_else(|| std::io::Error::other("there is no home folder"))?;
    if rules.is_empty() {
        return std::fs::remove_file(path).or(Ok(()));
    }
    let [root, place] = [root, place].map(|path| path.to_string_lossy().into_owned());
    disk::replace(
        &path,
        &serde_json::to_vec_pretty(&File { version: VERSION, root, place, rules })?,
    )
}

/// Notes that a project uses a place, if that has such rules, and returns whether it has.
pub(super) fn note_use(root: &Path, place: &Path) -> bool {
    let is_kept = path_for(place).is_some_and(|path| path.exists());
    let mark = marks_of(root).map(|marks| marks.join(file_name(place)));
    if let Some(mark) = mark.filter(|mark| is_kept && !mark.exists()) {
        // If the home cannot be written, storing the versions has already reported that.
        _ = disk::replace(&mark, b"");
    }
    is_kept
}

pub(super) fn end_use(root: &Path, place: &Path) {
    _ = marks_of(root).map(|marks| std::fs::remove_file(marks.join(file_name(place))));
}

/// The places from which a project has had such rules, for when its config cannot say.
pub(crate) fn places_of(root: &Path) -> Vec<PathBuf> {
    let files = marks_of(root).map(|marks| marked_in(&marks)).unwrap_or_default();
    files.into_iter().map(|(_, file)| file.place.into()).collect()
}

/// The project that a folder of marks belongs to, if it has stored any of those rules itself.
pub(super) fn root_of(marks: &Path) -> Option<PathBuf> {
    let mut roots = marked_in(marks).into_iter().map(|(_, file)| PathBuf::from(file.root));
    roots.find(|root| marks.ends_with(key(root)))
}

/// Removes the versions from the places inside a project that is gone, if their marks are unused.
pub(super) fn remove_inside(root: &Path, is_unused: impl Fn(&OsStr) -> bool) -> Option<()> {
    for (name, file) in marked_in(&marks_of(root)?) {
        if Path::new(&file.place).starts_with(root) && is_unused(&name) {
            _ = std::fs::remove_file(folder()?.join(name));
        }
    }
    Some(())
}

/// Each mark's name, and the file that it stands for.
fn marked_in(marks: &Path) -> Vec<(OsString, File)> {
    let read = |mark: DirEntry| {
        let file = parse(&std::fs::read(folder()?.join(mark.file_name())).ok()?)?;
        Some((mark.file_name(), file))
    };
    marks.read_dir().into_iter().flatten().flatten().filter_map(read).collect()
}

fn parse(bytes: &[u8]) -> Option<File> {
    serde_json::from_slice(bytes).ok().filter(|file: &File| file.version == VERSION)
}

fn folder() -> Option<PathBuf> {
    Some(disk::home().ok()?.join("kept"))
}

fn path_for(place: &Path) -> Option<PathBuf> {
    Some(folder()?.join(file_name(place)))
}

pub(super) fn projects() -> Option<PathBuf> {
    Some(disk::home().ok()?.join("projects"))
}

pub(super) fn marks_of(root: &Path) -> Option<PathBuf> {
    Some(projects()?.join(key(root)))
}

fn file_name(place: &Path) -> String {
    key(place) + ".json"
}

/// A file name for a path. It is the same with or without a slash at the path's end.
pub(super) fn key(path: &Path) -> String {
    format!("{:032x}", xxh3_128(path.components().as_path().as_os_str().as_encoded_bytes()))
}
