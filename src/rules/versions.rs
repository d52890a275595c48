//! Which version of each rule file serves: the one on disk if it is good, and else the last that was.
//!
//! For most rules that is a courtesy. For one that holds, asks or denies it is a promise: only a
//! finished file without the action, or no file at all, lifts it.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::{Builder, ScopedJoinHandle};
use std::time::{Duration, Instant};

use briefgate_gate::{Action, Problem, Rule, RuleFile, Severity, decode, is_unfinished};

use super::find::{Found, Top, with_slashes};
use super::kept::{self, Kept};
use super::read_beginning;

const LAST_GOOD: &str = "until then, its last good version serves";

/// Fewer files than this are not worth a thread.
const SMALLEST_SHARE: usize = 1024;

/// The rule in a file, unless that has an error; the file's bytes; and what is wrong with it.
type Reading = (Option<Rule>, Vec<u8>, Vec<Problem>);

#[derive(Default)]
pub(super) struct Versions {
    /// Those that only brief, by path.
    briefing: HashMap<PathBuf, Arc<Rule>>,
    /// Those that stop calls, by the place that they come from.
    stopping: HashMap<PathBuf, Vec<Kept>>,
}

/// One pass over the files.
pub(super) struct Round {
    earlier: HashMap<PathBuf, Kept>,
    /// A record of earlier versions that cannot be read. Any broken file may have been in it.
    lost: Option<PathBuf>,
    kept: Vec<Kept>,
    pub(super) rules: Vec<Arc<Rule>>,
    pub(super) problems: Vec<Problem>,
    /// Whether some rule comes from elsewhere than its file.
    pub(super) has_fallen_back: bool,
}

pub(super) struct Settings<'a> {
    pub(super) root: &'a Path,
    pub(super) file_bytes: usize,
    /// How long a file that has vanished gets to come back. Editors and git replace files that way.
    pub(super) patience: Duration,
}

impl Versions {
    pub(super) fn update(
        &mut self,
        tops: &[Top],
        files: Vec<Found>,
        settings: &Settings<'_>,
    ) -> Round {
        let mut round = self.begin(tops);
        let mut briefing = std::mem::take(&mut self.briefing);
        let readings = read_all(&files, settings.file_bytes, &round.earlier);
        for (found, reading) in files.into_iter().zip(readings) {
            let (path, earlier) = (found.path.clone(), briefing.remove(&found.path));
            let earlier = earlier.filter(|rule| rule.name == found.name);
            if let Some(rule) = round.take(found, reading).map(Arc::new).or(earlier) {
                self.briefing
                    .extend((rule.action == Action::Brief).then(|| (path, Arc::clone(&rule))));
                round.rules.push(rule);
            }
        }
        round.keep_unseen(settings.patience);
        self.store(tops, &mut round, settings.root);
        round
    }

    fn begin(&mut self, tops: &[Top]) -> Round {
        let (mut earlier, mut lost) = (HashMap::new(), None);
        for top in tops {
            let from_disk =
                || kept::read(&top.path).map_err(|path| lost = Some(path)).unwrap_or_default();
            let known = self.stopping.entry(top.path.clone()).or_insert_with(from_disk);
            earlier.extend(known.iter().map(|kept| (kept.found.path.clone(), kept.clone())));
        }
        Round {
            earlier,
            lost,
            kept: Vec::new(),
            rules: Vec::new(),
            problems: Vec::new(),
            has_fallen_back: false,
        }
    }

    fn store(&mut self, tops: &[Top], round: &mut Round, root: &Path) {
        if round.lost.is_some() && round.problems.iter().any(|own| own.severity == Severity::Fatal)
        {
            return self.stopping.clear();
        }
        for Top { path, .. } in tops {
            let own = round.kept.iter().filter(|kept| kept.found.path.starts_with(path));
            let own: Vec<Kept> = own.cloned().collect();
            let has_changed =
                self.stopping.insert(path.clone(), own.clone()).is_none_or(|old| old != own);
            if (has_changed || round.lost.is_some())
                && let Err(error) = kept::write(root, path, own)
            {
                let message = format!("cannot keep a copy of the rules that stop calls: {error}");
                let help = "one whose file breaks will not outlast a restart; check BRIEFGATE_HOME";
                round
                    .problems
                    .push(Problem::warning(1, message, help).in_file(&path.to_string_lossy(), ""));
            }
        }
    }
}

