//! What an agent is told of a call that did not run, and what a person is asked.

use std::sync::Arc;

use super::context::BriefingContext;
use super::excerpt::{self, one_line};
use super::particulars::{particulars, with_particulars};
use crate::call::Call;
use crate::conversation::{Delivered, Delivery};
use crate::decide::{ProofOfReading, Receipts, StopReason};
use crate::in_scope::ScopeMatches;
use crate::mark::Mark;
use crate::rule::{BrokenStop, Rule};
use crate::rule_set::RuleSet;
use crate::template::Template;

/// A notice is as large as a briefing, within these bounds. Claude Code cuts an error at 10,000,
/// and the particulars of the call come on top.
const SMALLEST: usize = 2048;
const LARGEST: usize = 9000;
/// Room for the last paragraph, less the receipt and the rule's name.
const ENDING_ROOM: usize = 320;
const DID_NOT_RUN: &str = "This call did not run.";

#[derive(Debug)]
pub struct Notice {
    pub reason: StopReason,
    /// It repeats nothing of the call, and so can be stored. The agent gets [`Notice::told_of`].
    pub text: String,
    /// The rules that stopped the call.
    pub rules: Vec<usize>,
    /// Those of them whose text is in the notice.
    pub shown: Vec<usize>,
}

/// Rules for a notice: as many as fit whole, or else the beginning of the first.
struct Quotation {
    text: String,
    delivery: Delivery,
    whole: Vec<usize>,
    cut: Option<usize>,
}

impl Notice {
    /// The text with the [`particulars`] of the call, so that the agent can leave that part out.
    pub fn told_of(&self, call: &Call<'_>, rules: &RuleSet, scoped: &ScopeMatches) -> String {
        with_particulars(&self.text, &particulars(rules, &self.shown, call, scoped))
    }

    /// For a call that a rule stops which its caller may not see.
    pub fn of_hidden_rule(mark: Mark) -> Self {
        let why =
            "This project's rules do not let this caller make it. Repeating it will not help.";
        let text = format!("{mark} {DID_NOT_RUN} {why}");
        Self { reason: StopReason::Denied, text, rules: Vec::new(), shown: Vec::new() }
    }

    /// For an agent that has ended its turn while these rules hold that.
    pub fn sent_back(
        rules: &RuleSet,
        holding: Vec<usize>,
        context: BriefingContext,
    ) -> (Self, Delivery) {
        let opening = format!(
            "{} Before you finish, see to this project's rules below, or tell the user why you have not.",
            context.mark
        );
        Self::quoting(StopReason::Held, &opening, rules, holding, context)
    }

    /// For a call that nothing the agent can do will release.
    pub fn refusal(
        reason: StopReason,
        rules: &RuleSet,
        stopping: Vec<usize>,
        context: BriefingContext,
    ) -> (Self, Delivery) {
        let mark = context.mark;
        let why = match reason {
            StopReason::Declined => {
                "This project's rules have a person approve it, and it was not approved."
            }
            StopReason::NobodyToAsk => {
                "This project's rules have a person approve it, and this client has no way to ask \
                 one, so it is denied. Ask the user to do it, or to run the command, themselves."
            }
            _ if stopping.iter().all(|&rule| rules[rule].scope.needs_outcomes()) => {
                "This project's team denies it until something else has succeeded. Do that first."
            }
            _ => "This project's team denies it, by the rules below. Repeating it will not help.",
        };
        Self::quoting(reason, &format!("{mark} {DID_NOT_RUN} {why}"), rules, stopping, context)
    }

    fn quoting(
        reason: StopReason,
        opening: &str,
        rules: &RuleSet,
        stopping: Vec<usize>,
        context: BriefingContext,
    ) -> (Self, Delivery) {
        let quoted = Quotation::of(rules, &stopping, size(context) - opening.len(), context);
        let ending = match (quoted.cut, stopping.len() - quoted.shown().len()) {
            (Some(rule), _) => format!("\n\n[The rule goes on in {}.]", source(&rules[rule])),
            (None, 0) => String::new(),
            (None, more) => format!("\n\n[{more} more rules say the same of this call.]"),
        };
        let (text, shown) = (format!("{opening}{}{ending}", quoted.text), quoted.shown());
        (Self { reason, text, rules: stopping, shown }, quoted.delivery)
    }

