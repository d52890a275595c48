//! What is owed at a call, by the history and by the commands earlier in the call's own line.

use super::history::{History, Tick};
use super::progress::{Owner, WHOLE_CALL, attempt_key, change_keys};
use crate::call::Call;
use crate::rule::Rule;
use crate::rule_set::RuleSet;
use crate::scope::{Order, Step};

/// Why a rule about order applies to a call.
#[derive(Debug, Clone)]
pub(crate) struct Debt {
    /// The time of the change in the history. A hold holds again whenever this differs.
    pub(crate) round: Tick,
    /// What is owed, since which call, and why an attempt did not count, in sentences.
    pub(crate) account: String,
    /// Whether all of it may have been done, with nobody able to tell us that it succeeded.
    pub(crate) may_be_paid: bool,
}

/// A rule about order, held against one call that its scope matches.
struct Reckoning<'a> {
    rules: &'a RuleSet,
    rule: &'a Rule,
    order: &'a Order,
    call: &'a Call<'a>,
}

impl RuleSet {
    /// Whose histories [`Self::debt`] needs for this rule. There are none unless it is about order.
    pub(crate) fn owners(&self, rule: usize, call: &Call<'_>) -> Vec<Owner> {
        let reckoning = Reckoning::new(self, rule, call);
        reckoning
            .map(|it| it.judged().into_iter().map(|(_, owner)| owner).collect())
            .unwrap_or_default()
    }

    pub(crate) fn debt(
        &self,
        rule: usize,
        call: &Call<'_>,
        histories: &[(Owner, History)],
    ) -> Option<Debt> {
        let reckoning = Reckoning::new(self, rule, call)?;
        let (judged, unreadable) = (reckoning.judged(), History::unreadable());
        let changes = reckoning.order.since.as_ref().map(|since| reckoning.places_of(since));
        let attempts =
            Vec::from_iter(reckoning.order.requires.iter().map(|it| reckoning.places_of(it)));
        judged.iter().find_map(|(place, owner)| {
            // Nothing in a call is earlier than the whole call.
            let start = if *place == WHOLE_CALL { 0 } else { *place };
            let earlier = |places: &[(usize, Owner)]| {
                Vec::from_iter(
                    places.iter().filter(|it| it.0 < start && it.1 == *owner).map(|it| it.0),
                )
            };
            let history =
                histories.iter().find(|(it, _)| it == owner).map_or(&unreadable, |it| &it.1);
            let change = changes.as_deref().and_then(|places| earlier(places).pop());
            reckoning.debt_at(
                *place,
                history,
                change,
                &Vec::from_iter(attempts.iter().map(|it| earlier(it))),
            )
        })
    }
}

impl<'a> Reckoning<'a> {
    fn new(rules: &'a RuleSet, rule: usize, call: &'a Call<'a>) -> Option<Self> {
        Some(Self { rules, rule: &rules[rule], order: rules[rule].scope.order.as_ref()?, call })
    }

    /// The places at which the rule's own scope matches. What it requires is never held up by it.
    fn judged(&self) -> Vec<(usize, Owner)> {
        let trial = self.rules.trial(&self.rule.scope, self.call);
        let required = Vec::from_iter(self.order.requires.iter().flat_map(|it| self.places_of(it)));
        let is_required = |&place: &usize| {
            required.iter().any(|&(it, _)| it == place || place == WHOLE_CALL || it == WHOLE_CALL)
        };
        let places = trial.places().into_iter().filter(|place| !is_required(place));
        places.map(|place| (place, trial.owner_at(place, self.order.since.is_some()))).collect()
    }

    fn places_of(&self, step: &Step) -> Vec<(usize, Owner)> {
        let trial = self.rules.trial(&step.scope, self.call);
        let owned = |place| (place, trial.owner_at(place, self.order.since.is_some()));
        trial.places().into_iter().map(owned).collect()
    }

    /// `change` and `attempts` are the places earlier in the line that match `since`, and each `requires`.
    fn debt_at(
        &self,
        place: usize,
        history: &History,
        change: Option<usize>,
        attempts: &[Vec<usize>],
    ) -> Option<Debt> {
        let since = self.order.since.as_ref();
        let recorded = since.and_then(|since| history.last_change(&change_keys(self.rule, since)));
        let round = recorded.as_ref().map_or(0, |note| note.at);
        let when = match (since, change, recorded) {
            (None, ..) => "In this conversation".to_owned(),
            (Some(since), Some(change), _) => {
                format!(
                    "Since {}, earlier in this line",
                    self.rules.trial(&since.scope, self.call).name_at(change)
                )
            }
            (_, _, None) => return None,
            (_, _, Some(note)) if note.words.is_empty() => {
                "The record of earlier calls is lost or cannot be read, and since then".to_owned()
            }
            (_, _, Some(note)) => format!("Since {}", note.words),
        };

        let (effects, after) =
            (self.call.effects(&self.rules.root), if change.is_some() { Tick::MAX } else { round });
        let (mut owed, mut may_be_paid) = (Vec::new(), !attempts.is_empty());
        for (step, places) in self.order.requires.iter().zip(attempts) {
            let (key, mut in_line) =
                (attempt_key(step, since), places.iter().filter(|&&it| Some(it) >= change));
            let is_in_line = in_line.clone().next().is_some();
            if in_line.any(|&it| effects.has_succeeded_before(it, place))
                || history.has_succeeded_after(key, after)
            {
                continue;
            }
            let attempt = history.attempt_after(key, after);
            may_be_paid &= attempt.is_some_and(|attempt| attempt.is_unknown);
            let why = match attempt {
                _ if is_in_line => {
                    " (it is in this line, which would go on if it failed; join the two with `&&`)"
                        .to_owned()
                }
                Some(attempt) => format!(" (the last attempt did not count: {})", attempt.words),
                None => String::new(),
            };
            owed.push(step.scope.in_words() + &why);
        }
        let account = match (attempts.is_empty(), owed.is_empty()) {
            (true, _) => format!("{when}, this rule applies."),
            (false, true) => return None,
            (false, false) => {
                format!("{when}, this is owed and has not succeeded: {}.", owed.join("; "))
            }
        };
        Some(Debt { round, account, may_be_paid })
    }
}
