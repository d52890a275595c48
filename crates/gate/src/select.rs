//! Step 2 of the intercept: which rules bear on a call or a task, why, and in what order.
//! What the conversation has already seen plays no part here.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use crate::call::Call;
use crate::keywords::Keywords;
use crate::rank::Ranking;
use crate::rule::Rule;
use crate::rule_set::RuleSet;
use crate::scope::ScopeInput;
use crate::stop::Action;

/// How many rules their text alone can bring in full, and how close to the best each must be.
const MOST_TEXT_MATCHES: usize = 3;
const CLOSE_TO_BEST: f32 = 0.5;
/// What each step of `priority` from the default adds to a score, or takes from it.
const WEIGHT_OF_PRIORITY: f32 = 0.08;

#[derive(Debug)]
pub struct Selection {
    pub keywords: Keywords,
    /// In the order of a briefing.
    pub matches: Vec<Match>,
    pub(crate) ranking: Ranking,
    pub(crate) is_task: bool,
    pub(crate) is_native: bool,
}

/// The rules that apply to a call whatever their text: `always` ones, and those whose scope matches.
#[derive(Debug)]
pub struct ScopeMatches(pub(crate) Vec<usize>);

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

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum MatchKind {
    Always,
    Scope,
    Keyword,
    Text,
    /// Its text matches, but its scope does not, or it is only sent when asked for.
    Excluded,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Strength {
    /// No more than chance: not worth a mention.
    Faint,
    /// Worth a line in the index.
    Weak,
    /// Worth sending in a conversation's first briefing.
    Fair,
    /// Worth interrupting a later call for.
    Strong,
}

/// What selecting needs to know of a rule. These lie side by side, and the rules themselves do not.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct RuleSummary {
    priority: u8,
    always: bool,
    manual: bool,
    is_scoped: bool,
}

impl RuleSummary {
    pub(crate) fn of(rule: &Rule) -> Self {
        let Rule { priority, always, manual, .. } = *rule;
        Self { priority, always, manual, is_scoped: !rule.scope.is_empty() }
    }
}

impl Match {
    /// Whether the rule belongs in full, if its text matches strongly enough.
    pub(crate) fn may_apply(&self) -> bool {
        self.kind < MatchKind::Text || self.is_among_best
    }

    /// The highest score first, and of equals the earlier rule.
    fn order(&self) -> u64 {
        u64::from(!self.score.to_bits()) << 32 | self.rule as u64
    }
}

impl Selection {
    /// Whether a rule belongs in full, where a text match needs to be at least `needed`.
    pub(crate) fn applies(&self, rules: &RuleSet, found: &Match, needed: Strength) -> bool {
        found.kind < MatchKind::Text
            || (found.is_among_best && self.strength(rules, found.rule) >= needed)
    }

    /// Whether a rule belongs in full in a first briefing.
    pub fn sends_in_full(&self, rules: &RuleSet, rule: usize) -> bool {
        self.matches.iter().any(|own| own.rule == rule && self.applies(rules, own, Strength::Fair))
    }