    /// `read` are the call's other holds, which it has proved to have read. A new receipt covers those too.
    pub(crate) fn hold(
        rules: &RuleSet,
        scoped: &ScopeMatches,
        unread: Vec<usize>,
        read: &[usize],
        proof: ProofOfReading<'_>,
        context: BriefingContext,
    ) -> (Self, Delivery) {
        let (built_in, mark) = (Template::HoldPreamble.built_in(), context.mark);
        let opening = match rules.template(Template::HoldPreamble) {
            custom if custom != built_in && custom.len() <= SMALLEST / 2 => {
                format!("{mark} {custom}\n\n{DID_NOT_RUN}")
            }
            _ => format!("{mark} {DID_NOT_RUN} {built_in}"),
        };
        let room =
            size(context).saturating_sub(opening.len() + read.len() * Receipts::BYTES_A_RULE);
        let quoted = Quotation::of(rules, &unread, room, context);

        // `read_rules` has no receipt for a rule about order, so the beginning of one has to do.
        let in_part = quoted.cut.filter(|&rule| scoped.debt(rule).is_some());
        let cut = quoted.cut.filter(|_| in_part.is_none() || context.receipts.is_none());
        let receipt = context.receipts.map(|receipts| {
            let covered = read.iter().chain(&quoted.whole).chain(&in_part);
            receipts.issue(covered.map(|&rule| scoped.edition_of(rules, rule)), context.now)
        });
        let receipt = receipt.unwrap_or_default();
        let ending = match (proof, cut.map(|rule| &rules[rule])) {
            (ProofOfReading::Receipt { argument, .. }, None) => format!(
                "If the call is still right, repeat it with this argument added, and keep adding it \
                 to calls like it: {argument}: \"{receipt}\""
            ),
            (ProofOfReading::Receipt { argument, .. }, Some(rule)) => format!(
                "The rule is longer than this. read_rules with the name `{}` has all of it, and on \
                 its last page the receipt to add to the call as its `{argument}` argument{}.",
                one_line(&rule.name),
                if receipt.is_empty() { receipt } else { format!(", joined with - to {receipt}") }
            ),
            (ProofOfReading::Turn { obstacle: Some(obstacle), .. }, _) => format!(
                "Repeating the call will not release it, since briefgate cannot remember this \
                 refusal: {:.140}. Tell the user.",
                one_line(obstacle)
            ),
            (ProofOfReading::Turn { .. }, None) => {
                "If the call is still right, repeat it, and it will run.".to_owned()
            }
            (ProofOfReading::Turn { .. }, Some(rule)) => format!(
                "The rule goes on in {}. If the call is still right after reading that, repeat it, \
                 and it will run.",
                source(rule)
            ),
        };
        let (text, shown) = (format!("{opening}{}\n\n{ending}", quoted.text), quoted.shown());
        (Self { reason: StopReason::Held, text, rules: unread, shown }, quoted.delivery)
    }

    /// For a call that is past a limit, such as "the limit of 64 levels of nesting".
    pub fn past_limit(limit: impl std::fmt::Display, mark: Mark) -> Self {
        let text = format!(
            "{mark} {DID_NOT_RUN} It is past {limit}, so it cannot be checked against this project's \
             rules. Make it in smaller parts."
        );
        Self { reason: StopReason::Denied, text, rules: Vec::new(), shown: Vec::new() }
    }

    pub(crate) fn broken(stops: &[Arc<BrokenStop>], mark: Mark) -> Self {
        let mut text = format!(
            "{mark} {DID_NOT_RUN} A rule that is meant to stop some calls has a mistake, so those that it \
             might cover are refused until it is corrected. Its file can still be read and edited."
        );
        for stop in stops.iter().take(5) {
            let account = one_line(&stop.problem.to_string());
            text.extend(["\n", &account[..account.floor_char_boundary(LARGEST / 6)]]);
        }
        Self { reason: StopReason::Broken, text, rules: Vec::new(), shown: Vec::new() }
    }

    /// The rules that a person is to see before approving a call.
    pub fn question(
        rules: &RuleSet,
        asking: &[usize],
        call: &Call<'_>,
        scoped: &ScopeMatches,
        context: BriefingContext,
    ) -> String {
        let quoted = Quotation::of(rules, asking, size(context), context);
        let unread = asking.iter().filter(|rule| !quoted.whole.contains(rule)).take(10);
        let sources: Vec<String> = unread.map(|&rule| source(&rules[rule])).collect();
        let more = (!sources.is_empty()).then(|| format!("\n\n[More in {}.]", sources.join(", ")));
        let text = format!(
            "This project's rules have a person approve this call.{}{}",
            quoted.text,
            more.unwrap_or_default()
        );
        with_particulars(&text, &particulars(rules, asking, call, scoped))
    }
}

impl Quotation {
    /// `room` has to hold the notice's last paragraph too.
    fn of(rules: &RuleSet, wanted: &[usize], room: usize, context: BriefingContext) -> Self {
        let delivery = Delivery { now: context.now, ..Delivery::default() };
        let mut quoted = Self { text: String::new(), delivery, whole: Vec::new(), cut: None };
        let mut left = room.saturating_sub(ENDING_ROOM);
        for &number in wanted {
            let rule = &rules[number];
            let cost =
                excerpt::whole_size(rule) + kept_note(rule).len() + Receipts::BYTES_A_RULE + 2;
            if cost <= left {
                left -= cost;
                quoted.add(rule, "", rule.sections.len());
                quoted.whole.push(number);
            }
        }
        if let Some(&number) = wanted.first().filter(|_| quoted.whole.is_empty()) {
            let rule = &rules[number];
            left = left.saturating_sub(
                2 * excerpt::heading(rule, ", in part").len() + kept_note(rule).len(),
            );
            let count =
                rule.sections.iter().take_while(|section| section.range.end <= left).count();
            quoted.add(rule, ", in part", count);
            quoted.cut = Some(number);
        }
        quoted
    }

    fn add(&mut self, rule: &Rule, remark: &str, sections: usize) {
        let places: Vec<usize> = (0..sections).collect();
        let text = excerpt::heading(rule, remark) + &excerpt::sections(rule, &places);
        self.text.extend(["\n\n", text.trim_end(), &kept_note(rule)]);
        self.delivery.rules.push(Delivered::new(rule, &places));
    }

    fn shown(&self) -> Vec<usize> {
        self.whole.iter().copied().chain(self.cut).collect()
    }
}

fn kept_note(rule: &Rule) -> String {
    rule.kept_because.as_ref().map(|why| format!("\n\n[This rule is {why}.]")).unwrap_or_default()
}

fn size(context: BriefingContext) -> usize {
    context.budget.bytes().clamp(SMALLEST, LARGEST)
}

fn source(rule: &Rule) -> String {
    one_line(&rule.source)
}
