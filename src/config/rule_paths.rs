//! Where the rules are: `--rules`, or else `[rules] paths`, or else the default folder.

use std::fmt;
use std::path::{Component, Path, PathBuf};

use briefgate_gate::Problem;

use super::environment::absolute;
use super::overrides::{bad_glob, is_glob, path_glob};
use super::source::Source;
use super::table::Located;
use super::url_variables::without_variable_credentials;
use super::variables::Variables;
use super::{Error, git_hosts};

pub(crate) const DEFAULT_RULES: &str = ".briefgate/rules";

const GIT_SCHEMES: &[&str] = &["https", "http", "ssh", "git", "file"];
const GIT_FORM: &str = "a git source is URL, URL#ref, URL#ref:folder or URL#:folder";

/// What a command does with the config, which says how far the user trusts it.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// It may be a stranger's, so it cannot send our variables to a host of its choice.
    #[default]
    Read,
    /// Its servers are started, and they could send any variable anywhere.
    StartServers,
}

#[derive(Clone)]
pub(crate) enum RulePath {
    /// The absolute path of a folder or file, or a glob of such paths.
    Local(PathBuf),
    Git(GitSource),
}

#[derive(Clone)]
pub(crate) struct GitSource {
    /// It may hold credentials, and is for `git` alone.
    pub(crate) url: Result<String, Withheld>,
    /// The URL without them, which stays the same when a token is replaced.
    pub(crate) address: String,
    /// A branch, tag or commit.
    pub(crate) reference: String,
    /// A folder or file inside the repository; empty for all of it.
    pub(crate) folder: PathBuf,
    /// The source as the user wrote it, without credentials.
    pub(crate) shown: String,
    /// Values to blank out when we repeat what `git` said.
    pub(crate) secrets: Vec<String>,
    /// What the user has to do before `GIT_ASKPASS` is asked for this host, if anything. Unlike a
    /// credential helper, such a program may give one token to every host.
    pub(crate) missing_consent: Option<String>,
}

/// Why a source is not fetched by this command, which has to make do with the kept copy.
#[derive(Clone)]
pub(crate) struct Withheld {
    pub(crate) reason: String,
    pub(crate) help: String,
}

/// `given` are relative to `cwd`, and `configured` to `root`. The problems are the configured paths
/// that are not there, which keep no other from loading.
pub(super) fn resolve(
    given: &[PathBuf],
    cwd: &Path,
    configured: Option<&[Located<String>]>,
    root: &Path,
    source: &Source,
    purpose: Purpose,
) -> Result<(Vec<RulePath>, Vec<Problem>), Error> {
    let Some(configured) = configured.filter(|_| given.is_empty()) else {
        let default = given.is_empty().then(|| Ok(RulePath::Local(root.join(DEFAULT_RULES))));
        let paths = given.iter().map(|path| given_rules(path, cwd)).chain(default);
        return Ok((paths.collect::<Result<_, _>>()?, Vec::new()));
    };
    let (mut paths, mut missing) = (Vec::new(), Vec::new());
    for written in configured {
        let path = configured_rules(written, root, purpose).map_err(|it| source.place(it))?;
        let is_absent =
            matches!(&path, RulePath::Local(it) if !it.exists() && *it != root.join(DEFAULT_RULES));
        if is_absent && is_glob(&written.value.replace("${", "")) {
            let pattern = written.value.rsplit_once("${").and_then(|(_, it)| it.split_once('}'));
            path_glob(pattern.map_or(&written.value, |(_, after_variables)| after_variables))
                .map_err(|error| source.place(bad_glob(written, &error)))?;
        } else if is_absent {
            let message = format!("there is no folder or file `{}`", written.value);
            let help = format!("paths are relative to {}", root.display());
            missing.push(source.place(Problem::error(written.line, message, help)));
        }
        paths.push(path);
    }
    match missing.len() {
        count @ 1.. if count == paths.len() => Err(Error::InFiles(missing)),
        _ => Ok((paths, missing)),
    }
}

fn given_rules(path: &Path, cwd: &Path) -> Result<RulePath, Error> {
    if let Some(url) = path.to_str().filter(|text| is_url(text)) {
        let mistake = |reason| Error::Usage(format!("cannot use --rules: {reason}; {GIT_FORM}"));
        return git_source(url, url, Vec::new()).map(RulePath::Git).map_err(mistake);
    }
    let resolved = absolute(path, cwd);
    match resolved.metadata() {
        Ok(_) => Ok(RulePath::Local(resolved)),
        Err(error) => Err(Error::Usage(format!("cannot read --rules {}: {error}", path.display()))),
    }
}

