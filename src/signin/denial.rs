//! Why a request is not let in, and how its client is told.

use crate::config::{Issuer, SignIn};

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
            error.map(|code| format!(r#"error="{code}", error_description="{}""#, self.reason())),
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
