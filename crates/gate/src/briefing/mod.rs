//! Step 4 of the intercept: the text of a briefing, in three tiers, within its budget.

mod due;
pub(crate) mod excerpt;
mod templates;

use std::time::Duration;

pub use templates::Template;

use crate::conversation::{Conversation, Delivered, Delivery, Owed};
use crate::rule::Rule;
use crate::rule_set::RuleSet;
use crate::select::{Selection, Strength};
use crate::stop::{Action, RECEIPT_ROOM, Receipts, receipt_line};
use due::{Agenda, Due, History};
use excerpt::one_line;
use templates::{NATIVE_PREAMBLE, SHORT_PREAMBLE};

const PARAGRAPH: &str = "\n\n";
const INDEX_HEADING: &str = "## Rules that may apply (read_rules opens them by name)";
/// Room for the last line when it is only a count.
const COUNT_ROOM: usize = 48;
/// Lines in the index for rules that match only weakly.
const MOST_WEAK_LINES: usize = 6;

/// The most bytes that a briefing may have, everything counted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Budget(usize);

#[derive(Debug, Clone, Copy)]
pub struct BriefingContext {
    pub budget: Budget,
    /// Time since any fixed moment.
    pub now: Duration,
    /// `None` where a receipt would be of no use.
    pub receipts: Option<Receipts>,
}

/// The result that a briefing travels with.
#[derive(Debug, Clone, Copy)]
pub struct ResultSpace {
    /// The characters that it leaves before the client would cut the two.
    pub room: usize,
    /// Whether every client will show a briefing that comes with it.
    pub is_reliable: bool,
}

#[derive(Debug, Default)]
pub struct Briefing {
    pub text: String,
    /// Rules in full or by section.
    pub full: Vec<SentRule>,
    /// Rules that have a line in the index.
    pub index: Vec<usize>,
    /// Record this in the conversation when the text is sent.
    pub delivery: Delivery,
}

#[derive(Debug, Clone, Copy)]
pub struct SentRule {
    pub rule: usize,
    pub bytes: usize,
    pub sections: usize,
    pub sections_in_rule: usize,
}

impl Budget {
    pub const DEFAULT: Self = Self(8192);
    /// Below this there is no room for even a heading and a count.
    pub const SMALLEST: usize = 200;

    pub fn new(bytes: usize) -> Option<Self> {
        (bytes >= Self::SMALLEST).then_some(Self(bytes))
    }

    pub fn bytes(self) -> usize {
        self.0
    }

    /// What rules in full must leave for the index and the remaining names.
    fn reserve(self) -> usize {
        (self.0 / 8).clamp(COUNT_ROOM, 1024)
    }

    pub(crate) fn less_reserve(self) -> usize {
        self.0 - self.reserve()
    }

    /// Whether the rule fits whole in a briefing of its own.
    pub(crate) fn could_fit(self, rule: &Rule) -> bool {
        let overhead = SHORT_PREAMBLE.len() + excerpt::heading(rule, "").len() + PARAGRAPH.len();
        rule.body.len() + overhead + self.reserve() <= self.0
    }
}

impl BriefingContext {
    /// For a conversation that has no past and no future.
    pub const fn stateless(budget: Budget) -> Self {
        Self { budget, now: Duration::ZERO, receipts: None }
    }

    /// What a receipt for this rule adds to a text that has one for `others` already.
    pub(crate) fn receipt_room(self, rule: &Rule, others: usize) -> usize {
        match (self.receipts, rule.action, others) {
            (Some(_), Action::Hold, 0) => RECEIPT_ROOM + Receipts::BYTES_A_RULE,
            (Some(_), Action::Hold, _) => Receipts::BYTES_A_RULE,
            _ => 0,
        }
    }
}

impl ResultSpace {
    /// For a briefing that is a result by itself.
    pub const UNLIMITED: Self = Self { room: usize::MAX, is_reliable: true };
}

impl Briefing {
    /// What the conversation should be told with the result of a call, if anything. `space` is
    /// asked only then, since measuring a large result takes time.
    pub fn for_call(
        rules: &RuleSet,
        selection: &Selection,
        conversation: &Conversation,
        context: BriefingContext,
        space: impl FnOnce() -> Option<ResultSpace>,
    ) -> Option<Self> {
        let agenda = Agenda { rules, selection, conversation, context };
        let due = agenda.due();
        if !conversation.is_gated() && due.is_empty() && agenda.reminders().next().is_none() {
            return None;
        }
        let space = space()?;
        let mut briefing = Self::compose(&agenda, &due, true)?;
        if briefing.text.chars().count() > space.room {
            briefing = Self::compose(&agenda, &due, false)?;
            // A scoped rule comes when its scope next matches. The others come with the next result.
            let unscoped =
                due.iter().map(|due| &rules[due.rule]).filter(|rule| rule.scope.is_empty());
            briefing.delivery.owed =
                unscoped.map(|rule| Owed { rule: rule.id, is_repeat: false }).collect();
        } else if !space.is_reliable {
            let is_sent = |due: &&Due| briefing.full.iter().any(|sent| sent.rule == due.rule);
            let first_time =
                due.iter().filter(is_sent).filter(|due| due.history != History::Repeated);
            briefing.delivery.owed =
                first_time.map(|due| Owed { rule: rules[due.rule].id, is_repeat: true }).collect();
        }
        Some(briefing)
    }

