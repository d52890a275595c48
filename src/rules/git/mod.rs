//! A git repository as a source of rules: a copy of its files on disk, which the rest of `rules`
//! reads like any folder.
//!
//! ```text
//! HOME/git/v1/KEY/        one for each URL and ref
//!     .lock               held by the process that refreshes
//!     .asked              written when a refresh begins, and with the reason if it fails
//!     .at-VERSION/        the files of one commit, never changed
//!     NAME -> .at-VERSION
//! ```
//!
//! A new version is made beside the old, and the link is replaced in one step. So readers take no
//! lock, and a refresh that is killed leaves nothing that the next one has to repair.

mod command;
mod credentials;

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use briefgate_gate::{Problem, Severity};
use xxhash_rust::xxh3::xxh3_64;

use crate::config::GitSource;
use crate::disk;
use crate::os;

/// The layout above has a number, so that two releases can share a home.
const CACHE: &str = "git/v1";
/// How long we wait to hear whether there is a new version, and for a download.
const ASK_TIMEOUT: Duration = Duration::from_secs(15);
const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(120);
/// How often a source is asked for changes, and one of which we have no copy yet.
const REFRESH_EVERY: Duration = Duration::from_secs(5 * 60);
const RETRY_EVERY: Duration = Duration::from_secs(30);
const ASKED: &str = ".asked";
const SHA256_DIGITS: usize = 64;

#[derive(Clone)]
pub(super) struct Repository {
    source: GitSource,
    cache: PathBuf,
    /// The link to the current version. It is named after the repository, as a clone would be.
    pub(super) link: PathBuf,
}

impl Repository {
    pub(super) fn new(source: GitSource) -> Result<Self, Problem> {
        let home = disk::home().map_err(|help| {
            Problem::error(1, "cannot keep a copy of these rules", help).in_file(&source.shown, "")
        })?;
        let GitSource { address, reference, .. } = &source;
        let key = xxh3_64(format!("{address}#{reference}").as_bytes());
        let cache = home.join(CACHE).join(format!("{key:016x}"));
        let name = address.trim_end_matches('/').trim_end_matches(".git").rsplit(['/', ':']).next();
        let name = name.map(|name| name.trim_start_matches('.')).filter(|name| !name.is_empty());
        Ok(Self { link: cache.join(name.unwrap_or("rules")), source, cache })
    }

    pub(super) fn is_cached(&self) -> bool {
        self.link.exists()
    }

    /// The time between two refreshes.
    pub(super) fn pause(&self) -> Duration {
        if self.is_cached() { REFRESH_EVERY } else { RETRY_EVERY }
    }

    /// Whether a refresh is due. If so, it counts as begun.
    pub(super) fn claim_refresh(&self) -> bool {
        let asked = self.cache.join(ASKED);
        let age =
            asked.metadata().and_then(|file| file.modified()).ok().and_then(|at| at.elapsed().ok());
        self.source.url.is_ok()
            && age.is_none_or(|age| age >= self.pause())
            && self.note(&fs::read_to_string(&asked).unwrap_or_default()).is_ok()
    }

    /// For a command that has no time to fetch: the problem, if there is no copy yet.
    pub(super) fn absence(&self) -> Option<Problem> {
        let help = match &self.source.url {
            _ if self.is_cached() => return None,
            Ok(_) => match fs::read_to_string(self.cache.join(ASKED)).unwrap_or_default() {
                failure if failure.is_empty() => "they are on their way".to_owned(),
                failure => format!("{failure}; run `briefgate check` to try again"),
            },
            Err(withheld) => {
                format!("{}: {}, and run `briefgate check`", withheld.reason, withheld.help)
            }
        };
        let message = "these rules have not been fetched, so none of them applies yet";
        Some(Problem::error(1, message, help).in_file(&self.source.shown, ""))
    }

    fn note(&self, failure: &str) -> io::Result<()> {
        os::create_private_folder(&self.cache)?;
        fs::write(self.cache.join(ASKED), failure)
    }

