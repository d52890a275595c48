//! The parts of a scope, and whether a call matches them.

use briefgate_shell::{Access, Command, CommandPattern, File, UNKNOWN_HOME, readable};
use serde::{Deserialize, Serialize};

use super::condition::Condition;
use super::glob::{Glob, Item, first_match};
use super::paths::{self, PathGlob, Starts};
use super::regex::Pattern;
use super::tools::ToolGlob;
use super::unless::Accused;
use crate::call::{Call, Form, Root, Value};
use crate::native::ToolKind;

/// All the parts that are present must agree, and those from `commands` on, on one command.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Scope {
    pub(crate) tools: Vec<Item<ToolGlob>>,
    pub(crate) when: Vec<Condition>,
    pub(crate) unless: Vec<Condition>,
    pub(crate) paths: Vec<Item<PathGlob>>,
    pub(crate) commands: Vec<Item<CommandPattern>>,
    pub(crate) reads: Vec<Item<PathGlob>>,
    pub(crate) writes: Vec<Item<PathGlob>>,
    pub(crate) deletes: Vec<Item<PathGlob>>,
    pub(crate) adds: Vec<Item<Pattern>>,
    pub(crate) branch: Vec<Item<Glob>>,
    /// Whether a missing argument is judged by its default. That is so for a stop.
    pub(crate) sees_defaults: bool,
}

/// One scope, held against one call.
#[derive(Clone, Copy)]
pub(crate) struct Trial<'a> {
    pub(crate) scope: &'a Scope,
    pub(crate) call: &'a Call<'a>,
    pub(crate) root: &'a Root,
}

/// What in one command agrees with a scope.
#[derive(Default)]
struct Evidence<'a> {
    /// Each key, with the item of it that matched.
    items: Vec<(&'static str, &'a str)>,
    file: Option<&'a File>,
}

impl Scope {
    pub fn is_empty(&self) -> bool {
        self.tools.is_empty()
            && self.when.is_empty()
            && self.unless.is_empty()
            && !self.needs_effects()
    }

    /// The items of each key that is a list, as they were written.
    pub fn lists(&self) -> [(&'static str, Vec<&str>); 8] {
        fn written<T>(items: &[Item<T>]) -> Vec<&str> {
            items.iter().map(|item| item.written.as_str()).collect()
        }
        [
            ("paths", written(&self.paths)),
            ("tools", written(&self.tools)),
            ("commands", written(&self.commands)),
            ("reads", written(&self.reads)),
            ("writes", written(&self.writes)),
            ("deletes", written(&self.deletes)),
            ("adds", written(&self.adds)),
            ("branch", written(&self.branch)),
        ]
    }

    /// Whether `tools` lets a call of this tool through to the other conditions.
    pub(crate) fn admits(&self, call: &Call<'_>) -> bool {
        self.tools.is_empty() || first_match(&self.tools, |it| it.pattern.matches(call)).is_some()
    }

    /// A catch-all in `paths` is no scope, unless something is taken away from it.
    pub(super) fn has_paths(&self) -> bool {
        self.paths.iter().any(|item| item.is_negated || !item.pattern.is_catch_all())
    }

    pub(super) fn needs_effects(&self) -> bool {
        self.has_paths() || self.is_about_a_command()
    }

    fn is_about_a_command(&self) -> bool {
        let files = [&self.reads, &self.writes, &self.deletes];
        !(self.commands.is_empty() && self.adds.is_empty() && self.branch.is_empty())
            || files.iter().any(|globs| !globs.is_empty())
    }
}

impl<'a> Trial<'a> {
    pub(crate) fn matches(self) -> bool {
        self.mismatch().is_none()
    }

    /// Whether the call is past a limit, and could match in the part that was not looked at.
    pub(crate) fn is_undecided(self) -> bool {
        (self.scope.needs_effects() || !self.scope.unless.is_empty())
            && self.mismatch_by_text().is_none()
            && self.call.effects(self.root).passed_limit.is_some()
    }

