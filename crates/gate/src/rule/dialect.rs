//! Other tools' rule files. Their keys are understood in any file (see `settings`); what differs
//! between them is what a file means when it says nothing.

#[derive(Debug, Clone, Copy)]
pub(super) struct Dialect {
    /// Matches the end of the file's path or, if it ends with `/`, a folder on it.
    marker: &'static str,
    pub(super) unscoped: Unscoped,
    /// Whether a glob with no folder, such as `*.ts`, matches in every folder.
    pub(super) any_depth: bool,
}

/// When a rule that gives no scope and no trigger applies.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Unscoped {
    ByText,
    Always,
    /// Always at the project's root; further down, to the paths in its own folder.
    InItsFolder,
}

const fn row(marker: &'static str, unscoped: Unscoped, any_depth: bool) -> Dialect {
    Dialect { marker, unscoped, any_depth }
}

const OURS: Dialect = row("", Unscoped::ByText, false);

/// The first row that matches counts.
const DIALECTS: &[Dialect] = &[
    row("/skill.md", Unscoped::ByText, false),
    row("/agents.md", Unscoped::InItsFolder, false),
    row("/claude.md", Unscoped::InItsFolder, false),
    row("/gemini.md", Unscoped::InItsFolder, false),
    row("/.cursorrules", Unscoped::InItsFolder, true),
    row("/.windsurfrules", Unscoped::InItsFolder, true),
    row("/.clinerules", Unscoped::InItsFolder, false),
    row("/copilot-instructions.md", Unscoped::Always, false),
    row(".instructions.md", Unscoped::ByText, true),
    row(".mdc", Unscoped::ByText, true),
    row("/.cursor/rules/", Unscoped::ByText, true),
    row("/.windsurf/rules/", Unscoped::ByText, true),
    row("/.claude/rules/", Unscoped::Always, false),
    row("/.clinerules/", Unscoped::Always, false),
    row("/.kiro/steering/", Unscoped::Always, true),
    row("/.continue/rules/", Unscoped::Always, true),
];

impl Dialect {
    pub(super) fn is_ours(self) -> bool {
        self.marker.is_empty()
    }

    /// Our own dialect, with this one's way of reading globs.
    pub(super) fn as_ours(self) -> Self {
        Self { any_depth: self.any_depth, ..OURS }
    }

    pub(super) fn of(location: &str) -> Self {
        let path = format!("/{}", location.to_lowercase());
        let matches = |row: &&Self| match row.marker.ends_with('/') {
            true => path.contains(row.marker),
            false => path.ends_with(row.marker),
        };
        *DIALECTS.iter().find(matches).unwrap_or(&OURS)
    }
}
