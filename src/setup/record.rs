//! Writing the changes, and the record that takes them back.
//!
//! The record is on disk before any file is touched, and each file is replaced in one step. So after
//! a kill every file is as it was or as it should be, and the record can tell which.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_128;

use super::diff::diff;
use super::{Change, NAME};
use crate::os;

const VERSION: u64 = 1;

/// One project's record, locked. It has secrets, so it is in our own folder rather than the project.
pub(crate) struct Record {
    root: PathBuf,
    path: PathBuf,
    stored: Stored,
    _lock: File,
}

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    version: u64,
    /// Of every run since the last undo, oldest first.
    changes: Vec<Change>,
    /// Those that were made for new files.
    folders: Vec<PathBuf>,
}

/// What undoing would do.
#[derive(Default)]
pub(crate) struct Undo {
    /// Each file with its text to be. `None` removes it.
    pub(crate) restored: Vec<(PathBuf, Option<String>)>,
    pub(crate) edited: Vec<Edited>,
    /// Files that stay as `init` wrote them, because an edited config still needs them.
    pub(crate) needed: Vec<PathBuf>,
}

pub(crate) struct Edited {
    pub(crate) path: PathBuf,
    /// From what `init` wrote to what is there now.
    pub(crate) diff: String,
    /// Where undoing leaves a copy of the file as it was, if there was one.
    pub(crate) copy: Option<PathBuf>,
    original: Option<String>,
}

impl Record {
    pub(crate) fn exists(root: &Path) -> bool {
        folder_for(root).is_ok_and(|folder| folder.join("record.json").exists())
    }

    pub(crate) fn open(root: &Path) -> Result<Self, String> {
        let folder = folder_for(root)?;
        let (path, lock_path) = (folder.join("record.json"), folder.with_extension("lock"));
        os::create_private_folder(&folder).map_err(cannot("create", &folder))?;
        let lock = File::create(&lock_path).and_then(|file| file.lock().map(|()| file));
        let _lock = lock.map_err(cannot("lock", &lock_path))?;

        let stored = match read(&path)?
            .map(|bytes| serde_json::from_slice::<Value>(&bytes).unwrap_or_default())
        {
            None => Stored { version: VERSION, ..Stored::default() },
            Some(json) => match (json["version"].as_u64(), Stored::deserialize(&json)) {
                (Some(VERSION), Ok(stored)) => stored,
                (Some(version), _) if version > VERSION => {
                    return Err(format!(
                        "{} is in format {version}, from a newer briefgate; upgrade",
                        path.display()
                    ));
                }
                _ => {
                    return Err(format!(
                        "{} is damaged; move it away to do without undoing",
                        path.display()
                    ));
                }
            },
        };
        Ok(Self { root: root.to_owned(), path, stored, _lock })
    }

    pub(crate) fn apply(&mut self, changes: &[Change]) -> Result<(), String> {
        for change in changes {
            let path = self.root.join(&change.path);
            if read(&path)?.as_deref() != change.before.as_deref().map(str::as_bytes) {
                return Err(format!(
                    "{} changed meanwhile, so nothing was written; run this again",
                    change.path.display()
                ));
            }
            // Somebody has taken an earlier run back by other means, such as git.
            let is_fresh =
                change.before.as_ref().is_none_or(|text| change.is_client && !text.contains(NAME));
            self.stored.changes.retain(|earlier| !is_fresh || earlier.path != change.path);
            let missing = change.path.ancestors().skip(1).filter(|f| !self.root.join(f).exists());
            self.stored.folders.extend(missing.map(Path::to_owned));
        }
        self.stored.changes.extend_from_slice(changes);
        self.save()?;
        for change in changes {
            replace(&self.root.join(&change.path), &change.after).map_err(|error| {
                format!("{error}; `briefgate init` goes on from here, and `briefgate init --undo` goes back")
            })?;
        }
        Ok(())
    }

