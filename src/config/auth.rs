//! `[http] auth`: who may call, and the groups that say what each of them sees.

use std::sync::Arc;

use briefgate_gate::Problem;
use globset::GlobSet;
use url::Url;

use super::address::is_secure;
use super::table::{Located, Table, each, glob_set, names, string};
use super::tree::Node;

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
    groups: Option<Vec<String>>,
    tools: Vec<(GlobSet, Vec<String>)>,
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

    /// From the keys of a server's table.
    pub(super) fn read(table: &mut Table<'_>) -> Self {
        let tool = |node: &Node| {
            let glob = Located { value: node.key.clone(), line: node.line };
            Ok((glob_set("tool_groups", [glob].into_iter())?, names(node)?))
        };
        let groups = table.get("groups", names);
        Self { groups, tools: table.get("tool_groups", each(tool)).unwrap_or_default() }
    }
}

impl Auth {
    pub(super) fn parse(node: &Node) -> Result<Self, Problem> {
        let sign_in = match node.text() {
            Some("none") => return Ok(Self::Open),
            Some(_) => None,
            None => Some(Box::new(Table::read(node, sign_in)?)),
        };
        let sign_in = sign_in.filter(|ways| ways.issuer.is_some() || !ways.tokens.is_empty());
        sign_in.map(Self::Required).ok_or_else(|| {
            let help =
                "give `[http.auth]` an `issuer` or `tokens`; `auth = \"none\"` lets anyone in";
            Problem::error(node.line, "`auth` names no way to sign in", help)
        })
    }
}

fn sign_in(table: &mut Table<'_>) -> SignIn {
    SignIn {
        issuer: issuer(table).map(Arc::new),
        admins: table.get("admins", names).unwrap_or_default(),
        tokens: table.get("tokens", each(token)).unwrap_or_default(),
    }
}

fn issuer(table: &mut Table<'_>) -> Option<Issuer> {
    let (issuer, resource) = (table.get("issuer", address), table.get("resource", address));
    if issuer.is_some() && resource.is_none() {
        let help = "add the address that clients use: `resource = \"https://HOST/mcp\"`";
        table.refuse(Problem::error(table.line, "`issuer` needs a `resource`", help));
    }
    let audiences = table.get("audience", string).map(|audience| vec![audience.value]);
    let scopes = table.get("scopes", scopes).unwrap_or_default();
    let groups_claim = table.get("groups_claim", string).map_or("groups".into(), |key| key.value);
    let ((name, url), (resource_name, resource)) = issuer.zip(resource)?;
    let audiences = audiences.unwrap_or_else(|| spellings(&resource_name, &resource));
    Some(Issuer { name, url, resource, resource_name, audiences, scopes, groups_claim })
}

fn address(node: &Node) -> Result<(String, Url), Problem> {
    let text = string(node)?.value;
    let is_plain =
        |url: &Url| url.query().or(url.fragment()).is_none() && url.authority().find('@').is_none();
    let url = Url::parse(&text).ok().filter(|url| is_secure(url) && is_plain(url));
    url.map(|url| (text, url)).ok_or_else(|| {
        let help = "write it with no user, query or fragment; http is for loopback only";
        Problem::error(node.line, format!("`{}` is not an https URL", node.key), help)
    })
}

/// A client's URL library may normalise the resource before it asks for a token, and some add a
/// slash to a bare origin while others take it away.
fn spellings(written: &str, resource: &Url) -> Vec<String> {
    let bare = (resource.path() == "/").then(|| resource.origin().ascii_serialization());
    [written.to_owned(), resource.to_string()].into_iter().chain(bare).collect()
}

/// They go into a header, between quotes.
fn scopes(node: &Node) -> Result<Vec<String>, Problem> {
    let is_allowed = |byte: u8| byte.is_ascii_graphic() && !b"\"\\".contains(&byte);
    let scopes = names(node)?;
    if scopes.iter().any(|scope| scope.is_empty() || !scope.bytes().all(is_allowed)) {
        let help = "write each by itself, with no space or quote in it";
        return Err(Problem::error(node.line, "`scopes` has one that is not valid", help));
    }
    Ok(scopes)
}

fn token(node: &Node) -> Result<([u8; 32], Member), Problem> {
    let (written, groups) = Table::read(node, |table| {
        let written = table.get("sha256", string).map(|text| text.value).unwrap_or_default();
        (written, table.get("groups", names).unwrap_or_default())
    })?;
    let digit = |digit: char| Some(digit.to_digit(16)? as u8);
    let digits: Option<Vec<u8>> = written.chars().map(digit).collect();
    let digits = digits.filter(|all| all.len() == 64).ok_or_else(|| {
        let help = "`printf %s \"$TOKEN\" | sha256sum` prints it; the token itself is not kept";
        Problem::error(node.line, "a token needs its `sha256`, as 64 hex digits", help)
    })?;
    let hash = std::array::from_fn(|place| digits[2 * place] << 4 | digits[2 * place + 1]);
    Ok((hash, Member { subject: format!("{TOKEN_SUBJECT}{}", node.key), groups }))
}
