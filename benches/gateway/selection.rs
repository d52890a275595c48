//! The gate alone, in this process: selecting rules and rendering a conversation's first briefing.

use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, ensure};
use briefgate_gate::{
    Arguments, Briefing, BriefingContext, BriefingInput, Budget, Call, Conversation, Root, Rule,
    RuleFile, RuleSet, Selection,
};

use crate::synthetic::{self, Team};
use crate::table::Unit::Microseconds;
use crate::table::{Figure, heading, row};

const ROUNDS: usize = 10;
const CONTEXT: BriefingContext = BriefingContext::stateless(Budget::DEFAULT);

pub(crate) fn measure() -> anyhow::Result<()> {
    heading("selecting rules and writing a briefing", &["for a call", "for a task"]);
    [1_000, 10_000].into_iter().try_for_each(|count| measure_among(&Team::new(count)?))
}

fn measure_among(team: &Team) -> anyhow::Result<()> {
    let rules = parse(team)?;
    let (mut for_calls, mut for_tasks) = (Vec::new(), Vec::new());
    for (call, task) in team.calls.iter().zip(&team.tasks).cycle().take(ROUNDS * team.calls.len()) {
        let began = Instant::now();
        let briefing = brief(&rules, call).context("a first call got no briefing")?;
        for_calls.push(began.elapsed());
        ensure!(
            briefing.text.contains(&format!("## Rule: {}", call.rule)),
            "a call missed {}",
            call.rule
        );

        let began = Instant::now();
        let briefing =
            first_briefing(&rules, &rules.select_for_task(task, &[])).unwrap_or_default();
        for_tasks.push(began.elapsed());
        ensure!(briefing.text.contains(&call.rule), "a task missed {}", call.rule);
    }
    let [call, task] = [for_calls, for_tasks].map(Figure::from_iter);
    row(format!("{} rules", team.rules.len()), &[(call, Microseconds), (task, Microseconds)]);
    Ok(())
}

fn parse(team: &Team) -> anyhow::Result<RuleSet> {
    let rule = |(name, text): &(String, String)| {
        let file = RuleFile { name, source: name, bytes: text.as_bytes(), ..RuleFile::default() };
        let (rule, problems) = Rule::parse(file);
        rule.map(Arc::new).with_context(|| format!("{problems:?}"))
    };
    let rules = team.rules.iter().map(rule).collect::<Result<_, _>>()?;
    let rules = RuleSet::new(rules, Root::new(["/project"]));
    rules.prepare();
    Ok(rules)
}

fn brief(rules: &RuleSet, call: &synthetic::Call) -> Option<Briefing> {
    let mut arguments = Arguments::default();
    for (name, value) in &call.arguments {
        let key = arguments.push_key(None, (*name).into());
        arguments.push_string(Some(key), value.into());
    }
    first_briefing(rules, &rules.select(&Call::new(None, call.tool, arguments)))
}

fn first_briefing(rules: &RuleSet, selection: &Selection) -> Option<Briefing> {
    Briefing::by_itself(&BriefingInput::new(rules, selection, &Conversation::default(), CONTEXT))
}