    /// Clients come first, so that none is left pointing at a config that is gone.
    pub(crate) fn plan_undo(&self) -> Result<Undo, String> {
        let all = &self.stored.changes;
        let of = |path: &Path| all.iter().filter(|c| c.path == path).collect::<Vec<_>>();
        let mut paths: Vec<&Path> = all.iter().map(|change| change.path.as_path()).collect();
        paths.sort_by_key(|&path| (!of(path).iter().any(|change| change.is_client), path));
        paths.dedup();

        let (mut undo, mut is_in_use) = (Undo::default(), false);
        for path in paths {
            let changes = of(path);
            let (first, is_client) = (changes[0], changes.iter().any(|change| change.is_client));
            let now = read(&self.root.join(path))?;
            let is = |text: &Option<Vec<u8>>, other: Option<&String>| {
                text.as_deref() == other.map(String::as_bytes)
            };
            // Back through the runs, for as long as each left the file as the next found it.
            let mut text = now.clone();
            let mut reached = None;
            for change in changes.iter().rev() {
                if is(&text, Some(&change.after)) {
                    (text, reached) = (change.before.clone().map(String::into_bytes), Some(change));
                }
            }
            if is_in_use && !is_client {
                undo.needed.extend((!is(&now, first.before.as_ref())).then(|| path.to_owned()));
                continue;
            }
            undo.restored.extend(reached.map(|change| (path.to_owned(), change.before.clone())));
            if !is(&text, first.before.as_ref()) {
                let text = String::from_utf8_lossy(text.as_deref().unwrap_or_default());
                is_in_use |= is_client && text.contains(NAME);
                let earlier =
                    changes.iter().take_while(|c| reached.is_none_or(|r| !std::ptr::eq(**c, *r)));
                let written = earlier.last().unwrap_or(&first);
                let diff = diff(path, Some(&written.after), &text);
                let name = path.to_string_lossy().replace(['/', '\\', ':'], "_");
                let copy = first
                    .before
                    .as_ref()
                    .map(|_| self.path.with_file_name(format!("before{name}")));
                undo.edited.push(Edited {
                    path: path.to_owned(),
                    diff,
                    copy,
                    original: first.before.clone(),
                });
            }
        }
        Ok(undo)
    }

    pub(crate) fn undo(mut self, undo: &Undo) -> Result<(), String> {
        for (path, text) in &undo.restored {
            let path = self.root.join(path);
            match text {
                Some(text) => replace(&path, text)?,
                None => fs::remove_file(&path).map_err(cannot("remove", &path))?,
            }
        }
        for change in &self.stored.changes {
            _ = fs::remove_file(scratch_for(&self.root.join(&change.path)));
        }
        self.stored.folders.sort();
        // One that holds something else by now is not removed.
        self.stored
            .folders
            .iter()
            .rev()
            .for_each(|folder| _ = fs::remove_dir(self.root.join(folder)));

        for edited in &undo.edited {
            edited
                .copy
                .iter()
                .zip(&edited.original)
                .try_for_each(|(copy, text)| replace(copy, text))?;
        }
        let is_left = |path: &PathBuf| {
            undo.needed.contains(path) || undo.edited.iter().any(|e| e.path == *path)
        };
        self.stored.changes.retain(|change| is_left(&change.path));
        match self.path.parent().filter(|_| self.stored.changes.is_empty()) {
            Some(folder) => fs::remove_dir_all(folder).map_err(cannot("remove", folder)),
            None => self.save(),
        }
    }

    fn save(&self) -> Result<(), String> {
        let text = serde_json::to_string_pretty(&self.stored);
        replace(&self.path, &text.map_err(|error| cannot("write", &self.path)(error.into()))?)
    }
}

fn folder_for(root: &Path) -> Result<PathBuf, String> {
    let name = format!("{:032x}", xxh3_128(root.as_os_str().as_encoded_bytes()));
    Ok(crate::config::home()?.join("undo").join(name))
}

fn read(path: &Path) -> Result<Option<Vec<u8>>, String> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map(Some).map_err(cannot("read", path)),
    }
}

/// Its name is fixed, so that the next run finds one that a kill has left.
fn scratch_for(path: &Path) -> PathBuf {
    path.with_added_extension("briefgate-new")
}

/// The file keeps its permissions and, where we may set it, its owner.
fn replace(path: &Path, text: &str) -> Result<(), String> {
    let (scratch, folder) = (scratch_for(path), path.parent().unwrap_or(path));
    let write = || {
        fs::create_dir_all(folder)?;
        _ = fs::remove_file(&scratch);
        let old = fs::metadata(path).ok();
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(
            &mut options,
            if old.is_some() { 0o600 } else { 0o666 },
        );
        let mut file = options.write(true).create_new(true).open(&scratch)?;
        if let Some(old) = old {
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                _ = fchown(&file, Some(old.uid()), Some(old.gid()));
            }
            file.set_permissions(old.permissions())?;
        }
        file.write_all(text.as_bytes())?;
        file.sync_all()?;
        fs::rename(&scratch, path)?;
        // Not every system can sync a folder.
        _ = File::open(folder).and_then(|folder| folder.sync_all());
        Ok(())
    };
    write().inspect_err(|_| _ = fs::remove_file(&scratch)).map_err(cannot("write", path))
}

fn cannot(verb: &str, path: &Path) -> impl FnOnce(io::Error) -> String {
    move |error| format!("cannot {verb} {}: {error}", path.display())
}
