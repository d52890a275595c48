//! Filling in what a client would have filled in, from the disk and the environment.

use std::collections::HashMap;
use std::path::Path;

use briefgate_gate::{Problem, decode};

use super::definition::Place;
use super::template::{Part, Template, variable_name};
use crate::agents;
use crate::config::FILE_NAME;
use crate::config::environment::absolute;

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

/// A value that a client hands to this project's gateway as a variable. `init` leaves secrets there.
pub(in crate::config) struct Kept {
    /// The file and line, as people are shown them.
    pub(in crate::config) place: String,
    pub(in crate::config) text: Result<String, Problem>,
}

pub(in crate::config) fn kept_variables(root: &Path) -> HashMap<String, Kept> {
    let (home, our_config) = (std::env::home_dir().unwrap_or_default(), root.join(FILE_NAME));
    let users = agents::dialects().flat_map(|d| d.user_files.iter().map(move |f| (d, f, true)));
    let projects =
        agents::dialects().flat_map(|d| d.project_files.iter().map(move |f| (d, f, false)));
    let mut kept = HashMap::new();
    // The project's own files come last, and so count if both have a variable.
    for (dialect, file, is_users) in users.chain(projects) {
        let (folder, shown) = if is_users { (&*home, "~/") } else { (root, "") };
        let text = std::fs::read(folder.join(file)).ok().and_then(|bytes| decode(&bytes));
        let tree = text.and_then(|decoded| dialect.format.parse(&decoded.text).ok());
        let mut gateways = tree.map(|tree| dialect.gateways(&tree, root)).unwrap_or_default();
        gateways.retain(|found| !is_users || found.words().iter().any(|word| our_config == **word));
        for (place, template) in gateways.into_iter().flat_map(|gateway| gateway.fields) {
            let Place::Env(name) = place else { continue };
            if !matches!(&template.parts[..], [Part::Variable { name: used, .. }] if *used == name)
            {
                let place = format!("{shown}{file}:{}", template.line);
                kept.insert(name, Kept { place, text: fill(&template, root) });
            }
        }
    }
    kept
}
