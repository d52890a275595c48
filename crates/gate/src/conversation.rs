//! What one conversation has been told. Only fingerprints are kept, never text.

use std::time::Duration;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::rule::{Rule, Section};
use crate::rule_set::RuleSet;

/// Rules that are renamed again and again leave entries behind. Past this many, all are forgotten,
/// which only means that rules are sent again.
const MOST_RULES: usize = 100_000;

/// The introduction is remembered like a rule with this id.
const INTRODUCTION: u64 = 0;

/// A conversation is gated until its first briefing from a gateway.
///
/// Its serialized form is stored, so a new field needs a default, and a new version of the keys in
/// Redis.
#[derive(Debug, Default, Clone, Serialize, Deserialize)]
pub struct Conversation {
    is_open: bool,
    /// The caller gave us no way to tell its conversations apart, so any call may be a new one's.
    pub(crate) may_be_several: bool,
    seen: HashMap<u64, Seen>,
    pub(crate) owed: Vec<Owed>,
    /// The holds whose receipts it has echoed.
    released: Vec<Edition>,
    refused: Vec<Refused>,
}

/// A rule's id, and the `edition` of its file.
pub(crate) type Edition = (u64, u64);

/// A hold that has refused a built-in tool. This never counts as a receipt.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Refused {
    pub(crate) rule: Edition,
    /// The caller's mark and the time of the first refusal; `None` once the model has had a turn.
    pub(crate) since: Option<(String, Duration)>,
}

/// What a conversation has had of one rule.
#[derive(Debug, Default, Clone, Serialize, Deserialize)]
pub(crate) struct Seen {
    /// The version of the rule from which sections were last sent.
    pub(crate) version: Option<u64>,
    sections: Vec<u64>,
    /// Whether it has had a line in an index.
    pub(crate) is_indexed: bool,
    /// When it was last sent or named in a reminder.
    pub(crate) mentioned: Duration,
}

/// A rule to send with the next result, whether or not that call matches it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Owed {
    pub(crate) rule: u64,
    /// True if it was sent but perhaps not shown, and false if there was no room for it.
    pub(crate) is_repeat: bool,
}

/// What a briefing or a page tells a conversation, to be recorded if it is sent.
#[derive(Debug, Default, Clone)]
pub struct Delivery {
    /// Whether this is the first briefing, after which the conversation is no longer gated.
    pub(crate) opens: bool,
    /// Whether it tells the model who we are.
    pub(crate) introduces: bool,
    pub(crate) now: Duration,
    pub(crate) rules: Vec<Delivered>,
    pub(crate) indexed: Vec<u64>,
    pub(crate) reminded: Vec<u64>,
    pub(crate) owed: Vec<Owed>,
    /// The holds that the call proved to have read. That stays true, so it is never undone.
    pub(crate) released: Vec<Edition>,
    pub(crate) refused: Vec<Refused>,
}

#[derive(Debug, Clone)]
pub(crate) struct Delivered {
    rule: u64,
    version: u64,
    sent: Vec<u64>,
    /// All the sections of this version.
    current: Vec<u64>,
}

/// What [`Conversation::record`] changed. Undoing only ever forgets, so deliveries that
/// overlap can be undone in any order: at worst a rule is sent twice.
#[derive(Debug, Default)]
pub struct DeliveryUndo {
    opened: bool,
    /// For each rule: whether its version changed, and the sections that were new.
    rules: Vec<(u64, bool, Vec<u64>)>,
    indexed: Vec<u64>,
    settled: Vec<Owed>,
    incurred: Vec<Owed>,
    refused: Vec<Edition>,
}

impl Conversation {
    /// For a caller that has neither a session nor a conversation id.
    pub fn unidentified() -> Self {
        Self { may_be_several: true, ..Self::default() }
    }

    pub fn is_gated(&self) -> bool {
        !self.is_open
    }

    pub fn is_introduced(&self) -> bool {
        self.seen.get(&INTRODUCTION).is_some_and(|seen| seen.is_indexed)
    }

    pub(crate) fn has_had_a_rule(&self) -> bool {
        self.seen.values().any(Seen::has_any_text)
    }

    /// How many rules have had a line.
    pub(crate) fn line_count(&self) -> usize {
        self.seen.iter().filter(|&(&id, seen)| id != INTRODUCTION && seen.is_indexed).count()
    }

    /// Whether it has had this section from some rule with the same text, such as a copy of the file.
    pub(crate) fn has_version(&self, version: u64, section: &Section) -> bool {
        self.seen.values().any(|seen| seen.version == Some(version) && seen.has(section))
    }

    /// Forgets the rules that its model no longer has, so that they are sent again when next due.
    pub fn forget_rules(&mut self, names: &[String]) {
        names.iter().for_each(|name| _ = self.seen.remove(&Rule::id_of(name)));
    }

