//! What would keep the hook from running, or its holds from opening.

use briefgate_gate::Problem;

use crate::agents::{self, Hooks};
use crate::config::Config;
use crate::state::{ConversationId, Conversations};

pub(super) fn examine(config: &Config) -> Vec<Problem> {
    let mut problems = Vec::new();
    let is_in_a_subfolder = config.started_in != config.root;
    for client in agents::hook_clients().filter(|client| client.protocol.only_from_the_root) {
        let hooks = client.agent.setup.and_then(|setup| setup.hooks.as_ref());
        let Some(Hooks::Commands { file, .. }) = hooks else { continue };
        let text = std::fs::read_to_string(config.root.join(file)).unwrap_or_default();
        if is_in_a_subfolder && text.contains("briefgate hook") {
            let message =
                format!("{} runs no hook when it is started in a subfolder", client.protocol.help);
            let help = format!("start it in {}", config.root.display());
            problems.push(Problem::warning(1, message, help).in_file(file, ""));
        }
    }
    let store = Conversations::new(config);
    store.local_visit(ConversationId::hooked("doctor", "", "")).touch();
    if let Some(failure) = store.failure() {
        let help = "until that is put right, the hook's holds stay shut; make room there, or set \
            BRIEFGATE_HOME to a folder that can be written";
        problems.push(Problem::error(1, failure, help).in_file("BRIEFGATE_HOME", ""));
    }
    problems
}
