//! Which rules get a line. A wrong line costs a hundred bytes where a wrong rule costs thousands, so
//! less is needed for one. Still, a conversation gets few.

use super::due::BriefingInput;
use crate::rank::Strength;
use crate::select::{LARGEST_FOR_A_CALL, Match, MatchKind, Subject};

/// In one briefing that opens a conversation, and in any other.
const MOST_AT_FIRST: usize = 4;
const MOST_LATER: usize = 2;
/// Once a conversation has had this many lines, only a clear match gets another.
const MOST_UNCLEAR: usize = 6;
/// A prompt with more distinct words than this has a fair match with some rule by chance.
const LONG_PROMPT: usize = 40;
/// A shorter one must have this share of the words of the rule's name or topic.
const LEAST_COVERAGE: f32 = 0.25;

#[derive(Debug, Clone, Copy)]
pub(super) struct Line {
    pub(super) rule: usize,
    /// The section that matches, in a rule that is too long to be read for one of them.
    pub(super) section: Option<usize>,
}

impl BriefingInput<'_> {
    /// The lines for rules that the result names, and for those whose text matches and is not sent.
    pub(super) fn lines(&self, is_sent: impl Fn(usize) -> bool) -> Vec<Line> {
        let (ranking, opens) = (&self.selection.ranking, self.opens());
        let is_new = |rule: usize| {
            !is_sent(rule)
                && self.conversation.seen(&self.rules[rule]).is_none_or(|it| it.is_blank())
        };
        let may_be_named = |found: &&Match| match found.kind {
            MatchKind::Text => true,
            MatchKind::Excluded => {
                opens && !self.rules[found.rule].manual && !self.rules[found.rule].always
            }
            _ => false,
        };
        let is_worth_a_line = |found: &&Match| match ranking.strength(found.rule) {
            Strength::Strong if found.is_best => true,
            Strength::Faint => false,
            Strength::Weak if !opens => false,
            Strength::Fair if self.may_be_chance(found.rule) => false,
            _ => opens || self.conversation.line_count() < MOST_UNCLEAR,
        };
        // Judging a match's strength takes time, so a later call through the gateway has only its
        // best one judged.
        let most = match self.selection.subject {
            _ if opens => MOST_AT_FIRST,
            Subject::Prompt | Subject::BuiltInCall => MOST_LATER,
            _ => 0,
        };
        let ranked = self.selection.matches.iter().filter(may_be_named).take(most + 1);
        let ranked =
            ranked.filter(|found| is_new(found.rule)).filter(is_worth_a_line).take(most.max(1));
        let by_text = ranked.map(|found| {
            let is_long = self.rules[found.rule].body.len() >= LARGEST_FOR_A_CALL;
            Line { rule: found.rule, section: ranking.best_section(found.rule).filter(|_| is_long) }
        });
        let named = self.named.iter().filter(|&&rule| is_new(rule));
        let named = named.map(|&rule| Line { rule, section: None });
        let mut lines =
            Vec::from_iter(named.chain(by_text.filter(|it| !self.named.contains(&it.rule))));
        // A client that lists a rule has given the model that very line.
        let is_known = |rule| self.loaded.lists(rule) || self.is_loaded(rule);
        lines.retain(|line| !is_known(&self.rules[line.rule]));
        lines
    }

    /// Whether a fair match says too little. Unlike a task, a prompt does not ask for rules.
    fn may_be_chance(&self, rule: usize) -> bool {
        let selection = self.selection;
        selection.subject == Subject::Prompt
            && (selection.keywords.list().len() > LONG_PROMPT
                || selection.ranking.coverages(rule).iter().all(|&it| it < LEAST_COVERAGE))
    }
}
