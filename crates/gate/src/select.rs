//! Which rules bear on a call or a task, why, and in what order. What a conversation has already
//! seen plays no part here.

use std::cmp::Ordering;
use std::sync::Arc;

use crate::call::Call;
use crate::rank::{Keywords, Ranking, Strength};
use crate::rule::{Action, BrokenStop, Rule};
use crate::rule_set::RuleSet;

/// How many rules their text alone can bring in full, and how close to the best each must be.
const MOST_TEXT_MATCHES: usize = 3;
const CLOSE_TO_BEST: f32 = 0.5;
/// What each step of `priority` from the default adds to a score, or takes from it.
const WEIGHT_OF_PRIORITY: f32 = 0.08;

/// The rules that came up for one call or task.
#[derive(Debug)]
pub struct Selection {
    pub keywords: Keywords,
    /// In the order of a briefing.
    pub matches: Vec<Match>,
    pub(crate) ranking: Ranking,
    pub(crate) is_task: bool,
    pub(crate) is_native: bool,
    /// The broken stops that might cover the call.
    pub(crate) broken: Vec<Arc<BrokenStop>>,
}

/// The rules that apply to a call whatever their text: `always` ones, and those whose scope matches.
#[derive(Debug)]
pub struct ScopeMatches {
    rules: Vec<usize>,
    broken: Vec<Arc<BrokenStop>>,
}

#[derive(Debug, Clone, Copy)]
pub struct Match {
    /// The rule's number in its [`RuleSet`].
    pub rule: usize,
    pub kind: MatchKind,
    /// The score of its text, weighted by its priority.
    pub score: f32,
    /// Whether it is one of the few that their text alone can bring in full.
    pub(crate) is_among_best: bool,
}

/// Why a rule came up, from the surest reason to the least sure.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum MatchKind {
    Always,
    Scope,
    Keyword,
    Text,
    /// Its text matches, but its scope does not, or it is only sent when asked for.
    Excluded,
}

impl ScopeMatches {
    /// Whether the call runs whatever its conversation has seen, so that it needs no [`Verdict`].
    pub fn lets_run(&self, rules: &RuleSet) -> bool {
        self.broken.is_empty() && self.rules.iter().all(|&rule| rules[rule].action == Action::Brief)
    }
}

impl Match {
    /// Whether the rule belongs in full, if its text matches strongly enough.
    pub(crate) fn may_apply(&self) -> bool {
        self.kind < MatchKind::Text || self.is_among_best
    }

    /// The highest score comes first, and of two equal ones the earlier rule.
    fn by_score(&self, other: &Self) -> Ordering {
        other.score.total_cmp(&self.score).then(self.rule.cmp(&other.rule))
    }
}

impl Selection {
    /// The strictest action among the rules in whose scope the call is.
    pub fn action(&self, rules: &RuleSet) -> Action {
        let strictest = self.in_scope().map(|rule| rules[rule].action).max().unwrap_or_default();
        if self.broken.is_empty() { strictest } else { Action::Deny }
    }

    /// The rules in whose scope the call is, with the `always` ones. A task has none.
    pub(crate) fn in_scope(&self) -> impl Iterator<Item = usize> {
        let scoped = self.matches.iter().take_while(|found| found.kind <= MatchKind::Scope);
        scoped.filter(|_| !self.is_task).map(|found| found.rule)
    }

    /// Whether a rule belongs in full, where a text match needs to be at least `needed`.
    pub(crate) fn applies(&self, found: &Match, needed: Strength) -> bool {
        found.kind < MatchKind::Text
            || (found.is_among_best && self.ranking.strength(found.rule) >= needed)
    }

    /// Whether a rule belongs in full in a first briefing.
    pub fn sends_in_full(&self, rule: usize) -> bool {
        self.matches.iter().any(|found| found.rule == rule && self.applies(found, Strength::Fair))
    }

    /// The score of any rule, selected or not.
    pub fn score(&self, rules: &RuleSet, rule: usize) -> f32 {
        rules.score(&self.ranking, rule)
    }

