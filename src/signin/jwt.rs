//! Checking an issuer's access token, and reading a member out of it.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{AlgorithmFamily, Header, Validation, decode, decode_header};
use serde_json::Value;
use tokio::time::Instant;

use super::keys::Key;
use super::pass::Basis;
use super::{Denial, Keys, Pass};
use crate::config::{Issuer, Member, SCOPE_GROUP, TOKEN_SUBJECT};

/// How far our clock and the issuer's may differ.
const LEEWAY_SECONDS: u64 = 30;
/// OpenID Connect's limit.
const LONGEST_SUBJECT: usize = 255;
const NOT_SIGNED: Denial = Denial::Invalid("the token is not signed by a key of the issuer");

pub(super) async fn verify(
    issuer: &Arc<Issuer>,
    keys: &Arc<Keys>,
    token: &str,
) -> Result<Pass, Denial> {
    let header = decode_header(token).map_err(|_| Denial::Invalid("the token is not known"))?;
    // Anyone could sign with a secret that the issuer publishes.
    if header.alg.family() == AlgorithmFamily::Hmac || header.crit.is_some() {
        return Err(NOT_SIGNED);
    }
    let asked = Instant::now();
    let check =
        |set: Option<Arc<[Key]>>| claims(issuer, &set.ok_or(Denial::NoKeys)?, &header, token);
    let claims = match check(keys.current(issuer, asked).await) {
        // An issuer may give a new key the id of the old one, or none.
        Err(NOT_SIGNED) => check(keys.read_again(issuer, asked, true).await),
        outcome => outcome,
    }?;
    let basis = Basis::Issued(Arc::clone(issuer), expiry(&claims));
    Ok(Pass { member: Arc::new(member(issuer, &claims)?), basis })
}

fn claims(issuer: &Issuer, keys: &[Key], header: &Header, token: &str) -> Result<Value, Denial> {
    let mut validation = Validation::new(header.alg);
    (validation.leeway, validation.validate_nbf) = (LEEWAY_SECONDS, true);
    validation.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);
    validation.set_issuer(&[&issuer.name]);
    validation.set_audience(&issuer.audiences);

    for key in keys.iter().filter(|key| key.fits(header)) {
        let reason = match decode::<Value>(token, &key.key, &validation) {
            Ok(token) => return Ok(token.claims),
            Err(error) => match error.kind() {
                ErrorKind::ExpiredSignature => "the token has expired",
                ErrorKind::ImmatureSignature => "the token is not valid yet",
                ErrorKind::InvalidAudience => "the token is for another audience",
                ErrorKind::InvalidIssuer => "the token is from another issuer",
                ErrorKind::MissingRequiredClaim(_) | ErrorKind::InvalidClaimFormat(_) => {
                    "the token needs a valid exp, iss, aud and sub"
                }
                _ => continue,
            },
        };
        return Err(Denial::Invalid(reason));
    }
    Err(NOT_SIGNED)
}

/// A token that was let in only by the leeway lasts as long as that does.
fn expiry(claims: &Value) -> Option<Instant> {
    let left = claims["exp"].as_f64()? - SystemTime::UNIX_EPOCH.elapsed().ok()?.as_secs_f64();
    let left = if left > 0.0 { left } else { (left + LEEWAY_SECONDS as f64).max(0.0) };
    Instant::now().checked_add(Duration::try_from_secs_f64(left).ok()?)
}

fn member(issuer: &Issuer, claims: &Value) -> Result<Member, Denial> {
    let is_usable = |subject: &&str| {
        (1..=LONGEST_SUBJECT).contains(&subject.len()) && !subject.starts_with(TOKEN_SUBJECT)
    };
    let subject = claims["sub"].as_str().filter(is_usable);
    let subject = subject.ok_or(Denial::Invalid("the subject of the token cannot be used"))?;

    // RFC 9068 says `scope`. Entra and Okta write `scp`.
    let scopes = texts(&claims["scope"]).chain(texts(&claims["scp"]));
    let scopes: Vec<&str> = scopes.flat_map(str::split_whitespace).collect();
    if !issuer.scopes.iter().all(|needed| scopes.contains(&needed.as_str())) {
        return Err(Denial::LacksScope);
    }
    // A claim's own name may have dots in it, as a URL does.
    let nested = || issuer.groups_claim.split('.').fold(claims, |outer, key| &outer[key]);
    let groups = texts(claims.get(&issuer.groups_claim).unwrap_or_else(nested));
    let groups = groups.filter(|group| !group.starts_with(SCOPE_GROUP)).map(str::to_owned);
    let mut groups: Vec<String> =
        groups.chain(scopes.iter().map(|scope| format!("{SCOPE_GROUP}{scope}"))).collect();
    groups.sort();
    Ok(Member { subject: subject.to_owned(), groups })
}

/// A string, or the strings in an array.
fn texts(claim: &Value) -> impl Iterator<Item = &str> {
    let all = claim.as_array().map_or(std::slice::from_ref(claim), Vec::as_slice);
    all.iter().filter_map(Value::as_str)
}
