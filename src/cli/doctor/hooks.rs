//! What would keep the hook from running, or its holds from opening.

use std::collections::HashSet;

use briefgate_gate::{Problem, RuleSet, Scope};

use crate::agents::{self, Hooks};
use crate::config::Config;
use crate::hook::{file_that_lacks, own_files};
use crate::state::{ConversationId, Conversations};

pub(super) fn examine(config: &Config, rules: &RuleSet) -> Vec<Problem> {
    let mut problems = missing_events(config, rules);
    let is_in_a_subfolder = config.started_in != config.root;
    for client in agents::hook_clients().filter(|client| client.protocol.only_from_the_root) {
        let Some(file) = client.hooks().map(Hooks::file) else { continue };
        let text = std::fs::read_to_string(config.root.join(file)).unwrap_or_default();
        if is_in_a_subfolder && text.contains("briefgate hook") {
            let message =
                format!("{} runs no hook when it is started in a subfolder", client.protocol.help);
            let help = format!("start it in {}", config.root.display());
            problems.push(Problem::warning(1, message, help).in_file(file, ""));
        }
    }
    let store = Conversations::new(config);
    store.local_visit(ConversationId::hooked("doctor", "", "", "")).touch();
    if let Some(failure) = store.failure() {
        let help = "until that is put right, the hook's holds stay shut; make room there, or set \
            BRIEFGATE_HOME to a folder that can be written";
        problems.push(Problem::error(1, failure, help).in_file("BRIEFGATE_HOME", ""));
    }
    problems
}

/// The events that some rule needs, and on which a client does not run our hook.
fn missing_events(config: &Config, rules: &RuleSet) -> Vec<Problem> {
    let mut problems = Vec::new();
    let has_own_file = |client: &_| !own_files(*client, &config.root).is_empty();
    for client in agents::hook_clients().filter(has_own_file) {
        let rule_with = |needs: fn(&Scope) -> bool| rules.all().find(|(.., it)| needs(&it.scope));
        let needs = [
            rule_with(Scope::needs_outcomes).zip(Some(client.protocol.outcome_event)),
            rule_with(Scope::is_at_finish).zip(client.protocol.finish_event),
        ];
        problems.extend(needs.into_iter().flatten().filter_map(|((.., rule), event)| {
            let file = file_that_lacks(event, client, &config.root)?;
            let message = format!(
                "the rule `{}` needs a hook for `{event}`, which this file lacks or has in an outdated form",
                rule.name
            );
            Some(Problem::error(1, message, "run `briefgate init` to add it").in_file(&file, ""))
        }));
    }
    // Two clients may share a file.
    let mut said = HashSet::new();
    problems.retain(|problem| said.insert(problem.to_string()));
    problems
}
