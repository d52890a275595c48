//! The rules as a running gateway sees them: always the latest set that loaded.

use std::sync::Arc;

use briefgate_gate::{Problem, RuleSet};
use parking_lot::Mutex;
use tokio::sync::watch;

#[derive(Clone)]
pub(crate) struct Live(pub(super) watch::Receiver<Arc<RuleSet>>, pub(super) Problems);

/// What the latest load found wrong.
pub(super) type Problems = Arc<Mutex<Vec<Problem>>>;

impl Live {
    /// Rules that never change.
    pub(crate) fn fixed(rules: Arc<RuleSet>) -> Self {
        Self(watch::channel(rules).1, Problems::default())
    }

    /// The set as it is now. Before [`Self::loaded`] returns it may be incomplete, but it has the
    /// instructions, and is empty only if there are no rules.
    pub(crate) fn current(&self) -> Arc<RuleSet> {
        Arc::clone(&self.0.borrow())
    }

    pub(crate) fn problems(&self) -> Vec<Problem> {
        self.1.lock().clone()
    }

    /// Returns once the first load is complete, and never if the rules are refused. It costs next to
    /// nothing after that.
    pub(crate) async fn loaded(&self) {
        if self.0.borrow().is_complete() {
            return;
        }
        let is_refused = self.0.clone().wait_for(|rules| rules.is_complete()).await.is_err();
        if is_refused {
            std::future::pending().await
        }
    }

    /// The next set, or `None` if there will be no other.
    pub(crate) async fn next(&mut self) -> Option<Arc<RuleSet>> {
        self.0.changed().await.ok()?;
        Some(Arc::clone(&self.0.borrow_and_update()))
    }
}
