//! A set of OAuth scopes. Servers choose them and messages repeat them, so they are few, short
//! and printable.

use serde::{Deserialize, Serialize};

const MOST_SCOPES: usize = 256;
const LONGEST_SCOPE: usize = 256;

/// In the order of their first mention. As text, they are separated by spaces.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub(super) struct Scopes(Vec<String>);

impl Scopes {
    /// Each text may hold several scopes. Anything that cannot be a scope is left out.
    pub(super) fn of(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut scopes = Self::default();
        for text in texts {
            for scope in text.as_ref().split_whitespace() {
                let is_valid = scope.len() <= LONGEST_SCOPE
                    && scope
                        .bytes()
                        .all(|byte| byte.is_ascii_graphic() && !b"\"\\".contains(&byte));
                if is_valid && scopes.0.len() < MOST_SCOPES && !scopes.has(scope) {
                    scopes.0.push(scope.to_owned());
                }
            }
        }
        scopes
    }

    pub(super) fn and(&self, other: &Self) -> Self {
        Self::of(self.0.iter().chain(&other.0))
    }

    pub(super) fn has(&self, scope: &str) -> bool {
        self.0.iter().any(|held| held == scope)
    }

    pub(super) fn covers(&self, other: &Self) -> bool {
        other.0.iter().all(|scope| self.has(scope))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl std::fmt::Display for Scopes {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.0.join(" "))
    }
}

impl From<String> for Scopes {
    fn from(text: String) -> Self {
        Self::of([text])
    }
}

impl From<Scopes> for String {
    fn from(scopes: Scopes) -> Self {
        scopes.to_string()
    }
}
