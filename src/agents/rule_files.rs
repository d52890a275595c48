//! The rule files that a client puts before its model by itself.

/// Paths are from the folder that they speak for.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Loads {
    /// Files such as `AGENTS.md`. Of a folder, it loads those of the first group that has any.
    pub(crate) instructions: &'static [&'static [&'static str]],
    /// Whether it uses a later group in a subfolder only if it does so at the root.
    pub(crate) goes_by_the_root: bool,
    /// Whether it takes in the files that those import.
    pub(crate) expands_imports: bool,
    /// How many bytes of them it loads in all.
    pub(crate) most_bytes: usize,
    /// Its own files and folders of rules, which it applies as their front matter says.
    pub(crate) rules: &'static [&'static str],
    /// The folders whose skills it lists, its own first.
    pub(crate) skills: &'static [&'static str],
    /// The tools that make it load what speaks for the file that they open: scoped rules, and the
    /// instructions of the folders above. The first of them loads any group, the others only the first.
    pub(crate) opening_tools: &'static [&'static str],
    /// The programs that do the same, in a line that has no other command.
    pub(crate) opening_programs: &'static [&'static str],
}

impl Loads {
    pub(crate) const NOTHING: Self = Self {
        instructions: &[],
        goes_by_the_root: false,
        expands_imports: false,
        most_bytes: usize::MAX,
        rules: &[],
        skills: &[],
        opening_tools: &[],
        opening_programs: &[],
    };
}
