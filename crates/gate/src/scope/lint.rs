//! Scopes that load but can match no call. Such a rule is silent for ever, and nobody notices.

use foldhash::HashSet;
use regex_syntax::hir::{Hir, HirKind, Look};

use super::condition::Condition;
use super::glob::Item;
use super::matching::Scope;
use super::paths::PathGlob;
use super::regex::Pattern;
use super::slips::{self, misspelt_subcommand, slips};
use super::tools::ToolGlob;
use crate::native::{NATIVE, NativeTools};
use crate::problem::{Problem, nearest};

/// The names that a scope may use.
#[derive(Debug, Clone, Copy, Default)]
pub struct KnownNames<'a> {
    /// Those in our config and in the clients' own. A teammate may have others.
    pub servers: &'a [&'a str],
    pub native: &'a [NativeTools],
}

impl Scope {
    /// What can never match is an error, and what is only unlikely to is a warning.
    pub(crate) fn lint(&self, known: KnownNames<'_>) -> Vec<Problem> {
        let files = [&self.paths, &self.reads, &self.writes, &self.deletes];
        let conditions = self.when.iter().chain(&self.unless);
        let regexes = conditions.flat_map(|it| it.any_of.iter().map(|regex| (regex, it.line)));
        let regexes = regexes.chain(self.adds.iter().map(|item| (&item.pattern, item.line)));
        let names = [only_negated(&self.tools, "*"), only_negated(&self.branch, "*")];
        let mut problems: Vec<Problem> =
            (self.tools.iter().filter_map(|item| lint_tool(item, known)))
                .chain(files.into_iter().flatten().filter_map(lint_path))
                .chain(files.into_iter().filter_map(|globs| only_negated(globs, "**")))
                .chain(names.into_iter().flatten())
                .chain(regexes.filter_map(|(regex, line)| lint_regex(regex, line)))
                .chain(self.branch.iter().filter_map(lint_branch))
                .chain(self.lint_against_native(known.native))
                .chain(self.contradiction())
                .chain(files.into_iter().filter_map(|globs| cancelled(globs)))
                .chain(self.adds.iter().filter_map(lint_added_line))
                .chain(self.commands.iter().filter_map(misspelt_subcommand))
                .chain(self.misplaced_conditions())
                .collect();
        problems.extend(files.into_iter().flat_map(|globs| slips(globs, slips::IN_PATHS)));
        problems.extend(slips(&self.commands, slips::IN_COMMANDS));
        problems.extend(slips(&self.tools, slips::IN_TOOLS));
        problems.extend(slips(&self.adds, slips::IN_ADDS));
        problems.extend(slips(&self.branch, slips::IN_BRANCH));
        problems
    }

    /// Conditions that are most likely meant for a shell line, which has no such argument.
    fn misplaced_conditions(&self) -> impl Iterator<Item = Problem> {
        let conditions = self.when.iter().chain(&self.unless).filter(|_| self.tools.is_empty());
        conditions.filter_map(|Condition { argument, line, .. }| {
            let is_a_key = self.lists().iter().any(|(key, _)| key == argument);
            let help = match argument.as_str() {
                "cmd" => "did you mean `command`? If it is a server's, name the tool in `tools`"
                    .to_owned(),
                _ if self.commands.is_empty() || !is_a_key => return None,
                key => format!("`{key}` is a key of its own, in which `!` rules something out"),
            };
            Some(Problem::warning(
                *line,
                format!("a shell line has no argument `{argument}`"),
                help,
            ))
        })
    }

    /// What a scope that names only built-in tools asks for, and none of those tools has or does.
    fn lint_against_native(&self, native: &[NativeTools]) -> Vec<Problem> {
        let is_named = |tools: &NativeTools, item: &Item<ToolGlob>| {
            let name = item.pattern.tool.as_str();
            item.pattern.is_native() && (tools.kind.name() == name || tools.names.contains(&name))
        };
        let is_known = |item| native.iter().any(|tools| is_named(tools, item));
        if self.tools.is_empty() || !self.tools.iter().all(is_known) {
            return Vec::new();
        }
        let named = native.iter().filter(|tools| self.tools.iter().any(|it| is_named(tools, it)));
        let mut arguments = Vec::from_iter(named.clone().flat_map(|it| it.arguments).copied());
        arguments.sort_unstable();
        arguments.dedup();
        let has = |kind: &str| named.clone().any(|tools| tools.kind.name() == kind);

        let mut problems = Vec::new();
        for Condition { argument, line, .. } in self.when.iter().chain(&self.unless) {
            let outermost = argument.split('.').next().unwrap_or_default();
            if outermost != "*" && !arguments.iter().any(|it| it.eq_ignore_ascii_case(outermost)) {
                let help = match nearest(argument, arguments.iter().copied()) {
                    Some(meant) => format!("did you mean `{meant}`?"),
                    None if has("shell") => "did you mean `command`?".to_owned(),
                    None => {
                        format!("use `paths` for files; the arguments are {}", arguments.join(", "))
                    }
                };
                let message = format!("no tool in scope has an argument `{argument}`");
                problems.push(Problem::error(*line, message, help));
            }
        }
        let changes = self.writes.iter().chain(&self.deletes).map(|item| item.line);
        let needs = [
            (self.commands.first().map(|item| item.line), false, "runs commands"),
            (self.reads.first().map(|item| item.line), has("read"), "reads files"),
            (changes.chain(self.adds.iter().map(|it| it.line)).next(), has("edit"), "writes files"),
        ];
        for (line, is_met, need) in needs {
            let problem = |line| {
                let help = "remove `tools`: the other keys cover every tool that does";
                Problem::error(line, format!("no tool in `tools` {need}"), help)
            };
            problems.extend(line.filter(|_| !is_met && !has("shell")).map(problem));
        }
        problems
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
        Some(Problem::error(first.line, message, "narrow `unless`, or remove it"))
    }
}