    /// Where the rules are in the copy. A link in the repository cannot lead them out of it.
    pub(super) fn rules(&self) -> Result<PathBuf, Problem> {
        let path: PathBuf = self.link.join(&self.source.folder).components().collect();
        match (path.canonicalize(), self.cache.canonicalize()) {
            (Ok(real), Ok(cache)) if real.starts_with(&cache) && real != cache => Ok(path),
            _ => {
                let message = format!("the repository has no `{}`", self.source.folder.display());
                Err(Problem::error(1, message, "correct what follows the `:`")
                    .in_file(&self.source.shown, ""))
            }
        }
    }

    /// Brings the copy up to date, and says whether it changed. If that fails, the old one serves.
    pub(super) fn refresh(&self) -> Result<bool, Problem> {
        let problem = |reason: &str, help: &str| {
            let (severity, outcome) = match self.is_cached() {
                true => (Severity::Warning, "cannot refresh these rules, so the last copy serves"),
                false => (Severity::Error, "cannot fetch these rules"),
            };
            Problem::new(severity, 1, format!("{outcome}: {reason}"), help)
                .in_file(&self.source.shown, "")
        };
        let url = self.source.url.as_ref().map_err(|why| problem(&why.reason, &why.help))?;
        let help =
            "check the URL and the ref, and that `git ls-remote` reaches it without a prompt";
        let outcome = self.update(url).map_err(|error| error.to_string());
        _ = self.note(outcome.as_ref().err().map_or("", String::as_str));
        outcome.map_err(|reason| problem(&reason, help))
    }

    fn update(&self, url: &str) -> io::Result<bool> {
        let at_cache = |error: io::Error| {
            io::Error::other(format!("cannot write to {}: {error}", self.cache.display()))
        };
        os::create_private_folder(&self.cache).map_err(at_cache)?;
        // Asked before the lock is taken, so that while offline no process waits for another.
        let heads = command::git(
            &self.source,
            &self.cache,
            &["ls-remote", "--", url, &self.source.reference],
            ASK_TIMEOUT,
        )?;
        let version = format!(".at-{:016x}", xxh3_64(&heads));
        let version = Path::new(&version);

        let lock = File::create(self.cache.join(".lock")).map_err(at_cache)?;
        lock.lock()?;
        let previous = fs::read_link(&self.link).unwrap_or_default();
        if previous == version && self.is_cached() {
            return Ok(false);
        }
        self.remove_all_but(&previous)?;
        let scratch = tempfile::tempdir_in(&self.cache).map_err(at_cache)?;
        let (files, link) = (scratch.path().join("files"), scratch.path().join("link"));
        self.download(url, &heads, &files)?;
        fs::rename(files, self.cache.join(version))?;
        os::link_folder(version, &link)?;
        fs::rename(link, &self.link)?;
        Ok(true)
    }

    /// `heads` is what `ls-remote` said of the ref, which is nothing if that is a commit's hash.
    fn download(&self, url: &str, heads: &[u8], into: &Path) -> io::Result<()> {
        fs::create_dir(into)?;
        let git = |args: &[&str]| command::git(&self.source, into, args, DOWNLOAD_TIMEOUT);
        let fetch = |depth| git(&["fetch", "--quiet", depth, "--", url, &self.source.reference]);
        // git fetches only into a repository with the same kind of hash.
        let hash = if heads.is_empty() { self.source.reference.as_bytes() } else { heads };
        let digits = hash.iter().take_while(|byte| byte.is_ascii_hexdigit()).count();
        let mut init = vec!["init", "--quiet", "--template="];
        init.extend((digits == SHA256_DIGITS).then_some("--object-format=sha256"));
        git(&init)?;
        // A plain web server can only give the whole history.
        fetch("--depth=1").or_else(|error| match error.to_string().contains("shallow") {
            true => fetch("--no-tags"),
            false => Err(error),
        })?;
        git(&["read-tree", "--reset", "-u", "FETCH_HEAD"])?;
        fs::remove_dir_all(into.join(".git"))
    }

    /// The version that is being replaced stays for one more turn, since a process may be reading it.
    fn remove_all_but(&self, kept: &Path) -> io::Result<()> {
        for entry in fs::read_dir(&self.cache)? {
            let entry = entry?;
            if entry.file_type()?.is_dir() && entry.file_name() != kept {
                fs::remove_dir_all(entry.path())?;
            }
        }
        Ok(())
    }
}
