//! Where the project is. Globs start there.

use briefgate_shell::path;
use serde::{Deserialize, Serialize};

/// The project's root, in each spelling that a call may use for it (with links resolved and not).
#[derive(Debug, Default, Clone, Hash, Serialize, Deserialize)]
pub struct Root {
    pub(super) spellings: Vec<String>,
}

impl Root {
    pub fn new<'a>(spellings: impl IntoIterator<Item = &'a str>) -> Self {
        let mut spellings = Vec::from_iter(spellings.into_iter().map(|root| path::join("/", root)));
        spellings.dedup();
        Self { spellings }
    }

    pub fn path(&self) -> &str {
        self.spellings.first().map_or("/", String::as_str)
    }

    /// A path as people are shown it: from the root, if it lies in the project.
    pub fn shown(&self, absolute: &str) -> String {
        let inside = self.spellings.iter().find_map(|root| path::below(absolute, root));
        briefgate_shell::readable(match inside {
            Some("") => ".",
            inside => inside.unwrap_or(absolute),
        })
    }
}
