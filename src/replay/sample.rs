//! A call in one line, for a person to recognise it. Secrets are masked.

use briefgate_gate::{Call, MASK, Root, ToolKind, is_secret_name, masked_line, shortened};
use briefgate_shell::path;
use briefgate_wire::Json;

/// So much of a value is searched for secrets, and so much of the line is then shown.
const LONGEST_READ: usize = 4096;
const LONGEST_SHOWN: usize = 200;
const MOST_PARTS: usize = 8;

/// A shell's line; or the tool, with its files or its arguments. `top` is what the project's root
/// was to the call.
pub(super) fn describe(
    call: &Call<'_>,
    arguments: Option<Json<'_>>,
    root: &Root,
    top: &str,
) -> String {
    let line = arguments.and_then(|all| all.text("command"));
    let text = match (call.kind, line) {
        (Some(ToolKind::Shell | ToolKind::PowerShell), Some(line)) => masked(&line),
        (Some(_), _) => {
            let files = call.effects(root).files().map(|file| &*file.path);
            let shown = files.map(|file| path::below(file, top).unwrap_or(file));
            let mut shown = Vec::from_iter(shown.take(MOST_PARTS).map(masked));
            shown.dedup();
            format!("{} {}", call.tool, shown.join(" "))
        }
        (None, _) => {
            let members = arguments.into_iter().flat_map(Json::members).take(MOST_PARTS);
            let server = call.server.filter(|_| !call.is_native()).map(|it| format!("{it}/"));
            let values = Vec::from_iter(members.map(argument)).join(" ");
            format!("{}{} {values}", server.unwrap_or_default(), call.tool)
        }
    };
    shortened(Vec::from_iter(text.split_whitespace()).join(" "), LONGEST_SHOWN)
}

fn argument((key, value): (Json<'_>, Json<'_>)) -> String {
    let key = key.as_text();
    // A variable or a header is often given as a `name` and a `value`.
    let value = if is_secret_name(&key) || key == "value" {
        MASK.to_owned()
    } else if value.is_object() || value.is_array() {
        "…".to_owned()
    } else {
        masked(&value.as_text())
    };
    format!("{}={value}", masked(&key))
}

fn masked(text: &str) -> String {
    masked_line(&text[..text.floor_char_boundary(LONGEST_READ)])
}
