//! The lines of a transcript, one at a time, from a file or a database.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use rusqlite::{Connection, OpenFlags, OptionalExtension};

use crate::agents::Queries;

/// A longer line is skipped, so that memory does not depend on what a transcript holds.
const LONGEST_LINE: u64 = 16 << 20;
const BUFFER_BYTES: usize = 64 << 10;

pub(super) enum Lines {
    File { file: BufReader<File>, is_one_value: bool },
    Database { connection: Connection, query: &'static str, id: String, last_key: i64 },
}

pub(super) struct Line {
    /// It is cut short if the line is too long, and so does not parse.
    pub(super) text: Vec<u8>,
    /// How many bytes of the transcript it took.
    pub(super) size: u64,
}

impl Lines {
    pub(super) fn of_file(path: &Path) -> io::Result<Self> {
        let file = BufReader::with_capacity(BUFFER_BYTES, File::open(path)?);
        Ok(Self::File { file, is_one_value: path.extension().is_some_and(|it| it == "json") })
    }

    pub(super) fn of_database(path: &Path, queries: &Queries, id: &str) -> io::Result<Self> {
        let (connection, query) = (connect(path)?, queries.next_line);
        Ok(Self::Database { connection, query, id: id.to_owned(), last_key: i64::MIN })
    }

    pub(super) fn next(&mut self) -> io::Result<Option<Line>> {
        match self {
            Self::File { file, is_one_value } => {
                let (mut text, mut limited) = (Vec::new(), file.take(LONGEST_LINE));
                let mut size = match is_one_value {
                    true => limited.read_to_end(&mut text)?,
                    false => limited.read_until(b'\n', &mut text)?,
                } as u64;
                if size == LONGEST_LINE && *is_one_value {
                    size += io::copy(file, &mut io::sink())?;
                } else if size == LONGEST_LINE && !text.ends_with(b"\n") {
                    size += file.skip_until(b'\n')? as u64;
                }
                Ok((size > 0).then_some(Line { text, size }))
            }
            Self::Database { connection, query, id, last_key } => {
                let mut statement = connection.prepare_cached(query).map_err(io::Error::other)?;
                let row = statement.query_row((&*id, *last_key), |row| {
                    Ok((row.get(0)?, row.get::<_, String>(1)?))
                });
                Ok(row.optional().map_err(io::Error::other)?.map(|(key, text)| {
                    *last_key = key;
                    Line { size: text.len() as u64, text: text.into_bytes() }
                }))
            }
        }
    }
}

/// The id and the size of each transcript in a database.
pub(super) fn in_database(path: &Path, queries: &Queries) -> io::Result<Vec<(String, u64)>> {
    let connection = connect(path)?;
    let list = || {
        let mut statement = connection.prepare(queries.transcripts)?;
        let rows =
            statement.query_map([], |row| Ok((row.get(0)?, row.get::<_, i64>(1)? as u64)))?;
        rows.collect::<rusqlite::Result<_>>()
    };
    list().map_err(io::Error::other)
}

fn connect(path: &Path) -> io::Result<Connection> {
    let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY);
    // Many may be open at once, and each reads its rows only once.
    let with_small_cache = |it: Connection| it.pragma_update(None, "cache_size", 64).map(|()| it);
    connection.and_then(with_small_cache).map_err(io::Error::other)
}
