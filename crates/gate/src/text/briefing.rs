//! The text of a briefing. It has three tiers: rules in full, an index with a line for each rule
//! that may apply, and the names of the remaining rules.

use super::context::COUNT_ROOM;
use super::due::{BriefingInput, Due, History};
use super::excerpt::{self, PARAGRAPH, index_line, one_line};
use super::lines::Line;
use crate::conversation::{Delivered, Delivery, Owed};
use crate::rule_set::RuleSet;
use crate::select::Subject;
use crate::template::{AFTER_A_CHANGE, HOOK_PREAMBLE, PROMPT_PREAMBLE, SHORT_PREAMBLE, Template};

/// The most bytes for naming the remaining rules, or their folders.
const LONGEST_REMAINDER: usize = 400;

/// What the tool result that a briefing travels with leaves for it.
#[derive(Debug, Clone, Copy)]
pub struct ResultSpace {
    /// How many characters can be added before the client would cut the text.
    pub room: usize,
    /// Whether every client will show a briefing that comes with it.
    pub is_reliable: bool,
}

#[derive(Debug, Default, Clone)]
pub struct Briefing {
    /// It is empty if all there is to record is that the client has loaded some rules itself.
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
    /// What the conversation should be told, if anything. `space` and `may_have_changed` are called
    /// only if there is something to tell, since measuring a large result takes time.
    pub fn of(
        input: &BriefingInput<'_>,
        space: impl FnOnce() -> Option<ResultSpace>,
        may_have_changed: impl FnOnce() -> bool,
    ) -> Option<Self> {
        let (rules, due) = (input.rules, input.due());
        let lines = input.lines(|rule| due.iter().any(|due| due.rule == rule));
        if !input.opens()
            && due.is_empty()
            && lines.is_empty()
            && input.reminders().next().is_none()
        {
            return None;
        }
        let space = space()?;
        let is_late = due.iter().any(|due| !due.sections.is_empty()) && may_have_changed();
        let mut briefing = Self::compose(input, &due, &lines, Some(is_late));
        if briefing.text.chars().count() > space.room {
            briefing = Self::compose(input, &due, &lines, None);
            // A scoped rule comes when its scope next matches. The others come with the next result.
            let unscoped = due
                .iter()
                .filter(|due| !due.sections.is_empty())
                .map(|due| &rules[due.rule])
                .filter(|rule| rule.scope.is_empty() || !rule.scope.is_judged_before_a_call());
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

    /// The same, where no result competes for the room and nothing has been changed.
    pub fn by_itself(input: &BriefingInput<'_>) -> Option<Self> {
        Self::of(input, || Some(ResultSpace::UNLIMITED), || false)
    }

    /// The bytes of the line that the rule of this name has in the index.
    pub fn size_of_line(&self, name: &str) -> usize {
        let is_its = |line: &&str| {
            let rest = line.strip_prefix("- ").and_then(|it| it.strip_prefix(name));
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', ':', '#']))
        };
        self.text.lines().rfind(is_its).map_or(0, str::len)
    }

    /// The rules that are in neither of the first two tiers.
    pub fn remaining<'a>(&'a self, rules: &RuleSet) -> impl Iterator<Item = usize> + 'a {
        (0..rules.rules().len()).filter(|&rule| !self.mentions(rule))
    }

    /// `in_full` says whether the rules come after a change. If it is `None`, they only get lines.
    fn compose(
        input: &BriefingInput<'_>,
        due: &[Due],
        lines: &[Line],
        in_full: Option<bool>,
    ) -> Self {
        let (opens, rules) = (input.opens(), input.rules);
        let delivery = Delivery { opens, now: input.context.now, ..Delivery::default() };
        let mut briefing = Self { text: preamble(input), delivery, ..Self::default() };
        let (known, due): (Vec<&Due>, Vec<&Due>) =
            due.iter().partition(|due| due.sections.is_empty());
        briefing.delivery.rules.extend(known.iter().map(|due| Delivered::whole(&rules[due.rule])));
        let preamble_length = briefing.text.len();

        if let Some(is_late) = in_full {
            let has_room = input.context.budget.bytes() >= 8 * AFTER_A_CHANGE.len();
            briefing.text += if is_late && has_room { AFTER_A_CHANGE } else { "" };
            briefing.add_full(input, &due);
            if briefing.full.is_empty() {
                briefing.text.truncate(preamble_length);
            }
        }
        let left_out = briefing.add_index(input, &due, lines);
        briefing.add_reminders(input);
        if opens {
            briefing.add_remaining(input, left_out);
        } else if briefing.text.len() == preamble_length {
            briefing.text.clear();
        } else if left_out > 0 {
            briefing
                .push_paragraph(&format!("{left_out} more apply, and there is no room for them."));
        }
        briefing.delivery.introduces = !briefing.text.is_empty();
        briefing
    }

