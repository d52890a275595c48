//! What a conversation has not yet been told of a selection, and how much of a rule fits its room.

use std::collections::BTreeSet;
use std::time::Duration;

use super::context::BriefingContext;
use super::excerpt::{cost, heading, sections};
use crate::conversation::{Conversation, Owed, Seen};
use crate::rule::{Action, Rule};
use crate::rule_set::RuleSet;
use crate::select::{LARGEST_FOR_A_CALL, MatchKind, Selection};

/// How long after its last mention a rule is named again to a caller that may be a new conversation.
const REMIND_AFTER: Duration = Duration::from_secs(60);

/// What a client puts before its model by itself. Sending that again would only cost tokens.
pub trait LoadedByClient: Sync {
    /// Whether the model has this text.
    fn has(&self, text: &str) -> bool;

    /// Whether the model is shown this rule's name and description, as it is a skill's, and can open it.
    fn lists(&self, rule: &Rule) -> bool;
}

/// A client that loads nothing.
impl LoadedByClient for () {
    fn has(&self, _: &str) -> bool {
        false
    }

    fn lists(&self, _: &Rule) -> bool {
        false
    }
}

/// A rule that should go out in full.
#[derive(Debug)]
pub(super) struct Due {
    pub(super) rule: usize,
    /// The places of the sections to send, best first. There are none if the model has them all.
    pub(super) sections: Vec<usize>,
    /// Whether only its text brought it, so that the sections that do not match are not worth room.
    is_by_text: bool,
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
#[derive(Clone, Copy)]
pub struct BriefingInput<'a> {
    pub rules: &'a RuleSet,
    pub selection: &'a Selection,
    pub conversation: &'a Conversation,
    pub context: BriefingContext,
    pub loaded: &'a dyn LoadedByClient,
    /// The rules that the call's result names.
    pub named: &'a [usize],
    /// The rules whose `output` it matches.
    pub by_output: &'a [usize],
}

impl<'a> BriefingInput<'a> {
    /// For a client that loads nothing itself, and with no result to go by.
    pub fn new(
        rules: &'a RuleSet,
        selection: &'a Selection,
        conversation: &'a Conversation,
        context: BriefingContext,
    ) -> Self {
        Self { rules, selection, conversation, context, loaded: &(), named: &[], by_output: &[] }
    }

    /// Whether this is a gateway's first briefing, which has three tiers and ends the gate.
    pub(super) fn opens(&self) -> bool {
        self.context.has_read_rules && self.conversation.is_gated()
    }

    /// The rules that should go out in full, in the order of the briefing.
    pub(super) fn due(&self) -> Vec<Due> {
        let (mut due, needed): (Vec<Due>, _) =
            (Vec::new(), self.selection.needed_strength(self.opens()));
        for found in
            self.selection.matches.iter().filter(|it| it.kind < MatchKind::Text || it.is_best)
        {
            let (rule, is_by_text) = (&self.rules[found.rule], found.kind == MatchKind::Text);
            if !self.has_had(found.rule)
                && self.selection.applies(self.rules, found, needed)
                && (!is_by_text || !self.loaded.lists(rule))
                && !due.iter().any(|earlier| self.rules[earlier.rule].version == rule.version)
            {
                due.push(self.due_for(found.rule, is_by_text));
            }
        }
        let by_output = self.by_output.iter().filter(|&&rule| !self.has_had(rule));
        due.extend(by_output.map(|&rule| self.due_for(rule, false)));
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
            .filter(|_| self.conversation.may_be_several)
            .filter(move |found| self.seen(found.rule).is_some_and(is_stale))
            .filter(|found| {
                self.selection.applies(self.rules, found, self.selection.needed_strength(true))
            })
            .map(|found| found.rule)
    }

    /// Whether the client has loaded all of a rule itself.
    pub(super) fn is_loaded(&self, rule: &Rule) -> bool {
        rule.sections.iter().all(|section| self.loaded.has(rule.text_of(section).trim()))
    }

    fn seen(&self, rule: usize) -> Option<&Seen> {
        self.conversation.seen(&self.rules[rule]).filter(|seen| seen.has_any_text())
    }

    /// A rule that cannot fit has its best sections sent once, and the rest is left to the agent.
    fn has_had(&self, number: usize) -> bool {
        let rule = &self.rules[number];
        self.seen(number).is_some_and(|seen| {
            seen.version == Some(rule.version)
                && (rule.sections.iter().all(|it| seen.has(it))
                    || !self.context.budget.could_fit(rule))
        })
    }

