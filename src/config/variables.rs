//! `${VARIABLES}` in the config's values.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::Path;

use briefgate_gate::Problem;
use http::{HeaderMap, HeaderName, HeaderValue};

use super::client::{Kept, kept_variables};
use super::environment::{ROOT, SHORTEST_SECRET, is_inherited};
use super::secrets::{Label, secrets_in};
use super::table::Located;

/// A client gives `${NAME}` its value through this and `NAME`, so that no other server inherits it.
pub(crate) const PASSED_PREFIX: &str = "BRIEFGATE_PASS_";

pub(super) struct Variables<'a> {
    pub(super) root: &'a Path,
    /// Those that a client would have set for us. They let `doctor` and `call` run from a shell.
    kept: OnceCell<HashMap<String, Kept>>,
}

impl<'a> Variables<'a> {
    pub(super) fn new(root: &'a Path) -> Self {
        Self { root, kept: OnceCell::new() }
    }

    /// Fills in `${NAME}` and `${NAME:-default}`. Whatever is filled in counts as a secret, unless
    /// every server inherits it anyway. `$${` is a plain `${`.
    pub(super) fn expand(
        &self,
        text: &Located<String>,
        secrets: &mut Vec<String>,
    ) -> Result<String, Problem> {
        let mut expanded = String::new();
        let mut rest = text.value.as_str();
        while let Some((before, after)) = rest.split_once("${") {
            if let Some(before) = before.strip_suffix('$') {
                expanded.extend([before, "${"]);
                rest = after;
                continue;
            }
            let (reference, after) = after.split_once('}').ok_or_else(|| {
                let help = "add the `}`, or write `$${` for a plain `${`";
                Problem::error(text.line, "a `${` is never closed", help)
            })?;
            let (name, default) =
                reference.split_once(":-").map_or((reference, None), |(n, d)| (n, Some(d)));
            let value = match default {
                Some(_) => self.in_environment(name).filter(|value| !value.is_empty()),
                None => match self.in_environment(name).or_else(|| passed(name)) {
                    None => self.kept(name, text.line).transpose()?,
                    value => value,
                },
            };
            let is_public = is_inherited(name) || name == ROOT;
            secrets.extend(value.clone().filter(|v| v.len() >= SHORTEST_SECRET && !is_public));
            let value = value.as_deref().or(default).ok_or_else(|| {
                let help =
                    format!("set it where briefgate is started, or write `${{{name}:-default}}`");
                Problem::error(text.line, format!("the variable `{name}` is not set"), help)
            })?;
            expanded.extend([before, value]);
            rest = after;
        }
        Ok(expanded + rest)
    }

    /// A header whose value comes to nothing is left out.
    pub(super) fn headers(
        &self,
        written: &[(String, Located<String>)],
        secrets: &mut Vec<String>,
    ) -> Result<HeaderMap, Problem> {
        let mut headers = HeaderMap::new();
        for (name, written) in written {
            let bad = |what: &str, help| {
                Problem::error(written.line, format!("the header `{name}` has a bad {what}"), help)
            };
            let text = self.expand(written, secrets)?;
            if text.is_empty() {
                continue;
            }
            let mut value = HeaderValue::from_str(text.trim())
                .map_err(|_| bad("value", "a value is one line, without control characters"))?;
            value.set_sensitive(true);
            let header = HeaderName::from_bytes(name.as_bytes()).map_err(|_| {
                bad("name", "a name has letters, digits and `-`, and no space or colon")
            })?;
            secrets.extend(secrets_in(Label::Named(name), text.trim()));
            headers.insert(header, value);
        }
        Ok(headers)
    }

    fn in_environment(&self, name: &str) -> Option<String> {
        match name {
            ROOT => Some(self.root.to_string_lossy().into_owned()),
            // Claude Code passes a variable that is not set as the text `${NAME}`.
            _ => (passed(name).filter(|value| *value != format!("${{{name}}}")))
                .or_else(|| std::env::var(name).ok()),
        }
    }

    /// `line` is where our config uses it.
    fn kept(&self, name: &str, line: usize) -> Option<Result<String, Problem>> {
        let Kept { place, text } = self.kept.get_or_init(|| kept_variables(self.root)).get(name)?;
        let without_kept = Self { root: self.root, kept: HashMap::new().into() };
        let expand = |value| without_kept.expand(&Located { value, line }, &mut Vec::new());
        Some(text.clone().and_then(expand).map_err(|Problem { message, help, .. }| {
            Problem::error(line, format!("{message}, for the value at {place}"), help)
        }))
    }
}

fn passed(name: &str) -> Option<String> {
    std::env::var(format!("{PASSED_PREFIX}{name}")).ok()
}
