//! Loading the rules again when their files or repositories change, on a thread of its own.
//!
//! Folders are watched rather than files, since editors save by renaming a new file over the old.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::Duration;

use briefgate_gate::{Problem, RuleSet};
use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};
use tokio::sync::watch;

use super::{BRIEF_PATIENCE, LONG_PATIENCE, Live, Loaded, Loader, Place, Repository};
use crate::report::{count, log};

/// One save is several events. Loading waits for a pause this long, but not for ever.
const PAUSE: Duration = Duration::from_millis(40);
const MOST_PAUSES: usize = 25;
/// How often a git source is asked for changes, and one of which we have no copy yet.
const REFRESH_EVERY: Duration = Duration::from_secs(5 * 60);
const RETRY_EVERY: Duration = Duration::from_secs(30);

pub(crate) struct Watcher {
    loader: Loader,
    /// Holds one signal at most: any number of changes call for one load.
    signal: SyncSender<()>,
    changes: Receiver<()>,
    system: Option<RecommendedWatcher>,
}

impl Watcher {
    pub(crate) fn new(loader: Loader) -> Self {
        let (signal, changes) = mpsc::sync_channel(1);
        Self { loader, signal, changes, system: None }
    }

    pub(crate) fn load(&mut self) -> Loaded {
        self.load_with(BRIEF_PATIENCE)
    }

    /// Watching is renewed first, so that no change after the load can be missed, and so that
    /// folders which have been made or replaced are watched too.
    fn load_with(&mut self, patience: Duration) -> Loaded {
        match self.watch() {
            Ok(system) => self.system = Some(system),
            Err(error) => {
                tracing::warn!("cannot watch the rules, so changes need a restart: {error}")
            }
        }
        self.loader.load(patience)
    }

    /// The rules as they are from now on, starting with `first`.
    pub(crate) fn spawn(self, first: Loaded) -> Live {
        let (current, receiver) = watch::channel(first.rules);
        std::thread::spawn(move || self.follow(&current, first.problems));
        Live(receiver)
    }

    /// The same, but the first load is still to come. If `accept` drops it, no rules ever load.
    pub(crate) fn spawn_unloaded(
        mut self,
        accept: impl FnOnce(Loaded) -> Option<Loaded> + Send + 'static,
    ) -> Live {
        let (current, receiver) = watch::channel(Arc::new(self.loader.instructions()));
        std::thread::spawn(move || {
            self.loader.fetch(|repository| !repository.is_cached());
            let loaded = self.load();
            loaded.rules.prepare();
            if let Some(Loaded { rules, problems }) = accept(loaded) {
                current.send_replace(rules);
                self.follow(&current, problems);
            }
        });
        Live(receiver)
    }

    fn follow(mut self, current: &watch::Sender<Arc<RuleSet>>, mut reported: Vec<Problem>) {
        Arc::clone(&current.borrow()).prepare();
        for repository in self.loader.repositories() {
            let (repository, signal) = (repository.clone(), self.signal.clone());
            std::thread::spawn(move || keep_fresh(&repository, &signal));
        }
        while self.changes.recv().is_ok() && !current.is_closed() {
            (0..MOST_PAUSES).find(|_| self.changes.recv_timeout(PAUSE).is_err());
            let Loaded { rules, problems } = self.load_with(LONG_PATIENCE);
            rules.prepare();
            let rule_count = rules.rules().len();
            current.send_replace(rules);
            problems.iter().filter(|problem| !reported.contains(problem)).for_each(log::problem);
            tracing::info!("reloaded {}", count(rule_count, "rule"));
            reported = problems;
        }
    }

    fn watch(&self) -> notify::Result<RecommendedWatcher> {
        let given = self.loader.places.iter().map(Place::watched);
        let real = given.clone().filter_map(|path| path.canonicalize().ok());
        let paths: Vec<PathBuf> = given.map(Path::to_owned).chain(real).collect();
        let (signal, ours) = (self.signal.clone(), paths.clone());
        let on_event = move |event: notify::Result<notify::Event>| {
            let is_ours = |changed: &PathBuf| {
                ours.iter().any(|p| changed.starts_with(p) || p.starts_with(changed))
            };
            if event.is_ok_and(|event| event.need_rescan() || event.paths.iter().any(is_ours)) {
                _ = signal.try_send(());
            }
        };
        let settings = notify::Config::default()
            .with_event_kinds(EventKindMask::CORE)
            .with_follow_symlinks(false);
        let mut system = RecommendedWatcher::new(on_event, settings)?;
        for above in
            paths.iter().filter_map(|path| path.ancestors().skip(1).find(|above| above.is_dir()))
        {
            // Only to notice the path being made or replaced, so it may fail.
            _ = system.watch(above, RecursiveMode::NonRecursive);
        }
        for folder in paths.iter().filter(|path| path.is_dir() && !path.is_symlink()) {
            system.watch(folder, RecursiveMode::Recursive)?;
        }
        Ok(system)
    }
}

/// Being offline is reported once, and not at each attempt.
fn keep_fresh(repository: &Repository, signal: &SyncSender<()>) {
    let mut is_reported = !repository.is_cached();
    loop {
        let outcome = repository.refresh();
        match &outcome {
            Ok(true) => _ = signal.try_send(()),
            Err(problem) if !is_reported => log::problem(problem),
            _ => {}
        }
        is_reported = outcome.is_err();
        std::thread::sleep(if repository.is_cached() { REFRESH_EVERY } else { RETRY_EVERY });
    }
}
