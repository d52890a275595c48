//! A server's `oauth` table. Most servers need none of it.

use briefgate_gate::Problem;
use serde::{Deserialize, Serialize};
use url::Url;

use super::table::{Item, Located};
use super::variables::Variables;

const KEYS: &[&str] = &[
    "client_id",
    "client_secret",
    "client_metadata_url",
    "issuer",
    "scopes",
    "redirect_uri",
    "allow_private",
    "assume_pkce",
];

/// The table as it is written.
#[derive(Debug, Default)]
pub(super) struct Entry {
    client_id: Option<Located<String>>,
    client_secret: Option<Located<String>>,
    client_metadata_url: Option<Located<String>>,
    issuer: Option<Located<String>>,
    pub(super) scopes: Vec<Located<String>>,
    redirect_uri: Option<Located<String>>,
    allow_private: bool,
    assume_pkce: bool,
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
    pub(super) fn parse(item: Item<'_>) -> Result<Self, Problem> {
        let table = item.table(KEYS)?;
        let entry = Self {
            client_id: table.get("client_id", Item::scalar)?,
            client_secret: table.get("client_secret", Item::string)?,
            client_metadata_url: table.get("client_metadata_url", Item::string)?,
            issuer: table.get("issuer", Item::string)?,
            scopes: table.get("scopes", Item::strings)?.unwrap_or_default(),
            redirect_uri: table.get("redirect_uri", Item::string)?,
            allow_private: table.get("allow_private", Item::flag)?.unwrap_or(false),
            assume_pkce: table.get("assume_pkce", Item::flag)?.unwrap_or(false),
        };
        if let (Some(secret), None) = (&entry.client_secret, &entry.client_id) {
            let help = "add the `client_id` that the secret was issued with";
            return Err(Problem::error(secret.line, "`client_secret` has no `client_id`", help));
        }
        Ok(entry)
    }

    /// Sets one of the texts that clients have too.
    pub(super) fn set(&mut self, key: &str, text: Located<String>) {
        *match key {
            "client_id" => &mut self.client_id,
            "client_secret" => &mut self.client_secret,
            "issuer" => &mut self.issuer,
            _ => &mut self.redirect_uri,
        } = Some(text);
    }

    pub(super) fn resolve(
        &self,
        variables: &Variables<'_>,
        secrets: &mut Vec<String>,
    ) -> Result<OAuth, Problem> {
        let mut text = |written: &Option<Located<String>>| {
            let text =
                written.as_ref().map(|written| variables.expand(written, secrets)).transpose()?;
            Ok::<_, Problem>(text.filter(|text| !text.is_empty()))
        };
        let (client_id, client_secret) = (text(&self.client_id)?, text(&self.client_secret)?);
        secrets.extend(client_secret.clone());
        Ok(OAuth {
            client_secret: client_secret.filter(|_| client_id.is_some()),
            client_id,
            client_metadata_url: url(
                variables,
                &self.client_metadata_url,
                |url| url.scheme() == "https" && url.path() != "/",
                "`client_metadata_url` is not an https URL with a path",
                "https://example.com/briefgate.json",
            )?,
            issuer: url(
                variables,
                &self.issuer,
                |url| ["http", "https"].contains(&url.scheme()),
                "`issuer` is not an http or https URL",
                "https://login.example.com",
            )?,
            scopes: self.scopes.iter().map(|scope| scope.value.clone()).collect(),
            redirect_uri: url(
                variables,
                &self.redirect_uri,
                |url| {
                    let is_here =
                        matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
                    url.scheme() == "http" && is_here && url.port().is_some_and(|port| port != 0)
                },
                "`redirect_uri` is not an http URL on this machine, with a port",
                "http://localhost:8976/callback",
            )?,
            allow_private: self.allow_private,
            assume_pkce: self.assume_pkce,
        })
    }
}

fn url(
    variables: &Variables<'_>,
    written: &Option<Located<String>>,
    fits: fn(&Url) -> bool,
    mistake: &str,
    example: &str,
) -> Result<Option<String>, Problem> {
    let Some(written) = written else { return Ok(None) };
    let text = variables.expand(written, &mut Vec::new())?;
    if !Url::parse(&text).is_ok_and(|url| fits(&url)) {
        return Err(Problem::error(written.line, mistake, format!("for example, \"{example}\"")));
    }
    Ok(Some(text))
}
