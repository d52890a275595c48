//! What a conversation has not yet been told of a selection, before any question of room.

use std::time::Duration;

use super::BriefingContext;
use crate::conversation::{Conversation, Owed, Seen};
use crate::rule_set::RuleSet;
use crate::select::{MatchKind, Selection, Strength};

/// How long after its last mention a rule is named again to a caller that may be a new conversation.
const REMIND_AFTER: Duration = Duration::from_secs(60);

/// A rule that should go out in full.
#[derive(Debug)]
pub(super) struct Due {
    pub(super) rule: usize,
    /// The places of the sections to send, best first.
    pub(super) sections: Vec<usize>,
    /// How many of those to send if they do not all fit. The rest do not bear on the call.
    pub(super) worth_sending: usize,
    pub(super) history: History,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum History {
    New,
    Continued,
    Changed,
    Repeated,
}

pub(super) struct Agenda<'a> {
    pub(super) rules: &'a RuleSet,
    pub(super) selection: &'a Selection,
    pub(super) conversation: &'a Conversation,
    pub(super) context: BriefingContext,
}

impl Agenda<'_> {
    /// In the order of the briefing.
    pub(super) fn due(&self) -> Vec<Due> {
        let mut due: Vec<Due> = Vec::new();
        for found in self.selection.matches.iter().filter(|found| found.may_apply()) {
            if !self.has_whole(found.rule)
                && self.selection.applies(self.rules, found, self.needed())
            {
                due.extend(self.due_for(found.rule, found.kind <= MatchKind::Keyword));
            }
        }
        for owed in &self.conversation.owed {
            let rule = self.rules.find_id(owed.rule);
            if let Some(rule) = rule.filter(|&rule| !due.iter().any(|due| due.rule == rule)) {
                due.extend(self.due_as_owed(rule, *owed));
            }
        }
        due
    }

    /// Delivered rules that match again, for a caller whose conversations we cannot tell apart.
    pub(super) fn reminders(&self) -> impl Iterator<Item = usize> {
        let is_stale =
            |seen: &Seen| self.context.now.saturating_sub(seen.mentioned) >= REMIND_AFTER;
        (self.selection.matches.iter())
            .filter(|found| self.conversation.may_be_several && found.may_apply())
            .filter(move |found| self.seen(found.rule).is_some_and(is_stale))
            .filter(|found| self.selection.applies(self.rules, found, Strength::Fair))
            .map(|found| found.rule)
    }

    fn needed(&self) -> Strength {
        if self.conversation.is_gated() { Strength::Fair } else { Strength::Strong }
    }

    fn seen(&self, rule: usize) -> Option<&Seen> {
        self.conversation.seen(&self.rules[rule]).filter(|seen| seen.has_any_text())
    }

    fn has_whole(&self, number: usize) -> bool {
        let rule = &self.rules[number];
        self.seen(number).is_some_and(|seen| {
            seen.version == Some(rule.version) && rule.sections.iter().all(|own| seen.has(own))
        })
    }

    fn due_for(&self, number: usize, is_certain: bool) -> Option<Due> {
        let rule = &self.rules[number];
        let Some(seen) = self.seen(number) else {
            return Some(self.order(number, History::New, is_certain, |_| true));
        };
        let is_unseen = |place: usize| !seen.has(&rule.sections[place]);
        let has_unseen = (0..rule.sections.len()).any(is_unseen);
        if seen.version != Some(rule.version) {
            // If text was only taken away, sending what is left is the one way to say so.
            return Some(
                self.order(number, History::Changed, true, |p| !has_unseen || is_unseen(p)),
            );
        }
        if !has_unseen {
            return None;
        }
        if self.context.budget.could_fit(rule) {
            return Some(self.order(number, History::Continued, true, is_unseen));
        }
        // Of a long rule, only a section that matches strongly and better than any already sent.
        let ranking = &self.selection.ranking;
        let scores = ranking.section_scores(number).iter().enumerate();
        let to_beat =
            scores.filter(|&(place, _)| !is_unseen(place)).fold(0.0, |a, (_, &b)| b.max(a));
        let is_wanted = |place| {
            let score = ranking.section_scores(number)[place];
            score > to_beat
                && self.rules.index().section_strength(ranking, number, place) == Strength::Strong
        };
        Some(self.order(number, History::Continued, true, is_wanted))
            .filter(|due| due.worth_sending > 0)
    }

    fn due_as_owed(&self, number: usize, owed: Owed) -> Option<Due> {
        let sections = &self.rules[number].sections;
        match (self.seen(number), owed.is_repeat) {
            (Some(seen), true) => Some(
                self.order(number, History::Repeated, true, |place| seen.has(&sections[place])),
            ),
            _ => self.due_for(number, true),
        }
    }

    /// Puts the wanted sections in order of score, and those that score the same in their own order.
    /// With `all_count`, sections that share no word with the call are worth sending too.
    fn order(
        &self,
        rule: usize,
        history: History,
        all_count: bool,
        is_wanted: impl Fn(usize) -> bool,
    ) -> Due {
        let scores = self.selection.ranking.section_scores(rule);
        let mut sections: Vec<usize> =
            (0..scores.len()).filter(|&place| is_wanted(place)).collect();
        sections.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
        let best = sections.first().map_or(0.0, |&place| scores[place]);
        let worth_sending =
            sections.iter().filter(|&&p| all_count || scores[p] >= best / 2.0).count();
        Due { rule, sections, worth_sending, history }
    }
}
