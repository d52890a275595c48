//! Ending what a caller has open once its token no longer allows it.

use std::sync::Arc;

use futures_util::StreamExt;
use http::StatusCode;
use http_body_util::{BodyExt, BodyStream, StreamBody};
use tokio::sync::watch;

use super::response::{EventStream, Rejection, Response};
use super::sessions::HttpSessions;
use super::settings::Settings;
use crate::config::{SignIn, TOKEN_SUBJECT};
use crate::signin::Pass;

/// Serves a request for as long as its token is good.
///
/// Tokens expire all the time, and the result of a call cannot be had again. So expiry ends
/// only the streams that have no end of their own, which a client opens again with a new token.
pub(super) async fn while_valid(
    pass: Pass,
    mut settings: watch::Receiver<Arc<Settings>>,
    serving: impl Future<Output = Result<Response, Rejection>>,
) -> Result<Response, Rejection> {
    let pass = Arc::new(pass);
    let checked = Arc::clone(&pass);
    let mut revocation = Box::pin(async move {
        let is_revoked = |now: &Arc<Settings>| {
            !now.config.http.sign_in().is_some_and(|sign_in| checked.stands_under(sign_in))
        };
        _ = settings.wait_for(is_revoked).await;
    });
    let response = tokio::select! {
        biased;
        // A client that gets 401 sends its request again.
        () = &mut revocation => {
            let reason = "the token lost its access during this request, which may have run";
            return Err(Rejection::new(StatusCode::FORBIDDEN, reason));
        }
        response = serving => response?,
    };
    let Some(&EventStream { is_endless }) = response.extensions().get() else {
        return Ok(response);
    };
    let end = async move {
        tokio::select! {
            () = revocation => {}
            () = pass.expiry(), if is_endless => {}
        }
    };
    Ok(response.map(|body| StreamBody::new(BodyStream::new(body).take_until(end)).boxed_unsync()))
}

/// Ends the sessions of static tokens that are gone, and gives the others their new groups, so
/// that nothing more is queued for them under the old ones.
pub(super) fn review_sessions(sessions: &HttpSessions, sign_in: &SignIn) {
    for key in sessions.keys().iter().filter(|key| key.subject.starts_with(TOKEN_SUBJECT)) {
        match sign_in.tokens.iter().find(|(_, member)| member.subject == key.subject) {
            None => sessions.remove(key),
            Some((_, member)) if key.is_legacy_session => {
                sessions.regroup(key, &Arc::new(member.clone()));
            }
            Some(_) => {}
        }
    }
}
