//! Other tools' rule files. Their keys are understood in any file (see `keys`). What differs between
//! them is how their globs are read, and what a file means when it says nothing.

use crate::scope::GlobStyle::{self, AnyDepth, FromRoot, Gitignore};
use Unscoped::{Always, ByName, ByText};

#[derive(Debug, Clone, Copy)]
pub(super) struct Dialect {
    /// Matches the end of the file's path or, if it ends with `/`, a folder on it.
    marker: &'static str,
    pub(super) unscoped: Unscoped,
    pub(super) globs: GlobStyle,
}

/// When a rule that gives no scope and no trigger applies.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Unscoped {
    ByText,
    /// Below the project's root, only to the paths in the folder that it speaks for.
    Always,
    ByName,
}

const fn row(marker: &'static str, unscoped: Unscoped, globs: GlobStyle) -> Dialect {
    Dialect { marker, unscoped, globs }
}

const OURS: Dialect = row("", ByText, FromRoot);
const SKILL: &str = "/skill.md";

/// These speak for the folder that they are in, and may import other files.
const INSTRUCTIONS: &[&str] =
    &["/agents.md", "/agents.override.md", "/claude.md", "/claude.local.md", "/gemini.md"];

/// The first row that matches counts.
const DIALECTS: &[Dialect] = &[
    row(SKILL, ByText, FromRoot),
    row("/.cursorrules", Always, AnyDepth),
    row("/.windsurfrules", Always, AnyDepth),
    row("/.clinerules", Always, FromRoot),
    row("/copilot-instructions.md", Always, FromRoot),
    row(".instructions.md", ByText, AnyDepth),
    row(".mdc", ByText, AnyDepth),
    row("/.cursor/rules/", ByText, AnyDepth),
    row("/.windsurf/rules/", ByText, AnyDepth),
    row("/.devin/rules/", ByText, AnyDepth),
    row("/.claude/rules/", Always, Gitignore),
    row("/.clinerules/workflows/", ByName, FromRoot),
    row("/.clinerules/", Always, FromRoot),
    row("/.kiro/steering/", Always, AnyDepth),
    row("/.continue/rules/", Always, AnyDepth),
];

/// Whether the file at this path, with forward slashes, is one such as `AGENTS.md`.
pub fn is_instruction_file(location: &str) -> bool {
    Dialect::of(location).has_instructions()
}

impl Dialect {
    pub(super) fn of(location: &str) -> Self {
        let path = format!("/{}", location.to_lowercase());
        let matches = |row: &Self| match row.marker.ends_with('/') {
            true => path.contains(row.marker),
            false => path.ends_with(row.marker),
        };
        let instructions = INSTRUCTIONS.iter().map(|name| row(name, Always, FromRoot));
        instructions.chain(DIALECTS.iter().copied()).find(matches).unwrap_or(OURS)
    }

    pub(super) fn is_ours(self) -> bool {
        self.marker.is_empty()
    }

    pub(super) fn is_skill(self) -> bool {
        self.marker == SKILL
    }

    pub(super) fn is_cursors(self) -> bool {
        [".mdc", "/.cursor/rules/"].contains(&self.marker)
    }

    /// Our own dialect, with this one's way of reading globs.
    pub(super) fn as_ours(self) -> Self {
        Self { globs: self.globs, ..OURS }
    }

    /// The folder that a file in `folder` speaks for. Its globs start there. A file in a tool's own
    /// folder, such as `web/.cursor/rules`, speaks for the folder that holds that one.
    pub(super) fn subproject(self, folder: &str) -> &str {
        let hidden = folder.match_indices('.').map(|(at, _)| at);
        let mut hidden = hidden.filter(|&at| at == 0 || folder[..at].ends_with('/'));
        let is_anywhere = self.has_instructions() || self.marker.ends_with("rules");
        match hidden.next_back() {
            _ if self.is_ours() || self.is_skill() => "",
            Some(at) if !is_anywhere || !folder[at..].contains('/') => {
                folder[..at].trim_end_matches('/')
            }
            _ if is_anywhere => folder,
            _ => "",
        }
    }

    fn has_instructions(self) -> bool {
        INSTRUCTIONS.contains(&self.marker)
    }
}
