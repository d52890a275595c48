//! Why a rule was or was not selected, in words for `explain` and the journal.

use crate::call::Call;
use crate::rank::Strength;
use crate::rule::Action;
use crate::rule_set::RuleSet;
use crate::select::{LARGEST_FOR_A_CALL, Selection};

impl RuleSet {
    /// `call` is the one that `selection` is for.
    pub fn reasons(
        &self,
        selection: &Selection,
        call: Option<&Call<'_>>,
        number: usize,
    ) -> Vec<String> {
        let rule = &self[number];
        let mut reasons = Vec::from_iter(rule.always.then(|| "always: true".to_owned()));
        reasons.extend(rule.manual.then(|| "manual: sent only when asked for by name".to_owned()));
        reasons.extend(
            (rule.action != Action::Brief).then(|| format!("action: {}", rule.action.name())),
        );
        reasons.extend(rule.kept_because.clone());
        if let Some(call) = call.filter(|_| !rule.scope.is_empty()) {
            reasons.extend(self.trial(&rule.scope, call).explain());
        }
        let keywords = selection.ranking.keywords_of(number).map(|index| &rule.keywords[index]);
        reasons.extend(keywords.map(|keyword| format!("keyword: {keyword}")));

        let strength = selection.ranking.strength(number);
        let adjective = match strength {
            Strength::Strong => "strong",
            Strength::Fair => "fair",
            Strength::InPassing => "in passing",
            Strength::Weak => "weak",
            Strength::Faint => "faint",
        };
        let is_left_to_text = reasons.len() == usize::from(rule.action != Action::Brief);
        let shared = selection.ranking.shared_words(number);
        if !shared.is_empty() {
            reasons.push(format!("text ({adjective}): {}", shared.join(", ")));
        }
        if is_left_to_text && !selection.sends_in_full(self, number) {
            reasons.push(String::from(match strength {
                _ if shared.is_empty() => "text: no word in common",
                _ if selection.subject.is_a_call() && rule.body.len() >= LARGEST_FOR_A_CALL => {
                    "not in full: too large for a call's words to bring; a scope would"
                }
                Strength::InPassing => {
                    "not in full: its name, description and first sentence are about something else"
                }
                _ if strength >= selection.needed_strength(true) => {
                    "not in full: it does not match clearly better than the others"
                }
                _ => "not in full: too little in common; `keywords` or a scope would bring it",
            }));
        }
        reasons
    }
}
