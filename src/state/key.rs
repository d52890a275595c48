//! The secret behind this user's receipts and mark. It is in a file so that they survive a restart, and
//! apart from the databases so that their troubles cannot touch it.

use std::io::{self, ErrorKind};
use std::path::Path;

use crate::disk;

/// 16 random bytes. The name ends with the format's version.
const FILE: &str = "receipt-key-1";

/// `None` if the system gives no random numbers. Then no hold can be released.
pub(super) fn load() -> Option<[u8; 16]> {
    let mut fresh = [0; 16];
    getrandom::fill(&mut fresh).ok()?;
    let stored =
        disk::home().map_err(io::Error::other).and_then(|home| keep(&home.join(FILE), fresh));
    Some(stored.unwrap_or_else(|error| {
        tracing::warn!("cannot keep {FILE}, so receipts will not survive a restart: {error}");
        fresh
    }))
}

/// The key at `path`, which is `fresh` if there was none.
fn keep(path: &Path, fresh: [u8; 16]) -> io::Result<[u8; 16]> {
    if !path.exists() {
        let file = disk::beside(path, &fresh)?;
        file.as_file().sync_all()?;
        match file.persist_noclobber(path) {
            Err(failure) if failure.error.kind() != ErrorKind::AlreadyExists => {
                return Err(failure.error);
            }
            _ => {}
        }
    }
    // A file that a crash has filled with zeros would be a key that anyone knows.
    match <[u8; 16]>::try_from(std::fs::read(path)?) {
        Ok(key) if key != [0; 16] => Ok(key),
        _ => disk::replace(path, &fresh).map(|()| fresh),
    }
}
