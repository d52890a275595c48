//! Which transcripts are played together, and on which thread.
//!
//! Transcripts that share a history form a group, whose steps are played in order of time against
//! one store. That is a conversation with its subagents. If a rule has `since`, it is all the
//! conversations of a worktree. Groups share nothing, and are played in parallel.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::Arc;
use std::time::Duration;

use briefgate_gate::RuleSet;
use parking_lot::Mutex;
use pollster::FutureExt;

use super::calls::Judges;
use super::find::Found;
use super::past::{Place, Worktrees};
use super::player::{Earlier, Player};
use super::tally::Tally;
use super::transcript::{Steps, Transcript};
use crate::agents::Step;
use crate::config::Config;
use crate::state::Conversations;

/// Each may have a long line in memory.
const MOST_THREADS: usize = 4;
/// As much as the main thread has, on which a hook parses the same shell lines.
const STACK_BYTES: usize = 8 << 20;
/// Where more of a group's transcripts overlap in time, the later ones wait for one to end.
const MOST_OPEN: usize = 48;

pub(crate) struct Replay<'a> {
    pub(crate) config: &'a Config,
    pub(crate) rules: &'a RuleSet,
    /// The rule whose every call is wanted.
    pub(crate) listed: Option<usize>,
    /// It is told of the bytes as they are read.
    pub(crate) progress: &'a (dyn Fn(u64) + Sync),
}

type Group = Vec<(Transcript, Place)>;

/// A transcript that is being played.
struct Open<'a> {
    transcript: &'a Transcript,
    place: &'a Place,
    steps: Steps,
    earlier: Earlier,
}

impl Replay<'_> {
    pub(crate) fn run(&self, found: Found) -> io::Result<Tally> {
        let mut tally = Tally { unread: found.unread, ..Tally::new(self.rules, self.listed) };
        let sessions =
            found.transcripts.iter().map(|it| (it.source.client.protocol.name, &it.session));
        tally.conversations = BTreeSet::from_iter(sessions).len() as u64;

        let (tally, groups) = (Mutex::new(tally), Mutex::new(self.groups(found.transcripts)));
        let work = || {
            let mut judges = Judges::new();
            for group in std::iter::from_fn(|| groups.lock().pop()) {
                self.play(&group, &tally, &mut judges);
            }
        };
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
        std::thread::scope(|scope| {
            let builder = || std::thread::Builder::new().stack_size(STACK_BYTES);
            (0..threads).try_for_each(|_| builder().spawn_scoped(scope, work).map(drop))
        })?;
        Ok(tally.into_inner())
    }

    /// The largest comes last, to be taken first, so that no thread is left with it at the end.
    fn groups(&self, mut transcripts: Vec<Transcript>) -> Vec<Group> {
        let (worktrees, by_worktree) = (Worktrees::of(&self.config.root), self.rules.has_since());
        let (mut groups, mut roots) = (BTreeMap::<_, Group>::new(), BTreeMap::new());
        transcripts.sort_by_key(|transcript| transcript.began);
        for transcript in transcripts {
            let place = worktrees.place(&transcript.folder);
            let session = (transcript.source.client.protocol.name, transcript.session.clone());
            // A subagent stays with its parent, even if it works in another worktree.
            let root = roots.entry(session.clone()).or_insert_with(|| place.root.clone());
            let key = if by_worktree { ("", root.clone()) } else { session };
            groups.entry(key).or_default().push((transcript, place));
        }
        let mut groups = Vec::from_iter(groups.into_values());
        groups.sort_by_cached_key(|it| it.iter().map(|(one, _)| one.source.size).sum::<u64>());
        groups
    }

    fn play(&self, group: &Group, tally: &Mutex<Tally>, judges: &mut Judges) {
        let now = Arc::new(Mutex::new(Duration::ZERO));
        let clock = Arc::clone(&now);
        let store = &Conversations::scratch_with(self.config, Box::new(move || *clock.lock()));
        let (config, rules) = (self.config, self.rules);

        let (mut waiting, mut open) = (group.iter().peekable(), Vec::<(Step, Open<'_>)>::new());
        loop {
            open.sort_by_key(|(step, _)| Reverse(step.scene.time));
            let is_due = |(transcript, _): &&(Transcript, Place)| {
                open.len() < MOST_OPEN
                    && open.last().is_none_or(|(step, _)| transcript.began < step.scene.time)
            };
            if let Some((transcript, place)) = waiting.next_if(is_due) {
                let steps = or_note(Steps::of(&transcript.source, &config.root), transcript, tally);
                let new = steps.map(|steps| Open {
                    transcript,
                    place,
                    steps,
                    earlier: Earlier::default(),
                });
                open.extend(new.and_then(|new| self.advance(new, tally)));
            } else if let Some((step, mut next)) = open.pop() {
                *now.lock() = step.scene.time;
                let Open { transcript, place, .. } = next;
                let player = Player { config, rules, tally, store, transcript, place };
                player.play(step, &mut next.earlier, judges).block_on();
                open.extend(self.advance(next, tally));
            } else {
                return;
            }
        }
    }

    /// A transcript with its next step, unless it has ended.
    fn advance<'t>(&self, mut open: Open<'t>, tally: &Mutex<Tally>) -> Option<(Step, Open<'t>)> {
        let step = or_note(open.steps.next(), open.transcript, tally).flatten();
        (self.progress)(std::mem::take(&mut open.steps.bytes));
        tally.lock().skipped += std::mem::take(&mut open.steps.skipped);
        Some((step?, open))
    }
}

fn or_note<T>(read: io::Result<T>, transcript: &Transcript, tally: &Mutex<Tally>) -> Option<T> {
    let path = transcript.source.path.display();
    read.map_err(|error| tally.lock().unread.push(format!("{path}: {error}"))).ok()
}