    /// How sure a rule's text alone makes us. This is dear, so it is best asked last.
    pub(crate) fn strength(&self, rules: &RuleSet, rule: usize) -> Strength {
        rules.index().strength(&self.ranking, rule)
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

    /// The first half of [`Self::select`], and all that decides whether the call may run.
    pub fn match_scopes(&self, call: &Call<'_>) -> ScopeMatches {
        let subject = ScopeInput::new(call, &self.root);
        let mut rules = self.unranked.candidates(&subject);
        rules.retain(|&rule| self[rule].scope.objection(&subject).is_none());
        ScopeMatches(rules)
    }

    /// The second half, which can wait until the call is on its way.
    pub fn select_with(&self, call: &Call<'_>, certain: &ScopeMatches) -> Selection {
        let keywords = Keywords::of_call(call);
        let ranking = self.index().rank(&keywords, call.arguments.key_names());
        let matches = self.matches(&ranking, &certain.0, false);
        Selection { keywords, matches, ranking, is_task: false, is_native: call.is_native() }
    }

    /// A task is no call, so scopes say nothing about it and every rule is ranked by its text.
    pub fn select_for_task(&self, task: &str, given: &[&str]) -> Selection {
        let keywords = Keywords::of_task(task, given);
        let ranking = self.index().rank(&keywords, std::iter::empty());
        let matches = self.matches(&ranking, &self.always, true);
        Selection { keywords, matches, ranking, is_task: true, is_native: false }
    }

    fn matches(&self, ranking: &Ranking, certain: &[usize], is_task: bool) -> Vec<Match> {
        let found = |rule: usize, kind| Match {
            rule,
            kind,
            score: self.score(ranking, rule),
            is_among_best: false,
        };
        let is_eligible = |rule: usize| {
            let RuleSummary { always, manual, is_scoped, .. } = self.summaries[rule];
            !always && !manual && (is_task || !is_scoped)
        };

        let mut matches = Vec::with_capacity(certain.len() + ranking.best.len() + 4);
        matches.extend(certain.iter().map(|&rule| {
            found(
                rule,
                if self.summaries[rule].always { MatchKind::Always } else { MatchKind::Scope },
            )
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
            if m.kind <= MatchKind::Scope { self.summaries[m.rule].priority } else { 0 }
        };
        let (unranked, ranked) = matches.split_at_mut(unranked);
        unranked.sort_unstable_by_key(|m| (m.kind, Reverse(priority(m)), m.order()));
        ranked.sort_unstable_by_key(Match::order);

        // A rule is not sent just because there is room.
        let mut best = None;
        for found in ranked.iter_mut().filter(|m| m.kind == MatchKind::Text).take(MOST_TEXT_MATCHES)
        {
            found.is_among_best = found.score >= CLOSE_TO_BEST * *best.get_or_insert(found.score);
        }
        matches
    }

    fn score(&self, ranking: &Ranking, rule: usize) -> f32 {
        let priority = f32::from(self.summaries[rule].priority);
        ranking.score(rule) * (1.0 + WEIGHT_OF_PRIORITY * (priority - 5.0))
    }

    /// Why a rule was or was not selected, in words. `call` is the one that `selection` is for.
    pub fn reasons(
        &self,
        selection: &Selection,
        call: Option<&Call<'_>>,
        rule: usize,
    ) -> Vec<String> {
        let own = &self[rule];
        let mut reasons = Vec::from_iter(own.always.then(|| "always: true".to_owned()));
        reasons.extend(own.manual.then(|| "manual: sent only when asked for by name".to_owned()));
        reasons.extend(
            (own.action != Action::Brief).then(|| format!("action: {}", own.action.name())),
        );
        if let Some(call) = call.filter(|_| !own.scope.is_empty()) {
            reasons.extend(own.scope.account(&ScopeInput::new(call, &self.root)));
        }
        let keywords = selection.ranking.keywords_of(rule).map(|index| &own.keywords[index]);
        reasons.extend(keywords.map(|keyword| format!("keyword: {keyword}")));

        let strength = selection.strength(self, rule);
        let adjective = match strength {
            Strength::Strong => "strong",
            Strength::Fair => "fair",
            Strength::Weak => "weak",
            Strength::Faint => "faint",
        };
        let is_left_to_text = reasons.len() == usize::from(own.action != Action::Brief);
        let shared = self.index().shared_words(&selection.ranking, rule);
        if !shared.is_empty() {
            reasons.push(format!("text ({adjective}): {}", shared.join(", ")));
        }
        if is_left_to_text && !selection.sends_in_full(self, rule) {
            reasons.push(String::from(match strength {
                _ if shared.is_empty() => "text: no word in common",
                Strength::Fair | Strength::Strong => "not in full: other rules match better",
                _ => "not in full: too little in common; `keywords` or a scope would bring it",
            }));
        }
        reasons
    }
}
