//! Why a config cannot be used.

use briefgate_gate::Problem;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("{}", .0.iter().map(crate::report::render).collect::<Vec<_>>().join("\n\n"))]
    InFiles(Vec<Problem>),
    #[error("error: {0}")]
    Usage(String),
}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Self {
        Self::InFiles(vec![problem])
    }
}
