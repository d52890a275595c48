//! The files as they would be after `init`. Nothing here writes.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use briefgate_gate::Problem;
use serde::{Deserialize, Serialize};

use super::document::Document;
use crate::agents::Format;
use crate::config::Error;
use crate::config::client::Node;

const BOM: &str = "\u{feff}";

/// One file's whole text, before and after.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Change {
    /// From the project's root, or absolute if it is outside. No link is left in it.
    pub(crate) path: PathBuf,
    /// `None` if there was no such file.
    pub(crate) before: Option<String>,
    pub(crate) after: String,
    /// Whether it points a client at briefgate, and so needs the other changes to be in place.
    pub(super) is_client: bool,
}

#[derive(Default)]
pub(super) struct Draft {
    /// With links resolved, as are all paths here.
    pub(super) root: PathBuf,
    /// The files outside the project that may change.
    asked: Vec<PathBuf>,
    changes: Vec<Change>,
}

impl Draft {
    pub(super) fn new(root: PathBuf, asked: Vec<PathBuf>) -> Self {
        Self { root, asked, changes: Vec::new() }
    }

    /// The real path of a file that a table names, from the root or from `~`.
    pub(super) fn locate(&self, name: &str) -> PathBuf {
        let in_home = name.strip_prefix("~/").zip(std::env::home_dir());
        real(&in_home.map_or_else(|| self.root.join(name), |(rest, home)| home.join(rest)))
    }

    /// The clients' settings in the home folder hold for every project, even if it is in this one.
    pub(super) fn is_inside(&self, path: &Path) -> bool {
        let home = std::env::home_dir().map(|home| real(&home));
        let is_users = |home: PathBuf| match path.strip_prefix(&home) {
            Ok(rest) if home == self.root => {
                rest.iter().count() > 1 && rest.to_string_lossy().starts_with('.')
            }
            rest => rest.is_ok() && !self.root.starts_with(&home),
        };
        path.starts_with(&self.root) && !home.is_some_and(is_users)
    }

    pub(super) fn may_change(&self, path: &Path) -> bool {
        self.is_inside(path) || self.asked.iter().any(|asked| asked == path)
    }

    /// A path as people are shown it.
    pub(super) fn name(&self, path: &Path) -> String {
        let in_home =
            || Some(Path::new("~").join(path.strip_prefix(real(&std::env::home_dir()?)).ok()?));
        let inside = path.strip_prefix(&self.root).ok().filter(|_| self.is_inside(path));
        inside.map(Path::to_owned).or_else(in_home).as_deref().unwrap_or(path).display().to_string()
    }

    /// Without a byte order mark, and with `\n` for the line endings if all are `\r\n`.
    pub(super) fn text(&self, path: &Path) -> Result<Option<String>, Error> {
        let text = match self.changes.iter().find(|change| self.root.join(&change.path) == path) {
            Some(change) => Some(change.after.clone()),
            None => self.on_disk(path)?,
        };
        Ok(text.map(|text| {
            let text = text.strip_prefix(BOM).unwrap_or(&text);
            if is_crlf(text) { text.replace("\r\n", "\n") } else { text.to_owned() }
        }))
    }

    /// A file that does not exist is an empty one.
    pub(super) fn tree(&self, path: &Path) -> Result<Node, Error> {
        let text = self.text(path)?.unwrap_or_default();
        Format::of(path, &text).parse(&text).map_err(|problem| self.place(problem, path))
    }

    /// The text of a file that `init` only looks through, unless it is large or no text.
    pub(super) fn small_text(path: &Path) -> Option<String> {
        path.metadata().ok().filter(|file| file.is_file() && file.len() < 1 << 20)?;
        Some(briefgate_gate::decode(&std::fs::read(path).ok()?)?.text)
    }

    pub(super) fn place(&self, problem: Problem, path: &Path) -> Error {
        problem.in_file(&self.name(path), "").into()
    }

    pub(super) fn edit(
        &mut self,
        path: &Path,
        edit: impl FnOnce(&mut Document) -> Result<(), Problem>,
    ) -> Result<(), Error> {
        let text = self.text(path)?.unwrap_or_default();
        let edited = Document::parse(Format::of(path, &text), text).and_then(|mut document| {
            edit(&mut document)?;
            document.into_text()
        });
        self.write(path, &edited.map_err(|problem| self.place(problem, path))?)
    }

    /// The file keeps its byte order mark and its line endings.
    pub(super) fn write(&mut self, path: &Path, text: &str) -> Result<(), Error> {
        let path = path.strip_prefix(&self.root).unwrap_or(path);
        let earlier = self.changes.iter().position(|change| change.path == path);
        let (before, is_client) = match earlier.map(|at| self.changes.remove(at)) {
            Some(change) => (change.before, change.is_client),
            None => (self.on_disk(&self.root.join(path))?, false),
        };
        let model = before.as_deref().unwrap_or_default();
        let mark = if model.starts_with(BOM) { BOM } else { "" };
        let after = mark.to_owned()
            + &if is_crlf(model) { text.replace('\n', "\r\n") } else { text.into() };
        self.changes.push(Change { path: path.to_owned(), before, after, is_client });
        Ok(())
    }

    pub(super) fn mark_as_client(&mut self, path: &Path) {
        let is_it = |change: &&mut Change| self.root.join(&change.path) == path;
        self.changes.iter_mut().filter(is_it).for_each(|change| change.is_client = true);
    }

    /// In the order to write them: whenever that stops, every client still works.
    pub(super) fn into_changes(mut self) -> Vec<Change> {
        self.changes.retain(|change| change.before.as_ref() != Some(&change.after));
        let order = |change: &Change| {
            (change.is_client, change.path != Path::new(crate::config::FILE_NAME))
        };
        self.changes.sort_by_key(order);
        self.changes
    }

    fn on_disk(&self, path: &Path) -> Result<Option<String>, Error> {
        let reason = match std::fs::read_to_string(path) {
            Ok(text) if !text.contains('\0') => return Ok(Some(text)),
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(None);
            }
            Err(error) if error.kind() != ErrorKind::InvalidData => error.to_string(),
            _ => "it is not UTF-8; save it in that encoding".to_owned(),
        };
        Err(Error::Usage(format!("cannot read {}: {reason}", self.name(path))))
    }
}

fn is_crlf(text: &str) -> bool {
    text.contains('\n') && text.matches("\r\n").count() == text.matches('\n').count()
}

/// Resolves the links in as much of the path as exists.
pub(super) fn real(path: &Path) -> PathBuf {
    let in_real_parent = || Some(real(path.parent()?).join(path.file_name()?));
    path.canonicalize().ok().or_else(in_real_parent).unwrap_or_else(|| path.to_owned())
}
