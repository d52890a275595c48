//! Which version of each rule file serves: the one on disk if it is good, and else the last that was.
//!
//! A rule that only briefs is remembered while the process runs. One that holds, asks or denies is
//! stored on disk too, and ends only when its file is complete without the action, or is gone.

use std::collections::{HashMap, HashSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use briefgate_gate::{KnownNames, Problem, Rule, Severity, decode, is_unfinished};

use super::absence;
use super::find::SearchPath;
use super::found::FoundFile;
use super::last_good::{self, LastGood};
use super::read::{self, Reading};
use crate::agents;
use crate::checkout::Checkout;

const LAST_GOOD: &str = "until then, its last good version serves";

#[derive(Default)]
pub(super) struct Versions {
    /// The rules that only brief, by their source.
    briefing: HashMap<String, Arc<Rule>>,
    /// The rules that stop calls, by the path of their source.
    stopping: HashMap<PathBuf, Vec<LastGood>>,
    /// Whether those on disk are neither read nor written.
    pub(super) is_unstored: bool,
}

/// One pass over the files.
#[derive(Default)]
pub(super) struct Pass {
    /// The last good versions of stops whose files this pass has not reached yet.
    earlier: HashMap<(PathBuf, Option<Option<String>>), LastGood>,
    /// The files that the rule paths lead to, whatever the overrides make of them.
    listed: HashSet<PathBuf>,
    /// The place of the config's overrides and packs. While the config is broken, those are not known.
    of_config: Option<PathBuf>,
    /// A stored record of such versions that cannot be read. Any broken file may have been in it.
    damaged_record: Option<PathBuf>,
    /// The versions to store for the next pass.
    kept: Vec<LastGood>,
    pub(super) rules: Vec<Arc<Rule>>,
    pub(super) problems: Vec<Problem>,
    /// Whether some rule comes from elsewhere than its file.
    pub(super) has_fallen_back: bool,
    /// Whether what is stored about stops has changed.
    pub(super) has_changed_stops: bool,
    /// The stops that have just ended.
    pub(super) ended: Vec<Problem>,
}

impl Versions {
    pub(super) fn unstored() -> Self {
        Self { is_unstored: true, ..Self::default() }
    }

    pub(super) fn update(
        &mut self,
        search_paths: &[SearchPath],
        files: &[FoundFile],
        listed: HashSet<PathBuf>,
        root: &Path,
        file_bytes: usize,
    ) -> Pass {
        let search_paths = if self.is_unstored { &[] } else { search_paths };
        let mut pass = Pass { listed, ..self.begin(search_paths) };
        let mut briefing = std::mem::take(&mut self.briefing);
        for found in files {
            let reading = read::rule(found, file_bytes);
            let has_problems = !reading.2.is_empty();
            let earlier = briefing.remove(&found.source);
            let earlier = earlier.filter(|rule| has_problems && rule.name == found.name);
            if let Some(rule) = pass.choose(found.clone(), reading).map(Arc::new).or(earlier) {
                if !rule.stops() {
                    self.briefing.insert(found.source.clone(), Arc::clone(&rule));
                }
                pass.rules.push(rule);
            }
        }
        pass.keep_missing();
        self.store(search_paths, &mut pass, root);
        pass
    }

    fn begin(&mut self, search_paths: &[SearchPath]) -> Pass {
        let (mut earlier, mut damaged_record) = (HashMap::new(), None);
        for search_path in search_paths {
            let from_disk = || {
                last_good::read(&search_path.path)
                    .map_err(|path| damaged_record = Some(path))
                    .unwrap_or_default()
            };
            let known = self.stopping.entry(search_path.path.clone()).or_insert_with(from_disk);
            earlier.extend(known.iter().map(|kept| (kept.found.key(), kept.clone())));
        }
        let of_config = search_paths.iter().find(|it| it.is_of_overrides() && it.matches.is_some());
        Pass {
            earlier,
            damaged_record,
            of_config: of_config.map(|it| it.path.clone()),
            ..Pass::default()
        }
    }

    fn store(&mut self, search_paths: &[SearchPath], pass: &mut Pass, root: &Path) {
        if pass.damaged_record.is_some()
            && pass.problems.iter().any(|p| p.severity == Severity::Fatal)
        {
            return self.stopping.clear();
        }
        for search_path @ SearchPath { path, .. } in search_paths {
            // A glob no longer matches a file that is gone.
            let before = self.stopping.get(path).into_iter().flatten().map(|it| &it.found.path);
            let tops = HashSet::<&Path>::from_iter(
                search_path.tops().iter().chain(before).map(|it| &**it),
            );
            let is_from_here = |kept: &&LastGood| match search_path.is_of_overrides() {
                true => kept.found.overrides.is_some(),
                false => {
                    let FoundFile { path, importer, overrides, .. } = &kept.found;
                    let mut above = path.ancestors().chain(importer.as_deref());
                    overrides.is_none() && above.any(|above| tops.contains(above))
                }
            };
            let from_here = Vec::from_iter(pass.kept.iter().filter(is_from_here).cloned());
            let has_changed = self
                .stopping
                .insert(path.clone(), from_here.clone())
                .is_none_or(|old| old != from_here);
            pass.has_changed_stops |= has_changed;
            if (has_changed || pass.damaged_record.is_some())
                && let Err(error) = last_good::write(root, path, from_here)
            {
                let message = format!("cannot keep a copy of the rules that stop calls: {error}");
                let help = "one whose file breaks will not outlast a restart; check BRIEFGATE_HOME";
                pass.problems
                    .push(Problem::warning(1, message, help).in_file(&path.to_string_lossy(), ""));
            }
        }
    }
}

impl Pass {
    /// Chooses between the file's rule and its last good version.
    fn choose(&mut self, found: FoundFile, (rule, bytes, mut problems): Reading) -> Option<Rule> {
        // An override that has lost its `action` may only be half-written, and so counts as missing.
        let stays = found.overrides.is_none() || rule.as_ref().is_none_or(Rule::stops);
        let earlier = stays.then(|| self.earlier.remove(&found.key())).flatten();
        let text = || decode(&bytes).unwrap_or_default().text;
        let rule = match (rule, earlier) {
            (Some(rule), earlier) if rule.stops() => {
                let mut mistakes = mistakes_in_scope(&rule);
                let is_sound = |kept: &LastGood| {
                    let (rule, _) = read::parse(&kept.found, kept.text.as_bytes());
                    rule.is_some_and(|rule| mistakes_in_scope(&rule).is_empty())
                };
                let rule = match earlier.filter(|kept| !mistakes.is_empty() && is_sound(kept)) {
                    Some(kept) => {
                        mistakes.iter_mut().for_each(|it| it.help += &format!("; {LAST_GOOD}"));
                        self.fall_back(kept.in_place_of(found))
                    }
                    None => {
                        self.kept.push(LastGood { found, text: text(), missing_since: None });
                        Some(rule)
                    }
                };
                let in_file = |it: Problem| it.clone().in_file(&it.source, &text());
                problems.extend(mistakes.into_iter().map(in_file));
                rule
            }
            (rule, Some(kept))
                if rule.is_none() && !problems.is_empty() || is_unfinished(&text()) =>
            {
                if problems.is_empty() {
                    let problem = Problem::error(1, "this file looks half-written", "finish it");
                    problems.push(problem.in_file(&found.source, ""));
                }
                for problem in &mut problems {
                    (problem.severity, problem.help) =
                        (Severity::Error, format!("{}; {LAST_GOOD}", problem.help));
                }
                self.fall_back(kept.in_place_of(found))
            }
            // A rebase passes through commits from before the rule stopped calls.
            (_, Some(kept))
                if Checkout::around(&found.path)
                    .is_some_and(|it| it.has_operation_in_progress()) =>
            {
                let mut rule = self.fall_back(kept.in_place_of(found))?;
                let remaining = absence::UNTIL_GIT_IS_DONE;
                problems.push(absence::mark_as_kept(
                    &mut rule,
                    "its file has no action",
                    remaining,
                ));
                Some(rule)
            }
            (None, _) if self.damaged_record.is_some() => {
                let damaged_record = self.damaged_record.clone().unwrap_or_default();
                for problem in &mut problems {
                    let more = format!(
                        "it may have stopped calls, and {} is damaged",
                        damaged_record.display()
                    );
                    (problem.severity, problem.help) =
                        (Severity::Fatal, format!("{}; {more}", problem.help));
                }
                None
            }
            (rule, _) => rule,
        };
        self.problems.extend(problems);
        rule
    }

    /// Keeps each stop whose file the search did not find, unless the file has moved or stays gone.
    fn keep_missing(&mut self) {
        let mut missing = Vec::from_iter(std::mem::take(&mut self.earlier).into_values());
        missing.sort_by(|a, b| a.found.path.cmp(&b.found.path));
        for mut kept in missing {
            let path = kept.found.path.clone();
            let is_same = |other: &LastGood| {
                other.text == kept.text && other.found.overrides == kept.found.overrides
            };
            let is_overridden = kept.found.overrides.is_some();
            if self.kept.iter().any(is_same) {
                continue;
            } else if !is_overridden && self.listed.contains(&path) {
                // An override has taken its place here. It is kept for other projects that use the file.
                self.kept.push(kept);
                continue;
            }
            let is_gone =
                path.symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound);
            if is_gone || is_overridden || kept.found.importer.is_some() {
                let since = *kept.missing_since.get_or_insert_with(SystemTime::now);
                let (remaining, what_happened) = match (is_overridden, &self.of_config) {
                    (true, None) => {
                        (Some("until the config can be read"), "it comes from the config")
                    }
                    (true, Some(config)) => {
                        (absence::remaining(since, config), absence::NOT_LISTED)
                    }
                    _ if is_gone => (absence::remaining(since, &path), "its file is gone"),
                    _ => (absence::remaining(since, &path), "nothing imports it any more"),
                };
                if self.keep_for(remaining, &kept, what_happened) {
                    self.kept.push(kept);
                }
                continue;
            }
            let help = format!(
                "make it a readable rule again, in a folder that git does not ignore, or delete it; {LAST_GOOD}"
            );
            let problem =
                Problem::error(1, "this rule stops calls, and can no longer be read", help);
            self.problems.push(problem.in_file(&kept.found.source, ""));
            let found = self.with_free_name(&kept.found);
            let rule = self.fall_back(LastGood { found, missing_since: None, ..kept });
            self.rules.extend(rule.map(Arc::new));
        }
    }

    /// Lets a stop serve that is on its way out, or else notes that it has ended. Says which it was.
    pub(super) fn keep_for(
        &mut self,
        remaining: Option<&str>,
        stop: &LastGood,
        what_happened: &str,
    ) -> bool {
        let (rule, _) = read::parse(&self.with_free_name(&stop.found), stop.text.as_bytes());
        let is_new = |rule: &Rule| self.rules.iter().all(|other| other.edition != rule.edition);
        match (rule.filter(is_new), remaining) {
            (None, _) => return false,
            (Some(rule), None) => self.ended.push(absence::ended(&rule.source, what_happened)),
            (Some(mut rule), Some(remaining)) => {
                self.problems.push(absence::mark_as_kept(&mut rule, what_happened, remaining));
                self.rules.push(Arc::new(rule));
                self.has_fallen_back = true;
            }
        }
        remaining.is_some()
    }

    fn with_free_name(&self, found: &FoundFile) -> FoundFile {
        let mut found = found.clone();
        while self.rules.iter().any(|rule| rule.name == found.name) {
            found.name += " (kept)";
        }
        found
    }

    fn fall_back(&mut self, kept: LastGood) -> Option<Rule> {
        let (rule, problems) = read::parse(&kept.found, kept.text.as_bytes());
        self.problems
            .extend(problems.into_iter().filter(|problem| problem.severity == Severity::Fatal));
        self.kept.push(kept);
        self.has_fallen_back = true;
        rule
    }
}

/// What keeps a stop from ever matching, whichever servers there are.
fn mistakes_in_scope(rule: &Rule) -> Vec<Problem> {
    let native = Vec::from_iter(agents::native_tools());
    let mut problems = rule.lint(KnownNames { servers: &[], native: &native });
    problems.retain(|problem| problem.severity == Severity::Error);
    problems
}
