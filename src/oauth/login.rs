//! The login itself, from the server's URL to tokens in the store, and the logout.

use std::time::Duration;

use aws_lc_rs::digest::{SHA256, digest};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use http::header::AUTHORIZATION;
use url::Url;

use super::callback::{Callback, Visit};
use super::challenge::Challenge;
use super::client::Client;
use super::discovery::{self, Issuer};
use super::fetch::{self, quote};
use super::scopes::Scopes;
use super::store::{Login, Record, Store};
use super::token::Source;
use super::{address, command};
use crate::config::Remote;

/// Logs in. `show` gets the address for the user's browser, and the user has `patience` to finish.
pub(crate) async fn login(
    server: &str,
    remote: &Remote,
    patience: Duration,
    show: impl FnOnce(&Url),
) -> Result<(), String> {
    if remote.headers.contains_key(AUTHORIZATION) {
        return Err("its config has an `Authorization` header; remove that to use a login".into());
    }
    address::secure(remote.url.as_str())?;
    let store = Store::new(server, &remote.url)?;
    let record = store.read()?;

    let challenge = discovery::probe(remote).await?.after(&record.challenge);
    let (resource, issuer) = discovery::discover(remote, &challenge).await?;
    let mut scopes = (scopes_to_keep(record.login, &issuer, server, remote)?)
        .and(&Scopes::of(&remote.oauth.scopes))
        .and(&challenge.scopes);
    if scopes.is_empty() {
        scopes = resource.scopes;
    }
    // Asked for alone, it would take the place of the sign-in server's default scopes.
    let offline = (issuer.offers_offline_access && !scopes.is_empty()).then_some("offline_access");
    let asked = scopes.and(&Scopes::of(offline));

    let callback = Callback::open(remote.oauth.redirect_uri.as_deref()).await?;
    let source = Source {
        client: Client::obtain(&remote.oauth, &issuer, &callback.redirect_uri, &asked).await?,
        issuer: issuer.id.clone(),
        token_endpoint: issuer.token_endpoint.to_string(),
        resource: resource.id,
    };
    let unguessable = || crate::token::random::<32>().map_err(|error| error.message);
    let (state, verifier) = (unguessable()?, unguessable()?);
    show(&authorization_url(&issuer, &source, &callback.redirect_uri, &asked, &state, &verifier));
    let visit = tokio::time::timeout(patience, callback.wait(&state)).await.map_err(|_| {
        let patience = humantime::format_duration(patience);
        format!("the browser did not come back within {patience}; try again, or raise --timeout")
    })??;

    let finishing = async {
        let code = code(&visit, &issuer, server)?;
        let tokens = (source.redeem(code, &verifier, &callback.redirect_uri, remote).await)
            .map_err(|error| format!("no token was issued: {error}"))?;
        let login = Some(Login { source, scopes, tokens });
        store.lock().await?.write(&Record { challenge: Challenge::default(), login }).await
    };
    let outcome = finishing.await;
    let page = match &outcome {
        Ok(()) => format!("briefgate is logged in to {server}. You can close this page."),
        Err(error) => format!("briefgate could not log in to {server}: {error}"),
    };
    visit.answer(outcome.is_ok(), &page).await;
    outcome
}

/// Forgets all that is stored for a server, readable or not. Says whether there was a login.
pub(crate) async fn logout(server: &str, remote: &Remote) -> Result<bool, String> {
    let store = Store::new(server, &remote.url)?;
    let lock = store.lock().await?;
    let had_none = store.read().is_ok_and(|record| record.login.is_none());
    lock.remove()?;
    Ok(!had_none)
}

/// A new login asks for all that the last one did, so that gaining a scope loses none. Nothing
/// carries over to another issuer, least of all the secret of the client in the config.
fn scopes_to_keep(
    last: Option<Login>,
    issuer: &Issuer,
    server: &str,
    remote: &Remote,
) -> Result<Scopes, String> {
    match last {
        Some(last) if last.source.issuer == issuer.id => Ok(last.scopes),
        Some(last) if last.source.client.is_configured(&remote.oauth) => Err(format!(
            "it now signs in at {}, but its `client_id` belongs to {}; if that client is good at \
             both, run {} first",
            quote(&issuer.id),
            quote(&last.source.issuer),
            command("logout", server)
        )),
        _ => Ok(Scopes::default()),
    }
}

fn authorization_url(
    issuer: &Issuer,
    source: &Source,
    redirect_uri: &str,
    scopes: &Scopes,
    state: &str,
    verifier: &str,
) -> Url {
    let hash = digest(&SHA256, verifier.as_bytes());
    let mut url = issuer.authorization_endpoint.clone();
    url.query_pairs_mut()
        .append_pair("response_type", "code")
        .append_pair("client_id", &source.client.id)
        .append_pair("redirect_uri", redirect_uri)
        .append_pair("resource", &source.resource)
        .append_pair("state", state)
        .append_pair("code_challenge_method", "S256")
        .append_pair("code_challenge", &BASE64_URL_SAFE_NO_PAD.encode(hash))
        .extend_pairs((!scopes.is_empty()).then(|| ("scope", scopes.to_string())));
    url
}

/// The code that the browser brought. Who sent it is settled first (RFC 9207): not even an error
/// is repeated if it comes from another issuer.
fn code<'a>(visit: &'a Visit, issuer: &Issuer, server: &str) -> Result<&'a str, String> {
    if visit.get("iss").map_or(issuer.sends_iss, |iss| iss != issuer.id) {
        let expected = quote(&issuer.id);
        return Err(format!("the browser's answer does not name {expected} as its issuer (`iss`)"));
    }
    let Some(error) = visit.get("error") else {
        return visit.get("code").ok_or("the browser came back without a code".to_owned());
    };
    let reason = fetch::reason(error, visit.get("error_description"), &[]);
    let help = match error {
        "invalid_scope" => format!("; {} forgets earlier scopes", command("logout", server)),
        _ => String::new(),
    };
    Err(format!("the sign-in server answered {reason}{help}"))
}
