//! From a server's entry to what it takes to reach it.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::Path;

use briefgate_gate::{Problem, nearest};
use url::Url;

use super::environment::{absolute, find_program, inherited, inherited_secrets};
use super::file::{ServerEntry, Target};
use super::secrets::{HOLE, Label, is_plain, secrets_in};
use super::source::Source;
use super::table::Located;
use super::variables::Variables;
use super::{Error, Launch, Reach, Remote, Server};
use crate::agents::Inheritance;

/// The enabled servers, or those of them that `--only` names.
pub(super) fn select(
    mut entries: Vec<ServerEntry>,
    only: &[String],
) -> Result<Vec<ServerEntry>, Error> {
    let names: Vec<&str> = entries.iter().map(ServerEntry::name).collect();
    let known: HashSet<&str> = names.iter().copied().collect();
    if let Some(unknown) = only.iter().find(|name| !known.contains(name.as_str())) {
        let help = match nearest(unknown, names.iter().copied()) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => format!("the config has: {}", names.join(", ")),
        };
        return Err(Error::Usage(format!("--only names no server `{unknown}`; {help}")));
    }
    let only: HashSet<&str> = only.iter().map(String::as_str).collect();
    entries.retain(|entry| entry.enabled && (only.is_empty() || only.contains(entry.name())));
    Ok(entries)
}

pub(super) fn configured(entry: ServerEntry, variables: &Variables<'_>, source: &Source) -> Server {
    let ServerEntry { server, target, .. } = entry;
    let reach = match (&target.command, &target.url) {
        (Some(command), _) => launch(command, &target, variables).map(Reach::Launch),
        (_, Some(url)) => remote(url, &target, variables).map(Reach::Remote),
        (None, None) => server.reach,
    };
    Server { reach: reach.map_err(|problem| source.place(problem)), ..server }
}

fn remote(
    written: &Located<String>,
    target: &Target,
    variables: &Variables<'_>,
) -> Result<Remote, Problem> {
    let mut secrets = Vec::new();
    let url = variables.expand_url(written, &mut secrets)?;
    secrets.extend(secrets_in(Label::Named("url"), &url));
    let url = Url::parse(&url).ok();
    let url = url.filter(|url| ["http", "https"].contains(&url.scheme())).ok_or_else(|| {
        let help = "write the server's whole address, such as \"https://example.com/mcp\"";
        Problem::error(written.line, "`url` is not an http or https URL", help)
    })?;
    let headers = variables.headers(&target.headers, &mut secrets)?;
    let oauth = target.oauth.resolve(variables, &mut secrets)?;
    Ok(Remote { url, headers, oauth, secrets })
}

fn launch(
    command: &Located<String>,
    target: &Target,
    variables: &Variables<'_>,
) -> Result<Launch, Problem> {
    let (root, mut secrets) = (variables.root, Vec::new());
    let mut env = inherited(target.inheritance);
    secrets.extend(inherited_secrets(&env));
    for (name, value) in &target.env {
        let text = variables.expand(value, &mut secrets)?;
        secrets.extend(secrets_in(Label::Named(name), &without_root(&text, root)));
        // `NAME = "${NAME:-}"` passes a variable on if there is one.
        let passes_on =
            target.inheritance == Inheritance::General && value.value == format!("${{{name}:-}}");
        if !(text.is_empty() && passes_on) {
            env.push((name.into(), text.into()));
        }
    }
    let args =
        target.args.iter().map(|arg| variables.expand(arg, &mut secrets).map(OsString::from));
    let args: Vec<_> = args.collect::<Result<_, _>>()?;

    let mut cwd = root.to_owned();
    if let Some(folder) = &target.cwd {
        cwd = absolute(Path::new(&variables.expand(folder, &mut Vec::new())?), root);
        if !cwd.is_dir() {
            let help = format!("`cwd` is relative to {}", root.display());
            let is_shown =
                folder.value.starts_with("${") || is_plain(Label::Named("cwd"), &folder.value);
            let message = match is_shown {
                true => format!("there is no folder `{}`", folder.value),
                false => "`cwd` names no folder".to_owned(),
            };
            return Err(Problem::error(folder.line, message, help));
        }
    }
    let program = OsString::from(variables.expand(command, &mut Vec::new())?);
    secrets.extend(secrets_in_command(&program, &args, root));
    let program = (find_program(&program, root, &env))
        .or_else(|error| find_program(&program, &cwd, &env).map_err(|_| error))
        .map_err(|(message, help)| Problem::error(command.line, message, help))?;
    let inherits_little = target.inheritance == Inheritance::General;
    Ok(Launch { program, args, env, inherits_little, cwd, secrets })
}

fn secrets_in_command(program: &OsString, args: &[OsString], root: &Path) -> Vec<String> {
    let words = [program].into_iter().chain(args);
    let words: Vec<_> = words.map(|word| without_root(&word.to_string_lossy(), root)).collect();
    words.windows(2).flat_map(|pair| secrets_in(Label::After(&pair[0]), &pair[1])).collect()
}

/// The project's root is no secret, whatever its folders are called.
fn without_root(text: &str, root: &Path) -> String {
    match root.to_str().filter(|_| root.parent().is_some()) {
        Some(root) => text.replace(root, &HOLE.to_string()),
        None => text.to_owned(),
    }
}

impl Server {
    /// The server given after `--`. It is the only one, so all of our environment is meant for it.
    pub(crate) fn unnamed(
        program: &OsString,
        args: &[OsString],
        cwd: &Path,
    ) -> Result<Self, Error> {
        let env: Vec<_> = std::env::vars_os().collect();
        let secrets = [inherited_secrets(&env), secrets_in_command(program, args, cwd)].concat();
        let program = find_program(program, cwd, &env)
            .map_err(|(message, help)| Error::Usage(format!("{message}; {help}")))?;
        let (args, cwd) = (args.to_vec(), cwd.to_owned());
        let launch = Launch { program, args, env, inherits_little: false, cwd, secrets };
        Ok(Self::new(None, Ok(Reach::Launch(launch))))
    }
}
