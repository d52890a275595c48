//! Why a server did not answer, in words for the agent and the user.

use std::sync::Arc;
use std::time::Duration;

use briefgate_wire::rpc::Refusal;

#[derive(Debug, Clone, thiserror::Error)]
#[error("{text}")]
pub(crate) struct Failure {
    text: Arc<str>,
    /// How much of the text is in our own words. The rest quotes the server.
    unquoted_length: usize,
    pub(crate) cause: Cause,
    /// How long the server has asked to be left alone.
    pub(super) retry_after: Option<Duration>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cause {
    /// The server or the way to it broke down. A call may have run, so it is never sent again.
    Lost,
    /// The connection was over before the server took the request, so a new one may carry it.
    Stale,
    /// The server did not understand the request.
    Refused,
    /// The server wants a login. Nothing is wrong with it.
    Denied,
    /// The server wants fewer requests. Nothing is wrong with it.
    Busy,
}

impl Failure {
    pub(crate) fn new(text: impl Into<Arc<str>>) -> Self {
        Self::because(Cause::Lost, text)
    }

    pub(super) fn because(cause: Cause, text: impl Into<Arc<str>>) -> Self {
        let text = text.into();
        Self { unquoted_length: text.len(), text, cause, retry_after: None }
    }

    pub(super) fn stopping() -> Self {
        Self::new("briefgate is shutting down")
    }

    /// Adds the server's words, if there are any. Their secrets must have been blanked.
    pub(super) fn quoting(self, introduction: &str, words: &str) -> Self {
        match words {
            "" => self,
            _ => Self { text: format!("{self}{introduction}{words}").into(), ..self },
        }
    }

    /// What may be stored. A server's words may repeat an argument or a result.
    pub(crate) fn without_quote(&self) -> &str {
        &self.text[..self.unquoted_length]
    }
}

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        Self::internal(format!("briefgate: {failure}"))
    }
}
