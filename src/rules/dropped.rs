//! The stops from places that a config named, and names no longer. A config is briefly absent or cut
//! short while it is saved, and that must lift nothing.
//!
//! `HOME/projects/PROJECT/places-1-KEY.json` lists the places with stops that one config has named.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::versions::Pass;
use super::{absence, last_good};
use crate::config::FILE_NAME;
use crate::disk;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Place {
    path: PathBuf,
    missing_since: Option<SystemTime>,
}

/// A config file as it was when this process read it. The file need not exist.
pub(super) struct ConfigFile {
    pub(super) path: PathBuf,
    read_at: SystemTime,
}

/// Whether this folder's `briefgate.toml` has listed stops that have not ended.
pub(crate) fn has_had_stops(root: &Path) -> bool {
    record(root, &root.join(FILE_NAME)).is_some_and(|path| path.exists())
}

impl ConfigFile {
    pub(super) fn new(path: PathBuf) -> Self {
        Self { path, read_at: SystemTime::now() }
    }

    /// Adds to `pass` the stops of earlier places that are not among those `listed` now, and stores
    /// the places. `waiting` says for how long they stay, if a listed place is absent and may be
    /// one of them.
    pub(super) fn keep_dropped(
        &self,
        root: &Path,
        listed: &[(&Path, bool)],
        waiting: Option<&'static str>,
        pass: &mut Pass,
    ) -> Option<()> {
        let record = record(root, &self.path)?;
        let read = || serde_json::from_slice(&std::fs::read(&record).ok()?).ok();
        let earlier: Vec<Place> = read().unwrap_or_default();
        let with_stops = listed.iter().filter(|(_, has_stops)| *has_stops);
        let mut places = Vec::from_iter(
            with_stops.map(|(path, _)| Place { path: path.into(), missing_since: None }),
        );

        let modified = absence::modified(&self.path);
        for place in earlier.iter().filter(|it| !listed.iter().any(|(path, _)| *path == it.path)) {
            let since = place.missing_since.max(modified.filter(|_| place.missing_since.is_some()));
            let since = since.unwrap_or_else(SystemTime::now);
            let remaining = match absence::remaining(since, &self.path) {
                _ if waiting.is_some() => waiting,
                None if modified > Some(self.read_at) => Some("until this gateway is restarted"),
                remaining => remaining,
            };
            let stops = last_good::read(&place.path).unwrap_or_default();
            if remaining.is_some() && !stops.is_empty() {
                places.push(Place { path: place.path.clone(), missing_since: Some(since) });
            } else {
                last_good::end_use(root, &place.path);
            }
            stops.iter().for_each(|stop| _ = pass.keep_for(remaining, stop, absence::NOT_LISTED));
        }
        if places != earlier {
            pass.has_changed_stops = true;
            match places.is_empty() {
                true => std::fs::remove_file(&record).ok()?,
                false => disk::replace(&record, &serde_json::to_vec(&places).ok()?).ok()?,
            }
        }
        Some(())
    }
}

fn record(root: &Path, config: &Path) -> Option<PathBuf> {
    Some(last_good::marks_of(root)?.join(format!("places-1-{}.json", last_good::key(config))))
}
