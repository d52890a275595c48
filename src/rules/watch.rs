//! Loading the rules again when their files or repositories change, on a thread of its own.
//!
//! Folders are watched rather than files, since editors save by renaming a new file over the old.
//! Some file systems, such as NFS, send no events, so the files' times are compared now and then too.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::{Duration, Instant};

use briefgate_gate::{Problem, RuleSet};
use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};
use tokio::sync::watch;

use super::git::Repository;
use super::live::{Live, Problems};
use super::loader::{Loaded, Loader};
use super::projects;
use super::source::Source;
use crate::report::{count, log};

/// One save is several events. Loading waits for a pause this long, but not for ever.
const PAUSE: Duration = Duration::from_millis(40);
const MOST_PAUSES: usize = 25;
/// How often the files' times are compared, unless that would take more than one part in
/// `REST_PER_POLL` of a core.
const POLL_EVERY: Duration = Duration::from_secs(2);
const REST_PER_POLL: u32 = 200;
const LONGEST_REST: Duration = Duration::from_secs(30);
/// As many as Linux follows in one path.
const MOST_LINKS: usize = 40;
/// How often the rules are loaded again while a stop is on its way out, since no event ends that.
const WHILE_KEPT: Duration = Duration::from_millis(250);

pub(crate) struct Watcher {
    loader: Loader,
    /// Holds one signal at most: any number of changes call for one load.
    signal: SyncSender<()>,
    changes: Receiver<()>,
    system: Option<RecommendedWatcher>,
    /// The stamp of the files as they were before the last load.
    stamp: Option<u128>,
    problems: Problems,
}

impl Watcher {
    pub(crate) fn new(loader: Loader) -> Self {
        let (signal, changes) = mpsc::sync_channel(1);
        Self { loader, signal, changes, system: None, stamp: None, problems: Problems::default() }
    }

    /// Watching is renewed first, so that no change after the load can be missed, and so that
    /// folders which have been made or replaced are watched too.
    pub(crate) fn load(&mut self) -> Loaded {
        match self.watch() {
            Ok(system) => self.system = Some(system),
            Err(error) => {
                tracing::warn!("cannot watch the rules, so a change takes a few seconds: {error}")
            }
        }
        let (loaded, stamp) = self.loader.load();
        self.stamp = stamp;
        self.problems.lock().clone_from(&loaded.problems);
        loaded.news.iter().for_each(log::problem);
        loaded
    }

    /// The rules as they are from now on, starting with `first`.
    pub(crate) fn spawn(self, first: Loaded) -> Live {
        let (current, receiver) = watch::channel(first.rules);
        let live = Live(receiver, Arc::clone(&self.problems));
        std::thread::spawn(move || self.follow(&current, first.problems));
        live
    }

    /// The same, but the first load is still to come. If `accept` drops it, no rules ever load.
    pub(crate) fn spawn_unloaded(
        mut self,
        accept: impl FnOnce(Loaded) -> Option<Loaded> + Send + 'static,
    ) -> Live {
        let (current, receiver) = watch::channel(Arc::new(self.loader.instructions()));
        let live = Live(receiver, Arc::clone(&self.problems));
        std::thread::spawn(move || {
            self.loader.fetch(|repository| !repository.is_cached());
            let loaded = self.load();
            loaded.rules.prepare();
            if let Some(Loaded { rules, problems, .. }) = accept(loaded) {
                current.send_replace(rules);
                self.follow(&current, problems);
            }
        });
        live
    }

    fn follow(mut self, current: &watch::Sender<Arc<RuleSet>>, mut reported: Vec<Problem>) {
        Arc::clone(&current.borrow()).prepare();
        for repository in self.loader.repositories() {
            let (repository, signal) = (repository.clone(), self.signal.clone());
            std::thread::spawn(move || keep_fresh(&repository, &signal));
        }
        projects::forget_those_gone(Duration::ZERO);
        let (mut rest, mut took) = (POLL_EVERY, Duration::ZERO);
        while !current.is_closed() {
            let has_kept = current.borrow().stopping().any(|rule| rule.kept_because.is_some());
            let wait = if has_kept { WHILE_KEPT.max(took * 10) } else { rest };
            let has_changed = self.changes.recv_timeout(wait).is_ok() || {
                let (began, stamp) = (Instant::now(), self.loader.stamp());
                rest = (began.elapsed() * REST_PER_POLL).clamp(POLL_EVERY, LONGEST_REST);
                stamp.is_some() && stamp != self.stamp
            };
            if !has_changed && !has_kept {
                continue;
            }
            (0..MOST_PAUSES).find(|_| self.changes.recv_timeout(PAUSE).is_err());
            let began = Instant::now();
            let Loaded { rules, problems, .. } = self.load();
            if has_changed || problems != reported {
                rules.prepare();
                let rule_count = rules.rules().len();
                current.send_replace(rules);
                problems
                    .iter()
                    .filter(|problem| !reported.contains(problem))
                    .for_each(log::problem);
                tracing::info!("reloaded {}", count(rule_count, "rule"));
            }
            (reported, took) = (problems, began.elapsed());
        }
    }

    fn watch(&self) -> notify::Result<RecommendedWatcher> {
        let given = self.loader.sources.iter().map(Source::watched);
        let real = given.clone().filter_map(|path| path.canonicalize().ok());
        let paths: Vec<PathBuf> = given.map(Path::to_owned).chain(real).collect();
        let links: Vec<PathBuf> = paths.iter().flat_map(|path| links_on_the_way(path)).collect();
        let (signal, ours) = (self.signal.clone(), [&paths[..], &links].concat());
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
        let replaceable = links.iter().chain(&paths);
        for above in
            replaceable.filter_map(|path| path.ancestors().skip(1).find(|above| above.is_dir()))
        {
            // This only serves to notice the path being made or replaced, so a failure is harmless.
            _ = system.watch(above, RecursiveMode::NonRecursive);
        }
        for folder in paths.iter().filter(|path| path.is_dir() && !path.is_symlink()) {
            system.watch(folder, RecursiveMode::Recursive)?;
        }
        Ok(system)
    }
}

/// The links that are followed to reach `path`. A deployment swaps one, such as `current`, and
/// touches no file of the rules.
fn links_on_the_way(path: &Path) -> Vec<PathBuf> {
    let (mut links, mut unexplored) = (Vec::new(), vec![path.to_owned()]);
    while let Some(path) = unexplored.pop().filter(|_| links.len() < MOST_LINKS) {
        for part in path.ancestors() {
            if let Ok(target) = part.read_link()
                && let Some(folder) = part.parent().and_then(|folder| folder.canonicalize().ok())
            {
                links.extend(part.file_name().map(|name| folder.join(name)));
                unexplored.push(folder.join(target));
            }
        }
    }
    links
}

/// Refreshes a git source for ever. Being offline is reported once, and not at each attempt.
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
        std::thread::sleep(repository.pause());
    }
}