    /// Drops the rules that the agent has by other means. One that stops calls always stays.
    pub fn leave_out(&mut self, rules: &RuleSet, is_known: impl Fn(&Rule) -> bool) {
        let stays = |rule: &Rule| rule.action != Action::Brief || !is_known(rule);
        self.matches.retain(|found| stays(&rules[found.rule]));
    }
}

impl RuleSet {
    pub fn select(&self, call: &Call<'_>) -> Selection {
        self.select_with(call, &self.match_scopes(call))
    }

    /// The first half of [`Self::select`]. Whether the call may run depends on this half alone.
    pub fn match_scopes(&self, call: &Call<'_>) -> ScopeMatches {
        let matches = |&rule: &usize| self.trial(&self[rule].scope, call).matches();
        let rules = self.unranked.iter().copied().filter(matches).collect();
        ScopeMatches { rules, broken: self.broken_for(call) }
    }

    /// The second half, which ranks the rules by text. It can wait until the call is on its way.
    pub fn select_with(&self, call: &Call<'_>, scoped: &ScopeMatches) -> Selection {
        let keywords = Keywords::of_call(call);
        let ranking = self.ranker().rank(&keywords, call.arguments.key_names());
        let matches = self.matches(&ranking, &scoped.rules, false);
        let (is_native, broken) = (call.is_native(), scoped.broken.clone());
        Selection { keywords, matches, ranking, is_task: false, is_native, broken }
    }

    /// A task is no call, so scopes say nothing about it and every rule is ranked by its text.
    pub fn select_for_task(&self, task: &str, given: &[&str]) -> Selection {
        let keywords = Keywords::of_task(task, given);
        let ranking = self.ranker().rank(&keywords, std::iter::empty());
        let always =
            Vec::from_iter(self.unranked.iter().copied().filter(|&rule| self[rule].always));
        let matches = self.matches(&ranking, &always, true);
        Selection {
            keywords,
            matches,
            ranking,
            is_task: true,
            is_native: false,
            broken: Vec::new(),
        }
    }

    fn matches(&self, ranking: &Ranking, scoped: &[usize], is_task: bool) -> Vec<Match> {
        let found = |rule: usize, kind| Match {
            rule,
            kind,
            score: self.score(ranking, rule),
            is_among_best: false,
        };
        let is_eligible = |rule: usize| {
            let rule = &self[rule];
            !rule.always && !rule.manual && (is_task || rule.scope.is_empty())
        };

        let mut matches = Vec::new();
        matches.extend(scoped.iter().map(|&rule| {
            found(rule, if self[rule].always { MatchKind::Always } else { MatchKind::Scope })
        }));
        let by_keyword = ranking.by_keyword().filter(|&rule| is_eligible(rule));
        matches.extend(by_keyword.map(|rule| found(rule, MatchKind::Keyword)));
        let unranked = matches.len();
        for &rule in &ranking.best {
            if !matches[..unranked].iter().any(|earlier| earlier.rule == rule) {
                let kind = if is_eligible(rule) { MatchKind::Text } else { MatchKind::Excluded };
                matches.push(found(rule, kind));
            }
        }

        let priority = |m: &Match| {
            if m.kind <= MatchKind::Scope { self[m.rule].priority } else { 0 }
        };
        let (unranked, ranked) = matches.split_at_mut(unranked);
        unranked.sort_by(|a, b| {
            a.kind.cmp(&b.kind).then(priority(b).cmp(&priority(a))).then(a.by_score(b))
        });
        ranked.sort_by(Match::by_score);

        // Only the matches that are close to the best may be sent, however much room there is.
        let mut best = None;
        for found in ranked.iter_mut().filter(|m| m.kind == MatchKind::Text).take(MOST_TEXT_MATCHES)
        {
            found.is_among_best = found.score >= CLOSE_TO_BEST * *best.get_or_insert(found.score);
        }
        matches
    }

    fn score(&self, ranking: &Ranking, rule: usize) -> f32 {
        let priority = f32::from(self[rule].priority);
        ranking.score(rule) * (1.0 + WEIGHT_OF_PRIORITY * (priority - 5.0))
    }
}