    /// Says in words why the call matches, or why it does not. This repeats nothing of the call.
    pub(crate) fn explain(self) -> Vec<String> {
        if let Some(key) = self.mismatch() {
            let verdict = if key == "unless" { "excludes" } else { "does not match" };
            return vec![format!("out of scope: `{key}` {verdict} this call")];
        }
        let Scope { tools, when, unless, .. } = self.scope;
        let tool = first_match(tools, |item| item.pattern.matches(self.call));
        let mut parts = Vec::from_iter(tool.map(|it| format!("the tool matches `{}`", it.written)));
        parts.extend(when.iter().map(|c| format!("`{}` matches its `when`", c.argument)));
        if self.scope.needs_effects() {
            let path = self.commands().iter().find_map(|command| self.path_in(command));
            parts.extend(path.map(|(glob, _)| format!("a path matches `{glob}`")));
            let evidence = self.commands().iter().find_map(|command| self.evidence(command).ok());
            let items = evidence.into_iter().flat_map(|evidence| evidence.items);
            parts.extend(items.map(|(key, item)| format!("`{key}` matches by `{item}`")));
        }
        parts.extend((!unless.is_empty()).then(|| "`unless` does not exclude it".to_owned()));
        parts.into_iter().map(|part| format!("scope: {part}")).collect()
    }

    /// For a call that matches: the command and the path that made it so, as far as there are any.
    pub(crate) fn culprit(self) -> (Option<String>, Option<String>) {
        let accused = self.accused_commands();
        let accused = self.accused(&accused);
        let Some(command) = accused.unexcused_command(&self.scope.unless) else {
            return (None, None);
        };
        let file = self.evidence(command).ok().and_then(|evidence| evidence.file);
        let file = file.or_else(|| Some(self.path_in(command)?.1));
        let is_shell = !command.words.is_empty();
        let line = command.source.lines().next().filter(|_| is_shell).map(readable);
        (line, file.map(|file| self.root.shown(&file.path)))
    }

    /// The key of the first part that does not agree with the call, or `None` if all do.
    fn mismatch(self) -> Option<&'static str> {
        let scope = self.scope;
        if let Some(key) = self.mismatch_by_text() {
            return Some(key);
        }
        if scope.has_paths() && !self.commands().iter().any(|it| self.path_in(it).is_some()) {
            return Some("paths");
        }
        if scope.is_about_a_command() {
            // The command that agrees with the most keys tells best what is missing.
            let mut nearest = (0, "commands");
            let agrees = |it| self.evidence(it).map_err(|miss| nearest = nearest.max(miss)).is_ok();
            if !self.commands().iter().any(agrees) {
                return Some(nearest.1);
            }
        }
        if scope.unless.is_empty() {
            return None;
        }
        let commands = self.accused_commands();
        let accused = self.accused(&commands);
        scope.unless.iter().all(|unless| accused.is_excused_by(unless)).then_some("unless")
    }

