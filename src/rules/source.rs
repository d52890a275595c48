//! One source of rules, and where on disk its files are.

use std::path::{Path, PathBuf};

use briefgate_gate::Problem;

use super::find::SearchPath;
use super::git::Repository;
use crate::config::RulePath;

pub(super) enum Source {
    Local(PathBuf),
    Git(Box<Repository>),
}

impl Source {
    pub(super) fn new(path: &RulePath) -> Result<Self, Problem> {
        match path.clone() {
            RulePath::Local(path) => Ok(Self::Local(path)),
            RulePath::Git(source) => Ok(Self::Git(Repository::new(source)?.into())),
        }
    }

    pub(super) fn repository(&self) -> Option<&Repository> {
        match self {
            Self::Git(repository) => Some(repository),
            Self::Local(_) => None,
        }
    }

    /// `None` for a repository that has not been fetched.
    pub(super) fn search_path(&self) -> Option<Result<SearchPath, Problem>> {
        match self {
            Self::Local(path) => Some(Ok(SearchPath { path: path.clone(), is_copy: false })),
            Self::Git(repository) => (repository.is_cached())
                .then(|| Ok(SearchPath { path: repository.rules()?, is_copy: true })),
        }
    }

    /// The path that changes when these rules do, whichever process changes them.
    pub(super) fn watched(&self) -> &Path {
        match self {
            Self::Local(path) => path,
            Self::Git(repository) => &repository.link,
        }
    }
}
