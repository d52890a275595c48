//! Which rules bear on a call or a task, why, and how much of each is worth sending. What a
//! conversation has already seen plays no part here.

use std::cmp::Ordering;

use crate::call::Call;
use crate::in_scope::ScopeMatches;
use crate::rank::{Keywords, Ranking, Strength};
use crate::rule::Action;
use crate::rule_set::RuleSet;

/// A call's words bring a rule in full only if it is smaller than this.
pub(crate) const LARGEST_FOR_A_CALL: usize = 4000;
/// A runner-up that scores at least this share of the best is its rival.
const CLOSE_TO_BEST: f32 = 0.9;
/// What each step of `priority` from the default adds to a score, or takes from it.
const WEIGHT_OF_PRIORITY: f32 = 0.08;

/// The rules that came up for one call or task.
#[derive(Debug)]
pub struct Selection {
    pub keywords: Keywords,
    /// In the order of a briefing.
    pub matches: Vec<Match>,
    pub(crate) ranking: Ranking,
    pub(crate) subject: Subject,
    pub(crate) scoped: ScopeMatches,
}

/// What rules are selected for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Subject {
    ServerCall,
    BuiltInCall,
    /// The agent has described its task, and asks for the rules.
    Task,
    /// What the user wrote to the agent. It may be about anything.
    Prompt,
}

#[derive(Debug, Clone, Copy)]
pub struct Match {
    /// The rule's number in its [`RuleSet`].
    pub rule: usize,
    pub kind: MatchKind,
    /// The score of its text, weighted by its priority.
    pub score: f32,
    /// Whether its text matches better than any other's. It must also match clearly to be sent.
    pub(crate) is_best: bool,
    /// Whether another rule's text matches about as well, so that either may be the wrong one.
    has_rival: bool,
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

impl Match {
    /// The highest score comes first, and of two equal ones the earlier rule.
    fn by_score(&self, other: &Self) -> Ordering {
        other.score.total_cmp(&self.score).then(self.rule.cmp(&other.rule))
    }
}

impl Subject {
    pub(crate) fn is_a_call(self) -> bool {
        matches!(self, Self::ServerCall | Self::BuiltInCall)
    }
}

impl Selection {
    /// The strictest action among the rules in whose scope the call is.
    pub fn action(&self, rules: &RuleSet) -> Action {
        let strictest = self.in_scope().map(|rule| self.scoped.action_of(rules, rule)).max();
        if self.scoped.broken.is_empty() { strictest.unwrap_or_default() } else { Action::Deny }
    }

    /// The rules in whose scope the call is, with the `always` ones. A task has none.
    pub fn in_scope(&self) -> impl Iterator<Item = usize> {
        let scoped = self.matches.iter().take_while(|found| found.kind <= MatchKind::Scope);
        scoped.filter(|_| self.subject.is_a_call()).map(|found| found.rule)
    }

    /// Whether a rule belongs in full, where a text match needs to be at least `needed`.
    pub(crate) fn applies(&self, rules: &RuleSet, found: &Match, needed: Strength) -> bool {
        let is_small =
            || !self.subject.is_a_call() || rules[found.rule].body.len() < LARGEST_FOR_A_CALL;
        let needed = match self.subject {
            _ if !found.has_rival => Some(needed),
            // Such a call matches only the rules that are about it, so the better of two will do.
            Subject::BuiltInCall => Some(needed),
            // A later call is not interrupted for what may be the right rule's neighbour.
            Subject::ServerCall if needed == Strength::Strong => None,
            _ => Some(Strength::Strong),
        };
        let is_clear = || needed.is_some_and(|needed| self.ranking.strength(found.rule) >= needed);
        found.kind < MatchKind::Text || found.is_best && is_small() && is_clear()
    }

    /// Whether a rule belongs in full in a first briefing.
    pub fn sends_in_full(&self, rules: &RuleSet, rule: usize) -> bool {
        let needed = self.needed_strength(true);
        self.matches.iter().any(|found| found.rule == rule && self.applies(rules, found, needed))
    }

