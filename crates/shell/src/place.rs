//! Where a shell stands: its folder, and the branches that the line has switched to. A `cd` or a
//! switch may fail or be skipped, so at any point there is a short list of possible places.

use std::rc::Rc;
use std::sync::Arc;

use crate::path;
use crate::system::Checkout;

const MOST_PLACES: usize = 8;
/// Of `pushd`'s folders and of switches, the latest this many are kept.
const MOST_REMEMBERED: usize = 32;

#[derive(Debug, Clone)]
pub(crate) struct Place {
    pub(crate) folder: Arc<str>,
    /// Where `cd -` leads.
    pub(crate) previous_folder: Option<Arc<str>>,
    /// Where `popd` leads, the next one last.
    pub(crate) pushed_folders: Rc<[Arc<str>]>,
    pub(crate) switches: Rc<[Switch]>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Switch {
    /// The top folder of the working tree.
    pub(crate) top: Arc<str>,
    pub(crate) branch: Option<Arc<str>>,
    /// Where `git switch -` leads.
    pub(crate) previous_branch: Option<Arc<str>>,
}

impl Place {
    pub(crate) fn new(folder: &str) -> Self {
        let (pushed_folders, switches) = Default::default();
        Self { folder: folder.into(), previous_folder: None, pushed_folders, switches }
    }

    pub(crate) fn moved_to(&self, written: &str) -> Self {
        let folder = path::join(&self.folder, written);
        // No shell can enter a longer one.
        let folder =
            if folder.len() > path::LONGEST { Arc::clone(&self.folder) } else { folder.into() };
        Self { folder, previous_folder: Some(Arc::clone(&self.folder)), ..self.clone() }
    }

    pub(crate) fn with_folder_pushed(&self) -> Self {
        let pushed_folders = appended(self.pushed_folders.iter(), Arc::clone(&self.folder));
        Self { pushed_folders, ..self.clone() }
    }

    pub(crate) fn with_switch(&self, switch: Switch) -> Self {
        let top = Arc::clone(&switch.top);
        let elsewhere = self.switches.iter().filter(|earlier| earlier.top != top);
        Self { switches: appended(elsewhere, switch), ..self.clone() }
    }

    /// The line's latest switch in the working tree that the folder lies in.
    pub(crate) fn switch(&self, checkout: Option<&Checkout>) -> Option<&Switch> {
        let top_length = checkout.map_or(0, |checkout| checkout.top.len());
        let around = self.switches.iter().filter(|s| path::below(&self.folder, &s.top).is_some());
        around.filter(|switch| switch.top.len() >= top_length).max_by_key(|switch| switch.top.len())
    }
}

fn appended<'a, T: Clone + 'a>(items: impl Iterator<Item = &'a T>, last: T) -> Rc<[T]> {
    let items: Vec<T> = items.cloned().chain([last]).collect();
    items[items.len().saturating_sub(MOST_REMEMBERED)..].into()
}

/// The distinct places among these, which come likeliest first. If there are too many, the first
/// and the last are kept: those where nearly every step has succeeded, or nearly every one failed.
pub(crate) fn distinct(places: impl IntoIterator<Item = Place>) -> Vec<Place> {
    let mut distinct: Vec<Place> = Vec::new();
    for place in places {
        if !distinct
            .iter()
            .any(|kept| kept.folder == place.folder && kept.switches == place.switches)
        {
            if distinct.len() == MOST_PLACES {
                distinct.remove(MOST_PLACES / 2);
            }
            distinct.push(place);
        }
    }
    distinct
}

/// Where the shell may stand after a command, by how that ended. After `exit` both are empty.
#[derive(Debug, Clone, Default)]
pub(crate) struct Outcome {
    pub(crate) succeeded: Vec<Place>,
    pub(crate) failed: Vec<Place>,
}

impl Outcome {
    pub(crate) fn either_way(places: &[Place]) -> Self {
        Self { succeeded: places.to_vec(), failed: places.to_vec() }
    }

    pub(crate) fn at(place: &Place) -> Self {
        Self::either_way(std::slice::from_ref(place))
    }

    pub(crate) fn or(self, other: Self) -> Self {
        Self {
            succeeded: distinct(self.succeeded.into_iter().chain(other.succeeded)),
            failed: distinct(self.failed.into_iter().chain(other.failed)),
        }
    }

    pub(crate) fn negated(self) -> Self {
        Self { succeeded: self.failed, failed: self.succeeded }
    }

    pub(crate) fn places(self) -> Vec<Place> {
        distinct(self.succeeded.into_iter().chain(self.failed))
    }

    /// What a subshell that began at `before` leaves behind. Its folder ends with it, but a switch
    /// of branches is on the disk.
    pub(crate) fn seen_from(self, before: &[Place]) -> Self {
        let after = self.places();
        let is_old = |place: &Place| before.iter().any(|old| old.switches == place.switches);
        if after.iter().all(is_old) {
            return Self::either_way(before);
        }
        let switched = after.iter().flat_map(|new| {
            before.iter().map(|old| Place { switches: Rc::clone(&new.switches), ..old.clone() })
        });
        Self::either_way(&distinct(switched))
    }
}
