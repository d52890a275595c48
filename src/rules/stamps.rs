//! Telling whether rule files have changed, without reading them.

use std::hash::Hash;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use xxhash_rust::xxh3::Xxh3;

use crate::os;

/// The tick of a file system that counts in whole seconds.
const COARSE_TICK: Duration = Duration::from_secs(2);

/// A number that differs once any of the files is added, removed, replaced or changed.
///
/// `None` if one has changed so lately that it can change again and keep its times. That is within
/// `fine_tick`, unless its file system counts in whole seconds.
pub(super) fn of<'a>(
    files: impl IntoIterator<Item = &'a PathBuf>,
    fine_tick: Duration,
) -> Option<u128> {
    let now = SystemTime::UNIX_EPOCH.elapsed().ok()?;
    let (mut all, mut stamper) = (Xxh3::new(), os::Stamper::default());
    for path in files {
        let stamp = stamper.stamp(path);
        (path.as_os_str(), &stamp).hash(&mut all);
        let Some(os::Stamp { changed, .. }) = stamp else { continue };
        let tick = if changed.subsec_nanos() == 0 { COARSE_TICK } else { fine_tick };
        if now.abs_diff(changed) <= tick {
            return None;
        }
    }
    Some(all.digest128())
}