impl Round {
    fn take(&mut self, found: Found, (rule, bytes, mut problems): Reading) -> Option<Rule> {
        let earlier = self.earlier.remove(&found.path);
        let text = || decode(&bytes).unwrap_or_default();
        let rule = match (rule, earlier) {
            (Some(rule), _) if rule.action != Action::Brief => {
                self.kept.push(Kept { found, text: text() });
                Some(rule)
            }
            (rule, Some(Kept { text: good, .. })) if rule.is_none() || is_unfinished(&text()) => {
                if problems.is_empty() {
                    let problem = Problem::error(1, "this file looks half-written", "finish it");
                    problems.push(problem.in_file(&found.source, ""));
                }
                for problem in &mut problems {
                    (problem.severity, problem.help) =
                        (Severity::Error, format!("{}; {LAST_GOOD}", problem.help));
                }
                self.fall_back(Kept { found, text: good })
            }
            (None, _) if self.lost.is_some() => {
                let lost = self.lost.clone().unwrap_or_default();
                for problem in &mut problems {
                    let more =
                        format!("it may have stopped calls, and {} is damaged", lost.display());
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

    /// Rules that stopped calls, and whose files the search did not come upon.
    fn keep_unseen(&mut self, patience: Duration) {
        let deadline = Instant::now() + patience;
        for (path, kept) in std::mem::take(&mut self.earlier) {
            let is_gone =
                || path.symlink_metadata().is_err_and(|e| e.kind() == ErrorKind::NotFound);
            let has_moved = self.kept.iter().any(|other| other.text == kept.text);
            let was_gone = is_gone();
            while !has_moved && is_gone() && Instant::now() < deadline {
                std::thread::sleep(patience / 50);
            }
            if has_moved || is_gone() {
                continue;
            }
            if !was_gone {
                let help = format!("make it a readable rule again, or delete it; {LAST_GOOD}");
                let problem =
                    Problem::error(1, "this rule stops calls, and can no longer be read", help);
                self.problems.push(problem.in_file(&kept.found.source, ""));
            }
            let mut found = kept.found;
            while self.rules.iter().any(|rule| rule.name == found.name) {
                found.name += " (kept)";
            }
            let rule = self.fall_back(Kept { found, ..kept });
            self.rules.extend(rule.map(Arc::new));
        }
    }

    fn fall_back(&mut self, kept: Kept) -> Option<Rule> {
        let (rule, problems) = parse(&kept.found, kept.text.as_bytes());
        self.problems.extend(problems.into_iter().filter(|own| own.severity == Severity::Fatal));
        self.kept.push(kept);
        self.has_fallen_back = true;
        rule
    }
}

/// Many files are shared among the cores. Only the bytes of rules that stop calls, or did, are kept.
fn read_all(files: &[Found], limit: usize, earlier: &HashMap<PathBuf, Kept>) -> Vec<Reading> {
    let read_one = |found: &Found| {
        let (rule, bytes, problems) = read(found, limit);
        let stops = rule.as_ref().is_some_and(|rule| rule.action != Action::Brief);
        (
            rule,
            if stops || earlier.contains_key(&found.path) { bytes } else { Vec::new() },
            problems,
        )
    };
    let read_share = |share: &[Found]| Vec::from_iter(share.iter().map(read_one));
    if files.len() <= SMALLEST_SHARE {
        return read_share(files);
    }
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| {
        let shares = files.chunks(files.len().div_ceil(cores).max(SMALLEST_SHARE));
        let spawn = |share| (share, Builder::new().spawn_scoped(scope, move || read_share(share)));
        let finish = |(share, thread): (_, std::io::Result<ScopedJoinHandle<'_, _>>)| match thread {
            Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Err(_) => read_share(share),
        };
        Vec::from_iter(shares.map(spawn)).into_iter().flat_map(finish).collect()
    })
}

pub(super) fn read(found: &Found, limit: usize) -> Reading {
    let (bytes, failure) = read_beginning(&found.path, limit);
    let (rule, problems) = parse(found, &bytes);
    // What is not all text may still show that it was meant to stop calls.
    let is_binary = rule.is_none() && decode(&bytes).is_none();
    let failure = failure
        .or_else(|| is_binary.then(|| ("this is not a text file".to_owned(), "save it as UTF-8")));
    let text_of = |bytes: &[u8]| Vec::from_iter(bytes.iter().copied().filter(|&byte| byte != 0));
    let (rule, problems) =
        if is_binary { parse(found, &text_of(&bytes)) } else { (rule, problems) };
    let Some((message, help)) = failure else { return (rule, bytes, problems) };
    let would_stop = rule.is_some_and(|rule| rule.action != Action::Brief)
        || problems.iter().any(|problem| problem.severity == Severity::Fatal);
    let severity = if would_stop { Severity::Fatal } else { Severity::Error };
    (None, Vec::new(), vec![Problem::new(severity, 1, message, help).in_file(&found.source, "")])
}

fn parse(found: &Found, bytes: &[u8]) -> (Option<Rule>, Vec<Problem>) {
    let Found { path, name, source, folder } = found;
    Rule::parse(RuleFile { name, source, location: &with_slashes(path), folder, bytes })
}