    fn due_for(&self, number: usize, is_by_text: bool) -> Due {
        let rule = &self.rules[number];
        let Some(seen) = self.seen(number) else {
            // A stop is sent even so, since a hold's receipt comes with it.
            let is_known = |place: usize| {
                let section = &rule.sections[place];
                rule.action == Action::Brief
                    && (self.conversation.has_version(rule.version, section)
                        || self.loaded.has(rule.text_of(section).trim()))
            };
            return self.order(number, History::New, is_by_text, |place| !is_known(place));
        };
        let is_unseen = |place: usize| !seen.has(&rule.sections[place]);
        if seen.version == Some(rule.version) {
            return self.order(number, History::Continued, false, is_unseen);
        }
        // If text was only taken away, sending what is left is the one way to say so.
        let has_unseen = (0..rule.sections.len()).any(is_unseen);
        self.order(number, History::Changed, false, |place| !has_unseen || is_unseen(place))
    }

    fn due_as_owed(&self, number: usize, owed: Owed) -> Option<Due> {
        let sections = &self.rules[number].sections;
        match (self.seen(number), owed.is_repeat) {
            (Some(seen), true) => Some(
                self.order(number, History::Repeated, false, |place| seen.has(&sections[place])),
            ),
            _ => (!self.has_had(number)).then(|| self.due_for(number, false)),
        }
    }

    /// Puts the wanted sections in order of score, and those that score the same in the rule's order.
    fn order(
        &self,
        rule: usize,
        history: History,
        is_by_text: bool,
        is_wanted: impl Fn(usize) -> bool,
    ) -> Due {
        let scores = self.selection.ranking.section_scores(rule);
        let mut sections: Vec<usize> =
            (0..scores.len()).filter(|&place| is_wanted(place)).collect();
        sections.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
        if is_by_text && !self.context.budget.could_fit(&self.rules[rule]) {
            let best = sections.first().map_or(0.0, |&place| scores[place]);
            sections.retain(|&place| scores[place] >= best / 2.0);
        }
        Due { rule, sections, is_by_text, history }
    }
}

impl Due {
    /// As much of what is due as fits in `room`, and the places of the sections in it. A rule is cut
    /// only if no briefing could hold it. It then takes no more than `share`, unless nothing fits that.
    pub(super) fn fit(
        &self,
        rule: &Rule,
        context: BriefingContext,
        room: usize,
        share: usize,
    ) -> Option<(String, Vec<usize>)> {
        let remark = match self.history {
            History::New | History::Repeated => "",
            History::Continued => ", continued",
            History::Changed => ", changed since it was sent",
        };
        let heading = heading(rule, remark);
        let render = |places: BTreeSet<usize>| {
            let places = Vec::from_iter(places);
            let note = omission(rule, rule.sections.len() - places.len(), context);
            (format!("{heading}{}{note}", sections(rule, &places)), places)
        };
        let is_all = !self.is_by_text || self.sections.len() == rule.sections.len();
        let size: usize = self.sections.iter().map(|&place| rule.sections[place].range.len()).sum();
        let whole =
            (is_all && size <= room).then(|| render(self.sections.iter().copied().collect()));
        if let Some(whole) = whole.filter(|(text, _)| text.len() <= room) {
            return Some(whole);
        }

        let part = |room: usize| {
            let mut left = room
                .checked_sub(heading.len() + omission(rule, rule.sections.len(), context).len())?;
            let mut places = BTreeSet::new();
            for &place in &self.sections {
                // A numbered step never comes without the steps before it.
                let new =
                    (rule.sections[place].first_needed..=place).filter(|it| !places.contains(it));
                let rest = new.clone().try_fold(left, |left, it| left.checked_sub(cost(rule, it)));
                match rest {
                    Some(rest) => (left, places) = (rest, &places | &new.collect()),
                    // Without its best section, such a rule is better named than sent.
                    None if self.is_by_text && places.is_empty() => return None,
                    None => {}
                }
            }
            (!places.is_empty()).then_some(places)
        };
        let share = if self.is_by_text { share.min(LARGEST_FOR_A_CALL) } else { share };
        // Its sections are sent only once, so it waits for a briefing that has room for enough of them.
        let has_room = self.is_by_text || room >= context.budget.bytes() / 3;
        let may_be_cut = has_room && !context.budget.could_fit(rule)
            || self.sections.len() < rule.sections.len();
        may_be_cut.then(|| part(share).or_else(|| part(room)).map(render))?
    }
}

fn omission(rule: &Rule, left_out: usize, context: BriefingContext) -> String {
    if left_out == 0 {
        return String::new();
    }
    let (total, way) =
        (rule.sections.len(), if context.has_read_rules { "read_rules" } else { "Its file" });
    format!(
        "\n\n[This rule has more: {left_out} of its {total} sections are not shown here. {way} has all.]"
    )
}
