//! The text of a briefing. It has three tiers: rules in full, an index with a line for each rule
//! that may apply, and the names of the remaining rules.

use super::context::{BriefingContext, COUNT_ROOM};
use super::due::{BriefingInput, Due, History};
use super::excerpt::{self, PARAGRAPH, index_line, one_line};
use crate::conversation::{Conversation, Delivered, Delivery, Owed};
use crate::rank::Strength;
use crate::rule_set::RuleSet;
use crate::select::Selection;
use crate::template::{NATIVE_PREAMBLE, SHORT_PREAMBLE, Template};

const INDEX_HEADING: &str = "## Rules that may apply (read_rules opens them by name)";
/// The most lines in the index for rules that match only weakly.
const MOST_WEAK_LINES: usize = 6;

/// What the tool result that a briefing travels with leaves for it.
#[derive(Debug, Clone, Copy)]
pub struct ResultSpace {
    /// How many characters can be added before the client would cut the text.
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

impl ResultSpace {
    /// For a briefing that is a result by itself.
    pub const UNLIMITED: Self = Self { room: usize::MAX, is_reliable: true };
}

impl Briefing {
    /// What the conversation should be told with the result of a call, if anything. `space` is
    /// called only if there is something to tell, since measuring a large result takes time.
    pub fn for_call(
        rules: &RuleSet,
        selection: &Selection,
        conversation: &Conversation,
        context: BriefingContext,
        space: impl FnOnce() -> Option<ResultSpace>,
    ) -> Option<Self> {
        let input = BriefingInput { rules, selection, conversation, context };
        let due = input.due();
        if !conversation.is_gated() && due.is_empty() && input.reminders().next().is_none() {
            return None;
        }
        let space = space()?;
        let mut briefing = Self::compose(&input, &due, true)?;
        if briefing.text.chars().count() > space.room {
            briefing = Self::compose(&input, &due, false)?;
            // A scoped rule comes when its scope next matches. The others come with the next result.
            let unscoped =
                due.iter().map(|due| &rules[due.rule]).filter(|rule| rule.scope.is_empty());
            briefing.delivery.owed =
                unscoped.map(|rule| Owed { rule: rule.id, is_repeat: false }).collect();
        } else if !space.is_reliable {
            let is_sent = |due: &&Due| briefing.has_in_full(due.rule);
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
        let input =
            BriefingInput { rules, selection, conversation: &Conversation::default(), context };
        Self::compose(&input, &input.due(), true).unwrap_or_default()
    }

    /// The rules that are in neither of the first two tiers.
    pub fn remaining<'a>(&'a self, rules: &RuleSet) -> impl Iterator<Item = usize> + 'a {
        (0..rules.rules().len()).filter(|&rule| !self.mentions(rule))
    }

    /// `None` if a later call turns out to have nothing new that fits.
    fn compose(input: &BriefingInput<'_>, due: &[Due], with_full_text: bool) -> Option<Self> {
        let opens = input.conversation.is_gated();
        let delivery = Delivery { opens, now: input.context.now, ..Delivery::default() };
        let mut briefing = Self { text: preamble(input).to_owned(), delivery, ..Self::default() };
        let preamble_length = briefing.text.len();

        if with_full_text {
            briefing.add_full(input, due);
        }
        let left_out = briefing.add_index(input, due);
        briefing.add_reminders(input);
        if opens {
            briefing.add_remaining(input, left_out);
        } else if briefing.text.len() == preamble_length {
            return None;
        } else if left_out > 0 {
            briefing.push_paragraph(&format!("{left_out} more apply. read_rules finds them."));
        }
        Some(briefing)
    }

    fn add_full(&mut self, input: &BriefingInput<'_>, due: &[Due]) {
        let (rules, budget) = (input.rules, input.context.budget);
        let reserve = if rules.rules().len() > 1 { budget.reserve() } else { 0 };
        let size = |due: &Due| excerpt::whole_size(&rules[due.rule]) + PARAGRAPH.len();
        let mut wanted_later: usize = due.iter().map(size).sum();
        // The holds that are in this briefing whole, and the room that their receipt will take.
        let (mut holds, mut receipts_room) = (Vec::new(), 0);
        for due in due {
            let rule = &rules[due.rule];
            wanted_later -= size(due);
            let receipt_room = input.context.receipt_room(rule, holds.len());
            let taken = reserve + receipts_room + receipt_room + self.text.len() + PARAGRAPH.len();
            let room = budget.bytes().saturating_sub(taken);
            // A rule that has to be cut anyway leaves up to half of the room to those after it.
            let share = room - wanted_later.min(room / 2);
            let Some((text, places)) = due.fit(rule, room, share) else { continue };
            self.push_paragraph(&text);
            if receipt_room > 0 && places.len() == rule.sections.len() {
                holds.push(due.rule);
                receipts_room += receipt_room;
            }
            self.delivery.rules.push(Delivered::new(rule, &places));
            self.full.push(SentRule {
                rule: due.rule,
                bytes: text.len(),
                sections: places.len(),
                sections_in_rule: rule.sections.len(),
            });
        }
        if let Some(line) = input.context.receipt_line(rules, &holds) {
            self.push_paragraph(&line);
        }
    }

