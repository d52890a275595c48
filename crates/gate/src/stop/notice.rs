//! What an agent is told of a call that did not run, and what a person is asked.

use super::{Action, ProofOfReading, RECEIPT_ARGUMENT, Receipts};
use crate::briefing::excerpt::{self, one_line};
use crate::briefing::{BriefingContext, Template};
use crate::conversation::{Delivered, Delivery};
use crate::problem::Problem;
use crate::rule::Rule;
use crate::rule_set::RuleSet;

/// A notice is as large as a briefing, within these bounds. Claude Code cuts an error at 10,000.
const SMALLEST: usize = 2048;
const LARGEST: usize = 9800;
/// Room for the last paragraph, less the receipt and the rule's name.
const ENDING_ROOM: usize = 320;
/// Room for [`receipt_line`], less the receipt.
pub(crate) const RECEIPT_ROOM: usize = 128;
const DID_NOT_RUN: &str = "[briefgate] This call did not run.";

#[derive(Debug)]
pub struct Notice {
    pub reason: StopReason,
    pub text: String,
    /// The rules that stopped the call, and those of them that have text in the notice.
    pub rules: Vec<usize>,
    pub shown: Vec<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StopReason {
    Held,
    Denied,
    /// A person was asked, and did not approve.
    Declined,
    NobodyToAsk,
    /// A rule that was meant to stop calls cannot be read, so any call may be one of them.
    Broken,
}

/// Rules for a notice: as many as fit whole, or else the beginning of the first.
struct Quotation {
    text: String,
    delivery: Delivery,
    whole: Vec<usize>,
    cut: Option<usize>,
}

impl StopReason {
    pub fn action(self) -> Action {
        match self {
            Self::Held => Action::Hold,
            Self::Declined | Self::NobodyToAsk => Action::Ask,
            Self::Denied | Self::Broken => Action::Deny,
        }
    }
}

impl Notice {
    /// For a call that nothing the agent can do will release.
    pub fn refusal(
        reason: StopReason,
        rules: &RuleSet,
        stopping: Vec<usize>,
        context: BriefingContext,
    ) -> (Self, Delivery) {
        let why = match reason {
            StopReason::Declined => {
                "This project's rules have a person approve it, and it was not approved."
            }
            StopReason::NobodyToAsk => {
                "This project's rules have a person approve it, and this client has no way to ask \
                 one, so it is denied. The user can make the change themselves."
            }
            _ => "This project's team denies it, by the rules below. Repeating it will not help.",
        };
        let opening = format!("{DID_NOT_RUN} {why}");
        let quoted = Quotation::of(rules, &stopping, size(context) - opening.len(), context);
        let ending = match (quoted.cut, stopping.len() - quoted.shown().len()) {
            (Some(rule), _) => format!("\n\n[The rule goes on in {}.]", source(&rules[rule])),
            (None, 0) => String::new(),
            (None, more) => format!("\n\n[{more} more rules say the same of this call.]"),
        };
        let (text, shown) = (format!("{opening}{}{ending}", quoted.text), quoted.shown());
        (Self { reason, text, rules: stopping, shown }, quoted.delivery)
    }

    /// `read` are the call's other holds, which it has proof for. A new receipt covers those too.
    pub(super) fn hold(
        rules: &RuleSet,
        unread: Vec<usize>,
        read: &[usize],
        proof: ProofOfReading<'_>,
        context: BriefingContext,
    ) -> (Self, Delivery) {
        let own =
            Some(rules.template(Template::HoldPreamble)).filter(|own| own.len() <= SMALLEST / 2);
        let opening = match own.unwrap_or(Template::HoldPreamble.built_in()) {
            usual if usual == Template::HoldPreamble.built_in() => format!("{DID_NOT_RUN} {usual}"),
            own => format!("{own}\n\n{DID_NOT_RUN}"),
        };
        let room =
            size(context).saturating_sub(opening.len() + read.len() * Receipts::BYTES_A_RULE);
        let quoted = Quotation::of(rules, &unread, room, context);

        let receipt = context.receipts.map(|receipts| {
            receipts.issue(read.iter().chain(&quoted.whole).map(|&rule| &rules[rule]), context.now)
        });
        let receipt = receipt.unwrap_or_default();
        let ending = match (proof, quoted.cut.map(|rule| &rules[rule])) {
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

    pub(super) fn broken(problems: &[Problem]) -> Self {
        let mut text = format!(
            "{DID_NOT_RUN} A rule that is meant to stop some calls has a mistake, so every call is \
             refused until a person corrects it."
        );
        for problem in problems.iter().take(5) {
            let account = one_line(&problem.to_string());
            text.extend(["\n", &account[..account.floor_char_boundary(LARGEST / 6)]]);
        }
        Self { reason: StopReason::Broken, text, rules: Vec::new(), shown: Vec::new() }
    }

    /// The rules that a person is to see before approving a call.
    pub fn question(rules: &RuleSet, asking: &[usize], context: BriefingContext) -> String {
        let quoted = Quotation::of(rules, asking, size(context), context);
        let unread = asking.iter().filter(|rule| !quoted.whole.contains(rule)).take(10);
        let sources: Vec<String> = unread.map(|&rule| source(&rules[rule])).collect();
        let more = (!sources.is_empty()).then(|| format!("\n\n[More in {}.]", sources.join(", ")));
        format!(
            "This project's rules have a person approve this call.{}{}",
            quoted.text,
            more.unwrap_or_default()
        )
    }
}

impl Quotation {
    /// `room` is also for the notice's last paragraph.
    fn of(rules: &RuleSet, wanted: &[usize], room: usize, context: BriefingContext) -> Self {
        let delivery = Delivery { now: context.now, ..Delivery::default() };
        let mut quoted = Self { text: String::new(), delivery, whole: Vec::new(), cut: None };
        let mut left = room.saturating_sub(ENDING_ROOM);
        for &number in wanted {
            let rule = &rules[number];
            let cost =
                excerpt::heading(rule, "").len() + rule.body.len() + Receipts::BYTES_A_RULE + 2;
            if cost <= left {
                left -= cost;
                quoted.add(rule, "", rule.sections.len());
                quoted.whole.push(number);
            }
        }
        if let Some(&number) = wanted.first().filter(|_| quoted.whole.is_empty()) {
            let rule = &rules[number];
            left = left.saturating_sub(2 * excerpt::heading(rule, ", in part").len());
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
        self.text.extend(["\n\n", text.trim_end()]);
        self.delivery.rules.push(Delivered::new(rule, &places));
    }

    fn shown(&self) -> Vec<usize> {
        self.whole.iter().copied().chain(self.cut).collect()
    }
}

/// What follows holds that a briefing or a page has delivered whole, if receipts are issued.
pub(crate) fn receipt_line(
    rules: &RuleSet,
    holds: &[usize],
    context: BriefingContext,
) -> Option<String> {
    let receipts = context.receipts.filter(|_| !holds.is_empty())?;
    let receipt = receipts.issue(holds.iter().map(|&rule| &rules[rule]), context.now);
    Some(format!(
        "Some calls are held until the rules above have been read. To show that, add this argument \
         to them: {RECEIPT_ARGUMENT}: \"{receipt}\""
    ))
}

fn size(context: BriefingContext) -> usize {
    context.budget.bytes().clamp(SMALLEST, LARGEST)
}

fn source(rule: &Rule) -> String {
    one_line(&rule.source)
}
