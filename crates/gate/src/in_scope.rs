//! The rules that apply whatever their text says: `always` ones, and those whose scope matches. Only
//! these can stop a call.

use std::borrow::Cow;
use std::sync::Arc;

use crate::call::Call;
use crate::conversation::Edition;
use crate::order::{Debt, History, Owner};
use crate::rule::{Action, BrokenStop};
use crate::rule_set::RuleSet;
use crate::scope::Sieve;

#[derive(Debug, Default, Clone)]
pub struct ScopeMatches {
    pub(crate) rules: Vec<usize>,
    /// The broken stops that might cover the call.
    pub(crate) broken: Vec<Arc<BrokenStop>>,
    /// For those of the rules that are about order, what is owed.
    debts: Vec<(usize, Debt)>,
}

impl RuleSet {
    /// Before a call. Rules about order are among them until [`ScopeMatches::settle`].
    pub fn match_scopes(&self, call: &Call<'_>) -> ScopeMatches {
        let mut may_match = Sieve::test_for(call, &self.root);
        let sifted = self.unranked.iter().zip(&self.sieves).filter(|&(_, &sieve)| may_match(sieve));
        let rules = Vec::from_iter(sifted.map(|(&rule, _)| rule));
        ScopeMatches { broken: self.broken_for(call), ..self.match_among(&rules, call) }
    }

    /// Once it has run: the rules whose `output` matches. `texts` is called only if a rule awaits them.
    pub fn match_output<'t>(
        &self,
        call: &Call<'_>,
        texts: impl FnOnce() -> Vec<Cow<'t, str>>,
    ) -> ScopeMatches {
        let mut matches = self.match_among(&self.by_output, call);
        let texts = if matches.rules.is_empty() { Vec::new() } else { texts() };
        matches.rules.retain(|&rule| {
            self[rule]
                .scope
                .output
                .iter()
                .any(|item| texts.iter().any(|it| item.pattern.matches(it)))
        });
        matches
    }

    /// When the agent ends its turn. `call` has no arguments, and says where the agent is.
    pub fn match_finish(&self, call: &Call<'_>) -> ScopeMatches {
        self.match_among(&self.at_finish, call)
    }

    fn match_among(&self, rules: &[usize], call: &Call<'_>) -> ScopeMatches {
        let matches = |&rule: &usize| self.trial(&self[rule].scope, call).matches();
        ScopeMatches {
            rules: rules.iter().copied().filter(matches).collect(),
            ..ScopeMatches::default()
        }
    }
}

impl ScopeMatches {
    pub fn rules(&self) -> &[usize] {
        &self.rules
    }

    /// Whether the call runs whatever its conversation has seen, so that it needs no verdict.
    pub fn lets_run(&self, rules: &RuleSet) -> bool {
        self.broken.is_empty() && self.rules.iter().all(|&rule| rules[rule].action == Action::Brief)
    }

    /// Whose histories [`Self::settle`] needs.
    pub fn owners(&self, rules: &RuleSet, call: &Call<'_>) -> Vec<Owner> {
        let mut owners =
            Vec::from_iter(self.rules.iter().flat_map(|&rule| rules.owners(rule, call)));
        owners.sort_unstable();
        owners.dedup();
        owners
    }

    /// Leaves out the rules about order for which nothing is owed. `hears_outcomes` says whether the
    /// client tells us how its calls end.
    pub fn settle(
        &mut self,
        rules: &RuleSet,
        call: &Call<'_>,
        histories: &[(Owner, History)],
        hears_outcomes: impl Fn() -> bool,
    ) {
        self.rules.retain(|&rule| {
            let Some(mut debt) = rules.debt(rule, call, histories) else {
                return rules[rule].scope.order.is_none();
            };
            if rules[rule].scope.needs_outcomes() && !hears_outcomes() {
                debt.may_be_paid = true;
                debt.account += " This client does not tell us how its calls end, so it may have.";
            }
            self.debts.push((rule, debt));
            true
        });
    }

    /// A deny or an ask that may be for nothing is only a hold.
    pub fn action_of(&self, rules: &RuleSet, rule: usize) -> Action {
        let may_be_paid = self.debt(rule).is_some_and(|debt| debt.may_be_paid);
        let is_at_most_a_hold = may_be_paid || rules[rule].scope.is_at_finish();
        rules[rule].action.min(if is_at_most_a_hold { Action::Hold } else { Action::Deny })
    }

    /// What a hold is released for. With `since`, each change makes it another.
    pub(crate) fn edition_of(&self, rules: &RuleSet, rule: usize) -> Edition {
        (rules[rule].id, rules[rule].edition ^ self.debt(rule).map_or(0, |debt| debt.round))
    }

    pub(crate) fn debt(&self, rule: usize) -> Option<&Debt> {
        self.debts.iter().find(|(other, _)| *other == rule).map(|(_, debt)| debt)
    }
}
