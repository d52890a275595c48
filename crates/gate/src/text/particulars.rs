//! What a notice says of the call itself: what matched, and what is owed. The journal stores the
//! notice without these, since they repeat the call's data.

use super::excerpt::one_line;
use crate::call::Call;
use crate::in_scope::ScopeMatches;
use crate::rule_set::RuleSet;
use crate::shorten::shortened;

/// The most bytes of a command or a path that are repeated, and of all the particulars.
const LONGEST_CULPRIT: usize = 160;
const LONGEST: usize = 900;

/// A line for each distinct thing, each after a line break.
pub(super) fn particulars(
    rules: &RuleSet,
    stopping: &[usize],
    call: &Call<'_>,
    scoped: &ScopeMatches,
) -> String {
    let quoted = |(what, text): (&str, String)| {
        format!("{what} `{}`", shortened(text.replace('`', "'"), LONGEST_CULPRIT))
    };
    let mut text = String::new();
    for &rule in stopping {
        let culprit = rules.trial(&rules[rule].scope, call).culprit();
        let culprit = Vec::from_iter(culprit.into_iter().map(quoted)).join(", in ");
        let matched = (!culprit.is_empty()).then(|| format!("What matched: {culprit}."));
        for line in matched.into_iter().chain(scoped.debt(rule).map(|debt| debt.account.clone())) {
            if !text.contains(&line) {
                text.extend(["\n", &one_line(&line)]);
            }
        }
        if text.len() > LONGEST {
            break;
        }
    }
    shortened(text, LONGEST)
}

/// Puts them after a notice's opening.
pub(super) fn with_particulars(notice: &str, particulars: &str) -> String {
    let (opening, rest) = notice.split_at(notice.find("\n\n## Rule").unwrap_or(notice.len()));
    [opening, particulars, rest].concat()
}
