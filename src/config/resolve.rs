//! From the command line and `briefgate.toml` to a [`Config`].

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use briefgate_gate::Problem;

use super::environment::absolute;
use super::file::File;
use super::rule_paths::{self, DEFAULT_RULES, Purpose, RulePath};
use super::source::{FILE_NAME, Source};
use super::variables::Variables;
use super::{Error, Gate, Http, Journal, Limits, Override, Server, Team, client, servers};
use crate::os;

#[derive(Debug, Default)]
pub(crate) struct Config {
    /// The project's root: where `briefgate.toml` or `.briefgate` is.
    pub(crate) root: PathBuf,
    /// The working directory.
    pub(crate) started_in: PathBuf,
    /// The absolute path of the config file in use, if there is one.
    pub(crate) file: Option<PathBuf>,
    /// There is such a file, and it sets nothing.
    pub(crate) is_blank: bool,
    pub(crate) servers: Vec<Server>,
    pub(crate) rule_paths: Vec<RulePath>,
    /// Whether those are from the command line, and not from the file.
    pub(crate) are_rules_given: bool,
    /// The lines of the file that name a folder or file which is not there.
    pub(crate) missing_rules: Vec<Problem>,
    pub(crate) overrides: Vec<Override>,
    pub(crate) packs: Vec<&'static str>,
    pub(crate) rules_as_prompts: bool,
    pub(crate) gate: Gate,
    pub(crate) http: Http,
    pub(crate) journal: Journal,
    pub(crate) limits: Limits,
    pub(crate) team: Team,
    /// Changes with any setting in the file but those of `[http]`.
    pub(crate) edition: u64,
    /// What is in the config file and has no effect.
    pub(crate) warnings: Vec<Problem>,
}

/// What the command line asks for.
#[derive(Debug, Default)]
pub(crate) struct Request {
    pub(crate) config: Option<PathBuf>,
    pub(crate) rules: Vec<PathBuf>,
    pub(crate) only: Vec<String>,
    pub(crate) no_gate: bool,
    /// A server to use in place of the file's.
    pub(crate) command: Vec<OsString>,
    pub(crate) purpose: Purpose,
}

impl Request {
    /// `cwd` is absolute.
    pub(crate) fn resolve(self, cwd: &Path) -> Result<Config, Error> {
        let (root, path) = self.find_project(cwd)?;
        let mut source =
            path.as_ref().map(|path| Source::read(path, cwd)).transpose()?.unwrap_or_default();
        let of_client = path.as_ref().filter(|path| !path.ends_with(FILE_NAME)).and_then(|path| {
            let path = root.join(path.file_name()?);
            client::read(&path, &source.text, current_root(cwd)).transpose()
        });
        source.is_private = of_client.is_some();
        let read = of_client.unwrap_or_else(|| Ok((File::parse(&source.text)?, root)));
        let (mut file, root) = read.map_err(|problem| source.place(problem))?;
        file.gate.enabled &= !self.no_gate;

        // With a server after `--`, none of the config's own is started.
        let purpose = if self.command.is_empty() { self.purpose } else { Purpose::Read };
        let configured = file.rule_paths.as_deref();
        let (rule_paths, missing_rules) =
            rule_paths::resolve(&self.rules, cwd, configured, &root, &source, purpose)?;
        let variables = Variables::new(&root);
        let servers = match self.command.split_first() {
            Some((program, args)) => vec![Server::unnamed(program, args, cwd)?],
            None => {
                let entries = servers::select(file.servers, &self.only)?;
                entries
                    .into_iter()
                    .map(|entry| servers::configured(entry, &variables, &source))
                    .collect()
            }
        };
        let team = file.team.resolve(&variables, &source);
        Ok(Config {
            root,
            started_in: cwd.to_owned(),
            is_blank: path.is_some() && file.is_blank,
            file: path,
            servers,
            rule_paths,
            are_rules_given: !self.rules.is_empty(),
            missing_rules,
            overrides: file.overrides,
            packs: if self.rules.is_empty() { file.packs } else { Vec::new() },
            rules_as_prompts: file.rules_as_prompts,
            gate: file.gate,
            http: file.http,
            team,
            edition: source.edition(),
            journal: file.journal,
            limits: file.limits,
            warnings: file
                .warnings
                .into_iter()
                .chain(source.encoding_warning.clone())
                .map(|problem| source.place(problem))
                .collect(),
        })
    }

    /// The project's root, and its config file if it has one.
    fn find_project(&self, cwd: &Path) -> Result<(PathBuf, Option<PathBuf>), Error> {
        if let Some(path) = &self.config {
            let path = absolute(path, cwd);
            let folder = path.parent().unwrap_or(cwd);
            let has_dots = folder.components().any(|part| part == std::path::Component::ParentDir);
            let root = has_dots.then(|| folder.canonicalize().ok()).flatten();
            return Ok((root.unwrap_or_else(|| folder.to_owned()), Some(path)));
        }
        let root = current_root(cwd);
        let path = root.join(FILE_NAME);
        if !path.exists() {
            return Ok((root.to_owned(), None));
        }
        if root != cwd && os::is_another_users(&path) {
            return Err(Error::Usage(format!(
                "{} belongs to another user and names programs to run; if you trust it, pass it with --config",
                path.display()
            )));
        }
        Ok((root.to_owned(), Some(path)))
    }
}

/// The root of the project that `cwd` is in.
fn current_root(cwd: &Path) -> &Path {
    let holding = |name: &str| cwd.ancestors().find(|folder| folder.join(name).exists());
    holding(FILE_NAME).or_else(|| holding(DEFAULT_RULES)).unwrap_or(cwd)
}
