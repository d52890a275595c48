//! The rules as one member sees them. Those of other groups are not in that set at all, so nothing
//! that is given the set can name them.

use std::num::NonZeroUsize;
use std::sync::{Arc, Weak};

use briefgate_gate::RuleSet;
use lru::LruCache;
use parking_lot::Mutex;

use crate::config::Member;

const MOST_VIEWS: NonZeroUsize = NonZeroUsize::new(64).unwrap();

/// A set for a member, and the whole one that it was made from.
type View = (Weak<RuleSet>, Arc<RuleSet>);

/// Views are keyed by the rules that they hide: each needs an index, and most members share one.
pub(super) struct Views(Mutex<LruCache<Vec<usize>, View>>);

impl Views {
    pub(super) fn new() -> Self {
        Self(Mutex::new(LruCache::sparse(MOST_VIEWS)))
    }

    fn of(&self, all: &Arc<RuleSet>, member: &Member) -> Arc<RuleSet> {
        let hidden = all.hidden_from(&member.groups);
        if hidden.is_empty() {
            return Arc::clone(all);
        }
        let mut views = self.0.lock();
        views.get(&hidden).and_then(|view| made_from(view, all)).unwrap_or_else(|| {
            let visible = Arc::new(all.hiding(&hidden));
            views.put(hidden, (Arc::downgrade(all), Arc::clone(&visible)));
            visible
        })
    }
}

/// The set that one session saw last, which spares it the search for hidden rules at each request.
#[derive(Default)]
pub(super) struct LatestView(Mutex<Option<View>>);

impl LatestView {
    pub(super) fn of(&self, all: &Arc<RuleSet>, member: &Member, views: &Views) -> Arc<RuleSet> {
        let mut latest = self.0.lock();
        latest.as_ref().and_then(|view| made_from(view, all)).unwrap_or_else(|| {
            let visible = views.of(all, member);
            *latest = Some((Arc::downgrade(all), Arc::clone(&visible)));
            visible
        })
    }
}

fn made_from((whole, visible): &View, all: &Arc<RuleSet>) -> Option<Arc<RuleSet>> {
    (whole.as_ptr() == Arc::as_ptr(all)).then(|| Arc::clone(visible))
}
