//! Likely mistakes in rules that load, which show only beside the other rules or the config.

use foldhash::HashMap;

use crate::problem::{Problem, Severity};
use crate::rule::{Action, Rule};
use crate::rule_set::RuleSet;
use crate::scope::{KnownNames, KnownTool};
use crate::template::Template;
use crate::text::{Budget, whole_size};

impl Rule {
    /// The problems lack their excerpts. Only a stop that cannot match is an error.
    pub fn lint(&self, known: KnownNames<'_>) -> Vec<Problem> {
        let gravest =
            if self.action == Action::Brief { Severity::Warning } else { Severity::Error };
        let place = |mut problem: Problem| {
            problem.help +=
                if self.is_overridden { ", here or in the config's overrides" } else { "" };
            Problem { severity: problem.severity.min(gravest), ..problem.in_file(&self.source, "") }
        };
        let steps = self.scope.steps().flat_map(|step| step.scope.lint(known));
        let problems = self.scope.lint(known).into_iter().chain(steps).map(place);
        problems.chain(self.lint_moment().map(|it| it.in_file(&self.source, ""))).collect()
    }

    /// What cannot go with `output`, or with `at: finish`.
    fn lint_moment(&self) -> Option<Problem> {
        let (scope, output) = (&self.scope, self.scope.output.first().map(|item| item.line));
        let is_about_a_call = !scope.when.is_empty()
            || !scope.unless.is_empty()
            || scope.lists().iter().any(|(key, items)| *key != "branch" && !items.is_empty());
        let (line, message, help) = match (scope.finish_line, output) {
            (Some(line), _) if is_about_a_call => (
                line,
                "with `at: finish` there is no call for the scope to match",
                "put the keys that describe a call under `since` or `requires`",
            ),
            (Some(line), _) if self.action > Action::Hold => (
                line,
                "the end of a turn can only be held, and that is what this rule does",
                "write `action: hold`",
            ),
            (None, Some(line)) if self.action != Action::Brief => {
                (line, "`output` cannot stop a call, which has run by then", "remove `action`")
            }
            _ => return None,
        };
        Some(Problem::error(line, message, help))
    }
}

impl RuleSet {
    /// The problems lack their excerpts.
    pub fn lint(&self, budget: Budget, known: KnownNames<'_>) -> Vec<Problem> {
        let scopes = self.all().flat_map(|(.., rule)| rule.lint(known));
        (scopes.chain(self.duplicates()))
            .chain(self.crowding(budget))
            .chain(self.unusable_preambles(budget))
            .collect()
    }

    /// Warnings, without their excerpts, for scopes that name what none of these tools is or has.
    pub fn lint_against(&self, tools: &[KnownTool]) -> Vec<Problem> {
        self.rules().iter().flat_map(|rule| against(rule, tools)).collect()
    }

    /// The same for just those holds, asks and denies that can match none of the tools at all.
    pub fn lint_unmatchable_stops(&self, tools: &[KnownTool]) -> Vec<Problem> {
        let is_idle = |rule: &&Rule| !rule.scope.can_match(tools);
        self.stopping().filter(is_idle).flat_map(|rule| against(rule, tools)).collect()
    }

    /// Warnings, without their excerpts, for stops that a call escapes by leaving an argument out.
    pub fn lint_optional_arguments(&self, tools: &[KnownTool]) -> Vec<Problem> {
        let of_rule = |rule: &Rule| {
            Vec::from_iter(rule.scope.lint_optional(tools).map(|it| it.in_file(&rule.source, "")))
        };
        self.stopping().flat_map(of_rule).collect()
    }

    /// Those of the tools that say that they destroy, and that no stop is meant for.
    pub fn unguarded<'t>(&self, tools: &'t [KnownTool]) -> Vec<&'t KnownTool> {
        let is_guarded = |tool| self.stopping().any(|rule| rule.scope.is_meant_for(tool));
        tools.iter().filter(|tool| tool.is_destructive && !is_guarded(tool)).collect()
    }

    fn duplicates(&self) -> impl Iterator<Item = Problem> {
        let mut by_text = HashMap::default();
        self.rules().iter().filter_map(move |rule| {
            let first = *by_text.entry(rule.version).or_insert(rule);
            // Teams keep a copy for each tool, in that tool's own folder.
            let tool =
                |rule: &'_ Rule| rule.source.split('/').next().unwrap_or_default().to_owned();
            let is_for_another_tool = rule.source.starts_with('.') && tool(first) != tool(rule);
            (first.id != rule.id && !is_for_another_tool).then(|| {
                let message =
                    format!("this rule is a duplicate: it has the same text as {}", first.source);
                let help = "keep one of the two";
                Problem::warning(rule.lines.body, message, help).in_file(&rule.source, "")
            })
        })
    }

    /// `always` rules come first, so past half of the budget they crowd out those chosen for the call.
    fn crowding(&self, budget: Budget) -> Option<Problem> {
        let always = self.rules().iter().filter(|rule| rule.always && rule.scope.is_empty());
        let total: usize = always.clone().map(|rule| whole_size(rule)).sum();
        let largest =
            always.max_by_key(|rule| whole_size(rule)).filter(|_| total > budget.bytes() / 2)?;
        let message = format!(
            "the `always` rules take {total} bytes of a budget of {}, and this is the largest ({})",
            budget.bytes(),
            whole_size(largest)
        );
        let help = "shorten them, give some a scope, or raise `gate.budget`";
        Some(Problem::warning(largest.lines.always, message, help).in_file(&largest.source, ""))
    }

    fn unusable_preambles(&self, budget: Budget) -> impl Iterator<Item = Problem> {
        let room = budget.less_reserve();
        let preambles = [Template::InterceptPreamble, Template::SessionPreamble];
        let custom = preambles.into_iter().filter_map(|template| self.custom_template(template));
        custom.filter(move |rule| rule.body.len() > room).map(move |rule| {
            let size = rule.body.len();
            let message = format!(
                "this preamble is never used: it has {size} bytes, and the budget leaves {room}"
            );
            let help = "shorten it, or raise `gate.budget`";
            Problem::warning(rule.lines.body, message, help).in_file(&rule.source, "")
        })
    }
}

fn against(rule: &Rule, tools: &[KnownTool]) -> impl Iterator<Item = Problem> {
    let scopes = [&rule.scope].into_iter().chain(rule.scope.steps().map(|step| &step.scope));
    let problems = Vec::from_iter(scopes.flat_map(|scope| scope.lint_against(tools)));
    problems.into_iter().map(|problem| problem.in_file(&rule.source, ""))
}
