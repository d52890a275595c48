//! `[http] auth`: who may call, and the groups that say what each of them sees.

use std::sync::Arc;

use briefgate_gate::Problem;
use globset::GlobSet;
use url::Url;

use super::address::is_secure;
use super::table::{Item, Located, glob_set};

/// Begins the subject of a static token, and no subject from an issuer.
pub(crate) const TOKEN_SUBJECT: &str = "token:";
/// Makes a group's name out of a scope's.
pub(crate) const SCOPE_GROUP: &str = "scope:";

#[derive(Debug, Default)]
pub(crate) enum Auth {
    /// Only the user who runs the gateway may call.
    #[default]
    Local,
    /// `auth = "none"`: anyone may call, and is in no group.
    Open,
    Required(Box<SignIn>),
}

#[derive(Debug)]
pub(crate) struct SignIn {
    pub(crate) issuer: Option<Arc<Issuer>>,
    /// Each static token's SHA-256, and whose it is.
    pub(crate) tokens: Vec<([u8; 32], Member)>,
    /// The groups that may see the page and the metrics.
    pub(crate) admins: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Issuer {
    /// As tokens spell it.
    pub(crate) name: String,
    pub(crate) url: Url,
    /// Our own address, as clients know it.
    pub(crate) resource: Url,
    /// The same as the config spells it, since issuers compare it as text.
    pub(crate) resource_name: String,
    /// A token needs one of them.
    pub(crate) audiences: Vec<String>,
    /// A token needs all of them.
    pub(crate) scopes: Vec<String>,
    pub(crate) groups_claim: String,
}

/// A caller who is not the local user.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub(crate) struct Member {
    /// Empty where there is no sign-in.
    pub(crate) subject: String,
    /// With one for each of its scopes.
    pub(crate) groups: Vec<String>,
}

/// Who may use a server, and each of its tools.
#[derive(Debug, Default, Clone)]
pub(crate) struct Access {
    pub(super) groups: Option<Vec<String>>,
    pub(super) tools: Vec<(GlobSet, Vec<String>)>,
}

impl Member {
    pub(crate) fn is_in(&self, groups: &[String]) -> bool {
        groups.iter().any(|group| self.groups.contains(group))
    }
}

impl Access {
    pub(crate) fn admits(&self, member: &Member) -> bool {
        self.groups.as_ref().is_none_or(|groups| member.is_in(groups))
    }

    /// Every entry that matches the tool must agree.
    pub(crate) fn shows(&self, tool: &str, member: &Member) -> bool {
        self.tools.iter().all(|(glob, groups)| member.is_in(groups) || !glob.is_match(tool))
    }

    pub(crate) fn shows_all(&self, member: &Member) -> bool {
        self.tools.iter().all(|(_, groups)| member.is_in(groups))
    }

    pub(super) fn parse_tools(item: Item<'_>) -> Result<Vec<(GlobSet, Vec<String>)>, Problem> {
        let entry = |tool: Item<'_>| {
            let glob = Located { value: tool.key.to_owned(), line: tool.line() };
            Ok((glob_set(item.key, [glob].into_iter())?, names(tool)?))
        };
        item.entries()?.into_iter().map(entry).collect()
    }
}

impl Auth {
    pub(super) fn parse(item: Item<'_>) -> Result<Self, Problem> {
        let lacking = || {
            let help =
                "give `[http.auth]` an `issuer` or `tokens`; `auth = \"none\"` lets anyone in";
            Problem::error(item.line(), "`auth` names no way to sign in", help)
        };
        if let Ok(text) = item.string() {
            return if text.value == "none" { Ok(Self::Open) } else { Err(lacking()) };
        }
        let table = item.table(&[
            "issuer",
            "resource",
            "audience",
            "scopes",
            "groups_claim",
            "admins",
            "tokens",
        ])?;
        let text = |key| Ok::<_, Problem>(table.get(key, Item::string)?.map(|text| text.value));
        let issuer = match (table.get("issuer", address)?, table.get("resource", address)?) {
            (Some((name, url)), Some((written, resource))) => Some(Arc::new(Issuer {
                name,
                url,
                audiences: text("audience")?
                    .map_or_else(|| spellings(&written, &resource), |audience| vec![audience]),
                resource,
                resource_name: written,
                scopes: table.get("scopes", scopes)?.unwrap_or_default(),
                groups_claim: text("groups_claim")?.unwrap_or_else(|| "groups".to_owned()),
            })),
            (Some(_), None) => {
                let help = "add the address that clients use: `resource = \"https://HOST/mcp\"`";
                return Err(Problem::error(item.line(), "`issuer` needs a `resource`", help));
            }
            (None, _) => None,
        };
        let tokens: Vec<_> = table
            .get("tokens", |all| all.entries()?.into_iter().map(token).collect())?
            .unwrap_or_default();
        if issuer.is_none() && tokens.is_empty() {
            return Err(lacking());
        }
        let admins = table.get("admins", names)?.unwrap_or_default();
        Ok(Self::Required(Box::new(SignIn { issuer, tokens, admins })))
    }
}

pub(super) fn names(item: Item<'_>) -> Result<Vec<String>, Problem> {
    Ok(item.strings()?.into_iter().map(|name| name.value).collect())
}

fn address(item: Item<'_>) -> Result<(String, Url), Problem> {
    let text = item.string()?.value;
    let is_plain =
        |url: &Url| url.query().or(url.fragment()).is_none() && url.authority().find('@').is_none();
    let url = Url::parse(&text).ok().filter(|url| is_secure(url) && is_plain(url));
    url.map(|url| (text, url)).ok_or_else(|| {
        let help = "write it with no user, query or fragment; http is for loopback only";
        Problem::error(item.line(), format!("`{}` is not an https URL", item.key), help)
    })
}

/// A client's URL library may normalise the resource before it asks for a token, and some add a
/// slash to a bare origin while others take it away.
fn spellings(written: &str, resource: &Url) -> Vec<String> {
    let bare = (resource.path() == "/").then(|| resource.origin().ascii_serialization());
    [written.to_owned(), resource.to_string()].into_iter().chain(bare).collect()
}

/// They go into a header, between quotes.
fn scopes(item: Item<'_>) -> Result<Vec<String>, Problem> {
    let is_allowed = |byte: u8| byte.is_ascii_graphic() && !b"\"\\".contains(&byte);
    let scopes = names(item)?;
    if scopes.iter().any(|scope| scope.is_empty() || !scope.bytes().all(is_allowed)) {
        let help = "write each by itself, with no space or quote in it";
        return Err(Problem::error(item.line(), "`scopes` has one that is not valid", help));
    }
    Ok(scopes)
}

fn token(item: Item<'_>) -> Result<([u8; 32], Member), Problem> {
    let table = item.table(&["sha256", "groups"])?;
    let written = table.get("sha256", Item::string)?.map(|text| text.value).unwrap_or_default();
    let digit = |digit: char| Some(digit.to_digit(16)? as u8);
    let digits: Option<Vec<u8>> = written.chars().map(digit).collect();
    let digits = digits.filter(|all| all.len() == 64).ok_or_else(|| {
        let help = "`printf %s \"$TOKEN\" | sha256sum` prints it; the token itself is not kept";
        Problem::error(item.line(), "a token needs its `sha256`, as 64 hex digits", help)
    })?;
    let hash = std::array::from_fn(|place| digits[2 * place] << 4 | digits[2 * place + 1]);
    let groups = table.get("groups", names)?.unwrap_or_default();
    Ok((hash, Member { subject: format!("{TOKEN_SUBJECT}{}", item.key), groups }))
}
