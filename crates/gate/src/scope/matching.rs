//! The parts of a scope, and whether a call matches them.

use briefgate_shell::{
    Access, Command, CommandPattern, Entry, Extent, File, UNKNOWN_HOME, readable,
};
use serde::{Deserialize, Serialize};

use super::condition::Condition;
use super::glob::{Glob, Item, first_match};
use super::paths::{self, PathGlob, Starts};
use super::regex::Pattern;
use super::tools::ToolGlob;
use super::unless::{Accused, is_excused};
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
    /// Regexes on the call's result. With these, the rule is judged once the call has run.
    pub(crate) output: Vec<Item<Pattern>>,
    /// The line of `at: finish`, with which the rule is judged when the agent ends its turn.
    pub(crate) finish_line: Option<usize>,
    /// What must be owed besides. A trial leaves that to `order`.
    pub(crate) order: Option<Box<Order>>,
    /// Whether `paths` goes only by the files that a call opens, as other tools' globs do. Listing or
    /// searching a folder is then no match.
    pub(crate) needs_an_opened_file: bool,
    /// Whether a missing argument is judged by its default. That is so for a stop.
    pub(crate) sees_defaults: bool,
}

/// A rule's `requires` and `since`.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Order {
    pub(crate) requires: Vec<Step>,
    pub(crate) since: Option<Step>,
}

/// A scope under one of those.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Step {
    pub(crate) scope: Scope,
    /// The same for as long as its keys are.
    pub(crate) id: u64,
    pub(crate) line: usize,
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
        !self.describes_a_call() && self.is_judged_before_a_call() && self.order.is_none()
    }

    pub(crate) fn describes_a_call(&self) -> bool {
        !(self.tools.is_empty() && self.when.is_empty() && self.unless.is_empty())
            || self.needs_effects()
    }

    pub(crate) fn is_judged_before_a_call(&self) -> bool {
        self.output.is_empty() && !self.is_at_finish()
    }

    pub fn is_at_finish(&self) -> bool {
        self.finish_line.is_some()
    }

    /// Whether it has `requires` or `output`, and so depends on how calls end.
    pub fn needs_outcomes(&self) -> bool {
        !self.output.is_empty() || self.order.as_ref().is_some_and(|it| !it.requires.is_empty())
    }

    pub(crate) fn has_since(&self) -> bool {
        self.order.as_ref().is_some_and(|order| order.since.is_some())
    }

    /// Those under `requires`, and then that under `since`.
    pub(crate) fn steps(&self) -> impl Iterator<Item = &Step> {
        self.order.iter().flat_map(|order| order.requires.iter().chain(&order.since))
    }

    /// The items of each key that is a list, as they were written.
    pub fn lists(&self) -> [(&'static str, Vec<&str>); 9] {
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
            ("output", written(&self.output)),
        ]
    }

    /// The keys that are no lists, each with what it says in short.
    pub fn conditions(&self) -> Vec<(&'static str, String)> {
        let mut all = Vec::new();
        for (key, conditions) in [("when", &self.when), ("unless", &self.unless)] {
            for Condition { argument, any_of, .. } in conditions {
                all.extend(any_of.iter().map(|it| (key, format!("{argument}: {}", it.as_str()))));
            }
        }
        let in_short = |Step { scope, .. }: &Step| {
            let lists = scope.lists().into_iter().filter(|(_, items)| !items.is_empty());
            let keys = lists.map(|(key, items)| (key, items.join(", "))).chain(scope.conditions());
            Vec::from_iter(keys.map(|(key, text)| format!("{key}: {text}"))).join("; ")
        };
        if let Some(order) = &self.order {
            all.extend(order.requires.iter().map(|step| ("requires", in_short(step))));
            all.extend(order.since.iter().map(|step| ("since", in_short(step))));
        }
        all.extend(self.is_at_finish().then(|| ("at", "finish".to_owned())));
        all
    }

    /// Whether `tools` lets a call of this tool through to the other conditions.
    pub(crate) fn admits(&self, call: &Call<'_>) -> bool {
        self.tools.is_empty() || first_match(&self.tools, |it| it.pattern.matches(call)).is_some()
    }

    /// A catch-all in `paths` is no scope, unless something is taken away from it.
    pub(super) fn has_paths(&self) -> bool {
        self.paths.iter().any(|item| item.is_negated || !item.pattern.is_catch_all())
    }

    pub(crate) fn needs_effects(&self) -> bool {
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
        let further = [
            (!unless.is_empty(), "`unless` does not exclude it"),
            (self.scope.order.is_some(), "it applies only while something is owed"),
            (!self.scope.output.is_empty(), "it comes only with a result that matches `output`"),
            (self.scope.is_at_finish(), "it is judged only when the agent ends its turn"),
        ];
        parts
            .extend(further.iter().filter(|(is_so, _)| *is_so).map(|(_, part)| (*part).to_owned()));
        parts.into_iter().map(|part| format!("scope: {part}")).collect()
    }

    /// The places of the commands that match. There are none where the call matches only as a whole.
    pub(crate) fn matching_commands(self) -> Vec<usize> {
        let accused = self.accused_commands();
        let places = accused.iter().enumerate().filter(|(_, is_accused)| **is_accused);
        let is_unexcused =
            |&place: &usize| !is_excused(&self.commands()[place], &self.scope.unless);
        places.map(|(place, _)| place).filter(is_unexcused).collect()
    }

    /// The file by which a command matches, if it does so by one.
    pub(crate) fn file_in(self, command: &'a Command) -> Option<&'a File> {
        let file = self.evidence(command).ok().and_then(|evidence| evidence.file);
        file.or_else(|| Some(self.path_in(command)?.1))
    }

    /// For a call that matches: each thing that made it so, after the words that say what it is.
    pub(crate) fn culprit(self) -> Vec<(&'static str, String)> {
        let Some(&place) = self.matching_commands().first() else { return Vec::new() };
        let (command, Scope { adds, branch, .. }) = (&self.commands()[place], self.scope);
        let file = self.file_in(command);
        let is_added = |line: &&str| adds.iter().any(|item| item.pattern.matches(line));
        let written = command.source.replace("\\\n", "");
        let parts = [
            (
                "the line",
                file.and_then(|file| file.added_lines().find(is_added))
                    .map(|it| readable(it.trim())),
            ),
            ("the path", file.map(|file| self.root.shown(&file.path))),
            (
                "the command",
                written.lines().next().filter(|_| !command.words.is_empty()).map(readable),
            ),
            (
                "the branch",
                command
                    .branch(self.call.system)
                    .filter(|_| !branch.is_empty())
                    .map(|it| readable(&it)),
            ),
        ];
        parts.into_iter().filter_map(|(what, text)| Some((what, text?))).collect()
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
        let is_opened = |file: &File| match file.access {
            Access::Name => false,
            Access::Read if file.extent == Extent::Itself => true,
            Access::Read => {
                !file.is_at_any_depth && self.call.system.entry(&file.path) != Some(Entry::Folder)
            }
            Access::Write | Access::Delete => true,
        };
        let counts = |file: &&File| !self.scope.needs_an_opened_file || is_opened(file);
        // Asking the disk comes last, since few files match.
        command
            .files
            .iter()
            .find_map(|file| self.first_under(paths, [file].into_iter()).filter(|_| counts(&file)))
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
            let starts = Starts { roots, home: system.home().unwrap_or(UNKNOWN_HOME), system };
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
