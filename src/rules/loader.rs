//! Loading a project's rules: finding the files of each source, and making a set of them.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use briefgate_gate::{BrokenStop, Call, Problem, Root, RuleSet, Severity};
use briefgate_shell::UNKNOWN_HOME;

use super::cache::{self, Cache};
use super::dropped::ConfigFile;
use super::find::{self, Matched, OF_OVERRIDES, SearchPath};
use super::found::{self, FoundFile};
use super::git::Repository;
use super::globs::{Globs, Matches};
use super::instructions::Instructions;
use super::source::Source;
use super::versions::Versions;
use super::{kinds, last_good, overlooked, overrides, projects, read, stamps, startup};
use crate::config::{Config, FILE_NAME, Limits, Override, packs};
use crate::os;

/// How long clearing up after projects that are gone may keep a command waiting.
const LONG_PATIENCE: Duration = Duration::from_secs(1);

pub(crate) struct Loader {
    root: PathBuf,
    /// In the order given, which decides who keeps a name that two rules have.
    pub(super) sources: Vec<Source>,
    /// The file that lists them, unless the command line does.
    config: Option<ConfigFile>,
    /// The file that has the overrides, and those.
    overrides: (PathBuf, Vec<Override>),
    packs: Vec<&'static str>,
    lacks_a_path: bool,
    limits: Limits,
    versions: Versions,
    /// The files other than rules that the last load depended on.
    consulted: Vec<PathBuf>,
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
            sources.extend(earlier.into_iter().map(Source::local));
        }
        let file = config.file.clone().unwrap_or_else(|| config.root.join(FILE_NAME));
        Self {
            root: config.root.clone(),
            sources,
            config: (!config.are_rules_given).then(|| ConfigFile::new(file.clone())),
            overrides: (file, config.overrides.clone()),
            packs: config.packs.clone(),
            lacks_a_path: !config.missing_rules.is_empty(),
            limits: config.limits,
            versions: Versions::default(),
            consulted: Vec::new(),
            unreported,
        }
    }

    /// For a command that ends: it waits for git sources to be brought up to date.
    pub(crate) fn load_latest(mut self) -> Loaded {
        self.fetch_all();
        projects::forget_those_gone(LONG_PATIENCE);
        let mut loaded = self.load().0;
        loaded.problems.append(&mut loaded.news);
        loaded
    }

    /// The rules as their files have them. Nothing is fetched, and no last good version is read or kept.
    pub(crate) fn load_without_trace(self) -> Loaded {
        Self { versions: Versions::unstored(), config: None, ..self }.load().0
    }

    /// As [`Self::load_latest`], with a search for files that were meant to stop calls and are not read as rules.
    pub(crate) fn load_thoroughly(self) -> Loaded {
        let (root, ignored) = (self.root.clone(), &mut Vec::new());
        let search_paths = self.search_paths(|globs| globs.expand(), ignored);
        let found = find::paths(&search_paths, &root, self.limits.rules, ignored);
        let mut loaded = self.load_latest();
        let found = found.into_iter().map(|(path, _)| path);
        overlooked::report(&search_paths, &root, found, &mut loaded.problems);
        loaded
    }

    /// For a hook: nothing is fetched, and nothing is read again that has not changed. For a call,
    /// globs are tried only in the folders above its paths.
    pub(crate) fn load_quickly(mut self, call: Option<&Call<'_>>) -> Loaded {
        let (mut of_sources, root) =
            (std::mem::take(&mut self.unreported), self.spellings_of_root());
        let expand = |globs: &Globs<'_>| match call {
            Some(call) => {
                globs.recall(call.effects(&root).files().map(|file| os::on_disk(&file.path)))
            }
            None => globs.expand_and_store(),
        };
        let (search_paths, mut problems) = (self.search_paths(expand, &mut of_sources), Vec::new());
        let files = find::paths(&search_paths, &self.root, self.limits.rules, &mut problems);
        let settings = (
            &root,
            self.limits.rule_file_bytes,
            self.config.is_some(),
            &self.overrides,
            &self.packs,
        );
        let is_cacheable = !(files.is_empty() && self.packs.is_empty())
            && problems.iter().all(|problem| problem.severity == Severity::Warning);
        let cache =
            is_cacheable.then(|| Cache::of(&self.root, &search_paths, &files, settings)).flatten();
        let mut loaded = match cache.as_ref().and_then(Cache::read) {
            Some((rules, problems)) => {
                Loaded { rules: Arc::new(rules), problems, news: Vec::new() }
            }
            None => {
                let began = Instant::now();
                let (loaded, is_from_files) = self.read(&search_paths, files, problems);
                if let Some(cache) = cache.filter(|_| is_from_files) {
                    loaded.rules.prepare();
                    cache.write(&loaded.rules, &loaded.problems, (&self.consulted, began));
                    projects::note(&self.root);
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
        let search_paths = self.search_paths(|_| Vec::new(), &mut Vec::new());
        let paths = Vec::from_iter(search_paths.into_iter().map(|search_path| search_path.path));
        self.repositories().all(Repository::is_cached)
            && self.sources.iter().all(|source| source.glob().is_none())
            && startup::are_few(&paths)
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
        let search_paths = self.search_paths(|globs| globs.expand(), &mut problems);
        let files = find::paths(&search_paths, &self.root, self.limits.rules, &mut problems);
        let stamp = self.stamp_of(&files);
        (self.read(&search_paths, files, problems).0, stamp)
    }

    /// A number that changes whenever the files do. It is `None` while their times cannot be trusted.
    pub(super) fn stamp(&self) -> Option<u128> {
        let ignored = &mut Vec::new();
        let search_paths = self.search_paths(|globs| globs.expand(), ignored);
        self.stamp_of(&find::paths(&search_paths, &self.root, self.limits.rules, ignored))
    }

    fn stamp_of(&self, files: &[(PathBuf, &SearchPath)]) -> Option<u128> {
        let consulted = self.consulted.iter().filter(|path| path.exists());
        stamps::of(files.iter().map(|(path, _)| path).chain(consulted), Duration::ZERO)
    }

    /// Also says whether every rule came from its file, and none from a last good version.
    fn read(
        &mut self,
        search_paths: &[SearchPath],
        files: Vec<(PathBuf, &SearchPath)>,
        mut problems: Vec<Problem>,
    ) -> (Loaded, bool) {
        let (root, file_bytes) = (&self.root, self.limits.rule_file_bytes);
        let found = |(path, search_path)| FoundFile::new(path, search_path, root);
        let mut files = Vec::from_iter(files.into_iter().map(found));
        let listed = files.iter().map(|found| found.path.clone()).collect();
        let mut instructions = Instructions::new(root, file_bytes);
        instructions.complete(&mut files);
        self.consulted = instructions.consulted;
        files.extend(
            self.packs.iter().flat_map(|pack| packs::rules_of(pack)).map(FoundFile::of_pack),
        );
        let (config, overrides) = (kinds::source(&self.overrides.0, root), &self.overrides.1);
        let mut files = overrides::apply(overrides, files, &config, &mut problems);
        found::name_apart(&mut files, &mut problems);

        let mut pass = self.versions.update(search_paths, &files, listed, root, file_bytes);
        let in_use = search_paths.iter().filter(|_| !self.versions.is_unstored);
        let places = in_use.map(|it| (&*it.path, last_good::note_use(root, &it.path)));
        let places = Vec::from_iter(places);
        if let Some(config) = &self.config {
            let waiting = match self.repositories().all(Repository::is_cached) {
                false => Some("until every git source has been fetched"),
                true => {
                    self.lacks_a_path.then_some("until every path that the config lists is there")
                }
            };
            config.keep_dropped(root, &places, waiting, &mut pass);
        }
        // A cache from before this change could hide the next one.
        if pass.has_changed_stops {
            cache::remove_all_of(root);
        }
        if places.iter().any(|&(_, has_stops)| has_stops) {
            projects::note(&self.root);
        }

        problems.extend(pass.problems);
        let broken = |problem: &Problem| {
            let found = files.iter().find(|found| found.source == problem.source).cloned();
            let path = root.join(&problem.source);
            let found = found.unwrap_or(FoundFile { path, ..FoundFile::default() });
            let (bytes, _) = read::beginning(&found.path, file_bytes);
            BrokenStop::new(problem.clone(), found.with_bytes(&found.location(), &bytes))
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
        let search_paths = self.search_paths(|_| Vec::new(), ignored);
        let files = search_paths.iter().flat_map(|it| startup::instructions(&it.path));
        let files = Vec::from_iter(files.map(|path| SearchPath { path, ..SearchPath::default() }));
        let first = find::paths(&files, &self.root, self.limits.rules, ignored).into_iter().next();
        let found = first.map(|(path, search_path)| FoundFile::new(path, search_path, &self.root));
        let rules = found.iter().filter_map(|file| read::rule(file, self.limits.rule_file_bytes).0);
        RuleSet::incomplete(rules.map(Arc::new).collect())
    }

    pub(super) fn repositories(&self) -> impl Iterator<Item = &Repository> {
        self.sources.iter().filter_map(Source::repository)
    }

    /// `expand` is called only if there are globs.
    fn search_paths(
        &self,
        expand: impl FnOnce(&Globs<'_>) -> Matches,
        problems: &mut Vec<Problem>,
    ) -> Vec<SearchPath> {
        let all = Vec::from_iter(self.sources.iter().filter_map(Source::glob));
        let globs = Some(Globs { root: &self.root, all }).filter(|globs| !globs.all.is_empty());
        let mut matches = globs.as_ref().map(expand).into_iter().flatten();
        let mut search_paths = Vec::new();
        for source in &self.sources {
            let found = source.search_path(|| matches.next().into_iter().flatten().collect());
            search_paths.extend(found.and_then(|it| it.map_err(|bad| problems.push(bad)).ok()));
        }
        let (config, overrides) = &self.overrides;
        if !(overrides.is_empty() && self.packs.is_empty()) {
            let mut path = config.clone();
            path.as_mut_os_string().push(OF_OVERRIDES);
            let (base, paths) = (self.root.clone(), overrides::named_files(overrides, &self.root));
            search_paths.push(SearchPath {
                path,
                is_copy: false,
                matches: Some(Matched { base, paths }),
            });
        }
        search_paths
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