    fn mismatch_by_text(self) -> Option<&'static str> {
        if !self.scope.admits(self.call) {
            return Some("tools");
        }
        let is_met = |when: &Condition| {
            self.values().iter().enumerate().any(|(index, value)| {
                when.is_about(value, &self.call.arguments)
                    && when.matches(&value.text)
                    && !self.is_patch_in_disguise(when, index)
            })
        };
        (!self.scope.when.iter().all(is_met)).then_some("when")
    }

    /// One client's edit tool has its patch in `command`. Only a rule that names the tool means that.
    fn is_patch_in_disguise(self, when: &Condition, value: usize) -> bool {
        let is_named = |item: &Item<ToolGlob>| {
            !item.pattern.tool.as_str().contains('*') && item.pattern.matches(self.call)
        };
        self.call.kind == Some(ToolKind::Edit)
            && when.argument == "command"
            && !self.scope.tools.iter().any(is_named)
            && self.call.actions(self.root).origins[value].0 == Form::Patch
    }

    /// The error is the first key that does not agree, after its place in the order of keys.
    fn evidence(self, command: &'a Command) -> Result<Evidence<'a>, (usize, &'static str)> {
        let Scope { commands, reads, writes, deletes, adds, branch, .. } = self.scope;
        let mut evidence = Evidence::default();
        if !commands.is_empty() {
            let home = self.call.system.home().or(Some(UNKNOWN_HOME));
            let found = first_match(commands, |item| item.pattern.matches(command, home));
            evidence.items.push(("commands", &found.ok_or((0, "commands"))?.written));
        }
        let keys: [(_, _, &[Access]); 3] = [
            ("reads", reads, &[Access::Read]),
            ("writes", writes, &[Access::Write, Access::Delete]),
            ("deletes", deletes, &[Access::Delete]),
        ];
        for (key, globs, accesses) in keys.into_iter().filter(|(_, globs, _)| !globs.is_empty()) {
            let files = command.files.iter().filter(|file| accesses.contains(&file.access));
            let (glob, file) = self.first_under(globs, files).ok_or((1, key))?;
            evidence.items.push((key, glob));
            evidence.file = Some(file);
        }
        if !adds.is_empty() {
            let is_written = |file: &&File| {
                file.added.is_some()
                    && (writes.is_empty()
                        || self.first_under(writes, [*file].into_iter()).is_some())
            };
            let added = |file: &'a File| {
                let is_added =
                    |item: &Item<Pattern>| file.added_lines().any(|it| item.pattern.matches(it));
                Some((first_match(adds, is_added)?, file))
            };
            let (regex, file) =
                command.files.iter().filter(is_written).find_map(added).ok_or((2, "adds"))?;
            evidence.items.push(("adds", &regex.written));
            evidence.file = Some(file);
        }
        if !branch.is_empty() {
            let name = command.branch(self.call.system);
            let found = name.and_then(|name| first_match(branch, |it| it.pattern.matches(&name)));
            evidence.items.push(("branch", &found.ok_or((3, "branch"))?.written));
        }
        Ok(evidence)
    }

    fn path_in(self, command: &'a Command) -> Option<(&'a str, &'a File)> {
        let paths = Some(&self.scope.paths).filter(|_| self.scope.has_paths())?;
        self.first_under(paths, command.files.iter())
    }

    /// The first of these files that falls under the globs, after the glob that it falls under.
    fn first_under<'f>(
        self,
        globs: &'a [Item<PathGlob>],
        mut files: impl Iterator<Item = &'f File>,
    ) -> Option<(&'a str, &'f File)> {
        let system = self.call.system;
        files.find_map(|file| {
            let roots = self.call.actions(self.root).roots(self.root, system);
            let starts = Starts { roots, home: system.home().unwrap_or(UNKNOWN_HOME) };
            Some((paths::matching(globs, file, starts)?.written.as_str(), file))
        })
    }

    /// For each command, whether it is one that brought the rule. Each key narrows them down, unless
    /// it matched somewhere else in the call.
    fn accused_commands(self) -> Vec<bool> {
        let by_text = |command: &Command| {
            !command.words.is_empty()
                && self.scope.when.iter().any(|it| it.matches(&command.source))
        };
        let tests: [&dyn Fn(&'a Command) -> bool; 3] = [
            &|command| self.scope.is_about_a_command() && self.evidence(command).is_ok(),
            &|command| self.path_in(command).is_some(),
            &by_text,
        ];
        let mut accused = vec![false; self.commands().len()];
        for test in tests {
            let is_first = !accused.contains(&true);
            let commands = self.commands().iter().zip(&accused);
            let narrowed = Vec::from_iter(commands.map(|(it, was)| (is_first || *was) && test(it)));
            if narrowed.contains(&true) {
                accused = narrowed;
            }
        }
        accused
    }

    fn accused<'s>(self, commands: &'s [bool]) -> Accused<'s>
    where
        'a: 's,
    {
        let (arguments, actions) = (&self.call.arguments, self.call.actions(self.root));
        Accused { arguments, values: self.values(), actions, when: &self.scope.when, commands }
    }

    fn commands(self) -> &'a [Command] {
        &self.call.effects(self.root).commands
    }

    fn values(self) -> &'a [Value<'a>] {
        let arguments = &self.call.arguments;
        if self.scope.sees_defaults { arguments.values() } else { arguments.given_values() }
    }
}
