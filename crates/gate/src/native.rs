//! A client's built-in tools, which rules know as the tools of a server named `native`.

pub const NATIVE: &str = "native";

/// What a built-in tool does. A rule names a kind, as in `native/shell`, to serve every client.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ToolKind {
    Shell,
    Read,
    Edit,
}

impl ToolKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Shell => "shell",
            Self::Read => "read",
            Self::Edit => "edit",
        }
    }
}
