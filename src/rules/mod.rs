//! Rules on disk: finding the files, reading them, and reading them again when they change.

mod aligned;
mod cache;
mod find;
mod git;
mod glance;
mod kept;
mod live;
mod place;
mod projects;
mod skill;
mod stamps;
mod versions;
mod watch;

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use briefgate_gate::{Problem, Root, RuleSet, Severity};

pub(crate) use kept::places_of;
pub(crate) use live::Live;
pub(crate) use skill::read_neighbour;
pub(crate) use watch::Watcher;

use crate::config::{Config, Limits};
use cache::Cache;
use find::{Found, Top};
use git::Repository;
use place::Place;
use versions::{Settings, Versions};

/// How long a rule that stops calls outlasts its file: in a command that someone waits for, and in
/// a gateway, which serves on meanwhile.
const BRIEF_PATIENCE: Duration = Duration::from_millis(250);
const LONG_PATIENCE: Duration = Duration::from_secs(1);

pub(crate) struct Loader {
    root: PathBuf,
    /// In the order given, which decides who keeps a name that two rules have.
    places: Vec<Place>,
    limits: Limits,
    versions: Versions,
    /// What went wrong when git sources were fetched. The next load reports it.
    unreported: Vec<Problem>,
}

pub(crate) struct Loaded {
    pub(crate) rules: Arc<RuleSet>,
    pub(crate) problems: Vec<Problem>,
}

impl Loader {
    pub(crate) fn new(config: &Config) -> Self {
        let mut unreported = Vec::new();
        let place = |path| Place::new(path).map_err(|problem| unreported.push(problem)).ok();
        let mut places: Vec<Place> = config.rule_paths.iter().filter_map(place).collect();
        // A config is blank while an editor saves it, and that must lift no hold or deny.
        if config.is_blank {
            let is_new = |path: &PathBuf| !places.iter().any(|own| own.watched() == path);
            let earlier: Vec<PathBuf> =
                places_of(&config.root).into_iter().filter(is_new).collect();
            places.extend(earlier.into_iter().filter(|path| path.exists()).map(Place::Local));
        }
        let (root, limits) = (config.root.clone(), config.limits);
        Self { root, places, limits, versions: Versions::default(), unreported }
    }

    /// For a command that ends: it waits for git sources to be brought up to date.
    pub(crate) fn load_latest(mut self) -> Loaded {
        self.fetch(|_| true);
        projects::forget_those_gone(LONG_PATIENCE);
        self.load(BRIEF_PATIENCE).0
    }

    /// For a hook: nothing is fetched, and nothing is read again that has not changed.
    pub(crate) fn load_quickly(mut self) -> Loaded {
        let mut problems = std::mem::take(&mut self.unreported);
        problems.extend(self.repositories().filter_map(Repository::absence));
        let tops = self.tops(&mut problems);
        let files = find::paths(&tops, &self.root, self.limits.rules, &mut problems);
        let settings = (self.spellings_of_root(), self.limits.rule_file_bytes);
        let is_usual =
            !files.is_empty() && problems.iter().all(|own| own.severity == Severity::Warning);
        let cache = is_usual.then(|| Cache::of(&self.root, &tops, &files, settings)).flatten();
        cache.as_ref().and_then(Cache::read).unwrap_or_else(|| {
            let files = find::named(files, &self.root, &mut problems);
            let (loaded, is_from_files) = self.read(&tops, files, problems, BRIEF_PATIENCE);
            if let Some(cache) = cache.filter(|_| is_from_files) {
                loaded.rules.prepare();
                cache.write(&loaded);
                self.note_project();
            }
            loaded
        })
    }

    /// Whether there is nothing to download and little to read.
    pub(crate) fn is_quick(&self) -> bool {
        let paths: Vec<PathBuf> =
            self.tops(&mut Vec::new()).into_iter().map(|top| top.path).collect();
        self.repositories().all(Repository::is_cached) && glance::are_few(&paths)
    }

    fn fetch(&mut self, is_wanted: impl Fn(&Repository) -> bool) {
        let wanted = self.repositories().filter(|repository| is_wanted(repository));
        let problems: Vec<Problem> =
            wanted.filter_map(|repository| repository.refresh().err()).collect();
        self.unreported.extend(problems);
    }