    /// Less is needed where the agent has asked, or has its first briefing anyway.
    pub(crate) fn needed_strength(&self, is_first: bool) -> Strength {
        match self.subject {
            Subject::Task | Subject::ServerCall if is_first => Strength::Fair,
            _ => Strength::Strong,
        }
    }

    /// The score of any rule, selected or not.
    pub fn score(&self, rules: &RuleSet, rule: usize) -> f32 {
        rules.score(&self.ranking, rule)
    }
}

impl RuleSet {
    /// For a call in a project in which everything is owed.
    pub fn select(&self, call: &Call<'_>) -> Selection {
        self.select_with(call, &self.match_scopes(call))
    }

    /// Adds the rules that the call's words bring. That can wait until the call is on its way.
    pub fn select_with(&self, call: &Call<'_>, scoped: &ScopeMatches) -> Selection {
        let subject = if call.is_native() { Subject::BuiltInCall } else { Subject::ServerCall };
        let texts = call.texts(&self.root);
        let keywords = Keywords::of_texts(&texts.topic);
        let mut ranking = match call.is_native() {
            true => {
                self.ranker().rank_for_built_in_call(&keywords, &texts.commands, &texts.file_names)
            }
            false => self.ranker().rank_for_server_call(&keywords, call.arguments.key_names()),
        };
        let in_data = self.ranker().keyword_hits(|| Keywords::of_texts(&texts.data));
        ranking.add_keyword_hits(in_data.into_iter().filter(|&(rule, _)| !self[rule].has_triggers));
        let matches = self.matches(&ranking, &scoped.rules, subject);
        Selection { keywords, matches, ranking, subject, scoped: scoped.clone() }
    }

    /// A task is no call, so scopes say nothing about it and every rule is ranked by its text.
    pub fn select_for_task(&self, task: &str, given: &[&str]) -> Selection {
        self.select_for_words(Keywords::of_task(task, given), Subject::Task)
    }

    /// The same, but it brings no rule that has a scope. That comes with its call.
    pub fn select_for_prompt(&self, prompt: &str) -> Selection {
        self.select_for_words(Keywords::of_task(prompt, &[]), Subject::Prompt)
    }

    fn select_for_words(&self, keywords: Keywords, subject: Subject) -> Selection {
        let ranking = self.ranker().rank_for_task(&keywords);
        let is_due = |&rule: &usize| {
            self[rule].always && (subject == Subject::Task || self[rule].scope.is_empty())
        };
        let always = Vec::from_iter(self.unranked.iter().copied().filter(is_due));
        let matches = self.matches(&ranking, &always, subject);
        Selection { keywords, matches, ranking, subject, scoped: ScopeMatches::default() }
    }

    fn matches(&self, ranking: &Ranking, scoped: &[usize], subject: Subject) -> Vec<Match> {
        let found = |rule: usize, kind| Match {
            rule,
            kind,
            score: self.score(ranking, rule),
            is_best: false,
            has_rival: false,
        };
        let is_eligible = |rule: usize| {
            let rule = &self[rule];
            !rule.always && !rule.manual && (subject == Subject::Task || rule.scope.is_empty())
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

        let mut by_text = ranked.iter_mut().filter(|found| found.kind == MatchKind::Text);
        if let Some(best) = by_text.next() {
            best.is_best = true;
            if let Some(rival) = by_text.next().filter(|it| it.score >= CLOSE_TO_BEST * best.score)
            {
                // A task may have two subjects, and a call has one.
                rival.is_best = !subject.is_a_call();
                (best.has_rival, rival.has_rival) = (true, true);
            }
        }
        matches
    }

    fn score(&self, ranking: &Ranking, rule: usize) -> f32 {
        let priority = f32::from(self[rule].priority);
        ranking.score(rule) * (1.0 + WEIGHT_OF_PRIORITY * (priority - 5.0))
    }
}
