//! Which projects have state in briefgate's home, and removing that of the ones that are gone.
//!
//! `HOME/projects/PROJECT/` has a [`Record`] of where the project is, beside the marks of `last_good`
//! and an empty file for each client that has run our hook there. Only what comes back by itself
//! when the project is used again is ever removed.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::{Duration, SystemTime};

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::{cache, last_good};
use crate::disk;
use crate::os::{self, FileId};

const RECORD: &str = "project-1.json";
/// How long a project that may only be on a disk that is not mounted can stay away.
const LONGEST_ABSENCE: Duration = Duration::from_secs(14 * 24 * 60 * 60);
/// How long clearing up after projects that are gone may keep a hook waiting.
const BRIEF_PATIENCE: Duration = Duration::from_millis(250);

#[derive(PartialEq, Serialize, Deserialize)]
struct Record {
    root: PathBuf,
    /// The folder above the root, if both are on one disk. While that very folder is there, the
    /// disk is mounted, and a root that is missing has been removed.
    parent: Option<FileId>,
    missing_since: Option<SystemTime>,
}

/// Notes that a project has state. Each new one clears up after the old ones, so that their state
/// cannot pile up.
pub(super) fn note(root: &Path) {
    let Some(folder) = last_good::marks_of(root) else { return };
    let disk = |path: &Path| Some(os::file_id(path)?.disk);
    let parent = root.parent().and_then(os::file_id).filter(|id| Some(id.disk) == disk(root));
    let record = Record { root: root.to_owned(), parent, missing_since: None };
    if Record::read(&folder).as_ref() != Some(&record) && record.write(&folder).is_some() {
        forget_those_gone(BRIEF_PATIENCE);
    }
}

/// `doctor` asks about this, since a client may skip an installed hook without a word.
pub(crate) fn note_hook_run(root: &Path, client: &str) {
    if let Some(mark) = hook_mark(root, client).filter(|mark| !mark.exists()) {
        note(root);
        // A home that cannot be written is reported where it matters, for the conversations.
        _ = fs::write(mark, b"");
    }
}

pub(crate) fn has_hook_run(root: &Path, client: &str) -> bool {
    hook_mark(root, client).is_some_and(|mark| mark.exists())
}

fn hook_mark(root: &Path, client: &str) -> Option<PathBuf> {
    Some(last_good::marks_of(root)?.join(format!("hook-{client}")))
}

/// Looking at a dead network disk can hang, so this waits no longer than `patience`. What is left
/// undone is done the next time.
pub(super) fn forget_those_gone(patience: Duration) {
    let (done, waiting) = mpsc::sync_channel(1);
    _ = std::thread::Builder::new().spawn(move || done.send(sweep()));
    _ = waiting.recv_timeout(patience);
}

fn sweep() -> Option<()> {
    let (mut gone, mut staying) = (Vec::new(), Vec::new());
    for folder in last_good::projects()?.read_dir().ok()?.flatten().map(|entry| entry.path()) {
        match Record::read(&folder).or_else(|| Record::from_marks(&folder)) {
            Some(record) if record.is_gone(&folder) => gone.push((folder, record.root)),
            _ => staying.push(folder),
        }
    }
    if gone.is_empty() {
        return Some(());
    }
    let marks = staying.iter().flat_map(|folder| folder.read_dir()).flatten().flatten();
    let in_use: HashSet<OsString> = marks.map(|mark| mark.file_name()).collect();
    for (folder, root) in gone {
        last_good::remove_inside(&root, |mark| !in_use.contains(mark));
        cache::remove_all_of(&root);
        _ = fs::remove_dir_all(folder);
    }
    Some(())
}

impl Record {
    fn read(folder: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(folder.join(RECORD)).ok()?).ok()
    }

    /// For a project that was last used by a release that wrote no record.
    fn from_marks(folder: &Path) -> Option<Self> {
        Some(Self { root: last_good::root_of(folder)?, parent: None, missing_since: None })
    }

    /// It is not synced, since a hook may be waiting, and a lost record is written again.
    fn write(&self, folder: &Path) -> Option<()> {
        let path = folder.join(RECORD);
        disk::beside(&path, &serde_json::to_vec(self).ok()?).ok()?.persist(&path).ok().map(drop)
    }

    /// Also records when an absence begins or ends.
    fn is_gone(&self, folder: &Path) -> bool {
        let is_missing = self.root.try_exists().is_ok_and(|exists| !exists);
        let is_removed = || {
            self.parent.is_some()
                && self.parent == self.root.parent().and_then(os::file_id)
                && !self.root.is_symlink()
        };
        let absence = self.missing_since.and_then(|since| since.elapsed().ok()).unwrap_or_default();
        if is_missing && (is_removed() || absence > LONGEST_ABSENCE) {
            return true;
        }
        if is_missing != self.missing_since.is_some() {
            let missing_since = is_missing.then(SystemTime::now);
            Self { root: self.root.clone(), parent: self.parent, missing_since }.write(folder);
        }
        false
    }
}
