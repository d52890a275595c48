//! One server's login on disk, for this user alone and shared by all of the user's gateways.
//!
//! The file is replaced whole, so reading takes no lock. Changing it takes a lock on a second file,
//! which is never replaced or removed.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use aws_lc_rs::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use super::challenge::Challenge;
use super::scopes::Scopes;
use super::token::{Source, Tokens};
use super::{command, fetch};
use crate::disk;
use crate::os::{self, Stamp};

const VERSION: u64 = 1;
/// Long enough for the holder's refresh to finish or time out.
const LOCK_PATIENCE: Duration = fetch::TIMEOUT.saturating_mul(2);
const LOCK_RETRY: Duration = Duration::from_millis(20);

#[derive(Clone, Default, Deserialize)]
pub(super) struct Record {
    /// What the server has asked gateways for since the last login.
    pub(super) challenge: Challenge,
    pub(super) login: Option<Login>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Login {
    pub(super) source: Source,
    /// What was asked for. The sign-in server may have granted less.
    pub(super) scopes: Scopes,
    pub(super) tokens: Tokens,
}

pub(super) struct Store {
    server: String,
    path: PathBuf,
}

/// The right to change the file, until it is dropped.
pub(super) struct Lock<'a> {
    path: &'a Path,
    _file: File,
}

impl Store {
    /// The file is named by a hash of the server's name and URL. So a token goes only to the URL
    /// that it was got for, and two entries for one URL can be two accounts.
    pub(super) fn new(server: &str, url: &Url) -> Result<Self, String> {
        let hash = digest(&SHA256, format!("{server} {url}").as_bytes());
        let name: String =
            hash.as_ref().iter().take(16).map(|byte| format!("{byte:02x}")).collect();
        let path = disk::home()?.join("logins").join(name + ".json");
        Ok(Self { server: server.to_owned(), path })
    }

    pub(super) fn stamp(&self) -> Option<Stamp> {
        fs::metadata(&self.path).ok().map(|file| os::stamp(&file))
    }

    /// An empty record if there is no file.
    pub(super) fn read(&self) -> Result<Record, String> {
        let bytes = match fs::read(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Record::default()),
            read => read.map_err(|error| cannot("read", &self.path, &error))?,
        };
        let (path, logout) = (self.path.display(), command("logout", &self.server));
        let json: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        match (json["version"].as_u64(), Record::deserialize(&json)) {
            (Some(VERSION), Ok(record)) => Ok(record),
            (Some(version), _) if version > VERSION => Err(format!(
                "{path} is in format {version}, from a newer briefgate; upgrade, or remove it with \
                 {logout}"
            )),
            _ => Err(format!("{path} is damaged; remove it with {logout}")),
        }
    }

    /// Polls rather than blocks, so that a holder that has been suspended costs no thread.
    pub(super) async fn lock(&self) -> Result<Lock<'_>, String> {
        let path = self.path.with_extension("lock");
        let file = open_privately(&path).map_err(|error| cannot("create", &path, &error))?;
        let waiting = async {
            loop {
                match file.try_lock() {
                    Err(TryLockError::WouldBlock) => tokio::time::sleep(LOCK_RETRY).await,
                    locked => return locked.map_err(|error| cannot("lock", &path, &error.into())),
                }
            }
        };
        (tokio::time::timeout(LOCK_PATIENCE, waiting).await)
            .map_err(|_| format!("another briefgate does not let go of {}", path.display()))??;
        Ok(Lock { path: &self.path, _file: file })
    }
}

impl Lock<'_> {
    pub(super) async fn write(&self, record: &Record) -> Result<(), String> {
        let writing = async {
            let Record { challenge, login } = record;
            let file = json!({"version": VERSION, "challenge": challenge, "login": login});
            let bytes = serde_json::to_vec_pretty(&file)?;
            let path = self.path.to_owned();
            tokio::task::spawn_blocking(move || disk::replace(&path, &bytes)).await?
        };
        writing.await.map_err(|error| cannot("write", self.path, &error))
    }

    pub(super) fn remove(&self) -> Result<(), String> {
        fs::remove_file(self.path).or_else(|error| match error.kind() {
            ErrorKind::NotFound => Ok(()),
            _ => Err(cannot("remove", self.path, &error)),
        })
    }
}

fn open_privately(path: &Path) -> io::Result<File> {
    let folder = path.parent().unwrap_or(path);
    os::create_private_folder(folder)?;
    #[cfg(unix)]
    fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    os::private_file(path)
}

fn cannot(verb: &str, path: &Path, error: &io::Error) -> String {
    format!("cannot {verb} {}: {error}", path.display())
}
