//! Opening the SQLite files in briefgate's home, which any number of processes share.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rusqlite::{Connection, ErrorCode, TransactionBehavior};

use crate::disk;
use crate::os::{self, FileId};

/// How long we wait for another process to finish writing.
const PATIENCE: Duration = Duration::from_millis(500);

/// What the write-ahead log shrinks back to.
const LOG_BYTES: u32 = 1 << 20;

/// We append, and look up one row at a time. A larger cache would only fill when old rows are deleted.
const CACHE_KIBIBYTES: i32 = 256;

pub(crate) struct Database {
    pub(crate) file: &'static str,
    /// The statements that lead to each version from the one before. Released ones never change.
    pub(crate) migrations: &'static [&'static str],
}

/// A connection, and the file that it is to.
pub(crate) struct Open {
    pub(crate) connection: Connection,
    path: PathBuf,
    file: Option<FileId>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("{0}")]
    NoHome(&'static str),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error("it is in format {0}, from a newer briefgate")]
    Newer(u32),
}

impl Database {
    pub(crate) fn path(&self) -> Result<PathBuf, Error> {
        Ok(disk::home().map_err(Error::NoHome)?.join(self.file))
    }

    pub(crate) fn exists(&self) -> bool {
        self.path().is_ok_and(|path| path.exists())
    }

    /// The earlier connection, or a new one if there is none or its file has been deleted or
    /// replaced. SQLite would go on writing to a deleted file, where nobody can read.
    pub(crate) fn reopen(&self, earlier: Option<Open>) -> Result<Open, Error> {
        earlier
            .filter(|opened| opened.file == os::file_id(&opened.path))
            .map_or_else(|| self.open(), Ok)
    }

    /// Creates it if need be. A damaged file is set aside, as `NAME.damaged`, for a new one.
    fn open(&self) -> Result<Open, Error> {
        let (path, began) = (self.path()?, Instant::now());
        loop {
            match self.open_at(&path) {
                Err(error) if began.elapsed() >= PATIENCE => return Err(error),
                Err(error) if error.is_damage() => self.set_aside()?,
                // While a new file changes to WAL, SQLite does not wait for the lock by itself.
                Err(error) if error.is_busy() => std::thread::sleep(PATIENCE / 100),
                outcome => return outcome,
            }
        }
    }

    /// The same, but damage is only reported.
    pub(crate) fn open_to_read(&self) -> Result<Connection, Error> {
        let path = self.path()?;
        self.open_at(&path)
            .or_else(|error| if error.is_damage() { Err(error) } else { self.open() })
            .map(|open| open.connection)
    }

    pub(crate) fn set_aside(&self) -> Result<(), Error> {
        let path = self.path()?;
        tracing::warn!("{} is damaged, and is set aside for a new one", path.display());
        Ok(std::fs::rename(&path, path.with_added_extension("damaged"))?)
    }

    /// An error in words, with the file that it is about.
    pub(crate) fn describe(&self, error: &Error) -> String {
        let path = self.path().unwrap_or_else(|_| self.file.into());
        format!("cannot use {}: {error}", path.display())
    }

    /// The log of an earlier file of this name must go first, since other processes may still have
    /// it open. The folder is locked so that no process removes the log of the new file.
    fn create(&self, path: &Path) -> std::io::Result<()> {
        let folder = path.parent().unwrap_or(path);
        os::create_private_folder(folder)?;
        // Windows cannot lock a folder, and does not delete a file that is open either.
        let _lock = File::open(folder).and_then(|folder| folder.lock().map(|()| folder));
        if !path.exists() {
            for ending in ["-wal", "-shm"] {
                _ = std::fs::remove_file(folder.join(format!("{}{ending}", self.file)));
            }
            os::private_file(path)?;
        }
        Ok(())
    }

    fn open_at(&self, path: &Path) -> Result<Open, Error> {
        // Closing a descriptor gives up all of a process's locks on the file, so not if it exists.
        if !path.exists() {
            self.create(path)?;
        }
        let file = os::file_id(path);
        Ok(Open { connection: self.connect(path)?, path: path.to_owned(), file })
    }

    fn connect(&self, path: &Path) -> Result<Connection, Error> {
        let mut connection = Connection::open(path)?;
        connection.busy_timeout(PATIENCE)?;
        // A sync can take longer than all the rest of a hook's run. Only a power cut can then harm the file.
        connection.pragma_update(None, "synchronous", "OFF")?;
        connection.pragma_update(None, "journal_size_limit", LOG_BYTES)?;
        connection.pragma_update(None, "cache_size", -CACHE_KIBIBYTES)?;
        if self.pending(&connection)?.is_empty() {
            return Ok(connection);
        }
        connection.pragma_update(None, "auto_vacuum", "INCREMENTAL")?;
        connection.pragma_update(None, "journal_mode", "WAL")?;
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for statements in self.pending(&transaction)? {
            transaction.execute_batch(statements)?;
        }
        transaction.pragma_update(None, "user_version", self.migrations.len() as u32)?;
        transaction.commit()?;
        Ok(connection)
    }

    fn pending(&self, connection: &Connection) -> Result<&'static [&'static str], Error> {
        let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
        self.migrations.get(version as usize..).ok_or(Error::Newer(version))
    }
}

impl Error {
    pub(crate) fn is_damage(&self) -> bool {
        self.is(ErrorCode::NotADatabase) || self.is(ErrorCode::DatabaseCorrupt)
    }

    /// Whether another process has the file locked.
    pub(crate) fn is_busy(&self) -> bool {
        self.is(ErrorCode::DatabaseBusy)
    }

    fn is(&self, code: ErrorCode) -> bool {
        matches!(self, Self::Sqlite(error) if error.sqlite_error_code() == Some(code))
    }
}
