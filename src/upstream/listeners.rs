//! Those who hear what a server says outside any call.

use std::sync::{Arc, Weak};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;

use super::waiter::Aside;

/// Hears what a server says that belongs to no call. `upstream` is its place in the config.
pub(crate) trait Listener: Send + Sync {
    /// The server's next message is not read until this is done.
    fn heard(&self, upstream: usize, aside: Aside) -> BoxFuture<'_, ()>;

    /// The server was out of our hearing for a while, and may offer other things than before.
    fn missed(&self, upstream: usize);
}

pub(super) struct Listeners {
    /// The server's place in the config.
    number: usize,
    /// A server that is not shared has one listener.
    is_shared: bool,
    all: Mutex<Vec<Weak<dyn Listener>>>,
}

impl Listeners {
    pub(super) fn new(number: usize, is_shared: bool) -> Self {
        Self { number, is_shared, all: Mutex::default() }
    }

    pub(super) fn add(&self, listener: Weak<dyn Listener>) {
        let mut all = self.all.lock();
        all.retain(|earlier| earlier.strong_count() > 0);
        all.push(listener);
    }

    /// A shared server's question that comes from no call is nobody's, and so is refused.
    pub(super) async fn tell(&self, aside: Aside) {
        match aside {
            Aside::Question(_) if self.is_shared => {}
            Aside::Notice(notice) if self.is_shared => {
                for listener in self.living() {
                    listener.heard(self.number, Aside::Notice(notice.clone())).await;
                }
            }
            aside => {
                if let Some(listener) = self.living().pop() {
                    listener.heard(self.number, aside).await;
                }
            }
        }
    }

    pub(super) fn tell_of_gap(&self) {
        self.living().iter().for_each(|listener| listener.missed(self.number));
    }

    fn living(&self) -> Vec<Arc<dyn Listener>> {
        self.all.lock().iter().filter_map(Weak::upgrade).collect()
    }
}
