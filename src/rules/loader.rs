//! Loading a project's rules: finding the files of each source, and making a set of them.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use briefgate_gate::{BrokenStop, Problem, Root, RuleSet, Severity};
use briefgate_shell::UNKNOWN_HOME;

use super::cache::{self, Cache};
use super::dropped::ConfigFile;
use super::find::{self, FoundFile, SearchPath};
use super::git::Repository;
use super::source::Source;
use super::versions::Versions;
use super::{last_good, overlooked, projects, read, stamps, startup};
use crate::config::{Config, FILE_NAME, Limits};

/// How long clearing up after projects that are gone may keep a hook waiting, and another command.
const BRIEF_PATIENCE: Duration = Duration::from_millis(250);
const LONG_PATIENCE: Duration = Duration::from_secs(1);

pub(crate) struct Loader {
    root: PathBuf,
    /// In the order given, which decides who keeps a name that two rules have.
    pub(super) sources: Vec<Source>,
    /// The file that lists them, unless the command line does.
    config: Option<ConfigFile>,
    limits: Limits,
    versions: Versions,
    /// The sources that are missing or could not be fetched. The next load reports them.
    unreported: Vec<Problem>,
}

pub(crate) struct Loaded {
    pub(crate) rules: Arc<RuleSet>,
    pub(crate) problems: Vec<Problem>,
    /// What the user must hear of now: a stop has ended, or is not yet in force.
    pub(crate) news: Vec<Problem>,
}

impl Loader {
    pub(crate) fn new(config: &Config) -> Self {
        let mut unreported = config.missing_rules.clone();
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
        let file = config.file.clone().unwrap_or_else(|| root.join(FILE_NAME));
        let config = (!config.are_rules_given).then(|| ConfigFile::new(file));
        Self { root, sources, config, limits, versions: Versions::default(), unreported }
    }

    /// For a command that ends: it waits for git sources to be brought up to date.
    pub(crate) fn load_latest(mut self) -> Loaded {
        self.fetch_all();
        projects::forget_those_gone(LONG_PATIENCE);
        let mut loaded = self.load().0;
        loaded.problems.append(&mut loaded.news);
        loaded
    }

    /// The same, with a search for files that were meant to stop calls and are not read as rules.
    pub(crate) fn load_thoroughly(self) -> Loaded {
        let (root, search_paths) = (self.root.clone(), self.search_paths(&mut Vec::new()));
        let mut loaded = self.load_latest();
        overlooked::report(&search_paths, &root, &loaded.rules, &mut loaded.problems);
        loaded
    }

    /// For a hook: nothing is fetched, and nothing is read again that has not changed.
    pub(crate) fn load_quickly(mut self) -> Loaded {
        let mut of_sources = std::mem::take(&mut self.unreported);
        let (search_paths, mut problems) = (self.search_paths(&mut of_sources), Vec::new());
        let files = find::paths(&search_paths, &self.root, self.limits.rules, &mut problems);
        let config = self.config.as_ref().map(|config| &config.path);
        let settings = (self.spellings_of_root(), self.limits.rule_file_bytes, config);
        let is_cacheable = !files.is_empty()
            && problems.iter().all(|problem| problem.severity == Severity::Warning);
        let cache =
            is_cacheable.then(|| Cache::of(&self.root, &search_paths, &files, settings)).flatten();
        let mut loaded = match cache.as_ref().and_then(Cache::read) {
            Some((rules, problems)) => {
                Loaded { rules: Arc::new(rules), problems, news: Vec::new() }
            }
            None => {
                let files = find::named(files, &self.root, &mut problems);
                let (loaded, is_from_files) = self.read(&search_paths, files, problems);
                if let Some(cache) = cache.filter(|_| is_from_files) {
                    loaded.rules.prepare();
                    cache.write(&loaded.rules, &loaded.problems);
                    self.note_project();
                }
                loaded
            }
        };
        loaded.problems.extend(of_sources);
        loaded.news.extend(self.repositories().filter_map(Repository::absence));
        loaded
    }

    /// Whether a git source is due to be fetched. For a while after a yes, no process gets another.
    pub(crate) fn claims_a_refresh(&self) -> bool {
        self.repositories().filter(|repository| repository.claim_refresh()).count() > 0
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

    pub(crate) fn fetch_all(&mut self) {
        self.fetch(|_| true);
    }

    pub(super) fn fetch(&mut self, is_wanted: impl Fn(&Repository) -> bool) {
        let wanted = self.repositories().filter(|repository| is_wanted(repository));
        let problems: Vec<Problem> =
            wanted.filter_map(|repository| repository.refresh().err()).collect();
        self.unreported.extend(problems);
    }

    /// One bad file never stops the others. Also gives the [`Self::stamp`] from before the reading.
    pub(super) fn load(&mut self) -> (Loaded, Option<u128>) {
        let mut problems = std::mem::take(&mut self.unreported);
        let search_paths = self.search_paths(&mut problems);
        let files = find::paths(&search_paths, &self.root, self.limits.rules, &mut problems);
        let stamp = stamps::of(&files, Duration::ZERO);
        let files = find::named(files, &self.root, &mut problems);
        (self.read(&search_paths, files, problems).0, stamp)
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
    ) -> (Loaded, bool) {
        let (root, file_bytes) = (&self.root, self.limits.rule_file_bytes);
        let mut pass = self.versions.update(search_paths, files, root, file_bytes);
        let places = search_paths.iter().map(|it| (&*it.path, last_good::note_use(root, &it.path)));
        let places = Vec::from_iter(places);
        if let Some(config) = &self.config {
            config.keep_dropped(root, &places, places.len() < self.sources.len(), &mut pass);
        }
        // A cache from before this change could hide the next one.
        if pass.has_changed_stops {
            cache::remove_all_of(root);
        }
        if places.iter().any(|&(_, has_stops)| has_stops) {
            self.note_project();
        }

        problems.extend(pass.problems);
        let broken = |problem: &Problem| {
            let path = root.join(&problem.source);
            let (bytes, _) = read::beginning(&path, file_bytes);
            BrokenStop::new(problem.clone(), &find::with_slashes(&path), &bytes)
        };
        let fatal = problems.iter().filter(|problem| problem.severity == Severity::Fatal);
        let rules = RuleSet::new(pass.rules, self.spellings_of_root());
        let rules = Arc::new(rules.with_broken(fatal.map(broken).collect()));
        (Loaded { rules, problems, news: pass.ended }, !pass.has_fallen_back)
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

    /// A server on another machine may still be given a path from `~`. The real path comes last.
    fn spellings_of_root(&self) -> Root {
        let real = self.root.canonicalize().ok();
        let from_home = std::env::home_dir().and_then(|home| {
            Some(Path::new(UNKNOWN_HOME).join(self.root.strip_prefix(home).ok()?))
        });
        let spellings = [Some(self.root.as_path()), from_home.as_deref(), real.as_deref()];
        Root::new(spellings.into_iter().flatten().filter_map(Path::to_str))
    }
}

impl Loaded {
    pub(crate) fn has(&self, severity: Severity) -> bool {
        self.problems.iter().any(|problem| problem.severity >= severity)
    }
}