fn configured_rules(
    path: &Located<String>,
    root: &Path,
    purpose: Purpose,
) -> Result<RulePath, Problem> {
    let (variables, mut secrets) = (Variables::new(root), Vec::new());
    let (expanded, unset) = match variables.expand_url(path, &mut secrets) {
        Ok(expanded) => (expanded, None),
        // The kept copy is found without the credentials, which a hook is often not given.
        Err(unset) => match without_variable_credentials(path) {
            Some(rest) if purpose == Purpose::Read => {
                (variables.expand(&rest, &mut secrets)?, Some(unset))
            }
            _ => return Err(unset),
        },
    };
    if is_url(&expanded) {
        let mistake = |reason| Problem::error(path.line, reason, GIT_FORM);
        let mut source = git_source(&expanded, &path.value, secrets).map_err(mistake)?;
        if let (Purpose::Read, Ok(url)) = (purpose, &source.url) {
            source.missing_consent = git_hosts::missing_consent(url, &path.value);
        }
        if purpose == Purpose::Read && path.value.contains("${") {
            source.url = source.url.and_then(|url| release(url, &path.value, unset));
        }
        return Ok(RulePath::Git(source));
    }
    Ok(RulePath::Local(absolute(Path::new(&expanded), root)))
}

/// A URL with variables in it, if they are all set and the user lets its host have them.
fn release(url: String, written: &str, unset: Option<Problem>) -> Result<String, Withheld> {
    let (reason, help) = match (git_hosts::missing_consent(&url, written), unset) {
        (None, None) => return Ok(url),
        (Some(help), None) => ("the URL has a variable, which was not sent".to_owned(), help),
        (Some(help), Some(unset)) => (unset.message, format!("set it, and {help}")),
        (None, Some(unset)) => (unset.message, unset.help),
    };
    Err(Withheld { reason, help })
}

/// `scheme://…`, or git's short form for SSH, `user@host:path`.
fn is_url(text: &str) -> bool {
    text.split_once(':').is_some_and(|(before, after)| {
        !before.contains('/') && (after.starts_with("//") || before.contains('@'))
    })
}

/// The error repeats nothing of the URL: where it is malformed, any part may be a password.
fn git_source(text: &str, written: &str, mut secrets: Vec<String>) -> Result<GitSource, String> {
    let text = text.strip_prefix("git+").unwrap_or(text);
    let (url, fragment) = text.split_once('#').unwrap_or((text, ""));
    let (reference, folder) = fragment.split_once(':').unwrap_or((fragment, ""));
    let mut address = url.to_owned();
    if let Some((scheme, _)) = url.split_once("://") {
        if !GIT_SCHEMES.contains(&scheme) {
            return Err(format!("the URL's scheme is not one of {}", GIT_SCHEMES.join(", ")));
        }
        let mut parsed = url::Url::parse(url).map_err(|error| {
            format!(
                "the URL is malformed ({error}); in a password, write `#` as %23 and `/` as %2F"
            )
        })?;
        secrets.extend(parsed.password().into_iter().chain(parsed.query()).map(str::to_owned));
        _ = (parsed.set_username(""), parsed.set_password(None), parsed.set_query(None));
        address = parsed.into();
    }
    if reference.starts_with(['-', '+'])
        || reference.contains(|c| c <= ' ' || "~^?*[\\#".contains(c))
    {
        return Err("what follows `#` is not the name of a branch, tag or commit".to_owned());
    }
    let folder = Path::new(folder.trim_start_matches('/'));
    if folder.components().any(|part| part == Component::ParentDir) {
        return Err("the folder must be inside the repository".to_owned());
    }
    secrets.retain(|secret| !secret.is_empty());
    Ok(GitSource {
        url: Ok(url.to_owned()),
        address,
        reference: if reference.is_empty() { "HEAD" } else { reference }.to_owned(),
        folder: folder.components().filter(|&part| part != Component::CurDir).collect(),
        shown: without_credentials(written),
        secrets,
        missing_consent: None,
    })
}

/// Drops the user, who is often a token, the password and the query.
fn without_credentials(text: &str) -> String {
    let Some((scheme, rest)) = text.split_once("://") else { return text.to_owned() };
    // Up to the last `@`, wherever it is: a password may have a `/` or `#` that was not escaped.
    let rest = rest.rsplit('@').next().unwrap_or_default();
    let (place, fragment) = rest.split_at(rest.find('#').unwrap_or(rest.len()));
    format!("{scheme}://{}{fragment}", place.split('?').next().unwrap_or_default())
}

impl fmt::Display for RulePath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Local(path) => path.display().fmt(formatter),
            Self::Git(source) => formatter.write_str(&source.shown),
        }
    }
}

impl fmt::Debug for RulePath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(7),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn whatever_a_url_holds_its_password_is_not_shown_and_its_folder_stays_inside(
            around in ["[a@:%#/?]{0,3}", "[a@:%#/?]{0,3}"],
            rest in r"([a/#:?@é -]|\.\.){0,10}",
        ) {
            let url = format!("https://me:x{}hunter2{}@host/{rest}", around[0], around[1]);
            let outcome = git_source(&url, &url, Vec::new()).map(RulePath::Git);
            let shown = format!("{outcome:?}");
            prop_assert!(!shown.contains("hunter2"), "{}", shown);
            if let Ok(RulePath::Git(GitSource { folder, reference, .. })) = outcome {
                prop_assert!(folder.components().all(|part| matches!(part, Component::Normal(_))));
                prop_assert!(!reference.starts_with('-'));
            }
        }
    }
}