    pub fn record(&mut self, delivery: Delivery) -> DeliveryUndo {
        if self.seen.len() > MOST_RULES {
            self.seen.clear();
            self.released.clear();
            self.refused.clear();
        }
        let mut undo =
            DeliveryUndo { opened: delivery.opens && !self.is_open, ..DeliveryUndo::default() };
        self.is_open |= delivery.opens;
        for delivered in delivery.rules {
            undo.settled.extend(self.owed.extract_if(.., |owed| owed.rule == delivered.rule));
            let seen = self.seen.entry(delivered.rule).or_default();
            let is_new_version = seen.version.replace(delivered.version) != Some(delivered.version);
            let new: Vec<u64> =
                delivered.sent.into_iter().filter(|id| !seen.sections.contains(id)).collect();
            seen.sections.retain(|id| delivered.current.contains(id));
            seen.sections.extend(&new);
            seen.mentioned = delivery.now;
            undo.rules.push((delivered.rule, is_new_version, new));
        }
        for rule in delivery.indexed.into_iter().chain(delivery.introduces.then_some(INTRODUCTION))
        {
            let was_indexed =
                std::mem::replace(&mut self.seen.entry(rule).or_default().is_indexed, true);
            undo.indexed.extend((!was_indexed).then_some(rule));
        }
        for rule in delivery.reminded {
            self.seen.entry(rule).or_default().mentioned = delivery.now;
        }
        undo.incurred = self.owe(delivery.owed);
        // One receipt must not release all the conversations that such a caller may be.
        for (rule, edition) in delivery.released.into_iter().filter(|_| !self.may_be_several) {
            self.released.retain(|&(other, _)| other != rule);
            self.released.push((rule, edition));
        }
        for new in delivery.refused {
            if new.since.is_none() || !self.refused.iter().any(|old| old.rule == new.rule) {
                self.refused.retain(|old| old.rule.0 != new.rule.0);
                undo.refused.extend(new.since.is_some().then_some(new.rule));
                self.refused.push(new);
            }
        }
        undo
    }

    /// Takes back a delivery whose result was never sent.
    pub fn undo(&mut self, undo: DeliveryUndo) {
        self.is_open &= !undo.opened;
        for (rule, was_new_version, sections) in undo.rules {
            let seen = self.seen.entry(rule).or_default();
            seen.sections.retain(|id| !sections.contains(id));
            seen.version = seen.version.filter(|_| !was_new_version);
        }
        for rule in undo.indexed {
            self.seen.entry(rule).or_default().is_indexed = false;
        }
        self.owed.retain(|owed| !undo.incurred.contains(owed));
        self.owe(undo.settled);
        self.refused.retain(|refused| !undo.refused.contains(&refused.rule));
    }

    /// Adds rules to send with the next result, and returns those that were not owed yet.
    fn owe(&mut self, mut debts: Vec<Owed>) -> Vec<Owed> {
        debts.retain(|debt| !self.owed.iter().any(|owed| owed.rule == debt.rule));
        self.owed.extend(&debts);
        debts
    }

    pub(crate) fn has_released(&self, rule: Edition) -> bool {
        self.released.contains(&rule)
    }

    pub(crate) fn refusal(&self, rule: Edition) -> Option<&Refused> {
        self.refused.iter().find(|refused| refused.rule == rule)
    }

    pub(crate) fn seen(&self, rule: &Rule) -> Option<&Seen> {
        self.seen.get(&rule.id)
    }
}

impl Delivery {
    pub fn of_introduction() -> Self {
        Self { introduces: true, ..Self::default() }
    }

    /// These rules are to come with the next briefing, unless they have been sent.
    pub fn of_rules_to_come<'a>(rules: impl Iterator<Item = &'a Rule>) -> Self {
        Self {
            owed: rules.map(|rule| Owed { rule: rule.id, is_repeat: false }).collect(),
            ..Self::default()
        }
    }

    /// The rules whose text it contains, in whole or in part.
    pub fn rules<'a>(&'a self, all: &'a RuleSet) -> impl Iterator<Item = &'a Rule> {
        self.rules.iter().filter_map(|delivered| Some(&all[all.find_id(delivered.rule)?]))
    }
}

impl Seen {
    pub(crate) fn has(&self, section: &Section) -> bool {
        self.sections.contains(&section.id)
    }

    /// Whether it has had neither text nor a line.
    pub(crate) fn is_blank(&self) -> bool {
        !self.is_indexed && !self.has_any_text()
    }

    pub(crate) fn has_any_text(&self) -> bool {
        !self.sections.is_empty()
    }
}

impl Delivered {
    pub(crate) fn whole(rule: &Rule) -> Self {
        Self::new(rule, &Vec::from_iter(0..rule.sections.len()))
    }

    /// `sections` are places in the rule's own list.
    pub(crate) fn new(rule: &Rule, sections: &[usize]) -> Self {
        Self {
            rule: rule.id,
            version: rule.version,
            sent: sections.iter().map(|&place| rule.sections[place].id).collect(),
            current: rule.sections.iter().map(|section| section.id).collect(),
        }
    }
}
