//! Rules that have been parsed and indexed, on disk. A hook starts anew for every call, and has no
//! time to do that again. The cache can be deleted at any moment.
//!
//! A file begins with a stamp of all that went into it, this very program included, and a checksum.
//! So its format needs no other version.

use std::fs::{File, Metadata};
use std::hash::{Hash, Hasher};
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use briefgate_gate::{Problem, RuleSet};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::Loaded;
use super::find::{Found, Top};
use crate::config;
use crate::disk;
use crate::os;

/// A file that changed this lately can change again and keep its times. Some file systems count in
/// ticks of the kernel, and others in whole seconds.
const FINE_TICK: Duration = Duration::from_millis(20);
const COARSE_TICK: Duration = Duration::from_secs(2);
const LIFETIME: Duration = Duration::from_secs(14 * 24 * 60 * 60);
/// The stamp and the checksum.
const HEAD_BYTES: usize = 16 + 8;
const READ_SIZE: usize = 32 << 10;

pub(super) struct Cache {
    path: PathBuf,
    stamp: [u8; 16],
}

impl Cache {
    /// `None` while the files' times cannot be trusted. `settings` is all else that the rules depend on.
    pub(super) fn of(tops: &[Top], files: &[Found], settings: impl Hash) -> Option<Self> {
        let (mut name, mut stamp) = (Xxh3::new(), Xxh3::new());
        tops.iter().for_each(|top| top.path.hash(&mut name));
        settings.hash(&mut name);
        os::stamp(&std::env::current_exe().and_then(|program| program.metadata()).ok()?)
            .hash(&mut stamp);
        let now = SystemTime::UNIX_EPOCH.elapsed().ok()?;
        for found in files {
            (found.path.as_os_str(), &found.name).hash(&mut stamp);
            let own = os::stamp(&found.path.metadata().ok()?);
            own.hash(&mut stamp);
            let tick = if own.changed.subsec_nanos() == 0 { COARSE_TICK } else { FINE_TICK };
            if now.abs_diff(own.changed) <= tick {
                return None;
            }
        }
        let path = config::home().ok()?.join(format!("cache/rules-{:016x}", name.finish()));
        Some(Self { path, stamp: stamp.digest128().to_le_bytes() })
    }

    /// The file is never in memory whole: touching that much fresh memory takes longer than reading
    /// the file twice.
    pub(super) fn read(&self) -> Option<Loaded> {
        let mut file = BufReader::with_capacity(READ_SIZE, File::open(&self.path).ok()?);
        let (mut head, mut checksum) = ([0; HEAD_BYTES], Xxh3::new());
        file.read_exact(&mut head).ok()?;
        let expected = head.strip_prefix(&self.stamp)?;
        while let piece @ [_, ..] = file.fill_buf().ok()? {
            checksum.update(piece);
            let length = piece.len();
            file.consume(length);
        }
        if checksum.digest().to_le_bytes() != expected {
            return None;
        }
        // Room for the longest text in it, of which only what is used is touched.
        let mut room = vec![0; file.stream_position().ok()?.try_into().ok()?];
        file.seek(SeekFrom::Start(HEAD_BYTES as u64)).ok()?;
        let ((rules, problems), _): ((RuleSet, Vec<Problem>), _) =
            postcard::from_io((file, &mut room)).ok()?;
        Some(Loaded { rules: Arc::new(rules), problems })
    }

    /// If this fails, the next call is slow too, and that is all.
    pub(super) fn write(&self, loaded: &Loaded) -> Option<()> {
        let body = postcard::to_stdvec(&(&*loaded.rules, &loaded.problems)).ok()?;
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
