//! Where the project is. Globs start there.

use std::borrow::Cow;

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

    /// A text without the project's own path, so that nothing depends on where the checkout lies.
    pub(super) fn left_out_of<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let root =
            self.spellings.iter().find(|root| root.len() > 1 && text.contains(root.as_str()));
        root.map_or(text.into(), |root| text.replace(root.as_str(), " ").into())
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
