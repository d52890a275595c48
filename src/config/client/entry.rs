//! One server's entry in a client's config. A key is understood in every client's file, since
//! people copy entries from one to another.

use std::time::Duration;

use briefgate_gate::{Problem, nearest};

use super::definition::{ClientKey, Definition, Place};
use super::template::{Part, Template};
use crate::agents::{Dialect, Limit, Role};
use crate::config::tree::{Node, Value};

const KEYS: &[(&str, Role)] = &[
    ("type", Role::Transport),
    ("transport", Role::Transport),
    ("command", Role::Command),
    ("args", Role::Args),
    ("env", Role::Env),
    ("environment", Role::Env),
    ("env_vars", Role::EnvByName),
    ("cwd", Role::Cwd),
    ("url", Role::Url),
    ("httpUrl", Role::Url),
    ("serverUrl", Role::Url),
    ("headers", Role::Headers),
    ("http_headers", Role::Headers),
    ("env_http_headers", Role::HeadersByName),
    ("bearer_token_env_var", Role::BearerByName),
    ("oauth", Role::OAuth),
    ("auth", Role::OAuth),
    ("scopes", Role::Scopes),
    ("includeTools", Role::Allow),
    ("enabled_tools", Role::Allow),
    ("excludeTools", Role::Deny),
    ("disabledTools", Role::Deny),
    ("disabled_tools", Role::Deny),
    ("enabled", Role::Switch),
    ("disabled", Role::Switch),
    ("tool_timeout_sec", Role::seconds(Limit::Call)),
    ("startup_timeout_sec", Role::seconds(Limit::Start)),
    ("startup_timeout_ms", Role::milliseconds(Limit::Start)),
    // Clients disagree on its unit, so it counts only in those that are known to read it.
    ("timeout", Role::Remark),
    ("trust", Role::Setting),
    ("default_tools_approval_mode", Role::Setting),
    ("omit_tools_from", Role::Setting),
    ("alwaysLoad", Role::Remark),
    ("alwaysAllow", Role::Approvals),
    ("autoApprove", Role::Approvals),
    ("sandboxEnabled", Role::Safeguard),
    ("description", Role::Remark),
    ("name", Role::Remark),
    ("comment", Role::Remark),
    ("_comment", Role::Remark),
    ("gallery", Role::Remark),
    ("version", Role::Remark),
    ("required", Role::Remark),
    ("supports_parallel_tool_calls", Role::Remark),
];

const OAUTH_KEYS: &[(&str, Role)] = &[
    ("clientId", Role::OAuthKey("client_id")),
    ("client_id", Role::OAuthKey("client_id")),
    ("CLIENT_ID", Role::OAuthKey("client_id")),
    ("clientSecret", Role::OAuthKey("client_secret")),
    ("CLIENT_SECRET", Role::OAuthKey("client_secret")),
    ("issuer", Role::OAuthKey("issuer")),
    ("redirectUri", Role::OAuthKey("redirect_uri")),
    ("callbackPort", Role::CallbackPort),
    ("scope", Role::Scopes),
    ("scopes", Role::Scopes),
    ("enabled", Role::Switch),
];

const TRANSPORTS: &[&str] = &["stdio", "local", "http", "streamablehttp", "sse", "remote"];
const OTHER_TRANSPORTS: &[&str] = &["ws", "websocket", "sdk"];

struct Reader<'a> {
    dialect: &'a Dialect,
    definition: Definition,
}

impl Dialect {
    pub(crate) fn definition(&self, entry: &Node) -> Result<Definition, Problem> {
        let definition =
            Definition { has_our_name: entry.key == "briefgate", ..Definition::default() };
        let mut reader = Reader { dialect: self, definition };
        reader.table(entry, &[self.special_keys, KEYS].concat())?;
        let mut definition = reader.definition;
        // The program's own arguments may have come before it in the file.
        definition.fields.sort_by_key(|(place, _)| place.rank());
        let has = |wanted| definition.fields.iter().any(|(place, _)| *place == wanted);
        let (message, help) = match (has(Place::Command), has(Place::Url)) {
            (true, true) => ("has both a command and a URL", "keep one"),
            (false, false) if definition.obstacle.is_none() => {
                ("has no `command`", "add the program that starts it, or its `url`")
            }
            _ => return Ok(definition),
        };
        Err(Problem::error(entry.line, format!("server `{}` {message}", entry.key), help))
    }
}

