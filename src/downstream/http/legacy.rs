//! Legacy sessions: opening, finding and ending one, whichever replica it began on.

use std::sync::Arc;

use briefgate_wire::rpc::Refusal;
use briefgate_wire::{Json, Kind, Message, Revision, mirror};
use http::{HeaderMap, StatusCode};
use serde_json::json;

use super::response::Rejection;
use super::session::{Key, Lease, Origin};
use super::sessions::HttpSessions;
use crate::config::Member;
use crate::intercept::Caller;
use crate::state::{Redis, StoredSession};
use crate::token::{self, derive};

pub(super) const SESSION: &str = "mcp-session-id";
/// The params of `initialize` go to Redis with each call, so there they may be only this long.
const MOST_SHARED_BYTES: usize = 64 << 10;

impl HttpSessions {
    /// A session for a client that sends this `initialize`, and its id.
    pub(super) async fn open_legacy(
        &self,
        member: Option<&Arc<Member>>,
        initialize: &Message,
    ) -> Result<(Lease, String), Rejection> {
        let params = initialize.params().filter(|params| params.is_object());
        let Some(params) = params.filter(|_| initialize.kind() == Kind::Request) else {
            let refusal = Refusal::invalid_params("`initialize` needs an `id` and `params`");
            return Err(Rejection::of(refusal, initialize.id()));
        };
        if self.redis().is_some() && params.bytes().len() > MOST_SHARED_BYTES {
            let reason = format!("the params of `initialize` are over {MOST_SHARED_BYTES} bytes");
            return Err(Rejection::new(StatusCode::PAYLOAD_TOO_LARGE, reason));
        }
        let id = token::fresh().map_err(|refusal| {
            Rejection::new(StatusCode::INTERNAL_SERVER_ERROR, refusal.message)
        })?;
        let session =
            self.hold(key(member, id.as_bytes()), member, params.bytes(), Origin::Here)?;
        self.keep(&session).await?;
        Ok((session, id))
    }

    /// A tool call asks Redis about its session along with its conversation, so here it does not.
    pub(super) async fn of_legacy(
        &self,
        member: Option<&Arc<Member>>,
        headers: &HeaderMap,
        is_call: bool,
    ) -> Result<Lease, Rejection> {
        let id = headers.get(SESSION).ok_or_else(|| {
            let reason = "a request needs the `Mcp-Session-Id` that `initialize` gave, or its revision in `_meta`";
            Rejection::new(StatusCode::BAD_REQUEST, reason)
        })?;
        let (key, redis) = (key(member, id.as_bytes()), self.redis());
        let is_up = redis.as_ref().is_some_and(|redis| redis.is_up());
        match self.find(&key, member) {
            Some(session) if session.origin == Origin::Unknown && is_up => {
                self.remove_when_idle(&key)
            }
            Some(session) if is_call => return Ok(session),
            Some(session) => return self.keep(&session).await.map(|()| session),
            None => {}
        }
        match redis.ok_or_else(ended)?.session(key.id).await {
            Some(params) if params.is_empty() => Err(ended()),
            Some(params) => self.hold(key, member, &params, Origin::Elsewhere),
            // Calls must go on, and whatever this id is, it can only be the caller's own.
            None => self.hold(key, member, stand_in(headers).as_bytes(), Origin::Unknown),
        }
    }

    pub(super) async fn end_session(&self, session: Lease) {
        self.remove(&session.key);
        if let (Some(redis), Caller::Client(_, stored)) = (self.redis(), &session.caller) {
            redis.end_session(stored).await;
        }
    }

    fn hold(
        &self,
        key: Key,
        member: Option<&Arc<Member>>,
        params: &[u8],
        origin: Origin,
    ) -> Result<Lease, Rejection> {
        let limits = self.gateway().config.limits;
        let read = Json::parse(params, limits.json_depth).map_err(|_| ended())?;
        let name = read.get("clientInfo").and_then(|info| info.text("name")).unwrap_or_default();
        let stored =
            StoredSession { id: key.id, params: params.to_vec(), idle: limits.session_idle };
        self.take(key, member, || (Caller::Client(name.into_owned(), Arc::new(stored)), origin))
    }

    /// Tells the other replicas that the session is in use, unless one of them has ended it.
    async fn keep(&self, session: &Lease) -> Result<(), Rejection> {
        if let (Some(redis), Caller::Client(_, stored)) = (self.redis(), &session.caller)
            && redis.keep_session(stored).await == Some(true)
        {
            self.remove(&session.key);
            return Err(ended());
        }
        Ok(())
    }

    fn redis(&self) -> Option<Arc<Redis>> {
        self.gateway().conversations.redis.clone()
    }
}

pub(super) fn ended() -> Rejection {
    let reason = "this session has ended; send `initialize` to begin another";
    Rejection::new(StatusCode::NOT_FOUND, reason)
}

/// To any other subject, the id is of another session. Redis never sees the id itself.
fn key(member: Option<&Arc<Member>>, id: &[u8]) -> Key {
    let subject = member.map_or("", |member| &member.subject);
    Key::new(member, true, u128::from_le_bytes(derive(id, subject)))
}

/// The params of a client of which we know only the revision.
fn stand_in(headers: &HeaderMap) -> String {
    let version = headers.get(mirror::VERSION).and_then(|value| value.to_str().ok());
    let revision = Revision::negotiate(version.unwrap_or("2025-03-26"));
    json!({"protocolVersion": revision.name, "capabilities": {}, "clientInfo": {"name": "", "version": ""}})
        .to_string()
}