    /// One bad file never stops the others. Also gives the [`Self::stamp`] from before the reading.
    fn load(&mut self, patience: Duration) -> (Loaded, Option<u128>) {
        let mut problems = std::mem::take(&mut self.unreported);
        let tops = self.tops(&mut problems);
        let files = find::paths(&tops, &self.root, self.limits.rules, &mut problems);
        let stamp = stamps::of(&files, Duration::ZERO);
        let files = find::named(files, &self.root, &mut problems);
        (self.read(&tops, files, problems, patience).0, stamp)
    }

    /// Differs once the files have changed. `None` while their times cannot be trusted.
    fn stamp(&self) -> Option<u128> {
        let unheard = &mut Vec::new();
        let tops = self.tops(unheard);
        stamps::of(&find::paths(&tops, &self.root, self.limits.rules, unheard), Duration::ZERO)
    }

    /// Each new project clears up after the old ones, so their state cannot pile up.
    fn note_project(&self) {
        if projects::note(&self.root) {
            projects::forget_those_gone(BRIEF_PATIENCE);
        }
    }

    /// Also says whether all came from the files as they are.
    fn read(
        &mut self,
        tops: &[Top],
        files: Vec<Found>,
        mut problems: Vec<Problem>,
        patience: Duration,
    ) -> (Loaded, bool) {
        let settings =
            Settings { root: &self.root, file_bytes: self.limits.rule_file_bytes, patience };
        let round = self.versions.update(tops, files, &settings);
        problems.extend(round.problems);
        if tops.iter().filter(|top| kept::note_use(&self.root, &top.path)).count() > 0 {
            self.note_project();
        }
        let broken = problems
            .iter()
            .filter(|problem| problem.severity == Severity::Fatal)
            .cloned()
            .collect();
        let rules = RuleSet::new(round.rules, self.spellings_of_root()).with_broken(broken);
        (Loaded { rules: Arc::new(rules), problems }, !round.has_fallen_back)
    }

    /// What the handshake needs of rules that are still to be loaded. The load reports the problems.
    fn instructions(&self) -> RuleSet {
        let unheard = &mut Vec::new();
        let files = self.tops(unheard).into_iter().flat_map(|top| glance::instructions(&top.path));
        let files: Vec<Top> = files.map(|path| Top { path, is_copy: false }).collect();
        let found = find::all(&files, &self.root, self.limits.rules, unheard);
        RuleSet::incomplete(
            found
                .iter()
                .filter_map(|f| versions::read(f, self.limits.rule_file_bytes).0.map(Arc::new))
                .collect(),
        )
    }

    fn repositories(&self) -> impl Iterator<Item = &Repository> {
        self.places.iter().filter_map(Place::repository)
    }

    fn tops(&self, problems: &mut Vec<Problem>) -> Vec<Top> {
        let tops = self.places.iter().filter_map(Place::top);
        tops.filter_map(|top| top.map_err(|problem| problems.push(problem)).ok()).collect()
    }

    /// A shell's `PWD` keeps the links in the path, and an agent may spell paths that way.
    fn spellings_of_root(&self) -> Root {
        let real = self.root.canonicalize().ok();
        let pwd = std::env::var_os("PWD").map(PathBuf::from);
        let linked = pwd
            .iter()
            .flat_map(|pwd| pwd.ancestors())
            .find(|path| path.canonicalize().ok() == real);
        let from_home = std::env::home_dir()
            .and_then(|home| Some(Path::new("~").join(self.root.strip_prefix(home).ok()?)));
        let spellings = [Some(self.root.as_path()), real.as_deref(), linked, from_home.as_deref()];
        Root::new(spellings.into_iter().flatten().filter_map(Path::to_str))
    }
}

impl Loaded {
    pub(crate) fn has(&self, severity: Severity) -> bool {
        self.problems.iter().any(|problem| problem.severity >= severity)
    }
}

/// Up to `limit` bytes of a file, and if that is not all of it, what is wrong and what to do.
fn read_beginning(path: &Path, limit: usize) -> (Vec<u8>, Option<(String, &'static str)>) {
    let read = |file: std::fs::File| {
        let mut bytes = Vec::with_capacity(limit.min(file.metadata()?.len() as usize) + 1);
        file.take((limit as u64).saturating_add(1)).read_to_end(&mut bytes).map(|_| bytes)
    };
    match std::fs::File::open(path).and_then(read) {
        Ok(bytes) if bytes.len() <= limit => (bytes, None),
        Ok(bytes) => {
            let message = format!("the file is larger than {limit} bytes");
            (bytes, Some((message, "split it, or raise `limits.rule_file_bytes`")))
        }
        Err(error) => {
            let message = format!("cannot read the file: {error}");
            (Vec::new(), Some((message, "check that it exists and is readable")))
        }
    }
}
