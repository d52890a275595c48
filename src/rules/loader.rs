//! Loading a project's rules: finding the files of each source, and making a set of them.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use briefgate_gate::{Problem, Root, RuleSet, Severity};

use super::cache::Cache;
use super::find::{self, FoundFile, SearchPath};
use super::git::Repository;
use super::source::Source;
use super::versions::{Settings, Versions};
use super::{last_good, projects, read, stamps, startup};
use crate::config::{Config, Limits};

/// How long a file that stops calls gets to come back after it vanishes, in a command that someone
/// is waiting for.
pub(super) const BRIEF_PATIENCE: Duration = Duration::from_millis(250);
/// The same in a gateway, which goes on serving meanwhile.
pub(super) const LONG_PATIENCE: Duration = Duration::from_secs(1);

pub(crate) struct Loader {
    root: PathBuf,
    /// In the order given, which decides who keeps a name that two rules have.
    pub(super) sources: Vec<Source>,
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
        let source = |path| Source::new(path).map_err(|problem| unreported.push(problem)).ok();
        let mut sources: Vec<Source> = config.rule_paths.iter().filter_map(source).collect();
        // A config is blank while an editor saves it, and that must lift no hold or deny.
        if config.is_blank {
            let is_new = |path: &PathBuf| !sources.iter().any(|source| source.watched() == path);
            let earlier: Vec<PathBuf> =
                last_good::places_of(&config.root).into_iter().filter(is_new).collect();
            sources.extend(earlier.into_iter().filter(|path| path.exists()).map(Source::Local));
        }
        let (root, limits) = (config.root.clone(), config.limits);
        Self { root, sources, limits, versions: Versions::default(), unreported }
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
        let search_paths = self.search_paths(&mut problems);
        let files = find::paths(&search_paths, &self.root, self.limits.rules, &mut problems);
        let settings = (self.spellings_of_root(), self.limits.rule_file_bytes);
        let is_cacheable = !files.is_empty()
            && problems.iter().all(|problem| problem.severity == Severity::Warning);
        let cache =
            is_cacheable.then(|| Cache::of(&self.root, &search_paths, &files, settings)).flatten();
        if let Some((rules, problems)) = cache.as_ref().and_then(Cache::read) {
            return Loaded { rules: Arc::new(rules), problems };
        }
        let files = find::named(files, &self.root, &mut problems);
        let (loaded, is_from_files) = self.read(&search_paths, files, problems, BRIEF_PATIENCE);
        if let Some(cache) = cache.filter(|_| is_from_files) {
            loaded.rules.prepare();
            cache.write(&loaded.rules, &loaded.problems);
            self.note_project();
        }
        loaded
    }

    /// Whether there is nothing to download and little to read.
    pub(crate) fn is_quick(&self) -> bool {
        let paths: Vec<PathBuf> = self
            .search_paths(&mut Vec::new())
            .into_iter()
            .map(|search_path| search_path.path)
            .collect();
        self.repositories().all(Repository::is_cached) && startup::are_few(&paths)
    }

    pub(super) fn fetch(&mut self, is_wanted: impl Fn(&Repository) -> bool) {
        let wanted = self.repositories().filter(|repository| is_wanted(repository));
        let problems: Vec<Problem> =
            wanted.filter_map(|repository| repository.refresh().err()).collect();
        self.unreported.extend(problems);
    }

    /// One bad file never stops the others. Also gives the [`Self::stamp`] from before the reading.
    pub(super) fn load(&mut self, patience: Duration) -> (Loaded, Option<u128>) {
        let mut problems = std::mem::take(&mut self.unreported);
        let search_paths = self.search_paths(&mut problems);
        let files = find::paths(&search_paths, &self.root, self.limits.rules, &mut problems);
        let stamp = stamps::of(&files, Duration::ZERO);
        let files = find::named(files, &self.root, &mut problems);
        (self.read(&search_paths, files, problems, patience).0, stamp)
    }

    /// A number that changes whenever the files do. It is `None` while their times cannot be trusted.
    pub(super) fn stamp(&self) -> Option<u128> {
        let ignored = &mut Vec::new();
        let search_paths = self.search_paths(ignored);
        stamps::of(
            &find::paths(&search_paths, &self.root, self.limits.rules, ignored),
            Duration::ZERO,
        )
    }

    /// Each new project clears up after the old ones, so their state cannot pile up.
    fn note_project(&self) {
        if projects::note(&self.root) {
            projects::forget_those_gone(BRIEF_PATIENCE);
        }
    }

    /// Also says whether every rule came from its file, and none from a last good version.
    fn read(
        &mut self,
        search_paths: &[SearchPath],
        files: Vec<FoundFile>,
        mut problems: Vec<Problem>,
        patience: Duration,
    ) -> (Loaded, bool) {
        let settings =
            Settings { root: &self.root, file_bytes: self.limits.rule_file_bytes, patience };
        let round = self.versions.update(search_paths, files, &settings);
        problems.extend(round.problems);
        if search_paths
            .iter()
            .filter(|search_path| last_good::note_use(&self.root, &search_path.path))
            .count()
            > 0
        {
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

    /// A set with only the server's instructions, which a handshake needs before the rules have
    /// loaded. Problems are left for the full load to report.
    pub(super) fn instructions(&self) -> RuleSet {
        let ignored = &mut Vec::new();
        let files = self
            .search_paths(ignored)
            .into_iter()
            .flat_map(|search_path| startup::instructions(&search_path.path));
        let files: Vec<SearchPath> =
            files.map(|path| SearchPath { path, is_copy: false }).collect();
        let paths = find::paths(&files, &self.root, self.limits.rules, ignored);
        let found = find::named(paths, &self.root, ignored);
        let rules = found.iter().filter_map(|file| read::rule(file, self.limits.rule_file_bytes).0);
        RuleSet::incomplete(rules.map(Arc::new).collect())
    }

    pub(super) fn repositories(&self) -> impl Iterator<Item = &Repository> {
        self.sources.iter().filter_map(Source::repository)
    }

    fn search_paths(&self, problems: &mut Vec<Problem>) -> Vec<SearchPath> {
        let search_paths = self.sources.iter().filter_map(Source::search_path);
        search_paths
            .filter_map(|search_path| search_path.map_err(|problem| problems.push(problem)).ok())
            .collect()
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