    /// Lists what is due but found no room and, in a first briefing, what matches only weakly.
    /// Returns how many rules that are due found no room here either.
    fn add_index(&mut self, input: &BriefingInput<'_>, due: &[Due]) -> usize {
        let seen = |rule: usize| input.conversation.seen(&input.rules[rule]);
        let strength = |rule| input.selection.ranking.strength(rule);
        let weak = (input.selection.matches.iter())
            .map(|found| found.rule)
            .filter(|&rule| input.conversation.is_gated() && strength(rule) > Strength::Faint)
            .filter(|&rule| !due.iter().any(|due| due.rule == rule))
            .filter(|&rule| !seen(rule).is_some_and(|seen| seen.has_any_text()))
            .take(MOST_WEAK_LINES);
        let unsent = due.iter().map(|due| due.rule).filter(|&rule| !self.has_in_full(rule));
        let candidates: Vec<(usize, bool)> = (unsent.map(|rule| (rule, true)))
            .chain(weak.map(|rule| (rule, false)))
            .filter(|&(rule, _)| !seen(rule).is_some_and(|seen| seen.is_indexed))
            .collect();

        let mut left_out = 0;
        let mut lines = INDEX_HEADING.to_owned();
        let room = self.room_left(input).saturating_sub(COUNT_ROOM);
        for (number, is_due) in candidates {
            let line = index_line(&input.rules[number]);
            if lines.len() + line.len() < room {
                lines.extend(["\n", &line]);
                self.index.push(number);
                self.delivery.indexed.push(input.rules[number].id);
            } else {
                left_out += usize::from(is_due);
            }
        }
        if !self.index.is_empty() {
            self.push_paragraph(&lines);
        }
        left_out
    }

    fn add_reminders(&mut self, input: &BriefingInput<'_>) {
        let room = self.room_left(input).saturating_sub(COUNT_ROOM);
        let mut line = "Sent earlier, and applying again (read_rules opens them):".to_owned();
        let unsent = Vec::from_iter(input.reminders().filter(|&rule| !self.has_in_full(rule)));
        for number in unsent {
            let rule = &input.rules[number];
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
    fn add_remaining(&mut self, input: &BriefingInput<'_>, applying: usize) {
        let (rules, budget) = (input.rules, input.context.budget);
        let count = rules.rules().len() - self.full.len() - self.index.len();
        let room = self.room_left(input);
        let mut left = room.min(budget.reserve().max(256)).saturating_sub(COUNT_ROOM);

        let matched = input.selection.matches.iter().map(|found| found.rule);
        let first: Vec<usize> =
            matched.filter(|&rule| !self.mentions(rule)).take(applying).collect();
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

    /// The most bytes that another paragraph can have.
    fn room_left(&self, input: &BriefingInput<'_>) -> usize {
        input.context.budget.bytes().saturating_sub(self.text.len() + PARAGRAPH.len())
    }

    fn has_in_full(&self, rule: usize) -> bool {
        self.full.iter().any(|sent| sent.rule == rule)
    }

    fn mentions(&self, rule: usize) -> bool {
        self.index.contains(&rule) || self.has_in_full(rule)
    }

    fn push_paragraph(&mut self, text: &str) {
        self.text.extend([if self.text.is_empty() { "" } else { PARAGRAPH }, text]);
    }
}

fn preamble<'a>(input: &BriefingInput<'a>) -> &'a str {
    let template = match input.selection.is_task {
        true => Template::SessionPreamble,
        false => Template::InterceptPreamble,
    };
    let custom = input.rules.custom_template(template).map(|rule| &*rule.body);
    let text = custom.unwrap_or(if input.selection.is_native {
        NATIVE_PREAMBLE
    } else {
        template.built_in()
    });
    let is_repeat = input.conversation.owed.iter().any(|owed| owed.is_repeat);
    // Our own wording gives way to rules sooner than a project's does.
    let budget = input.context.budget;
    let room = if custom.is_none() { budget.bytes() / 2 } else { budget.less_reserve() };
    if (input.conversation.is_gated() || is_repeat) && text.len() <= room {
        text
    } else {
        SHORT_PREAMBLE
    }
}
