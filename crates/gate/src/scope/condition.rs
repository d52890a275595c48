//! One line of `when` or `unless`: an argument, and the regexes for it.

use serde::{Deserialize, Serialize};

use super::regex::Pattern;
use crate::call::{Arguments, Value};

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Condition {
    /// A dotted path, or `*` for any argument.
    pub(crate) argument: String,
    pub(crate) any_of: Vec<Pattern>,
    pub(crate) line: usize,
}

impl Condition {
    /// Names are compared in any case, as servers that are written in Go compare them.
    pub(super) fn is_about(&self, value: &Value<'_>, arguments: &Arguments<'_>) -> bool {
        let is_same = |a: char, b: char| {
            a == b || a.to_lowercase().eq(b.to_lowercase()) || a.to_uppercase().eq(b.to_uppercase())
        };
        self.argument == "*" || arguments.is_at(value, &self.argument, is_same)
    }

    pub(super) fn is_exactly_about(&self, value: &Value<'_>, arguments: &Arguments<'_>) -> bool {
        self.argument == "*" || arguments.is_at(value, &self.argument, |a, b| a == b)
    }

    pub(super) fn matches(&self, text: &str) -> bool {
        self.any_of.iter().any(|pattern| pattern.matches(text))
    }
}
