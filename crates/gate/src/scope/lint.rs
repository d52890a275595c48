//! Scopes that load but can match no call. Such a rule is silent for ever, and nobody notices.

use regex_syntax::hir::{Hir, HirKind, Look};

use super::matching::{Condition, PathGlob, Scope, ToolGlob};
use crate::problem::{Problem, nearest};

impl Scope {
    /// `servers` are the names in the config, if there is one.
    pub(crate) fn lint(&self, servers: &[&str]) -> Vec<Problem> {
        let tools = self.tools.iter().filter_map(|glob| glob.lint(servers));
        let paths = self.paths.iter().filter_map(PathGlob::lint);
        let conditions = self.when.iter().chain(&self.unless).filter_map(Condition::lint);
        tools.chain(paths).chain(conditions).chain(self.contradiction()).collect()
    }

    fn contradiction(&self) -> Option<Problem> {
        let follows_from_when = |unless: &Condition| {
            let is_excluded = |written: &str| {
                unless.any_of.iter().any(|pattern| [written, ".*"].contains(&pattern.as_str()))
            };
            self.when.iter().any(|when| {
                [when.argument.as_str(), "*"].contains(&unless.argument.as_str())
                    && when.any_of.iter().all(|pattern| is_excluded(pattern.as_str()))
            })
        };
        let first = self.unless.first().filter(|_| self.unless.iter().all(follows_from_when))?;
        let message = "`unless` excludes every call that `when` matches, so the rule never applies";
        Some(Problem::warning(first.line, message, "narrow `unless`, or remove it"))
    }
}

impl ToolGlob {
    fn lint(&self, servers: &[&str]) -> Option<Problem> {
        let written = self.written.as_str();
        // The name that agents see, which Claude Code prefixes once more.
        let exposed = written.trim_start_matches("mcp__").split_once("__");
        let exposed =
            exposed.filter(|(server, _)| written.starts_with("mcp__") || servers.contains(server));
        let help = match (&self.server, exposed) {
            _ if written.contains(char::is_whitespace) => "put commas between tools".to_owned(),
            _ if self.is_native() => return None,
            (None, Some((server, tool))) => format!("write `{server}/{tool}`"),
            (Some(glob), _) if !servers.is_empty() && !servers.iter().any(|s| glob.matches(s)) => {
                match nearest(glob.as_str(), servers.iter().copied()) {
                    Some(meant) => format!("did you mean the server `{meant}`?"),
                    None => format!("the config's servers are {}", servers.join(", ")),
                }
            }
            _ => return None,
        };
        Some(Problem::warning(self.line, format!("`{written}` can match no tool"), help))
    }
}

impl PathGlob {
    fn lint(&self) -> Option<Problem> {
        let glob = self.glob.as_ref()?.as_str();
        let help = if glob.starts_with('^') || glob.ends_with('$') {
            "this is a glob and not a regex: `src/**/*.rs`"
        } else if glob.starts_with("~/") {
            "write the whole path, or begin with `**/`"
        } else if glob.contains("//") || glob.split('/').any(|part| matches!(part, "." | "..")) {
            "paths are compared without `.`, `..` or `//`; begin with `**/` to match outside the project"
        } else {
            return None;
        };
        Some(Problem::warning(self.line, format!("`{}` can match no path", self.written), help))
    }
}

impl Condition {
    fn lint(&self) -> Option<Problem> {
        let is_dead = |written: &&str| regex_syntax::parse(written).is_ok_and(|hir| is_dead(&hir));
        let written = self.any_of.iter().map(|pattern| pattern.as_str()).find(is_dead)?;
        let help = r"`^` and `$` mark the ends of the value; write `\^` or `\$` for the character";
        Some(Problem::warning(self.line, format!("the regex `{written}` can match nothing"), help))
    }
}

/// Whether a regex needs text before the start or after the end, as `$HOME` does.
fn is_dead(regex: &Hir) -> bool {
    let needs_text = |parts: &[Hir]| parts.iter().any(|p| p.properties().minimum_len() > Some(0));
    match regex.kind() {
        HirKind::Concat(parts) => parts.iter().enumerate().any(|(at, part)| match part.kind() {
            HirKind::Look(Look::Start) => needs_text(&parts[..at]),
            HirKind::Look(Look::End) => needs_text(&parts[at..]),
            _ => is_dead(part),
        }),
        HirKind::Alternation(choices) => choices.iter().all(is_dead),
        HirKind::Capture(group) => is_dead(&group.sub),
        HirKind::Class(class) => class.is_empty(),
        _ => false,
    }
}
