//! What waits while a modern client is asked a legacy server's questions.

use std::collections::{BTreeMap, HashMap, HashSet};

use tokio::task::JoinSet;
use tokio::time::Instant;

use crate::upstream::{Exchange, Question};

#[derive(Default)]
pub(super) struct Rounds {
    /// By `requestState`, each with when it was parked and the timer that ends it.
    pub(super) parked: HashMap<String, (Call, Instant, JoinSet<()>)>,
    /// What servers have asked outside any call, as most do for roots when they start. A modern
    /// client can only be asked in a call, so these go first in the server's next one.
    pub(super) unasked: BTreeMap<usize, Vec<Question>>,
    /// The servers that gave up waiting for roots before there was a call.
    rootless: HashSet<usize>,
}

/// A call that is open at a server, or about to be.
pub(super) struct Call {
    /// The server, method and name, which a retry must repeat.
    pub(super) subject: (usize, String),
    /// `None` until the call has been sent.
    pub(super) exchange: Option<Exchange>,
    pub(super) questions: Vec<Question>,
    /// A capability that the server needed and the client lacks.
    pub(super) missing: Option<&'static str>,
}

impl Rounds {
    pub(super) fn keep_for_next_call(&mut self, upstream: usize, question: Question) {
        self.drop_withdrawn();
        self.unasked.entry(upstream).or_default().push(question);
    }

    /// All of them, for a client that has turned out to be a legacy one.
    pub(super) fn take_unasked(&mut self) -> BTreeMap<usize, Vec<Question>> {
        self.drop_withdrawn();
        std::mem::take(&mut self.unasked)
    }

    /// Whether this server has given up waiting for roots, and has to be told to ask again.
    pub(super) fn take_rootless(&mut self, upstream: usize) -> bool {
        self.drop_withdrawn();
        self.rootless.remove(&upstream)
    }

    fn drop_withdrawn(&mut self) {
        for (&upstream, questions) in &mut self.unasked {
            let withdrawn = questions.extract_if(.., Question::is_withdrawn);
            let for_roots = withdrawn.filter(|question| question.request.method() == "roots/list");
            self.rootless.extend(for_roots.map(|_| upstream));
        }
    }
}