fn only_negated<T>(items: &[Item<T>], all: &str) -> Option<Problem> {
    let first = items.first().filter(|_| items.iter().all(|item| item.is_negated))?;
    let message = format!("`{}` only takes matches away, and there are none", first.written);
    let help = format!(r#"for everything else, write `["{all}", "{}"]`"#, first.written);
    Some(Problem::error(first.line, message, help))
}

fn cancelled<T>(items: &[Item<T>]) -> Option<Problem> {
    let negated = HashSet::from_iter(items.iter().filter_map(|it| it.written.strip_prefix('!')));
    let mut others = items.iter().filter(|item| !item.is_negated);
    let first =
        others.clone().next().filter(|_| others.all(|it| negated.contains(&*it.written)))?;
    let message = format!("`!{0}` takes away all that `{0}` matches", first.written);
    Some(Problem::error(first.line, message, "narrow the glob that starts with `!`"))
}

fn lint_added_line(Item { written, line, .. }: &Item<Pattern>) -> Option<Problem> {
    let needs_a_break =
        |part: &Hir| matches!(part.kind(), HirKind::Literal(text) if text.0.contains(&b'\n'));
    let regex = regex_syntax::parse(written).ok()?;
    let is_dead = match regex.kind() {
        HirKind::Concat(parts) => parts.iter().any(needs_a_break),
        _ => needs_a_break(&regex),
    };
    let help = "`adds` sees one line at a time, so leave out the line break";
    is_dead.then(|| Problem::error(*line, format!("the regex `{written}` can match no line"), help))
}

fn lint_tool(
    item: &Item<ToolGlob>,
    KnownNames { servers, native }: KnownNames<'_>,
) -> Option<Problem> {
    let (written, ToolGlob { server, tool }) = (item.written.as_str(), &item.pattern);
    let message = format!("`{written}` can match no tool");
    // The name that agents see, which Claude Code prefixes once more.
    let exposed = written.trim_start_matches("mcp__").trim_start_matches("briefgate__");
    let exposed = (exposed.split_once("__"))
        .filter(|(server, _)| written.starts_with("mcp__") || servers.contains(server));
    let help = match (server, exposed) {
        (None, _) if written.contains('(') => {
            "name the command in `commands`, or the file in `paths`".to_owned()
        }
        _ if written.contains(char::is_whitespace) => "put commas between tools".to_owned(),
        _ if item.pattern.is_native() => {
            let kinds = native.iter().map(|tools| tools.kind.name());
            let mut names = kinds.chain(native.iter().flat_map(|tools| tools.names).copied());
            let meant = nearest(tool.as_str(), names.clone());
            let meant = meant.filter(|_| !names.any(|name| tool.matches(name)))?;
            format!("did you mean `{NATIVE}/{meant}`?")
        }
        (None, Some((server, tool))) => format!("write `{server}/{tool}`"),
        (Some(glob), _) if !glob.matches(NATIVE) && !servers.iter().any(|it| glob.matches(it)) => {
            match nearest(glob.as_str(), servers.iter().copied().chain([NATIVE])) {
                Some(meant) => format!("did you mean the server `{meant}`?"),
                None if servers.is_empty() => return None,
                None => {
                    let help = format!("the config's servers are {}", servers.join(", "));
                    return Some(Problem::warning(item.line, message, help));
                }
            }
        }
        _ => return None,
    };
    Some(Problem::error(item.line, message, help))
}

fn lint_path(item: &Item<PathGlob>) -> Option<Problem> {
    let glob = item.pattern.glob.as_str();
    let help = if glob.starts_with('^') || glob.ends_with('$') {
        "this is a glob and not a regex: `src/**/*.rs`"
    } else if glob.starts_with("$HOME/") || glob.starts_with("${") {
        "variables are not expanded; `~/` is the home folder"
    } else if glob.contains("//") || glob.split('/').any(|part| matches!(part, "." | "..")) {
        "paths are compared without `.`, `..` or `//`; begin with `**/` to match outside the project"
    } else {
        return None;
    };
    Some(Problem::error(item.line, format!("`{}` can match no path", item.written), help))
}

fn lint_branch<T>(Item { written, line, .. }: &Item<T>) -> Option<Problem> {
    let is_name = !written.contains([' ', '^', '~', ':', '|']) && !written.starts_with("refs/");
    let help = "write globs on the branch's short name: `[main, \"release/*\"]`";
    (!is_name).then(|| Problem::error(*line, format!("`{written}` can match no branch"), help))
}

fn lint_regex(regex: &Pattern, line: usize) -> Option<Problem> {
    let written = regex.as_str();
    let help = r"`^` and `$` mark the ends of the value; write `\^` or `\$` for the character";
    (regex_syntax::parse(written).is_ok_and(|hir| is_dead(&hir)))
        .then(|| Problem::error(line, format!("the regex `{written}` can match nothing"), help))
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
