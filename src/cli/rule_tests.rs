//! Running the `tests` in rules, for `check`. No call is made, and no state is touched.

use briefgate_gate::{Outcome, Problem, RuleSet, RuleTest, Severity, TestCall};
use briefgate_wire::{Json, quote};
use pollster::FutureExt;

use super::project::imagine_call;
use crate::config::{Config, packs};
use crate::enforce::{Pipeline, flatten, local_call};
use crate::state::{ConversationId, Conversations};

/// How many tests there are, and an error, without its excerpt, for each that fails.
pub(super) fn run(rules: &RuleSet, config: &Config) -> (usize, Vec<Problem>) {
    let (mut count, mut problems) = (0, Vec::new());
    for (set, number, rule) in rules.all() {
        let failure = |test: &RuleTest| {
            let (applies, reasons) = try_out(set, number, test, config).block_on();
            let (message, help) = match (test.should_match, applies) {
                (true, false) => ("the rule should match this, and does not", "widen the scope"),
                (false, true) => {
                    ("the rule should ignore this, and matches it", "narrow the scope")
                }
                _ => return None,
            };
            let help = format!("{}; {help}, or correct the test", reasons.join("; "));
            // A pack's tests take the project to be an ordinary folder, and the user cannot correct them.
            let is_a_packs = packs::text_of(&rule.source).is_some();
            let severity = if is_a_packs { Severity::Warning } else { Severity::Error };
            Some(Problem::new(severity, test.line, message, help.trim_start_matches("; ")))
        };
        let failures = match &rule.tests {
            None => continue,
            Some(Err(mistake)) => vec![mistake.clone()],
            Some(Ok(tests)) => tests.iter().inspect(|_| count += 1).filter_map(failure).collect(),
        };
        problems.extend(failures.into_iter().map(|problem| problem.in_file(&rule.source, "")));
    }
    (count, problems)
}

/// Whether the rule applies to the test's last call, or at the end of the turn after it, and why.
async fn try_out(
    rules: &RuleSet,
    rule: usize,
    test: &RuleTest,
    config: &Config,
) -> (bool, Vec<String>) {
    let store = Conversations::scratch(config);
    let conversation = store.local_visit(ConversationId::numbered(0));
    let pipeline = Pipeline::imagined(rules, &conversation, config.gate.budget);
    let mut verdict = (false, Vec::new());
    for TestCall { tool, arguments, output, has_failed } in &test.calls {
        let (output, depth) = (quote(output), config.limits.json_depth);
        let [arguments, output] =
            [arguments, &output].map(|json| Json::parse(json.as_bytes(), depth).ok());
        let mut call = imagine_call(tool, arguments, config);
        // A test means the same from whichever folder `check` is run.
        call.folder.take_if(|_| call.server == Some(briefgate_gate::NATIVE));
        let call = pipeline.scope(call, arguments).await;
        let outcome = if *has_failed { Outcome::Failed } else { Outcome::Succeeded };
        let brought = pipeline.ended(&call, 0, || outcome, output).await;

        let selection = pipeline.rank(&call);
        let applies =
            selection.sends_in_full(rules, rule) || brought.by_output.rules().contains(&rule);
        let mut reasons = rules.reasons(selection, Some(&call.call), rule);
        reasons.retain(|reason| !reason.starts_with("text") && !reason.starts_with("action"));
        verdict = (applies, reasons);
    }
    if rules[rule].scope.is_at_finish() {
        let place = local_call(Some(briefgate_gate::NATIVE), "", flatten(None));
        verdict.0 = pipeline.due_at_finish(rules, &place).await.rules().contains(&rule);
    }
    verdict
}
