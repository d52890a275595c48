//! Filling in what a client would have filled in, from the disk and the environment.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use briefgate_gate::{Problem, decode};

use super::definition::{Definition, Place};
use super::template::{Part, Template, variable_name};
use crate::agents::{self, Dialect};
use crate::config::FILE_NAME;
use crate::config::environment::absolute;
use crate::config::table::Located;

/// Does the client's part of filling in, and leaves the variables.
pub(super) fn fill(template: &Template, root: &Path) -> Result<String, Problem> {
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
    let is_for_root =
        |gateway: &Definition| gateway.words().iter().any(|word| our_config == **word);
    let mut definitions = Vec::new();
    // The project's own files come last, and so count if both have a variable.
    for dialect in agents::dialects() {
        let users = dialect.user_files.iter().filter_map(|file| gateways(dialect, home.join(file)));
        definitions.extend(users.flatten().filter(is_for_root));
    }
    for dialect in agents::dialects() {
        let found =
            dialect.project_files.iter().filter_map(|file| gateways(dialect, root.join(file)));
        definitions.extend(found.flatten());
    }
    let variable = |(place, template): (Place, Template)| {
        let Place::Env(name) = place else { return None };
        let only_passes_on =
            matches!(template.parts[..], [Part::Variable { name: ref used, .. }] if *used == name);
        let value = fill(&template, root).ok().filter(|_| !only_passes_on)?;
        Some((name, Located { value, line: template.line }))
    };
    definitions.into_iter().flat_map(|definition| definition.fields).filter_map(variable).collect()
}