    /// The answer to `begin_session`. It leaves out nothing for having been sent before: an agent
    /// that asks may have had its context compacted, or be a subagent on the same connection.
    pub fn for_task(rules: &RuleSet, selection: &Selection, context: BriefingContext) -> Self {
        let agenda = Agenda { rules, selection, conversation: &Conversation::default(), context };
        Self::compose(&agenda, &agenda.due(), true).unwrap_or_default()
    }

    /// The rules that are in neither of the first two tiers.
    pub fn remaining<'a>(&'a self, rules: &RuleSet) -> impl Iterator<Item = usize> + 'a {
        let is_named =
            |rule: &usize| self.index.contains(rule) || self.full.iter().any(|s| s.rule == *rule);
        (0..rules.rules().len()).filter(move |rule| !is_named(rule))
    }

    /// `None` if a later call turns out to have nothing new that fits.
    fn compose(agenda: &Agenda<'_>, due: &[Due], with_full_text: bool) -> Option<Self> {
        let opens = agenda.conversation.is_gated();
        let delivery = Delivery { opens, now: agenda.context.now, ..Delivery::default() };
        let mut briefing = Self { text: preamble(agenda).to_owned(), delivery, ..Self::default() };
        let preamble_length = briefing.text.len();

        if with_full_text {
            briefing.add_full(agenda, due);
        }
        let left_out = briefing.add_index(agenda, due);
        briefing.add_reminders(agenda);
        if opens {
            briefing.add_remaining(agenda, left_out);
        } else if briefing.text.len() == preamble_length {
            return None;
        } else if left_out > 0 {
            briefing.push_paragraph(&format!("{left_out} more apply. read_rules finds them."));
        }
        Some(briefing)
    }

    fn add_full(&mut self, agenda: &Agenda<'_>, due: &[Due]) {
        let (rules, budget) = (agenda.rules, agenda.context.budget);
        let reserve = if rules.rules().len() > 1 { budget.reserve() } else { 0 };
        let size = |due: &Due| {
            rules[due.rule].body.len()
                + excerpt::heading(&rules[due.rule], "").len()
                + PARAGRAPH.len()
        };
        let mut wanted_later: usize = due.iter().map(size).sum();
        // The holds that are here whole, and the room that their receipt will take.
        let (mut holds, mut owed_room) = (Vec::new(), 0);
        for due in due {
            let rule = &rules[due.rule];
            wanted_later -= size(due);
            let own_room = agenda.context.receipt_room(rule, holds.len());
            let taken = reserve + owed_room + own_room + self.text.len() + PARAGRAPH.len();
            let room = budget.0.saturating_sub(taken);
            // A rule that has to be cut anyway leaves up to half of the room to those after it.
            let share = room - wanted_later.min(room / 2);
            let Some((text, places)) = excerpt::fit(rule, due, room, share) else { continue };
            self.push_paragraph(&text);
            if own_room > 0 && places.len() == rule.sections.len() {
                holds.push(due.rule);
                owed_room += own_room;
            }
            self.delivery.rules.push(Delivered::new(rule, &places));
            self.full.push(SentRule {
                rule: due.rule,
                bytes: text.len(),
                sections: places.len(),
                sections_in_rule: rule.sections.len(),
            });
        }
        if let Some(line) = receipt_line(rules, &holds, agenda.context) {
            self.push_paragraph(&line);
        }
    }

    /// Lists what is due but found no room and, in a first briefing, what matches only weakly.
    /// Returns how many rules that are due found no room here either.
    fn add_index(&mut self, agenda: &Agenda<'_>, due: &[Due]) -> usize {
        let seen = |rule: usize| agenda.conversation.seen(&agenda.rules[rule]);
        let strength = |rule| agenda.selection.strength(agenda.rules, rule);
        let weak = (agenda.selection.matches.iter())
            .map(|found| found.rule)
            .filter(|&rule| agenda.conversation.is_gated() && strength(rule) > Strength::Faint)
            .filter(|&rule| !due.iter().any(|due| due.rule == rule))
            .filter(|&rule| !seen(rule).is_some_and(|seen| seen.has_any_text()))
            .take(MOST_WEAK_LINES);
        let unsent = due
            .iter()
            .map(|due| due.rule)
            .filter(|&rule| !self.full.iter().any(|s| s.rule == rule));
        let candidates: Vec<(usize, bool)> = (unsent.map(|rule| (rule, true)))
            .chain(weak.map(|rule| (rule, false)))
            .filter(|&(rule, _)| !seen(rule).is_some_and(|seen| seen.is_indexed))
            .collect();

        let mut left_out = 0;
        let mut lines = INDEX_HEADING.to_owned();
        let room =
            agenda.context.budget.0.saturating_sub(self.text.len() + PARAGRAPH.len() + COUNT_ROOM);
        for (number, is_due) in candidates {
            let line = index_line(&agenda.rules[number]);
            if lines.len() + line.len() < room {
                lines.extend(["\n", &line]);
                self.index.push(number);
                self.delivery.indexed.push(agenda.rules[number].id);
            } else {
                left_out += usize::from(is_due);
            }
        }
        if !self.index.is_empty() {
            self.push_paragraph(&lines);
        }
        left_out
    }

    fn add_reminders(&mut self, agenda: &Agenda<'_>) {
        let room =
            agenda.context.budget.0.saturating_sub(self.text.len() + PARAGRAPH.len() + COUNT_ROOM);
        let mut line = "Sent earlier, and applying again (read_rules opens them):".to_owned();
        for number in agenda.reminders().filter(|&rule| !self.full.iter().any(|s| s.rule == rule)) {
            let rule = &agenda.rules[number];
            if line.len() + rule.name.len() + 2 <= room {
                line.extend([
                    if self.delivery.reminded.is_empty() { " " } else { ", " },
                    &one_line(&rule.name),
                ]);
                self.delivery.reminded.push(rule.id);
            }
        }
        if !self.delivery.reminded.is_empty() {
            self.push_paragraph(&line);
        }
    }

    /// Names as many of the other rules as is cheap, those that apply first, and counts the rest.
    fn add_remaining(&mut self, agenda: &Agenda<'_>, applying: usize) {
        let (rules, budget) = (agenda.rules, agenda.context.budget);
        let count = rules.rules().len() - self.full.len() - self.index.len();
        let room = budget.0.saturating_sub(self.text.len() + PARAGRAPH.len());
        let mut left = room.min(budget.reserve().max(256)).saturating_sub(COUNT_ROOM);

        let matched = agenda.selection.matches.iter().map(|found| found.rule);
        let is_unnamed =
            |rule: &usize| !self.index.contains(rule) && !self.full.iter().any(|s| s.rule == *rule);
        let first: Vec<usize> = matched.filter(is_unnamed).take(applying).collect();
        let others = self.remaining(rules).filter(|rule| !first.contains(rule));
        let names: Vec<String> = (first.iter().copied().chain(others))
            .map(|rule| one_line(&rules[rule].name))
            .take_while(|name| left.checked_sub(name.len() + 2).map(|rest| left = rest).is_some())
            .collect();

        let line = match (names.len(), count - names.len()) {
            (0, 0) => return,
            (0, more) => format!("Other rules: {more} (see read_rules)"),
            (_, 0) => format!("Other rules: {}", names.join(", ")),
            (_, more) => format!("Other rules: {}, and {more} more", names.join(", ")),
        };
        if line.len() <= room {
            self.push_paragraph(&line);
        }
    }

    fn push_paragraph(&mut self, text: &str) {
        self.text.extend([if self.text.is_empty() { "" } else { PARAGRAPH }, text]);
    }
}

fn preamble<'a>(agenda: &Agenda<'a>) -> &'a str {
    let template = match agenda.selection.is_task {
        true => Template::SessionPreamble,
        false => Template::InterceptPreamble,
    };
    let own = agenda.rules.own_template(template).map(|rule| &*rule.body);
    let text = own.unwrap_or(if agenda.selection.is_native {
        NATIVE_PREAMBLE
    } else {
        template.built_in()
    });
    let is_repeat = agenda.conversation.owed.iter().any(|owed| owed.is_repeat);
    // Our own wording gives way to rules sooner than a project's does.
    let budget = agenda.context.budget;
    let room = if own.is_none() { budget.0 / 2 } else { budget.less_reserve() };
    if (agenda.conversation.is_gated() || is_repeat) && text.len() <= room {
        text
    } else {
        SHORT_PREAMBLE
    }
}

pub(crate) fn index_line(rule: &Rule) -> String {
    let summary = rule.summary();
    one_line(&format!("- {}{}{summary}", rule.name, if summary.is_empty() { "" } else { ": " }))
}
