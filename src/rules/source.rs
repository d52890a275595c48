//! One source of rules, and where on disk its files are.

use std::path::{Path, PathBuf};

use briefgate_gate::Problem;

use super::find::{Matched, SearchPath};
use super::git::Repository;
use super::globs::Glob;
use crate::config::RulePath;

pub(super) enum Source {
    Local(PathBuf),
    Glob(Glob),
    Git(Box<Repository>),
}

impl Source {
    pub(super) fn new(path: &RulePath) -> Result<Self, Problem> {
        match path.clone() {
            RulePath::Local(path) => Ok(Self::local(path)),
            RulePath::Git(source) => Ok(Self::Git(Repository::new(source)?.into())),
        }
    }

    pub(super) fn local(path: PathBuf) -> Self {
        Glob::of(&path).map_or(Self::Local(path), Self::Glob)
    }

    pub(super) fn glob(&self) -> Option<&Glob> {
        match self {
            Self::Glob(glob) => Some(glob),
            Self::Local(_) | Self::Git(_) => None,
        }
    }

    pub(super) fn repository(&self) -> Option<&Repository> {
        match self {
            Self::Git(repository) => Some(repository),
            Self::Local(_) | Self::Glob(_) => None,
        }
    }

    /// `None` for a repository that has not been fetched. `matches` gives those of a glob.
    pub(super) fn search_path(
        &self,
        matches: impl FnOnce() -> Vec<PathBuf>,
    ) -> Option<Result<SearchPath, Problem>> {
        let plain = SearchPath { path: self.watched().to_owned(), ..SearchPath::default() };
        match self {
            Self::Local(_) => Some(Ok(plain)),
            Self::Glob(glob) => {
                let matches = Some(Matched { base: glob.base.clone(), paths: matches() });
                Some(Ok(SearchPath { matches, ..plain }))
            }
            Self::Git(repository) => (repository.is_cached())
                .then(|| Ok(SearchPath { path: repository.rules()?, is_copy: true, ..plain })),
        }
    }

    /// The path that changes when these rules do, whichever process changes them.
    pub(super) fn watched(&self) -> &Path {
        match self {
            Self::Local(path) | Self::Glob(Glob { path, .. }) => path,
            Self::Git(repository) => &repository.link,
        }
    }
}
