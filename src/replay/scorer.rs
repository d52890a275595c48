//! Putting down to each rule what the pipeline did at one step, and the bytes that it took.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use briefgate_gate::{Call, RuleSet};
use briefgate_wire::Json;
use parking_lot::Mutex;

use super::sample;
use super::tally::{Effect, Occasion, Tally};
use crate::enforce::Briefed;
use crate::state::Claim;

#[derive(Clone, Copy)]
pub(super) struct Scorer<'a> {
    pub(super) tally: &'a Mutex<Tally>,
    pub(super) rules: &'a RuleSet,
    pub(super) transcript: &'a Arc<Path>,
    /// What the project's root was to the conversation.
    pub(super) top: &'a str,
    pub(super) step: u64,
    pub(super) time: Duration,
}

impl Scorer<'_> {
    pub(super) fn introduced(self, introduction: Option<(String, Claim)>) {
        if let Some((text, claim)) = introduction {
            claim.commit();
            self.tally.lock().bytes += text.len() as u64;
        }
    }

    /// A rule costs its own text or its own line.
    pub(super) fn briefed(self, briefed: Option<Briefed>, call: impl FnOnce() -> String) {
        let Some(Briefed { briefing, claim, .. }) = briefed else { return };
        claim.commit();
        let line_of =
            |&rule: &usize| (rule, Effect::Listed, briefing.size_of_line(&self.rules[rule].name));
        let in_full = briefing.full.iter().map(|sent| (sent.rule, Effect::Briefed, sent.bytes));
        self.add(&briefing.text, in_full.chain(briefing.index.iter().map(line_of)), &call());
    }

    /// The rules share the cost of the notice by their lengths.
    pub(super) fn stopped(self, effect: Effect, rules: &[usize], notice: &str, call: String) {
        let length = |rule: usize| self.rules[rule].body.len() + 1;
        let whole: usize = rules.iter().map(|&rule| length(rule)).sum();
        let shares = rules.iter().map(|&rule| (rule, effect, notice.len() * length(rule) / whole));
        self.add(notice, shares, &call);
    }

    pub(super) fn describe(self, call: &Call<'_>, arguments: Option<Json<'_>>) -> String {
        sample::describe(call, arguments, self.rules.root(), self.top)
    }

    fn add(self, text: &str, parts: impl Iterator<Item = (usize, Effect, usize)>, call: &str) {
        let (mut tally, Self { time, step, .. }) = (self.tally.lock(), self);
        tally.bytes += text.len() as u64;
        for (rule, effect, bytes) in parts {
            let (transcript, call) = (Arc::clone(self.transcript), call.to_owned());
            tally.rules[rule].add(Occasion { effect, time, transcript, step, call }, bytes);
        }
    }
}
