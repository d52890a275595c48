//! From a server's entry to what it takes to reach it.

use std::ffi::OsString;
use std::path::Path;

use briefgate_gate::{Problem, is_secret_name, nearest};
use http::{HeaderMap, HeaderName, HeaderValue};
use url::Url;

use super::client::Hidden;
use super::environment::{absolute, find_program, inherited, secrets_in};
use super::file::{ServerEntry, Target};
use super::source::Source;
use super::table::Located;
use super::variables::Variables;
use super::{Access, Error, Launch, Reach, Remote, Server};

/// The enabled servers, or those of them that `--only` names.
pub(super) fn select(
    mut entries: Vec<ServerEntry>,
    only: &[String],
) -> Result<Vec<ServerEntry>, Error> {
    let names: Vec<&str> = entries.iter().map(|entry| entry.name.as_str()).collect();
    if let Some(unknown) = only.iter().find(|name| !names.contains(&name.as_str())) {
        let help = match nearest(unknown, names.iter().copied()) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => format!("the config has: {}", names.join(", ")),
        };
        return Err(Error::Usage(format!("--only names no server `{unknown}`; {help}")));
    }
    entries.retain(|entry| entry.enabled && (only.is_empty() || only.contains(&entry.name)));
    Ok(entries)
}

pub(super) fn configured(entry: ServerEntry, variables: &Variables<'_>, source: &Source) -> Server {
    let reach = match (&entry.obstacle, &entry.target) {
        (Some(obstacle), _) => Err(obstacle.clone()),
        (_, Target::Command(command)) => launch(command, &entry, variables).map(Reach::Launch),
        (_, Target::Url(url)) => remote(url, &entry, variables).map(Reach::Remote),
    };
    Server {
        reach: reach.map_err(|problem| source.place(problem)),
        name: Some(entry.name),
        prefix: entry.prefix,
        brief: entry.brief,
        shared: entry.shared,
        timeout: entry.timeout,
        start_timeout: entry.start_timeout,
        access: entry.access,
        allow: entry.allow,
        deny: entry.deny,
        hidden: entry.hidden,
    }
}

fn remote(
    written: &Located<String>,
    entry: &ServerEntry,
    variables: &Variables<'_>,
) -> Result<Remote, Problem> {
    let mut secrets = Vec::new();
    let url = Url::parse(&variables.expand(written, &mut secrets)?).ok();
    let url = url.filter(|url| ["http", "https"].contains(&url.scheme())).ok_or_else(|| {
        let help = "write the server's whole address, such as \"https://example.com/mcp\"";
        Problem::error(written.line, "`url` is not an http or https URL", help)
    })?;
    let mut headers = HeaderMap::new();
    for (name, written) in &entry.headers {
        let bad = |what: &str, help| {
            Problem::error(written.line, format!("the header `{name}` has a bad {what}"), help)
        };
        let text = variables.expand(written, &mut secrets)?;
        if text.is_empty() {
            continue;
        }
        let mut value = HeaderValue::from_str(text.trim())
            .map_err(|_| bad("value", "a value is one line, without control characters"))?;
        value.set_sensitive(true);
        let header = HeaderName::from_bytes(name.as_bytes()).map_err(|_| {
            bad("name", "a name has letters, digits and `-`, and no space or colon")
        })?;
        if header == http::header::AUTHORIZATION || is_secret_name(name) {
            secrets.extend(text.split_whitespace().last().map(str::to_owned));
        }
        headers.insert(header, value);
    }
    let oauth = entry.oauth.resolve(variables, &mut secrets)?;
    Ok(Remote { url, headers, oauth, secrets })
}

fn launch(
    command: &Located<String>,
    entry: &ServerEntry,
    variables: &Variables<'_>,
) -> Result<Launch, Problem> {
    let (root, mut secrets) = (variables.root, Vec::new());
    let mut env = inherited();
    for (name, value) in &entry.env {
        let text = variables.expand(value, &mut secrets)?;
        // `NAME = "${NAME:-}"` passes a variable on if there is one.
        if !text.is_empty() || value.value != format!("${{{name}:-}}") {
            env.push((name.into(), text.into()));
        }
    }
    secrets.extend(secrets_in(&env));
    let args = entry.args.iter().map(|arg| variables.expand(arg, &mut secrets).map(OsString::from));
    let args = args.collect::<Result<_, _>>()?;

    let mut cwd = root.to_owned();
    if let Some(folder) = &entry.cwd {
        cwd = absolute(Path::new(&variables.expand(folder, &mut Vec::new())?), root);
        if !cwd.is_dir() {
            let help = format!("`cwd` is relative to {}", root.display());
            return Err(Problem::error(
                folder.line,
                format!("there is no folder `{}`", folder.value),
                help,
            ));
        }
    }
    let program = OsString::from(variables.expand(command, &mut Vec::new())?);
    let program = (find_program(&program, root, &env))
        .or_else(|error| find_program(&program, &cwd, &env).map_err(|_| error))
        .map_err(|(message, help)| Problem::error(command.line, message, help))?;
    Ok(Launch { program, args, env, cwd, secrets })
}

impl Server {
    /// The server given after `--`. It is the only one, so all of our environment is meant for it.
    pub(crate) fn unnamed(
        program: &OsString,
        args: &[OsString],
        cwd: &Path,
    ) -> Result<Self, Error> {
        let env: Vec<_> = std::env::vars_os().collect();
        let program = find_program(program, cwd, &env)
            .map_err(|(message, help)| Error::Usage(format!("{message}; {help}")))?;
        let secrets = secrets_in(&env).collect();
        let launch = Launch { program, args: args.to_vec(), env, cwd: cwd.to_owned(), secrets };
        Ok(Self {
            name: None,
            reach: Ok(Reach::Launch(launch)),
            prefix: false,
            brief: true,
            shared: false,
            timeout: None,
            start_timeout: None,
            access: Access::default(),
            allow: None,
            deny: None,
            hidden: Hidden::default(),
        })
    }
}
