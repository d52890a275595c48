//! Telling whose config a file is, and which project it belongs to.

use std::path::Path;

use crate::agents::{self, DIALECT_OF_UNKNOWN_FILES, Dialect, Format};
use crate::config::tree::Node;

impl Dialect {
    /// By the file's place or name, and failing that by what it holds. `None` if it has no servers.
    pub(crate) fn of(path: &Path, format: Format, tree: &Node) -> Option<&'static Self> {
        let fits = |dialect: &&Self| dialect.format == format;
        let has_servers = |dialect: &&Self| tree.get(dialect.servers).is_some();
        let is_at = |dialect: &&Self| {
            dialect.project_files.iter().chain(dialect.user_files).any(|file| path.ends_with(file))
        };
        let placed = agents::dialects().filter(fits).find(is_at);
        let named = agents::dialects()
            .find(|dialect| dialect.telltale_name.is_some_and(|name| path.ends_with(name)));
        let is_sure = |dialect: &&Self| {
            has_servers(dialect) || tree.get("projects").is_some() || dialect.has_lookalike_settings
        };
        let has_telltale_key = |dialect: &&Self| {
            let mut entries = tree.get(dialect.servers).into_iter().flat_map(Node::members);
            entries.any(|entry| dialect.telltale_keys.iter().any(|key| entry.get(key).is_some()))
        };
        let by_content = || {
            let likeliest =
                agents::dialects().find(has_telltale_key).unwrap_or(DIALECT_OF_UNKNOWN_FILES);
            [likeliest].into_iter().chain(agents::dialects()).filter(fits).find(has_servers)
        };
        placed.filter(is_sure).or(named.filter(has_servers)).or_else(by_content).or(placed)
    }

    /// The project that the config at `path` belongs to. `None` for one that holds for all of them.
    pub(in crate::config) fn root_of<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        let above = |files: &[&str]| {
            let depths = files.iter().filter(|file| path.ends_with(file));
            path.ancestors().nth(depths.map(|file| Path::new(file).iter().count()).max()?)
        };
        let is_home = |folder: &Path| std::env::home_dir().is_some_and(|home| home == folder);
        match (above(self.project_files), above(self.user_files)) {
            (_, Some(folder)) if is_home(folder) => None,
            (Some(root), _) => Some(root),
            (None, Some(_)) => None,
            (None, None) => path.parent(),
        }
    }
}
