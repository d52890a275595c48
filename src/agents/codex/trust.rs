//! Which hooks the user has approved. Codex skips the others without a word.

use std::path::{Path, PathBuf};

use crate::os;

const LARGEST_CONFIG: usize = 4 << 20;

/// An approval is a table in the user's config, named `FILE:pre_tool_use:0:0` or the like. It has a
/// hash of the hook, which we cannot check, so a hook that was edited since passes for approved.
pub(super) fn is_trusted(file: &Path, event: &str) -> bool {
    let home = std::env::var_os("CODEX_HOME").map(PathBuf::from);
    let home = home.or_else(|| Some(std::env::home_dir()?.join(".codex"))).unwrap_or_default();
    let config = os::small_text(&home.join("config.toml"), LARGEST_CONFIG).unwrap_or_default();
    let plain = |text: &str| text.replace(['_', '/', '\\'], "").to_lowercase();
    plain(&config).contains(&plain(&format!("{}:{event}:", file.display())))
}
