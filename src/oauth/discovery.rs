//! From a server's URL to the sign-in server that issues its tokens: first the server's own
//! metadata (RFC 9728), then the issuer's (RFC 8414, or OpenID Connect).

use http::header::ACCEPT;
use http::{Method, StatusCode};
use serde_json::{Value, json};
use url::Url;

use super::address::{self, shown};
use super::challenge::Challenge;
use super::fetch::{self, field, quote};
use super::scopes::Scopes;
use crate::config::Remote;

/// The server, as something that tokens are issued for.
pub(super) struct Resource {
    pub(super) id: String,
    /// What it suggests asking for.
    pub(super) scopes: Scopes,
}

/// A sign-in server that supports PKCE, with endpoints that have passed the address check.
pub(super) struct Issuer {
    pub(super) id: String,
    pub(super) authorization_endpoint: Url,
    pub(super) token_endpoint: Url,
    pub(super) registration_endpoint: Option<Url>,
    pub(super) auth_methods: Vec<String>,
    pub(super) offers_offline_access: bool,
    pub(super) reads_client_metadata: bool,
    /// Whether it promises to name itself when it sends the browser back.
    pub(super) sends_iss: bool,
}

/// How the server answers a harmless request that has no token. GET is for the old HTTP+SSE.
pub(super) async fn probe(remote: &Remote) -> Result<Challenge, String> {
    let list = json!({"jsonrpc": "2.0", "id": 0, "method": "tools/list"});
    let post = fetch::request(Method::POST, &remote.url)?.json(&list);
    for request in [post, fetch::request(Method::GET, &remote.url)?] {
        let request = request.header(ACCEPT, "application/json, text/event-stream");
        let response = fetch::send(request.headers(remote.headers.clone()), &remote.url).await?;
        if ![StatusCode::NOT_FOUND, StatusCode::METHOD_NOT_ALLOWED].contains(&response.status()) {
            return Ok(Challenge::read(response.headers()));
        }
    }
    Ok(Challenge::default())
}

pub(super) async fn discover(
    remote: &Remote,
    challenge: &Challenge,
) -> Result<(Resource, Issuer), String> {
    let origin = remote.url.origin().ascii_serialization();
    let path = remote.url.path().trim_end_matches('/');
    let root = format!("{origin}/.well-known/oauth-protected-resource");
    let places = challenge.resource_metadata.iter().cloned().chain([format!("{root}{path}"), root]);

    let Some(metadata) = first_document(places, remote).await? else {
        // In revision 2025-03-26 a server is its own issuer, and has no metadata besides.
        let issuer = issuer(remote.oauth.issuer.as_ref().unwrap_or(&origin), remote).await?.ok_or(
            "it publishes no OAuth metadata; if it takes an API key, put that in its `headers`",
        )?;
        return Ok((Resource { id: origin + path, scopes: Scopes::default() }, issuer));
    };

    let id: String = field(&metadata, "resource").unwrap_or_default();
    if !Url::parse(&id).is_ok_and(|resource| includes(&resource, &remote.url)) {
        return Err(format!("its metadata is for another server, {}; check its `url`", quote(&id)));
    }
    let named: Vec<String> = field(&metadata, "authorization_servers").unwrap_or_default();
    let first = named.first().ok_or("its metadata names no sign-in server")?;
    let chosen = match &remote.oauth.issuer {
        None => first,
        Some(wanted) => named.iter().find(|id| is_same_issuer(id, wanted)).ok_or_else(|| {
            format!("it signs in at {}, which is not the `issuer` in the config", quote(first))
        })?,
    };
    let issuer = (issuer(chosen, remote).await?)
        .ok_or_else(|| format!("its sign-in server {} publishes no metadata", quote(chosen)))?;
    Ok((Resource { id, scopes: scopes_supported(&metadata) }, issuer))
}

async fn issuer(id: &str, remote: &Remote) -> Result<Option<Issuer>, String> {
    let url = address::secure(id)?;
    let (origin, path) = (shown(&url), url.path().trim_end_matches('/'));
    let places = [
        format!("{origin}/.well-known/oauth-authorization-server{path}"),
        format!("{origin}/.well-known/openid-configuration{path}"),
        format!("{origin}{path}/.well-known/openid-configuration"),
    ];
    let Some(metadata) = first_document(places, remote).await? else { return Ok(None) };

    let claimed: String = field(&metadata, "issuer").unwrap_or_default();
    if !is_same_issuer(&claimed, id) {
        return Err(format!("the sign-in server {} claims to be {}", quote(id), quote(&claimed)));
    }
    let list = |name| field::<Vec<String>>(&metadata, name).unwrap_or_default();
    match field::<Vec<String>>(&metadata, "code_challenge_methods_supported") {
        Some(methods) if methods.iter().any(|method| method == "S256") => {}
        Some(_) => {
            return Err(format!(
                "{origin} does not offer PKCE with S256, which a safe login needs"
            ));
        }
        None if remote.oauth.assume_pkce => {}
        None => {
            return Err(format!(
                "{origin} does not say that it offers PKCE with S256, which a safe login needs; if it \
                 does, as Entra ID and Cognito do, set `assume_pkce = true` in the server's `oauth` table"
            ));
        }
    }
    let endpoint = async |name: &str| {
        let address = metadata[name].as_str().ok_or(format!("{origin} has no `{name}`"))?;
        let checked = address::check(address, remote).await;
        checked.map_err(|error| format!("the `{name}` of {origin} is refused: {error}"))
    };
    Ok(Some(Issuer {
        id: claimed,
        authorization_endpoint: endpoint("authorization_endpoint").await?,
        token_endpoint: endpoint("token_endpoint").await?,
        registration_endpoint: match metadata["registration_endpoint"].as_str() {
            None | Some("") => None,
            Some(_) => Some(endpoint("registration_endpoint").await?),
        },
        auth_methods: list("token_endpoint_auth_methods_supported"),
        offers_offline_access: scopes_supported(&metadata).has("offline_access"),
        reads_client_metadata: metadata["client_id_metadata_document_supported"] == true,
        sends_iss: metadata["authorization_response_iss_parameter_supported"] == true,
    }))
}

async fn first_document(
    places: impl IntoIterator<Item = String>,
    remote: &Remote,
) -> Result<Option<Value>, String> {
    let mut tried = Vec::new();
    for place in places {
        if !tried.contains(&place)
            && let Some(document) = fetch::document(&place, remote).await?
        {
            return Ok(Some(document));
        }
        tried.push(place);
    }
    Ok(None)
}

fn scopes_supported(metadata: &Value) -> Scopes {
    Scopes::of(field::<Vec<String>>(metadata, "scopes_supported").unwrap_or_default())
}

/// Whether `server` is the resource or lies under it. Otherwise it could collect tokens that are
/// good somewhere else.
fn includes(resource: &Url, server: &Url) -> bool {
    let rest = server.path().strip_prefix(resource.path().trim_end_matches('/'));
    resource.origin() == server.origin()
        && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Issuers are compared as text, but for a slash after a bare origin. URL libraries add that one
/// unasked, and both spellings have the same metadata address.
pub(super) fn is_same_issuer(one: &str, other: &str) -> bool {
    fn bare(id: &str) -> &str {
        id.strip_suffix('/').filter(|origin| origin.matches('/').count() == 2).unwrap_or(id)
    }
    bare(one) == bare(other)
}
