//! Rules that have been parsed and indexed, on disk. A hook starts anew for every call, and has no
//! time to do that again. The cache can be deleted at any moment.
//!
//! A file begins with a stamp of all that went into it, this very program included, and a checksum.
//! So its format needs no other version.

use std::fs::{File, Metadata};
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use briefgate_gate::{Problem, RuleSet};
use memmap2::Mmap;
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::find::SearchPath;
use super::{last_good, stamps};
use crate::disk;
use crate::os;

/// Most file systems count time in ticks of the kernel, which are no longer than this.
const FINE_TICK: Duration = Duration::from_millis(20);
const LIFETIME: Duration = Duration::from_secs(14 * 24 * 60 * 60);

pub(super) struct Cache {
    path: PathBuf,
    stamp: [u8; 16],
}

impl Cache {
    /// `None` while the files' times cannot be trusted. `settings` is all else that the rules depend on.
    pub(super) fn of(
        root: &Path,
        search_paths: &[SearchPath],
        files: &[(PathBuf, &SearchPath)],
        settings: impl Hash,
    ) -> Option<Self> {
        let (mut name, mut stamp) = (Xxh3::new(), Xxh3::new());
        (Vec::from_iter(search_paths.iter().map(|it| &it.path)), settings).hash(&mut name);
        os::stamp(&std::env::current_exe().and_then(|program| program.metadata()).ok()?)
            .hash(&mut stamp);
        stamps::of(files.iter().map(|(path, _)| path), FINE_TICK)?.hash(&mut stamp);
        let path = disk::cache()?.join(format!("{}{:016x}", prefix(root), name.finish()));
        Some(Self { path, stamp: stamp.digest128().to_le_bytes() })
    }

    /// The rules point into the file, which stays mapped until the process ends.
    pub(super) fn read(&self) -> Option<(RuleSet, Vec<Problem>)> {
        let bytes = map(&self.path).ok()?;
        let (checksum, body) = bytes.strip_prefix(&self.stamp)?.split_first_chunk()?;
        if xxh3_64(body).to_le_bytes() != *checksum {
            return None;
        }
        let (consulted, stamp, cached): (Vec<PathBuf>, u128, _) =
            postcard::from_bytes(body).ok()?;
        (stamps::of(&consulted, FINE_TICK) == Some(stamp)).then_some(cached)
    }

    /// `consulted` are the further files that the rules depend on, which were read after `began`. If
    /// this fails, the next call is slow too, and that is all.
    pub(super) fn write(
        &self,
        rules: &RuleSet,
        problems: &[Problem],
        (consulted, began): (&[PathBuf], Instant),
    ) -> Option<()> {
        let stamp = stamps::of(consulted, FINE_TICK + began.elapsed())?;
        let body = postcard::to_stdvec(&(consulted, stamp, (rules, problems))).ok()?;
        let bytes = [&self.stamp[..], &xxh3_64(&body).to_le_bytes(), &body].concat();
        disk::beside(&self.path, &bytes).ok()?.persist(&self.path).ok()?;

        let is_old = |file: Metadata| {
            file.modified().is_ok_and(|at| at.elapsed().is_ok_and(|age| age > LIFETIME))
        };
        for entry in self.path.parent()?.read_dir().ok()?.flatten() {
            if entry.metadata().is_ok_and(is_old) {
                _ = std::fs::remove_file(entry.path());
            }
        }
        Some(())
    }
}

/// Removes the caches of a project that is gone.
pub(super) fn remove_all_of(root: &Path) -> Option<()> {
    let prefix = prefix(root);
    for entry in disk::cache()?.read_dir().ok()?.flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes()) {
            _ = std::fs::remove_file(entry.path());
        }
    }
    Some(())
}

/// What the names of a project's caches begin with.
fn prefix(root: &Path) -> String {
    format!("rules-{}-", last_good::key(root))
}

/// Reading the cache into fresh memory costs a page fault for every 4 KB. With 100 rules of 4 KB,
/// reading and decoding it made a whole hook call 1.3 times as slow as mapping it does.
#[expect(unsafe_code, reason = "mapping a file is safe only while nobody writes to it")]
fn map(path: &Path) -> std::io::Result<&'static [u8]> {
    let file = File::open(path)?;
    // SAFETY: a cache is in the user's private folder. It is complete before it gets its name, and is
    // then only ever replaced or deleted, which leaves a mapping as it is.
    let mapping = unsafe { Mmap::map(&file) }?;
    Ok(Box::leak(Box::new(mapping)))
}