    fn add_full(&mut self, input: &BriefingInput<'_>, due: &[&Due]) {
        let (rules, budget) = (input.rules, input.context.budget);
        let reserve = if rules.rules().len() > 1 { budget.reserve() } else { 0 };
        let size = |due: &Due| excerpt::whole_size(&rules[due.rule]) + PARAGRAPH.len();
        let mut wanted_later: usize = due.iter().copied().map(size).sum();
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
            let Some((text, places)) = due.fit(rule, input.context, room, share) else { continue };
            self.push_paragraph(&text);
            if receipt_room > 0 && places.len() == rule.sections.len() {
                holds.push(due.rule);
                receipts_room += receipt_room;
            }
            // The sections that were not due are those that the model has already.
            let is_all = places.len() == due.sections.len() && budget.could_fit(rule);
            let is_all = is_all && due.history != History::Repeated;
            self.delivery.rules.push(if is_all {
                Delivered::whole(rule)
            } else {
                Delivered::new(rule, &places)
            });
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

    /// Lists what is due but found no room, and then the other `lines`. Returns how many rules that
    /// are due found no room here either.
    fn add_index(&mut self, input: &BriefingInput<'_>, due: &[&Due], lines: &[Line]) -> usize {
        let has_line =
            |rule| input.conversation.seen(&input.rules[rule]).is_some_and(|it| it.is_indexed);
        let unsent = due.iter().filter(|due| !self.has_in_full(due.rule) && !has_line(due.rule));
        let unsent = unsent.map(|due| (Line { rule: due.rule, section: None }, true));
        let candidates = Vec::from_iter(unsent.chain(lines.iter().map(|&line| (line, false))));

        let (mut left_out, has_read_rules) = (0, input.context.has_read_rules);
        let way =
            if has_read_rules { "read_rules opens them by name" } else { "open the file if so" };
        let mut lines = format!("## Rules that may apply ({way})");
        let room = self.room_left(input).saturating_sub(COUNT_ROOM);
        for (Line { rule: number, section }, is_due) in candidates {
            let line = index_line(&input.rules[number], section, has_read_rules);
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

    /// Names the other rules while they are few, those that apply first, and else their folders.
    fn add_remaining(&mut self, input: &BriefingInput<'_>, applying: usize) {
        let rules = input.rules;
        let count = rules.rules().len() - self.full.len() - self.index.len();
        let room = self.room_left(input).min(LONGEST_REMAINDER);
        let matched = input.selection.matches.iter().map(|found| found.rule);
        let first = Vec::from_iter(matched.filter(|&rule| !self.mentions(rule)).take(applying));
        let others = self.remaining(rules).filter(|rule| !first.contains(rule));
        let names = first.iter().copied().chain(others).map(|rule| one_line(&rules[rule].name));
        let listed = |items: &mut dyn Iterator<Item = String>| {
            let mut left = room.saturating_sub(COUNT_ROOM);
            let fits =
                |item: &String| left.checked_sub(item.len() + 2).map(|rest| left = rest).is_some();
            Vec::from_iter(items.take_while(fits))
        };
        let names = listed(&mut names.into_iter());

        let line = match (count - names.len(), applying.min(names.len())) {
            _ if count == 0 => return,
            (0, _) => format!("Other rules: {}", names.join(", ")),
            (more, 1..) => format!("Other rules: {}, and {more} more", names.join(", ")),
            _ => {
                let each = rules
                    .folders()
                    .iter()
                    .map(|(name, count)| one_line(&format!("{name}/ ({count})")));
                match listed(&mut each.into_iter()) {
                    folders if folders.len() < 2 => {
                        format!("Other rules: {count}, which read_rules searches")
                    }
                    folders => {
                        format!(
                            "Other rules, which read_rules searches, are in {}",
                            folders.join(", ")
                        )
                    }
                }
            }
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

fn preamble(input: &BriefingInput<'_>) -> String {
    let (subject, conversation) = (input.selection.subject, input.conversation);
    let template = match subject.is_a_call() {
        true => Template::InterceptPreamble,
        false => Template::SessionPreamble,
    };
    let custom = input.rules.custom_template(template).map(|rule| &*rule.body);
    let long = match input.context.has_read_rules {
        true => {
            let is_repeat = conversation.owed.iter().any(|owed| owed.is_repeat);
            (conversation.is_gated() || is_repeat).then(|| custom.unwrap_or(template.built_in()))
        }
        false if !conversation.is_introduced() => custom.or(Some(HOOK_PREAMBLE)),
        false => custom.filter(|_| !conversation.has_had_a_rule()),
    };
    // Our own wording gives way to rules sooner than a project's does.
    let (budget, mark) = (input.context.budget, input.context.mark);
    let room = if custom.is_none() { budget.bytes() / 2 } else { budget.less_reserve() };
    let short = if subject == Subject::Prompt { PROMPT_PREAMBLE } else { SHORT_PREAMBLE };
    let long = long.map(|text| format!("{mark} {text}")).filter(|text| text.len() <= room);
    long.unwrap_or_else(|| format!("{mark} {short}"))
}
