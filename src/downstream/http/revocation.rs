//! Ending what a caller has open once its token no longer allows it.

use std::sync::Arc;

use http::StatusCode;
use http_body_util::Either;

use super::response::Rejection;
use super::site::{Settings, Site};
use super::{Request, Response};
use crate::config::{SignIn, TOKEN_SUBJECT};
use crate::signin::Pass;

impl Site {
    /// Serves a request for as long as its token is good.
    ///
    /// Tokens expire all the time, and the result of a call cannot be had again. So expiry ends
    /// only the streams that have no end of their own, which a client opens again with a new token.
    pub(super) async fn mcp_while_valid(
        &self,
        pass: Pass,
        request: Request,
    ) -> Result<Response, Rejection> {
        let (pass, mut settings) = (Arc::new(pass), self.follow_settings());
        let checked = Arc::clone(&pass);
        let mut revocation = Box::pin(async move {
            let is_revoked = |now: &Arc<Settings>| {
                !now.config.http.sign_in().is_some_and(|sign_in| checked.stands_under(sign_in))
            };
            _ = settings.wait_for(is_revoked).await;
        });
        let mut response = tokio::select! {
            biased;
            // A client that gets 401 sends its request again.
            () = &mut revocation => {
                let reason = "the token lost its access during this request, which may have run";
                return Err(Rejection::new(StatusCode::FORBIDDEN, reason));
            }
            response = self.mcp(Some(&pass.member), request) => response?,
        };
        if let Either::Right(events) = response.body_mut() {
            let is_endless = events.is_endless();
            events.end_at(Box::pin(async move {
                tokio::select! {
                    () = revocation => {}
                    () = pass.expiry(), if is_endless => {}
                }
            }));
        }
        Ok(response)
    }

    /// Ends the sessions of static tokens that are gone, and gives the others their new groups, so
    /// that nothing more is queued for them under the old ones.
    pub(super) fn review_sessions(&self, sign_in: &SignIn) {
        for key in self.seats.keys().iter().filter(|key| key.subject.starts_with(TOKEN_SUBJECT)) {
            match sign_in.tokens.iter().find(|(_, member)| member.subject == key.subject) {
                None => self.seats.remove(key),
                Some((_, member)) if key.is_session => {
                    self.seats.regroup(key, &Arc::new(member.clone()));
                }
                Some(_) => {}
            }
        }
    }
}
