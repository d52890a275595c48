//! Handles that only their holder can know, and secrets that are derived from others.

use aws_lc_rs::hmac;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use briefgate_wire::rpc::Refusal;

pub(crate) fn fresh() -> Result<String, Refusal> {
    random::<18>()
}

/// This many random bytes, as text that is safe in a URL.
pub(crate) fn random<const BYTES: usize>() -> Result<String, Refusal> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).map_err(|error| {
        Refusal::internal(format!("the system gives no random numbers: {error}"))
    })?;
    Ok(BASE64_URL_SAFE_NO_PAD.encode(bytes))
}

/// A secret for one purpose, which tells nothing of `key`: HMAC-SHA256, cut in half.
pub(crate) fn derive(key: &[u8], purpose: &str) -> [u8; 16] {
    let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), purpose.as_bytes());
    std::array::from_fn(|place| tag.as_ref()[place])
}
