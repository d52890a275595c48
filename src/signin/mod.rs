//! Whose a bearer token is: briefgate as an OAuth resource server, and its static tokens.
//!
//! This module must not know MCP, or what a member may do. No token is kept, logged or passed on.

mod jwt;
mod keys;
mod pass;
mod rate;

use std::sync::Arc;

use aws_lc_rs::constant_time::verify_slices_are_equal;
use aws_lc_rs::digest::{SHA256, digest};
use serde_json::{Value, json};

pub(crate) use keys::Keys;
pub(crate) use pass::Pass;
pub(crate) use rate::Rates;

use crate::config::{Issuer, SignIn};
use pass::Ground;

pub(crate) const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";

/// Why a request is not let in. No text in it comes from the request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Denial {
    NoToken,
    Invalid(&'static str),
    LacksScope,
    /// The issuer's keys could not be had, so nothing is known of the token.
    NoKeys,
}

pub(crate) async fn identify(
    settings: &SignIn,
    keys: &Arc<Keys>,
    token: &str,
) -> Result<Pass, Denial> {
    let hash = digest(&SHA256, token.as_bytes());
    let is_it = |own: &[u8; 32]| verify_slices_are_equal(own, hash.as_ref()).is_ok();
    match (settings.tokens.iter().find(|(own, _)| is_it(own)), &settings.issuer) {
        _ if token.is_empty() => Err(Denial::NoToken),
        (Some((hash, member)), _) => {
            Ok(Pass { member: Arc::new(member.clone()), ground: Ground::Listed(*hash) })
        }
        (None, Some(issuer)) => jwt::verify(issuer, keys, token).await,
        (None, None) => Err(Denial::Invalid("the token is not known")),
    }
}

/// RFC 9728's document, from which a client learns where to sign in.
pub(crate) fn metadata(issuer: &Issuer) -> Value {
    let mut document = json!({
        "resource": issuer.resource_name,
        "authorization_servers": [issuer.name],
        "bearer_methods_supported": ["header"],
    });
    if !issuer.scopes.is_empty() {
        document["scopes_supported"] = json!(issuer.scopes);
    }
    document
}

impl Denial {
    pub(crate) fn reason(self) -> &'static str {
        match self {
            Self::NoToken => "sign in, and send the token as `Authorization: Bearer TOKEN`",
            Self::Invalid(reason) => reason,
            Self::LacksScope => "the token lacks a scope that this gateway needs",
            Self::NoKeys => "the issuer's keys cannot be read just now; try again later",
        }
    }

    /// The value of `WWW-Authenticate`.
    pub(crate) fn challenge(self, settings: &SignIn) -> String {
        let mut parts = vec![r#"realm="briefgate""#.to_owned()];
        let error = match self {
            Self::Invalid(_) => Some("invalid_token"),
            Self::LacksScope => Some("insufficient_scope"),
            Self::NoToken | Self::NoKeys => None,
        };
        parts.extend(
            error.map(|own| format!(r#"error="{own}", error_description="{}""#, self.reason())),
        );
        if let Some(Issuer { resource, scopes, .. }) = settings.issuer.as_deref() {
            let (origin, path) =
                (resource.origin().ascii_serialization(), resource.path().trim_end_matches('/'));
            parts.push(format!(r#"resource_metadata="{origin}{METADATA_PATH}{path}""#));
            parts.extend((!scopes.is_empty()).then(|| format!(r#"scope="{}""#, scopes.join(" "))));
        }
        format!("Bearer {}", parts.join(", "))
    }
}
