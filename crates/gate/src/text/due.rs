//! What a conversation has not yet been told of a selection, and how much of a rule fits its room.

use std::time::Duration;

use super::context::BriefingContext;
use super::excerpt::{cost, heading, sections};
use crate::conversation::{Conversation, Owed, Seen};
use crate::rank::Strength;
use crate::rule::Rule;
use crate::rule_set::RuleSet;
use crate::select::{MatchKind, Selection};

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

/// What the conversation has had of a rule before.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum History {
    New,
    /// It has had other sections.
    Continued,
    /// It has had another version.
    Changed,
    /// It was sent this text with a result that the client may not have shown.
    Repeated,
}

/// All that a briefing is made from.
pub(super) struct BriefingInput<'a> {
    pub(super) rules: &'a RuleSet,
    pub(super) selection: &'a Selection,
    pub(super) conversation: &'a Conversation,
    pub(super) context: BriefingContext,
}

impl BriefingInput<'_> {
    /// The rules that should go out in full, in the order of the briefing.
    pub(super) fn due(&self) -> Vec<Due> {
        let mut due: Vec<Due> = Vec::new();
        for found in self.selection.matches.iter().filter(|found| found.may_apply()) {
            if !self.has_whole(found.rule) && self.selection.applies(found, self.needed_strength())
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
            .filter(|found| self.selection.applies(found, Strength::Fair))
            .map(|found| found.rule)
    }

    fn needed_strength(&self) -> Strength {
        if self.conversation.is_gated() { Strength::Fair } else { Strength::Strong }
    }

    fn seen(&self, rule: usize) -> Option<&Seen> {
        self.conversation.seen(&self.rules[rule]).filter(|seen| seen.has_any_text())
    }

    fn has_whole(&self, number: usize) -> bool {
        let rule = &self.rules[number];
        self.seen(number).is_some_and(|seen| {
            seen.version == Some(rule.version)
                && rule.sections.iter().all(|section| seen.has(section))
        })
    }

    fn due_for(&self, number: usize, all_sections_count: bool) -> Option<Due> {
        let rule = &self.rules[number];
        let Some(seen) = self.seen(number) else {
            return Some(self.order(number, History::New, all_sections_count, |_| true));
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
        // A long rule is continued only by a section that matches strongly, and better than any
        // that was sent before.
        let ranking = &self.selection.ranking;
        let scores = ranking.section_scores(number).iter().enumerate();
        let to_beat =
            scores.filter(|&(place, _)| !is_unseen(place)).fold(0.0, |a, (_, &b)| b.max(a));
        let is_wanted = |place| {
            let score = ranking.section_scores(number)[place];
            score > to_beat && ranking.section_strength(number, place) == Strength::Strong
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

    /// Puts the wanted sections in order of score, and those that score the same in the rule's order.
    /// With `all_sections_count`, sections that share no word with the call are worth sending too.
    fn order(
        &self,
        rule: usize,
        history: History,
        all_sections_count: bool,
        is_wanted: impl Fn(usize) -> bool,
    ) -> Due {
        let scores = self.selection.ranking.section_scores(rule);
        let mut sections: Vec<usize> =
            (0..scores.len()).filter(|&place| is_wanted(place)).collect();
        sections.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
        let best = sections.first().map_or(0.0, |&place| scores[place]);
        let worth_sending =
            sections.iter().filter(|&&p| all_sections_count || scores[p] >= best / 2.0).count();
        Due { rule, sections, worth_sending, history }
    }
}

impl Due {
    /// As much of what is due as fits, and the places of the sections in it. The rule whole may take
    /// `room` bytes; if it has to be cut anyway, it takes no more than `share`, unless nothing fits that.
    pub(super) fn fit(
        &self,
        rule: &Rule,
        room: usize,
        share: usize,
    ) -> Option<(String, Vec<usize>)> {
        let remark = match self.history {
            History::New | History::Repeated => "",
            History::Continued => ", continued",
            History::Changed => ", changed since it was sent",
        };
        let heading = heading(rule, remark);
        let render = |mut places: Vec<usize>| {
            places.sort_unstable();
            let note = omission(rule, rule.sections.len() - places.len());
            (format!("{heading}{}{note}", sections(rule, &places)), places)
        };

        let size: usize = self.sections.iter().map(|&place| rule.sections[place].range.len()).sum();
        let whole = (size <= room).then(|| render(self.sections.clone()));
        let part = |room: usize| {
            let mut left =
                room.checked_sub(heading.len() + omission(rule, rule.sections.len()).len())?;
            let mut places = self.sections[..self.worth_sending].to_vec();
            places.retain(|&place| {
                left.checked_sub(cost(rule, place)).map(|rest| left = rest).is_some()
            });
            places.contains(self.sections.first()?).then_some(places)
        };
        let any_part = || {
            let mut places =
                self.sections[..self.worth_sending].iter().map(|&place| render(vec![place]));
            places.find(|(text, _)| text.len() <= share)
        };
        (whole.filter(|(text, _)| text.len() <= room))
            .or_else(|| part(share).or_else(|| part(room)).map(render))
            .or_else(any_part)
    }
}

fn omission(rule: &Rule, left_out: usize) -> String {
    if left_out == 0 {
        return String::new();
    }
    let total = rule.sections.len();
    format!(
        "\n\n[This rule has more: {left_out} of its {total} sections are not shown here. read_rules has all.]"
    )
}
