//! What happened, for `log` and `ui`: each call, and what the agent was told with it and why.
//!
//! Of a call's arguments only its subject is written here, and no result ever is. Nothing depends
//! on the journal, so its failures cost one warning and its entries.

mod asked;
mod digest;
mod entry;
mod prune;
mod read;
mod store;

use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

pub(crate) use asked::shorten_call;
pub(crate) use digest::{Digest, RuleUse, ToolUse};
pub(crate) use entry::{Answer, Entry, Kind, Outcome, Sighting, Told, Why};
pub(crate) use read::{Filter, Reader};

use crate::config::Config;
use store::Store;

/// Entries are written together, this long after the first of them or once they are this large.
const GATHERING: Duration = Duration::from_millis(200);
const ENOUGH_BYTES: usize = 128 << 10;
/// While the disk does not keep up, entries past this are dropped.
const MOST_BYTES_WAITING: usize = 16 << 20;
/// How long a process that is ending waits for a journal that another has locked.
const PATIENCE_AT_EXIT: Duration = Duration::from_secs(3);

/// The writing end. A call only queues its entry, and a thread of the journal's own writes it.
pub(crate) struct Journal {
    queue: Arc<Queue>,
    writer: Mutex<Option<JoinHandle<()>>>,
    is_enabled: bool,
}

#[derive(Default)]
struct Queue {
    batch: Mutex<Batch>,
    changed: Condvar,
}

#[derive(Default)]
struct Batch {
    entries: Vec<Entry>,
    /// The latest for each server.
    sightings: Vec<Sighting>,
    bytes: usize,
    dropped: usize,
    is_last: bool,
}

impl Journal {
    pub(crate) fn new(config: &Config) -> Self {
        let (queue, is_enabled) = (Arc::<Queue>::default(), config.journal.enabled);
        let (entries, store) = (Arc::clone(&queue), Store::new(config));
        let writer = is_enabled.then(|| std::thread::spawn(move || entries.empty_into(store)));
        Self { queue, writer: Mutex::new(writer), is_enabled }
    }

    pub(crate) fn is_enabled(&self) -> bool {
        self.is_enabled
    }

    pub(crate) fn record(&self, entry: Entry) {
        self.add(entry.size(), |batch| batch.entries.push(entry));
    }

    pub(crate) fn sighted(&self, sighting: Sighting) {
        self.add(1, |batch| {
            batch.sightings.retain(|earlier| earlier.server != sighting.server);
            batch.sightings.push(sighting);
        });
    }

    /// Returns when all that was recorded is written.
    pub(crate) fn close(&self) {
        self.queue.batch.lock().is_last = true;
        self.queue.changed.notify_one();
        if let Some(thread) = self.writer.lock().take() {
            _ = thread.join();
        }
    }

    /// For a process that has one entry to write and no time for a thread.
    pub(crate) fn write_one(config: &Config, mut entry: Entry) -> Result<(), String> {
        if config.journal.subjects == Some(false) {
            entry.subject.clear();
        }
        if config.journal.enabled {
            Store::new(config).write(&[entry], &[], || false)
        } else {
            Ok(())
        }
    }

    /// A client has run this call. If it was to ask its user first, then they have agreed.
    pub(crate) fn has_run(config: &Config, call: u64) -> Result<(), String> {
        if config.journal.enabled { Store::new(config).approve(call) } else { Ok(()) }
    }

    fn add(&self, bytes: usize, add: impl FnOnce(&mut Batch)) {
        let mut batch = self.queue.batch.lock();
        if !self.is_enabled || batch.bytes > MOST_BYTES_WAITING {
            batch.dropped += 1;
            return;
        }
        add(&mut batch);
        batch.bytes += bytes;
        // The writer waits for the first entry of a batch, and then for the one that fills it.
        if batch.bytes == bytes || (ENOUGH_BYTES..ENOUGH_BYTES + bytes).contains(&batch.bytes) {
            self.queue.changed.notify_one();
        }
    }
}

impl Queue {
    fn empty_into(&self, mut store: Store) {
        let (mut is_failing, mut closing_since) = (false, None);
        loop {
            let mut waiting = self.batch.lock();
            self.changed.wait_while(&mut waiting, |batch| batch.bytes == 0 && !batch.is_last);
            let has_room = |batch: &mut Batch| batch.bytes < ENOUGH_BYTES && !batch.is_last;
            self.changed.wait_while_for(&mut waiting, has_room, GATHERING);
            let batch = std::mem::take(&mut *waiting);
            drop(waiting);
            if batch.dropped > 0 {
                tracing::warn!(
                    "the journal cannot keep up, and has dropped {} entries",
                    batch.dropped
                );
            }
            if batch.bytes > 0 {
                let may_wait = || {
                    let is_closing = batch.is_last || self.batch.lock().is_last;
                    !is_closing
                        || closing_since.get_or_insert_with(Instant::now).elapsed()
                            < PATIENCE_AT_EXIT
                };
                let failure = store.write(&batch.entries, &batch.sightings, may_wait).err();
                // Only the first failure in a row is logged.
                failure.iter().filter(|_| !is_failing).for_each(|text| tracing::warn!("{text}"));
                is_failing = failure.is_some();
            }
            if batch.is_last {
                return;
            }
        }
    }
}
