//! A client's config in place of `briefgate.toml`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use briefgate_gate::{Problem, decode, nearest};

use super::lists::Listed;
use super::template::{Part, variable_name};
use super::{Definition, Entry, Node, Place, Template};
use crate::agents::{self, Dialect, Format};
use crate::config::FILE_NAME;
use crate::config::environment::absolute;
use crate::config::file::{File, ServerEntry, Target, check_name, glob_set};
use crate::config::table::Located;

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
        let hidden = dialect.naming.hidden(&lists, &name);
        let inheritance = dialect.inheritance;
        let server =
            ServerEntry { enabled, hidden, inheritance, ..server(&name, definition, root)? };
        if enabled {
            check_name(&server.name, line)?;
        }
        file.servers.push(server);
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

fn server(name: &str, definition: Definition, root: &Path) -> Result<ServerEntry, Problem> {
    // `server/tool` would be ambiguous, and VS Code's gallery names servers `owner/name`.
    let name = if name.is_empty() { "_".to_owned() } else { name.replace('/', "_") };
    let nowhere = Target::Command(Located { value: String::new(), line: 1 });
    let mut entry = ServerEntry::new(name, nowhere);
    entry.obstacle = definition.obstacle;
    for (place, template) in definition.fields {
        let value = fill(&template, root).unwrap_or_else(|problem| {
            entry.obstacle.get_or_insert(problem);
            String::new()
        });
        let text = Located { value, line: template.line };
        match place {
            Place::Command => entry.target = Target::Command(text),
            Place::Url => entry.target = Target::Url(text),
            Place::Arg => entry.args.push(text),
            Place::Cwd => entry.cwd = Some(text),
            Place::Env(name) => entry.env.push((name, text)),
            Place::Header(name) => entry.headers.push((name, text)),
            Place::OAuth(key) => entry.oauth.set(key, text),
        }
    }
    let located = |texts: Vec<String>| texts.into_iter().map(|value| Located { value, line: 1 });
    entry.oauth.scopes = located(definition.scopes).collect();
    (entry.timeout, entry.start_timeout) = (definition.timeout, definition.start_timeout);
    entry.allow = definition.allow.map(|globs| glob_set("allow", located(globs))).transpose()?;
    entry.deny = Some(glob_set("deny", located(definition.deny))?);
    Ok(entry)
}

/// Does the client's part of filling in, and leaves the variables.
fn fill(template: &Template, root: &Path) -> Result<String, Problem> {
    let problem = |message: String, help: String| Problem::error(template.line, message, help);
    let mut filled = template.clone();
    for part in &mut filled.parts {
        *part = match &*part {
            Part::FolderName => {
                Part::Text(root.file_name().unwrap_or_default().to_string_lossy().into())
            }
            Part::File(path) => {
                let text = std::fs::read_to_string(absolute(Path::new(path), root));
                let text = text.map_err(|error| {
                    let help = format!("paths are relative to {}", root.display());
                    problem(format!("cannot read `{path}`: {error}"), help)
                })?;
                Part::Text(text.trim().to_owned())
            }
            Part::Input(id) => {
                let name = variable_name(id);
                if std::env::var_os(&name).is_none() {
                    let message = format!("briefgate cannot ask for `${{input:{id}}}`");
                    return Err(problem(message, format!("put it in the variable `{name}`")));
                }
                Part::variable(&name, None)
            }
            Part::Unknown(written) => {
                let help = "write the value, or `${env:NAME}`".to_owned();
                return Err(problem(format!("only the client can fill in `{written}`"), help));
            }
            Part::Text(_) | Part::Variable { .. } => continue,
        };
    }
    Ok(filled.ours().unwrap_or_default())
}

/// The values that clients hand to this project's gateway as variables. `init` leaves secrets there.
pub(in crate::config) fn kept_variables(root: &Path) -> HashMap<String, Located<String>> {
    let gateways = |dialect: &'static Dialect, path: PathBuf| {
        let text = decode(&std::fs::read(path).ok()?)?.text;
        let entries = dialect.entries(&dialect.format.parse(&text).ok()?, root).ok()?;
        Some(entries.into_iter().filter_map(|e| e.definition.ok().filter(Definition::is_briefgate)))
    };
    let (home, our_config) = (std::env::home_dir().unwrap_or_default(), root.join(FILE_NAME));
    let is_for_root = |own: &Definition| own.words().iter().any(|word| our_config == **word);
    let mut definitions = Vec::new();
    // The project's own files come last, and so count if both have a variable.
    for dialect in agents::dialects() {
        let users = dialect.user_files.iter().filter_map(|file| gateways(dialect, home.join(file)));
        definitions.extend(users.flatten().filter(is_for_root));
    }
    for dialect in agents::dialects() {
        let own =
            dialect.project_files.iter().filter_map(|file| gateways(dialect, root.join(file)));
        definitions.extend(own.flatten());
    }
    let variable = |(place, template): (Place, Template)| {
        let Place::Env(name) = place else { return None };
        let only_passes_on =
            matches!(template.parts[..], [Part::Variable { name: ref own, .. }] if *own == name);
        let value = fill(&template, root).ok().filter(|_| !only_passes_on)?;
        Some((name, Located { value, line: template.line }))
    };
    definitions.into_iter().flat_map(|definition| definition.fields).filter_map(variable).collect()
}
