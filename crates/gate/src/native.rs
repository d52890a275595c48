//! A client's built-in tools, which rules know as the tools of a server named `native`.

pub const NATIVE: &str = "native";

/// What a built-in tool does. A rule names a kind, as in `native/shell`, to serve every client.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ToolKind {
    Shell,
    /// A shell whose lines are not parsed, and so are judged by their words.
    PowerShell,
    /// It shows files, or searches in them.
    Read,
    /// It shows the names of files.
    List,
    Edit,
}

/// Some of a client's built-in tools.
#[derive(Debug, Clone, Copy)]
pub struct NativeTools {
    pub kind: ToolKind,
    pub names: &'static [&'static str],
    /// The arguments that any of them takes.
    pub arguments: &'static [&'static str],
}

impl ToolKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Shell | Self::PowerShell => "shell",
            Self::Read => "read",
            Self::List => "list",
            Self::Edit => "edit",
        }
    }
}
