//! Small files in briefgate's home, written so that no reader and no crash finds half of one.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;

use crate::os;

/// The folder for all that briefgate stores. It may not exist yet.
pub(crate) fn home() -> Result<PathBuf, &'static str> {
    let set = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let state =
        || set("XDG_STATE_HOME").or_else(|| Some(std::env::home_dir()?.join(".local/state")));
    (set("BRIEFGATE_HOME").or_else(|| Some(state()?.join("briefgate"))))
        .and_then(|folder| std::path::absolute(folder).ok())
        .ok_or("there is no home folder; set BRIEFGATE_HOME")
}

/// The folder for what can be worked out again, and so can be deleted at any moment.
pub(crate) fn cache() -> Option<PathBuf> {
    Some(home().ok()?.join("cache"))
}

/// What [`remember`] has put in the cache under this name.
pub(crate) fn recall<T: DeserializeOwned>(name: &str) -> Option<T> {
    postcard::from_bytes(&std::fs::read(cache()?.join(name)).ok()?).ok()
}

/// If this fails, the value is worked out again the next time, and that is all.
pub(crate) fn remember(name: &str, value: &impl Serialize) -> Option<()> {
    let path = cache()?.join(name);
    beside(&path, &postcard::to_stdvec(value).ok()?).ok()?.persist(&path).ok().map(drop)
}

/// Puts `bytes` at `path`, for this user alone, in one step.
pub(crate) fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let file = beside(path, bytes)?;
    file.as_file().sync_all()?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
}

/// A temporary file with `bytes`, in the folder of `path`, which is made if need be.
pub(crate) fn beside(path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(path);
    os::create_private_folder(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    Ok(file)
}
