//! A client's config in place of `briefgate.toml`.

use std::path::{Path, PathBuf};

use briefgate_gate::{Problem, nearest};

use super::fill::fill;
use super::lists::Listed;
use super::{Definition, Entry, Node, Place};
use crate::agents::{self, Dialect, Format};
use crate::config::file::{File, ServerEntry, Target, bare_server, check_name};
use crate::config::table::{Located, glob_set};

/// Keys beside the servers that say nothing about them.
const QUIET_KEYS: &[&str] = &["$schema", "inputs"];

/// The file's settings and its project's root, or `None` if it is in our own format.
/// `current_root` stands in for the root of a config that belongs to no one project.
pub(in crate::config) fn read(
    path: &Path,
    text: &str,
    current_root: &Path,
) -> Result<Option<(File, PathBuf)>, Problem> {
    let format = Format::of(path, text);
    let tree = format.parse(text)?;
    let Some(dialect) = Dialect::of(path, format, &tree) else {
        return if format == Format::Toml { Ok(None) } else { Err(no_servers(&tree)) };
    };
    let root = dialect.root_of(path).unwrap_or(current_root);
    let lists = dialect.lists(&tree, root);

    let mut file =
        File { warnings: unused_at_top(&tree, dialect, &lists.items), ..File::default() };
    for Entry { name, table, line, enabled, definition } in dialect.entries(&tree, root)? {
        let definition = if enabled { definition? } else { Definition::default() };
        if definition.is_briefgate() {
            continue;
        }
        let namesakes = tree.at(&table).into_iter().flat_map(Node::members);
        file.warnings.extend(namesakes.filter(|n| n.key == name && n.line < line).map(|earlier| {
            let message = format!("server `{name}` is given again on line {line}, which counts");
            Problem::warning(earlier.line, message, "remove or rename one of them")
        }));
        file.warnings.extend(unused_in_entry(&name, &definition));
        let mut entry = ServerEntry { enabled, ..server(&name, line, definition, root)? };
        entry.server.hidden = dialect.naming.hidden(&lists, &name);
        entry.target.inheritance = dialect.inheritance;
        if enabled {
            check_name(entry.name(), line)?;
        }
        file.servers.push(entry);
    }
    Ok(Some((file, root.to_owned())))
}

fn no_servers(tree: &Node) -> Problem {
    let keys = || agents::dialects().filter(|d| d.format == Format::Json).map(|d| d.servers);
    let misspelt = tree.members().iter().find_map(|node| Some((node, nearest(&node.key, keys())?)));
    match misspelt {
        Some((node, meant)) => {
            let message = format!("unknown key `{}`", node.key);
            Problem::error(node.line, message, format!("did you mean `{meant}`?"))
        }
        None => {
            let help = "a client's config has them under `mcpServers`, `servers` or `mcp`";
            Problem::error(1, "there are no servers in this file", help)
        }
    }
}

/// One warning for all of them: most are the client's own settings.
fn unused_at_top(tree: &Node, dialect: &Dialect, listed: &[Listed]) -> Vec<Problem> {
    let is_unused = |node: &&Node| {
        let key = node.key.as_str();
        ![dialect.servers, "projects"].contains(&key)
            && !QUIET_KEYS.contains(&key)
            && !listed.iter().any(|item| item.list[0] == key)
    };
    let unused: Vec<&Node> = tree.members().iter().filter(is_unused).collect();
    let keys: Vec<String> = unused.iter().map(|node| format!("`{}`", node.key)).collect();
    let message = format!("briefgate does not use {}", keys.join(", "));
    let help = format!("it reads the servers under `{}`", dialect.servers);
    unused.first().map(|first| Problem::warning(first.line, message, help)).into_iter().collect()
}

fn unused_in_entry(name: &str, definition: &Definition) -> Vec<Problem> {
    let warnings = definition.client_keys.iter().map(|key| {
        let message = format!("briefgate does not use `{}` of server `{name}`", key.node.key);
        let help = match key.meant {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => "the server runs without it".to_owned(),
        };
        Problem::warning(key.node.line, message, help)
    });
    warnings.collect()
}

fn server(
    name: &str,
    line: usize,
    definition: Definition,
    root: &Path,
) -> Result<ServerEntry, Problem> {
    // `server/tool` would be ambiguous, and VS Code's gallery names servers `owner/name`.
    let name = if name.is_empty() { "_".to_owned() } else { name.replace('/', "_") };
    let mut server = bare_server(&name, line);
    let located = |texts: Vec<String>| texts.into_iter().map(move |value| Located { value, line });
    (server.timeout, server.start_timeout) = (definition.timeout, definition.start_timeout);
    server.allow = definition.allow.map(|globs| glob_set("allow", located(globs))).transpose()?;
    server.deny = glob_set("deny", located(definition.deny))?;

    let mut target = Target::default();
    target.oauth.fixed.scopes = definition.scopes;
    let filled = definition.fields.into_iter().try_for_each(|(place, template)| {
        let text = Located { value: fill(&template, root)?, line: template.line };
        match place {
            Place::Command => target.command = Some(text),
            Place::Url => target.url = Some(text),
            Place::Arg => target.args.push(text),
            Place::Cwd => target.cwd = Some(text),
            Place::Env(name) => target.env.push((name, text)),
            Place::Header(name) => target.headers.push((name, text)),
            Place::OAuth(key) => _ = target.oauth.texts.insert(key, text),
        }
        Ok(())
    });
    if let Some(obstacle) = definition.obstacle.or(filled.err()) {
        (server.reach, target) = (Err(obstacle), Target::default());
    }
    Ok(ServerEntry { server, target, enabled: true })
}
