//! The parts of a scope, and whether a call matches them.

use std::cell::OnceCell;

use serde::{Deserialize, Serialize};

use super::paths::{self, Path, Root};
use super::pattern::{Glob, Pattern};
use crate::call::Call;
use crate::native::NATIVE;

/// All the parts that are present must agree.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Scope {
    pub(crate) tools: Vec<ToolGlob>,
    pub(crate) when: Vec<Condition>,
    pub(crate) unless: Vec<Condition>,
    pub(crate) paths: Vec<PathGlob>,
}

/// A call that scopes are matched against. Its paths are found once, when a scope first needs them.
pub(crate) struct ScopeInput<'a> {
    call: &'a Call<'a>,
    root: &'a Root,
    paths: OnceCell<Option<Vec<Path>>>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct ToolGlob {
    pub(super) written: String,
    pub(super) line: usize,
    pub(super) server: Option<Glob>,
    tool: Glob,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct PathGlob {
    pub(super) written: String,
    pub(super) line: usize,
    /// `None` for a catch-all such as `**/*`, which says nothing about a call.
    pub(super) glob: Option<Glob>,
}

/// One line of `when` or `unless`.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Condition {
    /// A dotted path, or `*` for any argument.
    pub(crate) argument: String,
    pub(crate) any_of: Vec<Pattern>,
    pub(crate) line: usize,
}

impl Scope {
    pub fn is_empty(&self) -> bool {
        self.tools.is_empty() && self.when.is_empty() && self.unless.is_empty() && !self.has_paths()
    }

    /// The globs of `tools`, as they were written.
    pub fn tools(&self) -> impl Iterator<Item = &str> {
        self.tools.iter().map(|glob| glob.written.as_str())
    }

    /// The globs of `paths`, as they were written.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.paths.iter().map(|glob| glob.written.as_str())
    }

    /// Whether `tools` lets a call of this tool through to the other conditions.
    pub(crate) fn admits(&self, call: &Call<'_>) -> bool {
        self.tools.is_empty() || self.tools.iter().any(|glob| glob.matches(call))
    }

    /// The key of the first part that does not agree with the call, or `None` if all do.
    pub(crate) fn mismatch(&self, input: &ScopeInput<'_>) -> Option<&'static str> {
        let call = input.call;
        let all_match = |conditions: &[Condition]| conditions.iter().all(|c| c.matches(call));
        if !self.admits(call) {
            Some("tools")
        } else if !all_match(&self.when) {
            Some("when")
        } else if !self.unless.is_empty() && all_match(&self.unless) {
            Some("unless")
        } else if self.has_paths() && !self.paths.iter().any(|glob| glob.matches(input)) {
            Some("paths")
        } else {
            None
        }
    }

    /// Says in words why the call matches, or why it does not.
    pub(crate) fn explain(&self, input: &ScopeInput<'_>) -> Vec<String> {
        if let Some(key) = self.mismatch(input) {
            let verdict = if key == "unless" { "excludes" } else { "does not match" };
            return vec![format!("out of scope: `{key}` {verdict} this call")];
        }
        let tool = self.tools.iter().find(|glob| glob.matches(input.call));
        let path = self.paths.iter().find(|glob| glob.matches(input));
        let mut parts =
            Vec::from_iter(tool.map(|glob| format!("the tool matches `{}`", glob.written)));
        parts.extend(self.when.iter().map(|c| format!("`{}` matches its `when`", c.argument)));
        parts.extend(path.map(|glob| format!("a path matches `{}`", glob.written)));
        parts.extend((!self.unless.is_empty()).then(|| "`unless` does not exclude it".to_owned()));
        parts.into_iter().map(|part| format!("scope: {part}")).collect()
    }

    pub(super) fn has_paths(&self) -> bool {
        self.paths.iter().any(|glob| glob.glob.is_some())
    }
}

impl<'a> ScopeInput<'a> {
    pub(crate) fn new(call: &'a Call<'a>, root: &'a Root) -> Self {
        Self { call, root, paths: OnceCell::new() }
    }

    /// `None` if there are too many.
    fn paths(&self) -> Option<&[Path]> {
        self.paths.get_or_init(|| paths::in_call(self.call, self.root)).as_deref()
    }
}

impl ToolGlob {
    pub(crate) fn parse(written: &str, line: usize) -> Result<Self, String> {
        let (server, tool) = match written.split_once('/') {
            Some((server, tool)) => (Some(Glob::for_names(server)?), tool),
            None => (None, written),
        };
        if tool.is_empty() {
            return Err("it names no tool; `server/*` means all of a server's".to_owned());
        }
        Ok(Self { written: written.to_owned(), line, server, tool: Glob::for_names(tool)? })
    }

    pub(super) fn matches(&self, &Call { server, alias, tool, kind, .. }: &Call<'_>) -> bool {
        let is_its_server = match (&self.server, server) {
            (Some(glob), Some(name)) => {
                glob.matches(name) || alias.is_some_and(|alias| glob.matches(alias))
            }
            _ => !self.is_native(),
        };
        is_its_server
            && (self.tool.matches(tool) || kind.is_some_and(|kind| self.tool.matches(kind.name())))
    }

    pub(super) fn is_native(&self) -> bool {
        self.server.as_ref().is_some_and(|glob| glob.as_str() == NATIVE)
    }
}

impl PathGlob {
    /// With `any_depth`, a glob that names no folder matches in every folder.
    pub(crate) fn parse(written: &str, line: usize, any_depth: bool) -> Result<Self, String> {
        if written.starts_with('!') {
            return Err("a glob cannot be negated; use `unless` for exceptions".to_owned());
        }
        let mut glob = written.replace('\\', "/").trim_start_matches("./").to_owned();
        // `**.go` is meant to cross folders, which a `**` does only as a whole part.
        let last = glob.rfind('/').map_or(0, |slash| slash + 1);
        if glob[last..].strip_prefix("**").is_some_and(|rest| rest.starts_with(|c| c != '*')) {
            glob.insert_str(last + 2, "/*");
        }
        if any_depth && !glob.contains('/') {
            glob.insert_str(0, "**/");
        }
        if glob.ends_with('/') {
            glob.push_str("**");
        }
        let is_catch_all = glob.split('/').all(|part| matches!(part, "**" | "*" | "*.*"));
        let glob = (!is_catch_all).then(|| Glob::for_paths(&glob)).transpose()?;
        Ok(Self { written: written.to_owned(), line, glob })
    }

    fn matches(&self, input: &ScopeInput<'_>) -> bool {
        let Some(glob) = &self.glob else { return false };
        // A call cannot hide a path among too many others.
        input.paths().is_none_or(|paths| paths.iter().any(|path| path.matches(glob)))
    }
}

impl Condition {
    fn matches(&self, call: &Call<'_>) -> bool {
        let arguments = &call.arguments;
        arguments.values().iter().any(|value| {
            (self.argument == "*" || arguments.is_at(value, &self.argument))
                && self.any_of.iter().any(|pattern| pattern.matches(&value.text))
        })
    }
}
