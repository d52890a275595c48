//! The rule files that a client puts before its model by itself. Sending those again would only
//! cost tokens. Skills are not among them: a client shows no more than their descriptions.

use briefgate_gate::{Rule, RuleSet, Selection};

/// Paths from the project's root. One that ends in `/` is a folder.
#[derive(Debug, Clone, Copy)]
pub(crate) struct LoadedBy(pub(super) &'static [&'static str]);

impl LoadedBy {
    pub(crate) const NOBODY: Self = Self(&[]);

    pub(crate) fn leave_out(self, rules: &RuleSet, selection: &mut Selection) {
        if !self.0.is_empty() {
            selection.leave_out(rules, |rule| self.has(rule));
        }
    }

    fn has(self, rule: &Rule) -> bool {
        let source = rule.source.as_str();
        self.0.iter().any(|&path| source == path || path.ends_with('/') && source.starts_with(path))
    }
}
