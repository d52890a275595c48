//! From a server's entry to what it takes to reach it.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use briefgate_gate::{Problem, nearest};
use globset::GlobSet;
use http::{HeaderMap, HeaderName, HeaderValue};
use url::Url;

use super::client::Hidden;
use super::environment::{absolute, find_program, inherited, inherited_secrets};
use super::file::{ServerEntry, Target};
use super::secrets::{HOLE, Label, is_plain, secrets_in};
use super::source::Source;
use super::table::Located;
use super::variables::Variables;
use super::{Access, Error, OAuth};
use crate::agents::Inheritance;

#[derive(Debug, Clone)]
pub(crate) struct Server {
    /// `None` for the server given after `--`.
    pub(crate) name: Option<String>,
    /// A further name by which rules know it.
    pub(crate) alias: Option<String>,
    /// How to reach it, or why that is impossible. Such a problem fails this server alone.
    pub(crate) reach: Result<Reach, Problem>,
    pub(crate) prefix: bool,
    pub(crate) brief: bool,
    /// Whether one connection to it serves all callers, rather than one each.
    pub(crate) shared: bool,
    pub(crate) timeout: Option<Duration>,
    /// Replaces `limits.start_timeout` for this server.
    pub(crate) start_timeout: Option<Duration>,
    pub(crate) access: Access,
    allow: Option<GlobSet>,
    deny: Option<GlobSet>,
    hidden: Hidden,
}

#[derive(Clone)]
pub(crate) enum Reach {
    Launch(Launch),
    Remote(Remote),
}

#[derive(Clone)]
pub(crate) struct Remote {
    pub(crate) url: Url,
    pub(crate) headers: HeaderMap,
    pub(crate) oauth: OAuth,
    /// Values to blank out when we repeat what the server said.
    pub(crate) secrets: Vec<String>,
}

#[derive(Clone)]
pub(crate) struct Launch {
    pub(crate) program: PathBuf,
    pub(crate) args: Vec<OsString>,
    /// The server's whole environment.
    pub(crate) env: Vec<(OsString, OsString)>,
    /// Whether it gets no more of ours than the variables that any program needs.
    pub(crate) inherits_little: bool,
    pub(crate) cwd: PathBuf,
    /// Values to blank out when we repeat what the server printed.
    pub(crate) secrets: Vec<String>,
}

/// The enabled servers, or those of them that `--only` names.
pub(super) fn select(
    mut entries: Vec<ServerEntry>,
    only: &[String],
) -> Result<Vec<ServerEntry>, Error> {
    let names: Vec<&str> = entries.iter().map(|entry| entry.name.as_str()).collect();
    let known: HashSet<&str> = names.iter().copied().collect();
    if let Some(unknown) = only.iter().find(|name| !known.contains(name.as_str())) {
        let help = match nearest(unknown, names.iter().copied()) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => format!("the config has: {}", names.join(", ")),
        };
        return Err(Error::Usage(format!("--only names no server `{unknown}`; {help}")));
    }
    let only: HashSet<&String> = only.iter().collect();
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
        alias: entry.alias,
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
    let url = variables.expand_url(written, &mut secrets)?;
    secrets.extend(secrets_in(Label::Named("url"), &url));
    let url = Url::parse(&url).ok();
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
        secrets.extend(secrets_in(Label::Named(name), text.trim()));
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
    let mut env = inherited(entry.inheritance);
    secrets.extend(inherited_secrets(&env));
    for (name, value) in &entry.env {
        let text = variables.expand(value, &mut secrets)?;
        secrets.extend(secrets_in(Label::Named(name), &without_root(&text, root)));
        // `NAME = "${NAME:-}"` passes a variable on if there is one.
        let passes_on =
            entry.inheritance == Inheritance::General && value.value == format!("${{{name}:-}}");
        if !(text.is_empty() && passes_on) {
            env.push((name.into(), text.into()));
        }
    }
    let args = entry.args.iter().map(|arg| variables.expand(arg, &mut secrets).map(OsString::from));
    let args: Vec<_> = args.collect::<Result<_, _>>()?;

    let mut cwd = root.to_owned();
    if let Some(folder) = &entry.cwd {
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
    let inherits_little = entry.inheritance == Inheritance::General;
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
    /// How messages refer to it.
    pub(crate) fn label(&self) -> String {
        self.name.as_ref().map_or("the server".to_owned(), |name| format!("server `{name}`"))
    }

    /// Whether the config lets this tool through.
    pub(crate) fn exposes(&self, tool: &str) -> bool {
        self.allow.as_ref().is_none_or(|allow| allow.is_match(tool))
            && !self.deny.as_ref().is_some_and(|deny| deny.is_match(tool))
            && !self.hidden.hides(tool)
    }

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
        Ok(Self {
            name: None,
            alias: None,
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

/// Arguments, variables, headers and URLs may hold secrets, so they are left out.
impl std::fmt::Debug for Reach {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Launch(launch) => write!(formatter, "Launch({:?})", launch.program),
            Self::Remote(remote) => write!(formatter, "Remote({:?})", remote.url.host_str()),
        }
    }
}
