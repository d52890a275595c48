//! A server's `oauth` table. Most servers need none of it.

use std::collections::HashMap;

use briefgate_gate::Problem;
use serde::{Deserialize, Serialize};
use url::Url;

use super::table::{Located, Table, flag, names, scalar, string};
use super::variables::Variables;

/// The table as it is written.
#[derive(Default)]
pub(super) struct Entry {
    /// The values that may have variables in them, by their keys.
    pub(super) texts: HashMap<&'static str, Located<String>>,
    /// The others.
    pub(super) fixed: OAuth,
}

/// URLs are kept as they are written, since sign-in servers compare them as text.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct OAuth {
    pub(crate) client_id: Option<String>,
    /// Only with `client_id`.
    pub(crate) client_secret: Option<String>,
    pub(crate) client_metadata_url: Option<String>,
    /// The only sign-in server to use.
    pub(crate) issuer: Option<String>,
    pub(crate) scopes: Vec<String>,
    /// An `http` URL on this machine.
    pub(crate) redirect_uri: Option<String>,
    /// Whether the server may send us to a private address to sign in.
    pub(crate) allow_private: bool,
    /// Whether a sign-in server whose metadata is silent on PKCE is taken to have it.
    pub(crate) assume_pkce: bool,
}

impl Entry {
    pub(super) fn read(table: &mut Table<'_>) -> Self {
        let (mut texts, mut fixed) = (HashMap::new(), OAuth::default());
        texts.extend(table.get("client_id", scalar).map(|id| ("client_id", id)));
        for key in ["client_secret", "client_metadata_url", "issuer"] {
            texts.extend(table.get(key, string).map(|text| (key, text)));
        }
        fixed.scopes = table.get("scopes", names).unwrap_or_default();
        texts.extend(table.get("redirect_uri", string).map(|uri| ("redirect_uri", uri)));
        fixed.allow_private = table.get("allow_private", flag).unwrap_or(false);
        fixed.assume_pkce = table.get("assume_pkce", flag).unwrap_or(false);
        if let (Some(secret), None) = (texts.get("client_secret"), texts.get("client_id")) {
            let help = "add the `client_id` that the secret was issued with";
            table.refuse(Problem::error(secret.line, "`client_secret` has no `client_id`", help));
        }
        Self { texts, fixed }
    }

    pub(super) fn resolve(
        &self,
        variables: &Variables<'_>,
        secrets: &mut Vec<String>,
    ) -> Result<OAuth, Problem> {
        let mut text = |key| {
            let text = self.texts.get(key).map(|text| variables.expand(text, secrets)).transpose();
            text.map(|text| text.filter(|text| !text.is_empty()))
        };
        let (client_id, client_secret) = (text("client_id")?, text("client_secret")?);
        secrets.extend(client_secret.clone());
        let url = |key: &str, fits: fn(&Url) -> bool, kind: &str, example: &str| {
            let Some(written) = self.texts.get(key) else { return Ok(None) };
            let text = variables.expand(written, &mut Vec::new())?;
            if Url::parse(&text).is_ok_and(|url| fits(&url)) {
                return Ok(Some(text));
            }
            let help = format!("for example, \"{example}\"");
            Err(Problem::error(written.line, format!("`{key}` is not {kind}"), help))
        };
        Ok(OAuth {
            client_secret: client_secret.filter(|_| client_id.is_some()),
            client_id,
            client_metadata_url: url(
                "client_metadata_url",
                |url| url.scheme() == "https" && url.path() != "/",
                "an https URL with a path",
                "https://example.com/briefgate.json",
            )?,
            issuer: url(
                "issuer",
                |url| ["http", "https"].contains(&url.scheme()),
                "an http or https URL",
                "https://login.example.com",
            )?,
            redirect_uri: url(
                "redirect_uri",
                |url| {
                    let is_here =
                        matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
                    url.scheme() == "http" && is_here && url.port().is_some_and(|port| port != 0)
                },
                "an http URL on this machine, with a port",
                "http://localhost:8976/callback",
            )?,
            ..self.fixed.clone()
        })
    }
}
