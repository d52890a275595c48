//! The one policy for a server's failures: which are its own errors and go to the agent, which end
//! a session, and which pass and are tried again after a pause. It only decides, and sends nothing.
//!
//! A call is sent again only on proof that it did not run. Greetings, lists and the opening of a
//! stream change nothing at the server, so those may always be repeated.

use std::time::Duration;

use briefgate_wire::Message;
use briefgate_wire::rpc::Code;
use http::header::WWW_AUTHENTICATE;
use http::{HeaderMap, StatusCode};

use super::connection::our_id;
use super::peer::Peer;
use super::{Cause, Failure};

/// The wait before the third try in a row. It doubles from there.
pub(super) const FIRST_BACKOFF: Duration = Duration::from_millis(250);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(300);
/// Credentials that were refused are offered this many times more slowly, since that can lock an account.
const SLOWER_WHEN_DENIED: u32 = 10;
/// How often something is tried again, unless it is tried for as long as it takes.
pub(super) const MOST_RETRIES: u32 = 5;

/// All the words with which the official SDKs and their examples say that they do not know a
/// session. A text with any other word may be about something else, such as a tool's own sessions.
const SESSION_WORDS: &str = "bad been error expired for found has id invalid mcp message missing no \
    not or provided request session sessionid terminated transport unauthorized unknown valid";

/// What we sent over HTTP, as far as that decides what a rejection means.
#[derive(Clone, Copy, Default)]
pub(super) struct Sent<'a> {
    /// Empty unless it is a request or a notification.
    pub(super) method: &'a str,
    /// `None` unless it is a request.
    pub(super) id: Option<u64>,
    pub(super) has_session: bool,
}

/// An HTTP response that is no success.
pub(super) struct Rejection {
    pub(super) status: StatusCode,
    pub(super) headers: HeaderMap,
    /// The body, if it is a JSON-RPC error.
    pub(super) error: Option<Message>,
    /// That error's message, or the body's beginning. It is judged, and never repeated.
    pub(super) text: String,
}

impl Rejection {
    /// `None` if this is no failure but the server's own error, which goes to whoever asked.
    pub(super) fn cause(&self, sent: Sent<'_>) -> Option<Cause> {
        let is_error = self.error.is_some() && sent.id.is_some();
        let is_call = !["initialize", "server/discover", "subscriptions/listen"]
            .contains(&sent.method)
            && !sent.method.ends_with("/list");
        Some(match self.status.as_u16() {
            _ if sent.has_session && self.ends_session(sent) => Cause::Stale,
            403 if is_error && !self.has_challenge() => return None,
            401 | 403 => Cause::Denied,
            429 if !(is_call && self.answers(sent)) => Cause::Busy,
            502..=504 if !is_call => Cause::Lost,
            _ if is_error => return None,
            // A 409 says that the server has not yet noticed the end of our last stream.
            408 | 409 | 425 | 500 | 502.. => Cause::Lost,
            _ => Cause::Refused,
        })
    }

    /// Whether a request that was denied may be sent again with a new token. An answer to the
    /// request itself, with no challenge, may come from a tool that ran and was denied in its turn.
    pub(super) fn precedes_running(&self, sent: Sent<'_>) -> bool {
        self.has_challenge() || !self.answers(sent) || sent.method != "tools/call"
    }

    /// Whether the session may be gone, though this is no proof. Listing the tools settles that.
    pub(super) fn casts_doubt(&self, sent: Sent<'_>) -> bool {
        let is_suspect = matches!(self.status, StatusCode::NOT_FOUND | StatusCode::GONE)
            || self.status == StatusCode::BAD_REQUEST && self.names_session();
        sent.has_session && is_suspect && !self.has_code(Code::MethodNotFound)
    }

    /// The specification has 404 for this, and some servers use 410. But servers also give those
    /// statuses to their tools' errors, and many report an unknown session with 400 or 401.
    fn ends_session(&self, sent: Sent<'_>) -> bool {
        if sent.method == "tools/list" && self.casts_doubt(sent) {
            return true;
        }
        let text = self.text.to_lowercase();
        let is_known = |word: &str| SESSION_WORDS.split(' ').any(|known| known == word);
        let says_so = self.names_session() && words(&text).all(is_known)
            || text == "bad request: server not initialized";
        let tools_codes = [Code::InvalidParams, Code::InternalError, Code::ResourceNotFound];
        let may_be_tools = tools_codes.into_iter().any(|code| self.has_code(code));
        match (self.status.as_u16(), self.answers(sent)) {
            (404 | 410, false) => {
                self.error.is_none() || self.names_session() && (says_so || !may_be_tools)
            }
            (404 | 410, true) => says_so && !may_be_tools,
            (400, false) => says_so,
            (400, true) => says_so && !may_be_tools && text.starts_with("bad request"),
            (401, false) => says_so && !self.has_challenge(),
            _ => false,
        }
    }

    /// Whether the body is an error under the request's own id.
    fn answers(&self, sent: Sent<'_>) -> bool {
        let id = self.error.as_ref().and_then(Message::id).and_then(our_id);
        id.is_some() && id == sent.id
    }

    fn names_session(&self) -> bool {
        words(&self.text.to_lowercase()).any(|word| ["session", "sessionid"].contains(&word))
    }

    fn has_code(&self, code: Code) -> bool {
        self.error.as_ref().and_then(Message::error_code) == Some(code as i32)
    }

    fn has_challenge(&self) -> bool {
        self.headers.contains_key(WWW_AUTHENTICATE)
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

impl Failure {
    /// Whether it is likely to go away with nobody's help.
    pub(crate) fn is_passing(&self) -> bool {
        matches!(self.cause, Cause::Lost | Cause::Stale | Cause::Busy)
    }

    /// Whether the server would turn any request away, so that another era is not worth trying.
    pub(crate) fn bars_all(&self) -> bool {
        matches!(self.cause, Cause::Denied | Cause::Busy)
    }

    /// The wait before a retry that no client asked for, after this many failures in a row.
    pub(super) fn pause(&self, failures: u32) -> Duration {
        let factor = if self.cause == Cause::Denied { SLOWER_WHEN_DENIED } else { 1 };
        let asked = self.retry_after.unwrap_or_default().min(LONGEST_RETRY_AFTER);
        asked.max(backoff(failures.saturating_add(2)) * factor)
    }
}

impl Peer {
    /// The least time between a failed start and the next. Greeting a remote server costs little,
    /// so a client's request finds it as soon as it is well, however long it was down.
    pub(super) fn pause_before_starting(&self, failures: u32) -> Duration {
        backoff(failures).min(if self.is_remote() { FIRST_BACKOFF } else { LONGEST_BACKOFF })
    }
}

/// The first retry is immediate.
fn backoff(failures: u32) -> Duration {
    let doublings = failures.checked_sub(2).map(|doublings| doublings.min(16));
    doublings.map_or(Duration::ZERO, |n| (FIRST_BACKOFF * (1 << n)).min(LONGEST_BACKOFF))
}
