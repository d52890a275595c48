//! A client's built-in tools, which rules know as the tools of a server named `native`.

pub const NATIVE: &str = "native";

/// The names that serve every client, each with the clients' own for such a tool.
const KINDS: &[(&str, &[&str])] = &[
    (
        "shell",
        &[
            "Bash",
            "PowerShell",
            "Monitor",
            "shell_command",
            "exec_command",
            "local_shell",
            "run_shell_command",
            "bash",
        ],
    ),
    ("read", &["Read", "NotebookRead", "view_image", "read_file", "read_many_files"]),
    (
        "edit",
        &[
            "Edit",
            "Write",
            "MultiEdit",
            "NotebookEdit",
            "apply_patch",
            "write_file",
            "replace",
            "write",
            "multiedit",
            "patch",
        ],
    ),
];

/// The clients' own names that one such as `native/shell` stands for, without their `native/`.
pub fn native_tools(name: &str) -> &'static [&'static str] {
    let wanted = name.split_once('/').filter(|(server, _)| *server == NATIVE).map(|(_, kind)| kind);
    KINDS.iter().find(|(kind, _)| Some(*kind) == wanted).map_or(&[], |(_, names)| names)
}

pub(crate) fn kind(tool: &str) -> Option<&'static str> {
    KINDS.iter().find(|(_, names)| names.contains(&tool)).map(|&(kind, _)| kind)
}