impl Reader<'_> {
    fn table(&mut self, table: &Node, keys: &[(&'static str, Role)]) -> Result<(), Problem> {
        for node in members(table)? {
            let role = keys.iter().find(|(key, _)| *key == node.key).map(|&(_, role)| role);
            let role = role.unwrap_or(Role::Unknown);
            if !self.key(node, role)? && !node.is_blank() {
                let known = keys.iter().map(|&(key, _)| key).filter(|_| role == Role::Unknown);
                let meant = nearest(&node.key, known);
                self.definition.client_keys.push(ClientKey { node: node.clone(), role, meant });
            }
        }
        Ok(())
    }

    /// Whether the client has no further use for the key.
    fn key(&mut self, node: &Node, role: Role) -> Result<bool, Problem> {
        match role {
            Role::Command if matches!(node.value, Value::List(_)) => {
                for (index, word) in elements(node)?.iter().enumerate() {
                    self.text(if index == 0 { Place::Command } else { Place::Arg }, word)?;
                }
            }
            Role::Command | Role::Cwd | Role::Url if node.text() == Some("") => {}
            Role::Command => self.text(Place::Command, node)?,
            Role::Args => elements(node)?.iter().try_for_each(|arg| self.text(Place::Arg, arg))?,
            Role::Cwd => self.text(Place::Cwd, node)?,
            Role::Url => {
                // Gemini takes `httpUrl` over `url`.
                let earlier = self.definition.fields.iter().position(|(p, _)| *p == Place::Url);
                if earlier.is_none() || node.key != "url" {
                    if let Some(at) = earlier {
                        self.definition.fields.remove(at);
                    }
                    self.text(Place::Url, node)?;
                }
            }
            Role::Env => {
                members(node)?.try_for_each(|v| self.text(Place::Env(v.key.clone()), v))?
            }
            Role::Headers => {
                members(node)?.try_for_each(|v| self.text(Place::Header(v.key.clone()), v))?;
            }
            Role::EnvByName => {
                for variable in elements(node)? {
                    let name = scalar(variable.get("name").unwrap_or(variable))?;
                    self.made(Place::Env(name.into()), vec![Part::variable(name, Some(""))], node);
                }
            }
            Role::HeadersByName => {
                for header in members(node)? {
                    let parts = vec![Part::variable(scalar(header)?, Some(""))];
                    self.made(Place::Header(header.key.clone()), parts, header);
                }
            }
            Role::BearerByName => {
                let parts = vec![Part::Text("Bearer ".into()), Part::variable(scalar(node)?, None)];
                self.made(Place::Header("Authorization".into()), parts, node);
            }
            Role::OAuth if matches!(node.value, Value::Flag(_)) => {}
            Role::OAuth if matches!(node.value, Value::Table(_)) => self.table(node, OAUTH_KEYS)?,
            Role::OAuthKey(key) => self.text(Place::OAuth(key), node)?,
            Role::CallbackPort => {
                let uri = format!("http://localhost:{}/callback", scalar(node)?);
                self.made(Place::OAuth("redirect_uri"), vec![Part::Text(uri)], node);
            }
            Role::Scopes => match node.text() {
                Some(text) => {
                    self.definition.scopes.extend(text.split_whitespace().map(Into::into))
                }
                None => self.definition.scopes.extend(texts(node)?),
            },
            Role::AllowOrAll if node.elements().iter().any(|it| it.scalar() == Some("*")) => {}
            Role::Allow | Role::AllowOrAll => self.definition.allow = Some(tool_globs(node)?),
            Role::Deny => self.definition.deny.extend(tool_globs(node)?),
            Role::Timeout { limit, unit, least } => {
                let wrong = || must_be(node, "a positive number");
                let count: f64 = scalar(node)?.parse().map_err(|_| wrong())?;
                let time = Duration::try_from_secs_f64(count * unit).map_err(|_| wrong())?;
                let time = Duration::from_millis((time.as_secs_f64() * 1000.).round() as u64);
                let time = Some(time).filter(|_| count >= least);
                if limit != Limit::Start {
                    self.definition.timeout = time;
                }
                if limit != Limit::Call {
                    self.definition.start_timeout = time;
                }
            }
            Role::Transport => {
                let name = scalar(node)?.to_lowercase().replace(['-', '_', ' '], "");
                if !name.is_empty() && !TRANSPORTS.contains(&name.as_str()) {
                    let message = match OTHER_TRANSPORTS.contains(&name.as_str()) {
                        true => format!("briefgate has no transport `{name}`"),
                        false => format!("`{}` names no transport that briefgate has", node.key),
                    };
                    self.obstacle(node, message, "it speaks stdio, http and sse");
                }
            }
            Role::Safeguard if !node.is_blank() => {
                let message = format!("briefgate cannot do what `{}` asks", node.key);
                self.obstacle(node, message, "leave this server to the client, or remove the key");
            }
            Role::Switch => {}
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn text(&mut self, place: Place, node: &Node) -> Result<(), Problem> {
        self.definition.fields.push((place, self.dialect.syntax.read(scalar(node)?, node.line)));
        Ok(())
    }

    fn made(&mut self, place: Place, parts: Vec<Part>, node: &Node) {
        let template = Template { parts, written: String::new(), line: node.line };
        let fields = &mut self.definition.fields;
        if !fields.iter().any(|(earlier, _)| *earlier == place) {
            fields.push((place, template));
        }
    }

    fn obstacle(&mut self, node: &Node, message: String, help: &str) {
        self.definition.obstacle = Some(Problem::error(node.line, message, help));
    }
}

/// Without those that are null, or that a later one of the same name replaces.
pub(super) fn members(node: &Node) -> Result<impl Iterator<Item = &Node>, Problem> {
    let Value::Table(_) = node.value else { return Err(must_be(node, "a table")) };
    Ok(node.last_members().into_iter().filter(|member| !matches!(member.value, Value::Null)))
}

fn elements(node: &Node) -> Result<&[Node], Problem> {
    matches!(node.value, Value::List(_))
        .then(|| node.elements())
        .ok_or_else(|| must_be(node, "a list"))
}

fn scalar(node: &Node) -> Result<&str, Problem> {
    node.scalar().ok_or_else(|| must_be(node, "a string"))
}

fn texts(node: &Node) -> Result<Vec<String>, Problem> {
    elements(node)?.iter().map(|element| scalar(element).map(str::to_owned)).collect()
}

/// Clients list tools by their exact names. Gemini lets `(…)` follow one.
fn tool_globs(node: &Node) -> Result<Vec<String>, Problem> {
    let glob = |name: &String| {
        let name = name.split('(').next().unwrap_or_default();
        globset::escape(name).replace('\\', r"\\")
    };
    Ok(texts(node)?.iter().map(glob).collect())
}

pub(super) fn must_be(node: &Node, what: &str) -> Problem {
    let subject = if node.key.is_empty() { "this item".into() } else { format!("`{}`", node.key) };
    let help = match what {
        "a list" => "put `[` and `]` around its items, each in its own quotes",
        "a table" => "put `{` and `}` around its names and their values",
        "a string" => "write it as text, in quotes",
        "true or false" => "write one of those two words",
        _ => "write it in digits, or remove the key",
    };
    Problem::error(node.line, format!("{subject} must be {what}"), help)
}
