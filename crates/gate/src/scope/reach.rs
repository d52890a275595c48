//! Which of the listed tools a scope can match, judged before there is a call.

use super::condition::Condition;
use super::matching::Scope;
use crate::call::{Arguments, Call, Meaning};
use crate::problem::{Problem, nearest};

/// A tool as its server lists it.
#[derive(Debug, Clone, Default)]
pub struct KnownTool {
    pub server: Option<String>,
    pub alias: Option<String>,
    pub name: String,
    /// The dotted paths of the arguments that it declares. One that ends in `*` stands for any there.
    pub arguments: Vec<String>,
    /// Those of them that a call may leave out, and that have no default.
    pub optional: Vec<String>,
    /// Whether it says that it may destroy something.
    pub is_destructive: bool,
}

impl Scope {
    /// A tool that `tools` names counts whatever it declares, since a call may have more arguments.
    pub(crate) fn reaches(&self, tool: &KnownTool) -> bool {
        let has_arguments = || {
            self.when.iter().all(|condition| tool.has(&condition.argument))
                && (!self.needs_effects() || tool.has("*"))
                && (self.commands.is_empty() || tool.takes_a_command())
        };
        self.admits(&tool.call()) && (!self.tools.is_empty() || has_arguments())
    }

    /// Whether it names a built-in tool, or one of `tools` that declares what `when` looks for.
    pub(crate) fn can_match(&self, tools: &[KnownTool]) -> bool {
        let fits = |tool: &KnownTool| {
            self.reaches(tool) && self.when.iter().all(|c| tool.has(&c.argument))
        };
        self.may_be_for_native_tools() || tools.iter().any(fits)
    }

    /// Globs that match none of `tools`, and arguments that none of the matching tools has.
    pub(crate) fn lint_against(&self, tools: &[KnownTool]) -> Vec<Problem> {
        let mut problems = Vec::new();
        for glob in self.tools.iter().filter(|it| !it.is_negated && !it.pattern.is_native()) {
            if !tools.iter().any(|tool| glob.pattern.matches(&tool.call())) {
                let has_server = glob.pattern.server.is_some();
                let names: Vec<String> =
                    tools.iter().map(|tool| tool.written(has_server)).collect();
                let help = suggest(&glob.written, names.iter().map(String::as_str), "the tools");
                let message = format!("`{}` matches no listed tool", glob.written);
                problems.push(Problem::warning(glob.line, message, help));
            }
        }
        let admitted = tools.iter().filter(|tool| self.admits(&tool.call()));
        let is_unknown = |condition: &&Condition| {
            let may_be_native = self.tools.iter().any(|glob| glob.pattern.is_native())
                || self.tools.is_empty() && NATIVE_ARGUMENTS.contains(&&*condition.argument);
            admitted.clone().next().is_some()
                && !may_be_native
                && !admitted.clone().any(|tool| tool.has(&condition.argument))
        };
        for condition in self.when.iter().chain(&self.unless).filter(is_unknown) {
            let names = admitted.clone().flat_map(|tool| &tool.arguments).map(String::as_str);
            let message = format!("no tool in scope has an argument `{}`", condition.argument);
            let help = suggest(&condition.argument, names, "their arguments");
            problems.push(Problem::warning(condition.line, message, help));
        }
        problems
    }

    /// Whether a stop with this scope is meant for the tool, rather than for any that takes a path.
    pub(crate) fn is_meant_for(&self, tool: &KnownTool) -> bool {
        let takes_a_path = tool.arguments.iter().any(|name| Meaning::of(name).is_path());
        self.reaches(tool)
            && (!self.tools.is_empty()
                || !self.when.is_empty()
                || takes_a_path
                || tool.takes_a_command())
    }

    /// The lines of `when` that a call escapes by leaving an argument out.
    pub(crate) fn lint_optional(&self, tools: &[KnownTool]) -> impl Iterator<Item = Problem> {
        self.when.iter().filter_map(|Condition { argument, line, .. }| {
            let tool =
                tools.iter().find(|it| self.reaches(it) && it.optional.contains(argument))?;
            let message = format!(
                "`{argument}` is optional in `{}`, so a call that leaves it out is not stopped",
                tool.written(true)
            );
            let help = "stop the tool's calls, and name the safe values in `unless`";
            Some(Problem::warning(*line, message, help))
        })
    }

    fn may_be_for_native_tools(&self) -> bool {
        self.tools.iter().any(|glob| glob.pattern.is_native())
            || self.tools.is_empty() && self.needs_effects()
    }
}

/// What a rule without `tools` may well be looking for in a built-in tool.
const NATIVE_ARGUMENTS: &[&str] = &["command", "file_path", "filePath", "content", "url", "*"];

impl KnownTool {
    fn call(&self) -> Call<'_> {
        let mut call = Call::new(self.server.as_deref(), &self.name, Arguments::default());
        call.alias = self.alias.as_deref();
        call
    }

    fn takes_a_command(&self) -> bool {
        self.arguments
            .iter()
            .any(|name| name.ends_with('*') || Meaning::of(name) == Meaning::Command)
    }

    fn has(&self, argument: &str) -> bool {
        self.arguments.iter().any(|declared| match declared.strip_suffix('*') {
            Some(above) => argument.starts_with(above) || argument == "*",
            None => declared == argument || argument == "*",
        })
    }

    pub fn written(&self, with_server: bool) -> String {
        match self.server.as_ref().filter(|_| with_server) {
            Some(server) => format!("{server}/{}", self.name),
            None => self.name.clone(),
        }
    }
}

fn suggest<'a>(written: &str, known: impl Iterator<Item = &'a str> + Clone, what: &str) -> String {
    const MOST_NAMED: usize = 12;
    if let Some(meant) = nearest(written, known.clone()) {
        return format!("did you mean `{meant}`?");
    }
    let mut names: Vec<&str> = known.collect();
    names.sort_unstable();
    names.dedup();
    match names.len() {
        0 => "there are none; correct the scope, or remove it".to_owned(),
        1..=MOST_NAMED => format!("{what} are {}", names.join(", ")),
        _ => format!("{what} include {}", names[..MOST_NAMED].join(", ")),
    }
}
