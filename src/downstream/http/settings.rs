//! What a reload replaces at once, whatever is in flight, and who is let in by it.

use std::sync::{Arc, OnceLock};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use http::{HeaderMap, HeaderValue, StatusCode};

use super::response::Rejection;
use crate::config::{Config, SignIn};
use crate::signin::{self, Denial, Keys, Pass};
use crate::ui::Page;

pub(super) struct Settings {
    pub(super) config: Arc<Config>,
    pub(super) page: OnceLock<Page>,
    pub(super) keys: Arc<Keys>,
}

impl Settings {
    pub(super) async fn identify(&self, sign_in: &SignIn, token: &str) -> Result<Pass, Rejection> {
        signin::identify(sign_in, &self.keys, token).await.map_err(|denial| {
            let status = match denial {
                Denial::NoToken | Denial::Invalid(_) => StatusCode::UNAUTHORIZED,
                Denial::LacksScope => StatusCode::FORBIDDEN,
                Denial::NoKeys => StatusCode::SERVICE_UNAVAILABLE,
            };
            Rejection::new(status, denial.reason())
                .with(WWW_AUTHENTICATE, &denial.challenge(sign_in))
        })
    }

    /// A browser cannot send a bearer token by itself, so it may give one as a password. It then
    /// repeats that unasked, which is why the MCP endpoint takes none.
    pub(super) async fn require_admin(&self, headers: &HeaderMap) -> Result<(), Rejection> {
        let Some(sign_in) = self.config.http.sign_in() else { return Ok(()) };
        let password = || {
            let pair = BASE64_STANDARD.decode(credential(headers, "basic")?).ok()?;
            Some(String::from_utf8(pair).ok()?.rsplit_once(':')?.1.to_owned())
        };
        let token = credential(headers, "bearer").map(str::to_owned).or_else(password);
        let pass = self.identify(sign_in, &token.unwrap_or_default()).await;
        let pass = pass
            .map_err(|rejection| rejection.with(WWW_AUTHENTICATE, r#"Basic realm="briefgate""#))?;
        let reason = "this is only for the groups in `[http.auth] admins`";
        let refusal = || Rejection::new(StatusCode::FORBIDDEN, reason);
        pass.member.is_in(&sign_in.admins).then_some(()).ok_or_else(refusal)
    }
}

pub(super) fn credential<'a>(headers: &'a HeaderMap, scheme: &str) -> Option<&'a str> {
    let header = headers.get(AUTHORIZATION).map(HeaderValue::to_str)?.ok()?;
    let (given, credential) = header.split_once(' ')?;
    given.eq_ignore_ascii_case(scheme).then(|| credential.trim())
}
