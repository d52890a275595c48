//! Whose a bearer token is: briefgate as an OAuth resource server, and its static tokens.
//!
//! This module must not know MCP, or what a member may do. No token is kept, logged or passed on.

mod denial;
mod jwt;
mod keys;
mod pass;
mod rate;

use std::sync::Arc;

use aws_lc_rs::constant_time::verify_slices_are_equal;
use aws_lc_rs::digest::{SHA256, digest};
use serde_json::{Value, json};

pub(crate) use denial::{Denial, METADATA_PATH};
pub(crate) use keys::Keys;
pub(crate) use pass::Pass;
pub(crate) use rate::Rates;

use crate::config::{Issuer, SignIn};
use pass::Basis;

pub(crate) async fn identify(
    settings: &SignIn,
    keys: &Arc<Keys>,
    token: &str,
) -> Result<Pass, Denial> {
    let hash = digest(&SHA256, token.as_bytes());
    let is_it = |listed: &[u8; 32]| verify_slices_are_equal(listed, hash.as_ref()).is_ok();
    match (settings.tokens.iter().find(|(listed, _)| is_it(listed)), &settings.issuer) {
        _ if token.is_empty() => Err(Denial::NoToken),
        (Some((hash, member)), _) => {
            Ok(Pass { member: Arc::new(member.clone()), basis: Basis::Listed(*hash) })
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
