//! Rules that have been parsed and indexed, on disk. A hook starts anew for every call, and has no
//! time to do that again. The cache can be deleted at any moment.
//!
//! A file begins with a stamp of all that went into it, this very program included, and a checksum.
//! So its format needs no other version.

use std::fs::{File, Metadata};
use std::hash::{Hash, Hasher};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use briefgate_gate::{Problem, RuleSet};
use memmap2::Mmap;
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::find::Top;
use super::{Loaded, aligned};
use crate::config;
use crate::disk;
use crate::os;

/// A file that changed this lately can change again and keep its times. Some file systems count in
/// ticks of the kernel, and others in whole seconds.
const FINE_TICK: Duration = Duration::from_millis(20);
const COARSE_TICK: Duration = Duration::from_secs(2);
const LIFETIME: Duration = Duration::from_secs(14 * 24 * 60 * 60);

pub(super) struct Cache {
    path: PathBuf,
    stamp: [u8; 16],
}

impl Cache {
    /// `None` while the files' times cannot be trusted. `settings` is all else that the rules depend on.
    pub(super) fn of(tops: &[Top], files: &[(PathBuf, &Top)], settings: impl Hash) -> Option<Self> {
        let (mut name, mut stamp) = (Xxh3::new(), Xxh3::new());
        (tops, settings).hash(&mut name);
        os::stamp(&std::env::current_exe().and_then(|program| program.metadata()).ok()?)
            .hash(&mut stamp);
        let now = SystemTime::UNIX_EPOCH.elapsed().ok()?;
        let mut stamper = os::Stamper::default();
        for (path, top) in files {
            let own = stamper.stamp(path)?;
            (path.as_os_str(), top.path.as_os_str(), &own).hash(&mut stamp);
            let tick = if own.changed.subsec_nanos() == 0 { COARSE_TICK } else { FINE_TICK };
            if now.abs_diff(own.changed) <= tick {
                return None;
            }
        }
        let path = config::home().ok()?.join(format!("cache/rules-{:016x}", name.finish()));
        Some(Self { path, stamp: stamp.digest128().to_le_bytes() })
    }

    /// The rules point into the file, which stays in memory until the process ends.
    pub(super) fn read(&self) -> Option<Loaded> {
        let bytes = map(&File::open(&self.path).ok()?).ok()?;
        let (checksum, body) = bytes.strip_prefix(&self.stamp)?.split_first_chunk()?;
        if xxh3_64(body).to_le_bytes() != *checksum {
            return None;
        }
        let (rules, problems): (RuleSet, Vec<Problem>) = aligned::from_bytes(body).ok()?;
        Some(Loaded { rules: Arc::new(rules), problems })
    }

    /// If this fails, the next call is slow too, and that is all.
    pub(super) fn write(&self, loaded: &Loaded) -> Option<()> {
        let body = aligned::to_bytes(&(&*loaded.rules, &loaded.problems)).ok()?;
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

/// Reading 2 MB into fresh memory takes seven times as long, a quarter of all that a hook may take.
#[expect(unsafe_code, reason = "mapping a file is safe only while nobody writes to it")]
fn map(file: &File) -> io::Result<&'static [u8]> {
    // SAFETY: a cache is in the user's private folder. It is complete before it gets its name, and is
    // then only ever replaced or deleted, which leaves a mapping as it is.
    let mapping = unsafe { Mmap::map(file) }?;
    Ok(Box::leak(Box::new(mapping)))
}
