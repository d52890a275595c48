//! Writing the changes, and the record that takes them back.
//!
//! The record is on disk before any file is touched, and each file is replaced in one step. So after
//! a kill every file is as it was or as it should be, and the record can tell which.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_128;

use super::diff::{Author, diff};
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
    /// Where undoing leaves a copy of the file as it was, if there was one, and its text.
    pub(crate) copy: Option<(PathBuf, String)>,
}

impl Record {
    pub(crate) fn exists(root: &Path) -> bool {
        folder_for(root).is_ok_and(|folder| folder.join("record.json").exists())
    }

    pub(crate) fn open(root: &Path) -> Result<Self> {
        let folder = folder_for(root)?;
        let (path, lock_path) = (folder.join("record.json"), folder.with_extension("lock"));
        os::create_private_folder(&folder).map_err(cannot("create", &folder))?;
        let lock = File::create(&lock_path).and_then(|file| file.lock().map(|()| file));
        let _lock = lock.map_err(cannot("lock", &lock_path))?;

        let json = read(&path)?.map(|bytes| serde_json::from_slice(&bytes).unwrap_or(Value::Null));
        let shown = path.display();
        let stored = match json.map(|json| (json["version"].as_u64(), Stored::deserialize(json))) {
            None => Stored { version: VERSION, ..Stored::default() },
            Some((Some(VERSION), Ok(stored))) => stored,
            Some((Some(version), _)) if version > VERSION => {
                bail!("{shown} is in format {version}, from a newer briefgate; upgrade")
            }
            _ => bail!("{shown} is damaged; move it away to do without undoing"),
        };
        Ok(Self { root: root.to_owned(), path, stored, _lock })
    }

    pub(crate) fn apply(&mut self, changes: &[Change]) -> Result<()> {
        for change in changes {
            if !is(&read(&self.root.join(&change.path))?, change.before.as_ref()) {
                let path = change.path.display();
                bail!("{path} changed meanwhile, so nothing was written; run this again");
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
                anyhow!("{error}; `briefgate init` goes on from here, and `briefgate init --undo` goes back")
            })?;
        }
        Ok(())
    }

    /// Clients come first, so that none is left pointing at a config that is gone.
    pub(crate) fn plan_undo(&self) -> Result<Undo> {
        let mut by_path = BTreeMap::<&Path, Vec<&Change>>::new();
        self.stored.changes.iter().for_each(|c| by_path.entry(&c.path).or_default().push(c));
        let is_client = |changes: &[&Change]| changes.iter().any(|change| change.is_client);
        let mut files = Vec::from_iter(by_path);
        files.sort_by_key(|(_, changes)| !is_client(changes));

        let (mut undo, mut is_in_use) = (Undo::default(), false);
        for (path, changes) in files {
            let (original, mut text) = (changes[0].before.clone(), read(&self.root.join(path))?);
            if is_in_use && !is_client(&changes) {
                undo.needed.extend((!is(&text, original.as_ref())).then(|| path.to_owned()));
                continue;
            }
            // Back through the runs, for as long as each left the file as the next found it.
            let mut reached = changes.len();
            for (at, change) in changes.iter().enumerate().rev() {
                if is(&text, Some(&change.after)) {
                    (text, reached) = (change.before.clone().map(String::into_bytes), at);
                }
            }
            undo.restored.extend(changes.get(reached).map(|c| (path.to_owned(), c.before.clone())));
            if !is(&text, original.as_ref()) {
                let text = String::from_utf8_lossy(text.as_deref().unwrap_or_default());
                is_in_use |= is_client(&changes) && text.contains(NAME);
                let written = &changes[reached.saturating_sub(1)].after;
                let diff = diff(path, Some(written), &text, Author::User);
                let name =
                    format!("before{}", path.to_string_lossy().replace(['/', '\\', ':'], "_"));
                let copy = original.map(|text| (self.path.with_file_name(name), text));
                undo.edited.push(Edited { path: path.to_owned(), diff, copy });
            }
        }
        Ok(undo)
    }

    pub(crate) fn undo(mut self, undo: &Undo) -> Result<()> {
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
        for folder in self.stored.folders.iter().rev() {
            _ = fs::remove_dir(self.root.join(folder));
        }
        for (copy, text) in undo.edited.iter().flat_map(|edited| &edited.copy) {
            replace(copy, text)?;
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

    fn save(&self) -> Result<()> {
        let text = serde_json::to_string_pretty(&self.stored).map_err(io::Error::from);
        replace(&self.path, &text.map_err(cannot("write", &self.path))?)
    }
}

fn folder_for(root: &Path) -> Result<PathBuf> {
    let name = format!("{:032x}", xxh3_128(root.as_os_str().as_encoded_bytes()));
    Ok(crate::disk::home().map_err(anyhow::Error::msg)?.join("undo").join(name))
}

fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map(Some).map_err(cannot("read", path)),
    }
}

fn is(bytes: &Option<Vec<u8>>, text: Option<&String>) -> bool {
    bytes.as_deref() == text.map(String::as_bytes)
}

/// Its name is fixed, so that the next run finds one that a kill has left.
fn scratch_for(path: &Path) -> PathBuf {
    path.with_added_extension("briefgate-new")
}

/// The file keeps its permissions and, where we may set it, its owner.
fn replace(path: &Path, text: &str) -> Result<()> {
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

fn cannot(verb: &str, path: &Path) -> impl FnOnce(io::Error) -> anyhow::Error {
    move |error| anyhow!("cannot {verb} {}: {error}", path.display())
}
